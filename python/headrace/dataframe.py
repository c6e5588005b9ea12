"""A query on a session's warehouse, which does the work."""

import html
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NoReturn

from headrace import _consumers, _lacking, _native
from headrace._options import quoted
from headrace._watch import Watch
from headrace.errors import DestinationError, UsageError
from headrace.row import Row, row_class
from headrace.types import StructField, StructType, Summary, position_of
from headrace.writer import DataFrameWriter, dotted_name

if TYPE_CHECKING:
    from headrace.session import Session

_SHOWN_ROWS = 10


class DataFrame:
    """Immutable and lazy. Columns and conditions are names or SQL text."""

    def __init__(
        self,
        session: "Session",
        sql: str,
        reads: object = None,
        summary: Summary | None = None,
        *,
        hidden_table: str = "",
        order: str = "",
    ) -> None:
        self.session = session
        self.summary = summary
        """Of the `read.dbapi` that the rows come from."""
        self._sql = sql
        self._reads = reads  # Kept alive.
        self._hidden_table = hidden_table  # The table that holds exactly these rows, if any.
        self._order = order  # The ORDER BY of `sort`, which a query around this one must repeat.

    @cached_property
    def schema(self) -> StructType:
        return StructType([StructField(*field) for field in self.limit(0)._run().fields()])

    @property
    def columns(self) -> list[str]:
        return self.schema.names

    @property
    def write(self) -> DataFrameWriter:
        return DataFrameWriter(self)

    def select(self, *columns: str | Sequence[str]) -> "DataFrame":
        return self._derive(", ".join(self._expressions(columns)))

    def filter(self, condition: str) -> "DataFrame":
        return self._derive("*", f"WHERE ({self._fragment(condition, 'the condition')})", self._order)

    def sort(
        self, *columns: str | Sequence[str], ascending: bool | Sequence[bool] | None = None
    ) -> "DataFrame":
        """NULL comes before all values, as in Snowpark, unless the SQL text gives a direction itself."""
        keys = self._expressions(columns)
        directions = ascending if isinstance(ascending, Sequence) else [ascending] * len(keys)
        if len(directions) != len(keys):
            raise UsageError("ascending needs one value for each column")
        # MySQL has no such words, and sorts so by itself.
        first, last = ("", "") if self.session._is_mysql() else (" NULLS FIRST", " NULLS LAST")
        for i, (key, up) in enumerate(zip(keys, directions, strict=True)):
            if up is not None or key.split()[-1].lower() not in ("asc", "desc", "first", "last"):
                keys[i] += f" ASC{first}" if up or up is None else f" DESC{last}"
        return self._derive("*", order=f"ORDER BY {', '.join(keys)}")

    def limit(self, n: int, offset: int = 0) -> "DataFrame":
        return self._derive("*", order=self._order, limit=f"LIMIT {n:d} OFFSET {offset:d}")

    where = filter
    order_by = orderBy = sort  # noqa: N815

    def create_or_replace_temp_view(
        self, name: str | Iterable[str], *, comment: str | None = None, copy_grants: bool = False
    ) -> None:
        """Lets the session's SQL read these rows by a name. Snowpark's other parameters change nothing."""
        typed = dotted_name(name)
        with Watch() as job:
            self.session._native.create_view(typed, self._query(), job)
        self.session._viewed[self.session._native.view_key(typed)] = self._reads

    createOrReplaceTempView = create_or_replace_temp_view  # noqa: N815

    def count(self) -> int:
        return int(self._derive("count(*)").collect()[0][0])

    def collect(self) -> list[Row]:
        batches = self._run()
        return batches.rows(row_class(tuple(name for name, _ in batches.fields())))

    def show(self, n: int = _SHOWN_ROWS) -> None:
        shown = self.limit(n) if self._is_query() else self
        print(shown._run().text(), end="")

    def to_arrow(self) -> Any:
        """A `pyarrow.Table`."""
        return _consumers.to_arrow(self._run())

    def to_pandas(self) -> Any:
        """A `pandas.DataFrame` with Arrow's types."""
        return _consumers.to_pandas(self._run())

    def to_polars(self) -> Any:
        """A `polars.DataFrame`."""
        return _consumers.to_polars(self._run())

    toPandas = to_pandas  # noqa: N815

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._run().__arrow_c_stream__()

    def __getitem__(self, column: object) -> NoReturn:
        raise _lacking.no_column_objects()

    __iter__ = None  # Python would otherwise iterate with `__getitem__`.

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> NoReturn:
            raise _lacking.lacking("DataFrame", name)

    def __repr__(self) -> str:
        if not self._is_query():
            return "DataFrame[a statement that runs on collect()]"
        return f"DataFrame[{', '.join(f'{field.name}: {field.datatype}' for field in self.schema)}]"

    def _repr_html_(self) -> str | None:
        if not self._is_query():
            return None
        rows = self.limit(_SHOWN_ROWS + 1).collect()
        head = "".join(
            f"<th>{html.escape(field.name)}<br><small>{html.escape(field.datatype)}</small></th>"
            for field in self.schema
        )
        body = "".join(f"<tr>{''.join(_cells(row))}</tr>" for row in rows[:_SHOWN_ROWS])
        more = f"<p>The first {_SHOWN_ROWS} rows.</p>" if len(rows) > _SHOWN_ROWS else ""
        return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>{more}"

    def _is_query(self) -> bool:
        """Whether it can be a subquery, which is found without running it."""
        try:
            _ = self.schema
        except (UsageError, DestinationError):
            return False
        return True

    def _query(self) -> str:
        return self._fragment(self._sql, "the query")

    def _fragment(self, sql: object, what: str) -> str:
        if not isinstance(sql, str):
            raise _lacking.not_sql_text(what, sql)
        return self.session._native.fragment(sql, what)

    def _derive(self, values: str, where: str = "", order: str = "", limit: str = "") -> "DataFrame":
        rest = " ".join(filter(None, (where, order, limit)))
        alias = " AS headrace_rows" if self.session._native.is_operational() else ""
        sql = f"SELECT {values} FROM ({self._query()}){alias} {rest}"
        return DataFrame(self.session, sql, self._reads, self.summary, order=order)

    def _expressions(self, columns: tuple[Any, ...]) -> list[str]:
        texts = [text for group in columns for text in (group if _is_group(group) else [group])]
        if not texts:
            raise UsageError("name at least one column")
        return [self._expression(text) for text in texts]

    def _expression(self, text: str) -> str:
        """A column's name needs no quotes, whatever it holds."""
        if not isinstance(text, str):
            raise _lacking.not_sql_text("a column", text)
        try:
            name = self.columns[position_of(text, self.columns)]
        except KeyError:
            return self._fragment(text, "the column")
        return self.session._native.quote_table(quoted(name))

    def _run(self) -> _native.Batches:
        with Watch() as job:
            return self.session._native.run(self._sql, job)


def _is_group(columns: object) -> bool:
    return isinstance(columns, Collection | Iterator) and not isinstance(columns, str)


def _cells(row: Row) -> Iterator[str]:
    for value in row:
        yield f"<td>{'<i>NULL</i>' if value is None else html.escape(str(value))}</td>"

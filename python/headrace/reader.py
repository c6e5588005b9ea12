"""`session.read`."""

import datetime
import weakref
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import TYPE_CHECKING, Any, Self

from headrace import _lacking, _snowflake
from headrace._options import option_values, schema_text
from headrace._run import Request, warn_of_notices
from headrace.dataframe import DataFrame
from headrace.errors import UsageError
from headrace.types import Source

if TYPE_CHECKING:
    from headrace.session import Session

Bound = str | int | float | Decimal | datetime.date


class _HiddenTable:
    """Lives as long as a DataFrame reads it."""

    def __init__(self, session: "Session") -> None:
        self.name = session._native.new_hidden_table()
        self.discard = weakref.finalize(self, session._native.discard, self.name)


class DataFrameReader:
    def __init__(self, session: "Session") -> None:
        self._session = session
        self._format = ""
        self._options: dict[str, Any] = {}

    def dbapi(
        self,
        create_connection: Source,
        *,
        table: str | None = None,
        query: str | None = None,
        column: str | None = None,
        lower_bound: Bound | None = None,
        upper_bound: Bound | None = None,
        num_partitions: int | None = None,
        max_workers: int | None = None,
        query_timeout: float | None = 0,
        fetch_size: int | None = 100_000,
        custom_schema: object = None,
        predicates: Sequence[str] | None = None,
        session_init_statement: str | Sequence[str] | None = None,
        udtf_configs: Mapping[str, Any] | None = None,
        fetch_merge_count: int | None = 1,
        fetch_with_process: bool = False,
        connection_parameters: Mapping[str, Any] | None = None,
        progress: bool | None = None,
        **options: object,
    ) -> DataFrame:
        """Reads a table or a query into the warehouse, with Snowpark's parameters.

        `create_connection` returns a new DB-API connection, or is any other source. Further keywords are the
        reading options of `headrace.copy`. Rows are decoded outside the GIL and go straight into the
        warehouse, so `fetch_with_process` changes nothing. Nor does `udtf_configs`, except in Snowflake.
        """
        if udtf_configs is not None and "external_access_integration" not in udtf_configs:
            raise UsageError("udtf_configs needs the key external_access_integration")
        one_fetch = isinstance(fetch_merge_count, int) and fetch_merge_count <= 1
        options |= {
            "table": table or None,
            "query": query or None,
            "column": column,
            "lower_bound": lower_bound,
            "upper_bound": upper_bound,
            "num_partitions": num_partitions,
            "max_workers": max_workers,
            "query_timeout": query_timeout or None,
            "fetch_size": fetch_size,
            "custom_schema": schema_text(custom_schema, as_snowpark=True),
            "predicates": None if column else predicates,
            "session_init_statement": session_init_statement or None,
            "fetch_merge_count": None if one_fetch else fetch_merge_count,
        }
        may_rename = custom_schema is not None and "rename_columns" not in options
        request = Request(
            create_connection,
            option_values(options),
            connection_parameters,
            progress,
            renames_as_snowpark=may_rename,
        )
        if load_session := self._session._load_session():
            summary = _snowflake.load(request, udtf_configs, load_session)
            warn_of_notices(summary)
            frame = self._session.sql(load_session.query)
            frame.summary = summary
            return frame
        rows = _HiddenTable(self._session)
        try:
            summary = request.run(self._session._native.sink(rows.name))
        except BaseException:
            rows.discard()
            raise
        warn_of_notices(summary)
        sql = f"SELECT * FROM {self._session._native.rows_of(rows.name)}"
        return DataFrame(self._session, sql, rows, summary, hidden_table=rows.name)

    def format(self, format: str) -> Self:
        if format.lower() != "dbapi" and self._session._snowpark is not None:
            return self._snowparks().format(format)  # type: ignore[no-any-return]
        if format.lower() != "dbapi":
            raise UsageError(f"there is no format called {format}; the only one is dbapi")
        self._format = format
        return self

    def option(self, key: str, value: object) -> Self:
        self._options[key.lower()] = value
        return self

    def options(self, configs: Mapping[str, object] | None = None, **more: object) -> Self:
        for key, value in {**(configs or {}), **more}.items():
            self.option(key, value)
        return self

    def load(self, path: str | None = None) -> DataFrame:
        if not self._format or path is not None or "create_connection" not in self._options:
            raise UsageError('load needs format("dbapi") and the option create_connection, and takes no path')
        return self.dbapi(**self._options)

    def _snowparks(self) -> Any:
        """Snowpark's own reader, with the options so far."""
        reader = self._session._snowpark.read
        return reader.options(self._options) if self._options else reader

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            if not name.startswith("_") and self._session._snowpark is not None:
                return getattr(self._snowparks(), name)
            raise _lacking.lacking("DataFrameReader", name)

"""A warehouse that DataFrames live in."""

import os
import weakref
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NoReturn, Self

from headrace import _frames, _lacking, _native
from headrace._drivers.base import packages_of
from headrace._frames import local_data, objects
from headrace._options import is_column, option_values, quoted, schema_text
from headrace._snowflake.load_sessions import DriverLoadSession, LoadSession, SnowparkLoadSession
from headrace._watch import Watch
from headrace.dataframe import DataFrame
from headrace.errors import DestinationError, UnfitValueError, UsageError
from headrace.reader import DataFrameReader
from headrace.types import Location, StructField, StructType
from headrace.writer import dotted_name

# The parameters of Snowpark's `write_pandas` that only tune its upload.
_UPLOAD_SETTINGS = {"chunk_size", "compression", "parallel", "use_logical_type", "use_vectorized_scanner"}


class Session:
    """Opens a warehouse, by default a new one in memory, or a PostgreSQL or MySQL database.

    The options are those of `headrace sql`, such as `memory_limit` and `lock_timeout`. In such a database,
    `sql` only reads unless `write=True` is given. Given a Snowpark session, it loads through that, and its
    DataFrames are Snowpark's.
    """

    _snowpark: Any = None

    def __new__(cls, location: Location | Any = ":memory:", **options: object) -> "Session":
        is_snowpark = "snowflake" in packages_of(location) and hasattr(location, "create_dataframe")
        return super().__new__(_SnowparkSession if is_snowpark else cls)

    def __init__(self, location: Location | Any = ":memory:", **options: object) -> None:
        if not isinstance(location, str | os.PathLike):
            raise UsageError(f"a session needs the location of a warehouse, not {type(location).__name__}")
        with Watch() as job:
            self._native = _native.Session(os.fsdecode(location), option_values(options), job)
        # A session that is still referred to at exit must close its file all the same.
        self._finalizer = weakref.finalize(self, self._native.close)
        self._viewed: dict[str, object] = {}  # Keeps alive what each temporary view reads.

    @property
    def read(self) -> DataFrameReader:
        return DataFrameReader(self)

    def sql(self, query: str, params: Sequence[object] | None = None) -> DataFrame:
        """As in Snowpark, nothing runs until an action such as `collect`. Each `?` takes one of `params`."""
        if params is None:
            return DataFrame(self, query)
        if isinstance(params, str | bytes | Mapping) or not isinstance(params, Iterable):
            raise UsageError('params is a list with a value for each ?, as in sql("SELECT ?", params=[1])')
        parameters = [_parameter(f"params[{place}]", value) for place, value in enumerate(params)]
        return DataFrame(self, self._native.with_parameters(query, parameters))

    def create_dataframe(self, data: Any, schema: Any = None, **upload_settings: object) -> DataFrame:
        """Stores a frame, an Arrow stream, or a list of tuples, dicts or lone values, in the warehouse.

        `schema` has the columns' names, or their names and types as a StructType or as text.
        """
        _check_upload_settings("create_dataframe", upload_settings)
        types = schema if isinstance(schema, str) or hasattr(schema, "fields") else None
        names = None if schema is types else list(schema)
        if _frames.is_frame(data):
            return self._stored_frame(data, types, names)
        if not isinstance(data, list | tuple):
            raise UsageError(f"create_dataframe takes a frame or a list of rows, not {type(data).__name__}")
        fields = [] if types is None else _native.fields_of_schema(schema_text(types))
        rows = local_data.batches_of_rows(data, [name for name, _ in fields] or names, dict(fields))
        return self._stored_frame(rows, types, None)

    createDataFrame = create_dataframe  # noqa: N815

    def write_pandas(
        self,
        df: Any,
        table_name: str,
        *,
        database: str | None = None,
        schema: str | None = None,
        quote_identifiers: bool = True,
        auto_create_table: bool = False,
        overwrite: bool = False,
        on_error: str = "abort_statement",
        table_type: str = "",
        create_temp_table: bool = False,
        **upload_settings: object,
    ) -> DataFrame:
        """Adds a frame's rows to a table, by the columns' names, all or nothing. Returns the table.

        With `overwrite` they take the place of its rows, and with `auto_create_table` as well, of the table.
        """
        _check_upload_settings("write_pandas", upload_settings)
        if not _frames.is_frame(df):
            raise UsageError(f"write_pandas takes a frame, not {type(df).__name__}")
        if on_error.lower() != "abort_statement":
            raise UsageError("on_error cannot leave rows out: a frame is written whole, or not at all")
        if table_type or create_temp_table:
            raise UsageError(
                "write_pandas makes only permanent tables; for a temporary one, use "
                "session.create_dataframe(df).create_or_replace_temp_view(name)"
            )
        if database:
            self._require_database(database)
        name = ".".join(quoted(part) if quote_identifiers else part for part in (schema, table_name) if part)
        mode = "append" if not overwrite else "overwrite" if auto_create_table else "truncate"
        if self._native.view_key(name) in self._viewed:
            raise UsageError(
                f"{table_name} is a temporary view of the session; write to a table of another name"
            )
        rows = self._stored_frame(df, None, None)
        if mode != "overwrite":
            rows = self._with_times_of(name, rows)
        rows.write._save(name, _native.SaveMode[mode], by_name=True, must_exist=not auto_create_table)
        return self.table(name)

    def table(self, name: str | list[str]) -> DataFrame:
        return DataFrame(self, f"SELECT * FROM {self._native.quote_table(dotted_name(name))}")

    def close(self) -> None:
        """Drops what was read and not saved, and lets go of the warehouse."""
        self._finalizer()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> NoReturn:
            raise _lacking.lacking("Session", name)

    def _stored_frame(self, frame: Any, types: object, names: list[str] | None) -> DataFrame:
        # One worker keeps the rows in order.
        stored = self.read.dbapi(
            frame, custom_schema=types, rename_columns=None if types is None else True, max_workers=1
        )
        if names is None:
            return stored
        if len(names) != len(stored.columns):
            raise UsageError(f"the schema has {len(names)} columns, and the frame has {len(stored.columns)}")
        quote = self._native.quote_table
        pairs = zip(stored.columns, names, strict=True)
        return stored._derive(
            ", ".join(f"{quote(quoted(old))} AS {quote(quoted(new))}" for old, new in pairs)
        )

    def _with_times_of(self, table: str, rows: DataFrame) -> DataFrame:
        """Reads the text that a frame has for times outside its range, which the warehouse's casts cannot."""
        texts = {
            field.name.casefold(): field for field in rows.schema if field.datatype.startswith("VARCHAR")
        }
        try:
            held = self.table(table).schema.fields if texts else []
        except DestinationError:  # The save makes the table, or says what is wrong.
            return rows
        times = [
            StructField(texts[field.name.casefold()].name, field.datatype)
            for field in held
            if field.name.casefold() in texts and field.datatype.startswith(("DATE", "TIME", "INTERVAL"))
        ]
        try:
            return self._stored_frame(rows, StructType(times), None) if times else rows
        except (UnfitValueError, UsageError):  # The warehouse may know the spelling.
            return rows

    def _require_database(self, database: str) -> None:
        function = "current_catalog"
        if self._native.system() in ("Snowflake", "PostgreSQL"):
            function = "current_database"
        elif self._is_mysql():
            function = "database"
        ((current,),) = self.sql(f"SELECT {function}()").collect()
        if str(current).casefold() != database.casefold():
            raise UsageError(
                f"the session writes to the database {current}; open one on {database} to write there"
            )

    def _is_mysql(self) -> bool:
        return self._native.system() in ("MySQL", "MariaDB")

    def _load_session(self) -> LoadSession | None:
        """For a load into Snowflake."""
        return DriverLoadSession(self._native) if self._native.system() == "Snowflake" else None


class _SnowparkSession(Session):
    def __init__(self, location: Any, **options: object) -> None:
        if options:
            raise UsageError(f"a Snowpark session takes no options; give {', '.join(options)} to read.dbapi")
        self._snowpark = location

    def sql(self, query: str, params: Sequence[object] | None = None) -> Any:
        return self._snowpark.sql(query) if params is None else self._snowpark.sql(query, params=params)

    def create_dataframe(self, data: Any, schema: Any = None, **upload_settings: object) -> Any:
        """Snowpark's, but for the frames that it does not take."""
        if _frames.is_frame(data) and not {"pandas", "pyarrow"} & set(packages_of(data)) and schema is None:
            return self._stored_frame(data, None, None)
        return self._snowpark.create_dataframe(data, schema, **upload_settings)

    createDataFrame = create_dataframe  # noqa: N815

    def write_pandas(self, *arguments: Any, **keywords: Any) -> Any:
        return self._snowpark.write_pandas(*arguments, **keywords)

    def __getattr__(self, name: str) -> Any:
        """All else that is public is Snowpark's too."""
        if name.startswith("_"):
            raise _lacking.lacking("Session", name)
        return getattr(self._snowpark, name)

    def table(self, name: str | list[str]) -> Any:
        return self._snowpark.table(name)

    def close(self) -> None:
        """The session is the caller's. It stays open, with all that was read."""

    def _load_session(self) -> LoadSession:
        return SnowparkLoadSession(self._snowpark)


def _check_upload_settings(method: str, settings: Mapping[str, object]) -> None:
    if unknown := sorted(settings.keys() - _UPLOAD_SETTINGS):
        raise UsageError(f"{method} has no parameter called {unknown[0]}")


def _parameter(place: str, value: object) -> tuple[str, str | None]:
    """The value's type and its exact text."""
    if is_column(value):
        raise _lacking.no_column_objects()
    words, (plain,) = objects.typed(place, [value])
    if "<" in words or words == "json":
        raise UsageError(
            f"{place} has several values; write a ? for each, or join with create_dataframe(values)"
        )
    return words, None if plain is None else f"\\x{plain.hex()}" if isinstance(plain, bytes) else str(plain)

"""The contenders that are Python programs: `python -m bench.clients FUNCTION JSON-ARGUMENTS [PATH]`.

Each imports only what it uses, because imports are measured too.
"""

import importlib
import json
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

# Headrace's default, so that sizes and times compare.
COMPRESSION = "snappy"
FETCH_SIZE = 100_000


def duckdb(extensions: list[str], setup: str, scripts: list[str]) -> None:
    """Runs the scripts side by side."""
    from bench import duck

    with duck.connect(*extensions) as connection:
        connection.execute(f"SET GLOBAL preserve_insertion_order = false; {setup}")
        _side_by_side(lambda script: connection.cursor().execute(script).close(), scripts)


def adbc(url: str, shares: list[dict[str, str]], repeating: list[str]) -> None:
    """Each share has a connection and a thread, and maps the files to write to their queries."""
    from pyarrow import RecordBatchReader, parquet

    def copy(share: dict[str, str]) -> None:
        with _adbc_statement(url) as statement:
            for path, query in share.items():
                statement.set_sql_query(query)
                batches = RecordBatchReader.from_stream(statement.execute_query()[0])
                options = {"compression": COMPRESSION, "use_dictionary": repeating}
                with parquet.ParquetWriter(path, batches.schema, **options) as writer:
                    for batch in batches:
                        writer.write_batch(batch)

    _side_by_side(copy, shares)


def connectorx(url: str, queries: list[str], path: str, repeating: list[str]) -> None:
    import connectorx
    from pyarrow import parquet

    batches = connectorx.read_sql(url, queries, return_type="arrow_stream", batch_size=131_072)
    options = {"compression": COMPRESSION, "use_dictionary": repeating}
    with parquet.ParquetWriter(path, batches.schema, **options) as writer:
        for batch in batches:
            writer.write_batch(batch)


def apitap(url: str, table: str, path: str, repeating: list[str]) -> None:
    import apitap

    apitap.read(url, table=table).to_parquet(path, compression=COMPRESSION, use_dictionary=repeating)


def apitap_transfer(url: str, table: str, destination: str, **options: Any) -> None:
    import apitap

    apitap.transfer(url, destination, table=table, **options)


def adbc_ingest(source: str, reader: str, parts: list[Any], destination: str, table: str) -> None:
    """Appends each part of the source to a table in PostgreSQL, with a connection and a thread of its own."""
    from adbc_driver_manager import INGEST_OPTION_MODE, INGEST_OPTION_MODE_APPEND, INGEST_OPTION_TARGET_TABLE

    def ingest(part: Any) -> None:
        with ADBC_READERS[reader](source, part) as batches, _adbc_statement(destination) as statement:
            statement.set_options(
                **{INGEST_OPTION_TARGET_TABLE: table, INGEST_OPTION_MODE: INGEST_OPTION_MODE_APPEND}
            )
            statement.bind_stream(batches)
            statement.execute_update()

    _side_by_side(ingest, parts)


@contextmanager
def _adbc_statement(url: str) -> Iterator[Any]:
    # The DB-API layer above these would spend 0.25 s on imports.
    from adbc_driver_manager import AdbcConnection, AdbcStatement
    from adbc_driver_postgresql import connect

    with connect(url) as database, AdbcConnection(database) as link, AdbcStatement(link) as statement:
        yield statement


@contextmanager
def _postgres_batches(url: str, query: str) -> Iterator[Any]:
    """The driver reads numeric as text, and writes it only from a decimal. This one is lineitem's."""
    import pyarrow

    with _adbc_statement(url) as statement:
        statement.set_sql_query(query)
        batches = pyarrow.RecordBatchReader.from_stream(statement.execute_query()[0])
        types = [
            (
                field.name,
                pyarrow.decimal128(15, 2) if isinstance(field.type, pyarrow.OpaqueType) else field.type,
            )
            for field in batches.schema
        ]
        yield batches.cast(pyarrow.schema(types))


@contextmanager
def _parquet_batches(path: str, share: tuple[int, int]) -> Iterator[Any]:
    """`share` is a part's number, and the number of parts."""
    from pyarrow import RecordBatchReader, parquet

    with parquet.ParquetFile(path) as file:
        groups = range(share[0], file.num_row_groups, share[1])
        batches = (batch for group in groups for batch in file.iter_batches(row_groups=[group]))
        yield RecordBatchReader.from_batches(file.schema_arrow, batches)


@contextmanager
def _duckdb_batches(path: str, query: str) -> Iterator[Any]:
    import duckdb

    with duckdb.connect(path, read_only=True) as connection:
        yield connection.execute(query).to_arrow_reader(FETCH_SIZE)


ADBC_READERS: dict[str, Callable[[str, Any], AbstractContextManager[Any]]] = {
    "postgres": _postgres_batches,
    "parquet": _parquet_batches,
    "duckdb": _duckdb_batches,
}


def dlt_load(url: str, table: str, cursor: str, path: str, disposition: str | dict[str, str]) -> None:
    """Loads the rows from the saved cursor on, as Arrow from ConnectorX and through Parquet."""
    import dlt
    from dlt.sources.sql_database import sql_table

    rows = sql_table(
        url.replace("postgresql:", "postgresql+psycopg2:"),
        table,
        backend="connectorx",
        backend_kwargs={"conn": url, "return_type": "arrow_stream"},
        chunk_size=500_000,
        # Without a key of its own, the cursor does not hash rows to find repeats. The merge drops those.
        incremental=dlt.sources.incremental(cursor, primary_key=()),
    )
    destination = dlt.destinations.duckdb(path)
    state = str(Path(path).with_name(".pipelines"))
    pipeline = dlt.pipeline("bench", state, destination=destination, dataset_name="main")
    pipeline.run(rows, write_disposition=disposition, loader_file_format="parquet")


def headrace_dbapi(driver: str, source: str, table: str, warehouse: str) -> None:
    import headrace

    module = importlib.import_module(driver)
    with headrace.Session(warehouse) as session:
        frame = session.read.dbapi(lambda: module.connect(source), table=table)
        frame.write.mode("overwrite").save_as_table(table)


def headrace_factory_copy(driver: str, source: str, table: str, folder: str) -> None:
    import headrace

    module = importlib.import_module(driver)
    headrace.copy(lambda: module.connect(source), f"{folder}/", table=table)


def rows_through_pandas(driver: str, source: str, table: str, folder: str) -> None:
    """The steps of Snowpark's `read.dbapi` before its upload: a fetch, a data frame, a Parquet file."""
    # First, because conda's sqlite3 needs a newer C++ library than the one that pyarrow would load.
    _through_pandas(importlib.import_module(driver).connect(source).cursor(), table, folder)


def headrace_pymysql(login: dict[str, Any], table: str, folder: str) -> None:
    import headrace

    pymysql = importlib.import_module("pymysql")
    headrace.copy(lambda: pymysql.connect(**login), f"{folder}/", table=table)


def pymysql_through_pandas(login: dict[str, Any], table: str, folder: str) -> None:
    pymysql = importlib.import_module("pymysql")
    _through_pandas(pymysql.connect(**login).cursor(pymysql.cursors.SSCursor), table, folder)


def _through_pandas(cursor: Any, table: str, folder: str) -> None:
    import pandas

    cursor.execute(f"SELECT * FROM {table}")
    names = [column[0] for column in cursor.description]
    for number, rows in enumerate(iter(lambda: cursor.fetchmany(FETCH_SIZE) or None, None)):
        pandas.DataFrame(rows, columns=names).to_parquet(
            f"{folder}/{number}.parquet", compression=COMPRESSION
        )


def headrace_frame(url: str, table: str, library: str) -> object:
    import headrace

    stream = headrace.read(url, table=table)
    return stream.to_pandas() if library == "pandas" else stream.to_polars()


def connectorx_frame(url: str, queries: list[str], library: str) -> object:
    import connectorx

    return connectorx.read_sql(url, queries, return_type=library)


def connectorx_arrow_frame(url: str, queries: list[str]) -> object:
    import connectorx
    import pandas

    return connectorx.read_sql(url, queries, return_type="arrow").to_pandas(types_mapper=pandas.ArrowDtype)


def _timed_write(path: str, library: str, write: Callable[[Any], object]) -> None:
    """Times only the writing of a frame, with each library's own types for the rows of a Parquet file."""
    frame = importlib.import_module(library).read_parquet(
        path, **({"dtype_backend": "pyarrow"} if library == "pandas" else {})
    )
    start = time.perf_counter()
    write(frame)
    print(f"timed: {time.perf_counter() - start}", file=sys.stderr)


def headrace_from_frame(path: str, library: str, destination: str, table: str) -> None:
    import headrace

    _timed_write(path, library, lambda frame: headrace.copy(frame, destination, into=table))


def duckdb_from_frame(path: str, library: str, script: str) -> None:
    from bench import duck

    def write(frame: object) -> None:
        with duck.connect() as connection:
            connection.register("frame", frame)
            connection.execute(f"SET GLOBAL preserve_insertion_order = false; {script}")

    _timed_write(path, library, write)


def main(function: str, arguments: str, path: str = "") -> None:
    """With `path`, saves the data frame that the function returns, for the check."""
    frame = globals()[function](**json.loads(arguments))
    if path:
        (frame.write_parquet if hasattr(frame, "write_parquet") else frame.to_parquet)(path)


def _side_by_side(work: Callable[[Any], object], items: list[Any]) -> None:
    with ThreadPoolExecutor(len(items)) as pool:
        list(pool.map(work, items))


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Compares an output with its source by order-free checksums. DuckDB reads both; Headrace takes no part."""

import json
from dataclasses import dataclass
from pathlib import Path

import duckdb

from bench import duck
from bench.shapes import Table
from bench.sources import Sources

SAME = "same rows"


@dataclass(frozen=True)
class Expected:
    """The rows of a table that an output must hold. `version` tells apart the states of one that changes."""

    table: Table
    where: str = "true"
    version: str = ""
    own_types: bool = False
    """A table in PostgreSQL must also have the source's types."""


@dataclass(frozen=True)
class Output:
    """SQL for the rows that were written. It knows the DuckDB file `database` as `output`."""

    rows: str
    database: Path | None = None
    server: tuple[str, str] | None = None
    """For rows in a server: DuckDB's extension for it, and the statement that attaches it as `output`."""


def compare(output: Output, expected: Expected, sources: Sources) -> str:
    """`SAME`, or what differs."""
    count, whole, *columns = source_checksums(expected, sources)
    names = [column.name for column in expected.table.columns]
    try:
        with duck.connect(*output.server[:1] if output.server else ()) as reader:
            if output.server:
                reader.execute(output.server[1])
            if output.database:
                reader.execute(f"ATTACH {duck.literal(output.database)} AS output (READ_ONLY)")
            found_count, found_whole = _checksums(reader, output.rows, expected.table, [])
            if found_count != count:
                return f"{found_count:,} rows of {count:,}"
            if found_whole == whole:
                return SAME
            found = _checksums(reader, output.rows, expected.table, names)[2:]
    except duckdb.Error as error:
        return f"cannot be read as the source's types: {str(error).splitlines()[0]}"
    changed = [name for name, ours, theirs in zip(names, columns, found, strict=True) if ours != theirs]
    return f"changed {', '.join(changed)}" if changed else "values are in the wrong rows"


def source_checksums(expected: Expected, sources: Sources) -> list[int]:
    """Read from PostgreSQL once, and then kept with the data."""
    path = sources.folder / "checksums.json"
    known: dict[str, list[int]] = json.loads(path.read_text()) if path.exists() else {}
    table = expected.table
    key = f"{table.name} {expected.version} where {expected.where}, DuckDB {duckdb.__version__}"
    if key not in known:
        # Types that DuckDB lacks are read as the server's text.
        columns = ", ".join(f"{column.name}{'::text' if column.holder else ''}" for column in table.columns)
        query = f"SELECT {columns} FROM {sources.postgres(table)} WHERE {expected.where}"
        with duck.connect("postgres") as reader:
            reader.execute(f"ATTACH {duck.literal(sources.url)} AS pg (TYPE postgres, READ_ONLY)")
            rows = f"FROM postgres_query(pg, {duck.literal(query)})"
            known[key] = _checksums(reader, rows, table, [column.name for column in table.columns])
        path.write_text(json.dumps(known))
    return known[key]


def _checksums(reader: duckdb.DuckDBPyConnection, rows: str, table: Table, singly: list[str]) -> list[int]:
    """The number of rows, the checksum of whole rows, and that of each column in `singly`."""
    typed = ", ".join(f"{column.name}::{column.exact} AS {column.name}" for column in table.columns)
    whole = f"hash({', '.join(column.name for column in table.columns)})"
    sums = ", ".join(f"sum(hash({value}))" for value in [whole, *singly])
    reader.execute("SET TimeZone = 'UTC'; SET max_expression_depth = 10000")
    return list(reader.execute(f"SELECT count(*), {sums} FROM (SELECT {typed} FROM ({rows}))").fetchall()[0])

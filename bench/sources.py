"""Generates each source on first use. A source has its name only once it is whole, so it can be reused."""

import contextlib
import sys
from collections.abc import Iterator
from pathlib import Path

from bench import duck, shapes
from bench.server import Server
from bench.shapes import Table

# A change moves a row's time forward by this much: past all others, and still long ago.
CHANGE_DELAY = "interval '2000 days'"
FIRST_CHANGE = f"timestamptz '2015-01-01 00:00:00+00' + {CHANGE_DELAY}"


class Sources:
    def __init__(self, folder: Path, server: Server) -> None:
        self.folder = folder
        self.database = server.admin
        self.url: str = self.database.url
        self.tls_url: str = self.url.replace("sslmode=disable", "sslmode=require")
        if not self._value("SELECT to_regtype('status')"):
            self.database.execute(f"CREATE TYPE status AS ENUM {shapes.STATUSES}")

    def postgres(self, table: Table) -> str:
        """The table's name."""
        if self._value(f"SELECT to_regclass('{table.name}')"):
            return table.name
        _announce(table.name)
        draft = f"draft_{table.name}"
        columns = ", ".join(f"{column.name} {column.declared}" for column in table.columns)
        self.database.execute(f"DROP TABLE IF EXISTS {draft}; CREATE TABLE {draft} ({columns})")
        self._fill(table, draft)
        self.database.execute(f"ALTER TABLE {draft} ADD PRIMARY KEY ({table.key})")
        if table.index:
            self.database.execute(f"CREATE INDEX ON {draft} ({table.index})")
        self.database.execute(f"VACUUM (FREEZE, ANALYZE) {draft}")
        self.database.execute(f"ALTER TABLE {draft} RENAME TO {table.name}")
        self.database.execute("CHECKPOINT")
        return table.name

    def split(self, table: Table) -> list[str]:
        """Deals `shapes.small_tables` out to one table a shop, and returns their qualified names."""
        schema = self.postgres(table)
        names = [f"{schema}.shop_{shop}" for shop in range(table.rows // shapes.ROWS_PER_SMALL_TABLE)]
        if not self._value(f"SELECT to_regnamespace('{schema}')"):
            script = [f"CREATE SCHEMA {schema}"]
            for shop, name in enumerate(names):
                first = shop * shapes.ROWS_PER_SMALL_TABLE
                rows = f"id > {first} AND id <= {first + shapes.ROWS_PER_SMALL_TABLE}"
                script.append(f"CREATE TABLE {name} (LIKE {table.name} INCLUDING ALL)")
                script.append(f"INSERT INTO {name} SELECT * FROM {table.name} WHERE {rows}")
            self.database.execute(";".join(script))
            self.database.execute(f"VACUUM (FREEZE, ANALYZE) {', '.join(names)}")
        return names

    def pages(self, table: Table) -> int:
        return int(str(self._value(f"SELECT pg_relation_size('{self.postgres(table)}') / 8192")))

    def page_ranges(self, table: Table, count: int, select: str = "*") -> list[str]:
        """Queries that read equal parts of the table's file."""
        pages = self.pages(table)
        step = max(-(-pages // count), 1)
        return [
            f"SELECT {select} FROM {table.name} WHERE ctid >= '({page},0)' AND ctid < '({page + step},0)'"
            for page in range(0, pages, step)
        ]

    def change(self, table: Table) -> None:
        """Updates 0.5% of the rows of `shapes.changing`, all over the table, and adds as many."""
        later = f"changed_at + {CHANGE_DELAY}"
        others = ", ".join(column.name for column in table.columns[1:-1])
        self.database.execute(f"""
            WITH changed AS (
                UPDATE {table.name} SET l_quantity = l_quantity + 1, changed_at = {later}
                WHERE l_partkey % 200 = 1 RETURNING *)
            INSERT INTO {table.name}
            SELECT l_orderkey + {2 * table.rows}, {others}, changed_at + interval '0.5 s' FROM changed""")
        self.database.execute(f"VACUUM {table.name}")

    def update(self, table: Table, share: int, and_delete: bool = False) -> None:
        """Updates a scattered hundredth of `shapes.changing`, by its number, and may delete the next."""
        self.database.execute(f"""
            UPDATE {table.name} SET l_quantity = l_quantity + 1, changed_at = changed_at + {CHANGE_DELAY}
            WHERE l_partkey % 100 = {share}""")
        if and_delete:
            self.database.execute(f"""
                WITH gone AS (DELETE FROM {table.name} WHERE l_partkey % 100 = {share + 1} RETURNING *)
                INSERT INTO deleted_{table.name} TABLE gone""")
        self.database.execute(f"VACUUM {table.name}")

    def undo_change(self, table: Table) -> None:
        """Undoes `change` and `update`, and must come before them."""
        self.database.execute(f"""
            CREATE TABLE IF NOT EXISTS deleted_{table.name} (LIKE {table.name});
            WITH back AS (DELETE FROM deleted_{table.name} RETURNING *) INSERT INTO {table.name} TABLE back;
            DELETE FROM {table.name} WHERE l_orderkey > {2 * table.rows};
            UPDATE {table.name} SET l_quantity = l_quantity - 1, changed_at = changed_at - {CHANGE_DELAY}
            WHERE changed_at >= {FIRST_CHANGE}""")
        self.database.execute(f"VACUUM {table.name}")

    def duckdb(self, table: Table) -> Path:
        """A file that holds the table."""
        path = self.folder / f"{table.name}.duckdb"
        if not path.exists():
            source = self.scan(table)
            with _drafted(path) as draft, duck.connect("postgres") as connection:
                connection.execute(f"ATTACH {duck.literal(draft)} AS file (TYPE duckdb)")
                connection.execute(f"CREATE TABLE file.{table.name} AS FROM {source}")
        return path

    def sqlite(self, table: Table) -> Path:
        """A file that holds the table, with decimals as floats and dates as text."""
        path = self.folder / f"{table.name}.sqlite"
        if not path.exists():
            source = self.scan(table)
            kinds = {"bigint": "BIGINT", "integer": "BIGINT", "numeric(15,2)": "DOUBLE"}
            columns = ", ".join(f"{c.name} {kinds.get(c.declared, 'TEXT')}" for c in table.columns)
            with _drafted(path) as draft, duck.connect("postgres", "sqlite") as connection:
                connection.execute(f"ATTACH {duck.literal(draft)} AS file (TYPE sqlite)")
                connection.execute(f"CREATE TABLE file.{table.name} ({columns})")
                connection.execute(f"INSERT INTO file.{table.name} FROM {source}")
        return path

    def file(self, table: Table, suffix: str) -> Path:
        """The table as DuckDB writes it by default, in the format of that suffix. JSON is one array."""
        path = self.folder / f"{table.name}.{suffix}"
        if not path.exists():
            source = self.scan(table)
            with _drafted(path) as draft, duck.connect("postgres") as connection:
                options = "(ARRAY)" if suffix == "json" else ""
                connection.execute(f"COPY (FROM {source}) TO {duck.literal(draft)} {options}")
        return path

    def scan(self, table: Table) -> str:
        return f"postgres_scan({duck.literal(self.url)}, 'public', '{self.postgres(table)}')"

    def _fill(self, table: Table, name: str) -> None:
        values = ", ".join(f"({column.value})::{column.exact} AS {column.name}" for column in table.columns)
        # DuckDB takes numeric without a precision for a double, so such rows go in by another table.
        staged = any(column.declared == "numeric" for column in table.columns)
        with duck.connect("postgres") as connection:
            connection.execute(shapes.MACROS)
            connection.execute(f"ATTACH {duck.literal(self.url)} AS pg (TYPE postgres)")
            if staged:
                rows = f"SELECT {values} FROM range({table.rows}) AS numbers(i)"
                connection.execute(f"CREATE OR REPLACE TABLE pg.staged AS {rows}")
                casts = ", ".join(_from_staged(column) for column in table.columns)
                self.database.execute(f"INSERT INTO {name} SELECT {casts} FROM staged; DROP TABLE staged")
                return
            for first in range(0, table.rows, table.rows_per_insert):
                numbers = f"range({first}, {min(first + table.rows_per_insert, table.rows)})"
                connection.execute(f"INSERT INTO pg.{name} SELECT {values} FROM {numbers} AS numbers(i)")

    def _value(self, query: str) -> object:
        return self.database.rows(query)[0][0]


def _from_staged(column: shapes.Column) -> str:
    return (
        f"trim_scale({column.name})" if column.declared == "numeric" else f"{column.name}::{column.declared}"
    )


def _announce(name: str) -> None:
    print(f"Generating {name}", file=sys.stderr)


@contextlib.contextmanager
def _drafted(path: Path) -> Iterator[Path]:
    _announce(path.name)
    for leftover in path.parent.glob(f"draft_{path.name}*"):
        leftover.unlink()
    draft = path.with_name(f"draft_{path.name}")
    yield draft
    draft.rename(path)

"""The cheap sources and destinations of the shared suites. `support/suites.py` lists all systems.

Each is set up and read back through its own client, never through Headrace.
"""

import contextlib
import sqlite3
from collections import Counter
from dataclasses import replace

import duckdb
import pyarrow.parquet as pq
import pytest

from support import odbc
from support.quirks import Quirks


class PostgresSource:
    quirks = Quirks(blob="bytea", slow_query="SELECT pg_sleep(60)::text AS s")

    def __init__(self, request):
        self._database = request.getfixturevalue("postgres")
        self.location = self._database.url

    def execute(self, script):
        self._database.execute(script)

    def insert(self, table, rows):
        with (
            self._database.connect() as connection,
            connection.cursor().copy(f"COPY {table} FROM STDIN") as copy,
        ):
            for row in rows:
                copy.write_row(row)

    def rows(self, query):
        return self._database.rows(query)


class PostgresOverOdbc(PostgresSource):
    quirks = replace(PostgresSource.quirks, marks=(pytest.mark.slow,))
    dialect = "postgresql"

    def __init__(self, request):
        super().__init__(request)
        self.location = odbc.location(self._database, self.dialect)


class StandardOverOdbc(PostgresOverOdbc):
    quirks = replace(PostgresSource.quirks, may_hide_rows=True)
    dialect = "standard"


class _FileSource:
    quirks = Quirks(
        slow_query="WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 2000000000) "
        "SELECT max(i) AS i FROM n"
    )

    def __init__(self, request):
        self.location = request.getfixturevalue("tmp_path") / self.file_name

    def rows(self, query):
        with self._connect() as connection:
            return connection.execute(query).fetchall()


class SqliteSource(_FileSource):
    file_name = "source.sqlite"

    def _connect(self):
        return contextlib.closing(sqlite3.connect(self.location))

    def execute(self, script):
        with self._connect() as connection:
            connection.executescript(script)

    def insert(self, table, rows):
        with self._connect() as connection, connection:
            connection.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(rows[0]))})", rows)


class DuckDbSource(_FileSource):
    file_name = "source.duckdb"

    def _connect(self):
        return connect_duckdb(self.location)

    def execute(self, script):
        with self._connect() as connection:
            connection.execute(script)

    def insert(self, table, rows):
        values = ", ".join([f"({', '.join('?' * len(rows[0]))})"] * len(rows))
        with self._connect() as connection:
            connection.execute(
                f"INSERT INTO {table} VALUES {values}", [value for row in rows for value in row]
            )


def connect_duckdb(path=":memory:", **options):
    connection = duckdb.connect(str(path), config={"autoinstall_known_extensions": False}, **options)
    connection.execute("SET TimeZone = 'UTC'")
    return connection


class _Destination:
    quirks = Quirks()
    names_ignore_case = False

    @classmethod
    def for_test(cls, request):
        folder = request.getfixturevalue("tmp_path") / "out"
        folder.mkdir()
        return cls(folder)

    def rows(self, table):
        """The table's rows as a multiset."""
        data = self.read(table)
        return Counter(map(_hashable, zip(*(column.to_pylist() for column in data.columns), strict=True)))

    def count(self, table):
        return self.read(table).num_rows

    def types(self, table):
        return {field.name: str(field.type) for field in self.read(table).schema}

    def files(self):
        """Everything that is on disk for this destination."""
        return sorted(str(path.relative_to(self.folder)) for path in self.folder.rglob("*"))


class NamesInCapitals:
    """For a destination whose source stores in capitals the names that the suites write in lower case."""

    def read(self, table):
        return in_lower_case(super().read(table if self.exists(table) else table.upper()))


def in_lower_case(table):
    return table.rename_columns([name.lower() if name.isupper() else name for name in table.column_names])


def _hashable(value):
    return tuple(map(_hashable, value)) if isinstance(value, list | tuple) else value


def key_options(source, key):
    """What a merge from a table with that primary key needs: nothing, if the source has such keys."""
    return [] if source.quirks.has_primary_keys else ["--key", key]


def multiset(rows):
    return Counter(map(_hashable, rows))


class ParquetFolder(_Destination):
    modes = ("create", "replace", "append")

    def __init__(self, folder):
        self.folder = folder
        self.location = f"{folder}/lake/"

    def exists(self, table):
        return (self.folder / "lake" / table).exists()

    def read(self, table):
        files = sorted((self.folder / "lake" / table).glob("*.parquet"))
        schemas = {pq.read_schema(file).remove_metadata() for file in files}
        assert len(schemas) == 1, "the files of a table share one schema"
        return pq.read_table(files, partitioning=None)


class FolderOfCapitals(NamesInCapitals, ParquetFolder):
    pass


class ParquetFile(_Destination):
    modes = ("create", "replace")

    def __init__(self, folder):
        self.folder = folder
        self.location = folder / "table.parquet"

    def exists(self, _table):
        return self.location.exists()

    def read(self, _table):
        return pq.read_table(self.location)


class DuckDbFile(_Destination):
    modes = ("create", "replace", "append", "merge")
    names_ignore_case = True

    def __init__(self, folder):
        self.folder = folder
        self.location = folder / "warehouse.duckdb"
        # Headrace would make the file in an older format than that of the DuckDB which is being tested.
        self._is_premade = not duckdb.__version__.startswith("1.")
        if self._is_premade:
            folder.mkdir(parents=True, exist_ok=True)
            connect_duckdb(self.location).close()

    def execute(self, sql, parameters=None):
        with connect_duckdb(self.location) as connection:
            return connection.execute(sql, parameters).fetchall()

    def files(self):
        found = super().files()
        is_as_made = (
            self._is_premade and found == [self.location.name] and not self.execute("SHOW ALL TABLES")
        )
        return [] if is_as_made else found

    def is_database(self):
        # A kill while DuckDB makes the file leaves less than its three headers.
        return self.location.exists() and self.location.stat().st_size >= 3 * 4096

    def exists(self, table):
        return self.is_database() and bool(
            self.execute("FROM duckdb_tables() WHERE schema_name = 'main' AND table_name = ?", [table])
        )

    def read(self, table):
        with connect_duckdb(self.location, read_only=True) as connection:
            return connection.execute('FROM "{}"'.format(table.replace('"', '""'))).to_arrow_table()


class DuckDbInCapitals(NamesInCapitals, DuckDbFile):
    pass

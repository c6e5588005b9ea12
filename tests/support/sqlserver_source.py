"""SQL Server as a source of the shared suites."""

import datetime
from dataclasses import replace
from decimal import Decimal

import duckdb
import pytest

from support import sqlserver
from support.quirks import Quirks

_TYPES = {
    "BIGINT": "bigint",
    "BLOB": "varbinary(max)",
    "BOOLEAN": "bit",
    "DOUBLE": "float",
    "INTEGER": "int",
    "TIMESTAMP": "datetime2(6)",
    "VARCHAR": "nvarchar(400)",
}


def _as_printed(value):
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ", "microseconds")
    return str(value) if isinstance(value, datetime.date | Decimal) else value


class SqlServerSource:
    """The stand-in cannot be written to, so it is handed the tables of a DuckDB after each change."""

    quirks = Quirks(
        slow_query="SELECT 1 AS slow",
        temporary=("CREATE TABLE #few (id bigint); INSERT INTO #few {query}", "#few"),
    )
    driver = "microsoft"

    def __init__(self, request):
        self._server = sqlserver.SqlServer(sqlserver.DRIVERS[self.driver]())
        request.addfinalizer(self._server.stop)
        self._tables = duckdb.connect()
        self.location = self._server.url()

    def execute(self, script, parameters=None):
        self._tables.execute(script, parameters)
        keys = {}
        for (name,) in self.rows("SHOW TABLES"):
            described = self.rows(f'DESCRIBE "{name}"')
            columns = {column: _TYPES.get(kind, kind.lower()) for column, kind, *_ in described}
            self._server.create(name, columns, [map(_as_printed, row) for row in self.rows(f'FROM "{name}"')])
            keys[name] = [number for number, column in enumerate(described, 1) if column[3] == "PRI"]
        self._server.set_primary_keys(keys)
        declared = "SELECT table_name, list(column_name) FROM duckdb_columns() WHERE NOT is_nullable"
        self._server.not_null = dict(self.rows(f"{declared} AND NOT internal GROUP BY ALL"))

    def insert(self, table, rows):
        values = ", ".join([f"({', '.join('?' * len(rows[0]))})"] * len(rows))
        self.execute(f"INSERT INTO {table} VALUES {values}", [value for row in rows for value in row])

    def rows(self, query):
        return self._tables.execute(query).fetchall()


class SqlServerOverFreeTds(SqlServerSource):
    quirks = replace(SqlServerSource.quirks, marks=(pytest.mark.slow,))
    driver = "freetds"

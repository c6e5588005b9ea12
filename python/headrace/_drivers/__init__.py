"""What differs between DB-API drivers. What differs between servers is in the engine's dialects."""

from contextlib import closing, suppress
from typing import Any

from headrace._drivers.base import Driver, packages_of
from headrace._drivers.databricks import Databricks
from headrace._drivers.embedded import DuckDb, Sqlite, Sqlite3
from headrace._drivers.mysql import MySql, PyMySql
from headrace._drivers.oracle import AdbcOracle, GenericOracle, OracleDb, oracledb_behind
from headrace._drivers.postgres import AdbcPostgres, Pg8000, Postgres, Psycopg2, Psycopg3
from headrace._drivers.sqlserver import SqlServer
from headrace._drivers.standard import Adbc, Standard

_BY_PACKAGE: dict[str, type[Driver]] = {
    "psycopg2": Psycopg2,
    "psycopg": Psycopg3,
    "pg8000": Pg8000,
    "sqlite3": Sqlite3,
    "_duckdb": DuckDb,
    "duckdb": DuckDb,
    "pymysql": PyMySql,
    "mariadb": MySql,
    "MySQLdb": MySql,
    "mysql": MySql,
    "oracledb": OracleDb,
    "databricks": Databricks,
    "pymssql": SqlServer,
}

# The drivers, by a word in the name that the server gives itself.
_BY_SERVER: dict[str, type[Driver]] = {
    "postgresql": Postgres,
    "sqlite": Sqlite,
    "sql server": SqlServer,
    "mysql": MySql,
    "mariadb": MySql,
    "oracle": GenericOracle,
}
_ADBC_BY_SERVER: dict[str, type[Driver]] = {
    "postgresql": AdbcPostgres,
    "sqlite": Sqlite,
    "oracle": AdbcOracle,
}
_ODBC_DBMS_NAME = 17


def driver_for(given: Any, connection: Any) -> Driver:
    """`given` is what the factory returned: the driver's `connection`, or something that wraps it."""
    packages = packages_of(connection)
    for package in packages:
        if package in _BY_PACKAGE:
            return _BY_PACKAGE[package](given, connection)
    if hidden := oracledb_behind(connection):
        return OracleDb(given, hidden)
    is_adbc = "adbc_driver_manager" in packages
    server = _server_name(connection).lower()
    for word, driver in (_ADBC_BY_SERVER if is_adbc else _BY_SERVER).items():
        if word in server:
            return driver(given, connection)
    return (Adbc if is_adbc else Standard)(given, connection)


def _server_name(connection: Any) -> str:
    with suppress(Exception):
        return str(connection.getinfo(_ODBC_DBMS_NAME))
    with suppress(Exception):
        return str(connection.adbc_get_info()["vendor_name"])
    # PostgreSQL must answer the first, since a failure there would abort its transaction.
    for value in ("version()", "'sqlite ' || sqlite_version()", "banner FROM v$version"):
        with suppress(Exception), closing(connection.cursor()) as cursor:
            cursor.execute(f"SELECT {value}")
            name = str(cursor.fetchall())
            return name if "PostgreSQL" in name or "sqlite" in name else f"{name} {_comment(cursor)}"
    return ""


def _comment(cursor: Any) -> str:
    """MySQL's version is only a number."""
    with suppress(Exception):
        cursor.execute("SELECT @@version_comment")
        cursor.fetchall()
        return "mysql"
    return ""

"""The drivers of MySQL and MariaDB. The engine controls transactions with plain statements."""

import copy
import ssl
from collections.abc import Sequence
from contextlib import closing, suppress
from importlib import import_module
from typing import Any

from headrace._drivers.base import Described, Diagnosis, Driver, diagnosis, packages_of
from headrace._sqlalchemy import driver_connection
from headrace.errors import ConnectionFailedError, Error, SourceError

_IN_TRANSACTION = 1568
_LOST = (2006, 2013, 2055)
_SECONDS_TO_CANCEL = 3
_SESSION = "SELECT CONNECTION_ID(), CONCAT(@@hostname, ':', @@port, ':', @@server_id) LIMIT 1"
_IS_WORKING = """SELECT 1 FROM information_schema.PROCESSLIST WHERE ID = {} AND COMMAND <> 'Sleep'
  AND COALESCE(STATE, '') NOT IN ('Sending to client', 'Writing to net') LIMIT 1"""

# What the dialect may set. A server has only some of them.
_SETTINGS = """SHOW SESSION VARIABLES WHERE Variable_name IN ('autocommit', 'character_set_client',
  'character_set_results', 'collation_connection', 'information_schema_stats_expiry',
  'innodb_lock_wait_timeout', 'innodb_table_locks', 'lock_wait_timeout', 'max_execution_time',
  'max_statement_time', 'net_write_timeout', 'sql_auto_is_null', 'sql_big_selects', 'sql_select_limit',
  'time_zone', 'wait_timeout')"""

# By the protocol's number for a type, or by the class that an ODBC driver names. A description does not tell
# whether a number has a sign, nor how long a decimal is without one.
_TYPES = {
    code: name
    for name, codes in {
        "bigint": "1 2 3 8 9 int",
        "year": "13",
        "decimal": "0 246 Decimal",
        "float": "4",
        "double": "5 float",
        "timestamp": "7",
        "datetime": "12 datetime",
        "date": "10 14 date",
        "time": "11 time",
        "bit": "16 bool",
        "json": "245",
        "geometry": "255",
    }.items()
    for code in codes.split()
}


def _number(error: BaseException) -> int | None:
    number = getattr(error, "errno", None) or next(iter(error.args), None)
    return number if isinstance(number, int) and not isinstance(error, OSError) else None


def _text(value: object) -> str:
    return bytes(value).decode() if isinstance(value, bytes | bytearray) else str(value)


def _literal(value: str) -> str:
    if not value:
        return "NULL"
    return value if value.replace(".", "").isdigit() else "'{}'".format(value.replace("'", "''"))


class MySql(Driver):
    server = "mysql"
    lends_socket = False
    _session: tuple[Any, ...] = ()
    _settings: Sequence[tuple[Any, ...]] = ()

    def prepare(self, sql: str) -> None:
        (self._session,) = self.rows(_SESSION)
        self._settings = self.rows(_SETTINGS)
        try:
            self.rows("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")  # Refused within a transaction.
        except Exception as error:
            if _number(error) != _IN_TRANSACTION and self.sqlstate(error) != "25001":
                raise
            self.guest = self.alone = True

    def restore(self) -> None:
        if not self.guest:
            self.rows("ROLLBACK AND NO CHAIN NO RELEASE")
            self.rows("UNLOCK TABLES")
        if settings := [f"{_text(name)} = {_literal(_text(value))}" for name, value in self._settings]:
            self.rows(f"SET SESSION {', '.join(settings)}")

    def streaming_cursor(self) -> Any:
        for package in {"pymysql", "MySQLdb"}.intersection(packages_of(self.connection)):
            return self.connection.cursor(import_module(f"{package}.cursors").SSCursor)
        return self.cursor()

    def describe(self, query: str) -> list[Described]:
        # Within brackets, names may repeat.
        with self.running(f"({query}\n) LIMIT 0") as cursor:
            description = list(cursor.description)
            cursor.fetchall()
        types = [_TYPES.get(getattr(entry[1], "__name__", str(entry[1]))) for entry in description]
        if None in types:
            types = self._refined(query, types)
        return [
            Described(_text(entry[0]), name or "") for entry, name in zip(description, types, strict=True)
        ]

    def _refined(self, query: str, types: list[str | None]) -> list[str | None]:
        """Asks the server which strings are bytes."""
        names = [f"c{i}" for i in range(len(types))]
        questions = [
            f"IF(CHARSET({name}) = 'binary', 'varbinary', 'varchar')" if kind is None else f"'{kind}'"
            for name, kind in zip(names, types, strict=True)
        ]
        (row,) = self.rows(
            f"WITH q({', '.join(names)}) AS ({query}\n) "
            f"SELECT {', '.join(questions)} FROM (SELECT 1) AS one LEFT JOIN q ON FALSE"
        )
        return [_text(name) for name in row]

    def cancel(self) -> None:
        other = self._another()
        if other is None:
            return
        with closing(other), closing(driver_connection(other).cursor()) as cursor:
            # A load balancer may have led to another server, where the id is someone else's.
            cursor.execute(_SESSION)
            (row,) = cursor.fetchall()
            if list(row.values() if isinstance(row, dict) else row)[1] == self._session[1]:
                cursor.execute(f"KILL QUERY {int(self._session[0])}")

    def _another(self) -> Any:
        other = self.factory()
        return None if other is None or driver_connection(other) is self.connection else other

    def is_lost(self, error: Exception) -> bool:
        return _number(error) in _LOST or isinstance(error, OSError) or super().is_lost(error)

    def diagnose(self, error: Exception) -> Diagnosis:
        number = _number(error)
        if number is None:
            return super().diagnose(error)
        message = str(getattr(error, "msg", None) or error.args[-1])
        return diagnosis(ConnectionFailedError if self.is_lost(error) else SourceError, message, str(number))


class PyMySql(MySql):
    """Between `lend_socket` and `restore`, the engine speaks to the server itself."""

    lends_socket = True

    def cursor(self) -> Any:
        return self.connection.cursor(import_module("pymysql.cursors").Cursor)

    def lend_socket(self) -> int:
        self._socket = self.connection._sock
        self._timeout = self._socket.gettimeout()
        self._socket.setblocking(False)
        return int(self._socket.fileno())

    def send(self, data: memoryview) -> int:
        with data, suppress(BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError):
            return int(self._socket.send(data))
        return 0

    def receive(self, room: memoryview) -> int:
        filled = 0
        with room, suppress(BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError):
            # TLS gives one small record at a time.
            while filled < len(room) and (size := self._socket.recv_into(room[filled:])):
                filled += size
            if filled == 0:
                raise ConnectionError("the server closed the connection")
        return filled

    def restore(self) -> None:
        if hasattr(self, "_socket"):
            self._socket.settimeout(self._timeout)
        super().restore()

    def is_stalled(self, _question: str) -> bool:
        with suppress(Exception), closing(self._another()) as other:
            cursor = other.cursor(import_module("pymysql.cursors").Cursor)
            cursor.execute(_SESSION)
            is_same_server = cursor.fetchone()[1] == self._session[1]
            return bool(is_same_server and not cursor.execute(_IS_WORKING.format(int(self._session[0]))))
        return False

    def _another(self) -> Any:
        # A pool might have none to spare, so the connection's own settings are used again.
        twin = copy.copy(self.connection)
        twin._sock = twin._rfile = twin._result = twin.init_command = None
        twin.connect_timeout = twin._read_timeout = twin._write_timeout = _SECONDS_TO_CANCEL
        twin.connect()
        return twin

    def own_exception(self, error: Error) -> Exception | None:
        if not error.code.isdigit():
            return None
        errors = import_module("pymysql.err")
        raised: Exception = errors.error_map.get(int(error.code), errors.OperationalError)(
            int(error.code), str(error)
        )
        return raised

"""What the engine asks of any driver, answered with DB-API 2.0 alone."""

import socket
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from headrace.errors import KINDS, ConnectionFailedError, Error, SourceError

Diagnosis = tuple[int, bytes, str]


def diagnosis(kind: type[Error], message: str, code: str = "") -> Diagnosis:
    return KINDS.index(kind), " ".join(message.split()).encode(errors="backslashreplace"), code


def packages_of(instance: object) -> list[str]:
    return [cls.__module__.partition(".")[0] for cls in type(instance).__mro__]


def hang_up(connection: socket.socket | None) -> None:
    """Ends a call that is blocked on another thread, for drivers that have no other way."""
    if connection is not None:
        socket.socket.shutdown(connection, socket.SHUT_RDWR)


class Described(NamedTuple):
    """The engine's ResultColumn."""

    name: str
    type_name: str = ""
    type_id: int = 0
    type_modifier: int = -1
    table_id: int = 0
    table_column: int = 0
    precision: int = 0
    scale: int = -1


class Driver:
    """One connection. Only `cancel` is called from another thread than the one that made it."""

    server = ""
    guest = False
    """The connection's owner has work under way, which must be neither committed nor discarded."""
    alone = False
    """Further connections would not see the same rows, or would not read them faster."""
    began = False
    """The engine has begun a transaction that it has not ended, which is then for `restore` to undo."""
    in_owners_savepoint = False
    """The owner is known to have set a savepoint, which ending the transaction would take away."""
    session_changed = False
    """The run leaves something in the session, such as a search path, that its next user does not expect."""
    disposable = False
    """Nothing else refers to the connection, not even a pool, so it will be closed after the run."""

    def __init__(self, given: Any, connection: Any) -> None:
        self.given = given  # As the factory returned it, perhaps wrapped by a pool.
        self.connection = connection
        # Gives another connection, which may be this one again, or None if a pool has no more.
        self.factory: Callable[[], Any] = lambda: given
        self.notices: list[str] = []
        self._running: Any = None

    def prepare(self, sql: str) -> None:
        """Comes before any statement. `sql` is all that the user gave to be run."""

    def restore(self) -> None:
        """Undoes what the run did to the connection, however it ended."""

    def cursor(self) -> Any:
        return self.connection.cursor()

    def streaming_cursor(self) -> Any:
        return self.cursor()

    @contextmanager
    def running(self, sql: str) -> Iterator[Any]:
        outer, cursor = self._running, self.cursor()
        self._running = cursor
        try:
            cursor.execute(sql)
            yield cursor
        finally:
            self._running = outer
            with suppress(Exception):
                cursor.close()

    def rows(self, sql: str) -> Sequence[tuple[Any, ...]]:
        with self.running(sql) as cursor:
            return _tuples(cursor.fetchall()) if cursor.description else []

    def execute(self, sql: str) -> list[list[str | bytes | None]]:
        return [[None if value is None else self.text(value) for value in row] for row in self.rows(sql)]

    def text(self, value: object) -> str | bytes:
        return bytes(value) if isinstance(value, bytes | bytearray | memoryview) else str(value)

    def description(self, query: str) -> Sequence[Any]:
        with self.running(f"SELECT * FROM ({query}) headrace_query WHERE 1 = 0") as cursor:
            description = list(cursor.description)
            cursor.fetchall()
            return description

    def describe(self, query: str) -> list[Described]:
        return [Described(entry[0]) for entry in self.description(query)]

    def start(self, query: str) -> None:
        self._running = self.streaming_cursor()
        self._running.execute(query)

    def fetch(self, count: int) -> Sequence[Any]:
        """The next rows. Empty at the end of the result."""
        return _tuples(self._running.fetchmany(count))

    def finish(self) -> None:
        cursor, self._running = self._running, None
        if cursor is not None:
            cursor.close()

    def cancel(self) -> None:
        for owner in (self._running, self.connection):
            for method in ("adbc_cancel", "cancel", "interrupt"):
                if hasattr(owner, method):
                    getattr(owner, method)()
                    return

    @staticmethod
    def sqlstate(error: Exception) -> str:
        first = error.args[0] if error.args else None
        candidates = (
            getattr(error, "sqlstate", None),
            getattr(error, "pgcode", None),
            first.get("C") if isinstance(first, dict) else first if len(error.args) > 1 else None,
        )
        return next((code for code in candidates if isinstance(code, str) and len(code) == 5), "")

    def is_lost(self, error: Exception) -> bool:
        return (
            isinstance(error, ConnectionError)
            or type(error).__name__ == "InterfaceError"
            or self.sqlstate(error).startswith("08")
        )

    def diagnose(self, error: Exception) -> Diagnosis:
        first = error.args[0] if error.args else None
        message = (
            first["M"] if isinstance(first, dict) and "M" in first else f"{type(error).__name__}: {error}"
        )
        kind = ConnectionFailedError if self.is_lost(error) else SourceError
        return diagnosis(kind, message, self.sqlstate(error))

    def own_exception(self, error: Error) -> Exception | None:
        """What the driver would have raised, where the engine spoke to the server in its place."""
        return None


def _tuples(rows: Sequence[Any] | None) -> Sequence[tuple[Any, ...]]:
    if not rows:
        return []
    if isinstance(rows[0], tuple):
        return rows
    if isinstance(rows[0], Mapping):
        return [tuple(row.values()) for row in rows]
    return list(map(tuple, rows))

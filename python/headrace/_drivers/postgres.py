"""PostgreSQL's drivers. The engine's dialect begins and ends transactions with plain statements."""

import re
import socket
import struct
from collections.abc import Sequence
from contextlib import closing, suppress
from importlib import import_module
from typing import Any

from headrace._drivers.base import Described, Driver, hang_up
from headrace.errors import Error

_IDLE, _ACTIVE = 0, 1  # Values of libpq's PGTransactionStatusType.
_CANCEL_REQUEST = struct.pack("!ii", 16, 80877102)

_SHOWS_LOCKS = """
SELECT pg_catalog.has_table_privilege('pg_catalog.pg_locks', 'SELECT')
  AND pg_catalog.has_function_privilege('pg_catalog.pg_lock_status()', 'EXECUTE')"""
_HOLDS_LOCKS = """EXISTS (SELECT FROM pg_catalog.pg_locks WHERE pid = pg_catalog.pg_backend_pid()
  AND (locktype IN ('transactionid', 'advisory') OR locktype = 'relation' AND mode <> 'AccessShareLock'))"""

# Whether a commit would end more than settings, and whether each statement sees a new snapshot.
_UNDER_WAY = """
SELECT {holds_locks}
    OR EXISTS (SELECT FROM pg_catalog.pg_cursors WHERE NOT is_holdable AND name <> '')
    OR isolation <> pg_catalog.current_setting('default_transaction_isolation'),
  isolation LIKE 'read %committed'
FROM pg_catalog.current_setting('transaction_isolation') AS isolation"""

# The server lists no custom settings, so they are looked for where they can decide which rows are read.
_READERS_OF_SETTINGS = """
SELECT code FROM (
  SELECT pg_catalog.pg_get_expr(polqual, polrelid) FROM pg_catalog.pg_policy
  UNION ALL SELECT prosrc FROM pg_catalog.pg_proc WHERE oid >= 16384 AND prosrc <> ''
  UNION ALL SELECT pg_catalog.pg_get_functiondef(oid) FROM pg_catalog.pg_proc
    WHERE oid >= 16384 AND prosrc = ''
  UNION ALL SELECT pg_catalog.pg_get_viewdef(ev_class) FROM pg_catalog.pg_rewrite
    WHERE oid >= 16384 AND ev_type = '1' AND ev_action::text ~ ':funcid (2077|3294) ') AS sources (code)
WHERE code ILIKE '%current_setting%'"""

_COMPUTED_SETTING = re.compile(r"current_setting\s*\((?!\s*'+[\w.]+'+(::text)?\s*[,)])", re.IGNORECASE)

_SETTINGS = """
SELECT name, pg_catalog.current_setting(name, true) FROM (
  SELECT name FROM pg_catalog.pg_settings WHERE source = 'session' AND name NOT LIKE 'transaction\\_%'
  UNION SELECT pg_catalog.unnest('{{{}}}'::text[])) AS names"""

_SECONDS_TO_ASK = 10


class Postgres(Driver):
    server = "postgresql"
    libpq = ""
    """The loaded library in which to find the libpq that made `pgconn`, if there is one."""
    local_settings: Sequence[tuple[str, str]] = ()
    """What the factory set for its transaction alone."""
    _declared = False
    _prepared = False

    def in_transaction(self) -> bool:
        """Whether a transaction is open. True if there is no telling."""
        return True

    def is_busy(self) -> bool:
        return False

    def in_owners_block(self) -> bool:
        return False

    def prepare(self, sql: str) -> None:
        if self.in_transaction():
            # An aborted transaction is the owner's to roll back.
            self.guest = True
            (shows_locks,) = self._flags(_SHOWS_LOCKS)
            under_way, read_committed = self._flags(
                _UNDER_WAY.format(holds_locks=_HOLDS_LOCKS if shows_locks else "true")
            )
            self.guest = self.alone = (
                under_way
                or self.in_owners_savepoint
                or self.in_owners_block()
                or not self._commit_settings(sql)
            )
            if self.guest:
                self.rows("SAVEPOINT headrace_owner")
            if self.guest and read_committed:
                self.notices.append(
                    "the queries gave no single instant, since they ran in the connection's open transaction"
                )
        self._prepared = True

    def _flags(self, query: str) -> list[bool]:
        """psqlODBC gives a boolean as the text of a number."""
        return [bool(int(flag)) for flag in self.rows(query)[0]]

    def _commit_settings(self, sql: str) -> bool:
        """Only a new transaction can join a snapshot, and a rollback would undo the factory's SETs.

        Returns false, and leaves the transaction open, if not all settings that may matter can be named.
        """
        code = " ".join([sql, *(row[0] for row in self.rows(_READERS_OF_SETTINGS))])
        if _COMPUTED_SETTING.search(code):
            return False
        custom = set(re.findall(r"'(\w+(?:\.\w+)+)'", code))
        before = dict(self.rows(_SETTINGS.format(",".join(["role", *custom]))))
        self.connection.commit()
        self.session_changed = True
        if self.libpq and self.in_transaction():  # After a BEGIN that the driver knows nothing of.
            self.rows("COMMIT")
        after = dict(self.rows(_SETTINGS.format(",".join(before))))
        self.connection.rollback()
        self.local_settings = [(name, value) for name, value in before.items() if after[name] != value]
        return True

    def restore(self) -> None:
        if not self._prepared or self.is_busy():
            return
        if self.guest:
            self.rows("ROLLBACK TO headrace_owner")
            self.rows("RELEASE headrace_owner")
        elif self.in_transaction():
            try:
                self._roll_back()
            finally:
                self.connection.rollback()

    def _roll_back(self) -> None:
        """Ends a transaction that the driver may know nothing of."""
        self.rows("ROLLBACK")

    def text(self, value: object) -> str | bytes:
        return ("t" if value else "f") if isinstance(value, bool) else super().text(value)

    def describe(self, query: str) -> list[Described]:
        names = [entry[0] for entry in self.description(query)]
        aliases = [f"c{i}" for i in range(len(names))]
        oids = ", ".join(f"pg_catalog.pg_typeof({alias})::pg_catalog.oid::int8" for alias in aliases)
        (types,) = self.rows(
            f"SELECT {oids} FROM (SELECT) AS one LEFT JOIN ({query}) AS q ({', '.join(aliases)}) ON false"
        )
        return [Described(name, type_id=int(oid)) for name, oid in zip(names, types, strict=True)]

    def start(self, query: str) -> None:
        self.rows("SET LOCAL cursor_tuple_fraction = 1")
        self.rows(f"DECLARE headrace_rows NO SCROLL CURSOR FOR {query}")
        self._declared = True

    def fetch(self, count: int) -> Sequence[Any]:
        with self.running(f"FETCH {count} FROM headrace_rows") as cursor:
            rows = cursor.fetchall()
        if rows and isinstance(rows[0], dict):
            rows = [list(row.values()) for row in rows]
        return [bytes(row[0]) for row in rows]

    def finish(self) -> None:
        if self._declared:
            self._declared = False
            self.rows("CLOSE headrace_rows")


class _OverLibpq(Postgres):
    """A driver on whose libpq the engine reads."""

    def connect_again(self, **settings: Any) -> Any:
        """Uses the connection's own settings, since a pool might have none to spare."""
        raise NotImplementedError

    def is_stalled(self, question: str) -> bool:
        try:
            again = self.connect_again(
                password=self.connection.info.password, connect_timeout=_SECONDS_TO_ASK
            )
            with closing(again), closing(again.cursor()) as cursor:
                cursor.execute(question)
                return bool(cursor.fetchone()[0])
        except Exception as error:
            return "timeout expired" in str(error)


class Psycopg2(_OverLibpq):
    def connect_again(self, **settings: Any) -> Any:
        return import_module("psycopg2").connect(**self.connection.info.dsn_parameters | settings)

    @property
    def libpq(self) -> str:  # type: ignore[override]
        return (
            str(import_module("psycopg2._psycopg").__file__) if hasattr(self.connection, "pgconn_ptr") else ""
        )

    @property
    def pgconn(self) -> int:
        return int(self.connection.pgconn_ptr)

    def cursor(self) -> Any:
        return self.connection.cursor(cursor_factory=import_module("psycopg2.extensions").cursor)

    def prepare(self, sql: str) -> None:
        self.cursor().close()  # Raises the driver's own error if the connection is closed.
        super().prepare(sql)

    def _roll_back(self) -> None:
        # psycopg2 would send a BEGIN first, which an aborted transaction refuses.
        self.connection.rollback()
        if self.in_transaction():
            autocommit, self.connection.autocommit = self.connection.autocommit, True
            try:
                super()._roll_back()
            finally:
                self.connection.autocommit = autocommit

    def in_transaction(self) -> bool:
        return bool(self.connection.get_transaction_status() != _IDLE)

    def is_busy(self) -> bool:
        return bool(self.connection.get_transaction_status() == _ACTIVE)

    def own_exception(self, error: Error) -> Exception | None:
        with suppress(KeyError):
            exception: Exception = import_module("psycopg2.errors").lookup(error.code)(str(error))
            return exception
        return None


class Psycopg3(_OverLibpq):
    def connect_again(self, **settings: Any) -> Any:
        return import_module("psycopg").connect(**self.connection.info.get_parameters() | settings)

    @property
    def libpq(self) -> str:  # type: ignore[override]
        implementation = import_module("psycopg.pq").__impl__
        if implementation == "python":
            return str(import_module("psycopg.pq._pq_ctypes").pq._name)
        return str(import_module(f"psycopg_{implementation}.pq").__file__)

    @property
    def pgconn(self) -> int:
        return int(self.connection.pgconn.pgconn_ptr)

    def cursor(self) -> Any:
        return import_module("psycopg").ClientCursor(
            self.connection, row_factory=import_module("psycopg.rows").tuple_row
        )

    def in_transaction(self) -> bool:
        return bool(self.connection.pgconn.transaction_status != _IDLE)

    def is_busy(self) -> bool:
        return bool(self.connection.pgconn.transaction_status == _ACTIVE)

    def in_owners_block(self) -> bool:
        return bool(getattr(self.connection, "_num_transactions", 0))

    def own_exception(self, error: Error) -> Exception | None:
        with suppress(KeyError):
            exception: Exception = import_module("psycopg.errors").lookup(error.code)(str(error))
            return exception
        return None


class Pg8000(Postgres):
    def in_transaction(self) -> bool:
        return getattr(self.connection, "_transaction_status", None) != b"I"

    def describe(self, query: str) -> list[Described]:
        with self.running(f"SELECT * FROM ({query}) AS q LIMIT 0") as cursor:
            fields = ("type_oid", "type_modifier", "table_oid", "column_attrnum")
            return [
                Described(column["name"], "", *(column[field] for field in fields))
                for column in cursor._context.columns
            ]

    def rows(self, sql: str) -> Sequence[tuple[Any, ...]]:
        try:
            return super().rows(sql)
        except KeyboardInterrupt:
            self._abandon()
            raise

    def fetch(self, count: int) -> Sequence[Any]:
        try:
            return super().fetch(count)
        except KeyboardInterrupt:
            self._abandon()
            raise

    def _abandon(self) -> None:
        """The driver has lost its place in the server's reply."""
        with suppress(OSError):
            self.cancel()
            hang_up(self.connection._usock)

    def cancel(self) -> None:
        """The driver cannot cancel, so this sends the protocol's request to the same server."""
        own = self.connection._usock
        with socket.socket(own.family) as request:
            request.settimeout(2)
            request.connect(own.getpeername())
            request.sendall(_CANCEL_REQUEST + self.connection._backend_key_data)
            request.recv(1)


class AdbcPostgres(Postgres):
    def cursor(self) -> Any:
        cursor = self.connection.cursor()
        cursor.adbc_statement.set_options(**{"adbc.postgresql.use_copy": "false"})
        return cursor

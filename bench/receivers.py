"""The databases that cases write to: how each is emptied, and how the table that arrived is judged."""

import shlex
import tempfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Protocol

from support.mysql import Database
from support.paths import ENV

from bench import check, duck, mysql_cases
from bench.check import Expected, Output
from bench.race import Contender, Track
from bench.server import Server
from bench.shapes import Table

DATABASE = "received"
# The log is written as on a server with backups. No entrant finds log files that an earlier one has made.
POSTGRES_SETTINGS = {"wal_level": "replica", "wal_recycle": "off", "wal_init_zero": "off"}
COLUMN_TYPES = """SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute
                  WHERE attrelid = %s::regclass AND attnum > 0 AND NOT attisdropped ORDER BY attnum"""


class Receiver(Protocol):
    url: str
    extension: str
    """The name of DuckDB's extension for it."""

    def attachment(self) -> str:
        """The statement that makes it DuckDB's `output`."""

    def empty(self) -> None: ...

    def indexes(self, table: Table) -> list[str]:
        """Each as in `PRIMARY KEY (a, b)`."""

    def cpu_seconds(self) -> float: ...


class Postgres:
    """A second server, which lasts as long as the case."""

    extension = "postgres"

    def __init__(self, track: Track) -> None:
        cluster = track.cleanup.enter_context(tempfile.TemporaryDirectory(dir=track.sources.folder))
        self.server: Server = track.cleanup.enter_context(Server(Path(cluster), POSTGRES_SETTINGS))
        self.database = self.server.create_database(DATABASE)
        self.url: str = self.database.url
        self.cpu_seconds = self.server.cpu_seconds

    def attachment(self) -> str:
        return f"ATTACH {duck.literal(self.url)} AS output (TYPE postgres)"

    def empty(self) -> None:
        self.server.drop_database(self.database)
        self.server.create_database(DATABASE)

    def indexes(self, table: Table) -> list[str]:
        query = """SELECT coalesce(pg_get_constraintdef(c.oid), pg_get_indexdef(indexrelid)) FROM pg_index
                   LEFT JOIN pg_constraint c ON conindid = indexrelid WHERE indrelid = %s::regclass"""
        return [definition for (definition,) in self.database.rows(query, [table.name])]

    def psql(self, *statements: str) -> str:
        """A shell command that runs the statements, or else its standard input."""
        commands = [f"--command={statement}" for statement in statements]
        return shlex.join([str(ENV / "bin/psql"), "-Xq", "--set=ON_ERROR_STOP=1", *commands, self.url])


class MySql:
    """A database of its own on the server that other cases read. It is used without TLS."""

    extension = "mysql"

    def __init__(self, track: Track) -> None:
        self.server = track.cleanup.enter_context(mysql_cases.Server(track.sources.folder))
        track.cleanup.callback(self.server.admin.execute, f"DROP DATABASE IF EXISTS {DATABASE}")
        self.database = Database(self.server, DATABASE)
        self.url = f"{self.database.url}?ssl-mode=disabled"
        self.cpu_seconds = self.server.cpu_seconds

    def attachment(self) -> str:
        return f"ATTACH {duck.literal(self.server.login(DATABASE))} AS output (TYPE mysql)"

    def empty(self) -> None:
        self.server.admin.execute(f"DROP DATABASE IF EXISTS {DATABASE}; CREATE DATABASE {DATABASE}")

    def indexes(self, table: Table) -> list[str]:
        rows = self.database.rows(f"""
            SELECT INDEX_NAME, GROUP_CONCAT(COLUMN_NAME ORDER BY SEQ_IN_INDEX SEPARATOR ', ')
            FROM information_schema.STATISTICS WHERE TABLE_SCHEMA = DATABASE() AND TABLE_NAME = '{table.name}'
            GROUP BY INDEX_NAME""")
        return [f"{name} KEY ({columns})" for name, columns in rows]

    def allow_local_infile(self, allowed: bool) -> None:
        self.server.admin.execute(f"SET GLOBAL local_infile = {int(allowed)}")


def verdict(track: Track, receiver: Receiver, expected: Expected) -> str:
    """`check.SAME` if the table has the source's rows, and its primary key as the only index."""
    table = expected.table
    output = Output(f"FROM output.{table.name}", server=(receiver.extension, receiver.attachment()))
    rows = check.compare(output, expected, track.sources)
    if rows != check.SAME:
        return rows
    indexes = receiver.indexes(table)
    if indexes != [f"PRIMARY KEY ({table.key})"]:
        return f"has the indexes: {'; '.join(indexes) or 'none'}"
    if isinstance(receiver, Postgres) and expected.own_types:
        own = track.sources.database.rows(COLUMN_TYPES, [table.name])
        found = receiver.database.rows(COLUMN_TYPES, [table.name])
        if changed := [name for name, kind in own if (name, kind) not in found]:
            return f"changed the types of {', '.join(changed)}"
    return check.SAME


def entered(
    track: Track, receiver: Receiver, contender: Contender, sender_cpu: Callable[[], float] = lambda: 0
) -> Contender:
    """Its own `before` starts from an empty database. Its server CPU is the sender's and the receiver's."""
    assert contender.expected

    def prepare() -> None:
        receiver.empty()
        contender.before()
        if isinstance(receiver, Postgres):
            receiver.database.execute("CHECKPOINT")

    return replace(
        contender,
        output=None,
        before=prepare,
        judge=partial(verdict, track, receiver, contender.expected),
        judged_each_run=True,
        server_cpu=lambda: sender_cpu() + receiver.cpu_seconds(),
    )

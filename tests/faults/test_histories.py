"""Seeded histories of a source that keeps changing, with increments in between. The source is the oracle.

An ordinary role reads. Transactions stay open over several runs, and between them come DDL, tables that are
made anew, restored rows and keys that are spelled anew.
"""

import itertools
import random

import pytest
from support import mysql as mysql_support
from support.command import copy
from support.systems import DuckDbFile, ParquetFolder, multiset


class Postgres:
    def __init__(self, database):
        self.database = database
        self.url = database.reader_url()
        database.execute("CREATE EXTENSION citext")

    def writer(self):
        return self.database.connect(autocommit=False)

    @staticmethod
    def run(writer, sql):
        writer.execute(sql)

    make_anew = """CREATE TABLE s (LIKE t INCLUDING ALL); INSERT INTO s TABLE t; UPDATE s SET v = v + 1;
                   DROP TABLE t; ALTER TABLE s RENAME TO t"""
    change_key = "ALTER TABLE t ALTER k TYPE {}"
    change_values = "ALTER TABLE t ALTER v TYPE bigint USING v + 1"


class MySql:
    def __init__(self, database):
        self.database = database
        self.url = database.url_for(database.add_user(["SELECT ON *"]))

    def writer(self):
        return self.database.connect()

    run = staticmethod(mysql_support.run)
    make_anew = """CREATE TABLE s LIKE t; INSERT INTO s SELECT * FROM t; UPDATE s SET v = v + 1;
                   DROP TABLE t; RENAME TABLE s TO t"""
    change_key = "ALTER TABLE t MODIFY k {}"
    change_values = "ALTER TABLE t FORCE"


class History:
    """Three writers, each in a transaction that stays open for a while, on rows that no other has locked."""

    def __init__(self, server, generator, cursor_type, key_types, mode):
        self._server = server
        self._random = generator
        self._cursor_type = cursor_type
        self._key_types = key_types
        self._mode = mode
        self._numbers = itertools.count(1)
        self._writers = [server.writer() for _ in range(3)]
        self._locked = [set() for _ in self._writers]
        self._deleted = []
        server.database.execute(
            f"CREATE TABLE t (k {key_types[0]} PRIMARY KEY, v int DEFAULT 0, u {cursor_type})"
        )

    def _tick(self):
        if self._cursor_type in ("timestamptz", "timestamp(6) NULL"):
            return "CURRENT_TIMESTAMP(6)"
        tick = next(self._numbers) // 3
        return {"bigint": tick, "text": f"'{tick}'"}.get(
            self._cursor_type, f"timestamp '2020-01-01' + interval '{tick} days'"
        )

    def write(self):
        index = self._random.randrange(len(self._writers))
        actions = ["insert", "insert", "null", "end"]
        if self._mode != "append":
            actions += ["update", "respell"] + (["delete"] if self._mode == "mirror" else [])
        action = self._random.choice(actions)
        if action == "end":
            self._end(index, commit=self._random.random() < 0.8)
        elif action in ("insert", "null"):
            key = f"{self._random.choice(['key', 'key', 'clé'])}{next(self._numbers)}"
            value = "NULL" if action == "null" else self._tick()
            self._server.run(self._writers[index], f"INSERT INTO t (k, u) VALUES ('{key}', {value})")
        else:
            self._change_a_row(index, action)

    def _change_a_row(self, index, action):
        taken = set().union(*self._locked)
        rows = self._server.database.rows("SELECT k, v, u FROM t ORDER BY k")
        free = [row for row in rows if row[0].strip().lower() not in taken]
        if not free:
            return
        row = self._random.choice(free)
        key = row[0].strip()
        self._locked[index].add(key.lower())
        if action == "delete":
            self._deleted.append(row)
            sql = "DELETE FROM t"
        else:
            ignores_case = self._mode == "mirror" or self._key_types[0] != "char(12)"
            spelling = key[:2].swapcase() + key[2:] if action == "respell" and ignores_case else key
            sql = f"UPDATE t SET k = '{spelling}', v = v + 1, u = {self._tick()}"
        self._server.run(self._writers[index], f"{sql} WHERE k = '{key}'")

    def _end(self, index, commit=True):
        (self._writers[index].commit if commit else self._writers[index].rollback)()
        self._locked[index].clear()

    def migrate(self):
        """Waits for the writers, as DDL would."""
        for index in range(len(self._writers)):
            self._end(index)
        column = f"c{next(self._numbers)}"
        changes = [f"CREATE INDEX {column} ON t (u)"]
        if self._mode != "append":
            changes += [
                f"ALTER TABLE t ADD {column} int NOT NULL DEFAULT 11",
                self._server.make_anew,
                self._server.change_values,
                self._server.change_key.format(self._random.choice(self._key_types)),
            ]
        self._server.database.execute(self._random.choice(changes))
        present = {key.strip().lower() for (key,) in self._server.database.rows("SELECT k FROM t")}
        restored = {row[0].strip().lower(): row for row in self._deleted if self._random.random() < 0.5}
        for key, v, u in (row for name, row in restored.items() if name not in present):
            cursor = "NULL" if u is None else f"'{u}'"
            self._server.database.execute(f"INSERT INTO t (k, v, u) VALUES ('{key}', {v}, {cursor})")

    def close(self):
        for writer in self._writers:
            writer.commit()
            writer.close()


_MYSQL = pytest.mark.xdist_group("mysql")
SOURCES = [
    ("postgres", "timestamptz", ["citext"]),
    ("postgres", "timestamp", ["char(12)", "varchar(20)"]),
    ("postgres", "bigint", ["char(12)", "char(16)", "text"]),
    ("postgres", "text", ["citext"]),
    pytest.param("mysql", "bigint", ["varchar(12)", "char(16)"], marks=_MYSQL),
    pytest.param("mysql", "timestamp(6) NULL", ["varchar(12)"], marks=_MYSQL),
]


@pytest.mark.parametrize(("system", "cursor_type", "key_types"), SOURCES)
@pytest.mark.parametrize(
    ("kind", "mode"),
    [(DuckDbFile, "mirror"), (DuckDbFile, "merge"), (DuckDbFile, "append"), (ParquetFolder, "append")],
)
def test_after_every_increment_the_copy_equals_the_source(
    request, tmp_path, scale, tally, kind, mode, system, cursor_type, key_types
):
    database = request.getfixturevalue(system)
    server = {"postgres": Postgres, "mysql": MySql}[system](database)
    destination = kind(tmp_path)
    options = ["--mode", "merge", "--delete-missing"] if mode == "mirror" else ["--mode", mode]
    generator = random.Random(f"{kind.__name__} {mode} {system} {cursor_type}")
    history = History(server, generator, cursor_type, key_types, mode)

    def load():
        copy(server.url, destination.location, "--table", "t", "--cursor", "u", *options)
        loaded = destination.rows("t")
        if system == "mysql" and cursor_type != "bigint":
            loaded = multiset(
                (k, v, u and u.replace(tzinfo=None), *more) for k, v, u, *more in loaded.elements()
            )
        assert loaded == multiset(database.rows("SELECT * FROM t"))
        tally["increments in random histories"] += 1

    try:
        for _ in range(10 * scale):
            for _ in range(generator.randrange(16)):
                history.write()
            if generator.random() < 0.25:
                history.migrate()
            load()
    finally:
        history.close()
    load()

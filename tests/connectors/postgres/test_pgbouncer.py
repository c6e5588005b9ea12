"""Behind Debian's PgBouncer, in each of its modes."""

import contextlib
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import headrace
import psycopg
import pytest
from support import command, unprivileged
from support.postgres import PASSWORD, USER
from support.postgres_copies import LARGE, LARGE_ROWS
from support.postgres_loads import exercise, texts
from support.postgres_syncs import TABLE, Sync
from support.tools import debian_packages
from support.waiting import eventually

pytestmark = pytest.mark.slow

ALL = list(range(1, LARGE_ROWS + 1))
WORKERS = ("--max-workers", "3")


@pytest.fixture
def pooler(postgres):
    """Starts a PgBouncer with a pool of the given size, and returns the database's URL through it."""
    unpacked = debian_packages(Path(__file__).with_name("pgbouncer.list"))
    with contextlib.ExitStack() as stack:

        def start(size, mode="transaction", user=USER):
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/tmp")))
            for file in (unpacked / "usr/sbin/pgbouncer", *unpacked.glob("**/lib*.so.*")):
                shutil.copy(file, folder)
            port = unprivileged.free_port()
            (folder / "users").write_text(f'"{user}" "{PASSWORD}"\n')
            (folder / "ini").write_text(
                f"[databases]\n{postgres.name} = host=127.0.0.1 port={postgres.server.port}\n"
                f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
                f"auth_type = scram-sha-256\nauth_file = users\npool_mode = {mode}\n"
                f"default_pool_size = {size}\nserver_round_robin = 1\n"
            )
            unprivileged.hand_over(folder, *folder.iterdir())
            process = subprocess.Popen(
                ["./pgbouncer", "ini"], cwd=folder, env={"LD_LIBRARY_PATH": folder}, **unprivileged.account()
            )
            stack.callback(process.wait)
            stack.callback(process.kill)
            eventually(lambda: listening(port))
            return postgres.url_for(user).replace(f":{postgres.server.port}/", f":{port}/")

        yield start


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.mark.parametrize("size", [1, 2, 10])
def test_two_copies_at_once_share_a_pool_of_any_size(postgres, pooler, copy, size):
    postgres.execute(f"CREATE SCHEMA s; CREATE TABLE s.t AS {LARGE}")
    url = pooler(size)
    copies = [
        copy.start(url, *selection, *WORKERS) for selection in (("--table", "s.t"), ("--query", "TABLE s.t"))
    ]
    assert [running.finish().ids() for running in copies] == [ALL, ALL]


def test_a_pool_by_session_works_and_one_by_statement_is_refused(postgres, pooler, copy):
    postgres.execute(f"CREATE TABLE t AS {LARGE}")
    assert copy(pooler(4, "session"), "--table", "t", *WORKERS).ids() == ALL
    assert "session or transaction mode" in copy.error(pooler(4, "statement"), "--table", "t")


def test_init_statements_hold_for_the_copy_and_for_nobody_else(postgres, pooler, copy):
    postgres.execute(f"CREATE SCHEMA s; CREATE TABLE s.t AS {LARGE}; CREATE TABLE t (id int)")
    url = pooler(4)

    def every_backend(sql):
        with contextlib.ExitStack() as stack:
            return {stack.enter_context(psycopg.connect(url)).execute(sql).fetchone() for _ in range(4)}

    before = every_backend("SHOW search_path")
    init = ("--session-init-statement", "SET search_path = s")
    assert copy(url, "--table", "t", "--where", "current_schema = 's'", *init, *WORKERS).ids() == ALL
    assert every_backend("SHOW search_path") == before


def test_the_poolers_refusals_are_understood(postgres, pooler, copy):
    url = pooler(1)
    assert "check the user and the password" in copy.error(url.replace(PASSWORD, "wrong"), "--table", "t")
    assert "database name" in copy.error(url.replace(postgres.name, "nowhere"), "--table", "t")


@pytest.mark.parametrize("size", [1, 4])
def test_a_sync_finds_changes_by_row_versions_whichever_backend_answers(postgres, pooler, tmp_path, size):
    postgres.reader_url()
    postgres.execute(TABLE)
    sync = Sync(pooler(size, user=f"reader_{postgres.name}"), tmp_path)
    sync()
    for number in range(1, 5):
        postgres.execute(f"UPDATE t SET id = -id WHERE id = {number}")
        assert sync.by_versions(1)["rows_deleted"] == 1


def test_a_check_names_the_pooler(pooler):
    assert "A pooler or proxy is in between" in command.succeed("check", pooler(4))


@pytest.mark.parametrize("size", [3, 10])
def test_a_destination_takes_each_mode_and_leaves_the_backends_as_they_were(postgres, target, pooler, size):
    url = pooler(size)
    exercise(target, postgres, url)
    changed = """SELECT name FROM pg_settings
        WHERE source = 'session' AND name NOT IN ('application_name', 'client_encoding')
        UNION ALL SELECT locktype FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()"""
    with psycopg.connect(url, autocommit=True) as client:
        for _ in range(size):
            assert client.execute(changed, prepare=False).fetchall() == []


def test_a_pool_without_room_for_a_load_is_named_as_the_cause(postgres, target, pooler):
    target.execute(TABLE)
    assert "size of its pool" in command.fail(
        "copy", target.url, pooler(1), "--table", "t", "--lock-timeout", "1"
    )


def test_more_writers_than_the_pool_has_room_for_take_turns(postgres, target, pooler):
    target.execute(f"CREATE TABLE t AS {LARGE}")
    command.copy(target.url, pooler(2), "--table", "t", *WORKERS)
    assert texts(postgres) == texts(target)


def test_a_script_leaves_no_setting_in_the_pool_and_never_runs_without_its_own(postgres, pooler):
    url = pooler(2)
    script = """CREATE SCHEMA other; CREATE TABLE t (id int); CREATE TABLE other.t (id int);
        INSERT INTO t VALUES (1); VACUUM t; CREATE INDEX CONCURRENTLY ON t (id);
        BEGIN; SET TRANSACTION ISOLATION LEVEL SERIALIZABLE;
        SELECT current_setting('lock_timeout') AS wait; COMMIT"""
    shown = command.succeed("sql", url, script, "--write", "--lock-timeout", "7", "--format", "csv")
    assert shown.splitlines()[-2:] == ["wait", "7s"]
    with psycopg.connect(url) as one, psycopg.connect(url) as other:
        assert [each.execute("SHOW lock_timeout").fetchone() for each in (one, other)] == [("0",), ("0",)]
    # The pool now has two connections, which take turns.
    error = command.fail("sql", url, "SET search_path = other; DELETE FROM t", "--write")
    assert "the pooler has moved the session" in error
    assert postgres.rows("SELECT * FROM t") == [(1,)]


def test_a_python_session_saves_through_the_pool(postgres, pooler):
    with headrace.Session(pooler(4)) as session:
        session.create_dataframe([1, 2], ["id"]).write.save_as_table("t")
        session.table("t").filter("id > 1").write.mode("append").save_as_table("t")
    assert postgres.rows("SELECT id FROM t ORDER BY 1") == [(1,), (2,), (2,)]

"""A DuckDB file has one writer, whatever else the process does."""

import os
import subprocess
import sys
import textwrap

import duckdb
import headrace
import pyarrow
import pytest
from support.command import copy, fail
from support.embedded import duckdb_file, duckdb_objects, duckdb_rows
from support.paths import BUILD


@pytest.fixture
def path(tmp_path):
    return tmp_path / "w.duckdb"


def save(session, table):
    session.sql("SELECT 1 AS i").write.save_as_table(table)


def assert_locked(path):
    load = [":memory:", path, "--query", "SELECT 1", "--into", "intruder", "--lock-timeout", 0.1]
    assert "locked by another" in fail("copy", *load)


def script(text, folder):
    """In a process of its own, since pytest's has threads."""
    command = [sys.executable, "-Wignore", "-c", textwrap.dedent(text)]
    env = os.environ | {"PYTHONPATH": str(BUILD / "python")}
    result = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, timeout=100)
    assert result.returncode == 0, result.stderr
    return result.stdout.splitlines()


@pytest.mark.parametrize("read_only", [False, True])
def test_another_duckdb_in_the_process_is_refused_and_takes_no_lock_away(path, read_only):
    with headrace.Session(path) as session:
        save(session, "a")
        with pytest.raises(duckdb.IOException, match="lock"):
            duckdb.connect(path, read_only=read_only)
        path.read_bytes()
        save(session, "b")
        assert_locked(path)
    copy(":memory:", path, "--query", "SELECT 1", "--into", "c")
    assert duckdb_objects(path) == ["main.a", "main.b", "main.c"]


def test_a_file_that_another_duckdb_has_open_is_refused_and_stays_locked(path):
    with duckdb.connect(path) as connection:
        connection.execute("CREATE TABLE a (i INT)")
        with pytest.raises(headrace.DestinationError, match="already open"):
            headrace.Session(path)
        assert_locked(path)


def test_readers_keep_writers_out_until_the_last_has_gone(path):
    duckdb_file(path, "CREATE TABLE t AS FROM range(20000000)")
    stream = pyarrow.RecordBatchReader.from_stream(headrace.read(path, table="t"))
    path.read_bytes()
    assert_locked(path)
    with pytest.raises(duckdb.IOException, match="lock"):
        duckdb.connect(path)
    with duckdb.connect(path, read_only=True):
        assert sum(batch.num_rows for batch in stream) == 20_000_000
        assert_locked(path)
    copy(":memory:", path, "--query", "SELECT 1", "--into", "u")


def test_an_attached_file_is_locked_until_it_is_detached(path, session):
    for table in "ab":
        session.sql(f"ATTACH '{path}' AS w; CREATE TABLE w.{table} (i INT)").collect()
        path.read_bytes()
        assert_locked(path)
        session.sql("DETACH w").collect()
        copy(":memory:", path, "--query", "SELECT 1", "--into", f"after_{table}")
    with duckdb.connect(path), pytest.raises(headrace.DestinationError, match="already open"):
        session.sql(f"ATTACH '{path}' AS w").collect()
    assert duckdb_objects(path) == ["main.a", "main.after_a", "main.after_b", "main.b"]


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_all_names_of_a_file_lead_to_one_database(path, tmp_path, link):
    other = tmp_path / "other.duckdb"
    with headrace.Session(path) as session:
        save(session, "a")
        link(path, other)
        headrace.copy(path, other, table="a", into="b")
        assert session.table("b").count() == 1
        assert_locked(other)
    assert duckdb_objects(path) == ["main.a", "main.b"]


def test_a_link_to_a_missing_file_stays_a_link(path, tmp_path):
    (tmp_path / "link.duckdb").symlink_to(path.name)
    copy(":memory:", tmp_path / "link.duckdb", "--query", "SELECT 1", "--into", "a")
    assert duckdb_objects(path) == ["main.a"]


def test_a_session_on_a_removed_file_leaves_the_log_of_its_successor(path):
    log = path.with_name(path.name + ".wal")
    with headrace.Session(path) as session:
        save(session, "a")
        path.unlink()
        log.unlink(missing_ok=True)
        log.write_text("the log of another database")
    assert log.read_text() == "the log of another database"


def test_nothing_is_saved_into_a_file_that_was_removed(path):
    with headrace.Session(path) as session:
        save(session, "a")
        path.unlink()
        with pytest.raises(headrace.DestinationError, match="was removed"):
            save(session, "b")
        with pytest.raises(headrace.DestinationError, match="was removed"):
            headrace.copy(":memory:", path, query="SELECT 1", into="c")
    headrace.copy(":memory:", path, query="SELECT 1", into="d")
    assert duckdb_objects(path) == ["main.d"]


def test_a_forked_worker_waits_as_any_other_process_does(path):
    lines = script(
        """
        import headrace, multiprocessing

        def load(seconds):
            try:
                headrace.copy(":memory:", "w.duckdb", query="FROM range(5)", into="b", lock_timeout=seconds)
            except headrace.TimedOutError:
                return "locked"
            return "copied"

        with headrace.Session("w.duckdb") as session:
            rows = session.read.dbapi(":memory:", query="FROM range(3)")
            rows.write.save_as_table("a")
            pool = multiprocessing.get_context("fork").Pool(1)
            print(pool.apply(load, [0.1]))
            waiting = pool.apply_async(load, [60])
            rows.write.save_as_table("c")
        print(waiting.get())
        """,
        path.parent,
    )
    assert lines == ["locked", "copied"]
    assert duckdb_rows(
        path, "SELECT (FROM a SELECT count(*)), (FROM b SELECT count(*)), count(*) FROM c"
    ) == [(3, 5, 3)]


def test_a_forked_child_neither_uses_nor_closes_its_parents_session(path):
    lines = script(
        """
        import headrace, os

        with headrace.Session("w.duckdb") as session:
            rows = session.read.dbapi(":memory:", query="FROM range(3)")
            if os.fork() == 0:
                try:
                    rows.write.save_as_table("child")
                except headrace.UsageError as error:
                    print(error)
                raise SystemExit
            print(os.wait()[1])
            rows.write.save_as_table("parent")
        """,
        path.parent,
    )
    assert "forked" in lines[0]
    assert lines[1:] == ["0"]
    assert (duckdb_objects(path), duckdb_rows(path, "SELECT count(*) FROM parent")) == (
        ["main.parent"],
        [(3,)],
    )


def test_a_child_does_not_keep_the_lock_of_a_parent_that_has_died(path):
    lines = script(
        """
        import headrace, os

        session = headrace.Session("w.duckdb")
        session.sql("CREATE TABLE a AS SELECT 1").collect()
        if os.fork() != 0:
            os._exit(0)
        print(headrace.copy("w.duckdb", "w.duckdb", table="a", into="b")["tables"][0]["rows"])
        """,
        path.parent,
    )
    assert (lines, duckdb_objects(path)) == (["1"], ["main.a", "main.b"])

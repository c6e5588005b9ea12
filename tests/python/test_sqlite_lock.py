"""Reading a SQLite file beside the other things that a Python process does with it.

The ADBC driver has a copy of SQLite that shares nothing with Headrace's, as Python's does not with a wheel's.
"""

import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import headrace
import pyarrow
import pyarrow.compute
import pytest
from adbc_driver_sqlite import dbapi
from support.embedded import sqlite_file

ROWS = 400_000


def commits_elsewhere(path, sql):
    program = "import sqlite3, sys; sqlite3.connect(sys.argv[1], timeout=0).executescript(sys.argv[2])"
    result = subprocess.run([sys.executable, "-c", program, path, sql], capture_output=True, text=True)
    assert result.returncode == 0 or "locked" in result.stderr, result.stderr
    return result.returncode == 0


def large_file(folder, journal):
    return sqlite_file(
        folder / "s.db",
        f"""PRAGMA journal_mode = {journal}; CREATE TABLE t (n INT, pad TEXT);
            WITH RECURSIVE r(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM r WHERE i < {ROWS})
            INSERT INTO t SELECT 1, printf('%100d', i) FROM r""",
    )


@pytest.mark.parametrize("journal", ["delete", "wal"])
def test_a_read_keeps_its_instant_when_the_process_closes_the_file(tmp_path, journal):
    path = large_file(tmp_path, journal)
    stream = pyarrow.RecordBatchReader.from_stream(headrace.read(path, table="t", max_workers=1))
    for file in tmp_path.iterdir():
        file.open("rb").close()
    commits_elsewhere(path, "UPDATE t SET n = 2; PRAGMA wal_checkpoint")
    assert pyarrow.compute.sum(stream.read_all()["n"]).as_py() == ROWS
    assert commits_elsewhere(path, "DELETE FROM t")


def test_a_writer_in_the_same_process_waits_for_the_read(tmp_path):
    path = large_file(tmp_path, "delete")
    stream = pyarrow.RecordBatchReader.from_stream(headrace.read(path, table="t", max_workers=1))
    with (
        dbapi.connect(str(path), autocommit=True) as connection,
        connection.cursor() as cursor,
        pytest.raises(dbapi.Error, match="locked"),
    ):
        cursor.execute("UPDATE t SET n = 2 WHERE rowid > 399000")
    assert pyarrow.compute.sum(stream.read_all()["n"]).as_py() == ROWS


@pytest.mark.parametrize("journal", ["delete", "wal"])
def test_a_read_leaves_the_locks_of_the_processs_own_connection(tmp_path, journal):
    path = sqlite_file(
        tmp_path / "s.db", f"PRAGMA journal_mode = {journal}; CREATE TABLE t (n INT)", t=[(1,)]
    )
    descriptors = []
    with dbapi.connect(str(path)) as connection, connection.cursor() as cursor:
        cursor.execute("INSERT INTO t VALUES (2)")
        for _ in range(3):
            assert headrace.read(path, table="t", max_workers=1).to_arrow().to_pydict() == {"n": [1]}
            descriptors.append(len(list(Path("/proc/self/fd").iterdir())))
        assert not commits_elsewhere(path, "INSERT INTO t VALUES (3)")
        connection.commit()
    assert descriptors[1] == descriptors[2]
    with closing(sqlite3.connect(path)) as connection:
        assert connection.execute("SELECT n FROM t").fetchall() == [(1,), (2,)]

"""One instant for all workers, and what it costs the server."""

import contextlib
import random
import threading

import pyarrow.compute as pc
import pytest
from support.command import copy, fail, notices, start
from support.files import ids
from support.mysql import run
from support.proxy import Proxy, Rendezvous
from support.waiting import eventually

WORKERS = ["--max-workers", 3]
SPLIT = ["--column", "id", "--lower-bound", 0, "--upper-bound", 40_000, "--num-partitions", 6]


@contextlib.contextmanager
def transfers(db, tables=("t", "t")):
    """Moves amounts between far rows, so that only at one instant do they sum to zero."""
    done = threading.Event()

    def move():
        generator = random.Random(1)
        with db.connect() as connection:
            while not done.is_set():
                for table, change in zip(tables, (-1, 1), strict=True):
                    run(
                        connection,
                        f"UPDATE {table} SET n = n + {change} WHERE id = {generator.randint(1, db.count)}",
                    )
                connection.commit()

    thread = threading.Thread(target=move)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def total(lake, table="t"):
    return pc.sum(lake.read(table)["n"]).as_py()


def counter(db, name):
    return int(db.rows(f"SHOW GLOBAL STATUS LIKE '{name}'")[0][1])


def test_a_quiet_server_is_read_in_parallel_without_a_lock(large, lake):
    url = large.url_for(large.add_user(["SELECT, LOCK TABLES ON *", "PROCESS ON *.*"]))
    locks = counter(large, "Com_lock_tables")
    with Rendezvous(large.server.port, 2) as proxy:
        summary = copy(proxy.url(url), lake.location, "--table", "t", *WORKERS)
    assert (summary["rows"], summary["readers"] > 1, notices(summary)) == (large.count, True, "")
    assert counter(large, "Com_lock_tables") == locks


@pytest.mark.parametrize(
    "grants",
    [
        ["SELECT, LOCK TABLES ON *", "PROCESS ON *.*"],
        ["SELECT, LOCK TABLES ON *"],
        ["SELECT ON *", "PROCESS ON *.*"],
    ],
    ids=["both", "lock", "process"],
)
def test_workers_see_one_instant_of_a_busy_table(large, lake, grants):
    url = large.url_for(large.add_user(grants))
    options = ["--table", "t", "--mode", "replace", *WORKERS]
    options += ["--session-init-statement", "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED"]
    flushes = counter(large, "Com_flush")
    readers, least_readers = [], 2 if "LOCK" in grants[0] else 1
    with transfers(large):
        for _ in range(4):
            with Rendezvous(large.server.port, least_readers) as proxy:
                readers.append(copy(proxy.url(url), lake.location, *options)["readers"])
            assert total(lake) == 0
    assert max(readers) >= least_readers
    assert counter(large, "Com_flush") == flushes


def test_several_busy_tables_are_read_at_one_instant_and_never_locked(large, lake):
    large.execute("CREATE TABLE u LIKE t; INSERT INTO u SELECT * FROM t")
    locks = counter(large, "Com_lock_tables")
    with transfers(large, ("t", "u")):
        for _ in range(3):
            copy(large.url, lake.location, "--table", "*", "--mode", "replace", *WORKERS)
            assert total(lake, "t") + total(lake, "u") == 0
    assert total(lake, "u") > 0
    assert counter(large, "Com_lock_tables") == locks


def test_with_select_alone_one_connection_reads_unless_the_user_splits(large, lake):
    options = [large.url_for(large.add_user(["SELECT ON t"])), lake.location, "--table", "t", *WORKERS]
    summary = copy(*options)
    assert summary["readers"] == 1
    assert "needs the privilege PROCESS or LOCK TABLES" in notices(summary)
    summary = copy(*options, *SPLIT, "--mode", "replace")
    assert summary["rows"] == large.count
    assert "no single instant" in notices(summary)


def test_a_lock_that_does_not_come_means_one_connection(large, lake):
    with large.connect() as writer:
        run(writer, "UPDATE t SET n = 1 WHERE id = 1")
        summary = copy(large.url, lake.location, "--table", "t", *WORKERS, timeout=20)
    assert (summary["readers"], total(lake)) == (1, 0)
    assert "no read lock on the table within a second" in notices(summary)


def test_refused_connections_mean_fewer_workers(large, lake):
    user = large.add_user(["SELECT ON *", "PROCESS ON *.*"], options="WITH MAX_USER_CONNECTIONS 2")
    summary = copy(large.url_for(user), lake.location, "--table", "t", *WORKERS)
    assert (summary["rows"], summary["readers"]) == (large.count, 1)


@pytest.mark.parametrize(
    "reading", [["--table", "t"], ["--table", "v"], ["--query", "SELECT * FROM t", "--into", "t"]]
)
def test_ddl_waits_until_reading_ends(large, reading):
    large.execute("CREATE VIEW v AS SELECT * FROM t")
    with start("copy", large.url, "-", *reading, "--format", "csv", *SPLIT, *WORKERS) as process:
        process.stdout.readline()
        truncate = threading.Thread(target=large.execute, args=["TRUNCATE t"])
        truncate.start()
        eventually(lambda: large.sessions("STATE LIKE '%metadata lock'"))
        rows = len(process.stdout.readlines())
    truncate.join()
    assert (process.returncode, rows) == (0, large.count)


def test_a_locked_table_is_awaited_for_the_lock_timeout(db, lake):
    db.execute("CREATE TABLE t (id int)")
    with db.connect() as holder:
        run(holder, "LOCK TABLES t WRITE")
        error = fail("copy", db.url, lake.location, "--table", "t", "--lock-timeout", 1, timeout=20)
    assert "--lock-timeout" in error


@pytest.mark.parametrize(
    "reading",
    [
        ["--table", "m"],
        ["--table", "w"],
        ["--query", "SELECT * FROM m", "--into", "t"],
        ["--table", "t", "--where", "id IN (SELECT id FROM m)"],
    ],
    ids=["table", "view", "query", "subquery"],
)
def test_an_engine_without_snapshots_is_named(db, lake, reading):
    db.execute("""CREATE TABLE m (id int) ENGINE = MyISAM; CREATE TABLE t (id int);
                  CREATE VIEW v AS SELECT * FROM m; CREATE VIEW w AS SELECT * FROM v""")
    assert "is MyISAM, not InnoDB" in notices(copy(db.url, lake.location, *reading))


@pytest.mark.parametrize(
    "options",
    [
        ["--where", "id IN (SELECT id FROM wanted)"],
        ["--where", "id = first_wanted()"],
        ["--select", "id, id + 1 AS later", "--predicate", "later > (SELECT id FROM wanted)"],
        ["--partition-by", "wanted=id IN (SELECT id FROM wanted)"],
        ["--mode", "append", "--key", "id", "--cursor", "(SELECT id FROM wanted)"],
    ],
    ids=["where", "function", "predicate", "partition", "cursor"],
)
def test_a_table_that_a_subquery_reads_is_locked_first(db, lake, options):
    db.execute("""CREATE TABLE t AS SELECT 1 AS id; CREATE TABLE wanted (id int);
        CREATE FUNCTION first_wanted() RETURNS int READS SQL DATA RETURN (SELECT min(id) FROM wanted)""")
    with db.connect(autocommit=True) as reload:
        run(reload, "LOCK TABLES wanted WRITE")
        process = start("copy", db.url, lake.location, "--table", "t", *options)
        eventually(lambda: db.sessions("STATE LIKE '%metadata lock'"))
        run(reload, "TRUNCATE wanted")
        run(reload, "INSERT INTO wanted VALUES (1)")
    _, error = process.communicate()
    assert process.returncode == 0, error
    assert ids(f"{lake.location}t") == [1]


def test_a_function_that_reads_another_table_rules_out_the_lock(large, lake):
    large.execute("""CREATE TABLE d AS SELECT 1 AS i;
        CREATE FUNCTION least_id() RETURNS int DETERMINISTIC RETURN (SELECT min(i) FROM d)""")
    url = large.url_for(large.add_user(["SELECT, LOCK TABLES, EXECUTE ON *"]))
    summary = copy(url, lake.location, "--table", "t", "--where", "id >= least_id()", *WORKERS)
    assert (summary["rows"], summary["readers"]) == (large.count, 1)
    assert "a function reads other tables" in notices(summary)


class Replacing(Proxy):
    """Sends the server another command in place of each statement that starts with `words`."""

    def __init__(self, port, words, command):
        self._words, self._command = words, command
        super().__init__(port)

    def on_request(self, data):
        if not data[5:].startswith(self._words):
            return data
        return len(self._command).to_bytes(4, "little") + self._command

    def url(self, direct_url):
        return super().url(direct_url) + "?ssl-mode=disabled"


def test_a_lock_that_is_only_pretended_means_one_connection(large, lake):
    url = large.url_for(large.add_user(["SELECT, LOCK TABLES ON *"]))
    with Replacing(large.server.port, b"LOCK TABLES", b"\x03DO 0") as proxy:
        summary = copy(proxy.url(url), lake.location, "--table", "t", *WORKERS)
    assert (summary["rows"], summary["readers"]) == (large.count, 1)
    assert "does not enforce LOCK TABLES" in notices(summary)


@pytest.mark.parametrize("options", [[], ["--predicate", "TRUE"]], ids=["rows", "aggregate"])
def test_a_read_in_another_session_is_refused(db, lake, options):
    db.execute("CREATE TABLE t (id int)")
    reset_connection = b"\x1f"
    with Replacing(db.server.port, b"START TRANSACTION", reset_connection) as proxy:
        error = fail("copy", proxy.url(db.url), lake.location, "--table", "t", *options)
    assert "outside the run's transaction" in error


@pytest.mark.parametrize("written", [False, True])
def test_a_cut_stream_is_read_again_at_the_same_instant(large, lake, written):
    class Cutting(Proxy):
        def on_fault(self):
            if written:
                large.execute("UPDATE t SET n = 1")

    with Cutting(large.server.port, limit=700_000, faults=1) as proxy:
        summary = copy(proxy.url(large.url), lake.location, "--table", "t", "--max-workers", 2)
    read = lake.read("t")["id"]
    assert (summary["retries"], len(read), pc.count_distinct(read).as_py()) == (1, large.count, large.count)
    assert total(lake) == 0

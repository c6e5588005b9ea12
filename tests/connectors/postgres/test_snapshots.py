"""One instant, whatever other sessions do meanwhile."""

import contextlib
import json
import random
import threading

import psycopg
import pytest
from support import odbc
from support.postgres import PostgresServer
from support.postgres_copies import LARGE, LARGE_ROWS, Gate, queued, sessions
from support.proxy import Proxy
from support.waiting import eventually

ALL = list(range(1, LARGE_ROWS + 1))
WORKERS = ("--max-workers", "3")
GATED = ("--where", Gate.CONDITION, *WORKERS)
PLAIN = f"CREATE TABLE t AS {LARGE};"
PARTITIONED = f"""
CREATE TABLE t (id int, amount int, filler text) PARTITION BY RANGE (id);
CREATE TABLE low PARTITION OF t FOR VALUES FROM (1) TO (50000);
CREATE TABLE high PARTITION OF t FOR VALUES FROM (50000) TO (100000);
INSERT INTO t {LARGE};
"""


@contextlib.contextmanager
def repeatedly(postgres, make_sql):
    done = threading.Event()

    def work():
        with postgres.connect() as connection:
            while not done.is_set():
                connection.execute(make_sql())

    thread = threading.Thread(target=work)
    thread.start()
    try:
        yield
        assert thread.is_alive()
    finally:
        done.set()
        thread.join()


def test_transfers_during_a_copy_leave_the_total_unchanged(postgres, copy):
    postgres.execute(f"{PLAIN} CREATE INDEX ON t (id); CREATE TABLE bank AS SELECT 0 AS amount")
    rng = random.Random(1)

    def transfer():
        giver, taker = rng.sample(ALL, 2)
        return f"""UPDATE t SET amount = amount - 7 WHERE id = {giver}; UPDATE bank SET amount = amount + 2;
                   UPDATE t SET amount = amount + 5 WHERE id = {taker}"""

    with repeatedly(postgres, transfer):
        for _ in range(3):
            done = copy(postgres.url, "--table", "t", "--table", "bank", *WORKERS)
            assert done.ids() == ALL
            assert sum(done.values("amount")) + done.values("amount", "bank")[0] == 100 * LARGE_ROWS


@pytest.mark.parametrize(
    ("table", "ddl"),
    [
        (PLAIN, "TRUNCATE t"),
        (PLAIN, "ALTER TABLE t ALTER amount TYPE bigint"),
        (PARTITIONED, "TRUNCATE high"),
        (PARTITIONED, "ALTER TABLE t DETACH PARTITION high"),
        (PARTITIONED, "ALTER TABLE t DETACH PARTITION high CONCURRENTLY"),
        (f"CREATE MATERIALIZED VIEW t AS {LARGE}", "REFRESH MATERIALIZED VIEW t WITH NO DATA"),
        (f"CREATE TABLE base AS {LARGE}; CREATE VIEW t AS TABLE base", "TRUNCATE base"),
    ],
    ids=["truncate", "rewrite", "truncate-leaf", "detach", "detach-concurrently", "refresh", "under-view"],
)
def test_ddl_waits_for_the_copy(postgres, copy, gate, table, ddl):
    postgres.execute(table)
    running = copy.start(postgres.url, "--table", "t", *GATED)
    gate.await_waiting()
    with queued(postgres, ddl):
        gate.open()
        assert running.finish().ids() == ALL


@pytest.mark.parametrize("kind", ["TABLE", "MATERIALIZED VIEW"])
def test_a_late_worker_does_not_queue_behind_waiting_ddl(postgres, copy, gate, kind):
    postgres.execute(f"CREATE {kind} t AS {LARGE}; CREATE SEQUENCE logins")
    hold_workers = "SELECT CASE WHEN nextval('logins') > 1 THEN pg_advisory_lock_shared(2) END"
    with postgres.connect() as holder:
        holder.execute("SELECT pg_advisory_lock(2)")
        running = copy.start(postgres.url, "--table", "t", *GATED, "--session-init-statement", hold_workers)
        gate.await_waiting(3)
        with queued(postgres, f"DROP {kind} t"):
            holder.execute("SELECT pg_advisory_unlock(2)")
            eventually(lambda: len(sessions(postgres)) == 1)
            gate.open()
            assert running.finish().ids() == ALL


@pytest.mark.parametrize("selection", [("--table", "t"), ("--table", "v"), ("--query", "SELECT id FROM t")])
@pytest.mark.parametrize("grant", ["SELECT", "SELECT (id)"])
def test_a_reload_that_the_copy_waits_for_is_seen_whole(postgres, copy, reader, selection, grant):
    postgres.execute(f"""CREATE TABLE t AS SELECT 1 AS id; CREATE VIEW v AS TABLE t;
                         GRANT {grant} ON t, v TO {reader}""")
    reload = "TRUNCATE t; INSERT INTO t VALUES (2)"
    with postgres.connect(autocommit=False) as first:
        first.execute(reload)
        running = copy.start(postgres.url_for(reader), *selection)
        eventually(lambda: sessions(postgres, "wait_event = 'relation'"))
        # The second reload gets its turn between the copy's first look at the table and its snapshot.
        with queued(postgres, f"{reload}; SELECT pg_sleep(0.1)"):
            first.commit()
    assert running.finish().ids("v" if "v" in selection else "t") == [2]


WANTED = "id IN (SELECT id FROM wanted)"


@pytest.mark.parametrize(
    "options",
    [
        ("--table", "t", "--where", WANTED),
        ("--table", "t", "--predicate", WANTED),
        ("--table", "t", "--select", "id, id + 1 AS next", "--predicate", "next > (SELECT id FROM wanted)"),
        ("--query", "SELECT id, id FROM t", "--predicate", "id_2 IN (SELECT id FROM wanted)"),
        ("--table", "t", "--partition-by", "share=1 / (SELECT count(*) FROM wanted)"),
        ("--table", "t", "--mode", "append", "--key", "id", "--cursor", "1 / (SELECT count(*) FROM wanted)"),
    ],
    ids=["where", "predicate", "alias", "renamed", "partition", "cursor"],
)
def test_a_table_that_a_subquery_reads_is_locked_first(postgres, copy, options):
    postgres.execute("CREATE TABLE t AS SELECT 1 AS id; CREATE TABLE wanted AS TABLE t")
    with postgres.connect(autocommit=False) as reload:
        reload.execute("TRUNCATE wanted; INSERT INTO wanted VALUES (1)")
        running = copy.start(postgres.url, *options)
        eventually(lambda: sessions(postgres, "wait_event = 'relation'"))
    assert running.finish().ids() == [1]
    assert json.loads(running.stdout)["retries"] == 0


@pytest.mark.parametrize(
    "change",
    [
        "TRUNCATE wanted; INSERT INTO wanted VALUES (1)",
        "DROP TABLE wanted; CREATE TABLE wanted AS SELECT 1 AS id",
        "ALTER TABLE wanted RENAME TO old; INSERT INTO spare VALUES (1); ALTER TABLE spare RENAME TO wanted",
        "ALTER TABLE wanted DETACH PARTITION part; INSERT INTO spare VALUES (1);"
        "ALTER TABLE wanted ATTACH PARTITION spare DEFAULT",
    ],
    ids=["truncate", "drop", "rename", "repartition"],
)
def test_a_table_that_a_function_reads_is_not_taken_for_empty(postgres, copy, gate, change):
    postgres.execute(f"""CREATE TABLE t AS SELECT 1 AS id; CREATE TABLE spare (id int);
        CREATE TABLE wanted (id int) PARTITION BY LIST (id);
        CREATE TABLE part PARTITION OF wanted DEFAULT; INSERT INTO wanted TABLE t;
        CREATE FUNCTION is_wanted(int) RETURNS bool LANGUAGE plpgsql AS
        $$ BEGIN PERFORM {Gate.CONDITION}; RETURN $1 IN (SELECT id FROM wanted); END $$""")
    running = copy.start(postgres.url, "--table", "t", "--where", "is_wanted(id)")
    gate.await_waiting()
    postgres.execute(change)
    gate.open()
    assert running.finish().ids() == [1]


def test_a_view_that_a_function_reads_is_not_taken_for_empty(postgres, copy, gate):
    postgres.execute(f"""CREATE TABLE t AS SELECT 1 AS id; CREATE TABLE blue AS TABLE t;
        CREATE TABLE green (id int); CREATE VIEW wanted AS TABLE blue;
        CREATE FUNCTION is_wanted(int) RETURNS bool LANGUAGE plpgsql AS
        $$ BEGIN PERFORM {Gate.CONDITION}; RETURN $1 IN (SELECT id FROM wanted); END $$""")
    postgres.execute("BEGIN; CREATE OR REPLACE VIEW wanted AS TABLE green; ROLLBACK")
    running = copy.start(postgres.url, "--table", "t", "--where", "is_wanted(id)")
    gate.await_waiting()
    postgres.execute("INSERT INTO green VALUES (1); CREATE OR REPLACE VIEW wanted AS TABLE green")
    gate.open()
    assert running.finish().ids() == [1]


@pytest.mark.parametrize("filled", [True, False])
def test_a_view_does_not_mix_a_late_partition_into_the_snapshot(postgres, copy, gate, filled):
    postgres.execute(f"""{PARTITIONED} CREATE VIEW v AS TABLE t;
        CREATE TABLE late (LIKE t); INSERT INTO late VALUES (100000, 5)""")
    ranges = ("--column", "id", "--lower-bound", "1", "--upper-bound", "9", "--num-partitions", "2")
    running = copy.start(
        postgres.url, "--table", "v", "--where", Gate.CONDITION, *ranges, "--max-workers", "1"
    )
    gate.await_waiting()
    if filled:
        postgres.execute("UPDATE t SET amount = amount - 5 WHERE id = 1")
    else:
        postgres.execute("DROP TABLE late; CREATE TABLE late (LIKE t)")
    postgres.execute("ALTER TABLE t ATTACH PARTITION late FOR VALUES FROM (100000) TO (200000)")
    gate.open()
    assert sum(running.finish().values("amount", "v")) == 100 * LARGE_ROWS
    assert json.loads(running.stdout)["retries"] == int(filled)


class LeavingTheTransaction(Proxy):
    """As a pooler that gives the next statement to another backend."""

    def on_request(self, data):
        return data.replace(b"SAVEPOINT headrace", b"COMMIT".ljust(len("SAVEPOINT headrace")))


@pytest.mark.parametrize("options", [(), ("--predicate", "true")], ids=["rows", "aggregate"])
@pytest.mark.parametrize("client", ["own", pytest.param("odbc", marks=pytest.mark.slow)])
def test_a_read_outside_the_transaction_is_refused(postgres, copy, client, options):
    postgres.execute("CREATE TABLE t (id int)")
    with LeavingTheTransaction(postgres.server.port) as proxy:
        url = proxy.url(postgres.url)
        if client == "odbc":
            url = odbc.location(postgres, "postgres", port=proxy.port) + ";SSLmode=disable"
        assert "outside the run's transaction" in copy.error(url, "--table", "t", *options)


@pytest.mark.parametrize(
    "split", [(), ("--column", "id", "--lower-bound", "1", "--upper-bound", "9", "--num-partitions", "8")]
)
@pytest.mark.parametrize("granted", ["t", "t, low, high"])
def test_a_partition_attached_during_the_copy_is_left_out(postgres, copy, gate, reader, split, granted):
    postgres.execute(f"""{PARTITIONED} GRANT SELECT ON {granted} TO {reader};
        CREATE TABLE late (LIKE t); INSERT INTO late SELECT generate_series(100000, 160000)""")
    running = copy.start(postgres.url_for(reader), "--table", "t", *GATED[:2], "--max-workers", "2", *split)
    gate.await_waiting()
    postgres.execute("ALTER TABLE t ATTACH PARTITION late FOR VALUES FROM (100000) TO (200000)")
    gate.open()
    assert running.finish().ids() == ALL


def test_a_partition_that_is_half_detached_is_left_out(postgres, copy):
    postgres.execute(PARTITIONED)
    with postgres.connect(autocommit=False) as old_reader, postgres.connect() as detacher:
        old_reader.execute("SELECT FROM t LIMIT 1")
        detacher.execute("SET lock_timeout = 50")
        with pytest.raises(psycopg.errors.LockNotAvailable):
            detacher.execute("ALTER TABLE t DETACH PARTITION high CONCURRENTLY")
    assert copy(postgres.url, "--table", "t", *WORKERS).ids() == ALL[:49_999]


def test_locks_on_indexes_do_not_pile_up_over_many_tables(copy):
    with PostgresServer({"max_connections": 10, "max_locks_per_transaction": 10}) as server:
        keys = ", ".join(f"k{n} int UNIQUE" for n in range(9))
        with server.admin.connect() as connection:
            for n in range(300):
                connection.execute(
                    f"CREATE TABLE t{n} (id int DEFAULT {n}, {keys}); INSERT INTO t{n} DEFAULT VALUES"
                )
        assert copy(server.admin.url, "--table", "public.*", "--max-workers", "1").ids("t299") == [299]


def test_a_lock_that_is_not_released_times_out(postgres, copy):
    postgres.execute("CREATE TABLE t (id int)")
    with postgres.connect(autocommit=False) as holder:
        holder.execute("LOCK t")
        assert "--lock-timeout" in copy.error(postgres.url, "--table", "t", "--lock-timeout", "1")


def test_without_an_exported_snapshot_one_connection_reads(postgres, copy, reader):
    postgres.execute(f"""{PLAIN} GRANT SELECT ON t TO {reader};
                         REVOKE EXECUTE ON FUNCTION pg_export_snapshot FROM public""")
    done = copy(postgres.url_for(reader), "--table", "t", "--select", "id, pg_backend_pid() AS pid", *WORKERS)
    assert done.ids() == ALL
    assert len(set(done.values("pid"))) == 1


def test_a_temporary_table_is_read_by_the_session_that_made_it(postgres, copy):
    make = ("--session-init-statement", f"CREATE TEMPORARY TABLE t AS {LARGE}")
    assert copy(postgres.url, "--table", "t", *make, *WORKERS).ids() == ALL


@pytest.mark.parametrize(
    "statement", ["SET app.n = 5", "/* why */ SET LOCAL app.n = 5", "BEGIN; SET app.n = 5; COMMIT"]
)
def test_init_statements_hold_on_every_connection(postgres, copy, gate, statement):
    postgres.execute(PLAIN)
    condition = f"{Gate.CONDITION} AND id > current_setting('app.n')::int"
    running = copy.start(
        postgres.url, "--table", "t", "--where", condition, "--session-init-statement", statement, *WORKERS
    )
    gate.await_waiting(3)
    gate.open()
    assert running.finish().ids() == ALL[5:]

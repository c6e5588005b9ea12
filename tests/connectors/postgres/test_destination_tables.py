"""What hangs on a live table stays, and its readers and writers go on."""

import contextlib
import socket
import subprocess

import pytest
from support import command
from support.paths import ENV
from support.postgres_copies import sessions
from support.postgres_loads import EVERYTHING, GATED, REPLACE, definition, exercise, leftovers, oid, texts
from support.proxy import Proxy
from support.waiting import eventually, interrupt

ROWS = "CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1, 'new'), (2, 'newer')"
OLD = "CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (9, 'old');"
NEW = ["(1,new)", "(2,newer)"]
TRIGGER = """CREATE FUNCTION noop() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
             CREATE TRIGGER noop BEFORE INSERT ON {0} FOR EACH ROW EXECUTE FUNCTION noop();"""


@pytest.fixture
def replace(postgres, target):
    postgres.execute(ROWS)
    return ("copy", postgres.url, target.url, "--table", "t", *REPLACE)


@pytest.mark.parametrize("sslmode", ["disable", "require"])
def test_each_mode(postgres, target, sslmode):
    exercise(postgres, target, target.url.replace("disable", sslmode))
    assert target.rows("SELECT FROM pg_stats WHERE tablename = 'keyless' AND attname = 'id'") == [()]


def test_a_new_table_is_as_if_made_by_hand(postgres, target):
    name = "ä" * 31
    script = f"""CREATE TABLE t_pkey (); CREATE TABLE t (a int NOT NULL, b text, c int, PRIMARY KEY (c, b));
                 CREATE TABLE {name} ({"x" * 40} int PRIMARY KEY)"""
    postgres.execute(script)
    target.execute("CREATE TABLE t_pkey ()")
    command.copy(postgres.url, target.url, "--table", "t", "--table", name)
    for table in ("t", name):
        assert definition(target, table) == definition(postgres, table)
    assert "_headrace" not in command.succeed("tables", target.url)


def test_an_exchange_carries_everything_over(target, replace, reader):
    target.execute(f"""
        CREATE TABLE t (id int, v text CONSTRAINT filled NOT NULL DEFAULT 'it''s' || '\\',
          CONSTRAINT "Key" PRIMARY KEY (id) WITH (fillfactor = 50), UNIQUE (v) DEFERRABLE INITIALLY DEFERRED,
          CONSTRAINT apart EXCLUDE USING gist (int4range(id, id + 1) WITH &&),
          CONSTRAINT small CHECK (id < 10))
          WITH (fillfactor = 70, autovacuum_enabled = off, toast.vacuum_truncate = off);
        ALTER TABLE t ADD CONSTRAINT later CHECK (id > 1) NOT VALID;
        CREATE UNIQUE INDEX "USING" ON t (lower(v) DESC) INCLUDE (id) WITH (fillfactor = 40)
          WHERE v <> ' USING ';
        COMMENT ON TABLE t IS 'a \\ table'; COMMENT ON COLUMN t.v IS 'column';
        COMMENT ON INDEX "USING" IS 'index';
        COMMENT ON CONSTRAINT small ON t IS 'check'; COMMENT ON CONSTRAINT "Key" ON t IS 'key';
        CREATE ROLE owner_{reader}; GRANT CREATE ON SCHEMA public TO owner_{reader};
        ALTER TABLE t OWNER TO owner_{reader}; REVOKE TRUNCATE ON t FROM owner_{reader};
        GRANT SELECT ON t TO {reader} WITH GRANT OPTION; GRANT UPDATE (v) ON t TO PUBLIC;
        ALTER DEFAULT PRIVILEGES GRANT DELETE ON TABLES TO {reader}, PUBLIC""")
    before, first = definition(target), oid(target)
    command.succeed(*replace)
    assert oid(target) != first
    assert definition(target) == before
    assert texts(target) == NEW
    assert target.rows("SELECT count(*) FROM pg_stats WHERE tablename = 't'") == [(2,)]


OBSTACLES = [
    "CREATE VIEW {0}_view AS TABLE {0}",
    "CREATE TABLE {0}_child (id int REFERENCES {0})",
    "ALTER TABLE {0} ADD FOREIGN KEY (id) REFERENCES parent",
    TRIGGER.replace("CREATE FUNCTION", "CREATE OR REPLACE FUNCTION")
    + "ALTER TABLE {0} ENABLE ALWAYS TRIGGER noop",
    "CREATE RULE tell AS ON UPDATE TO {0} DO ALSO NOTIFY changed",
    "CREATE POLICY everyone ON {0} USING (true)",
    "ALTER TABLE {0} ENABLE ROW LEVEL SECURITY",
    "ALTER TABLE {0} ALTER id ADD GENERATED ALWAYS AS IDENTITY",
    "CREATE SEQUENCE {0}_numbers OWNED BY {0}.id",
    'ALTER TABLE {0} ALTER v TYPE text COLLATE "POSIX"',
    "ALTER TABLE {0} ALTER v SET STATISTICS 5",
    "ALTER TABLE {0} ALTER v SET STORAGE PLAIN",
    "ALTER TABLE {0} ALTER v SET COMPRESSION pglz",
    "CREATE STATISTICS {0}_both ON id, v FROM {0}",
    "CREATE PUBLICATION {0} FOR TABLE {0}",
    "ALTER TABLE {0} REPLICA IDENTITY FULL",
    "CREATE TABLE {0}_base (); ALTER TABLE {0} INHERIT {0}_base",
    "ALTER TABLE {0} SET UNLOGGED",
    "ALTER TABLE {0} CLUSTER ON {0}_pkey",
    "CREATE FUNCTION {0}_rows() RETURNS SETOF {0} LANGUAGE sql AS 'TABLE {0}'",
    "CREATE TABLE {0}_holder (rows {0}[])",
    "ALTER EXTENSION plpgsql ADD TABLE {0}",
    "DROP TABLE {0}; CREATE TABLE {0} (id int PRIMARY KEY, v text) PARTITION BY LIST (id);"
    "CREATE TABLE {0}_all PARTITION OF {0} DEFAULT;" + TRIGGER.split(";\n")[1],
]


def test_a_table_with_anything_else_is_replaced_in_place(postgres, target):
    names = [f"t{n}" for n in range(len(OBSTACLES))]
    target.execute("CREATE TABLE parent (id int PRIMARY KEY); INSERT INTO parent VALUES (1), (2), (9)")
    postgres.execute(";".join(ROWS.replace(" t ", f" {name} ") for name in names))
    target.execute(
        ";".join(
            OLD.replace(" t ", f" {name} ") + sql.format(name)
            for name, sql in zip(names, OBSTACLES, strict=True)
        )
    )
    before = [(oid(target, name), definition(target, name)) for name in names]
    command.copy(postgres.url, target.url, *EVERYTHING, *REPLACE)
    for name, sql, kept in zip(names, OBSTACLES, before, strict=True):
        assert (oid(target, name), definition(target, name)) == kept, sql
        assert texts(target, name) == NEW, sql


def test_views_and_foreign_tables_take_no_loads(target, replace):
    target.execute("CREATE VIEW t AS SELECT 1 AS id, '' AS v")
    assert "a view" in command.fail(*replace)
    target.execute("""DROP VIEW t; CREATE FOREIGN DATA WRAPPER none_;
                      CREATE SERVER far FOREIGN DATA WRAPPER none_;
                      CREATE FOREIGN TABLE t (id int, v text) SERVER far""")
    assert "a foreign table" in command.fail(*replace)


def test_a_reader_with_an_older_snapshot_keeps_the_old_rows(target, replace):
    target.execute(OLD)
    with target.connect() as older:
        older.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        command.succeed(*replace, "--lock-timeout", "0.1s")
        assert older.execute("TABLE t").fetchall() == [(9, "old")]
    assert texts(target) == NEW


def test_a_lock_that_is_not_had_fails_the_run_and_not_the_readers(target, replace):
    target.execute(OLD)
    with target.connect() as holder, target.connect() as other:
        holder.execute("BEGIN; TABLE t")
        with command.start(*replace, "--lock-timeout", "1s") as run:
            eventually(lambda: sessions(target, "wait_event = 'relation'"), process=run)
            assert other.execute("TABLE t").fetchall() == [(9, "old")]
            assert "lock timeout" in run.communicate()[1]
        assert run.returncode == 1
    assert texts(target) == ["(9,old)"]
    assert leftovers(target) == []


def test_what_is_added_to_a_table_while_its_exchange_waits_is_not_lost(target, replace):
    target.execute(OLD)
    with target.connect() as holder:
        holder.execute("BEGIN; CREATE INDEX late ON t (v)")
        with command.start(*replace) as run:
            eventually(lambda: sessions(target, "wait_event = 'relation'"), process=run)
            holder.execute("COMMIT")
            assert "altered" in run.communicate()[1]
    command.succeed(*replace)
    assert target.rows("SELECT to_regclass('late') IS NOT NULL") == [(True,)]


@pytest.mark.parametrize("mode", ["replace", "append", "merge", "sync"])
def test_sequences_go_on_past_the_loaded_values(postgres, target, mode):
    postgres.execute(
        "CREATE TABLE t AS SELECT g AS id, g * 10 AS up, -g AS down, g AS ahead FROM generate_series(1, 3) g"
    )
    target.execute("""CREATE TABLE t (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, up serial,
        down int GENERATED BY DEFAULT AS IDENTITY (INCREMENT -1), ahead serial, own serial);
        ALTER SEQUENCE t_ahead_seq RESTART 50""")
    key = ("--key", "id") if mode in ("merge", "sync") else ()
    command.copy(postgres.url, target.url, "--table", "t", "--mode", mode, *key)
    assert target.rows("INSERT INTO t DEFAULT VALUES RETURNING *") == [(4, 31, -4, 50, 4)]


def test_constraints_fail_the_load_with_their_names(target, replace):
    for constraint, words in [
        ("CHECK (id > 1)", "--where"),
        ("UNIQUE NULLS NOT DISTINCT (extra)", "repeats the value"),
        ("FOREIGN KEY (id) REFERENCES parent", "in one run"),
    ]:
        target.execute(f"""DROP TABLE IF EXISTS t, parent; CREATE TABLE parent (id int PRIMARY KEY);
                           CREATE TABLE t (id int, v text, extra int, CONSTRAINT mine {constraint})""")
        error = command.fail(*replace)
        assert "mine" in error
        assert words in error
        assert texts(target) == []


def test_a_row_that_the_server_refuses_ends_an_endless_upload(postgres, target):
    target.execute("CREATE DOMAIN small AS bigint CHECK (VALUE <> 5); CREATE TABLE t (id small)")
    endless = ("--query", "SELECT generate_series(1, 10000000000) AS id", "--into", "t", "--mode", "append")
    assert "small_check" in command.fail("copy", postgres.url, target.url, *endless)
    assert leftovers(target) == []


def test_an_upload_that_the_server_does_not_take_can_be_interrupted(postgres, target):
    target.execute("""CREATE FUNCTION slowly(int) RETURNS bool LANGUAGE sql
                        AS 'SELECT pg_sleep(600) IS NOT NULL';
                      CREATE DOMAIN slow AS int CHECK (slowly(VALUE)); CREATE TABLE t (id slow)""")
    endless = ("--query", "SELECT generate_series(1, 2000000000) AS id", "--into", "t", "--mode", "append")
    with command.start("copy", postgres.url, target.url, *endless) as run:
        eventually(lambda: sessions(target, "wait_event = 'PgSleep'"), process=run)
        interrupt(run)
        assert "cancelled" in run.communicate(timeout=60)[1]
    assert run.returncode == 1
    eventually(lambda: not sessions(target))
    assert leftovers(target) == []


def test_the_roles_timeouts_do_not_end_a_load(postgres, target):
    target.execute("""CREATE FUNCTION slowly(int) RETURNS bool LANGUAGE sql
                        AS 'SELECT pg_sleep(0.3) IS NOT NULL';
                      CREATE TABLE t (id int CHECK (slowly(id)))""")
    limits = ("statement", "transaction", "idle_in_transaction_session", "idle_session")
    url = target.url + "&options=" + "%20".join(f"-c{limit}_timeout%3D200" for limit in limits)
    command.copy(postgres.url, url, "--query", "SELECT 1 AS id", "--into", "t", *REPLACE)
    assert texts(target) == ["(1)"]


def test_staged_rows_are_not_published(postgres, target, gate):
    target.execute("CREATE PUBLICATION everything FOR ALL TABLES")
    with command.start("copy", postgres.url, target.url, "--query", GATED, "--into", "t") as run:
        gate.await_waiting()
        eventually(lambda: leftovers(target), process=run)
        assert target.rows("SELECT FROM pg_publication_tables WHERE tablename ~ 'staging'") == []
        gate.open()
        run.communicate()
    assert target.rows("SELECT relpersistence, reloptions FROM pg_class WHERE relname = 't'") == [("p", None)]


def test_the_state_survives_a_dump_and_its_restore(postgres, target):
    postgres.execute(ROWS)
    command.copy(postgres.url, target.url, "--table", "t", "--mode", "append", "--cursor", "id")
    restored = postgres.server.create_database()
    dump = subprocess.run([ENV / "bin/pg_dump", target.url], capture_output=True, check=True).stdout
    subprocess.run([ENV / "bin/psql", "-qX", restored.url], input=dump, capture_output=True, check=True)
    postgres.execute("INSERT INTO t VALUES (3, 'newest')")
    summary = command.copy(postgres.url, restored.url, "--table", "t", "--mode", "append", "--cursor", "id")
    assert texts(restored) == texts(postgres)
    assert command.notices(summary) == ""


class LostReply(Proxy):
    """Cuts the connection that commits a ledger's row, before or after the server gets the COMMIT."""

    def __init__(self, port, arrives):
        super().__init__(port)
        self._arrives = arrives
        self.cuts = 0

    def _relay_requests(self, client, server, answered):
        has_written = False
        with contextlib.suppress(OSError):
            while data := client.recv(1 << 16):
                has_written |= b'INSERT INTO "_headrace"."ledger"' in data and b"'public.t'" in data
                if has_written and b"COMMIT" in data and not self.cuts:
                    self.cuts += 1
                    client.shutdown(socket.SHUT_RDWR)
                    server.sendall(data if self._arrives else b"")
                    break
                server.sendall(data)
            server.shutdown(socket.SHUT_WR)


@pytest.mark.parametrize("arrives", [True, False])
@pytest.mark.parametrize("mode", ["append", "replace"])
def test_a_lost_reply_to_the_commit_is_looked_up(postgres, target, arrives, mode):
    postgres.execute(ROWS)
    target.execute(OLD)
    with LostReply(target.server.port, arrives) as proxy:
        result = command.run("copy", postgres.url, proxy.url(target.url), "--table", "t", "--mode", mode)
    assert proxy.cuts == 1
    assert result.returncode == (0 if arrives else 1), result.stderr
    assert texts(target) == NEW * arrives + ["(9,old)"] * (mode == "append" or not arrives)


def test_a_copy_onto_its_own_source_is_refused_also_beneath_views_and_partitions(postgres, target):
    postgres.execute("""CREATE TABLE t (id int) PARTITION BY LIST (id);
                        CREATE TABLE part PARTITION OF t DEFAULT;
                        CREATE VIEW v AS TABLE t; INSERT INTO t VALUES (1)""")
    other = postgres.url.replace("127.0.0.1", "localhost")
    for source, into in [("t", "t"), ("v", "t"), ("t", "part"), ("part", "t")]:
        result = command.run(
            "copy", postgres.url, other, "--table", source, "--into", into, "--mode", "append"
        )
        assert result.returncode != 0
        assert "onto itself" in result.stderr
    command.copy(postgres.url, other, "--table", "t", "--into", "beside")
    assert texts(postgres) == texts(postgres, "beside") == ["(1)"]


def test_a_table_that_others_inherit_from_is_refused(target, replace):
    target.execute(OLD + "CREATE TABLE heir () INHERITS (t); INSERT INTO heir VALUES (8, 'mine')")
    assert "inherit" in command.fail(*replace)
    assert texts(target) == ["(8,mine)", "(9,old)"]


def test_a_replace_fails_if_a_rule_keeps_old_rows(target, replace):
    target.execute(OLD + "CREATE RULE stay AS ON DELETE TO t DO INSTEAD NOTHING")
    command.fail(*replace)
    assert texts(target) == ["(9,old)"]


def test_a_deferred_trigger_cannot_change_values_unseen(postgres, target):
    postgres.execute(ROWS)
    target.execute(f"""{OLD}
        CREATE FUNCTION shout() RETURNS trigger LANGUAGE plpgsql
          AS 'BEGIN UPDATE t SET v = upper(v) WHERE id = NEW.id; RETURN NULL; END';
        CREATE CONSTRAINT TRIGGER shout AFTER INSERT ON t INITIALLY DEFERRED
          FOR EACH ROW EXECUTE FUNCTION shout()""")
    assert "trigger" in command.fail("copy", postgres.url, target.url, "--table", "t", "--mode", "merge")
    assert texts(target) == ["(9,old)"]

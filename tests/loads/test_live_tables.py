"""What PostgreSQL and MySQL promise for tables that an application uses, and that other things hang on."""

import json
import re
import threading
from collections import Counter
from decimal import Decimal

import pytest
from support.command import copy, fail, notices, run, start, status, succeed
from support.database_systems import PostgresDatabase
from support.systems import multiset
from support.waiting import eventually

PARENTS = "CREATE TABLE parent (id int PRIMARY KEY, name varchar(20))"
CHILDREN = """CREATE TABLE child (id int PRIMARY KEY, parent_id int,
                                  FOREIGN KEY (parent_id) REFERENCES parent (id) {})"""


@pytest.fixture
def load(sqlite, live):
    def run_copy(mode, *more, table="t", runner=copy):
        return runner(sqlite.location, live.location, "--table", table, "--mode", mode, *more)

    return run_copy


def refused(*arguments):
    return fail("copy", *arguments)


def counts(summary):
    table = summary["tables"][0]
    return table["rows_inserted"], table["rows_updated"], table["rows_deleted"]


def add_trigger(live, when, body):
    if isinstance(live, PostgresDatabase):
        body = body.replace("SET NEW.", "NEW.")
        live.execute(
            f"""CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {body}; RETURN NEW; END $$;
                CREATE TRIGGER g {when} ON t FOR EACH ROW EXECUTE FUNCTION f()"""
        )
    else:
        live.execute(f"CREATE TRIGGER g {when} ON t FOR EACH ROW {body}")


@pytest.mark.parametrize("mode", ["merge", "sync"])
def test_only_rows_that_differ_are_written_and_other_columns_stay(sqlite, live, load, mode):
    live.execute(
        """CREATE TABLE t (id int PRIMARY KEY, v varchar(9), note varchar(9) DEFAULT 'new');
           CREATE TABLE audit (id int);
           INSERT INTO t VALUES (1, 'same', 'mine'), (2, 'case', 'mine'), (3, 'blank', 'mine')"""
    )
    add_trigger(live, "AFTER UPDATE", "INSERT INTO audit VALUES (NEW.id)")
    sqlite.execute(
        """CREATE TABLE t (id integer PRIMARY KEY, v text);
           INSERT INTO t VALUES (1, 'same'), (2, 'CASE'), (3, 'blank '), (4, 'four')"""
    )
    load(mode)
    load(mode)
    assert live.rows("t") == multiset(
        [(1, "same", "mine"), (2, "CASE", "mine"), (3, "blank ", "mine"), (4, "four", "new")]
    )
    assert live.rows("audit") == multiset([(2,), (3,)])
    assert "equal" in succeed("verify", sqlite.location, live.location, "--table", "t")
    assert live.files() == ["audit", "t"]


@pytest.mark.parametrize("mode", ["sync", "replace"])
def test_no_cascade_fires(sqlite, live, load, mode):
    live.execute(f"{PARENTS};\n{CHILDREN.format('ON DELETE CASCADE')}")
    live.execute("INSERT INTO parent VALUES (1, 'a'), (2, 'b'), (3, 'c');\nINSERT INTO child VALUES (7, 1)")
    sqlite.execute(f"{PARENTS}; INSERT INTO parent VALUES (1, 'changed'), (2, 'b')")
    load(mode, table="parent")
    assert live.rows("parent") == multiset([(1, "changed"), (2, "b")])

    sqlite.execute("DELETE FROM parent WHERE id = 1")
    assert "child, which the foreign key" in load(mode, table="parent", runner=refused)
    assert (live.count("parent"), live.count("child")) == (2, 1)


@pytest.mark.parametrize("mode", ["sync", "replace"])
def test_tables_that_foreign_keys_link_change_together(sqlite, live, load, mode):
    for system in (sqlite, live):
        system.execute(f"{PARENTS};\n{CHILDREN.format('')}")
    sqlite.execute("INSERT INTO parent VALUES (1, 'a'); INSERT INTO child VALUES (7, 1), (8, 1)")
    load(mode, table="*")
    sqlite.execute(
        """DELETE FROM child WHERE id = 8; INSERT INTO parent VALUES (2, 'b'); UPDATE child SET parent_id = 2;
           DELETE FROM parent WHERE id = 1"""
    )
    load(mode, table="*")
    assert (live.rows("parent"), live.rows("child")) == (multiset([(2, "b")]), multiset([(7, 2)]))

    # A table at fault fails alone.
    sqlite.execute("INSERT INTO parent VALUES (3, 'c'); INSERT INTO child VALUES (9, 99)")
    result = load(mode, "--json", table="*", runner=lambda *arguments: run("copy", *arguments))
    outcomes = {table["name"]: table["status"] for table in json.loads(result.stdout)["tables"]}
    assert (result.returncode, outcomes) == (1, {"parent": "published", "child": "failed"})
    assert (live.count("parent"), live.count("child")) == (2, 1)


def test_no_update_cascades(sqlite, live, load):
    live.execute(
        """CREATE TABLE t (id int PRIMARY KEY, code int NOT NULL UNIQUE);
           CREATE TABLE child (code int, FOREIGN KEY (code) REFERENCES t (code) ON UPDATE SET NULL);
           INSERT INTO t VALUES (1, 10), (2, 20);
           INSERT INTO child VALUES (10)"""
    )
    sqlite.execute("CREATE TABLE t (id int PRIMARY KEY, code int); INSERT INTO t VALUES (1, 10), (2, 21)")
    load("merge")
    sqlite.execute("UPDATE t SET code = 11 WHERE id = 1")
    assert "to be updated have rows in" in load("merge", runner=refused)
    assert (live.rows("t"), live.rows("child")) == (multiset([(1, 10), (2, 21)]), multiset([(10,)]))


def test_a_tree_in_one_table_grows_moves_and_shrinks(sqlite, live, load):
    definition = (
        "CREATE TABLE t (id int PRIMARY KEY, up int, FOREIGN KEY (up) REFERENCES t (id) ON DELETE CASCADE)"
    )
    for system in (sqlite, live):
        system.execute(definition)
    for rows in ([(9, None), (5, 9), (3, 5), (1, 3), (2, 9)], [(8, None), (7, 8), (2, 7)]):
        sqlite.execute("DELETE FROM t")
        sqlite.insert("t", rows)
        load("sync")
        assert live.rows("t") == multiset(rows)


def test_rows_may_trade_unique_values(sqlite, live, load):
    live.execute(
        """CREATE TABLE t (id int PRIMARY KEY, email varchar(9) UNIQUE, note varchar(9));
           INSERT INTO t VALUES (1, 'a', 'one'), (2, 'b', 'two'), (3, 'c', 'three')"""
    )
    sqlite.execute("CREATE TABLE t (id int PRIMARY KEY, email text)")
    sqlite.insert("t", [(1, "b"), (2, "a"), (4, "c")])
    assert counts(load("sync")) == (1, 2, 1)
    assert live.rows("t") == multiset([(1, "b", "one"), (2, "a", "two"), (4, "c", None)])


def test_a_value_that_a_trigger_or_a_generated_column_changes_fails_the_table(sqlite, live, load):
    live.execute(
        "CREATE TABLE t (id int PRIMARY KEY, v varchar(9), twice int GENERATED ALWAYS AS (id * 2) STORED)"
    )
    add_trigger(live, "BEFORE INSERT", "SET NEW.v = upper(NEW.v)")
    sqlite.execute("CREATE TABLE t (id int PRIMARY KEY, v text, twice int); INSERT INTO t VALUES (1, 'A', 2)")
    load("merge")
    sqlite.execute("INSERT INTO t VALUES (2, 'b', 5)")
    assert "column twice is generated" in load("merge", runner=refused)
    assert "column v is set by a trigger" in load("merge", "--exclude-column", "twice", runner=refused)
    assert live.count("t") == 1
    load("merge", "--exclude-column", "twice", "--exclude-column", "v")
    assert live.rows("t") == multiset([(1, "A", 2), (2, None, 4)])


def test_a_new_table_gets_the_key_and_not_null_and_gives_them_up_with_its_source(sqlite, live, load):
    sqlite.execute(
        "CREATE TABLE t (a int, b text, v int NOT NULL, PRIMARY KEY (b, a)); INSERT INTO t VALUES (1, 'x', 1)"
    )
    load("sync")
    assert live.primary_key("t") == ["b", "a"]
    with pytest.raises(Exception, match=r"(?i)null"):
        live.execute("INSERT INTO t VALUES (2, 'y', NULL)")

    load("sync", "--keep", "history")
    assert live.primary_key("t") == ["b", "a", "_valid_from"]
    sqlite.execute(
        """DROP TABLE t; CREATE TABLE t (a int, b text, v int);
           INSERT INTO t VALUES (1, 'x', NULL), (1, 'x', NULL)"""
    )
    assert "primary key (b, a, _valid_from) is dropped" in notices(load("sync", "--keep", "history"))
    assert list(live.execute("SELECT v FROM t WHERE _valid_to IS NULL")) == [(None,), (None,)]


def test_an_appended_increment_has_no_primary_key(sqlite, live, load):
    sqlite.execute("CREATE TABLE t (id int PRIMARY KEY, u int); INSERT INTO t VALUES (1, 1)")
    load("append", "--cursor", "u")
    sqlite.execute("UPDATE t SET u = 2")
    load("append", "--cursor", "u")
    assert live.rows("t") == multiset([(1, 1), (1, 2)])


def test_a_column_goes_only_if_a_load_made_it_and_nothing_needs_it(sqlite, live, load):
    sqlite.execute("CREATE TABLE t (id int PRIMARY KEY, a int, b int); INSERT INTO t VALUES (1, 2, 3)")
    load("create")
    live.execute("ALTER TABLE t ADD note int DEFAULT 7;\nCREATE INDEX by_b ON t (b)")
    sqlite.execute("ALTER TABLE t DROP a")
    load("replace")
    assert live.dicts("t") == [{"id": 1, "b": 3, "note": 7}]
    sqlite.execute("ALTER TABLE t DROP b")
    assert "by_b" in load("replace", "--dry-run", runner=refused)
    assert live.dicts("t") == [{"id": 1, "b": 3, "note": 7}]


def test_a_failure_takes_back_the_new_columns_and_the_state(sqlite, live, load):
    live.execute("CREATE TABLE t (id int PRIMARY KEY, u int CHECK (u < 5))")
    sqlite.execute("CREATE TABLE t (id int PRIMARY KEY, u int); INSERT INTO t VALUES (1, 1)")
    load("merge", "--cursor", "u")
    before = status(live.location)
    sqlite.execute("ALTER TABLE t ADD w int; INSERT INTO t VALUES (2, 2, 2), (3, 9, 9)")
    load("merge", "--cursor", "u", runner=refused)
    assert live.dicts("t") == [{"id": 1, "u": 1}]
    (old,), (new,) = before.values(), status(live.location).values()
    assert (new["position"], new["loaded_at"]) == (old["position"], old["loaded_at"])


def test_partitions_are_replaced_in_place(sqlite, live, load):
    sqlite.execute(
        "CREATE TABLE t (id int PRIMARY KEY, day int); INSERT INTO t VALUES (1, 1), (2, 2), (3, 2)"
    )
    load("create")
    sqlite.execute("DELETE FROM t WHERE id < 3; INSERT INTO t VALUES (4, 2)")
    load("replace-partitions", "--partition-by", "day")
    assert live.rows("t") == multiset([(1, 1), (3, 2), (4, 2)])
    sqlite.execute("UPDATE t SET day = 3 WHERE id = 3; DELETE FROM t WHERE id = 4")
    assert "outside those that are replaced" in load(
        "replace-partitions", "--partition-by", "day", runner=refused
    )
    load("replace-partitions", "--partition-by", "day", "--replace-where", "day >= 2")
    assert live.rows("t") == multiset([(1, 1), (3, 3)])


def test_a_copy_onto_its_own_source_is_refused(live):
    live.execute("CREATE TABLE t (id int);\nINSERT INTO t VALUES (1);\nCREATE VIEW v AS SELECT * FROM t")
    elsewhere = live.location.replace("127.0.0.1", "localhost")
    for what in (["--table", "t"], ["--table", "v"], ["--query", "SELECT id + 1 AS id FROM t"]):
        result = run("copy", elsewhere, live.location, *what, "--into", "t", "--mode", "replace")
        assert result.returncode != 0
        assert "cannot be copied onto itself" in result.stderr
    copy(elsewhere, live.location, "--table", "t", "--into", "u", "--mode", "replace")
    copy(elsewhere, live.location, "--table", "t", "--into", "u", "--mode", "replace")
    assert live.rows("t") == live.rows("u") == multiset([(1,)])


@pytest.mark.parametrize("mode", ["replace", "sync"])
def test_readers_see_the_old_rows_or_the_new_ones(postgres, live, mode):
    def load(version):
        query = f"SELECT i AS id, {version} AS v FROM generate_series(1, 5000) AS i"
        copy(postgres.url, live.location, "--query", query, "--into", "t", "--key", "id", "--mode", mode)

    load(0)
    seen, done = set(), threading.Event()

    def read():
        with live.connect() as connection:
            while not done.is_set():
                cursor = connection.cursor()
                cursor.execute("SELECT count(*), max(v) - min(v) FROM t")
                seen.add(cursor.fetchone())
            seen.add("ended")

    reader = threading.Thread(target=read)
    reader.start()
    try:
        for version in (1, 2):
            load(version)
    finally:
        done.set()
        reader.join()
    assert seen == {(5000, 0), "ended"}


def test_the_next_run_removes_what_a_killed_one_left(postgres, live):
    options = [postgres.url, live.location, "--into", "t", "--mode", "replace", "--query"]
    copy(*options, "SELECT 1 AS id")
    slow = "SELECT i AS id FROM generate_series(1, 300000) AS i UNION ALL SELECT 0 FROM pg_sleep(60)"
    with start("copy", *options, slow) as process:
        eventually(lambda: len(live.files()) > 1)
        process.kill()
    assert live.rows("t") == multiset([(1,)])
    copy(*options, "SELECT 2 AS id")
    assert (live.files(), live.rows("t")) == (["t"], multiset([(2,)]))


def test_a_column_that_a_load_made_is_widened_and_one_of_the_users_is_not(postgres, live):
    live.execute("CREATE TABLE t (id int PRIMARY KEY, small smallint)")

    def load(number, value, small=1, runner=copy):
        query = f"SELECT {number} AS id, {small} AS small, {value} AS v"
        return runner(postgres.url, live.location, "--query", query, "--into", "t", "--mode", "append")

    values = ["7::int2", "5000000000", "0.125::numeric(3,3)", "1e-30::numeric"]
    for number, value in enumerate(values):
        assert ("column v is widened" if number else "column v is new") in notices(load(number, value))
    assert sorted(row["v"] for row in live.dicts("t")) == [Decimal("1e-30"), Decimal("0.125"), 7, 5000000000]
    assert "column small holds '70000'" in load(9, 1, small=70000, runner=refused)
    assert (live.count("t"), live.columns("t")["small"]) == (4, "smallint")


@pytest.mark.parametrize("keep", [[], ["--keep", "deleted"], ["--keep", "history"]])
def test_rows_without_a_key_are_matched_copy_for_copy(sqlite, live, load, keep):
    current = {"deleted": "_deleted_at IS NULL", "history": "_valid_to IS NULL"}[keep[1]] if keep else "TRUE"
    sqlite.execute("CREATE TABLE t (v text)")
    before = Counter()
    for night, values in enumerate(["aaabbcA", "abbbd", "aacdd"]):
        sqlite.execute("DELETE FROM t")
        sqlite.insert("t", [(value,) for value in values])
        now = Counter(values)
        assert counts(load("sync", *keep)) == ((now - before).total(), 0, (before - now).total())
        assert Counter(value for (value,) in live.execute(f"SELECT v FROM t WHERE {current}")) == now
        before = now
        if night == 0:
            live.execute("ALTER TABLE t ADD note int;\nUPDATE t SET note = 1")
    sqlite.execute("ALTER TABLE t ADD w int; UPDATE t SET w = 5 WHERE v = 'a'")
    assert counts(load("sync", *keep)) == (0, 2, 0)
    assert list(live.execute(f"SELECT max(note), sum(w) FROM t WHERE v = 'a' AND {current}")) == [(1, 10)]


def test_a_key_that_the_table_has_twice_gets_one_next_version(sqlite, live, load):
    live.execute(
        "CREATE TABLE t (id int, v int, note int);\nINSERT INTO t VALUES (1, 1, 7), (1, 2, NULL), (2, 2, 8)"
    )
    sqlite.execute("CREATE TABLE t (id int PRIMARY KEY, v int); INSERT INTO t VALUES (1, 3), (2, 4)")
    load("sync", "--keep", "history")
    assert multiset(live.execute("SELECT id, v, note FROM t WHERE _valid_to IS NULL")) == multiset(
        [(1, 3, 7), (2, 4, 8)]
    )
    assert live.count("t") == 5


def test_an_increment_is_not_committed_to_a_table_that_was_made_anew_meanwhile(postgres, live):
    postgres.execute("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)")
    options = [postgres.url, live.location, "--table", "t", "--mode", "merge", "--cursor", "id"]
    copy(*options)
    with postgres.connect(autocommit=False) as blocker:
        blocker.execute("LOCK t")
        with start("copy", *options) as process:
            eventually(
                lambda: postgres.rows("SELECT FROM pg_locks WHERE NOT granted AND relation = 't'::regclass")
            )
            live.execute("DROP TABLE t;\nCREATE TABLE t (id int)")
            blocker.rollback()
            assert "made anew during the run" in process.communicate()[1]
    assert (process.returncode, live.count("t")) == (1, 0)


def test_a_trigger_may_not_write_another_table_of_the_run(sqlite, live, load):
    for system in (sqlite, live):
        system.execute("CREATE TABLE t (id int PRIMARY KEY);\nCREATE TABLE totals (n int)")
    add_trigger(live, "AFTER INSERT", "UPDATE totals SET n = n + 1")
    sqlite.execute("INSERT INTO t VALUES (1); INSERT INTO totals VALUES (1)")
    result = load("sync", table="*", runner=lambda *arguments: run("copy", *arguments))
    assert (result.returncode, live.rows("totals")) == (1, multiset([(1,)]))
    assert "trigger g writes" in result.stderr + result.stdout
    load("sync", "--exclude", "totals", table="*")


@pytest.mark.parametrize("mode", ["sync", "replace"])
def test_a_key_that_the_index_takes_for_the_same_stays_its_row(sqlite, live, load, mode):
    kind = "varchar(9)"
    if isinstance(live, PostgresDatabase):
        live.database.execute("CREATE EXTENSION citext")
        kind = "citext"
    live.execute(
        f"""CREATE TABLE t (k {kind} PRIMARY KEY, v int);
            CREATE TABLE child (k {kind}, FOREIGN KEY (k) REFERENCES t (k) ON UPDATE CASCADE);
            INSERT INTO t VALUES ('bob', 1);
            INSERT INTO child VALUES ('bob')"""
    )
    sqlite.execute("CREATE TABLE t (k text PRIMARY KEY, v int); CREATE TABLE child (k text)")
    sqlite.execute("INSERT INTO t VALUES ('Bob', 2); INSERT INTO child VALUES ('Bob')")
    load(mode, table="*")
    assert (live.rows("t"), live.rows("child")) == (multiset([("Bob", 2)]), multiset([("Bob",)]))
    sqlite.execute("INSERT INTO t VALUES ('BOB', 3)")
    for other in (mode, "merge"):
        load(other, runner=refused)
    assert live.rows("t") == multiset([("Bob", 2)])


def test_a_sync_reads_again_after_ddl_on_a_column_at_the_destination(postgres, live):
    postgres.execute("CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1, 'too long')")
    live.execute("CREATE TABLE t (id int PRIMARY KEY, v varchar(3))")
    options = [postgres.url, live.location, "--table", "t", "--mode", "sync", "--on-unfit", "null"]
    copy(*options)
    assert live.rows("t") == multiset([(1, None)])
    live.execute("ALTER TABLE t DROP v;\nALTER TABLE t ADD v varchar(50)")
    copy(*options)
    assert live.rows("t") == multiset([(1, "too long")])


def test_an_index_of_the_users_makes_no_file_load_twice(live, tmp_path):
    live.execute("CREATE TABLE t (id int, state varchar(9))")
    (tmp_path / "1.csv").write_text("id,state\n1,new\n")
    options = [tmp_path / "*.csv", live.location, "--into", "t", "--mode", "append", "--new-files"]
    copy(*options)
    live.execute("UPDATE t SET state = 'done';\nCREATE INDEX by_id ON t (id)")
    if not isinstance(live, PostgresDatabase):
        live.execute("DO SLEEP(1);\nALTER TABLE t FORCE")
    copy(*options)
    assert live.rows("t") == multiset([(1, "done")])


def test_what_cannot_last_is_refused_on_the_first_night(sqlite, live, load):
    sqlite.execute("CREATE TABLE t (id int PRIMARY KEY, v int); INSERT INTO t VALUES (1, 1)")
    live.execute("CREATE TABLE mine (id int PRIMARY KEY, v int)")
    assert "no room" in load("sync", "--keep", "history", "--into", "mine", runner=refused)
    load("sync")
    live.execute("CREATE VIEW report AS SELECT v FROM t")
    sqlite.execute("ALTER TABLE t DROP v")
    assert "report" in load("sync", runner=refused)
    assert list(live.execute("SELECT * FROM report")) == [(1,)]


def test_bytes_in_a_text_file_must_be_decoded(live, tmp_path):
    live.execute(f"CREATE TABLE t (id int, b {'bytea' if isinstance(live, PostgresDatabase) else 'blob'})")
    (tmp_path / "t.csv").write_text("id,b\n1,\\x00ff\n")
    options = [tmp_path / "t.csv", live.location, "--into", "t", "--mode", "append"]
    selection = re.search(r"selecting (.*) with --select", refused(*options))[1]
    copy(*options, "--select", selection)
    assert live.rows("t") == multiset([(1, b"\x00\xff")])

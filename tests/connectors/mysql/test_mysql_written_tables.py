"""What loads do to live tables of MySQL and MariaDB, and what they need."""

import re

import pytest
from support.command import copy, fail, notices, start, status, succeed
from support.mysql import MySqlServer, run
from support.proxy import Proxy
from support.waiting import eventually

LEDGER = "_headrace_ledger"
WAITING = "STATE = 'Waiting for table metadata lock'"


@pytest.fixture
def source(origin):
    origin.execute(
        "CREATE TABLE t (id int PRIMARY KEY, v varchar(5) NOT NULL); INSERT INTO t VALUES (1, 'a'), (2, 'b')"
    )
    return origin


def load(source, db, mode, *options):
    return copy(source.url, db.url, "--table", "t", "--mode", mode, *options)


def refusal(source, db, mode, *options):
    return fail("copy", source.url, db.url, "--table", "t", "--mode", mode, *options)


def rows(db):
    return db.rows("SELECT id, v FROM t ORDER BY id")


def test_replace_keeps_all_that_hangs_on_the_table(db, source):
    db.execute(
        """CREATE TABLE t (id int AUTO_INCREMENT PRIMARY KEY, v varchar(9) CHECK (v <> 'x'),
                           note int DEFAULT 7, twice int AS (note * 2), UNIQUE KEY by_v (v)) COMMENT 'mine';
           INSERT INTO t (id, v) VALUES (1, 'old'), (9, 'gone');
           CREATE TABLE child (id int, FOREIGN KEY (id) REFERENCES t (id) ON DELETE CASCADE);
           INSERT INTO child VALUES (1);
           CREATE VIEW report AS SELECT v FROM t;
           CREATE TRIGGER noted BEFORE INSERT ON t FOR EACH ROW SET NEW.note = NEW.note + 1"""
    )
    before = db.definition("t")
    load(source, db, "replace")
    assert db.definition("t") == before
    assert db.rows("SELECT * FROM t ORDER BY id") == [(1, "a", 7, 14), (2, "b", 8, 16)]
    assert db.rows("SELECT * FROM child") == [(1,)]
    assert db.rows("SELECT * FROM report ORDER BY v") == [("a",), ("b",)]
    assert db.tables() == [LEDGER, "child", "report", "t"]
    listed = succeed("tables", db.url)
    assert "report" in listed
    assert LEDGER not in listed


def test_auto_increment_goes_on_and_zero_stays_zero(db, source):
    db.execute("CREATE TABLE t (id int AUTO_INCREMENT PRIMARY KEY, v text)")
    source.execute("INSERT INTO t VALUES (0, 'zero'), (50, 'last')")
    load(source, db, "merge")
    db.execute("INSERT INTO t (v) VALUES ('next')")
    assert rows(db) == [(0, "zero"), (1, "a"), (2, "b"), (50, "last"), (51, "next")]


def test_a_default_reads_the_clock_in_the_servers_zone(db, source):
    db.execute("CREATE TABLE t (id int PRIMARY KEY, v text, seen datetime DEFAULT CURRENT_TIMESTAMP)")
    with db.server.settings(time_zone="'+09:00'"):
        load(source, db, "merge")
    assert db.rows("SELECT DISTINCT ROUND(TIMESTAMPDIFF(MINUTE, UTC_TIMESTAMP(), seen) / 60) FROM t") == [
        (9,)
    ]


def test_keys_that_differ_only_in_case(db, origin):
    origin.execute(
        "CREATE TABLE t (id varbinary(5) PRIMARY KEY, v int); INSERT INTO t VALUES ('a', 1), ('A', 2)"
    )
    db.execute("CREATE TABLE t (id varchar(5) PRIMARY KEY, v int); INSERT INTO t VALUES ('a', 0)")
    query = ["--query", "SELECT CONVERT(id USING utf8mb4) AS id, v FROM t", "--into", "t", "--key", "id"]
    arguments = [origin.url, db.url, *query, "--mode", "sync"]
    error = fail("copy", *arguments)
    assert "differ only in case" in error
    assert rows(db) == [("a", 0)]
    collation = re.findall(r"utf8mb4_\w+", error)[db.server.mariadb]
    db.execute(f"ALTER TABLE t MODIFY id varchar(5) COLLATE {collation}")
    copy(*arguments)
    assert rows(db) == [("A", 2), ("a", 1)]


def test_keys_that_only_a_collation_confuses_are_two_rows_without_a_unique_index(db, tmp_path):
    db.execute("CREATE TABLE t (id varchar(5), v int); INSERT INTO t VALUES ('a', 0)")
    (tmp_path / "t.csv").write_text("id,v\na,1\nA,2\n")
    copy(tmp_path / "t.csv", db.url, "--mode", "merge", "--key", "id")
    assert sorted(rows(db)) == [("A", 2), ("a", 1)]


def test_a_key_that_changes_its_case_is_followed(db, origin):
    origin.execute("CREATE TABLE t (id varchar(5) PRIMARY KEY, v int); INSERT INTO t VALUES ('a', 1)")
    load(origin, db, "sync")
    origin.execute("UPDATE t SET id = 'A'")
    load(origin, db, "sync")
    assert rows(db) == [("A", 1)]


def test_a_widened_column_keeps_what_the_user_gave_it(db, source):
    load(source, db, "sync")
    db.execute("ALTER TABLE t MODIFY v varchar(5) NOT NULL DEFAULT '😀?' COMMENT 'it''s NOT NULL, \\\\'")
    before = db.definition("t")
    assert "\n  KEY" not in before
    source.execute("ALTER TABLE t MODIFY v varchar(9) NOT NULL; UPDATE t SET v = 'longer'")
    load(source, db, "sync")
    assert db.types("t")["v"] == "varchar(9)"
    assert (
        db.definition("t").partition("NOT NULL DEFAULT")[2] == before.partition("NOT NULL DEFAULT")[2] != ""
    )
    source.execute("ALTER TABLE t MODIFY v text; INSERT INTO t VALUES (3, NULL)")
    load(source, db, "sync")
    db.execute("INSERT INTO t (id) VALUES (4)")
    assert rows(db) == [(1, "longer"), (2, "longer"), (3, None), (4, "😀?")]
    assert db.types("t")["v"] == "text"
    assert "COMMENT 'it''s NOT NULL, \\\\'" in db.definition("t")


def test_another_kind_of_type_makes_the_table_anew(db, source):
    load(source, db, "sync")
    mark = re.search(r"\[headrace:\w+\]", db.definition("t"))[0]
    db.execute(f"ALTER TABLE t ADD INDEX by_both (v, id), COMMENT 'mine {mark}'")
    source.execute("UPDATE t SET v = '2024'; ALTER TABLE t MODIFY v year NOT NULL")
    db.execute("CREATE TRIGGER noted BEFORE INSERT ON t FOR EACH ROW DO 0")
    assert "limit it to a prefix" in refusal(source, db, "replace")
    assert (db.types("t")["v"], rows(db)) == ("varchar(5)", [(1, "a"), (2, "b")])
    db.execute("DROP TRIGGER noted")
    load(source, db, "replace")
    assert rows(db) == [(1, 2024), (2, 2024)]
    definition = db.definition("t")
    for kept in ("NOT NULL,\n  PRIMARY KEY (`id`)", "KEY `by_both` (`v`,`id`)", "COMMENT='mine [headrace:"):
        assert kept in definition
    assert mark not in definition
    assert db.tables() == [LEDGER, "t"]


def test_ddl_gives_way_to_readers(db, source):
    load(source, db, "sync")
    source.execute("ALTER TABLE t ADD w int DEFAULT 5")
    with db.connect() as holder, db.connect(autocommit=True) as reader:
        run(holder, "SELECT * FROM t")
        kills = run(reader, "SHOW GLOBAL STATUS LIKE 'Com_kill'")
        assert "lock timeout" in refusal(source, db, "sync", "--lock-timeout", "1s")
        assert run(reader, "SHOW GLOBAL STATUS LIKE 'Com_kill'") != kills
        assert list(db.types("t")) == ["id", "v"]
        with start("copy", source.url, db.url, "--table", "t", "--mode", "sync") as process:
            eventually(lambda: db.sessions(WAITING), process=process)
            assert run(reader, "SELECT count(*) FROM t") == [(2,)]
            holder.rollback()
            assert process.wait() == 0
    assert db.rows("SELECT w FROM t") == [(5,), (5,)]


def test_a_locked_row_fails_the_run_and_readers_see_the_old_rows(db, source):
    load(source, db, "sync")
    source.execute("UPDATE t SET v = 'new'")
    with db.connect() as holder:
        run(holder, "SELECT * FROM t WHERE id = 2 FOR UPDATE")
        assert "lock timeout" in refusal(source, db, "sync", "--lock-timeout", "0.1s")
        assert rows(db) == [(1, "a"), (2, "b")]
    assert db.tables() == [LEDGER, "t"]


def test_the_hinted_grant_is_enough(db, source):
    url = db.url_for(db.add_user(["SELECT, INSERT ON *"]))
    error = fail("copy", source.url, url, "--table", "t")
    assert "lacks UPDATE, DELETE, CREATE, DROP, ALTER on the database" in error
    db.execute(re.search(r"GRANT .*", error)[0])
    for change in ("DO 0", "ALTER TABLE t ADD w int, DROP PRIMARY KEY", "DELETE FROM t WHERE id = 1"):
        source.execute(change)
        copy(source.url, url, "--table", "t", "--mode", "sync")
    assert rows(db) == [(2, "b")]
    reader = db.url_for(db.add_user(["SELECT ON *"]))
    succeed("verify", source.url, reader, "--table", "t")
    assert [table["rows"] for table in status(reader).values()] == [1]


def test_triggers_that_the_login_cannot_see_are_not_lost(db, source):
    url = db.url_for(db.add_user(["SELECT, INSERT, UPDATE, DELETE, CREATE, DROP, ALTER ON *"]))
    copy(source.url, url, "--table", "t")
    db.execute("CREATE TRIGGER noted BEFORE INSERT ON t FOR EACH ROW DO 0")
    source.execute("UPDATE t SET v = 1; ALTER TABLE t MODIFY v blob")
    assert "trigger" in fail("copy", source.url, url, "--table", "t", "--mode", "replace")
    assert len(db.rows("SHOW TRIGGERS")) == 1


def test_a_server_that_demands_primary_keys(db, source):
    settings = ["sql_require_primary_key", "sql_generate_invisible_primary_key"]
    for setting in ["innodb_force_primary_key"] if db.server.mariadb else settings:
        with db.server.settings(**{setting: 1}):
            load(source, db, "sync")
            assert db.types("t") == source.types("t")
            keyless = [source.url, db.url, "--query", "SELECT v FROM t", "--into", "u", "--mode", "sync"]
            assert [copy(*keyless)["rows_inserted"] for _ in range(2)] == [2, 0]
        assert db.rows("SELECT * FROM u ORDER BY v") == [("a",), ("b",)]
        db.execute("DROP TABLE t, u")


def test_a_key_that_is_too_long_gets_an_index(db, origin):
    origin.execute("CREATE TABLE t (id text, v varchar(2000)); INSERT INTO t VALUES ('a', 'b')")
    for key in ("id", "v"):
        assert "primary key" in notices(load(origin, db, "merge", "--key", key))
        assert f"KEY `{key}` (`{key}`(" in db.definition("t")
        db.execute("DROP TABLE t")


def test_a_table_that_is_made_again_inherits_no_position(db, source):
    for _ in range(2):
        db.execute("DROP TABLE IF EXISTS t; CREATE TABLE t (id int PRIMARY KEY, v text)")
        assert load(source, db, "merge", "--cursor", "id")["tables"][0]["method"] == "full"
        assert rows(db) == [(1, "a"), (2, "b")]
    assert load(source, db, "merge", "--cursor", "id")["tables"][0]["method"] == "cursor"


def test_what_takes_no_loads(db, source):
    db.execute("CREATE TABLE t (id int, v text) ENGINE = MyISAM; CREATE VIEW w AS SELECT * FROM t")
    assert "is a view" in refusal(source, db, "append", "--into", "w")
    db.execute(re.search(r"ALTER TABLE .*", refusal(source, db, "append"))[0])
    load(source, db, "append")
    assert rows(db) == [(1, "a"), (2, "b")]
    assert "names no database" in fail("copy", source.url, db.url.rpartition("/")[0], "--table", "t", code=2)
    assert "longer than 64 characters" in refusal(source, db, "create", "--into", "x" * 65)


def test_a_copy_onto_what_a_view_reads_is_refused(db, source):
    source.execute("CREATE VIEW w AS SELECT * FROM t WHERE id = 1")
    other_name = source.url.replace("127.0.0.1", "localhost")
    arguments = [source.url, other_name, "--table", "w", "--into", "t", "--mode", "replace"]
    assert "cannot be copied onto itself" in fail("copy", *arguments, code=2)
    assert len(rows(source)) == 2


class LosesReply(Proxy):
    """Cuts a connection in place of the reply to the first `statement` that follows `after`."""

    def __init__(self, port, after, statement):
        self._awaited = [after, statement]
        self.has_cut = False
        super().__init__(port)

    def on_request(self, data):
        if self._awaited and self._awaited[0] in data:
            self._awaited.pop(0)
        return data

    def on_answer(self, before, after):
        if not self._awaited and not self.has_cut:
            self.has_cut = True
            raise ConnectionResetError


@pytest.mark.parametrize("statement", [b"RENAME TABLE", b"COMMIT"])
def test_a_lost_reply_is_looked_up(db, source, statement):
    if statement == b"COMMIT":
        db.execute("CREATE TABLE t (id int, v text)")
    with LosesReply(db.server.port, f"INSERT INTO `{db.name}`.`{LEDGER}`".encode(), statement) as proxy:
        copy(source.url, proxy.url(db.url) + "?ssl-mode=disabled", "--table", "t", "--mode", "append")
        assert proxy.has_cut
    assert rows(db) == [(1, "a"), (2, "b")]
    assert db.tables() == [LEDGER, "t"]


@pytest.mark.slow
def test_a_server_that_logs_statements(tmp_path):
    (tmp_path / "Orders.csv").write_text("id,v\n1,a\n")
    options = ["--log-bin=binlog", "--binlog-format=STATEMENT", "--local-infile=1"]
    with MySqlServer(*options) as server, server.database() as db:
        assert db.rows("SELECT @@log_bin") == [(1,)]
        for key in (["--key", "id"], ["--key", "id"], []):
            copy(tmp_path / "Orders.csv", db.url, "--into", "t", "--mode", "sync", *key)
        assert rows(db) == [(1, "a")]


@pytest.mark.slow
def test_an_old_server_is_refused_by_name(old_mysql, tmp_path):
    (tmp_path / "t.csv").write_text("id\n1\n")
    assert re.search(r"the server is MySQL 5\.7\.\d+, which", fail("copy", tmp_path / "t.csv", old_mysql.url))


@pytest.mark.slow
@pytest.mark.xdist_group("mariadb")
def test_mariadb_asks_for_an_index_on_a_long_text_key(mariadb):
    options = [
        ":memory:",
        mariadb.url,
        "--query",
        "SELECT 'k' || i AS k FROM range(3000) AS r (i)",
        "--into",
        "t",
    ]
    copy(*options)
    merge = [*options, "--mode", "merge", "--key", "k"]
    mariadb.execute(fail("copy", *merge).partition("hint: run: ")[2])
    copy(*merge)
    assert mariadb.rows("SELECT count(*) FROM t") == [(3000,)]


@pytest.mark.parametrize(
    ("before", "after", "first", "second"),
    [
        ("enum('a','c')", "enum('a','b','c')", "c", "b"),
        ("varchar(5) CHARACTER SET latin1", "varchar(5) CHARACTER SET utf8mb4", "é", "😀"),
    ],
)
def test_a_merge_follows_a_type_that_takes_more(db, origin, before, after, first, second):
    origin.execute(f"CREATE TABLE t (id int PRIMARY KEY, v {before}); INSERT INTO t VALUES (1, '{first}')")
    load(origin, db, "merge")
    origin.execute(f"DELETE FROM t; ALTER TABLE t MODIFY v {after}; INSERT INTO t VALUES (2, '{second}')")
    load(origin, db, "merge")
    assert rows(db) == [(1, first), (2, second)]


def test_a_default_of_the_clock_gets_the_digits_of_a_widened_column(db, origin):
    origin.execute("CREATE TABLE t (id int PRIMARY KEY, v datetime); INSERT INTO t VALUES (1, '2024-01-01')")
    load(origin, db, "merge")
    db.execute("ALTER TABLE t MODIFY v datetime DEFAULT CURRENT_TIMESTAMP")
    origin.execute("ALTER TABLE t MODIFY v datetime(3); UPDATE t SET v = '2024-01-01 00:00:00.125'")
    load(origin, db, "merge")
    assert db.rows("SELECT MICROSECOND(v) FROM t") == [(125000,)]
    assert "current_timestamp(3)" in db.definition("t").lower()


@pytest.mark.parametrize("keep", ["deleted", "history"])
def test_a_kept_row_keeps_a_time_that_the_server_sets_on_update(db, origin, keep):
    origin.execute(
        "CREATE TABLE t (id int PRIMARY KEY, v datetime); INSERT INTO t VALUES (1, '2020-01-01'), (2, NULL)"
    )
    load(origin, db, "sync", "--keep", keep)
    db.execute("ALTER TABLE t MODIFY v datetime ON UPDATE CURRENT_TIMESTAMP")
    origin.execute("DELETE FROM t WHERE id = 1")
    load(origin, db, "sync", "--keep", keep)
    assert db.rows("SELECT id, YEAR(v) FROM t ORDER BY id") == [(1, 2020), (2, None)]


def test_shards_that_differ_only_in_case_are_two(db, source):
    db.execute("CREATE TABLE t (id int, v text, _shard varchar(9))")
    load(source, db, "sync", "--shard", "eu")
    source.execute("DELETE FROM t WHERE id = 2")
    load(source, db, "sync", "--shard", "EU")
    assert sorted(db.rows("SELECT _shard, id FROM t")) == [("EU", 1), ("eu", 1), ("eu", 2)]


def test_a_server_that_pads_chars_verifies(db, origin):
    origin.execute("CREATE TABLE t (id int PRIMARY KEY, v char(5)); INSERT INTO t VALUES (1, 'a')")
    with origin.server.settings(sql_mode="'PAD_CHAR_TO_FULL_LENGTH'"):
        load(origin, db, "sync")
        succeed("verify", origin.url, db.url, "--table", "t")
    assert rows(db) == [(1, "a")]

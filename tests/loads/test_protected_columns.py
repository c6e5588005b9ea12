import json
import re
from pathlib import Path

import pyarrow.dataset as ds
import pytest
from support.command import copy, fail, notices, run, succeed
from support.files import record_in
from support.hashes import KEY, hashed, streamed
from support.systems import DuckDbFile, ParquetFolder, multiset

PROTECT = ("--exclude-column", "ssn", "--hash-column", "email")


@pytest.fixture(autouse=True)
def hash_key(monkeypatch):
    monkeypatch.setenv("HEADRACE_SECRET_HASH_KEY", KEY)


@pytest.fixture
def duck(request):
    return DuckDbFile.for_test(request)


@pytest.fixture
def folder(request):
    return ParquetFolder.for_test(request)


@pytest.fixture
def people(sqlite):
    sqlite.execute(
        """CREATE TABLE t (id integer PRIMARY KEY, email text, ssn text, u integer);
           INSERT INTO t VALUES (1, 'ada@x', 'ssn-1', 1), (2, 'bob@x', 'ssn-2', 2), (3, NULL, NULL, 3)"""
    )
    return sqlite


PROTECTED_PEOPLE = multiset([(1, hashed("ada@x"), 1), (2, hashed("bob@x"), 2), (3, None, 3)])


def output_of(*arguments):
    result = run(*arguments)
    return result.stdout + result.stderr


def test_an_unfit_value_changes_no_other_hash_and_is_not_shown(sqlite, duck):
    sqlite.execute(
        """CREATE TABLE t (at timestamp, n decimal(5,2));
           INSERT INTO t VALUES ('2024-01-31T10:00:00.000', 2.0), ('private', x'ff00')"""
    )
    options = (sqlite.location, duck.location, "--table", "t", "--hash-column", "*")
    assert notices(copy(*options)) == ""
    assert duck.rows("t") == multiset(
        [(hashed("2024-01-31 10:00:00"), hashed("2")), (hashed("private"), hashed(b"\xff\x00"))]
    )
    succeed("verify", *options)
    said = fail("copy", *options, "--mode", "replace", "--custom-schema", "at timestamp")
    assert "holds ***" in said
    assert "private" not in said


@pytest.mark.parametrize(
    ("name", "text", "instead"),
    [
        ("t.csv", "id,email\n1,a\n2,private,3\n", "***"),
        ("t.csv", 'id,email\n1,"private"x\n', "***"),
        ("t.csv", "id,email\n1,1\n2,2\n3,private\n", "3 rows"),
        ("t.csv", "Ada,private\nid,email,n\n1,a,2\n", "***"),
        ("t.jsonl", '{"id":1,"email":"a"}\n{"id":2,"email":private}\n', "***"),
    ],
)
def test_a_file_is_not_quoted(tmp_path, name, text, instead):
    (tmp_path / name).write_text(text)
    arguments = ("copy", tmp_path / name, tmp_path / "out.parquet", "--mode", "replace")
    assert "private" in output_of(*arguments)
    said = output_of(*arguments, "--exclude-column", "email")
    assert instead in said
    assert "private" not in said


def test_an_excluded_column_needs_no_grant_and_is_in_no_statement(postgres, duck):
    postgres.execute(
        """CREATE TABLE t (id int PRIMARY KEY, ssn text, pad text) PARTITION BY RANGE (id);
           CREATE TABLE small PARTITION OF t FOR VALUES FROM (0) TO (10);
           CREATE TABLE large PARTITION OF t DEFAULT;
           INSERT INTO t SELECT i, 's', repeat('x', 1000) FROM generate_series(1, 9000) i"""
    )
    options = (duck.location, "--table", "t", "--mode", "sync", "--exclude-column", "Public.T.SSN")
    statements = copy(postgres.url, *options, "--dry-run", "--max-workers", "2")["tables"][0]["sql"]
    assert len(statements) > 1
    assert "ssn" not in "".join(statements)

    reader = postgres.reader_url()
    role = reader.split("//")[1].split(":")[0]
    postgres.execute(f"REVOKE ALL ON t, small, large FROM {role}; GRANT SELECT (id, pad) ON t TO {role}")
    copy(reader, *options)
    postgres.execute("ALTER TABLE t ADD more int; DELETE FROM t WHERE id = 1")
    copy(postgres.url, *options)
    assert duck.read("t").column_names == ["id", "pad", "more"]
    assert duck.count("t") == 8999


def test_a_pattern_that_matches_nothing_stops_the_run(people, duck):
    said = fail("copy", people.location, duck.location, "--table", "*", "--exclude-column", "t.emial")
    assert "matches no column" in said
    assert "did you mean t.email?" in said
    assert not duck.exists("t")


def test_a_renamed_column_is_noticed_where_no_state_is_kept(people, tmp_path):
    load = ("copy", people.location, tmp_path / "t.parquet", "--table", "t", "--mode", "replace", *PROTECT)
    succeed(*load)
    people.execute("ALTER TABLE t RENAME email TO address")
    assert "--hash-column email matches no column" in fail(*load)


def test_a_column_that_the_source_has_dropped_can_be_protected(people, duck):
    load = (people.location, duck.location, "--table", "t", "--mode", "merge")
    copy(*load)
    people.execute("ALTER TABLE t DROP email; ALTER TABLE t DROP ssn")
    for _ in range(2):
        copy(*load, *PROTECT)
        assert duck.rows("t") == PROTECTED_PEOPLE


def test_hashing_needs_a_key(people, duck):
    arguments = ("copy", people.location, duck.location, "--table", "t", *PROTECT)
    assert "secret set hash.key" in fail(*arguments, code=2, env={"HEADRACE_SECRET_HASH_KEY": ""})


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (("--select", "id, email AS e"), "makes a column from email"),
        (("--select", 'id, lower("EMAIL")'), "makes a column from email"),
        (("--select", "id, ssn || '' AS email"), "makes a column from ssn"),
        (("--select", "*, email, 1"), "second column of email"),
        (("--query", "SELECT * FROM (SELECT email, ssn, ssn AS s FROM t)", "--into", "t"), "column from ssn"),
        (("--partition-by", "p=substr(email, 1, 3)"), "makes a column from email"),
        (("--mode", "merge", "--cursor", "email"), "would store and show"),
        (("--mode", "append", "--cursor", "length(ssn)"), "would store and show"),
        (("--mode", "merge", "--key", "ssn"), "--key names ssn"),
        (("--mode", "merge", "--exclude-column", "id"), "primary key is not read"),
        (("--exclude-column", "*"), "leaves no column"),
    ],
)
def test_a_protected_column_does_not_get_out_another_way(people, duck, options, complaint):
    table = () if "--query" in options else ("--table", "t")
    result = run("copy", people.location, duck.location, *table, *PROTECT, *options)
    assert result.returncode != 0
    assert complaint in result.stderr
    assert not duck.exists("t")


@pytest.fixture(params=["sqlite", "files"])
def contacts(request, sqlite, tmp_path):
    """The tables a and b. Only the values of email have an @."""
    if request.param == "sqlite":
        sqlite.execute(
            """CREATE TABLE a AS SELECT 1 AS id, 'ada@x' AS email, 'none' AS alt;
               CREATE TABLE b AS SELECT 1 AS id, 'bob@x' AS email, 'none' AS alt"""
        )
        return sqlite.location
    (tmp_path / "in").mkdir()
    for table, email in [("a", "ada@x"), ("b", "bob@x")]:
        (tmp_path / "in" / f"{table}.csv").write_text(f"id,email,alt\n1,{email},none\n")
    return tmp_path / "in"


def refused(source, *options):
    result = run("copy", source, "-", "--format", "jsonl", *options)
    assert (result.returncode != 0, result.stdout) == (True, ""), options
    return result.stderr


def test_a_query_gives_a_protected_column_no_other_name(contacts):
    for query in [
        "WITH j AS (SELECT * FROM a JOIN b ON a.id = b.id) SELECT * FROM j",
        "SELECT * FROM (SELECT *, lower(email) AS email FROM a)",
    ]:
        options = ("--query", query, "--hash-column", "email")
        name = re.search(r"name (email.1) in --hash-column too", refused(contacts, *options))[1]
        assert "@" not in str(streamed(contacts, *options, "--hash-column", name))
    for query in [
        "SELECT email, alt FROM a UNION ALL SELECT alt, email FROM a",
        "WITH u AS (SELECT id FROM a) SELECT email, alt FROM a UNION SELECT alt, b.email FROM b",
        "SELECT * FROM (SELECT email, 1 FROM a UNION SELECT email, 1 FROM b UNION SELECT 1, email FROM b)",
        "SELECT id, alt, email FROM a UNION ALL SELECT * FROM b",
    ]:
        assert "has a union" in refused(contacts, "--query", query, "--hash-column", "email")


def test_a_query_that_keeps_the_name_is_taken(contacts):
    for query in [
        "SELECT DISTINCT * FROM a UNION ALL SELECT * FROM b",
        "WITH u AS (SELECT alt, id FROM a) SELECT email, alt FROM a UNION SELECT b.email, b.alt FROM b",
        "SELECT email, (SELECT count(*) FROM b x WHERE x.id = c.id) AS n, alt AS email_2 FROM a c",
        "SELECT alt.email, alt.alt, abs(b.id) AS b FROM a AS alt JOIN b ON alt.id = b.id",
    ]:
        rows = streamed(contacts, "--query", query, "--hash-column", "email")
        assert hashed("ada@x") in [row["email"] for row in rows]
        assert "@" not in str(rows)


def test_a_query_takes_no_whole_row(postgres):
    postgres.execute("CREATE TABLE t AS SELECT 1 AS id, 'ada@x' AS email")
    for options in [
        ("--query", "SELECT email, to_json(c) FROM t c"),
        ("--query", "SELECT email, t::text AS whole FROM public.t"),
        ("--query", "SELECT email, c FROM (SELECT * FROM t) AS c"),
        ("--query", "SELECT a.email, to_json(b) FROM (t a JOIN t b ON a.id = b.id)"),
        ("--query", "(SELECT email, '' AS alt FROM t) UNION ALL (SELECT '', email FROM t)"),
        ("--table", "t", "--select", "email, t"),
    ]:
        assert "--hash-column email protects" in refused(postgres.url, *options, "--hash-column", "email")
    query = "SELECT 1 AS email, '' AS alt UNION TABLE t"
    assert "has a union" in refused(postgres.url, "--query", query, "--hash-column", "email")


@pytest.mark.parametrize("option", ["--hash-column", "--exclude-column"])
def test_a_name_that_a_header_repeats_needs_a_pattern_too(tmp_path, duck, option):
    (tmp_path / "in").mkdir()
    file = tmp_path / "in" / "t.csv"
    file.write_text("id,email,email_2\n1,ada@x,other\n")
    assert streamed(file, option, "email")[0]["email_2"] == "other"
    file.write_text("id,email,email\n1,ada@x,bob@x\n")
    assert f"name email_2 in {option} too" in refused(file, option, "email")

    load = (file.parent, duck.location, "--into", "t", "--mode", "append", "--new-files")
    copy(*load)
    assert "name email_2" in fail("copy", *load, option, "email", code=2)
    copy(*load, option, "email", option, "email_2")
    assert "@" not in str(duck.execute("FROM t"))


def test_a_folder_of_a_protected_column_is_not_named(tmp_path, duck):
    file = tmp_path / "in" / "day=1" / "email=ada@x" / "a.csv"
    file.parent.mkdir(parents=True)
    file.write_text("id\n1")
    both = (tmp_path / "in", duck.location, "--into", "t", "--new-files")
    load = (*both, "--mode", "append", "--select", "*, _file")
    copy(*load)
    load += ("--hash-column", "email")
    assert "name _file in --hash-column too" in fail("copy", *load, code=2)
    load += ("--hash-column", "_file")
    file.with_name("b.csv").write_text("id\n2")
    said = notices(copy(*load))
    assert "day=1/email=***/b.csv" in said
    assert "@" not in said + str(duck.execute("FROM t"))

    file.with_name("c.csv").write_text('id\n"3"x\n')
    for said in (fail("copy", *load), refused(tmp_path / "in", "--hash-column", "email")):
        assert "email=***/c.csv" in said
        assert "@" not in said


def test_a_sync_of_files_that_failed_after_the_rewrite_mixes_nothing(tmp_path, duck):
    (tmp_path / "in").mkdir()
    for name in "ab":
        (tmp_path / "in" / f"{name}.csv").write_text(f"email\n{name}@x\n")
    load = (tmp_path / "in", duck.location, "--into", "t", "--new-files", "--mode", "sync")
    copy(*load)
    (tmp_path / "in" / "b.csv").rename(tmp_path / "b.csv")
    fail("copy", *load, "--hash-column", "email", "--max-deletes", "0")
    assert duck.rows("t") == multiset([(hashed("a@x"),), (hashed("b@x"),)])
    (tmp_path / "b.csv").rename(tmp_path / "in" / "b.csv")
    (tmp_path / "in" / "c.csv").write_text("email\nc@x\n")
    copy(*load)
    assert duck.rows("t") == multiset([("a@x",), ("b@x",), ("c@x",)])


def test_an_expression_may_be_hashed(people):
    select = ("--select", "ssn, upper(email) AS email, id", "--where", "ssn = 'ssn-1'")
    assert streamed(people.location, "--table", "t", *PROTECT, *select) == [
        {"email": hashed("ADA@X"), "id": 1}
    ]


@pytest.mark.parametrize("mode", ["replace", "sync"])
def test_a_pattern_that_stops_matching_fails_its_table(people, duck, mode):
    people.execute("CREATE TABLE other AS SELECT * FROM t")
    load = ("copy", people.location, duck.location, "--mode", mode, "--hash-column", "email")
    nightly = (*load, "--table", "*", "--exclude-column", "ssn")
    succeed(*nightly)
    people.execute("ALTER TABLE t RENAME ssn TO tax; DELETE FROM other")
    assert "no longer matches ssn" in fail(*nightly)
    assert (duck.rows("t"), duck.count("other")) == (PROTECTED_PEOPLE, 0)
    succeed(*nightly, "--exclude-column", "t.tax")
    assert duck.rows("t") == PROTECTED_PEOPLE

    people.execute("ALTER TABLE t DROP tax; ALTER TABLE other DROP ssn")
    assert "copy this table alone once, without that pattern" in fail(*nightly)
    succeed(*load, "--table", "other")
    succeed(*nightly)


def test_turning_them_on_reaches_rows_that_the_source_has_lost(people, cursor_store, cursor_mode):
    load = (people.location, cursor_store.location, "--table", "t", "--mode", cursor_mode, "--cursor", "u")
    copy(*load)
    people.execute("DELETE FROM t WHERE id = 1")
    before = cursor_store.rows("t")
    assert "would be rewritten" in notices(copy(*load, *PROTECT, "--dry-run"))
    assert cursor_store.rows("t") == before
    assert "were rewritten without ssn and with hashes in email" in notices(copy(*load, *PROTECT)).lower()
    assert cursor_store.rows("t") == PROTECTED_PEOPLE
    assert "rewritten" not in notices(copy(*load, *PROTECT))

    assert "add --hash-column email" in fail("copy", *load)
    assert "another hash.key" in fail("copy", *load, *PROTECT, env={"HEADRACE_SECRET_HASH_KEY": "new"})
    assert cursor_store.rows("t") == PROTECTED_PEOPLE


def test_turning_them_on_reaches_history_and_other_shards(people, duck):
    load = (people.location, duck.location, "--table", "t", "--mode", "sync", "--keep", "history", "--shard")
    copy(*load, "eu")
    copy(*load, "us")
    people.execute("UPDATE t SET email = 'eve@x' WHERE id = 1")
    copy(*load, "eu")
    copy(*load, "eu", *PROTECT)
    assert "ssn" not in duck.types("t")
    ada, eve = hashed("ada@x"), hashed("eve@x")
    versions = "SELECT _shard, email FROM t WHERE id = 1 ORDER BY _shard, _valid_from"
    assert duck.execute(versions) == [("eu", ada), ("eu", eve), ("us", ada)]
    assert duck.count("t") == 7
    assert "no longer hashed" in fail("copy", *load, "us")
    copy(*load, "us", *PROTECT)
    assert duck.execute(versions) == [("eu", ada), ("eu", eve), ("us", ada), ("us", eve)]


def test_turning_them_on_renames_the_partitions_that_stay(people, folder):
    load = (people.location, folder.location, "--table", "t", "--mode", "replace-partitions")
    copy(*load, "--partition-by", "email")
    copy(*load, "--partition-by", "email", "--where", "id = 2", *PROTECT)
    rows = ds.dataset(f"{folder.location}t", partitioning="hive").to_table(columns=["id", "email", "u"])
    assert multiset(tuple(row.values()) for row in rows.to_pylist()) == PROTECTED_PEOPLE
    assert "=ada" not in "".join(folder.files())
    assert "ssn-" not in record_in(Path(folder.location, "t"))
    assert not any(b"ssn-" in path.read_bytes() for path in folder.folder.rglob("*") if path.is_file())


@pytest.mark.parametrize("mode", [("sync", "--max-deletes", "1"), ("merge", "--delete-missing")])
def test_a_key_can_be_hashed(postgres, duck, mode):
    postgres.execute(
        "CREATE TABLE t (id int PRIMARY KEY, v int); INSERT INTO t VALUES (1, 1), (2, 2), (3, 3)"
    )
    load = (postgres.url, duck.location, "--table", "t", "--mode", *mode)
    copy(*load)
    copy(*load, "--hash-column", "id")
    postgres.execute("UPDATE t SET v = 9 WHERE id = 1; DELETE FROM t WHERE id = 2")
    copy(*load, "--hash-column", "id")
    assert duck.rows("t") == multiset([(hashed("1"), 9), (hashed("3"), 3)])


def test_a_dry_run_shows_no_value_of_a_hashed_key(sqlite, duck):
    sqlite.execute(
        """CREATE TABLE t (id integer PRIMARY KEY, v);
           WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 400000)
           INSERT INTO t SELECT 7770000000 + i, 1 FROM n"""
    )
    plan = ("copy", sqlite.location, duck.location, "--table", "t", "--dry-run", "--max-workers", "2")
    assert "7770" in succeed(*plan)
    assert "7770" not in succeed(*plan, "--hash-column", "id")


def test_a_mirror_follows_a_new_key_and_the_end_of_hashing(postgres, duck):
    postgres.execute("CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 5)")
    load = (postgres.url, duck.location, "--table", "t", "--mode", "sync")
    copy(*load, "--hash-column", "*")
    assert copy(*load, "--hash-column", "*")["tables"][0]["rows_read"] == 0
    copy(*load, "--hash-column", "*", env={"HEADRACE_SECRET_HASH_KEY": "new"})
    assert duck.rows("t") == multiset([(hashed("1", "new"), hashed("5", "new"))])
    copy(*load)
    assert duck.rows("t") == multiset([(1, 5)])


@pytest.mark.parametrize("mode", [("sync",), ("append",), ("merge", "--key", "id")])
def test_files_that_were_loaded_earlier_are_protected_too(tmp_path, duck, mode):
    landing = tmp_path / "t"
    landing.mkdir()
    (landing / "1.csv").write_text("id,email,ssn,u\n1,ada@x,ssn-1,1\n")
    load = (f"{landing}/*.csv", duck.location, "--into", "t", "--new-files", "--mode", *mode)
    copy(*load)
    (landing / "2.csv").write_text("id,email,ssn,u\n2,bob@x,ssn-2,2\n3,,,3\n")
    for _ in range(2):
        copy(*load, *PROTECT)
        assert duck.rows("t") == PROTECTED_PEOPLE
    result = run("copy", *load, *PROTECT, env={"HEADRACE_SECRET_HASH_KEY": "new"})
    expected = (0, hashed("ada@x", "new")) if mode == ("sync",) else (1, hashed("ada@x"))
    assert (result.returncode, duck.execute("SELECT email FROM t WHERE id = 1")[0][0]) == expected


def test_nothing_is_hashed_twice_when_the_state_is_lost(people, duck):
    load = (people.location, duck.location, "--table", "t", "--mode", "merge", *PROTECT)
    copy(*load)
    people.execute("DELETE FROM t WHERE id = 1")
    duck.execute("COMMENT ON TABLE t IS NULL")
    assert "an unknown key" in fail("copy", *load, env={"HEADRACE_SECRET_HASH_KEY": "new"})
    copy(*load)
    assert duck.rows("t") == PROTECTED_PEOPLE


def test_clear_values_that_look_like_hashes_are_hashed(people, duck):
    tokens = ["a" * 64, "b" * 64]
    people.execute(f"UPDATE t SET email = iif(id = 1, '{tokens[0]}', '{tokens[1]}') WHERE id < 3")
    load = (people.location, duck.location, "--table", "t", "--mode", "merge")
    copy(*load)
    people.execute("DELETE FROM t WHERE id = 1")
    copy(*load, *PROTECT)
    assert duck.rows("t") == multiset([(1, hashed(tokens[0]), 1), (2, hashed(tokens[1]), 2), (3, None, 3)])


def test_verify_compares_hashes_and_shows_no_clear_value(people, duck):
    both = (people.location, duck.location, "--table", "t", "--key", "email", "--where", "id < 3")
    copy(*both)
    said = output_of("verify", *both, *PROTECT)
    assert "ssn is excluded, but the destination has it" in said
    assert "@x" not in said
    copy(*both, *PROTECT, "--mode", "replace")
    succeed("verify", *both, *PROTECT)
    assert "add --hash-column email" in fail("verify", *both)
    people.execute("UPDATE t SET email = 'eve@x' WHERE id = 1")
    said = output_of("verify", *both, *PROTECT)
    assert hashed("eve@x") in said
    assert "@x" not in said


@pytest.mark.parametrize("keep", ["deleted", "history"])
def test_verify_compares_the_current_rows_of_one_shard(people, duck, keep):
    both = (people.location, duck.location, "--table", "t")
    kept = ("--keep", keep, "--loaded-at")
    copy(*both, "--mode", "sync", *kept, "--shard", "us")
    succeed("verify", *both)
    copy(*both, "--mode", "sync", *kept, "--shard", "eu")
    people.execute("DELETE FROM t WHERE id = 1; UPDATE t SET u = 9 WHERE id = 2")
    copy(*both, "--mode", "sync", *kept, "--shard", "eu")
    assert notices(json.loads(succeed("verify", *both, *kept, "--shard", "eu", "--json"))) == ""
    succeed("verify", *both, "--shard", "eu")
    assert "add --shard eu or --shard us" in fail("verify", *both)
    assert "run the sync once with --lookback all" in fail("verify", *both, "--shard", "us")


@pytest.mark.parametrize("text_format", ["csv", "jsonl"])
def test_verify_takes_infinity_in_a_lake_of_text(postgres, folder, text_format):
    postgres.execute("CREATE TABLE t AS SELECT 'infinity'::date d, '-infinity'::timestamp s, '24:00'::time e")
    copy(postgres.url, folder.location, "--table", "t", "--format", text_format)
    succeed("verify", postgres.url, folder.location, "--table", "t")

"""Large, wide and many tables stay within the memory limit, and the file stays in proportion."""

import shutil

import duckdb
import pytest
from support.command import copy, fail, peak_memory
from support.embedded import duckdb_file, duckdb_objects, duckdb_rows, sqlite_file

MIB = 1 << 20
BESIDE_THE_LIMIT = 300 * MIB
SMALLEST = ["--memory-limit", "64MiB"]
# Under that limit, this is more rows than can have deletions marked among them.
ROWS = 1_500_000
DEFINITION = """(
    k INTEGER NOT NULL, rowid INTEGER DEFAULT 7 CHECK (rowid < 50), "a(b" VARCHAR COLLATE NOCASE)"""


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    script = f"""
        CREATE SCHEMA w; CREATE TABLE w.w."T(" {DEFINITION};
        INSERT INTO w.w."T(" SELECT i, 1, NULL FROM range({ROWS}) AS r(i);
        COMMENT ON TABLE w.w."T(" IS 'mine'; COMMENT ON COLUMN w.w."T(".k IS 'it''s the key';
        CREATE VIEW v AS FROM query('FROM w.w."T("')"""
    return duckdb_file(tmp_path_factory.mktemp("large") / "w.duckdb", script)


@pytest.fixture
def large(original, tmp_path):
    return shutil.copy(original, tmp_path / "w.duckdb")


def change(warehouse, keys, *options, value=2):
    query = f"""SELECT i::INT AS k, {value} AS rowid, 'new' AS "a(b" FROM range({keys}) AS r(i)"""
    return [":memory:", warehouse, "--query", query, "--into", 'w."t("', *options, *SMALLEST]


def content(warehouse):
    return duckdb_rows(warehouse, "SELECT rowid, count(*), sum(k) FROM v GROUP BY 1 ORDER BY 1")


def marked(warehouse):
    """The deleted rows that the table still stores."""
    stored = "SELECT estimated_size FROM duckdb_tables() WHERE table_name = 'T('"
    return duckdb_rows(warehouse, f"SELECT ({stored}) - count(*) FROM v")[0][0]


def definition(warehouse):
    return duckdb_rows(
        warehouse,
        """SELECT sql, t.comment[:4], column_name, c.comment
           FROM duckdb_tables() AS t JOIN duckdb_columns() AS c USING (table_oid)
           WHERE t.table_name = 'T(' ORDER BY column_index""",
    )


def expected(changed, rows=ROWS):
    return [(1, rows - len(changed), sum(range(rows)) - sum(changed)), (2, len(changed), sum(changed))]


MERGE = ["--mode", "merge", "--key", "k"]


@pytest.mark.parametrize("options", [MERGE, ["--mode", "replace-partitions", "--partition-by", "k"]])
def test_scattered_changes_copy_a_large_table_with_its_definition(large, options):
    before = definition(large)
    copy(*change(large, f"0, {ROWS}, 1001", *options))
    assert content(large) == expected(range(0, ROWS, 1001))
    assert marked(large) == 0
    assert definition(large) == before
    assert not [name for name in duckdb_objects(large) if "staging" in name]


def test_a_copied_table_keeps_its_state_and_counts_each_row_once(large):
    options = [*MERGE, "--cursor", "k", "--delete-missing"]
    table = copy(*change(large, f"0, {ROWS}, 1001", *options))["tables"][0]
    kept = range(0, ROWS, 1001)
    assert (table["rows_updated"], table["rows_deleted"]) == (len(kept), ROWS - len(kept))
    assert content(large) == expected(kept)[1:]
    assert copy(*change(large, f"0, {ROWS}, 1001", *options))["tables"][0]["rows_read"] < ROWS


def test_changes_are_made_in_place_until_their_marks_add_up(large):
    first, second = range(0, 750_000, 1001), range(750_000, ROWS, 1001)
    copy(*change(large, "0, 750000, 1001", *MERGE))
    assert marked(large) == len(first)
    copy(*change(large, f"750000, {ROWS}, 1001", *MERGE))
    assert marked(large) == 0
    assert content(large) == expected([*first, *second])


def test_a_table_that_is_too_large_for_one_join_is_copied_in_slices(large):
    duckdb_file(large, f'INSERT INTO w.w."T(" SELECT i, 1, NULL FROM range({ROWS}, 4000000) AS r(i)')
    changed = range(0, 4_000_000, 3)
    assert copy(*change(large, "0, 4000000, 3", *MERGE))["tables"][0]["rows_updated"] == len(changed)
    assert content(large) == expected(changed, rows=4_000_000)


def test_a_failure_after_the_copy_leaves_the_old_table(large):
    before = definition(large)
    assert "CHECK" in fail("copy", *change(large, f"0, {ROWS}, 1001", *MERGE, value=99))
    assert (content(large), definition(large)) == (expected([])[:1], before)


def test_a_table_with_an_index_keeps_it(large):
    duckdb_file(large, 'CREATE INDEX by_value ON w.w."T(" ("a(b")')
    copy(*change(large, f"0, {ROWS}, 1001", *MERGE))
    assert content(large) == expected(range(0, ROWS, 1001))
    assert duckdb_rows(large, "SELECT index_name FROM duckdb_indexes()") == [("by_value",)]


@pytest.mark.parametrize(
    ("last", "message"),
    [("7, 1", "not unique: 2 rows with a = '7', b = '1'"), ("7, NULL", "NULL: 1 row with a = '7', b = NULL")],
)
def test_a_bad_key_is_found_among_more_keys_than_can_be_grouped(tmp_path, last, message):
    query = f"SELECT i // 2 AS a, i % 2 AS b FROM range({ROWS}) AS r(i) UNION ALL SELECT {last}"
    options = ["--query", query, "--into", "t", "--mode", "merge", "--key", "a,b", *SMALLEST]
    assert message in fail("copy", ":memory:", tmp_path / "w.duckdb", *options)


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["merge", "sync"])
def test_twenty_million_rows_change_within_a_small_limit(tmp_path, mode):
    source, warehouse = tmp_path / "s.duckdb", tmp_path / "w.duckdb"
    load = ["copy", source, warehouse, "--table", "t", "--mode", mode, "--key", "id"]
    for value in (1, 2):
        duckdb_file(
            source, f"CREATE OR REPLACE TABLE t AS SELECT range AS id, {value} AS v FROM range(20000000)"
        )
        assert peak_memory(*load, "--memory-limit", "256MiB") < 256 * MIB + BESIDE_THE_LIMIT
    assert duckdb_rows(warehouse, "SELECT count(*), count(DISTINCT id), min(v) FROM t") == [
        (20_000_000, 20_000_000, 2)
    ]


@pytest.mark.slow
def test_duckdb_at_both_ends_shares_the_limit(tmp_path):
    rows = "SELECT range AS id, md5(range::VARCHAR) AS s, hash(range) AS h FROM range(12000000)"
    source = duckdb_file(tmp_path / "s.duckdb", f"CREATE TABLE t AS {rows}")
    peak = peak_memory("copy", source, tmp_path / "w.duckdb", "--table", "t", "--memory-limit", "256MiB")
    assert peak < 256 * MIB + BESIDE_THE_LIMIT


@pytest.mark.slow
def test_fifteen_hundred_columns_are_appended(tmp_path):
    columns = ", ".join(f"c{i} INTEGER" for i in range(1500))
    source = sqlite_file(tmp_path / "s.db", f"CREATE TABLE t ({columns})", t=[range(1500)] * 10)
    for _ in range(2):
        peak = peak_memory("copy", source, tmp_path / "w.duckdb", "--table", "t", "--mode", "append")
        assert peak < 1024 * MIB + BESIDE_THE_LIMIT
    assert duckdb_rows(tmp_path / "w.duckdb", "FROM t") == [tuple(range(1500))] * 20


def test_columns_that_exceed_the_limit_get_their_room(tmp_path):
    columns = ", ".join(f"c{i} INTEGER" for i in range(150))
    source = sqlite_file(tmp_path / "s.db", f"CREATE TABLE t ({columns})", t=[range(150)])
    for _ in range(2):
        copy(source, tmp_path / "w.duckdb", "--table", "t", "--mode", "append", *SMALLEST)
    assert duckdb_rows(tmp_path / "w.duckdb", "FROM t") == [tuple(range(150))] * 2


@pytest.mark.slow
def test_thousands_of_small_tables_make_a_small_file(tmp_path):
    script = "".join(f"CREATE TABLE t{i} AS SELECT {i} AS id, 'a' AS s;" for i in range(2000))
    source, warehouse = sqlite_file(tmp_path / "s.db", f"BEGIN; {script} COMMIT"), tmp_path / "w.duckdb"
    peak = peak_memory("copy", source, warehouse, "--table", "*", "--memory-limit", "256MiB")
    assert peak < 256 * MIB + BESIDE_THE_LIMIT
    assert warehouse.stat().st_size < 2000 * 24 * 1024
    with duckdb.connect(warehouse, read_only=True) as connection:
        assert all(connection.sql(f"FROM t{i}").fetchall() == [(i, "a")] for i in range(2000))

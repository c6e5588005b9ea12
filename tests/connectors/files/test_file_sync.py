"""A sync into folders and single files, which replaces the table and counts what has changed."""

import duckdb
import pyarrow.parquet as pq
import pytest
from support.command import copy, fail, notices, peak_memory

# Each is a destination, its options, and a pattern for its files.
PLACES = {
    "folder": ("lake/", [], "lake/t/*.parquet"),
    "partitions": ("lake/", ["--partition-by", "country"], "lake/t/*/*.parquet"),
    "csv-folder": ("lake/", ["--format", "csv"], "lake/t/*.csv"),
    "parquet": ("t.parquet", [], "t.parquet"),
    "csv": ("t.csv.gz", [], "t.csv.gz"),
    "headerless": ("t.csv", ["--no-header"], "t.csv"),
    "jsonl": ("t.jsonl", [], "t.jsonl"),
}
CHANGES = """
    DELETE FROM t WHERE id < 3;
    UPDATE t SET country = 'FR' WHERE id = 3;
    UPDATE t SET tags = NULL WHERE id = 4;
    INSERT INTO t VALUES (10, 'US', [1.5])"""


@pytest.fixture
def shop(source):
    source.run("""
        CREATE TABLE t (id int PRIMARY KEY, country text, tags double[]);
        INSERT INTO t SELECT i, ['JP', 'US'][i % 2 + 1], [i, NULL] FROM range(10) AS r(i)""")
    return source


def counts(summary):
    """The rows that were inserted, updated, deleted and left unchanged."""
    (table,) = summary["tables"]
    written, updated = table["rows"], table["rows_updated"]
    return written - updated, updated, table["rows_deleted"], table["rows_read"] - written


def sync(source, destination, *options, **process):
    return counts(copy(source, destination, "--table", "t", "--mode", "sync", *options, **process))


def ids(pattern):
    return sorted(row[0] for row in duckdb.sql(f"FROM '{pattern}'").fetchall())


@pytest.mark.parametrize("place", PLACES)
def test_changes_are_counted_and_too_many_deletions_change_nothing(shop, tmp_path, place):
    name, options, pattern = PLACES[place]
    job = [shop, f"{tmp_path}/{name}", *options]
    assert sync(*job, "--max-deletes", 0) == (10, 0, 0, 0)
    shop.run(CHANGES)

    assert "would lose 3 of its 10 rows" in fail(
        "copy", *job, "--table=t", "--mode=sync", "--max-deletes=29%"
    )
    assert ids(tmp_path / pattern) == list(range(10))

    assert sync(*job, "--max-deletes", 3) == (1, 2, 3, 5)
    assert ids(tmp_path / pattern) == list(range(3, 11))


def test_a_table_in_s3_is_compared(shop, s3):
    sync(shop, s3.url, env=s3.env)
    shop.run(CHANGES)
    assert sync(shop, s3.url, env=s3.env) == (1, 2, 3, 5)


def test_rows_without_a_key_match_copy_for_copy(source, lake):
    source.run(
        "CREATE TABLE t AS FROM (VALUES (1, 'a'), (1, 'a'), (1, 'a'), (2, NULL), (3, 'c')) AS v(id, s)"
    )
    sync(source, f"{lake}/")
    source.run(
        "CREATE OR REPLACE TABLE t AS FROM (VALUES (1, 'a'), (2, NULL), (2, NULL), (3, '')) AS v(id, s)"
    )
    assert sync(source, f"{lake}/") == (2, 0, 3, 2)

    source.run("ALTER TABLE t ADD COLUMN n int; UPDATE t SET n = 1 WHERE id = 2")
    assert sync(source, f"{lake}/", "--max-deletes", 0) == (0, 2, 0, 2)
    source.run("UPDATE t SET s = 'z' WHERE id > 1")
    assert sync(source, f"{lake}/", "--key", "id") == (0, 3, 0, 1)


def test_columns_and_layout_follow_the_source_and_load_times_are_not_compared(shop, lake):
    sync(shop, f"{lake}/", "--loaded-at")
    assert sync(shop, f"{lake}/", "--loaded-at") == (0, 0, 0, 10)
    for type_ in ["bigint", "text"]:
        shop.run(f"CREATE OR REPLACE TABLE t AS SELECT id::{type_} AS id, country FROM t")
        assert sync(shop, f"{lake}/", "--key", "id", "--partition-by", "country") == (0, 0, 0, 10)
    assert {str(pq.read_schema(path).remove_metadata()) for path in lake.glob("t/**/*.parquet")} == {
        "id: string"
    }

    shop.run("DELETE FROM t")
    assert sync(shop, f"{lake}/") == (0, 0, 10, 0)
    assert ids(lake / "t/**/*.parquet") == []


@pytest.mark.parametrize("place", ["folder", "parquet"])
def test_a_damaged_table_is_replaced_unless_deletions_are_limited(shop, tmp_path, place):
    name, _, pattern = PLACES[place]
    job = [shop, f"{tmp_path}/{name}", "--table", "t", "--mode", "sync"]
    copy(*job)
    next(tmp_path.glob(pattern)).write_bytes(b"damaged")

    assert "--max-deletes 100%" in fail("copy", *job, "--max-deletes", 1000)
    assert "could not be compared" in notices(copy(*job, "--max-deletes", "100%"))
    assert ids(tmp_path / pattern) == list(range(10))


def test_standard_output_takes_no_sync(shop):
    assert "not possible" in fail("copy", shop, "-", "--table", "t", "--mode", "sync", code=2)


@pytest.mark.slow
@pytest.mark.parametrize("mode", [["sync", "--key", "id"], ["append", "--cursor", "id"]], ids=lambda m: m[0])
def test_comparing_many_rows_stays_within_the_memory_limit(tmp_path, lake, mode):
    def job(rows):
        duckdb.sql(f"COPY (SELECT range AS id FROM range({rows})) TO '{tmp_path}/t.parquet'")
        return tmp_path / "t.parquet", f"{lake}/", "--memory-limit", "128MiB", "--mode", *mode

    copy(*job(6_000_000))
    assert peak_memory("copy", *job(6_000_005)) < 200 << 20
    found = duckdb.sql(f"SELECT count(*), count(DISTINCT id) FROM '{lake}/t/*.parquet'").fetchone()
    assert found == (6_000_005, 6_000_005)

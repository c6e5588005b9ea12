"""Values that compare equal stay distinct once DuckDB has compressed them into the file."""

import math

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.command import copy, fail, succeed
from support.embedded import duckdb_file

PATTERNS = {
    "first": lambda i: -0.0 if i == 0 else 0.0,
    "others": lambda i: 0.0 if i == 0 else None if i % 7 == 0 else -0.0,
    "runs": lambda i: [0.0, -0.0, 1.5][i // 1000 % 3],
    "extremes": lambda i: [math.nan, math.inf][i % 2],
    "nan": lambda i: math.nan,
}


def floats(ids):
    columns = {"id": pa.array(ids, pa.int64())}
    for name, value_of in PATTERNS.items():
        values = [value_of(i) for i in ids]
        columns[f"{name}_32"] = pa.array(values, pa.float32())
        columns[f"{name}_64"] = pa.array(values, pa.float64())
    first = [PATTERNS["first"](i) for i in ids]
    columns["list"] = pa.array([[value, 0.0] for value in first])
    columns["struct"] = pa.array([{"x": value} for value in first])
    columns["map"] = pa.array([[("k", value)] for value in first], pa.map_(pa.string(), pa.float64()))
    return pa.table(columns)


def assert_stored(path, expected, table="t"):
    """Text tells the zeros apart."""
    as_text = "SELECT COLUMNS(*)::VARCHAR FROM"
    with duckdb.connect(path, read_only=True) as connection:
        connection.register("expected", expected)
        for one, other in [(table, "expected"), ("expected", table)]:
            assert connection.sql(f"{as_text} {one} EXCEPT ALL {as_text} {other} LIMIT 1").fetchall() == []


@pytest.mark.parametrize("rows", [4, 130_000])
def test_zeros_keep_their_signs_in_a_new_table(tmp_path, rows):
    source, warehouse, expected = tmp_path / "t.parquet", tmp_path / "w.duckdb", floats(range(rows))
    pq.write_table(expected, source)
    copy(source, warehouse, "--into", "t", "--verify")
    succeed("sql", warehouse, "CREATE TABLE derived AS FROM t")
    assert_stored(warehouse, expected)
    assert_stored(warehouse, expected, "derived")


@pytest.mark.parametrize("mode", ["append", "merge"])
def test_zeros_keep_their_signs_as_rows_are_added(tmp_path, mode):
    source, warehouse = tmp_path / "t.parquet", tmp_path / "w.duckdb"
    options = ["--key", "id"] if mode == "merge" else []
    for rows in (1, 4, 4, 3500, 3500):
        pq.write_table(floats(range(rows)), source)
        copy(source, warehouse, "--into", "t", "--mode", mode, "--cursor", "id", *options)
        assert_stored(warehouse, floats(range(rows)))


def test_zeros_keep_their_signs_in_a_column_that_asks_for_runs(tmp_path):
    source, expected = tmp_path / "t.parquet", pa.table({"x": [-0.0, 0.0, 0.0, 2.0]})
    warehouse = duckdb_file(tmp_path / "w.duckdb", "CREATE TABLE t (x DOUBLE USING COMPRESSION rle)")
    pq.write_table(expected, source)
    copy(source, warehouse, "--into", "t", "--mode", "append")
    assert_stored(warehouse, expected)


def test_verify_tells_the_zeros_apart(tmp_path):
    warehouse = duckdb_file(tmp_path / "w.duckdb", "CREATE TABLE t AS SELECT 0.0::DOUBLE AS x")
    pq.write_table(pa.table({"x": [-0.0]}), tmp_path / "t.parquet")
    fail("verify", tmp_path / "t.parquet", warehouse, "--into", "t")
    pq.write_table(pa.table({"x": [0.0]}), tmp_path / "t.parquet")
    succeed("verify", tmp_path / "t.parquet", warehouse, "--into", "t")


def test_equal_intervals_and_texts_stay_as_they_are(tmp_path):
    query = """SELECT ['1 month', '30 days', '720 hours'][i % 3 + 1]::INTERVAL AS length,
               ['a', 'A', 'a ', 'a' || chr(0)][i % 4 + 1] AS s,
               ['', NULL][i % 2 + 1] AS e FROM range(5000) AS r(i)"""
    copy(":memory:", tmp_path / "w.duckdb", "--query", query, "--into", "t")
    assert_stored(tmp_path / "w.duckdb", duckdb.sql(query).to_arrow_table())

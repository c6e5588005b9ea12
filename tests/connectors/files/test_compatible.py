"""--compatible. test_spark.py has Spark's part of the proof."""

import json
from datetime import datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from connectors.files.hard_values import BECOME_TEXT, FINER, PARTITIONS, ROWS, TABLE, UUID
from support.command import copy, fail, notices, run, succeed
from support.embedded import duckdb_types
from support.readers import READERS, in_pandas, in_polars

EVENTS = f"CREATE TABLE t AS SELECT 1 AS id, UUID '{UUID}' AS u, TIME '01:02:03' AS clock, 1 AS k"
NEXT = "INSERT INTO t (id, u, clock, k) SELECT id + 1, u, clock, k + 1 FROM t ORDER BY id DESC LIMIT 1"


def types_of(column, folder):
    return {str(pq.read_schema(file).field(column).type) for file in folder.rglob("*.parquet")}


def test_every_reader_gets_every_value(source, lake, tmp_path):
    source.run(TABLE)
    load = ["--table", "t", "--compatible"]
    said = notices(copy(source, f"{lake}/", *load, "--verify"))
    copy(source, f"{lake}/", *load, "--into", "parted", "--partition-by", ",".join(PARTITIONS))
    copy(source, tmp_path / "one.parquet", *load)
    with (tmp_path / "piped.parquet").open("wb") as out:
        fitting = ["--select", "id, uuid, clock, nanos, i64", "--format", "parquet"]
        assert run("copy", source, "-", *load, *fitting, stdout=out).returncode == 0

    for read in READERS:
        for path in (f"{lake}/t/", f"{lake}/parted/", tmp_path / "one.parquet"):
            assert read(path) == ROWS, (read.__name__, path)
        piped = read(tmp_path / "piped.parquet")
        assert piped == [{name: row[name] for name in piped[0]} for row in ROWS]
    assert [line.split()[1] for line in said.splitlines()] == BECOME_TEXT
    stored = str(pq.ParquetFile(tmp_path / "one.parquet").schema)
    assert not [word for word in ("UUID", "JSON", "Time(", "nanosec", "isSigned=false") if word in stored]
    for place in ([f"{lake}/"], [f"{lake}/", "--into", "parted"], [tmp_path / "one.parquet"]):
        assert "equal" in succeed("verify", source, *place, "--table", "t")


def test_it_is_read_back_as_stored_unless_types_are_named(source, lake, tmp_path):
    source.run(EVENTS)
    back = tmp_path / "back.duckdb"
    copy(source, f"{lake}/", "--table", "t", "--compatible")
    copy(lake / "t", back)
    copy(lake / "t", back, "--into", "named", "--custom-schema", "u uuid, clock time")

    assert duckdb_types(back, "t")["u"] == "VARCHAR"
    assert source.run(f"ATTACH '{back}'; FROM back.named") == source.run("FROM t")


def test_an_unfit_value_follows_the_option_and_never_loses_a_digit(source, lake):
    source.run(
        "CREATE TABLE t AS SELECT 1 AS id, TIMESTAMP_NS '2024-01-01' AS seen, DATE '2024-01-01' AS day"
    )
    load = [source, f"{lake}/", "--table", "t"]
    copy(*load, "--compatible")
    source.run(f"INSERT INTO t VALUES (2, '{FINER}', NULL), (3, NULL, '10000-01-01')")

    assert f"seen holds '{FINER}'" in fail("copy", *load, "--mode", "append", "--where", "id = 2")
    assert "compatible Parquet cannot hold" in fail("copy", *load, "--mode", "append", "--where", "id = 3")
    said = notices(copy(*load, "--mode", "replace", "--on-unfit", "null"))

    assert said.count("1 unfit value") == 2
    assert [row["seen"] for row in in_polars(lake / "t")] == [datetime(2024, 1, 1), None, None]
    assert "equal" in succeed("verify", *load, "--on-unfit", "null")
    assert run("verify", *load).returncode == 1


def test_an_interval_keeps_its_nanoseconds(lake, tmp_path):
    pq.write_table(pa.table({"id": [1], "span": pa.array([1001], pa.duration("ns"))}), tmp_path / "t.parquet")
    assert "span is copied as text" in notices(copy(tmp_path / "t.parquet", f"{lake}/", "--compatible"))
    assert in_polars(lake / "t")[0]["span"] == "P0M0DT0.000001001S"


@pytest.mark.parametrize(
    ("first", "nightly"),
    [
        ("--compatible", "--mode append --cursor id"),
        ("--compatible", "--mode sync"),
        ("--compatible", "--mode replace"),
        ("--compatible", "--mode replace-partitions --partition-by k"),
        ("--ddl athena", "--mode replace --ddl athena"),
    ],
)
def test_a_table_stays_compatible_with_the_option_or_without(source, lake, first, nightly):
    source.run(EVENTS)
    load = [source, f"{lake}/", "--table", "t", *nightly.split()]
    copy(*load, *([] if first in nightly else first.split()))
    for night, options in enumerate([[], ["--compatible"], []]):
        source.run(f"{NEXT}; ALTER TABLE t ADD new{night} TIME DEFAULT NULL")
        assert "Spark" not in notices(copy(*load, *options))
        assert types_of("u", lake) == types_of(f"new{night}", lake) == {"string"}
    assert [(row["id"], row["u"]) for row in in_polars(lake / "t")] == [(i, UUID) for i in range(1, 5)]


def test_a_table_that_was_made_without_it_keeps_its_types(source, lake):
    source.run(EVENTS)
    load = [source, f"{lake}/", "--table", "t"]
    said = notices(copy(*load))
    assert "Spark cannot open these files, because of the columns u (UUID), clock (TIME)" in said
    assert "--compatible" in said

    for mode in ("append", "replace"):
        [table] = copy(*load, "--mode", mode, "--ddl", "spark")["tables"]
        assert "`u` BINARY,\n  `clock` BIGINT" in table["ddl"]
    assert "keeps have the columns u (UUID), clock" in fail("copy", *load, "--mode", "append", "--compatible")
    assert types_of("clock", lake) == {"time64[us]"}

    [table] = copy(*load, "--mode", "replace", "--compatible", "--ddl", "spark")["tables"]
    assert "`u` STRING,\n  `clock` STRING" in table["ddl"]
    assert types_of("clock", lake) == {"string"}


def test_a_table_whose_types_allow_it_becomes_compatible(source, lake):
    source.run(EVENTS)
    load = [source, f"{lake}/", "--table", "t", "--mode", "append"]
    copy(*load, "--select", "id")
    copy(*load, "--select", "id", "--compatible")
    copy(*load)
    assert types_of("u", lake) == {"string"}


def test_pandas_gets_the_long_integers_of_a_table_that_became_compatible(lake):
    load = [":memory:", f"{lake}/", "--into", "t", "--mode", "append", "--query"]
    copy(*load, f"SELECT 1 AS id, {2**53 + 1} AS n")
    assert "rewrote 1 file" in notices(copy(*load, "SELECT 2 AS id, NULL::BIGINT AS n", "--compatible"))
    assert notices(copy(*load, "SELECT 3 AS id, 0::BIGINT AS n", "--compatible")) == ""
    assert [row["n"] for row in in_pandas(lake / "t")] == [2**53 + 1, None, 0]


def test_a_sync_of_new_files_starts_again_when_it_gets_the_option(source, lake, tmp_path):
    (tmp_path / "t").mkdir()
    source.run(f"{EVENTS}; COPY t TO '{tmp_path}/t/1.parquet'")
    load = [f"{tmp_path}/t/", f"{lake}/", "--mode", "sync", "--new-files"]
    copy(*load)
    for number, options in [(2, ["--compatible"]), (3, [])]:
        source.run(f"{NEXT}; COPY (FROM t WHERE id = {number}) TO '{tmp_path}/t/{number}.parquet'")
        copy(*load, *options)
        assert types_of("u", lake) == {"string"}
    assert [row["u"] for row in in_polars(lake / "t")] == [UUID] * 3


def test_the_summary_names_nested_columns_and_no_partition(source, lake, tmp_path):
    source.run(f"{EVENTS}; ALTER TABLE t ADD deep STRUCT(seen TIMESTAMP_NS)[]")
    said = notices(copy(source, f"{lake}/", "--table", "t", "--partition-by", "u, clock"))
    assert "because of the column deep (STRUCT(seen TIMESTAMP_NS)[]);" in said
    assert "u (UUID)" in notices(copy(source, tmp_path / "t.parquet", "--table", "t"))
    assert notices(copy(source, tmp_path / "t.csv", "--table", "t")) == ""


def test_names_that_differ_only_in_case(lake, tmp_path):
    file = tmp_path / "t.parquet"
    pq.write_table(pa.table({"id": [1], "a": [2], "A": [3]}), file)
    assert "a (only case tells it from another)" in notices(copy(file, f"{lake}/"))
    assert "same name in compatible Parquet" in fail("copy", file, f"{lake}/", "--into", "u", "--compatible")

    pq.write_table(pa.table({"id": [1], "s": [{"a": 2, "A": 3}]}), file)
    copy(file, f"{lake}/", "--into", "u", "--compatible")
    assert json.loads(in_polars(lake / "u")[0]["s"]) == {"a": 2, "A": 3}


def test_partitions_that_readers_would_change(source, lake):
    source.run(f"CREATE TABLE t AS SELECT 1 AS id, '' AS k, 1234567890123456.5 AS n, '{FINER}' AS seen")
    load = [source, f"{lake}/", "--table", "t", "--compatible", "--partition-by"]
    assert "k_folder=NULLIF(k, '')" in fail("copy", *load, "k")
    said = notices(copy(*load, "n, seen, k_folder=NULLIF(k, '')"))
    assert "n holds 1234567890123456.5, which readers" in said
    assert f"seen holds {FINER}, which readers" in said
    assert "k_folder is NULL in every partition" in said


def test_it_is_set_for_one_table_of_a_job_and_in_a_pipeline(source, lake, tmp_path):
    source.run(f"{EVENTS}; CREATE TABLE plain AS FROM t")
    (tmp_path / "job.yaml").write_text("tables: {t: {compatible: true}, plain: {}}")
    copy(source, f"{lake}/", "--config", tmp_path / "job.yaml")
    task = {"copy>": str(source), "destination": f"{lake}/", "table": "t", "into": "p", "compatible": True}
    (tmp_path / "w.dig").write_text(json.dumps({"+load": task}))
    succeed("run", "w.dig", "--history", "history.sqlite", cwd=tmp_path)

    found = [types_of("clock", lake / name) for name in ("t", "plain", "p")]
    assert found == [{"string"}, {"time64[us]"}, {"string"}]


def test_in_s3(source, s3):
    source.run(EVENTS)
    load = [source, s3.url, "--table", "t", "--mode", "append"]
    copy(*load, "--compatible", env=s3.env)
    copy(*load, env=s3.env)
    assert pq.read_table("t", filesystem=s3.files)["u"].to_pylist() == [UUID] * 2


@pytest.mark.parametrize("name", ["t.csv", "w.duckdb"])
def test_it_is_only_for_parquet(sales, tmp_path, name):
    assert "--compatible" in fail("copy", sales, tmp_path / name, "--table", "sales", "--compatible", code=2)

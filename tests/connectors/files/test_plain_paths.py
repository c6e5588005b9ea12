"""A table's folder opens by its plain path, and keeps its record. test_spark.py has Spark's part."""

import json
import random
import shutil

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.command import copy, fail, notices, status
from support.files import ids, record_in, tree
from support.readers import READERS, ids_in_every_reader, in_pandas, in_polars

ALL = [1, 2, 3, 4, 5, 6]
INCREMENT = ["--table", "sales", "--mode", "append", "--cursor", "id", "--partition-by", "country"]
ADD_ROW = "INSERT INTO sales VALUES (7, DATE '2024-01-04', 'JP')"


def record_of(table):
    return sorted((table / ".headrace-record").iterdir())


def test_every_kind_of_table_opens(sales, lake, tmp_path):
    (tmp_path / "job.yaml").write_text("""
        defaults: {mode: replace}
        tables:
          plain: {query: FROM sales}
          parted: {query: FROM sales, partition_by: 'country, day'}
          increments: {query: FROM sales, mode: append, cursor: id}
          synced: {query: FROM sales, mode: sync}
          empty: {query: FROM sales WHERE false, partition_by: country}
          csv: {query: FROM sales, format: csv, partition_by: country}
          jsonl: {query: FROM sales, format: jsonl, mode: append, cursor: id}
    """)
    copy(sales, f"{lake}/", "--config", tmp_path / "job.yaml")
    sales.run(ADD_ROW)
    copy(sales, f"{lake}/", "--config", tmp_path / "job.yaml")

    for name in ("plain", "parted", "increments", "synced"):
        assert ids_in_every_reader(lake / name) == [*ALL, 7], name
    assert ids_in_every_reader(lake / "empty") == []
    assert sorted(pl.scan_csv(f"{lake}/csv/").collect()["id"]) == [*ALL, 7]
    assert sorted(pl.read_ndjson(f"{lake}/jsonl/")["id"]) == [*ALL, 7]
    assert duckdb.sql(f"SELECT sum(id) FROM read_csv('{lake}/csv/')").fetchall() == [(28,)]
    assert duckdb.sql(f"SELECT sum(id) FROM read_json('{lake}/jsonl/**/*.jsonl')").fetchall() == [(28,)]


def test_null_partitions_open(sales, lake):
    sales.run("UPDATE sales SET country = NULL WHERE id = 1")
    layout = ["--partition-by", "country, n=nullif(id % 3, 2)"]
    assert notices(copy(sales, f"{lake}/", "--table", "sales", *layout)) == ""
    expected = sales.run("SELECT country, nullif(id % 3, 2) FROM sales ORDER BY id")
    for read in READERS:
        assert [(row["country"], row["n"]) for row in read(f"{lake}/sales/")] == expected


def test_a_table_in_s3_opens_and_goes_on(sales, s3):
    copy(sales, s3.url, *INCREMENT, env=s3.env)
    sales.run(ADD_ROW)
    copy(sales, s3.url, *INCREMENT, env=s3.env)

    login = {
        name.lower(): s3.env[name] for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_REGION")
    }
    server = login | {"aws_endpoint_url": s3.env["AWS_ENDPOINT_URL"], "aws_allow_http": "true"}
    rows = in_polars(f"{s3.url}sales/", storage_options=server, credential_provider=None)
    assert [row["id"] for row in rows] == [*ALL, 7]
    assert [row["id"] for row in in_pandas("sales", filesystem=s3.files)] == [*ALL, 7]
    generations = {key.split("-")[2] for key in s3.objects() if key.startswith("sales/.headrace-record/")}
    assert len(generations) == 1


def test_the_record_goes_with_a_copy_of_the_folder(sales, lake, tmp_path):
    """The second copy is laid over the first, and leaves the earlier record beside the later one."""
    other = tmp_path / "other"
    for change in ("SELECT 1", ADD_ROW):
        sales.run(change)
        copy(sales, f"{lake}/", *INCREMENT)
        shutil.copytree(lake / "sales", other / "sales", dirs_exist_ok=True)
        copied, original = (status(f"{folder}/")["sales"] for folder in (other, lake))
        assert (copied["position"], copied["loaded_at"]) == (original["position"], original["loaded_at"])

    copy(sales, f"{other}/", *INCREMENT)
    assert ids_in_every_reader(other / "sales") == [*ALL, 7]
    assert len({path.name.split("-")[1] for path in record_of(other / "sales")}) == 1
    assert json.loads(record_in(other / "sales"))["partition_by"] == ["country"]


def lose_a_name(names):
    names[0].unlink()


def change_a_letter(names):
    name = names[0].name
    names[0].rename(names[0].with_name(name[:-9] + ("a" if name[-9] != "a" else "b") + name[-8:]))


def raise_the_version(names):
    for path in names:
        path.rename(path.with_name("v2" + path.name[2:]))


@pytest.mark.parametrize(
    ("damage", "cause"),
    [(lose_a_name, "files are missing"), (change_a_letter, "damaged"), (raise_the_version, "version is 2")],
)
def test_a_record_that_is_not_whole_is_refused(sales, lake, tmp_path, damage, cause):
    copy(sales, f"{lake}/", *INCREMENT)
    damage(record_of(lake / "sales"))
    before = tree(lake)
    assert cause in fail("copy", sales, f"{lake}/", *INCREMENT)
    assert cause in fail("copy", lake / "sales", tmp_path / "back.csv")
    assert tree(lake) == before


def test_a_record_too_large_for_names_is_kept_in_its_file(lake, tmp_path):
    name = random.Random(1).randbytes(400_000).hex()
    pq.write_table(pa.table({"id": [1], "k": [2], name: [3]}), tmp_path / "t.parquet")
    load = [tmp_path / "t.parquet", f"{lake}/", "--partition-by", "k", "--mode"]
    copy(*load, "append", "--select", "id, k")

    assert "**/part-*" in notices(copy(*load, "append"))
    assert not (lake / "t/.headrace-record").exists()
    assert pl.read_parquet(f"{lake}/t/**/part-*")["id"].to_list() == ids(lake / "t") == [1, 1]

    copy(*load, "replace", "--select", "id, k")
    assert ids_in_every_reader(lake / "t") == [1]


@pytest.mark.parametrize("layout", [[], ["--partition-by", "country"], ["--format", "csv"]])
def test_older_files_beside_a_newer_record_lose_no_rows(sales, lake, layout):
    load = [sales, f"{lake}/", "--table", "sales", "--mode", "append", "--cursor", "id", *layout]
    copy(*load)
    backup = set(lake.rglob("part-*"))
    sales.run("INSERT INTO sales SELECT id + 6, day, country FROM sales")
    copy(*load)
    for file in set(lake.rglob("part-*")) - backup:
        file.unlink()

    assert "the files of the table's last load are gone" in notices(copy(*load))
    assert "are gone" not in notices(copy(*load))
    assert sorted(
        duckdb.sql(
            f"SELECT id FROM '{lake}/sales/**/part-*.{'csv' if 'csv' in layout else 'parquet'}'"
        ).fetchall()
    ) == [(i,) for i in range(1, 13)]


def test_old_partitions_that_were_removed_stay_away(sales, lake):
    load = [
        sales,
        f"{lake}/",
        "--table",
        "sales",
        "--mode",
        "append",
        "--cursor",
        "id",
        "--partition-by",
        "day",
    ]
    copy(*load)
    shutil.rmtree(lake / "sales/day=2024-01-01")
    sales.run(ADD_ROW)
    assert notices(copy(*load)) == ""
    assert ids_in_every_reader(lake / "sales") == [4, 5, 6, 7]


def test_partitions_keep_their_types_when_the_record_is_lost(source, lake):
    source.run("CREATE TABLE t AS SELECT i AS id, i AS month FROM range(1, 13) AS months(i)")
    load = [source, f"{lake}/", "--table", "t", "--partition-by", "month", "--mode", "replace-partitions"]
    copy(*load)
    shutil.rmtree(lake / "t/.headrace-record")
    (lake / "t/.headrace-table").unlink()
    copy(*load, "--where", "month = 2", "--replace-where", "month BETWEEN '1' AND '3'")
    assert ids_in_every_reader(lake / "t") == [2, *range(4, 13)]


@pytest.mark.parametrize(
    ("theirs", "value", "ours"),
    [
        ("01", "1", "1"),
        ("True", "true", "true"),
        ("2024-01-01 10%3A00%3A00.000000", "TIMESTAMP '2024-01-01 10:00:00'", "2024-01-01 10%3A00%3A00"),
    ],
)
def test_another_spelling_of_a_partition_does_not_double_its_rows(lake, theirs, value, ours):
    folder = lake / f"t/k={theirs}"
    folder.mkdir(parents=True)
    pq.write_table(pa.table({"id": [1]}), folder / "0.parquet")
    load = [":memory:", f"{lake}/", "--into", "t", "--partition-by", "k", "--mode", "replace-partitions"]
    load += ["--query", f"SELECT 2::BIGINT AS id, {value} AS k"]
    assert f"rows for k={ours} would not replace those in k={theirs}" in fail("copy", *load)
    assert "k is text, so cast it" in fail("copy", *load, "--replace-where", "k > 0", code=2)
    folder.rename(lake / f"t/k={ours}")
    copy(*load)
    assert ids_in_every_reader(lake / "t") == [2]


def test_the_summary_names_a_partition_column_that_readers_rename(lake):
    load = [
        ":memory:",
        f"{lake}/",
        "--into",
        "t",
        "--query",
        """SELECT 1 AS id, 2 AS "store #", 3 AS "a b" """,
    ]
    said = notices(copy(*load, "--partition-by", '"store #", "a b"'))
    assert said.startswith("DuckDB and Polars call column store # as its folders do, store %23;")
    assert "a b" not in said
    assert in_polars(lake / "t") == [{"id": 1, "store %23": 2, "a b": 3}]

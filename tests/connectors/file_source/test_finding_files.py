"""Folders, patterns and partitions that other programs wrote."""

import json
from datetime import date, datetime
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import command


def parquet(columns, **options):
    stream = pa.BufferOutputStream()
    pq.write_table(pa.table(columns), stream, **options)
    return stream.getvalue().to_pybytes()


def test_a_folder_of_tables(save, read, tmp_path):
    save("lake/orders/2024/01/a.parquet", parquet({"id": [1]}))
    save("lake/users/a.csv", "name\nx\n")
    save("lake/rates.csv", "rate\n2\n")
    save("lake/_temporary/a.csv", "junk\n1\n")
    lake = tmp_path / "lake"
    listed = json.loads(command.succeed("tables", lake, "--format", "json"))
    assert sorted(table["name"] for table in listed) == ["orders", "rates", "users"]
    assert "--table" in read.refusal(lake, code=2)
    assert "did you mean orders" in read.refusal(lake, "--table", "order")
    command.copy(lake, tmp_path / "w.duckdb", "--table", "*")
    with duckdb.connect(tmp_path / "w.duckdb") as warehouse:
        assert warehouse.sql("FROM orders, users, rates").fetchall() == [(1, "x", 2)]


def test_a_table_whose_files_have_no_extension_is_not_passed_over(save, tmp_path):
    save("lake/orders/a.parquet", parquet({"id": [1]}))
    save("lake/users/000000_0", parquet({"id": [2]}))
    save("lake/notes/todo.md", "words")
    arguments = [tmp_path / "lake", tmp_path / "w.duckdb", "--table", "*", "--mode", "replace"]
    assert "--source-format" in command.fail("copy", *arguments)
    summary = command.copy(*arguments, "--source-format", "parquet")
    assert sorted(table["name"] for table in summary["tables"]) == ["orders", "users"]


def test_partitions_become_columns_and_hidden_files_are_not_data(save, read, tmp_path):
    save("t/day=2024-01-01/code=007/_n=1/a.csv", "id\n1\n")
    save("t/day=__HIVE_DEFAULT_PARTITION__/code=a%2Fb/_n=2/a.csv", "id\n2\n")
    for hidden in ["_SUCCESS", "_temporary/a.csv", "day=2024-01-01/.a.csv", "day=2024-01-01/_a.csv"]:
        save(f"t/{hidden}", "id\n9\n")
    save("t/README.md", "words")
    assert read.columns(tmp_path / "t") == {
        "id": [1, 2],
        "day": [date(2024, 1, 1), None],
        "code": ["007", "a/b"],
        "_n": [1, 2],
    }
    assert "README.md" in read.notices


@pytest.mark.parametrize(
    ("pattern", "ids"),
    [
        ("in/x_*.csv", [1, 2]),
        ("in/x_[2-9].csv", [2]),
        ("in/*/*.csv", [4]),
        ("in/**/x_?.csv", [1, 2, 4]),
        ("in/o*", [4]),
    ],
)
def test_patterns(save, read, tmp_path, pattern, ids):
    for number, name in enumerate(["x_1", "x_2", "y", "old/x_1"], start=1):
        save(f"in/{name}.csv", f"id\n{number}\n")
    assert sorted(read.columns(pattern, cwd=tmp_path)["id"]) == ids


def test_nothing_to_read_is_an_error(save, read, tmp_path):
    save("marks/_SUCCESS", "")
    assert "does not exist" in read.refusal(tmp_path / "none.csv")
    assert "does not exist" in read.refusal(f"{tmp_path}/none/")
    assert "no data file matches" in read.refusal(tmp_path / "*.parquet")
    assert "holds no data files" in read.refusal(tmp_path / "marks")


def test_formats_are_never_guessed(save, read, tmp_path):
    save("bare/000_0", parquet({"id": [1]}))
    save("both/a.csv", "id\n2\n")
    save("both/b.jsonl", '{"id": 3}')
    assert "--source-format" in read.refusal(tmp_path / "bare")
    assert "--source-format" in read.refusal(tmp_path / "both")
    assert read.columns(tmp_path / "bare", "--source-format", "parquet") == {"id": [1]}
    assert read.columns(tmp_path / "both", "--source-format", "jsonl") == {"id": [3]}


@pytest.mark.parametrize("log", ["_delta_log/0.json", "metadata/v1.metadata.json"])
def test_tables_with_a_log_are_refused(save, read, tmp_path, log):
    save("lake/t/data/a.parquet", parquet({"id": [1]}))
    save(f"lake/t/{log}", "{}")
    assert "whose log decides" in read.refusal(tmp_path / "lake/t")
    assert "whose log decides" in read.refusal(tmp_path / "lake", "--table", "t")


def test_columns_are_united_by_name(save, read, tmp_path):
    save("t/1.parquet", parquet({"id": pa.array([1], pa.int32()), "sum": [Decimal("10.5")]}))
    save("t/2.parquet", parquet({"note": ["x"], "sum": [Decimal("0.125")], "id": [2**40]}))
    assert read.columns(tmp_path / "t") == {
        "id": [1, 2**40],
        "sum": [Decimal("10.5"), Decimal("0.125")],
        "note": [None, "x"],
    }
    assert "column note is missing from 1 file" in read.notices


def test_unrelated_files_are_not_taken_for_one_table(save, read, tmp_path):
    save("export/orders.csv", "id,total\n1,5\n")
    save("export/users.csv", "id,name\n2,x\n")
    folder = tmp_path / "export"
    assert "--source-unite" in read.refusal(folder)
    assert read.columns(folder, "--table", "users") == {"id": [2], "name": ["x"]}
    assert read.columns(folder, "--source-unite") == {"id": [1, 2], "total": [5, None], "name": [None, "x"]}


def test_damaged_parquet(save, read):
    whole = parquet({"id": range(1000)}, write_page_checksum=True, compression="none", use_dictionary=False)
    assert "t.parquet" in read.refusal(save("t.parquet", whole[:-20]))
    assert "t.parquet" in read.refusal(save("t.parquet", b""))
    assert "checksum" in read.refusal(save("t.parquet", whole[:500] + b"\xff" + whole[501:]))


@pytest.mark.parametrize(
    "moments", [pa.array([datetime(9999, 12, 31), None]), pa.array([1], pa.timestamp("ns"))]
)
def test_old_timestamps_keep_their_years_and_their_digits(save, read, moments):
    path = save(
        "t.parquet", parquet({"at": moments}, use_deprecated_int96_timestamps=True, store_schema=False)
    )
    assert read.table(path)["at"].combine_chunks().equals(moments)


def test_many_files_are_read_in_parallel(save, read, tmp_path):
    for number in range(300):
        save(f"t/n={number}/a.csv", "v\nx\n")
    assert sorted(read.columns(tmp_path / "t", "--max-workers", 2)["n"]) == list(range(300))
    assert read.summary["tables"][0]["ranges"] > 1

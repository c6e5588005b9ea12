"""Folders whose Parquet files give one column different types, as pandas writes them."""

from datetime import UTC, date, datetime
from decimal import Decimal

import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import command
from support.geometry import point, write_geoparquet

BIG = 2**53 + 1
FAR = datetime(9999, 12, 31)
NOON = datetime(2024, 1, 31, 12)
FINE = pd.Timestamp("2024-01-31 12:00:00.000000001")


def nanos(value):
    return pa.array([value], pa.timestamp("ns"))


# A column's value in each file, the type that it gets, and the values if they look different in that type.
CASES = {
    "none_int": ([None], [1], "int64"),
    "bool_none": ([True], [None], "bool"),
    "none_list": ([None], [[1]], "list<element: int64>"),
    "gaps_time": (pa.array([None], pa.float64()), [NOON], "timestamp[us]"),
    "int_double": ([2**53], [0.5], "double"),
    "big_whole": ([BIG], [2.0], "int64"),
    "big_fraction": ([BIG], [0.5], "string", [str(BIG), "0.5"]),
    "printed_alike": ([1152921504606847000], [2.0**60], "string", ["1152921504606847000", str(2.0**60)]),
    "big_zero": ([BIG], [-0.0], "string", [str(BIG), "-0"]),
    "ns_us": (nanos(FINE), [NOON], "timestamp[ns]"),
    "ns_far": (nanos(NOON), [FAR], "timestamp[us]"),
    "ns_date": (nanos(FINE), [date(2024, 1, 1)], "timestamp[ns]", [FINE, datetime(2024, 1, 1)]),
    "zones": ([NOON], [NOON.replace(tzinfo=UTC)], "string", [str(NOON), f"{NOON}+00:00"]),
    "int_digits": ([7], ["007"], "string", ["7", "007"]),
    "int_bool": ([1], [True], "string", ["1", "true"]),
    "decimal_double": ([Decimal("1.50")], [0.25], "string", ["1.50", "0.25"]),
    "text_bytes": (["a"], [b"\xff"], "binary", [b"a", b"\xff"]),
    "lists": ([[1, None]], [[0.5]], "list<element: double>"),
    "empty_list": ([[]], [[NOON]], "list<element: timestamp[us]>"),
    "structs": (
        [{"a": None, "b": 1, "c": "x"}],
        [{"b": 0.5, "a": [True]}],
        "struct<a: list<element: bool>, b: double, c: string>",
        [{"a": None, "b": 1, "c": "x"}, {"a": [True], "b": 0.5, "c": None}],
    ),
    "maps": (
        pa.array([[("k", 1)]], pa.map_(pa.string(), pa.int64())),
        pa.array([[("k", 0.5)]], pa.map_(pa.string(), pa.float64())),
        "map<string, double ('maps')>",
    ),
}


def write(folder, *files):
    folder.mkdir(exist_ok=True)
    for columns in files:
        pq.write_table(pa.table(columns), folder / f"{len(list(folder.iterdir()))}.parquet")
    return folder


@pytest.fixture
def folder(tmp_path):
    return write(tmp_path / "t", *({name: case[i] for name, case in CASES.items()} for i in (0, 1)))


def test_each_column_takes_a_type_that_holds_all_its_values(folder, read):
    table = read.table(folder, "--max-workers", 1)
    assert {field.name: str(field.type) for field in table.schema} == {n: c[2] for n, c in CASES.items()}
    assert table.to_pydict() == {
        name: values[0] if values else pa.array(first).to_pylist() + pa.array(second).to_pylist()
        for name, (first, second, _, *values) in CASES.items()
    }
    assert "column int_double is BIGINT or DOUBLE from file to file, and is read as DOUBLE" in read.notices
    assert read.columns(folder, "--select", "none_int + big_whole AS n", "--where", "int_double < 1") == {
        "n": [3]
    }


def test_a_named_type_settles_any_conflict(folder, read):
    schema = "big_fraction decimal(20,1), decimal_double decimal(3,2), zones timestamptz, ns_far string"
    found = read.columns(folder, "--custom-schema", schema, "--max-workers", 1)
    assert found["big_fraction"] == [BIG, Decimal("0.5")]
    assert found["decimal_double"] == [Decimal("1.5"), Decimal("0.25")]
    assert found["zones"] == [NOON.replace(tzinfo=UTC)] * 2
    assert found["ns_far"] == [str(NOON), str(FAR)]
    assert "holds '0.5'" in read.refusal(folder, "--custom-schema", "int_double bigint")


def test_a_folder_that_pandas_wrote(tmp_path, read):
    (tmp_path / "t").mkdir()
    pd.DataFrame({"n": [1, 2], "note": [None, None], "day": [None, None]}).to_parquet(
        tmp_path / "t/1.parquet"
    )
    pd.DataFrame({"n": [3, None], "note": ["x", None], "day": [NOON, None]}).to_parquet(
        tmp_path / "t/2.parquet"
    )
    assert read.columns(tmp_path / "t", "--max-workers", 1) == {
        "n": [1, 2, 3, None],
        "note": [None, None, "x", None],
        "day": [None, None, NOON, None],
    }


def test_a_column_with_only_none_has_no_type_of_its_own(tmp_path, read):
    folder = write(tmp_path / "t", {"n": [1], "note": [None]})
    assert "untyped" in command.succeed("tables", folder, "t")
    assert read.table(folder).schema.field("note").type == pa.string()
    assert read.columns(folder, "--custom-schema", "note int", "--where", "note IS NULL") == {
        "n": [1],
        "note": [None],
    }


def test_new_files_keep_the_types_of_earlier_ones(tmp_path):
    database = tmp_path / "w.duckdb"
    for columns in ({"n": [1], "x": [0.5], "at": [NOON]}, {"n": [2.0], "x": [2], "at": [None]}):
        command.copy(write(tmp_path / "t", columns), database, "--mode", "append", "--new-files")
    with duckdb.connect(database) as connection:
        assert repr(connection.sql("FROM t ORDER BY n").fetchall()) == repr([(1, 0.5, NOON), (2, 2.0, None)])


def test_a_file_takes_the_types_of_the_table_where_pandas_had_gaps(tmp_path):
    path, database = tmp_path / "t.parquet", tmp_path / "w.duckdb"

    def append(n, x, at, day):
        pd.DataFrame({"n": n, "x": x, "at": at, "day": day}).to_parquet(path)
        return [path, database, "--mode", "append"]

    command.copy(*append([1], [0.5], [NOON], [NOON.date()]))
    command.copy(*append([2, None], [3, 4], [float("nan")] * 2, [None] * 2), "--verify")
    assert "column n is DOUBLE" in command.fail("copy", *append([2.5], [0.5], [NOON], [None]))
    assert "column x is BIGINT" in command.fail("copy", *append([1], [BIG], [NOON], [None]))
    with duckdb.connect(database) as connection:
        assert repr(connection.sql("FROM t ORDER BY x").fetchall()) == repr(
            [(1, 0.5, NOON, NOON.date()), (2, 3.0, None, None), (None, 4.0, None, None)]
        )


def test_a_geometry_beside_plain_bytes_is_not_dropped_in_silence(tmp_path, read):
    folder = write(tmp_path / "t", {"g": [point(1, 2)]})
    write_geoparquet(folder / "1.parquet", {"g": [point(3, 4)]}, g={})
    assert read.columns(folder, "--max-workers", 1) == {"g": [point(1, 2), point(3, 4)]}
    assert "column g is a geometry in only some files" in read.notices

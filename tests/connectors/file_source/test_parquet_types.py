"""Other programs' Parquet gives the values that they stored, or is refused by name."""

import json
from datetime import UTC, date, datetime, timedelta

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import command

LEGACY = {"org.apache.spark.version": "3.5.0", "org.apache.spark.legacyDateTime": ""}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "t.parquet"


def in_duckdb(path, columns="*"):
    """The rows of a copy of the file in DuckDB."""
    copied = path.with_suffix(".duckdb")
    command.copy(path, copied, "--mode", "replace", "--max-workers", 1)
    with duckdb.connect(copied) as database:
        return database.sql(f"SELECT {columns} FROM t").fetchall()


def write(path, array, footer=None, **options):
    pq.write_table(pa.table({"v": array}, metadata=footer), path, **options)


def test_a_timedelta_of_pandas(path):
    pd.DataFrame({"v": pd.to_timedelta(["90min", None, "-3 days 1us"])}).to_parquet(path)
    assert in_duckdb(path) == [(timedelta(minutes=90),), (None,), (-timedelta(days=3, microseconds=1),)]


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_durations(path, unit):
    spans = [timedelta(minutes=90), timedelta(days=-100_000 if unit == "ns" else -900_000, seconds=1), None]
    write(path, pa.array([spans], pa.list_(pa.duration(unit))))
    assert in_duckdb(path) == [(spans,)]


def test_intervals_of_duckdb(path):
    spans = "INTERVAL '14 months 3 days 90 minutes', INTERVAL '1000 hours', NULL"
    duckdb.sql(f"COPY (SELECT v, [v] AS l, {{'s': v}} AS s FROM unnest([{spans}]) t(v)) TO '{path}'")
    texts = "v::TEXT, l::TEXT, s::TEXT"
    assert in_duckdb(path, texts) == duckdb.sql(f"SELECT {texts} FROM '{path}'").fetchall()


@pytest.mark.parametrize(
    "documents",
    [
        [
            {"a": 1, "b": [1, "x", None, {"c": 1.5}]},
            {"a": "text", "z": True},
            {"b": [], "a": None},
            {},
            7,
            None,
        ],
        ["é\n" * 100, "", -(2**40), [[1], [2, 3]], False],
        [[1, 2, None], [], ["x"]],
        [{f"key {n}": "v" * (n % 60) for n in range(400)}, list(range(400)), "a", "b", "c"],
    ],
)
def test_variants_become_json(path, documents):
    texts = [None if document is None else json.dumps(document) for document in documents]
    duckdb.execute(f"COPY (SELECT unnest(?::TEXT[])::JSON::VARIANT AS v) TO '{path}'", [texts])
    found = in_duckdb(path, "v, typeof(v)")
    assert [(text and json.loads(text), kind) for text, kind in found] == [(d, "JSON") for d in documents]
    assert [text is None for text, _ in found] == [document is None for document in documents]


@pytest.mark.parametrize("others", ["", ", ('a'::VARIANT), ('b'::VARIANT)"])
def test_scalars_of_variants_keep_every_digit(path, others):
    scalars = {
        "1.50::DECIMAL(4,2)": "1.50",
        "-12345678901234567890.5::DECIMAL(30,1)": "-12345678901234567890.5",
        "(-3)::TINYINT": "-3",
        "0.1::FLOAT": "0.1",
        "DATE '2024-01-02'": '"2024-01-02"',
        "TIME '03:04:05.6'": '"03:04:05.6"',
        "TIMESTAMP_NS '2024-01-02 03:04:05.123456789'": '"2024-01-02 03:04:05.123456789"',
        "TIMESTAMPTZ '2024-01-02 03:00:00+02'": '"2024-01-02 01:00:00+00:00"',
        "'00112233-4455-6677-8899-aabbccddeeff'::UUID": '"00112233-4455-6677-8899-aabbccddeeff"',
        r"'\xFF'::BLOB": r'"\\xff"',
    }
    members = ", ".join(f"'k{n}': {sql}" for n, sql in enumerate(scalars))
    duckdb.sql(f"COPY (FROM (VALUES ({{{members}}}::VARIANT){others}) t(v)) TO '{path}'")
    expected = ",".join(f'"k{n}":{text}' for n, text in enumerate(scalars.values()))
    assert in_duckdb(path)[0] == (f"{{{expected}}}",)


def test_a_damaged_variant_is_refused(path, read):
    spark = {"org.apache.spark.sql.parquet.row.metadata": '{"fields": [{"name": "v", "type": "variant"}]}'}
    write(path, pa.array([{"value": b"\x0c\x07", "metadata": b"\x01\x00\x00"}]), spark)
    assert in_duckdb(path) == [("7",)]
    for value in [b"\x0c", b"\x03\x01\x09\x09", b"\x02\x01\x05\x00\x01\x00", b"\xfc"]:
        write(path, pa.array([{"value": value, "metadata": b"\x01\x00\x00"}]), spark)
        assert "column v: a VARIANT is damaged" in read.refusal(path)


@pytest.mark.parametrize(
    ("array", "values"),
    [
        (pa.array(np.array([0.1, 6e-8, -np.inf], np.float16)), [0.0999755859375, 2**-24, -np.inf]),
        (pa.array(["a", None, "a"]).dictionary_encode(), ["a", None, "a"]),
        (pa.ExtensionArray.from_storage(pa.bool8(), pa.array([0, 2, None], pa.int8())), [False, True, None]),
        (pa.array([[1, None], None, []], pa.list_view(pa.int8())), [[1, None], None, []]),
        (pa.array([["a"], ["b"]], pa.list_(pa.large_string(), 1)), [["a"], ["b"]]),
        (pa.FixedShapeTensorArray.from_numpy_ndarray(np.array([[1, 2]])), [[1, 2]]),
    ],
)
def test_arrows_own_types(path, read, array, values):
    write(path, array)
    assert [(type(value), value) for value in read.columns(path)["v"]] == [(type(v), v) for v in values]


def test_an_enum_is_text(path, read):
    write(path, pa.array(["red"]), store_schema=False)
    # The converted type UTF8, the name, and the logical type STRING become those of ENUM.
    path.write_bytes(path.read_bytes().replace(b"v\x25\x00\x4c\x1c", b"v\x25\x08\x4c\x4c"))
    assert pq.ParquetFile(path).schema.column(0).logical_type.type == "ENUM"
    assert read.columns(path) == {"v": ["red"]}

    path.write_bytes(path.read_bytes().replace(b"v\x25\x08\x4c\x4c", b"v\x25\x28\x4c\xdc"))
    assert "column v: its type is BSON" in read.refusal(path)


@pytest.mark.parametrize(
    ("values", "name"),
    [
        (pd.period_range("2024-01", periods=1, freq="M"), "pandas.period"),
        (pd.interval_range(0, 1), "pandas.interval"),
        (
            pd.arrays.ArrowExtensionArray(pa.FixedShapeTensorArray.from_numpy_ndarray(np.ones((1, 2, 2)))),
            "tensor",
        ),
    ],
)
def test_a_type_without_a_counterpart_is_refused_by_name(path, read, values, name):
    pd.DataFrame({"id": [1], "v": values}).to_parquet(path)
    message = read.refusal(path)
    assert "column v" in message
    assert name in message
    assert read.columns(path, "--select", "id") == {"id": [1]}


@pytest.mark.parametrize("footer", [LEGACY, {"org.apache.spark.version": "2.4.8"}])
def test_julian_dates_keep_their_names(path, footer):
    days = {
        -719164: date(1, 1, 1),
        -354221: date(1000, 3, 1),
        -141428: date(1582, 10, 4),
        0: date(1970, 1, 1),
    }
    write(path, pa.array([list(days)], pa.list_(pa.date32())), footer)
    assert in_duckdb(path) == [(list(days.values()),)]


def test_early_timestamps_need_the_writers_zone(path, read):
    instants = pa.timestamp("us", "UTC")
    early = pa.array([-719164 * 86_400 * 10**6 + 1], instants)
    write(path, early, LEGACY | {"org.apache.spark.timeZone": "UTC"})
    assert read.columns(path) == {"v": [datetime(1, 1, 1, 0, 0, 0, 1, UTC)]}

    in_paris = LEGACY | {"org.apache.spark.timeZone": "Europe/Paris"}
    write(path, early, in_paris)
    assert "legacy calendar" in read.refusal(path)
    write(path, pa.array([datetime(1900, 1, 1, tzinfo=UTC)], instants), in_paris)
    assert read.columns(path) == {"v": [datetime(1900, 1, 1, tzinfo=UTC)]}
    write(path, pa.array([datetime(1, 1, 1)]), in_paris)
    assert read.columns(path) == {"v": [datetime(1, 1, 1)]}


def test_far_int96_timestamps_outlast_being_adopted(save, tmp_path):
    (tmp_path / "lake/t").mkdir(parents=True)
    write(tmp_path / "lake/t/theirs.parquet", [datetime(9999, 12, 31)], use_deprecated_int96_timestamps=True)
    command.copy(save("t.csv", "v,n\n2024-01-01 10:00:00,1\n"), f"{tmp_path}/lake/", "--mode", "append")
    found = pq.read_table(tmp_path / "lake/t")["v"].to_pylist()
    assert sorted(found) == [datetime(2024, 1, 1, 10), datetime(9999, 12, 31)]


@pytest.mark.parametrize("ids", [range(101, 106), range(9, -1, -2)])
def test_a_named_index_that_pandas_keeps_as_a_range_is_a_column(path, ids):
    frame = pd.DataFrame({"c": list("abcde")}, index=pd.RangeIndex(ids, name="id"))
    frame.to_parquet(path, row_group_size=2)
    assert pq.read_schema(path).names == ["c"]
    assert in_duckdb(path) == list(zip("abcde", ids, strict=True))
    assert command.succeed("copy", path, "-", "--select", "id").split() == ["id", *map(str, ids)]


def test_an_append_beside_such_a_file_keeps_its_index(tmp_path, path):
    (tmp_path / "lake/t").mkdir(parents=True)
    pd.DataFrame({"c": ["a"]}, index=pd.RangeIndex(7, 8, name="id")).to_parquet(
        tmp_path / "lake/t/old.parquet"
    )
    pd.DataFrame({"c": ["b"], "id": [9]}).to_parquet(path)
    command.copy(path, f"{tmp_path}/lake/", "--mode", "append")
    assert sorted(duckdb.sql(f"SELECT c, id FROM '{tmp_path}/lake/t/*.parquet'").fetchall()) == [
        ("a", 7),
        ("b", 9),
    ]

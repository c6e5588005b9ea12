"""Frames and Arrow streams as sources. DuckDB and pyarrow read the results back."""

import datetime as dt
import io
import subprocess
import sys
import uuid
from decimal import Decimal

import duckdb
import headrace
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.geometry import GRID, geo_entry, point, write_geoparquet
from support.paths import BUILD

LIBRARIES = {
    "arrow": lambda table: table,
    "pandas": lambda table: table.to_pandas(types_mapper=pd.ArrowDtype),
    "polars": pl.DataFrame,
    "lazy": lambda table: pl.DataFrame(table).lazy(),
    "reader": lambda table: table.to_reader(max_chunksize=2),
    "relation": lambda table: duckdb.connect().from_arrow(table),
}


@pytest.fixture
def warehouse(tmp_path):
    return tmp_path / "w.duckdb"


def rows(warehouse, query="FROM t ORDER BY 1"):
    with duckdb.connect(warehouse, read_only=True) as connection:
        return connection.sql(query).fetchall()


def through_engine(frame, **options):
    return headrace.read(frame, **options).to_arrow()


@pytest.mark.parametrize("library", LIBRARIES)
def test_each_mode_takes_each_kind_of_frame(library, warehouse):
    def copy(mode, *values, **options):
        table = pa.table(dict(zip(("id", "v", "day"), zip(*values, strict=True), strict=True)))
        headrace.copy(LIBRARIES[library](table), warehouse, into="t", mode=mode, **options)
        return [row[:2] for row in rows(warehouse)]

    assert copy("create", (1, "a", 1), (2, None, 1)) == [(1, "a"), (2, None)]
    assert copy("append", (3, "c", 2)) == [(1, "a"), (2, None), (3, "c")]
    assert copy("merge", (2, "b", 2), key="id") == [(1, "a"), (2, "b"), (3, "c")]
    assert copy("replace-partitions", (4, "d", 2), partition_by="day") == [(1, "a"), (4, "d")]
    assert copy("sync", (1, "A", 1), (5, "e", 3), key="id") == [(1, "A"), (5, "e")]
    assert copy("replace", (6, "f", 3), verify=True) == [(6, "f")]


def test_a_cursor_misses_no_row_of_a_later_frame(warehouse):
    def append(*ids):
        frame = pd.DataFrame({"id": ids})
        return headrace.copy(frame, warehouse, table="t", mode="append", cursor="id")["rows_inserted"]

    assert [append(5, 6), append(5, 6, 7), append(8), append(1, 8)] == [2, 1, 1, 1]
    assert rows(warehouse) == [(1,), (5,), (6,), (7,), (8,)]


def test_verify_compares_a_frame(warehouse):
    frame = pl.DataFrame({"id": [1, 2], "v": ["a", "b"]})
    headrace.copy(frame, warehouse, table="t")
    assert headrace.verify(frame, warehouse, table="t")["ok"]
    with pytest.raises(headrace.Error):
        headrace.verify(frame.with_columns(v=pl.lit("a")), warehouse, table="t")


TEXTS = ["", None, "short", "é" * 40, "b", None, "a text that no view holds inline", "c", "d"]
NUMBERS = [0, None, -7, 8, 9, None, 10**6, 1, 2]
LAYOUTS = {
    "large": (pa.array(TEXTS, pa.large_string()), pa.string()),
    "view": (pa.array(TEXTS, pa.string_view()), pa.string()),
    "bytes": (pa.array(TEXTS).cast(pa.binary()).cast(pa.binary_view()), pa.binary()),
    "dictionary": (pa.array(TEXTS, pa.large_string()).dictionary_encode(), pa.string()),
    "codes": (pa.array(NUMBERS).dictionary_encode(), pa.int64()),
    "decimal": (pa.array(NUMBERS).cast(pa.decimal128(22, 2)).cast(pa.decimal128(9, 2)), pa.decimal128(9, 2)),
    "seconds": (pa.array(NUMBERS).cast(pa.timestamp("s", "Asia/Tokyo")), pa.timestamp("us", "UTC")),
    "nanoseconds": (pa.array(NUMBERS).cast(pa.timestamp("ns", "+02:00")), pa.timestamp("ns", "UTC")),
    "flags": (pa.array(NUMBERS).cast(pa.bool_()), pa.bool_()),
    "lists": (pa.array([[text] for text in TEXTS], pa.large_list(pa.string_view())), pa.list_(pa.string())),
    "structs": (pa.array([{"n": number} for number in NUMBERS]), pa.struct({"n": pa.int64()})),
}


@pytest.mark.parametrize("where", [None, "id % 3 <> 1"])
@pytest.mark.parametrize("first", [0, 3, 8])
def test_every_layout_keeps_its_values_in_slices_and_under_a_condition(first, where):
    columns = {name: pa.concat_arrays([array] * 2000) for name, (array, _) in LAYOUTS.items()}
    table = pa.table({"id": range(18_000), **columns}).slice(first, 5000)
    found = through_engine(table, where=where, fetch_size=1001)
    assert found.schema.types[1:] == [wanted for _, wanted in LAYOUTS.values()]
    assert found.to_pylist() == [row for row in table.to_pylist() if not where or row["id"] % 3 != 1]


def test_sql_picks_computes_and_joins(tmp_path, warehouse):
    orders = pl.DataFrame(
        {"id": [1, 2, 3], "customer": [7, 8, 7], "day": [dt.date(2024, m, 1) for m in (1, 1, 2)]}
    )
    assert through_engine(orders, select="id * 2 AS twice", where="id > 1", limit=1).to_pylist() == [
        {"twice": 4}
    ]
    headrace.copy(orders, f"{tmp_path}/lake/", into="t", partition_by="m=month(day)", where="id <> 2")
    assert pq.read_table(tmp_path / "lake/t").select(["id", "m"]).to_pydict() == {"id": [1, 3], "m": [1, 2]}
    frames = {"orders": orders, "My *": pd.DataFrame({"id": [7, 8], "name": ["a", "b"]})}
    assert {table["name"] for table in headrace.copy(frames, warehouse)["tables"]} == set(frames)
    query = 'SELECT name, count(*) AS n FROM orders JOIN "My *" c ON c.id = customer GROUP BY 1'
    headrace.copy(frames, warehouse, query=query, into="t")
    assert rows(warehouse) == [("a", 2), ("b", 1)]


def test_a_value_that_no_type_holds_makes_its_column_text():
    frame = pl.DataFrame({"at": pl.Series([1000, 1]).cast(pl.Time)})
    with pytest.warns(headrace.Notice, match="column at is copied as text"):
        assert through_engine(frame)["at"].to_pylist() == ["00:00:00.000001", "00:00:00.000000001"]
    spans = pa.table(
        {"span": pa.array([1500], pa.duration("ns")), "list": pl.Series([["a"] * 30]).to_arrow()}
    )
    as_text = through_engine(spans, custom_schema="span string, list string").to_pylist()
    assert as_text == [{"span": "P0M0DT0.0000015S", "list": "[" + ",".join(['"a"'] * 30) + "]"}]


def test_pandas_own_types():
    frame = pd.DataFrame(
        {
            "float": [1.5, np.nan],
            "nullable": pd.array([2**53 + 1, None], "Int64"),
            "text": ["a", None],
            "category": pd.Categorical([dt.date(2024, 1, 1), None]),
            "cut": pd.cut([1, 9], [0, 5]),
            "period": pd.PeriodIndex(["2024-01", None], freq="M"),
            "sparse": pd.arrays.SparseArray([0, 3]),
            "at": pd.to_datetime(["2024-01-01 09:00", None]).tz_localize("Asia/Tokyo"),
            ("total", "sum"): [1, 2],
            5: [True, False],
        }
    )
    assert through_engine(frame).to_pydict() == {
        "float": [1.5, None],
        "nullable": [2**53 + 1, None],
        "text": ["a", None],
        "category": [dt.date(2024, 1, 1), None],
        "cut": ["(0, 5]", None],
        "period": ["2024-01", None],
        "sparse": [0, 3],
        "at": [dt.datetime(2024, 1, 1, tzinfo=dt.UTC), None],
        "total_sum": [1, 2],
        "5": [True, False],
    }


@pytest.mark.filterwarnings("ignore:the frame's index has no name")
def test_an_index_is_copied_unless_it_only_numbers_the_rows():
    frame = pd.DataFrame({"k": ["a", "b"], "v": [1, 2]})
    for given, names in [
        (frame[frame.v > 1], ["k", "v"]),
        (frame.groupby("k").sum(), ["k", "v"]),
        (frame.set_index("k", drop=False), ["k", "v"]),
        (frame.rename_axis("id"), ["id", "k", "v"]),
        (frame.set_axis(pd.date_range("2024-01-01", periods=2)), ["index", "k", "v"]),
        (frame.set_axis(["v", "v"], axis=1), ["v", "v_2"]),
    ]:
        assert through_engine(given).column_names == names


NOON = dt.datetime(2024, 1, 1, 12)


@pytest.mark.parametrize(
    ("values", "datatype", "expected"),
    [
        ([1, None, np.int8(2)], "BIGINT", [1, None, 2]),
        ([2**64, -1], "DECIMAL(38,0)", None),
        ([1, 2.5], "DOUBLE", None),
        ([Decimal("1.50"), 2, Decimal("1E+3")], "DECIMAL(18,2)", None),
        ([Decimal("0." + "1" * 30)], "DECIMAL(38,30)", None),
        ([NOON.date(), None], "DATE", None),
        ([NOON.date(), NOON], "TIMESTAMP", [dt.datetime(2024, 1, 1), NOON]),
        ([pd.Timestamp(NOON) + pd.Timedelta(1, "ns")], "TIMESTAMP_NS", ["2024-01-01 12:00:00.000000001"]),
        ([NOON.replace(tzinfo=dt.timezone(dt.timedelta(hours=2)))], "TIMESTAMPTZ", None),
        ([dt.timedelta(microseconds=-1), dt.timedelta(400, 5)], "INTERVAL", None),
        ([dt.time(9, 15)], "TIME", None),
        ([b"\xff", bytearray(b"")], "BLOB", None),
        ([True, None], "BOOLEAN", None),
        ([uuid.UUID(int=1)], "UUID", [str(uuid.UUID(int=1))]),
        ([[1, None], np.array([2**60 + 1]), None, ()], "BIGINT[]", [[1, None], [2**60 + 1], None, []]),
        ([{"a b": [NOON]}, None, {"a b": None}], "STRUCT(a b TIMESTAMP[])", None),
        ([{1: "x"}, {}], "MAP(BIGINT, VARCHAR)", None),
        ([{"a": Decimal("1.10")}, {"b": [1, "x"]}, 5], "JSON", ['{"a":1.10}', '{"b":[1,"x"]}', "5"]),
    ],
)
def test_objects_get_the_type_that_holds_them_all(session, values, datatype, expected):
    series = pd.Series(values, dtype=object)
    for data in (pd.DataFrame({"c": series}), [(value,) for value in values]):
        frame = session.create_dataframe(data)
        assert frame.schema[0].datatype == datatype
        assert [value for (value,) in frame.collect()] == (expected or values)


@pytest.mark.parametrize(
    "values",
    [
        [1, "a"],
        ["a", b"a"],
        [True, 2],
        [2**53 + 1, 0.5],
        [Decimal(1), 0.5],
        [10**38],
        [Decimal("1e-40")],
        [Decimal("Infinity")],
        [NOON, NOON.replace(tzinfo=dt.UTC)],
        [NOON.replace(tzinfo=dt.UTC), NOON],
        [dt.time(1, tzinfo=dt.UTC)],
        [[NOON, 1]],
        ["\ud800"],
        [object()],
    ],
)
def test_objects_that_no_type_holds_are_refused(session, values):
    for data in (pd.DataFrame({"c": pd.Series(values, dtype=object)}), [(value,) for value in values]):
        with pytest.raises(headrace.UnfitValueError):
            session.create_dataframe(data)


def test_polars_own_types():
    frame = pl.DataFrame(
        [
            pl.Series("wide", [2**100, None], pl.Int128),
            pl.Series("wider", [2**127, None], pl.UInt128),
            pl.Series("enum", ["b", None], pl.Enum(["a", "b"])),
            pl.Series("category", ["x", None], pl.Categorical),
            pl.Series("nothing", [None, None]),
            pl.Series("array", [[1, 2], None], pl.Array(pl.Int8, 2)),
            pl.Series("object", [Decimal("1.5"), None], pl.Object),
        ]
    )
    first, second = through_engine(frame).to_pylist()
    assert list(first.values()) == [2**100, str(2**127), "b", "x", None, [1, 2], Decimal("1.5")]
    assert set(second.values()) == {None}


def test_a_type_that_would_be_misread_is_refused_unless_it_is_left_out():
    periods = pa.table(pd.DataFrame({"id": [1], "month": pd.PeriodIndex(["2024-01"], freq="M")}))
    for options in ({}, {"query": "FROM frame"}):
        with pytest.raises(headrace.UnfitValueError, match=r"column month has the type pandas\.period"):
            through_engine(periods, **options)
    assert through_engine(periods, select="id", where="id = 1").to_pylist() == [{"id": 1}]
    for source in (pl.Series([1]), {"a": [1]}, [1]):
        with pytest.raises(headrace.UsageError):
            through_engine(source)


def test_a_stream_that_was_read_is_never_taken_for_an_empty_one(warehouse):
    table = pa.table({"id": [1, 2]})
    headrace.copy(table.slice(0, 1), warehouse, into="t")
    stream = table.to_reader()
    with pytest.raises(headrace.DestinationError, match="already exists"):
        headrace.copy(stream, warehouse, into="t")
    headrace.copy(stream, warehouse, into="t", mode="replace")
    assert rows(warehouse) == [(1,), (2,)]

    def batches():
        yield from pa.table({"id": [3]}).to_batches()
        raise OSError("the disk is gone")

    failing = pa.RecordBatchReader.from_batches(table.schema, batches())
    for kind, message in [
        (headrace.SourceError, "the disk is gone"),
        (headrace.UsageError, "open the stream"),
    ]:
        with pytest.raises(kind, match=message):
            headrace.copy(failing, warehouse, into="t", mode="replace")
    assert rows(warehouse) == [(1,), (2,)]


def test_headraces_own_results_are_sources(shop, session, warehouse, tmp_path):
    headrace.copy(headrace.read(shop, table="orders"), warehouse, into="t")
    headrace.copy(session.read.dbapi(shop, table="orders").filter("id < 2"), tmp_path / "two.csv")
    assert rows(warehouse, "SELECT count(*), sum(price) FROM t") == [(100, Decimal("4975.00"))]
    assert pd.read_csv(io.StringIO((tmp_path / "two.csv").read_text())).name.tolist() == ["n0", "n1"]


MEASURED = """
import resource, sys, headrace, numpy as np, pandas as pd, polars as pl, pyarrow as pa
def peak(): return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
def batch(n): return pa.record_batch({"id": np.arange(10**5) + n * 10**5, "v": pa.repeat("x" * 92, 10**5)})
NAMES = ["id", *"abcdefghijkl"]
kind, folder = sys.argv[1:]
if kind == "stream":
    source = pa.RecordBatchReader.from_batches(batch(0).schema, map(batch, range(40)))
elif kind == "polars":
    def part(n): return pl.DataFrame({name: np.arange(10**5) + n * 10**5 for name in NAMES})
    source = pl.concat(map(part, range(40)), rechunk=False)
else:
    source = pd.DataFrame({name: np.arange(4 * 10**6) for name in NAMES}, copy=False)
before = peak()
headrace.copy(source, folder, into="t", memory_limit="128MiB", max_workers=2)
print(peak() - before)
"""


@pytest.mark.parametrize("kind", ["pandas", "polars", "stream"])
def test_400_mb_take_little_more_memory(kind, tmp_path):
    command = [sys.executable, "-c", MEASURED, kind, f"{tmp_path}/"]
    result = subprocess.run(command, cwd=BUILD / "python", capture_output=True, text=True, check=True)
    assert int(result.stdout) < 200
    ids = pq.read_table(tmp_path / "t", columns=["id"])["id"].to_numpy()
    assert np.array_equal(np.sort(ids), np.arange(4 * 10**6))


def test_a_geometry_keeps_its_reference_system_through_arrow(tmp_path):
    source = write_geoparquet(tmp_path / "t.parquet", {"id": [1], "g": [point(1, 2)]}, g={"crs": GRID})
    stream = headrace.read(source)
    headrace.copy(stream.to_arrow(), f"{tmp_path}/lake/", into="t", where="id = 1")
    assert geo_entry(tmp_path / "lake/t")["columns"]["g"]["crs"] == GRID
    with pytest.warns(headrace.Notice, match="do not say that their reference system"):
        assert stream.to_polars()["g"].to_list() == [point(1, 2)]


def test_polars_columns_may_be_cut_into_chunks_at_different_rows():
    def chunked(name, values, size, dtype):
        parts = [pl.Series(name, values[at : at + size], dtype) for at in range(0, len(values), size)]
        return pl.concat(parts, rechunk=False)

    words = [f"word {n // 7}" for n in range(6000)]
    frame = pl.DataFrame(
        [chunked("n", range(6000), 1500, pl.Int32), chunked("w", words, 700, pl.Categorical)]
    )
    assert through_engine(frame).to_pydict() == {"n": list(range(6000)), "w": words}
    assert through_engine(frame.clear()).column_names == ["n", "w"]

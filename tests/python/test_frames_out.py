"""Every type gives pandas and Polars frames that work, and stay exact."""

import datetime as dt
import io
import json
import warnings
from decimal import Decimal

import headrace
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

UUID = "550e8400-e29b-41d4-a716-446655440000"
# A value in DuckDB's SQL, and what it is in a frame.
PLAIN = {
    "18446744073709551615::UBIGINT": 2**64 - 1,
    "9007199254740993": 2**53 + 1,
    f"{'9' * 36}.01": Decimal("9" * 36 + ".01"),
    "0.1::DOUBLE": 0.1,
    "true": True,
    f"'{UUID}'::UUID": UUID,
    """'{"a": 1.10}'::JSON""": '{"a": 1.10}',
    "DATE '0001-01-01'": dt.date(1, 1, 1),
    "TIME '23:59:59.999999'": dt.time(23, 59, 59, 999_999),
    "TIMESTAMPTZ '9999-12-31 23:59:59.999999+00'": dt.datetime.max.replace(tzinfo=dt.UTC),
    "INTERVAL '-838 hours -1 microsecond'": dt.timedelta(hours=-838, microseconds=-1),
    "INTERVAL '200000 days'": dt.timedelta(200_000),
}
NESTED = {
    "[9007199254740993, NULL]": [2**53 + 1, None],
    f"{{'id': '{UUID}'::UUID, 'n': 9007199254740993}}": {"id": UUID, "n": 2**53 + 1},
    "[INTERVAL 1 DAY]": [dt.timedelta(1)],
}
AS_TEXT = {
    "INTERVAL '14 months -3 days'": "P14M-3DT0S",
    "DATE 'infinity'": "infinity",
    "DATE '10000-01-01'": "10000-01-01",
    "TIMESTAMP '-infinity'": "-infinity",
    "TIME '24:00:00'": "24:00:00",
    "[INTERVAL 1 MONTH]": ["P1M0DT0S"],
}


def frames_of(session, value):
    result = session.sql(f"SELECT unnest([{value}, NULL, {value}]) AS c, unnest([1, 2, 4]) AS n")
    with warnings.catch_warnings(record=True) as notices:
        warnings.simplefilter("always")
        frames = result.to_pandas(), result.to_polars()
    assert [notice.category for notice in notices] == [headrace.Notice] * (2 * (value in AS_TEXT))
    return frames


@pytest.mark.parametrize(("value", "expected"), (PLAIN | NESTED | AS_TEXT).items())
def test_a_frame_prints_joins_groups_and_exports(session, value, expected):
    pandas, polars = frames_of(session, value)
    assert isinstance(pandas.c.dtype, pd.ArrowDtype)
    assert pandas.c[0] == polars["c"].to_list()[0] == expected
    assert len(repr(pandas).splitlines()) == 4
    assert "<table" in pandas._repr_html_()
    assert "shape: (3, 2)" in repr(polars)

    # pandas itself takes no nested Arrow column for the key of a join.
    keys = pandas.astype({"c": str}) if isinstance(expected, list | dict) else pandas
    assert len(keys[pandas.c.notna()].merge(keys, on="c")) == len(polars.join(polars, on="c")) == 4
    assert pandas.groupby("c").n.sum().tolist() == [5]
    assert sorted(polars.group_by("c").sum()["n"]) == [2, 5]
    assert pandas.sort_values("c").n.tolist() == [1, 4, 2]
    assert pandas.drop_duplicates("c").n.tolist() == [1, 2]
    assert pandas.c.value_counts().tolist() == [2]

    assert len(pd.read_csv(io.StringIO(pandas.to_csv()))) == len(
        json.loads(pandas.to_json(date_format="iso"))["c"]
    )
    for write in (pandas.to_parquet, polars.write_parquet):
        write(file := io.BytesIO())
        assert pl.read_parquet(file.getvalue())["c"].to_list() == [expected, None, expected]


def test_nested_integers_stay_exact_in_pandas_text_files(session):
    frame = session.sql(
        "SELECT [9007199254740993, NULL] AS a, MAP {'k': 1} AS m, range(2000) AS long"
    ).to_pandas()
    (row,) = pd.read_csv(io.StringIO(frame.to_csv())).itertuples()
    assert (row.a, row.m, json.loads(row.long)) == (
        "[9007199254740993, None]",
        "[('k', 1)]",
        list(range(2000)),
    )
    assert json.loads(frame.to_json())["a"] == {"0": [2**53 + 1, None]}
    assert frame.a.list.len().tolist() == [2]
    assert pd.concat([frame, frame]).groupby("m").size().tolist() == [2]


def test_a_mysql_time_is_a_duration(mysql):
    mysql.execute("CREATE TABLE t (v TIME(6)); INSERT INTO t VALUES ('-838:59:58.5'), ('09:15:00')")
    expected = [-dt.timedelta(hours=838, minutes=59, seconds=58.5), dt.timedelta(hours=9, minutes=15)]
    stream = headrace.read(mysql.url, table="t")
    assert stream.to_polars()["v"].to_list() == stream.to_pandas().v.tolist() == expected


def test_nanoseconds_stay_in_a_duration():
    table = pa.table({"v": pa.array([1, None], pa.duration("ns"))})
    assert headrace.read(table).to_pandas().v[0] == pd.Timedelta(1, "ns")


def test_arrow_keeps_every_type(session):
    types = session.sql(f"SELECT '{UUID}'::UUID, '1'::JSON, INTERVAL 1 MONTH").to_arrow().schema.types
    assert types == [pa.uuid(), pa.json_(), pa.month_day_nano_interval()]


def test_a_result_without_rows_has_the_same_types(session):
    frame = session.sql(f"SELECT '{UUID}'::UUID AS u, INTERVAL 1 DAY AS i WHERE false").to_polars()
    assert frame.schema == {"u": pl.String, "i": pl.Duration("us")}

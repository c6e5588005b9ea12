"""Frames go back into tables that exist, though their types are not the tables'."""

import datetime as dt
import uuid
from decimal import Decimal

import duckdb
import headrace
import numpy as np
import pandas as pd
import polars as pl
import pytest

pytestmark = pytest.mark.filterwarnings("ignore::headrace.Notice")

HARD = """SELECT 1 AS id, uuid() AS u, [uuid()] AS us, {'u': uuid(), 'n': 1} AS s, '{"a": 1}'::JSON AS j,
    INTERVAL '14 months -3 days' AS i, [INTERVAL 1 MONTH] AS spans, DATE '0044-03-15 (BC)' AS day,
    [DATE 'infinity'] AS days, TIME '24:00:00' AS t"""


@pytest.fixture
def warehouse(tmp_path):
    return tmp_path / "w.duckdb"


def held(warehouse):
    with duckdb.connect(warehouse, read_only=True) as connection:
        table = connection.sql("FROM t ORDER BY 1")
        return list(map(str, table.types)), table.fetchall()


@pytest.mark.parametrize("library", ["to_pandas", "to_polars"])
def test_a_frame_goes_back_into_the_table_that_it_came_from(warehouse, library):
    with headrace.Session(warehouse) as session:
        session.sql(HARD).write.save_as_table("t")
        table = session.table("t")
        before, frame = (table.schema, table.collect()), getattr(table, library)()
        session.write_pandas(frame, "t")
        headrace.copy(frame, warehouse, into="t", mode="append", verify=True)
        assert (session.table("t").schema, table.collect()) == (before[0], before[1] * 3)


@pytest.mark.parametrize("mode", ["append", "merge", "sync"])
def test_the_tables_types_stay_while_the_values_fit(warehouse, mode):
    with duckdb.connect(warehouse) as connection:
        connection.sql("CREATE TABLE t (id int, n int, p decimal(6,2), day date, ts timestamp, l bigint[])")

    def load(key, n):
        day = pd.to_datetime(["2024-01-31"]).as_unit("ns")
        frame = pd.DataFrame({"id": np.float32([key]), "n": n, "p": 0.1, "day": day, "ts": day, "l": [[]]})
        headrace.copy(frame, warehouse, into="t", mode=mode, key="id")
        types, rows = held(warehouse)
        return types, rows[-1]

    assert load(1, 2.0) == (
        ["INTEGER", "INTEGER", "DECIMAL(6,2)", "DATE", "TIMESTAMP", "BIGINT[]"],
        (1, 2, Decimal("0.1"), dt.date(2024, 1, 31), dt.datetime(2024, 1, 31), []),
    )
    types, row = load(2, 2.5)
    assert (types[:2], row[:2]) == (["INTEGER", "DOUBLE"], (2, 2.5))


def test_a_float_that_lacks_digits_is_no_key(warehouse):
    key = 1234567890123456768
    headrace.copy(pd.DataFrame({"id": [key]}), warehouse, into="t")
    for options in ({}, {"custom_schema": "id decimal"}):
        with pytest.raises(headrace.UnfitValueError, match="too large to have all the digits"):
            headrace.copy(pd.DataFrame({"id": [float(key)]}), warehouse, into="t", mode="append", **options)
    headrace.copy(pd.DataFrame({"id": [1e18]}), warehouse, into="t", mode="append")
    assert held(warehouse) == (["BIGINT"], [(10**18,), (key,)])


def test_a_duckdb_relation_keeps_what_its_arrow_export_would_change():
    relation = duckdb.sql("SELECT sum(1) n, '12:00:00+02'::timetz t, ['101'::bit] b, 123::bignum n")
    relation.fetchone()
    assert headrace.read(relation).to_arrow().to_pylist() == [
        {"n": 1, "t": "12:00:00+02", "b": "[101]", "n_2": "123"}
    ]
    with pytest.raises(Exception, match="Could not cast"):
        headrace.read(duckdb.sql("SELECT md5_number('b')")).to_arrow()


def test_an_index_that_is_left_out_and_may_be_data_gets_a_notice(warehouse):
    def notices(frame):
        return headrace.copy(frame, warehouse, into="t", mode="replace")["tables"][0]["notices"]

    counts = pd.Series([404, 404, 500]).value_counts().to_frame()
    assert ["rename_axis" in notice for notice in notices(counts)] == [True]
    assert notices(counts.reset_index(drop=True)) == notices(counts.rename_axis("code")) == []
    assert held(warehouse)[1] == [(404, 2), (500, 1)]


def test_polars_objects_that_are_uuids_are_their_text():
    key = uuid.UUID(int=1)
    assert headrace.read(pl.DataFrame({"u": [key]})).to_arrow().to_pylist() == [{"u": str(key)}]


@pytest.mark.parametrize(
    ("held_type", "value", "hint"),
    [
        ("DOUBLE", 2**53 + 1, "change the new values"),
        ("BIGINT", 1.5, "change the new values"),
        ("INTEGER", 2**40, "type to BIGINT"),
        ("DECIMAL(4,2)", 2**40, r"type to DECIMAL\(21,2\)"),
        ("VARCHAR", "é".encode(), "decode"),
    ],
)
def test_a_hint_names_no_type_that_would_change_the_tables_rows(session, held_type, value, hint):
    session.sql(f"CREATE TABLE t (v {held_type})").collect()
    with pytest.raises(headrace.UnfitValueError, match=hint):
        session.write_pandas(pd.DataFrame({"v": [value]}), "t")


def test_write_pandas_refuses_the_name_of_a_view(session):
    session.sql("SELECT 1 AS v").create_or_replace_temp_view("t")
    with pytest.raises(headrace.UsageError, match="temporary view"):
        session.write_pandas(pd.DataFrame({"v": [2]}), "T", auto_create_table=True)


def test_a_declared_type_takes_values_of_several_classes(session):
    rows = [
        (1, Decimal("1.5"), "2024-01-01", {"a": 1}, {"a": "1"}),
        ("a", 0.25, dt.date(2024, 1, 2), None, None),
    ]
    schema = "s string, n decimal(4,2), d date, m map<string,int>, r STRUCT(a INT)"
    assert session.create_dataframe(rows, schema).collect() == [
        ("1", Decimal("1.5"), dt.date(2024, 1, 1), {"a": 1}, {"a": 1}),
        ("a", Decimal("0.25"), dt.date(2024, 1, 2), None, None),
    ]

"""A session's local data, temporary views and parameters, and what it leaves to SQL."""

import collections
import datetime as dt
import gc
import uuid
from decimal import Decimal

import headrace
import pandas as pd
import polars as pl
import pytest
from support.waiting import assert_ctrl_c_stops


def test_rows_come_as_tuples_dicts_or_lone_values(session):
    def made(data, schema=None):
        frame = session.create_dataframe(data, schema)
        return frame.columns, frame.collect()

    pair = collections.namedtuple("Pair", "a b")
    assert made([(1, "x"), [2, None]]) == (["_1", "_2"], [(1, "x"), (2, None)])
    assert made([3, 1, 2], ["n"]) == (["n"], [(3,), (1,), (2,)])
    assert made([{"a": 1}, {"b": 2}]) == (["a", "b"], [(1, None), (None, 2)])
    assert made([{"a": 1, "b": 2}], ["B", "A", "c"]) == (["B", "A", "c"], [(2, 1, None)])
    assert made([pair(1, 2)], ["x", "y"]) == (["x", "y"], [(1, 2)])
    assert made(session.sql("SELECT 1 AS a").collect()) == (["a"], [(1,)])
    assert made(pl.DataFrame({"a": [1]}), ["my id"]) == (["my id"], [(1,)])
    for data, schema in [
        ([(1, 2), (3,)], None),
        ([(1, 2)], ["a"]),
        ([], None),
        ("ab", None),
        ([{"a": 1}, 2], None),
    ]:
        with pytest.raises(headrace.UsageError):
            made(data, schema)


def test_a_schema_gives_the_types(session):
    schema = 'id int, "net price": decimal(6,2), day date, extra variant'
    frame = session.create_dataframe([(1, 1.5, "2024-01-31", "abc"), (2, None, None, {"a": [1]})], schema)
    assert [field.datatype for field in frame.schema] == ["INTEGER", "DECIMAL(6,2)", "DATE", "JSON"]
    assert frame.collect() == [
        (1, Decimal("1.5"), dt.date(2024, 1, 31), '"abc"'),
        (2, None, None, '{"a":[1]}'),
    ]
    assert session.create_dataframe([], frame.schema).schema == frame.schema
    with pytest.raises(headrace.UnfitValueError, match=r"1\.5"):
        session.create_dataframe([1.5], "id int")


def test_a_dataframe_does_not_change_with_its_frame(session):
    local = pd.DataFrame({"n": [1]})
    frame = session.create_dataframe(local)
    local.loc[0, "n"] = 2
    assert frame.collect() == [(1,)]


def test_write_pandas(session):
    def write(data, **options):
        return session.write_pandas(pd.DataFrame(data), "my.t", schema="raw", **options).sort("id").collect()

    session.sql("CREATE SCHEMA raw").collect()
    with pytest.raises(headrace.DestinationError, match="auto_create_table=True"):
        write({"id": [1]})
    assert write({"id": [1], "v": ["a"]}, auto_create_table=True, chunk_size=5) == [(1, "a")]
    assert write({"V": ["b"], "id": [2.0]}, database="memory") == [(1, "a"), (2, "b")]
    for data, options in [
        ({"id": [2.5]}, {"overwrite": True}),
        ({"id": [3], "other": [1]}, {}),
        ({"id": [3]}, {"on_error": "continue"}),
        ({"id": [3]}, {"database": "elsewhere"}),
        ({"id": [3]}, {"table_type": "temp"}),
        ({"id": [3]}, {"if_exists": "replace"}),
    ]:
        with pytest.raises(headrace.Error):
            write(data, **options)
    assert session.table('raw."my.t"').count() == 2
    assert write({"id": [3]}, overwrite=True) == [(3, None)]
    assert write({"id": ["x"]}, overwrite=True, auto_create_table=True) == [("x",)]


def test_views_join_two_reads_and_keep_their_rows(shop, session):
    session.read.dbapi(shop, table="orders").filter("id < 3").create_or_replace_temp_view("orders")
    session.create_dataframe([(1, "a"), (5, "b")], ["id", "tag"]).createOrReplaceTempView('"my tags"')
    gc.collect()
    joined = session.sql('SELECT name, tag FROM orders JOIN "my tags" USING (id) WHERE price > ?', params=[1])
    joined.write.save_as_table("joined")
    assert session.table("joined").collect() == [("n1", "a")]
    session.sql("SELECT 5 AS id, 'n' AS name, 2 AS price").create_or_replace_temp_view("ORDERS")
    assert joined.collect() == [("n", "b")]
    assert session.sql("FROM duckdb_tables()").count() == 2  # The first read is gone.


def test_a_view_that_reads_itself_is_refused_and_changes_nothing(session):
    session.create_dataframe([1, 2], ["n"]).create_or_replace_temp_view("v")
    session.create_dataframe([3], ["n"]).write.save_as_table("t")
    for name, count in [("v", 2), ("t", 1)]:
        with pytest.raises(headrace.Error, match="a name that its own query does not use"):
            session.table(name).filter("n > 5").create_or_replace_temp_view(name)
        assert session.table(name).count() == count


@pytest.mark.timeout(30)
def test_a_view_outlasts_an_interrupted_statement(session):
    session.sql("CREATE TABLE v AS SELECT 'table'").collect()
    session.sql("SELECT 'view'").create_or_replace_temp_view("v")
    assert_ctrl_c_stops(lambda: session.sql("SELECT sum(hash(range)) FROM range(1000000000000)").collect())
    assert session.table("v").collect() == [("view",)]


def test_parameters_stay_values(session):
    values = [
        "'; DROP TABLE t; -- ? \\ \0",
        None,
        True,
        -(2**63),
        10**30,
        0.1,
        float("-inf"),
        Decimal("-0.10"),
        b"\0\xff",
        dt.date(1, 1, 1),
        dt.time(9, 15, 0, 1),
        dt.datetime(2024, 1, 1, 12, 0, 0, 1),
        dt.datetime(2024, 1, 1, tzinfo=dt.timezone(dt.timedelta(hours=-3))),
        dt.timedelta(-400, 0, 1),
    ]
    assert session.sql("SELECT " + ",".join("?" * len(values)), params=values).collect() == [tuple(values)]
    query = """SELECT 1-? AS "?", '?' /* ? */, typeof(?) -- ?"""
    assert session.sql(query, [-1, uuid.UUID(int=1)]).limit(1).collect() == [(2, "?", "UUID")]
    for params in ([], [1, 2], "a", {"a": 1}, [[1]], [object()], [Decimal("NaN")]):
        with pytest.raises(headrace.Error):
            session.sql("SELECT ?", params)


class Column:
    """Like Snowpark's, it takes any subscript."""

    def __getitem__(self, key):
        return self


@pytest.mark.parametrize(
    "use",
    [
        lambda frame: frame.filter(Column()),
        lambda frame: frame.select(Column()),
        lambda frame: frame.select(["a", Column()]),
        lambda frame: frame.sort(Column()),
        lambda frame: frame["a"],
        lambda frame: frame.a,
        lambda frame: frame.groupBy("a"),
        lambda frame: frame.join(frame),
        lambda frame: frame.session.sql("SELECT ?", [Column()]),
        lambda frame: frame.session.read.dbapi("t.csv", where=Column()),
        lambda frame: frame.session.read.dbapi("t.csv", predicates=[Column()]),
        lambda frame: frame.write.parquet("x"),
        lambda frame: frame.write.save_as_table("t", mode="overwrite", overwrite_condition=Column()),
        lambda frame: frame.session.read.csv("x"),
        lambda frame: frame.session.use_schema("x"),
    ],
)
def test_what_snowpark_alone_has_gets_a_message_with_both_ways(session, use):
    with pytest.raises(headrace.UsageError, match=r"\w+\.\w+\(.*Snowpark session"):
        use(session.sql("SELECT 1 AS a"))


def test_lacking_methods_are_no_attributes(session):
    assert not hasattr(session.sql("SELECT 1"), "join")
    assert not hasattr(session, "udf")

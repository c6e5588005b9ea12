"""`custom_schema` with Snowpark's meaning. test_snowflake_snowpark.py has Snowpark's real classes."""

import sqlite3
from decimal import Decimal

import headrace
import pytest


def snowparks(kind, **members):
    return type(kind, (), {"__module__": "snowflake.snowpark.types", **members})()


def read(session, source, value, datatype):
    field = snowparks("StructField", name="V", datatype=snowparks(datatype), nullable=True)
    schema = snowparks("StructType", fields=[field]) if datatype.endswith("Type") else f"v {datatype}"
    frame = session.read.dbapi(source, query=f"SELECT {value} AS v", custom_schema=schema)
    return frame.schema[0].datatype, frame.collect()[0][0]


@pytest.mark.parametrize(
    ("value", "datatype", "expected"),
    [
        ("3000000000", "IntegerType", ("BIGINT", 3_000_000_000)),
        ("1", "ByteType", ("BIGINT", 1)),
        ("1e30", "LongType", ("DECIMAL(38,0)", Decimal(10**30))),
        ("5", "int", ("INTEGER", 5)),
        ("70000", "short", ("BIGINT", 70_000)),
        ("3000000000", "int", ("BIGINT", 3_000_000_000)),
        ("1 / 3.0", "DoubleType", ("DOUBLE", 1 / 3)),
        ("-2 / 3::numeric(40, 39)", "float", ("DOUBLE", -2 / 3)),
        ("'0.10000000000000000001'", "FloatType", ("DOUBLE", 0.1)),
    ],
)
def test_what_snowpark_takes_is_taken(session, postgres, value, datatype, expected):
    assert read(session, postgres.url, value, datatype) == expected


@pytest.mark.parametrize(
    ("value", "datatype"),
    [
        ("12.5", "IntegerType"),
        ("1e38", "LongType"),
        ("9007199254740993", "DoubleType"),
        ("1.005", "decimal(4,2)"),
    ],
)
def test_what_would_change_is_refused(session, postgres, value, datatype):
    with pytest.raises(headrace.UnfitValueError, match="column v holds"):
        read(session, postgres.url, value, datatype)


def test_sqlite_has_the_same_rules(session):
    def connect():
        return sqlite3.connect(":memory:")

    assert read(session, connect, "3000000000", "int") == ("BIGINT", 3_000_000_000)
    assert read(session, connect, "1 / 3.0", "DoubleType") == ("DOUBLE", 1 / 3)


@pytest.mark.parametrize(("value", "datatype"), [("3000000000", "int"), ("1 / 3.0", "double")])
def test_text_keeps_its_strict_meaning_outside_a_session(postgres, value, datatype):
    with pytest.raises(headrace.UnfitValueError):
        headrace.read(postgres.url, query=f"SELECT {value} AS v", custom_schema=f"v {datatype}").to_arrow()

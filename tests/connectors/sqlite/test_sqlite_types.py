import math
import random
import struct
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.command import copy, fail, notices_about_values
from support.embedded import sqlite_file


@pytest.fixture
def copied(tmp_path):
    """Copies table t, or whatever the arguments name, and returns the result and the notices."""

    def run(script, *arguments, **rows):
        source = sqlite_file(tmp_path / "s.sqlite", script, **rows)
        summary = copy(source, tmp_path / "t.parquet", *(arguments or ("--table", "t")))
        return pq.read_table(tmp_path / "t.parquet"), notices_about_values(summary)

    return run


def test_an_empty_table_keeps_its_declared_types(copied):
    declared = {
        "UNSIGNED BIG INT": pa.int64(),
        "DOUBLE PRECISION": pa.float64(),
        "VARCHAR(9)": pa.string(),
        "BLOB": pa.binary(),
        "boolean": pa.bool_(),
        "DATE": pa.date32(),
        "TIME": pa.time64("us"),
        "DATETIME": pa.timestamp("us"),
        "DECIMAL (20, 3)": pa.decimal128(20, 3),
        "NUMERIC": pa.decimal128(38, 0),
        "JSON": pa.json_(),
        "": pa.string(),
    }
    table, _ = copied(f"CREATE TABLE t ({', '.join(f'c{i} {name}' for i, name in enumerate(declared))})")
    assert table.schema.types == list(declared.values())


def test_random_values_arrive_unchanged(copied):
    draw = random.Random(7)

    def real():
        value = struct.unpack("d", draw.randbytes(8))[0]
        return math.inf if math.isnan(value) else value

    def moment():
        return datetime.min + timedelta(microseconds=draw.randrange(315_537_897_600_000_000))

    makers = {
        "INTEGER": lambda: draw.randint(-(2**63), 2**63 - 1) >> draw.randrange(64),
        "REAL": real,
        "TEXT": lambda: "".join(draw.choices("a'\"\\\0\n€😀 ", k=draw.randrange(30))),
        "BLOB": lambda: draw.randbytes(draw.randrange(30)),
        "BOOLEAN": lambda: draw.random() < 0.5,
        "DATE": lambda: moment().date(),
        "TIME": lambda: moment().time(),
        "TIMESTAMP": moment,
        "DECIMAL(15,4)": lambda: Decimal(draw.randrange(1 - 10**15, 10**15)).scaleb(-4),
        "NUMERIC": lambda: Decimal(draw.randrange(-(10**9), 10**9)).scaleb(-draw.randrange(20)),
    }
    rows = [[None if draw.random() < 0.1 else make() for make in makers.values()] for _ in range(5000)]

    def stored(value):
        if isinstance(value, Decimal):
            return float(value)
        return str(value) if isinstance(value, date | time) else value

    table, said = copied(
        f"CREATE TABLE t ({', '.join(f'c{i} {name}' for i, name in enumerate(makers))})",
        t=[[stored(value) for value in row] for row in rows],
    )
    assert [list(row.values()) for row in table.to_pylist()] == rows
    assert not said


@pytest.mark.parametrize(
    ("declared", "values", "expected"),
    [
        ("INTEGER", [1, "n/a"], ["1", "n/a"]),
        ("INTEGER", [1, 0.1 + 0.2], ["1", "0.30000000000000004"]),
        ("INTEGER", [1, b"\xff", "a\0b"], [b"1", b"\xff", b"a\0b"]),
        ("REAL", [2.0, math.inf, ""], ["2.0", "Inf", ""]),
        ("TEXT", ["a", b"b"], [b"a", b"b"]),
        ("BLOB", [b"\0", "a", 7], [b"\0", b"a", b"7"]),
        ("BOOLEAN", [1, 2], ["1", "2"]),
        ("DECIMAL(6,2)", [1.5, 1.005], ["1.5", "1.005"]),
        ("DECIMAL(6,2)", [1, 10_000], ["1", "10000"]),
        ("NUMERIC", [1e30, 1e-30], ["1e+30", "1e-30"]),
        ("DATE", ["2024-01-31", "2024-02-30"], ["2024-01-31", "2024-02-30"]),
        ("DATE", ["2024-01-31 10:00:00"], ["2024-01-31 10:00:00"]),
        ("DATETIME", ["2024-01-31 10:00:00+02:00"], ["2024-01-31 10:00:00+02:00"]),
        ("DATETIME", ["2024-01-31T10:00Z"], ["2024-01-31T10:00Z"]),
        ("DATETIME", ["2024-01-31 10:00:00.1234567"], ["2024-01-31 10:00:00.1234567"]),
        ("DATETIME", [1706695200], ["1706695200"]),
        ("JSON", ["{}", "{oops"], ["{}", "{oops"]),
    ],
)
def test_a_value_of_another_kind_makes_its_column_exact_text(copied, declared, values, expected):
    table, said = copied(f"CREATE TABLE t (v {declared})", t=[[value] for value in values])
    assert table["v"].to_pylist() == expected
    assert "column v" in said


def test_text_in_an_integer_column_can_be_refused(tmp_path):
    source = sqlite_file(tmp_path / "s.db", "CREATE TABLE t (n INTEGER)", t=[[1], ["n/a"]])
    assert "n/a" in fail("copy", source, tmp_path / "t.parquet", "--table", "t", "--on-unfit", "error")


@pytest.mark.parametrize(
    ("last", "expected_type", "expected_last"),
    [
        (2**63 - 1, pa.int64(), 2**63 - 1),
        (0.5, pa.float64(), 0.5),
        ("007", pa.string(), "007"),
        (b"\xff", pa.binary(), b"\xff"),
    ],
)
def test_an_untyped_column_is_typed_by_all_its_values(copied, last, expected_type, expected_last):
    table, said = copied("CREATE TABLE t (v)", t=[[1]] * 20_000 + [[None], [last]])
    assert (table["v"].type, table["v"][-1].as_py(), said) == (expected_type, expected_last, "")


def test_an_integer_that_no_real_holds_is_not_rounded(copied):
    table, _ = copied("CREATE TABLE t (v)", t=[[2**53 + 1], [0.5]])
    assert table["v"].to_pylist() == ["9007199254740993", "0.5"]


def test_a_query_keeps_declared_types_and_types_its_expressions(copied):
    table, _ = copied(
        "CREATE TABLE t (d DATE, x REAL, b BLOB)",
        *("--query", "WITH c AS (SELECT * FROM t) SELECT d, d, count(*), sum(x) AS s, b, ';' FROM c;"),
        t=[["2024-01-31", 1.5, None], ["2024-01-31", 2, None]],
    )
    assert table.schema.types == [pa.date32()] * 2 + [pa.int64(), pa.float64(), pa.binary(), pa.string()]
    assert table.schema.names[:3] == ["d", "d_2", "count(*)"]
    assert list(table.to_pylist()[0].values()) == [date(2024, 1, 31)] * 2 + [2, 3.5, None, ";"]


def test_json_is_not_printed_again(copied):
    documents = ['{"k":  9007199254740993}', "12", None]
    table, _ = copied("CREATE TABLE t (j JSON)", t=[[document] for document in documents])
    assert (table["j"].type, table["j"].to_pylist()) == (pa.json_(), documents)


def test_a_utf16_database_arrives_as_utf8(copied):
    texts = ["Müller €", "", "NULL", None]
    table, _ = copied("PRAGMA encoding = 'UTF-16be'; CREATE TABLE t (s TEXT)", t=[[text] for text in texts])
    assert table["s"].to_pylist() == texts

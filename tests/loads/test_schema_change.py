import datetime
from decimal import Decimal

import pytest
from support.command import copy, fail, notices
from support.systems import multiset


def append(postgres, store, query, *more):
    return [postgres.url, store.location, "--query", query, "--into", "t", "--mode", "append", *more]


def test_new_columns_are_added_and_dropped_ones_kept(postgres, store):
    copy(*append(postgres, store, "SELECT 1 AS id, 'a' AS old"))
    summary = copy(*append(postgres, store, 'SELECT true AS new, 2 AS "ID"'))
    assert store.read("t").column_names == ["id", "old", "new"]
    assert store.rows("t") == multiset([(1, "a", None), (2, None, True)])
    assert "column new is new" in notices(summary)
    assert "column old is not in the source" in notices(summary)


def test_a_new_column_does_not_make_an_increment_repeat_rows(postgres, store):
    postgres.execute("CREATE TABLE t AS SELECT 1 AS id")
    options = [postgres.url, store.location, "--table", "t", "--mode", "append", "--cursor", "id"]
    copy(*options)
    postgres.execute("ALTER TABLE t ADD v int DEFAULT 7, ALTER id TYPE bigint; INSERT INTO t VALUES (2)")
    for _ in range(2):
        copy(*options, "--lookback", 5)
        assert store.rows("t") == multiset([(1, None), (2, 7)])


@pytest.mark.parametrize(
    ("first", "second", "joint", "values"),
    [
        ("1::int2", "5000000000", "int64", [1, 5_000_000_000]),
        ("5000000000", "1::int2", "int64", [1, 5_000_000_000]),
        ("0.5::float4", "0.1::float8", "double", [0.1, 0.5]),
        (
            "999.9::numeric(4,1)",
            "0.125::numeric(3,3)",
            "decimal128(6, 3)",
            [Decimal("0.125"), Decimal("999.9")],
        ),
        ("7", "0.5::numeric(2,1)", "decimal128(11, 1)", [Decimal("0.5"), 7]),
        ("7", "0.5::numeric", "decimal128(38, 1)", [Decimal("0.5"), 7]),
        ("'a'::text", "12", "string", ["12", "a"]),
        ("-12", "'007'::text", "string", ["-12", "007"]),
        (
            "date '2024-01-01'",
            "timestamp '2024-01-02 03:00'",
            "timestamp[us]",
            [datetime.datetime(2024, 1, 1), datetime.datetime(2024, 1, 2, 3)],
        ),
    ],
)
def test_safe_widenings_are_made(postgres, store, first, second, joint, values):
    for value in (first, second):
        copy(*append(postgres, store, f"SELECT {value} AS v"))
    assert store.types("t") == {"v": joint}
    assert store.rows("t") == multiset((value,) for value in values)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("0.5", "'x'::text"),
        ("5000000000", "0.5::float8"),
        ("now()", "now()::timestamp"),
        ("'a'::text", "'a'::bytea"),
    ],
)
def test_a_lossy_change_is_refused_with_the_way_forward(postgres, store, first, second):
    copy(*append(postgres, store, f"SELECT {first} AS v"))
    error = fail("copy", *append(postgres, store, f"SELECT {second} AS v"))
    assert "neither holds the other" in error
    assert "--custom-schema" in error
    assert store.read("t").num_rows == 1


@pytest.mark.parametrize("cursor", ["u", "id"])
def test_an_appended_history_outlives_integers_that_become_text(postgres, store, cursor):
    postgres.execute(
        "CREATE TABLE t (id int PRIMARY KEY, u int); INSERT INTO t VALUES (1, 1), (7, 2), (9, 3)"
    )
    options = [postgres.url, store.location, "--table", "t", "--mode", "append", "--cursor", cursor]
    copy(*options)
    postgres.execute("DELETE FROM t WHERE id = 1; ALTER TABLE t ALTER id TYPE text")
    postgres.execute("INSERT INTO t VALUES ('9.0', 4), ('A-10', 5)")
    assert "column id was INTEGER, and is now text" in notices(copy(*options))
    copy(*options)
    assert store.rows("t") == multiset([("1", 1), ("7", 2), ("9", 3), ("9.0", 4), ("A-10", 5)])


@pytest.mark.parametrize(
    "mode",
    [["merge"], ["merge", "--cursor", "u", "--delete-missing"], ["sync"], ["sync", "--keep", "deleted"]],
)
def test_a_key_that_becomes_text_still_finds_its_row(postgres, warehouse, mode):
    postgres.execute("CREATE TABLE t (id int PRIMARY KEY, u int); INSERT INTO t VALUES (7, 1), (9, 2)")
    options = [postgres.url, warehouse.location, "--table", "t", "--mode", *mode]
    copy(*options)
    postgres.execute("ALTER TABLE t ALTER id TYPE text; UPDATE t SET u = 3 WHERE id = '9'")
    postgres.execute("INSERT INTO t VALUES ('007', 4), ('A', 5)")
    copy(*options)
    found = warehouse.read("t").select(["id", "u"]).to_pylist()
    assert multiset(tuple(row.values()) for row in found) == multiset(
        [("7", 1), ("9", 3), ("007", 4), ("A", 5)]
    )


def test_a_named_type_converts_into_the_existing_column(postgres, store):
    copy(*append(postgres, store, "SELECT 1 AS v"))
    copy(*append(postgres, store, "SELECT '2' AS v", "--custom-schema", '"v" INTEGER'))
    assert store.rows("t") == multiset([(1,), (2,)])


def test_a_larger_scale_that_earlier_rows_would_overflow_changes_nothing(postgres, store):
    copy(*append(postgres, store, "SELECT 1e37::numeric AS v"))
    assert " v" in fail("copy", *append(postgres, store, "SELECT 0.125::numeric AS v"))
    assert store.rows("t") == multiset([(10**37,)])


def test_rows_that_differ_only_in_added_columns_arrive_once(sqlite, store):
    sqlite.execute("CREATE TABLE t (u int); INSERT INTO t VALUES (1)")
    for change in [
        "SELECT 1",
        "ALTER TABLE t ADD who text; INSERT INTO t (rowid, u, who) VALUES (-1, 1, 'zed')",
        "INSERT INTO t (rowid, u, who) VALUES (-2, 1, 'bob')",
        "ALTER TABLE t ADD n int DEFAULT 7; INSERT INTO t (rowid, u, who) VALUES (-3, 1, 'ann')",
        "DELETE FROM t WHERE who = 'zed'; INSERT INTO t VALUES (1, 'eve', 7)",
    ]:
        sqlite.execute(change)
        copy(sqlite.location, store.location, "--table", "t", "--mode", "append", "--cursor", "u")
    assert store.rows("t") == multiset(
        [(1, None, None), (1, "zed", None), (1, "bob", None), (1, "ann", 7), (1, "eve", 7)]
    )

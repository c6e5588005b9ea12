"""Values that the planned type cannot hold, and numbers without a declared scale."""

from decimal import Decimal

import pytest
from support.command import copy, fail, notices, succeed
from support.systems import multiset

SMALL_BATCHES = ["--fetch-size", 10]


def column(destination, name="v"):
    return sorted(destination.read("t")[name].to_pylist(), key=str)


@pytest.fixture
def late_nan(postgres):
    postgres.execute("CREATE TABLE t AS SELECT i AS id, 1.5::numeric(8,3) AS v FROM generate_series(1, 99) i")
    postgres.execute("INSERT INTO t VALUES (100, 'NaN')")
    return postgres


def test_an_unfit_value_makes_its_column_exact_text(late_nan, store):
    summary = copy(late_nan.url, store.location, "--table", "t", *SMALL_BATCHES)
    assert column(store) == ["1.500"] * 99 + ["NaN"]
    assert "column v is copied as text, because it holds 'NaN'" in notices(summary)
    assert "equal" in succeed("verify", late_nan.url, store.location, "--table", "t")


def test_on_unfit_error_refuses(late_nan, store):
    error = fail("copy", late_nan.url, store.location, "--table", "t", "--on-unfit", "error", *SMALL_BATCHES)
    assert "public.t: column v holds 'NaN'" in error
    assert "--on-unfit null" in error
    assert not store.files()


def test_on_unfit_null_counts(late_nan, store):
    summary = copy(late_nan.url, store.location, "--table", "t", "--on-unfit", "null", *SMALL_BATCHES)
    assert column(store) == [Decimal("1.5")] * 99 + [None]
    assert "NULL in place of 1 unfit value" in notices(summary)


@pytest.mark.parametrize("mode", ["append", "replace"])
def test_a_column_at_the_destination_never_turns_into_text_by_itself(late_nan, store, mode):
    options = [late_nan.url, store.location, "--table", "t", "--mode", mode]
    copy(*options, "--where", "id = 1")
    assert "it is decimal(8,3) at the destination" in fail("copy", *options).lower()
    assert column(store) == [Decimal("1.5")]
    as_text = ["--custom-schema", '"v" string']
    if mode == "append":
        assert "--into" in fail("copy", *options, *as_text)
    copy(*options[:-1], "replace", *as_text)
    assert column(store) == ["1.500"] * 99 + ["NaN"]


def test_a_table_starts_again_only_once_for_several_columns(postgres, lake):
    postgres.execute(
        """CREATE TABLE t AS SELECT CASE i WHEN 20 THEN 'NaN' ELSE 1.0 END::numeric(4) AS a,
             CASE i WHEN 50 THEN 'infinity' ELSE '2024-01-01' END::date AS b,
             CASE i WHEN 90 THEN 0.125 ELSE 1 END::numeric AS c FROM generate_series(1, 100) i;
           CREATE FUNCTION logged() RETURNS bool STABLE LANGUAGE plpgsql
             AS $$ BEGIN RAISE LOG 'reading %', current_database(); RETURN true; END $$"""
    )
    copy(postgres.url, lake.location, "--table", "t", "--where", "logged()", *SMALL_BATCHES)
    assert lake.types("t") == {"a": "string", "b": "string", "c": "decimal128(38, 3)"}
    assert postgres.server.log().count(f"reading {postgres.name}\n") == 2


@pytest.mark.parametrize(
    ("values", "scale"),
    [
        (["7e25", "0.007"], 3),
        (["1", "3.14159265358979323"], 17),
        (["1.50", "2.00"], 1),
        (["4.2e-17"], 18),
        ([], 0),
    ],
)
@pytest.mark.parametrize("fetch_size", [1, 100])
def test_an_undeclared_scale_is_the_smallest_that_holds_all(postgres, lake, values, scale, fetch_size):
    postgres.execute("CREATE TABLE t AS SELECT v, ARRAY[v] AS a FROM unnest(%s::numeric[]) v", [values])
    copy(postgres.url, lake.location, "--table", "t", "--fetch-size", fetch_size)
    assert lake.types("t")["v"] == f"decimal128(38, {scale})"
    assert lake.rows("t") == multiset((Decimal(value), [Decimal(value)]) for value in values)


@pytest.mark.parametrize("values", [["1" + "0" * 37, "0.007"], ["0.007", "1" + "0" * 37], ["9" * 60]])
@pytest.mark.parametrize("fetch_size", [1, 100])
def test_numbers_that_no_scale_holds_become_text(postgres, lake, values, fetch_size):
    postgres.execute("CREATE TABLE t AS SELECT unnest(%s::numeric[]) AS v", [values])
    assert "digits" in notices(copy(postgres.url, lake.location, "--table", "t", "--fetch-size", fetch_size))
    assert column(lake) == sorted(values)


def test_the_existing_scale_stays_while_the_values_fit(postgres, store):
    def load(mode, value):
        copy(
            postgres.url,
            store.location,
            "--query",
            f"SELECT {value}::numeric AS v",
            "--into",
            "t",
            "--mode",
            mode,
        )
        return store.types("t")["v"]

    assert load("create", "0.125") == "decimal128(38, 3)"
    assert load("replace", "7") == "decimal128(38, 3)"
    assert load("append", "0.5") == "decimal128(38, 3)"
    assert load("append", "0.03125") == "decimal128(38, 5)"
    assert column(store) == [Decimal("0.03125"), Decimal("0.5"), 7]
    assert load("replace", "1e36") == "decimal128(38, 0)"


def test_a_stream_surveys_its_scale_first_and_fails_on_a_late_unfit_value(late_nan):
    query = "SELECT (1.0 / 2 ^ (id / 50))::numeric AS v FROM t ORDER BY id"
    assert succeed("copy", late_nan.url, "-", "--query", query, *SMALL_BATCHES).split()[-2:] == [
        "0.50",
        "0.25",
    ]
    assert "schema is already out" in fail("copy", late_nan.url, "-", "--table", "t", *SMALL_BATCHES)


def test_not_null_in_a_named_type_is_checked(postgres, lake):
    options = ["--query", "SELECT NULL::int AS v", "--into", "t", "--custom-schema", "v int not null"]
    assert "column v holds NULL" in fail("copy", postgres.url, lake.location, *options)


def test_a_list_that_is_not_null_may_have_an_element_made_null(postgres, lake):
    options = ["--query", "SELECT '{1,NaN}'::numeric[] AS v", "--into", "t", "--on-unfit", "null"]
    copy(postgres.url, lake.location, *options, "--custom-schema", "v array<decimal(10,2)> not null")
    assert column(lake) == [[Decimal("1.00"), None]]

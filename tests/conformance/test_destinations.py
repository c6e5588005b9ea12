"""What every destination does."""

import datetime
import random
import struct
import uuid
from decimal import Decimal, localcontext

import pytest
from support.command import (
    check,
    copy,
    fail,
    notices_about_values,
    peak_memory,
    start,
    steps_that,
    succeed,
)
from support.systems import PostgresSource, multiset


@pytest.fixture
def source(request):
    return PostgresSource(request)


def random_row(generator):
    def text():
        return "".join(generator.choices("ab,\"\\\n'é€𝄞 ", k=generator.choice([0, 1, 5, 40])))

    def decimal(digits, scale):
        return Decimal(f"{generator.randint(-(10**digits) + 1, 10**digits - 1)}e-{scale}")

    moment = datetime.datetime.min + datetime.timedelta(microseconds=generator.randrange(315 * 10**15))
    row = [
        generator.randint(-(2**15), 2**15 - 1),
        generator.randint(-(2**63), 2**63 - 1),
        struct.unpack("d", struct.pack("Q", generator.getrandbits(62)))[0],
        decimal(18, 4),
        decimal(38, 10),
        decimal(generator.randint(1, 18), generator.randint(0, 18)),
        text(),
        generator.randbytes(generator.randrange(20)),
        moment.date(),
        moment.time(),
        moment,
        moment.replace(tzinfo=datetime.UTC),
        generator.random() < 0.5,
        uuid.UUID(int=generator.getrandbits(128)),
        [generator.choice([None, text()]) for _ in range(generator.randrange(4))],
    ]
    return [None if generator.random() < 0.1 else value for value in row]


@pytest.mark.parametrize("seed", range(2))
def test_random_values_survive(source, any_destination, seed):
    generator = random.Random(seed)
    rows = [random_row(generator) for _ in range(2000)]
    source.execute(
        """CREATE TABLE t (a int2, b int8, c float8, d numeric(18,4), e numeric(38,10), f numeric, g text,
                           h bytea, i date, j time, k timestamp, l timestamptz, m bool, n uuid, o text[])"""
    )
    source.insert("t", rows)
    options = ["--table", "t", "--fetch-size", generator.choice([97, 700])]
    split = ["--column", "a", "--lower-bound=-9999", "--upper-bound=9999", "--num-partitions=5"]
    summary = copy(source.location, any_destination.location, *options, *split, "--verify")
    assert notices_about_values(summary) == ""

    def comparable(row):
        """Some destinations hold a time of day or a UUID as text."""
        clock = row[9] and datetime.time.fromisoformat(str(row[9]))
        return (*row[:9], clock, *row[10:13], row[13] and str(row[13]), row[14])

    with localcontext(prec=50):
        assert multiset(map(comparable, any_destination.rows("t").elements())) == multiset(
            map(comparable, rows)
        )
    assert "equal" in succeed("verify", source.location, any_destination.location, *options)


def test_a_table_changes_only_when_a_mode_says_so(source, any_destination):
    source.execute("CREATE TABLE t AS SELECT 1 AS id")
    options = [source.location, any_destination.location, "--table", "t"]
    copy(*options)
    source.execute("UPDATE t SET id = 2")
    assert "--mode replace" in fail("copy", *options)
    assert any_destination.rows("t") == multiset([(1,)])

    copy(*options, "--mode", "replace")
    assert any_destination.rows("t") == multiset([(2,)])
    if "append" in any_destination.modes:
        copy(*options, "--mode", "append")
        assert any_destination.rows("t") == multiset([(2,), (2,)])
    else:
        assert "not possible" in fail("copy", *options, "--mode", "append", code=2)


def test_an_empty_source_replaces_a_table_with_an_empty_one(source, any_destination):
    source.execute("CREATE TABLE t AS SELECT 1 AS id")
    copy(source.location, any_destination.location, "--table", "t")
    copy(source.location, any_destination.location, "--table", "t", "--where", "false", "--mode", "replace")
    assert any_destination.read("t").to_pydict() == {"id": []}


@pytest.mark.parametrize("existing", [False, True])
def test_a_failure_in_mid_read_leaves_the_destination_as_it_was(source, any_destination, existing):
    if existing:
        copy(source.location, any_destination.location, "--query", "SELECT 7 AS n", "--into", "t")
    before = any_destination.files()
    query = "SELECT 1 / (300000 - i) AS n FROM generate_series(1, 300000) AS i"
    options = ["--query", query, "--into", "t", "--mode", "replace"]
    assert "division by zero" in fail("copy", source.location, any_destination.location, *options)
    assert any_destination.files() == before
    assert not existing or any_destination.rows("t") == multiset([(7,)])


def test_columns_that_differ_only_in_case_both_arrive_or_are_refused(source, any_destination):
    source.execute('CREATE TABLE t AS SELECT 1 AS id, 2 AS "ID"')
    options = [source.location, any_destination.location, "--table", "t"]
    if any_destination.names_ignore_case:
        assert "same name" in fail("copy", *options)
        assert not any_destination.files()
    else:
        copy(*options)
        assert any_destination.read("t").to_pydict() == {"id": [1], "ID": [2]}


def test_runs_at_once_never_interleave(source, any_destination):
    processes = [
        start(
            *["copy", source.location, any_destination.location, "--into", "t", "--mode", "replace"],
            *["--query", f"SELECT {run} AS run FROM generate_series(1, 100000)", "--lock-timeout=240"],
        )
        for run in range(4)
    ]
    errors = [process.communicate()[1] for process in processes]
    assert [process.returncode for process in processes] == [0] * 4, errors
    assert list(any_destination.rows("t").values()) == [100_000]


def test_appends_at_once_all_arrive(source, store):
    options = ["copy", source.location, store.location, "--into", "t", "--mode", "append"]
    options += ["--lock-timeout", "200", "--query"]
    processes = [start(*options, f"SELECT {run} AS run FROM generate_series(1, 1000)") for run in range(4)]
    errors = [process.communicate()[1] for process in processes]
    assert store.rows("t") == {(run,): 1000 for run in range(4)}, errors


def test_wide_rows_stay_within_the_memory_limit(source, any_destination):
    query = "SELECT i, repeat(md5(i::text), 32768) AS s FROM generate_series(1, 400) AS i"
    options = ["--query", query, "--into", "t", "--memory-limit", "128MB"]
    assert peak_memory("copy", source.location, any_destination.location, *options) < 250_000_000
    assert any_destination.count("t") == 400


@pytest.mark.timeout(900)
def test_a_check_tries_each_mode_and_leaves_nothing(any_destination):
    before = any_destination.files()
    report = check(any_destination.location, "--only", "destination", timeout=900)
    assert {*any_destination.modes, "sync", "drop"} <= set(steps_that("passed", report))
    assert steps_that("skipped", report) == []
    assert any_destination.files() == before

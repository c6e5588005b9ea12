import json

import pytest
from support.command import copy, notices, run


@pytest.fixture
def verify(postgres, store):
    postgres.execute(
        """CREATE TABLE t (id int PRIMARY KEY, a text, b numeric, c int[], d interval, e jsonb, f float8);
           INSERT INTO t SELECT i, 'row ' || i, i / 8.0, ARRAY[i, NULL], i * interval '1 mon 1 us',
             to_jsonb(i), 'NaN' FROM generate_series(1, 5000) i"""
    )
    copy(postgres.url, store.location, "--table", "t", "--verify")

    def compare(*more, table="t"):
        result = run("verify", postgres.url, store.location, "--table", table, "--json", *more)
        return result.returncode, notices(json.loads(result.stdout))

    return compare


def test_a_true_copy_is_equal_and_stays_untouched(verify, store):
    before = store.files()
    assert verify() == (0, "")
    assert store.files() == before


def test_a_changed_value_names_its_column_and_row(verify, postgres):
    postgres.execute("UPDATE t SET c = ARRAY[NULL, 77] WHERE id = 77")
    assert verify() == (1, "these columns differ: c\nthe row with id = '77' differs in c")


def test_values_swapped_between_rows_differ(verify, postgres):
    postgres.execute("UPDATE t SET a = 'row ' || 3 - id WHERE id < 3")
    code, said = verify()
    assert code == 1
    assert "these columns differ: a" in said


def test_values_swapped_between_columns_differ(postgres, store):
    postgres.execute("CREATE TABLE t AS SELECT 1 AS a, 2 AS b, 2 AS c, 1 AS d")
    copy(postgres.url, store.location, "--table", "t")
    postgres.execute("UPDATE t SET a = b, b = a, c = d, d = c")
    result = run("verify", postgres.url, store.location, "--table", "t", "--json")
    assert result.returncode == 1
    assert "these columns differ: a, b, c, d" in notices(json.loads(result.stdout))


def test_one_lost_row_is_not_hidden_by_one_extra(verify, postgres):
    postgres.execute("UPDATE t SET id = 9999 WHERE id = 5")
    code, said = verify()
    assert code == 1
    assert "the row with id = '9999' is missing at the destination" in said
    assert "the row with id = '5' is not in the source" in said


def test_a_different_count_is_reported(verify, postgres):
    postgres.execute("ALTER TABLE t DROP CONSTRAINT t_pkey; INSERT INTO t SELECT * FROM t WHERE id = 1")
    assert verify() == (
        1,
        "the source has 5,001 rows, and the destination 5,000\n"
        "give --key to see some of the rows that differ",
    )
    assert "the source has 2 rows with id = '1', and the destination 1" in verify("--key", "id")[1]


def test_a_value_that_the_copy_could_not_hold_differs(verify, postgres):
    postgres.execute("UPDATE t SET b = b + 1e-9 WHERE id = 1")
    code, said = verify()
    assert code == 1
    assert "column b has 1 value at the source that the copy lacks" in said


def test_a_missing_table_or_column_differs(verify, postgres):
    postgres.execute("CREATE TABLE u (id int); ALTER TABLE t ADD g int")
    assert verify(table="u") == (1, "the table is not at the destination")
    code, said = verify()
    assert code == 1
    assert "column g is not at the destination" in said


def test_a_value_in_another_type_is_equal_only_if_that_type_is_named(postgres, store):
    options = [postgres.url, store.location, "--query", "SELECT '7' AS v", "--into", "t"]
    copy(*options, "--custom-schema", "v int")
    assert run("verify", *options).returncode == 1
    assert run("verify", *options, "--custom-schema", "v int").returncode == 0


def test_the_hint_never_discards_a_history(sqlite, store):
    sqlite.execute("CREATE TABLE t (id int, u int); INSERT INTO t VALUES (1, 1), (2, 2)")
    table = [sqlite.location, store.location, "--table", "t"]
    copy(*table, "--mode", "append", "--cursor", "u")
    copy(*table, "--mode", "append", "--into", "plain")
    sqlite.execute("DELETE FROM t WHERE id = 1")

    with_cursor = run("verify", *table).stderr
    assert "--lookback all" in with_cursor
    assert "replace" not in with_cursor
    assert "replace would discard the rows" in run("verify", *table, "--into", "plain").stderr

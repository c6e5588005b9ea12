"""A new table in a database gets the NOT NULL and the primary key of any source that declares them."""

import pytest
from support.command import copy

_NOT_NULL = """SELECT lower(attname) FROM pg_attribute
               WHERE attrelid = %s::regclass AND attnum > 0 AND attnotnull ORDER BY attnum"""
_KEY = """SELECT lower(attname) FROM pg_constraint, unnest(conkey) WITH ORDINALITY AS k(attnum, place)
          JOIN pg_attribute USING (attnum)
          WHERE conrelid = %s::regclass AND attrelid = conrelid AND contype = 'p' ORDER BY place"""


@pytest.fixture
def constraints_after(postgres_server):
    """Copies into a new table, and returns the names of its key and of its NOT NULL columns."""
    database = postgres_server.create_database()

    def load(source, table, *options):
        assert copy(source, database.url, "--into", table, *options)["rows"] == 2
        return tuple(" ".join(name for (name,) in database.rows(sql, [table])) for sql in (_KEY, _NOT_NULL))

    yield load
    postgres_server.drop_database(database)


def test_columns_that_arrive_unchanged_keep_their_constraints(any_source, constraints_after):
    if not any_source.quirks.has_primary_keys:
        pytest.skip("Spark describes neither keys nor NOT NULL")
    any_source.execute(
        """CREATE TABLE t (shop int, id int, price int NOT NULL, tax int NOT NULL, note int,
                           PRIMARY KEY (shop, id));
           INSERT INTO t VALUES (1, 1, 5, 0, NULL), (1, 2, 6, 1, 1);
           CREATE VIEW v AS SELECT price, note FROM t"""
    )
    cases = {
        ("--table", "t"): ("shop id", "shop id price tax"),
        ("--table", "t", "--select", "tax, note"): ("", "tax"),
        ("--table", "t", "--select", "shop, id, price, NULLIF(tax, 0) AS tax"): ("shop id", "shop id price"),
        ("--table", "v"): ("", ""),
        ("--query", "SELECT price, note FROM t"): ("", ""),
    }
    found = {case: constraints_after(any_source.location, f"t{i}", *case) for i, case in enumerate(cases)}
    assert found == cases


def test_a_view_of_sql_server_promises_nothing(mssql, constraints_after):
    for name in ("t", "v"):
        mssql.create(name, {"id": "int"}, [(1,), (2,)])
        mssql.not_null[name] = ["id"]
    mssql.set_kinds(views={"v": "t"})
    assert [constraints_after(mssql.url(), name, "--table", name) for name in "tv"] == [("", "id"), ("", "")]

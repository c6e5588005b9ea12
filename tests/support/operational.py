"""A fresh database on each kind of server that Headrace both reads and writes."""

import pytest

from support.mysql import MariaDbSource, MySqlSource


@pytest.fixture(
    params=[
        "postgres",
        *(pytest.param(kind.fixture, marks=kind.quirks.marks) for kind in (MySqlSource, MariaDbSource)),
    ]
)
def operational(request):
    database = request.getfixturevalue(request.param)
    database.kind = request.param
    return database


def table_names(database):
    """Those of all tables and views, Headrace's own included, but for its ledger."""
    where = (
        "table_schema NOT IN ('pg_catalog', 'information_schema')"
        if database.kind == "postgres"
        else f"table_schema IN ('{database.name}', '_headrace')"
    )
    rows = database.rows(f"SELECT table_name FROM information_schema.tables WHERE {where}")
    return sorted(name for (name,) in rows if not name.endswith("ledger"))


def add_wipe_function(database):
    """`SELECT wipe()` then looks like a read, and empties the table t."""
    body = "LANGUAGE sql AS 'DELETE FROM t RETURNING 1'"
    if database.kind != "postgres":
        body = "DETERMINISTIC BEGIN DELETE FROM t; RETURN 1; END"
    database.execute(f"CREATE FUNCTION wipe() RETURNS int {body}")

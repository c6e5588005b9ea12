"""The oldest version that Headrace supports."""

from decimal import Decimal
from pathlib import Path

import pytest
from support import command
from support.postgres import PostgresServer
from support.postgres_copies import LARGE, LARGE_ROWS
from support.postgres_loads import exercise, texts
from support.postgres_syncs import TABLE, Sync
from support.tools import conda_environment

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def old():
    prefix = conda_environment(Path(__file__).with_name("postgresql-10.yml"))
    with PostgresServer({"ssl": "off"}, prefix=prefix) as server:
        yield server


def test_tables_partitions_views_and_queries_without_page_ranges(old, copy, tmp_path):
    database = old.create_database()
    database.execute(f"""CREATE TABLE t AS {LARGE}; CREATE VIEW v AS TABLE t;
                         CREATE MATERIALIZED VIEW m AS TABLE t;
                         CREATE TABLE p (LIKE t) PARTITION BY RANGE (id);
                         CREATE TABLE p1 PARTITION OF p FOR VALUES FROM (0) TO (30000);
                         CREATE TABLE p2 PARTITION OF p FOR VALUES FROM (30000) TO (90000);
                         INSERT INTO p TABLE t""")
    arguments = [word for name in "tvmp" for word in ("--table", name)] + ["--max-workers", "3"]
    assert "ctid" not in command.succeed("copy", database.url, f"{tmp_path}/plan/", *arguments, "--dry-run")
    done = copy(database.url, *arguments)
    for name in "tvmp":
        assert done.ids(name) == list(range(1, LARGE_ROWS + 1))
    query = (
        "SELECT 1.5::money AS m, ROW(NULL, NULL) AS r, '{::1}'::inet[] AS a, point(0.1::float8 + 0.2, 0) AS p"
    )
    assert copy(database.url, "--query", query).table().to_pylist() == [
        {"m": Decimal("1.5"), "r": "(,)", "a": ["::1"], "p": "(0.300000000000000044,0)"}
    ]


def test_a_sync_finds_changes_and_late_commits_by_row_versions(old, tmp_path):
    database = old.create_database()
    sync = Sync(database.reader_url(), tmp_path)
    database.execute(TABLE)
    sync()
    with database.connect(autocommit=False) as late:
        late.execute("UPDATE t SET v = 1 WHERE id = 1")
        database.execute("UPDATE t SET id = -2 WHERE id = 2")
        sync.by_versions(1)
    sync.by_versions(2)
    sync.by_versions(0)
    database.execute("ALTER TABLE t ADD w int DEFAULT 5")
    sync.in_full("column w")


def test_as_a_destination(old, postgres):
    target = old.create_database()
    exercise(postgres, target, target.url)


def test_types_that_it_lacks_and_texts_that_it_refuses(old, postgres):
    target = old.create_database()
    query = "SELECT 1200::numeric(3,-2) AS n, '{[1,2)}'::int4multirange AS m, 1.50 AS open"
    command.copy(postgres.url, target.url, "--query", query, "--into", "t", "--verify")
    assert texts(target) == ['(1200,"{[1,2)}",1.50)']
    target.execute(f"CREATE TABLE a (v inet); ALTER DATABASE {target.name} SET statement_timeout = 200")
    target.execute("ALTER TABLE a ADD CHECK (v IS NULL OR v <> '::1' OR pg_sleep(0.3) IS NOT NULL)")
    query = "SELECT unnest(ARRAY['::1', 'x', '::2', '']) AS v"
    command.copy(
        postgres.url, target.url, "--query", query, "--into", "a", "--mode", "replace", "--on-unfit", "null"
    )
    assert texts(target, "a") == ["()", "()", "(::1)", "(::2)"]

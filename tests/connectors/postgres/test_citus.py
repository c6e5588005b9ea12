"""A stand-in for Citus: its catalog of distributed tables, on a plain server."""

import json

import pytest
from support.postgres_copies import LARGE, LARGE_ROWS

ALL = list(range(1, LARGE_ROWS + 1))


@pytest.fixture
def url(postgres, reader):
    postgres.execute(f"""
        CREATE TABLE plain AS {LARGE}; CREATE TABLE distributed AS TABLE plain;
        CREATE TABLE parted (LIKE plain) PARTITION BY RANGE (id);
        CREATE TABLE part PARTITION OF parted DEFAULT; INSERT INTO parted TABLE plain;
        CREATE VIEW v AS TABLE distributed;
        SET allow_system_table_mods = on;
        CREATE TABLE pg_catalog.pg_dist_partition (logicalrelid regclass);
        INSERT INTO pg_dist_partition VALUES ('distributed'), ('parted'), ('part');
        GRANT SELECT ON pg_dist_partition TO PUBLIC;
        GRANT SELECT ON ALL TABLES IN SCHEMA public TO {reader}""")
    return postgres.url_for(reader)


def statements(copy, url, table):
    return json.loads(copy(url, "--table", table, "--max-workers", "3", "--dry-run").stdout)["tables"][0][
        "sql"
    ]


@pytest.mark.parametrize("table", ["distributed", "parted", "v"])
def test_a_distributed_table_is_one_stream_with_a_notice(url, copy, table):
    (statement,) = statements(copy, url, table)
    assert statement.endswith(f'FROM "public"."{table}"')
    done = copy(url, "--table", table, "--max-workers", "3")
    assert done.ids(table) == ALL
    assert "is a Citus table" in done.notices()


def test_a_local_table_beside_it_is_split(url, copy):
    assert len(statements(copy, url, "plain")) > 1
    assert copy(url, "--table", "plain").notices() == ""

"""Behind Pgpool-II, which balances reads onto a standby that has fallen behind."""

import headrace
import pytest
from support import odbc
from support.command import copy as copy_into
from support.drivers import POSTGRES_DRIVERS, Factory
from support.files import ids
from support.pgpool import Pgpool
from support.postgres import PASSWORD, Database, PostgresServer
from support.postgres_copies import LARGE, LARGE_ROWS

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("pgpool")]

ALL = list(range(1, LARGE_ROWS + 1))
WORKERS = ("--max-workers", "3")


@pytest.fixture(scope="module")
def servers():
    """The standby has only the first half of t."""
    with PostgresServer() as primary:
        database = primary.create_database("shop")
        database.execute(f"""CREATE TABLE t AS {LARGE} WHERE g <= {LARGE_ROWS // 2};
            CREATE ROLE reader LOGIN PASSWORD '{PASSWORD}'; GRANT SELECT ON t TO reader""")
        with PostgresServer(primary=primary) as standby:
            standby.admin.execute("SELECT pg_wal_replay_pause()")
            database.execute(f"INSERT INTO t {LARGE} WHERE g > {LARGE_ROWS // 2}")
            yield primary, standby


@pytest.fixture(
    scope="module",
    params=[{}, {"statement_level_load_balance": "on", "write_function_list": "nextval"}],
    ids=["default", "by statement"],
)
def pooled(request, servers):
    with Pgpool(*servers, users=["reader"], settings=request.param) as pgpool:
        database = Database(pgpool, "shop")
        assert database.rows("SELECT count(*) FROM t") == [(LARGE_ROWS // 2,)]
        yield database


@pytest.mark.parametrize(
    "selection",
    [
        ("--table", "t"),
        ("--query", "TABLE t"),
        (
            "--table",
            "t",
            "--column",
            "id",
            "--lower-bound",
            "1",
            "--upper-bound",
            "99",
            "--num-partitions",
            "99",
        ),
    ],
    ids=["table", "query", "many ranges"],
)
def test_rows_come_from_the_primarys_snapshot(pooled, copy, selection):
    assert copy(pooled.url_for("reader"), *selection, *WORKERS).ids() == ALL


def test_aggregates_come_from_it_too(pooled, copy):
    done = copy(pooled.url_for("reader"), "--table", "t", "--predicate", "id <= 10")
    assert f"leave out {LARGE_ROWS - 10:,} rows" in done.notices()


def test_through_odbc(pooled, tmp_path):
    copy_into(odbc.location(pooled, "postgres"), f"{tmp_path}/", "--table", "t", *WORKERS)
    assert ids(tmp_path / "t") == ALL


@pytest.mark.filterwarnings("ignore:.*a worker had no connection")
@pytest.mark.parametrize("driver", POSTGRES_DRIVERS)
def test_through_pythons_drivers(pooled, driver):
    frame = headrace.Session().read.dbapi(Factory(driver, pooled), table="t", max_workers=2)
    assert sorted(row.id for row in frame.collect()) == ALL

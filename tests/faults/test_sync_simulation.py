"""Seeded simulations of `--mode sync` under writes, DDL and kills. `support/simulation` has the steps.

A test's name holds its seed, and a failure prints every statement. The slow ones take 12,500 steps in all.
"""

import pytest
from support.database_systems import MySqlDatabase, PostgresDatabase
from support.postgres import PostgresServer
from support.simulation.servers import MySql, Postgres, Sqlite
from support.simulation.simulation import Simulation

LONG = 250


def seeds(sample, long):
    """One short history for `make test`, and that many long ones."""
    slow = [pytest.param(seed, LONG, marks=pytest.mark.slow) for seed in range(1, long + 1)]
    return pytest.mark.parametrize(("seed", "steps"), [(0, sample), *slow])


@pytest.fixture(scope="module")
def own_server():
    """Another test's open transaction would make a sync read more."""
    with PostgresServer(dict(Postgres.SETTINGS)) as server:
        yield server


@seeds(sample=150, long=30)
def test_postgres_by_row_versions(own_server, tmp_path, tally, seed, steps):
    server = Postgres(own_server.create_database())
    Simulation(server, tmp_path, f"postgres {seed}", tally).run(steps)


@pytest.mark.xdist_group("mysql")
@seeds(sample=50, long=4)
def test_mysql_by_cursor_and_by_full_reads(mysql, tmp_path, tally, seed, steps):
    Simulation(MySql(mysql), tmp_path, f"mysql {seed}", tally, by_cursor=seed % 4 != 1).run(steps)


@seeds(sample=50, long=6)
def test_sqlite_by_cursor_and_by_full_reads(tmp_path, tally, seed, steps):
    server = Sqlite(tmp_path / "source.sqlite")
    Simulation(server, tmp_path, f"sqlite {seed}", tally, by_cursor=seed % 4 != 1).run(steps)


@seeds(sample=50, long=6)
def test_postgres_into_postgres(own_server, request, tmp_path, tally, seed, steps):
    server = Postgres(own_server.create_database())
    destination = PostgresDatabase.for_test(request)
    Simulation(server, tmp_path, f"postgres to postgres {seed}", tally, destination=destination).run(steps)


@pytest.mark.xdist_group("mysql")
@seeds(sample=30, long=4)
def test_mysql_into_mysql(mysql, request, tmp_path, tally, seed, steps):
    options = {"by_cursor": seed % 4 != 1, "destination": MySqlDatabase.for_test(request)}
    Simulation(MySql(mysql), tmp_path, f"mysql to mysql {seed}", tally, **options).run(steps)

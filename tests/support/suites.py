"""Runs each test that asks for a role, such as `any_source`, on the systems that can fill it."""

import itertools

import pytest

from support.database_systems import DATABASES
from support.databricks import DatabricksSource
from support.mysql import MariaDbSource, MySqlSource
from support.oracle import OracleSource
from support.paths import ROOT
from support.quirks import is_among
from support.snowflake_systems import SnowflakeSource, SnowflakeWarehouse
from support.spark_systems import (
    DatabricksWarehouse,
    SparkDelta,
    SparkDeltaLoads,
    SparkLoadsOverHttp,
    SparkParquet,
    SparkParquetLoads,
    SparkSource,
    SparkSourceOverHttp,
)
from support.sqlserver_source import SqlServerOverFreeTds, SqlServerSource
from support.systems import (
    DuckDbFile,
    DuckDbSource,
    ParquetFile,
    ParquetFolder,
    PostgresOverOdbc,
    PostgresSource,
    SqliteSource,
    StandardOverOdbc,
)

_REMOTE = [SnowflakeWarehouse, SparkParquet, SparkDelta, DatabricksWarehouse, *DATABASES]
# The systems that fill each role, by the name of its fixture.
ROLES = {
    "any_source": [
        PostgresSource,
        PostgresOverOdbc,
        StandardOverOdbc,
        MySqlSource,
        MariaDbSource,
        SqlServerSource,
        SqlServerOverFreeTds,
        SqliteSource,
        DuckDbSource,
        DatabricksSource,
        OracleSource,
        SnowflakeSource,
        SparkSource,
        SparkSourceOverHttp,
    ],
    "any_destination": [ParquetFolder, ParquetFile, DuckDbFile, *_REMOTE],
    "store": [ParquetFolder, DuckDbFile, *_REMOTE, SparkLoadsOverHttp],
    "lake": [ParquetFolder],
    "warehouse": [DuckDbFile, SnowflakeWarehouse, SparkParquetLoads, SparkDeltaLoads, *DATABASES],
    "cursor_store": [DuckDbFile, ParquetFolder, SnowflakeWarehouse, SparkLoadsOverHttp, *DATABASES],
}


@pytest.fixture
def any_source(request, any_source_system):
    return any_source_system(request)


@pytest.fixture
def any_destination(request, any_destination_system):
    return any_destination_system.for_test(request)


@pytest.fixture
def store(request, store_system):
    """A destination that holds several tables, and can add rows to one."""
    return store_system.for_test(request)


@pytest.fixture
def lake(request, lake_system):
    return lake_system.for_test(request)


@pytest.fixture
def warehouse(request, warehouse_system):
    return warehouse_system.for_test(request)


@pytest.fixture
def cursor_store(request, cursor_store_system, cursor_mode):
    """A store for increments. Its test runs for each `cursor_mode` that it has: merge, and append."""
    return cursor_store_system.for_test(request)


@pytest.fixture
def sqlite(request):
    return SqliteSource(request)


def lineups(test, roles, systems=ROLES):
    """The ways to fill a test's roles: the cheap systems in every combination, and then each costly one."""
    running = {role: [system for system in systems[role] if system.quirks.runs(test)] for role in roles}
    cheap = [[system for system in running[role] if not system.quirks.suites] for role in roles]
    yield from itertools.product(*cheap)
    for role in roles:
        for system in running[role]:
            if system.quirks.suites:
                yield tuple(system if other == role else system.quirks.partners[other] for other in roles)


def marks_of(test, lineup):
    marks = [mark for system in lineup for mark in system.quirks.marks]
    return [*marks, pytest.mark.slow] if any(is_among(test, s.quirks.slow) for s in lineup) else marks


def pytest_generate_tests(metafunc):
    roles = [role for role in ROLES if f"{role}_system" in metafunc.fixturenames]
    if not roles:
        return
    test = f"{metafunc.definition.path.relative_to(ROOT / 'tests')}::{metafunc.definition.name}"
    names = [f"{role}_system" for role in roles]
    cases = []
    for lineup in lineups(test, roles):
        modes = [()]
        if "cursor_store" in roles:
            possible = lineup[roles.index("cursor_store")].modes
            modes = [(mode,) for mode in ("merge", "append") if mode in possible]
        cases += [pytest.param(*lineup, *mode, marks=marks_of(test, lineup)) for mode in modes]
    metafunc.parametrize([*names, "cursor_mode"] if "cursor_store" in roles else names, cases)


def pytest_addoption(parser):
    parser.addoption("--systems", help="fill roles with these classes only, as in A,B")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("systems"):
        return
    wanted = set(config.getoption("systems").split(","))
    if unknown := wanted - {system.__name__ for systems in ROLES.values() for system in systems}:
        raise pytest.UsageError(f"--systems: there is no {', '.join(sorted(unknown))}")

    def is_wanted(item):
        given = item.callspec.params if hasattr(item, "callspec") else {}
        return all(given[name].__name__ in wanted for role in ROLES if (name := f"{role}_system") in given)

    config.hook.pytest_deselected(items=list(itertools.filterfalse(is_wanted, items)))
    items[:] = filter(is_wanted, items)

import sqlite3

import headrace
import pytest
from support.drivers import POSTGRES_DRIVERS, Factory


@pytest.fixture
def session():
    with headrace.Session() as opened:
        yield opened


@pytest.fixture(params=POSTGRES_DRIVERS)
def factory(request, postgres):
    """Connects to the test's PostgreSQL database, through each driver."""
    made = Factory(request.param, postgres)
    yield made
    made.close()


@pytest.fixture
def shop(tmp_path):
    """A SQLite file with 100 orders."""
    path = tmp_path / "shop.db"
    connection = sqlite3.connect(path)
    connection.execute(
        "CREATE TABLE orders (id INTEGER PRIMARY KEY, name TEXT, price DECIMAL(8,2), day DATE)"
    )
    rows = [(i, f"n{i}", i + 0.25, f"2024-01-{i % 28 + 1:02}") for i in range(100)]
    connection.executemany("INSERT INTO orders VALUES (?, ?, ?, ?)", rows)
    connection.commit()
    connection.close()
    return path

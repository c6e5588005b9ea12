import pytest
from support.mysql import numbers

ROWS = 40_000


@pytest.fixture
def db(any_mysql):
    return any_mysql


@pytest.fixture
def origin(db):
    """Another database of the same server, to copy from."""
    with db.server.database() as database:
        yield database


@pytest.fixture(params=["load", "insert"])
def upload(db, request):
    """Leaves the server only one way to take rows, and checks that it was taken."""

    def loads():
        return db.rows("SHOW GLOBAL STATUS LIKE 'Com_load'")

    before = loads()
    with db.server.settings(local_infile=int(request.param == "load")):
        yield request.param
    assert (loads() != before) == (request.param == "load")


@pytest.fixture
def large(db):
    """A table t that is just large enough to be split."""
    db.execute(
        f"""CREATE TABLE t (id int PRIMARY KEY, n int, pad char(120));
            INSERT INTO t SELECT i, 0, REPEAT('x', 120) FROM {numbers(ROWS)} ORDER BY i; ANALYZE TABLE t"""
    )
    db.count = ROWS
    return db

import pytest
from support.postgres import PASSWORD
from support.postgres_copies import Copies, Gate


@pytest.fixture
def copy(tmp_path):
    copies = Copies(tmp_path)
    yield copies
    for started in copies.started:
        started.process.kill()
        started.process.wait()


@pytest.fixture
def gate(postgres):
    shut = Gate(postgres)
    yield shut
    shut.open()


@pytest.fixture
def reader(postgres):
    """The name of a role that may log in, and nothing else yet."""
    name = f"reader_{postgres.name}"
    postgres.execute(f"CREATE ROLE {name} LOGIN PASSWORD '{PASSWORD}'")
    return name


@pytest.fixture
def target(postgres_server):
    """A second database."""
    database = postgres_server.create_database()
    yield database
    postgres_server.drop_database(database)

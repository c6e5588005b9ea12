"""The ways to read from Oracle."""

import headrace
import oracledb
import pyarrow.parquet as pq
import pytest
from support.command import notices_about_values


class Client:
    """Copies into Parquet, and reads that back."""

    def __init__(self, source, folder):
        self.source, self.lake = source, folder / "lake"

    def copy(self, **options):
        options = {"mode": "replace"} | ({"into": "T"} if "query" in options else {"table": "t"}) | options
        self.summary = headrace.copy(self.source, f"{self.lake}/", **options)
        self.notices = notices_about_values(self.summary)
        return self.read("T")

    def read(self, table):
        return pq.read_table(self.lake / table)


@pytest.fixture(
    params=["arrow", *(pytest.param(name, marks=pytest.mark.slow) for name in ("url", "rows", "adbc"))]
)
def client(request, oracle, tmp_path, monkeypatch):
    """The URL's reader, python-oracledb with and without its Arrow, and the ADBC driver's Python package."""
    if request.param == "rows":
        monkeypatch.setattr(oracledb, "__version__", "2.5.1")
    sources = {"url": oracle.url, "adbc": oracle.connect_adbc}
    return Client(sources.get(request.param, oracle.connect), tmp_path)


@pytest.fixture
def factory(oracle, tmp_path):
    """A Client for python-oracledb, whose source a test may replace."""
    return Client(oracle.connect, tmp_path)

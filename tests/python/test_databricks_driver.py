"""The real databricks-sql-connector, in its mode that speaks the Statement Execution API."""

import datetime
import time
from decimal import Decimal

import headrace
import pyarrow as pa
import pytest
from databricks import sql
from support.workspace import NEVER_ENDS, TOKEN

pytestmark = pytest.mark.xdist_group("databricks")


@pytest.fixture
def workspace(minilake, workspace_over):
    return workspace_over(minilake)


@pytest.fixture
def connect(workspace):
    return lambda: sql.connect(
        server_hostname="127.0.0.1",
        http_path="/sql/1.0/warehouses/abc123",
        access_token=TOKEN,
        catalog=workspace.engine.catalog,
        schema="shop",
        use_sea=True,
        enable_telemetry=False,
        _port=workspace.port,
        _tls_trusted_ca_file=str(workspace.certificate),
    )


def test_values_arrive_as_from_a_url(minilake, workspace, connect):
    minilake.execute(
        """CREATE TABLE t AS SELECT i::int AS id, (i / 8)::decimal(12,3) AS price, 'é' || i AS name,
                  timestamp '2024-03-10 02:30:00.000001' AS moment FROM range(120_000) AS r(i)"""
    )
    table = pa.table(headrace.read(connect, table=f"{minilake.catalog}.shop.t"))
    assert table.equals(pa.table(headrace.read(workspace.url, table="t")))
    assert table.slice(119_999).to_pylist() == [
        {
            "id": 119_999,
            "price": Decimal("14999.875"),
            "name": "é119999",
            "moment": datetime.datetime(2024, 3, 10, 2, 30, 0, 1),
        }
    ]


def test_an_empty_table_keeps_its_types(minilake, connect):
    minilake.execute("CREATE TABLE t (id int, day date)")
    assert pa.table(headrace.read(connect, table="t")).schema.types == [pa.int32(), pa.date32()]


@pytest.mark.filterwarnings("ignore:the ranges gave no single instant", "ignore:.* at an instant of its own")
def test_a_split_read_covers_the_table_and_closes_its_sessions(minilake, workspace, connect, session):
    minilake.execute("CREATE TABLE t AS SELECT i AS id FROM range(1000) AS r(i)")
    frame = session.read.dbapi(
        connect, table="t", column="id", lower_bound=0, upper_bound=900, num_partitions=3
    )
    assert frame.select("count(DISTINCT id)", "count(*)").collect() == [(1000, 1000)]
    assert not workspace.sessions


def test_a_wrong_name_gets_a_suggestion(minilake, connect, session):
    minilake.execute("CREATE TABLE orders (id int)")
    with pytest.raises(headrace.SourceError, match="did you mean orders"):
        session.read.dbapi(connect, table="order_s")


def test_a_result_that_was_cut_short_is_an_error(minilake, workspace, connect, session):
    def hook(request, usual):
        status, answer = usual()
        if request.sql.startswith("SELECT `id`"):
            answer["manifest"]["truncated"] = True
        return status, answer

    minilake.execute("CREATE TABLE t AS SELECT 1 AS id")
    workspace.hook = hook
    with pytest.raises(headrace.SourceError, match="cut the result short"):
        session.read.dbapi(connect, table="t")


def test_a_timeout_cancels_a_statement_that_has_no_id_yet(workspace, connect, session):
    def hook(request, usual):
        if request.sql.startswith("SELECT `never_ends`"):
            time.sleep(1.3)
        return usual()

    workspace.hook = hook
    with pytest.raises(headrace.Error, match="timeout"):
        session.read.dbapi(connect, query=NEVER_ENDS, query_timeout=1)
    assert workspace.states("never_ends") == ["CANCELED"]

"""MySQL through the factories of Python's drivers."""

import contextlib
import datetime
import os
import signal
import struct
import threading
from decimal import Decimal

import headrace
import pyarrow
import pymysql
import pytest
from support.drivers import Wrapped
from support.mysql import numbers, run
from support.proxy import Proxy
from support.waiting import eventually

SLEEPING = "STATE = 'User sleep'"
VARIABLES = "SHOW SESSION VARIABLES WHERE Variable_name NOT IN ('timestamp', 'statement_id', 'warning_count')"


@pytest.fixture
def db(any_mysql):
    return any_mysql


@pytest.fixture(params=["PyMySQL", "PyMySQL with TLS", "another driver"])
def connect(request, db):
    def make(**options):
        if request.param == "PyMySQL with TLS":
            options |= {"ssl_disabled": None, "ssl_ca": str(db.server.certificate), "ssl_verify_cert": True}
        connection = db.connect(**options)
        return Wrapped(connection) if request.param == "another driver" else connection

    return make


@pytest.mark.parametrize("reading", [{"table": "t"}, {"query": "SELECT * FROM t"}], ids=["table", "query"])
def test_values_arrive_as_from_a_url(db, connect, reading):
    db.execute(
        """SET sql_mode = ''; CREATE TABLE t (u int unsigned, f float, d decimal(20,4), s text, b blob,
             day date, zero date, m datetime(6), ts timestamp NULL, dur time(1), bits bit(9), g point);
           INSERT INTO t VALUES (4294967295, 16777216, -1234567890123456.7891, '日本𝄞', x'00ff',
             '2024-02-29', 0, '2024-01-01 00:00:00.000001', '2024-01-01', '-49:15:00.5', 300, POINT(1, 2));
           INSERT INTO t VALUES ()"""
    )
    factory = lambda: connect(charset="latin1", init_command="SET time_zone = '+09:00'")  # noqa: E731
    with pytest.warns(headrace.Notice, match="column zero"):
        first, second = headrace.read(factory, **reading).to_arrow().to_pylist()
    assert set(second.values()) == {None}
    assert first.pop("dur").nanoseconds == -(49 * 3600 + 15 * 60 + 0.5) * 1e9
    assert first == {
        "u": 2**32 - 1,
        "f": 16777216,
        "d": Decimal("-1234567890123456.7891"),
        "s": "日本𝄞",
        "b": b"\0\xff",
        "day": datetime.date(2024, 2, 29),
        "zero": "0000-00-00",
        "m": datetime.datetime(2024, 1, 1, 0, 0, 0, 1),
        "ts": datetime.datetime(2024, 1, 1, tzinfo=datetime.UTC),
        "bits": 300,
        "g": struct.pack("<BIdd", 1, 1, 1, 2),
    }


def test_a_large_table_is_split_at_one_instant_and_all_is_closed(db, connect, lake):
    db.execute(
        f"""CREATE TABLE t (id int PRIMARY KEY, pad char(250));
            INSERT INTO t SELECT i, REPEAT('x', 250) FROM {numbers(20_000)} ORDER BY i; ANALYZE TABLE t"""
    )
    made = []

    def factory():
        made.append(connect(cursorclass=pymysql.cursors.DictCursor))
        return made[-1]

    summary = headrace.copy(factory, lake.location, table="t", max_workers=2)
    assert (summary["tables"][0]["ranges"] > 2, summary["tables"][0]["notices"]) == (True, [])
    assert sorted(lake.read("t")["id"].to_pylist()) == list(range(1, 20_001))
    eventually(lambda: not db.sessions())


def test_a_borrowed_connection_is_given_back_as_it_was(db, connect, session):
    db.execute("CREATE TABLE t (id int); INSERT INTO t VALUES (1)")
    with contextlib.closing(
        connect(charset="latin1", init_command="SET sql_select_limit = 999")
    ) as connection:
        before = run(connection, VARIABLES)
        assert session.read.dbapi(lambda: connection, table="t", query_timeout=30).count() == 1
        with pytest.raises(headrace.SourceError, match="nothing") as raised:
            session.read.dbapi(lambda: connection, query="SELECT nothing FROM t")
        assert isinstance(raised.value.__cause__, pymysql.OperationalError)
        assert run(connection, VARIABLES) == before
        run(connection, "INSERT INTO t VALUES (2)")
        connection.commit()
    assert len(db.rows("SELECT * FROM t")) == 2


def test_work_under_way_is_seen_and_neither_committed_nor_lost(db, connect, session):
    db.execute("CREATE TABLE t (id int)")
    with contextlib.closing(connect()) as connection:
        run(connection, "INSERT INTO t VALUES (1)")
        assert session.read.dbapi(lambda: connection, table="t").count() == 1
        assert db.rows("SELECT * FROM t") == []
        connection.commit()
    assert db.rows("SELECT * FROM t") == [(1,)]


def test_a_timeout_and_ctrl_c_end_the_query_at_the_server(db, connect, session):
    slow = {"query": "SELECT SLEEP(60) AS s"}
    with pytest.raises(headrace.Error, match="timeout"):
        session.read.dbapi(connect, query_timeout=0.2, **slow)
    eventually(lambda: not db.sessions(SLEEPING), seconds=5)

    def interrupt():
        eventually(lambda: db.sessions(SLEEPING))
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        session.read.dbapi(connect, **slow)
    eventually(lambda: not db.sessions(SLEEPING), seconds=5)


def test_a_stream_that_is_closed_early_leaves_the_connection_usable(db):
    with db.connect() as connection:
        stream = headrace.read(
            lambda: connection, query=f"SELECT i, REPEAT('x', 99) AS s FROM {numbers(10**7)}"
        )
        with pyarrow.RecordBatchReader.from_stream(stream) as batches:
            assert batches.read_next_batch().num_rows > 0
        del batches
        eventually(lambda: "headrace read" not in [thread.name for thread in threading.enumerate()])
        assert run(connection, "SELECT 7") == [(7,)]


@pytest.mark.parametrize("reading", [{"table": "t"}, {"query": "SELECT * FROM t"}], ids=["table", "query"])
def test_a_character_with_no_unicode_form_is_unfit(db, connect, reading):
    db.execute(
        """CREATE TABLE t (a text CHARSET sjis, b text CHARSET cp1250, c text CHARSET sjis);
           INSERT INTO t VALUES (X'8740', X'C281', '日本?')"""
    )
    with pytest.warns(headrace.Notice, match="no Unicode form"):
        rows = headrace.read(connect, **reading).to_arrow().to_pylist()
    assert rows == [{"a": b"\x87\x40", "b": b"\xc2\x81", "c": "日本?"}]


@pytest.mark.timeout(60)
def test_a_borrowed_socket_asks_the_server_whether_silence_is_a_stall(db):
    assert len(headrace.read(db.connect, query="SELECT SLEEP(0.5) AS s", stall_timeout=0.1).to_arrow()) == 1
    query = "SELECT REPEAT('x', 900000) AS filler"
    with (
        Proxy(db.server.port, limit=300_000, freeze=True) as proxy,
        pytest.raises(headrace.Error, match="gone silent"),
    ):
        headrace.read(lambda: db.connect(port=proxy.port), query=query, stall_timeout=0.2).to_arrow()

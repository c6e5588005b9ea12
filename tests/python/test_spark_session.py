"""The Python session with Spark as its warehouse."""

import subprocess
import sys
from decimal import Decimal

import headrace
import pytest
from support.paths import BUILD
from support.sessions import use_frames_views_and_parameters
from support.spark import SPARK_MARKS
from support.spark_relays import Tripwire

pytestmark = [*SPARK_MARKS, pytest.mark.slow]


@pytest.mark.parametrize("transport", ["plain", "http"])
def test_a_frame_is_read_worked_on_and_saved(spark, shop, transport):
    with headrace.Session(spark.url_for(transport, staging=spark.staging)) as session:
        orders = session.read.dbapi(shop, table="orders")
        assert orders.count() == 100
        dearest = orders.filter("id > 5").sort("price", ascending=False).select("name", "price").limit(2)
        assert dearest.collect() == [("n99", Decimal("99.25")), ("n98", Decimal("98.25"))]
        dearest.write.save_as_table("dearest")
        assert session.table("dearest").to_arrow().column_names == ["name", "price"]
    assert spark.rows("SELECT name FROM dearest ORDER BY 1") == [("n98",), ("n99",)]
    assert spark.tables() == ["dearest"]
    assert not list(spark.staging.rglob("*"))


@pytest.mark.parametrize("kind", ["parquet", "delta"])
def test_each_save_mode_may_read_the_table_that_it_writes(spark, kind):
    spark.execute(f"CREATE TABLE t (n bigint COMMENT 'mine') USING {kind}", "INSERT INTO t VALUES (1)")
    with headrace.Session(spark.url) as session:

        def save(mode):
            session.sql("SELECT n * 10 AS n FROM t").write.mode(mode).save_as_table("t")
            return [n for (n,) in session.table("t").sort("n").collect()]

        with pytest.raises(headrace.DestinationError, match="already exists"):
            save("errorifexists")
        assert save("ignore") == [1]
        assert save("append") == [1, 10]
        assert save("truncate") == [10, 100]
        assert spark.rows("DESCRIBE TABLE t") == [("n", "bigint", "mine")]
        assert save("overwrite") == [100, 1000]
        with pytest.raises(headrace.Error, match="cannot hold"):
            session.sql("SELECT 0.5 AS n").write.mode("append").save_as_table("t")
    assert ("Provider", kind, "") in spark.rows("DESCRIBE TABLE EXTENDED t")
    assert (spark.rows("SELECT * FROM t ORDER BY n"), spark.tables()) == ([(100,), (1000,)], ["t"])


@pytest.mark.parametrize("kind", ["parquet", "delta"])
def test_a_condition_limits_what_overwrite_deletes(spark, kind):
    spark.execute(f"CREATE TABLE t (n bigint) USING {kind}", "INSERT INTO t VALUES (1), (2), (NULL)")
    with headrace.Session(spark.url) as session:
        frame = session.sql("SELECT n * 10 AS n FROM t WHERE n > 0")
        frame.write.save_as_table("t", mode="overwrite", overwrite_condition="n = 2")
    assert (spark.rows("SELECT * FROM t ORDER BY n"), spark.tables()) == (
        [(None,), (1,), (10,), (20,)],
        ["t"],
    )


def test_a_session_goes_on_after_a_lost_connection(spark):
    with (
        Tripwire(spark.server.ports["plain"], "SELECT 7") as wire,
        headrace.Session(spark.url_for(port=wire.port)) as session,
    ):
        with pytest.raises(headrace.Error, match="was lost"):
            session.sql("SELECT 7").collect()
        assert session.sql("SELECT 7").collect() == [(7,)]


def test_the_next_session_removes_the_frames_of_a_killed_one(spark, shop):
    script = f"""import os, headrace
frame = headrace.Session({spark.url!r}).read.dbapi({str(shop)!r}, table="orders")
os.kill(os.getpid(), 9)"""
    assert subprocess.run([sys.executable, "-c", script], cwd=BUILD / "python").returncode == -9
    assert spark.tables()
    with headrace.Session(spark.url) as living:
        frame = living.read.dbapi(shop, table="orders")
        with headrace.Session(spark.url) as other:
            other.read.dbapi(shop, table="orders")
        assert frame.count() == 100
    assert spark.tables() == []


def test_frames_views_and_parameters(spark):
    with headrace.Session(spark.url_for("plain", staging=spark.staging)) as session:
        use_frames_views_and_parameters(session)
    assert spark.rows("SELECT sum(id) FROM written") == [(6,)]

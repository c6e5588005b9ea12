"""A `Session` on PostgreSQL, MySQL and MariaDB."""

import datetime
import os
import subprocess
import sys
import uuid
from decimal import Decimal

import headrace
import pandas
import pytest
from support.operational import table_names
from support.paths import BUILD
from support.waiting import assert_ctrl_c_stops, eventually


@pytest.fixture
def db(operational):
    return operational


def test_a_read_is_saved_in_every_mode(db, shop):
    def ids():
        return [id for (id,) in db.rows("SELECT id FROM orders ORDER BY id")]

    with headrace.Session(db.url) as session:

        def read(where):
            return session.read.dbapi(shop, table="orders", where=where)

        read("id < 3").write.save_as_table("orders", comment="it's \\ new")
        assert db.rows("SELECT * FROM orders WHERE id = 1") == [
            (1, "n1", Decimal("1.25"), datetime.date(2024, 1, 2))
        ]
        comment = "SELECT obj_description('orders'::regclass)"
        if db.kind != "postgres":
            comment = """SELECT table_comment FROM information_schema.tables
                WHERE table_schema = DATABASE() AND table_name = 'orders' """
        assert db.rows(comment) == [("it's \\ new",)]
        db.execute("CREATE INDEX by_day ON orders (day); CREATE VIEW report AS SELECT id FROM orders")

        with pytest.raises(headrace.DestinationError, match="already exists"):
            read("id = 5").write.save_as_table("orders")
        read("id = 5").write.mode("ignore").save_as_table("orders")
        with pytest.raises(headrace.Error):  # The table has the source's primary key.
            read("id = 1").write.mode("append").save_as_table("orders")
        read("id = 4").write.mode("append").save_as_table("orders")
        assert ids() == [0, 1, 2, 4]
        read("id = 6").write.save_as_table("orders", mode="overwrite", overwrite_condition="id < 2")
        assert ids() == [2, 4, 6]
        session.table("orders").filter("id > 2").write.mode("overwrite").save_as_table("orders")
        assert ids() == [4, 6]
        read("id = 7").select("name", "id").write.mode("truncate").save_as_table("orders")
        assert db.rows("SELECT * FROM orders") == [(7, "n7", None, None)]
        read("id = 8").write.mode("overwrite").save_as_table("orders")
    assert db.rows("SELECT * FROM report") == [(8,)]
    db.execute("DROP INDEX by_day" + ("" if db.kind == "postgres" else " ON orders"))
    assert table_names(db) == ["orders", "report"]


def test_a_save_rounds_and_cuts_nothing(db):
    db.execute("CREATE TABLE t (id int, name varchar(3), price decimal(4,1), note varchar(9) DEFAULT 'none')")
    with headrace.Session(db.url) as session:
        for row in ({"name": ["long"]}, {"price": [Decimal("1.25")]}, {"id": [2**40]}, {"other": [1]}):
            with pytest.raises(headrace.UnfitValueError):
                session.write_pandas(pandas.DataFrame(row), "t")
        frame = pandas.DataFrame({"price": [1.5], "NAME": ["abc"], "id": [1]})
        assert session.write_pandas(frame, "t", database=db.name).collect() == [
            (1, "abc", Decimal("1.5"), "none")
        ]
        session.create_dataframe([(2, "b", 2, "by place")]).write.mode("append").save_as_table("t")
        session.sql("SELECT 3, 'c', 3.0, 'a query'").write.mode("append").save_as_table("t")
        with pytest.raises(headrace.DestinationError, match="does not exist"):
            session.write_pandas(frame, "u")
        session.write_pandas(frame, "u", auto_create_table=True)
    assert db.rows("SELECT id, note FROM t ORDER BY id") == [(1, "none"), (2, "by place"), (3, "a query")]
    assert db.rows("SELECT * FROM u") == [(1.5, "abc", 1)]


def test_an_instant_stays_one_on_its_way_through_the_hidden_table(db):
    zoned = "timestamptz" if db.kind == "postgres" else "timestamp NULL"
    db.execute(f"CREATE TABLE t (at {zoned}, clock time, id {'uuid' if db.kind != 'mysql' else 'char(36)'})")
    frame = {
        "AT": [pandas.Timestamp("2024-02-03 09:00+09:00")],
        "clock": [datetime.time(1)],
        "id": [uuid.UUID(int=1)],
    }
    with headrace.Session(db.url) as session:
        session.write_pandas(pandas.DataFrame(frame), "t")
    assert db.rows("SELECT concat(clock, ' ', id) FROM t WHERE at = '2024-02-03 00:00'") == [
        (f"01:00:00 {uuid.UUID(int=1)}",)
    ]


def test_dataframes_views_and_parameters(db):
    db.execute("CREATE TABLE t (id int, name varchar(9)); INSERT INTO t VALUES (1, 'a'), (2, NULL), (3, 'c')")
    with headrace.Session(db.url) as session:
        table = session.table("t")
        assert table.sort("name").limit(2).collect() == [(2, None), (1, "a")]
        assert table.sort("name", ascending=False).select("id").count() == 3
        assert table.to_arrow().column_names == table.columns == ["id", "name"]
        session.create_dataframe([(1, 7), (3, 19)], ["id", "vat"]).create_or_replace_temp_view("rates")
        session.table("rates").filter("vat > 7").create_or_replace_temp_view("high")
        joined = session.sql("WITH x AS (SELECT * FROM t) SELECT name, vat FROM x JOIN high USING (id)")
        assert joined.collect() == [("c", 19)]
        joined.write.save_as_table("joined")
        values = ["it's \\ ?", Decimal("-1.50"), b"\0\xff", datetime.date(2024, 2, 3), None, 0.1]
        values += [datetime.datetime(2024, 2, 3, 4, 5, 6, 7), datetime.time(1, 2, 3, 4), uuid.UUID(int=1)]
        (row,) = session.sql(
            f"SELECT {', '.join(f'? AS c{i}' for i in range(len(values)))}", values
        ).collect()
        assert (*row[:5], float(row[5]), row[6], row[8]) == (*values[:7], str(values[8]))
        later = [datetime.datetime(2024, 2, 3), datetime.timedelta(hours=30, microseconds=1)]
        assert session.sql("SELECT ? + ?", later).collect() == [(later[0] + later[1],)]
        moment = datetime.datetime(2024, 2, 3, 9, tzinfo=datetime.timezone(datetime.timedelta(hours=9)))
        ((given,),) = session.sql("SELECT ?", [moment]).collect()
        assert given.replace(tzinfo=datetime.UTC) == moment
    assert db.rows("SELECT * FROM joined") == [("c", 19)]
    assert table_names(db) == ["joined", "t"]


def test_its_own_sql_writes_only_on_request(db):
    db.execute("CREATE TABLE t (id int)")
    with headrace.Session(db.url) as session:
        for sql in ("INSERT INTO t VALUES (1)", "DROP TABLE t", "SELECT 1 AS id INTO u", "COMMIT"):
            with pytest.raises(headrace.UsageError, match="write=True"):
                session.sql(sql).collect()
    with headrace.Session(db.url, write=True) as session:
        session.create_dataframe([1, 2], ["id"]).create_or_replace_temp_view("few")
        assert session.sql("INSERT INTO t SELECT id FROM few").collect() == [(2,)]
        session.sql("CREATE TEMPORARY TABLE mine AS SELECT id + 10 AS id FROM t; BEGIN").collect()
        with pytest.raises(headrace.UsageError, match="transaction open"):
            session.table("mine").write.save_as_table("u")
        session.sql("COMMIT").collect()
        session.table("mine").write.save_as_table("u")
    assert db.rows("SELECT id FROM t UNION ALL SELECT id FROM u ORDER BY 1") == [(1,), (2,), (11,), (12,)]


def test_postgres_results_are_exact_and_a_failed_transaction_does_not_commit(postgres):
    with headrace.Session(postgres.url, write=True) as session:
        query = "SELECT CASE WHEN i < 70000 THEN 2 ELSE 0.125 END AS n FROM generate_series(1, 70000) AS i"
        rows = session.sql(query).collect()
        assert (rows[0], rows[-1]) == ((2,), (Decimal("0.125"),))
        session.sql("SELECT 'NaN'::numeric(5,2) AS n, '::1'::inet AS host").write.save_as_table("t")
        session.sql("SET DateStyle = 'SQL, DMY'").collect()
        session.sql("SELECT daterange('2024-02-03', NULL) AS days").write.save_as_table("u")
        assert postgres.rows("SELECT days::text FROM u") == [("[2024-02-03,)",)]
        with pytest.raises(headrace.DestinationError, match="division"):
            session.sql("BEGIN; DROP TABLE t; SELECT 1 / 0").collect()
        with pytest.raises(headrace.DestinationError, match="rolled back"):
            session.sql("COMMIT").collect()
    assert postgres.rows("SELECT n::text, pg_typeof(n)::text, pg_typeof(host)::text FROM t") == [
        ("NaN", "numeric", "inet")
    ]


def test_a_later_session_clears_the_hidden_tables_of_a_killed_one_only(db):
    program = f"import headrace, os\nframe = headrace.Session({db.url!r}).create_dataframe([1])\n"
    program += "os.kill(os.getpid(), 9)"
    with headrace.Session(db.url) as living:
        frame = living.create_dataframe([5])
        kept = table_names(db)
        subprocess.run(
            [sys.executable, "-c", program], env=os.environ | {"PYTHONPATH": str(BUILD / "python")}
        )
        assert len(table_names(db)) == 2

        def is_cleared():
            with headrace.Session(db.url) as later:
                later.create_dataframe([2])
            return table_names(db) == kept

        eventually(is_cleared)
        assert frame.collect() == [(5,)]
    assert table_names(db) == []


def test_a_session_outlives_ctrl_c_and_a_forked_child(db):
    sleep = "pg_sleep" if db.kind == "postgres" else "SLEEP"
    with headrace.Session(db.url) as session:
        frame = session.create_dataframe([5], ["n"])
        slow = frame.select(f"concat({sleep}(60), '') AS s")
        assert_ctrl_c_stops(slow.collect)
        assert_ctrl_c_stops(lambda: slow.write.save_as_table("never"))
        if (child := os.fork()) == 0:
            session.close()
            os._exit(0)
        os.waitpid(child, 0)
        frame.write.save_as_table("t")
    assert (table_names(db), db.rows("SELECT * FROM t")) == (["t"], [(5,)])

"""`headrace.Session` on a snowflake:// location, and reads by a table function.

The emulator runs the function's real handler against PostgreSQL, in processes that have no Headrace.
"""

import datetime
import json
import os
import sqlite3
import threading
from decimal import Decimal
from functools import partial

import headrace
import psycopg2
import pymysql
import pytest
from support.command import fail, succeed
from support.postgres import PASSWORD
from support.sessions import use_frames_views_and_parameters
from support.waiting import assert_ctrl_c_stops, eventually

pytestmark = pytest.mark.xdist_group("snowflake")
UDTF = {"external_access_integration": "shop_access"}


@pytest.fixture
def session(snowflake):
    with headrace.Session(snowflake.url) as opened:
        yield opened


@pytest.fixture
def connect(postgres):
    postgres.execute("CREATE TABLE t AS SELECT i AS id, 'n' || i AS name FROM generate_series(1, 100) i")
    return partial(psycopg2.connect, postgres.url)


def by_function(session, connect, **options):
    return session.read.dbapi(connect, **{"udtf_configs": UDTF} | options)


def test_a_frame_is_read_and_saved_in_each_mode(any_snowflake, connect):
    with headrace.Session(any_snowflake.url) as session:
        frame = session.read.dbapi(connect, table="t")
        assert frame.columns == ["ID", "NAME"]
        assert frame.filter("id > 98").select("name").sort("name").collect() == [("n100",), ("n99",)]
        counts = []
        for mode in ["errorifexists", "append", "ignore", "truncate", "append", "overwrite"]:
            frame.write.save_as_table("saved", mode=mode)
            counts.append(session.table("saved").count())
    assert counts == [100, 200, 200, 100, 200, 100]
    assert any_snowflake.rows("SELECT sum(id) FROM saved") == [(5050,)]
    assert [table["name"] for table in json.loads(succeed("tables", any_snowflake.url, "--json"))] == [
        "PUBLIC.SAVED"
    ]


def test_a_condition_limits_what_overwrite_deletes(session, snowflake):
    snowflake.execute("CREATE TABLE t AS SELECT 1 AS id UNION ALL SELECT 2")
    frame = session.sql("SELECT id * 10 AS id FROM t")
    frame.write.save_as_table("t", mode="overwrite", overwrite_condition="id = 2")
    assert snowflake.rows("SELECT * FROM t ORDER BY id") == [(1,), (10,), (20,)]


@pytest.mark.slow
def test_a_table_of_another_role_is_overwritten_in_place(snowflake):
    snowflake.administer("CREATE TABLE t COMMENT = 'kept' AS SELECT 1 AS id UNION ALL SELECT 2")
    with headrace.Session(snowflake.url) as session:
        session.sql("SELECT * FROM t WHERE id = 2").write.save_as_table("t", mode="overwrite")
        session.sql("SELECT * FROM t").write.save_as_table("t", mode="append")
    assert snowflake.rows("SELECT * FROM t") == [(2,), (2,)]
    listing = "SELECT table_owner, comment FROM information_schema.tables WHERE table_name = 'T'"
    assert snowflake.rows(listing) == [("ACCOUNTADMIN", "kept")]


def test_a_truncation_that_fails_keeps_the_rows(session, snowflake):
    snowflake.execute("CREATE TABLE t AS SELECT 7 AS id")
    snowflake.fault('^INSERT INTO .*"T"', error=(3001, "42501", "Insufficient privileges"))
    with pytest.raises(headrace.DestinationError, match="Insufficient privileges"):
        session.sql("SELECT 1 AS id").write.save_as_table("t", mode="truncate")
    assert snowflake.rows("SELECT * FROM t") == [(7,)]


def test_a_frame_outlives_an_interrupt_but_not_its_session(session, snowflake, connect):
    frame = session.read.dbapi(connect, table="t")
    assert_ctrl_c_stops(
        lambda: session.sql("SELECT SYSTEM$WAIT(60)").collect(),
        when=lambda: any("SYSTEM$WAIT" in sql for sql in snowflake.statements()),
    )
    assert frame.count() == 100
    session.close()
    assert not snowflake.temporary_objects()


def test_a_function_reads_each_partition_once(session, snowflake, connect, postgres):
    frame = by_function(
        session, connect, table="t", column="id", lower_bound=0, upper_bound=99, num_partitions=3
    )
    postgres.execute("DROP TABLE t")
    assert frame.sort("id").collect() == [(i, f"n{i}") for i in range(1, 101)]
    assert (frame.summary["rows"], frame.summary["tables"][0]["ranges"]) == (100, 3)
    assert [name.split("_")[2] for name in snowflake.temporary_objects()] == ["TABLE"]
    sent = "\n".join(snowflake.statements())
    assert PASSWORD not in sent
    assert PASSWORD.encode().hex() not in sent
    assert "PACKAGES = ('psycopg2', 'cloudpickle')" in sent


def test_partitions_share_the_instant_at_which_they_were_planned(session, snowflake, connect, postgres):
    def change():
        eventually(lambda: any("OVER (PARTITION BY" in sql for sql in snowflake.statements()))
        postgres.execute("DELETE FROM t")

    snowflake.fault(r"OVER \(PARTITION BY", delay=0.5)
    writer = threading.Thread(target=change, daemon=True)
    writer.start()
    with pytest.warns(headrace.Notice, match="leave out 1 row"):
        frame = by_function(session, connect, table="t", predicates=["id < 50", "id > 50"], fetch_size=7)
    writer.join()
    assert frame.count() == 99


def test_a_function_gives_the_values_that_files_give(session, connect):
    query = r"""SELECT -9223372036854775807 AS i, 123456789012345678901234567890.12345678::numeric(38,8) AS d,
        0.125::numeric AS open, 0.1::float4 AS single, 5e-324::float8 AS f, '-inf'::float8 AS inf,
        '100% \N é' AS s, '' AS empty, NULL::text AS nothing, '\x00ff'::bytea AS b, date '0001-01-01' AS day,
        time '23:59:59.999999' AS clock, timestamp '9999-12-31 23:59:59.999999' AS ts, false AS flag,
        timestamptz '1969-07-20 22:17:40.5+02' AS tz, 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid AS u,
        '{"a":[1.5,null]}'::json AS doc, ARRAY[1, NULL] AS list, interval '1 mon 2 days' AS span"""
    options = {"query": query, "session_init_statement": "SET TimeZone = 'Asia/Tokyo'"}
    served, uploaded = by_function(session, connect, **options), session.read.dbapi(connect, **options)
    assert served.schema == uploaded.schema
    assert served.collect() == uploaded.collect()
    (row,) = served.collect()
    assert row[1:4] == (Decimal("123456789012345678901234567890.12345678"), 0.125, 0.10000000149011612)
    assert datetime.datetime(1969, 7, 20, 20, 17, 40, 500000, datetime.UTC) == row.TZ


def test_unfit_values_follow_the_usual_rules(session, connect):
    query = "SELECT * FROM (VALUES (1.5, date 'infinity'), ('NaN', '2024-01-01')) AS v(n, day)"
    with pytest.warns(headrace.Notice, match="is copied as text") as notices:
        frame = by_function(session, connect, query=query)
    assert (len(notices), frame.collect()) == (2, [("1.5", "infinity"), ("NaN", "2024-01-01")])
    with pytest.warns(headrace.Notice, match="NULL in place of 1 unfit value"):
        frame = by_function(session, connect, query=query, on_unfit="null")
    assert frame.collect() == [(1.5, None), (None, datetime.date(2024, 1, 1))]
    with pytest.raises(headrace.UnfitValueError, match=r"'1\.5', which NUMBER\(4,0\) cannot hold"):
        by_function(session, connect, query="SELECT 1.5 AS n", custom_schema="n decimal(4,0)")


def test_a_function_on_another_driver(session, tmp_path):
    connect = partial(sqlite3.connect, tmp_path / "shop.db")
    connect().executescript(
        """CREATE TABLE t (id INTEGER, price DECIMAL(8,2), b BLOB, at TIMESTAMP);
           INSERT INTO t VALUES (1, 0.25, x'00ff', '2024-01-01 10:00:00'), (2, NULL, NULL, NULL)"""
    )
    with pytest.warns(headrace.Notice, match="no single instant"):
        frame = by_function(session, connect, table="t", predicates=["id = 1", "id = 2"])
    assert frame.sort("id").collect() == [
        (1, 0.25, b"\x00\xff", datetime.datetime(2024, 1, 1, 10)),
        (2, None, None, None),
    ]


@pytest.mark.slow
def test_a_function_on_mysql(session, mysql):
    mysql.execute(
        """CREATE TABLE t (i bigint unsigned, d decimal(30,9), f float, g double, s text, b blob, bits bit(3),
                           day date, local datetime(6), at timestamp(6), doc json, y year);
           SET time_zone = '+09:00';
           INSERT INTO t VALUES (18446744073709551615, 0.000000001, 0.1, 0.30000000000000004, '€𝄞', x'00ff',
             5, '2024-02-29', '2024-01-01 10:00:00.000001', '2024-01-01 09:00:00.5', '[1]', 1999);
           INSERT INTO t (i) VALUES (1)"""
    )
    login = {"host": "127.0.0.1", "port": mysql.server.port, "user": "admin", "password": PASSWORD}
    connect = partial(pymysql.connect, **login, database=mysql.name)
    options = {"table": "t", "session_init_statement": "SET time_zone = '-05:00'"}
    rows = by_function(session, connect, **options).collect()
    assert rows == session.read.dbapi(connect, **options).collect()
    assert rows[0].at == datetime.datetime(2024, 1, 1, 0, 0, 0, 500000, datetime.UTC)


def test_a_function_gets_its_secrets_imports_and_packages(session, snowflake, connect, postgres, tmp_path):
    access = succeed(
        "snowflake-access", f"postgresql://postgres:{PASSWORD}@db.example.com/shop", "--name", "shop"
    )
    assert PASSWORD not in access
    assert "VALUE_LIST = ('db.example.com:5432')" in access
    (tmp_path / "place.py").write_text(
        f"PLACE = {{'port': {postgres.server.port}, 'dbname': {postgres.name!r}}}"
    )
    setup = f"CREATE STAGE code; PUT file://{tmp_path}/place.py @code AUTO_COMPRESS = FALSE"
    succeed("sql", snowflake.url, access.replace("<password>", PASSWORD) + setup)

    def with_secret():
        try:
            import _snowflake
        except ImportError:
            return psycopg2.connect(os.environ["SHOP_URL"])
        from place import PLACE

        login = _snowflake.get_username_password("login")
        return psycopg2.connect(host="127.0.0.1", user=login.username, password=login.password, **PLACE)

    configs = UDTF | {
        "secrets": {"login": "shop_secret"},
        "imports": ["@code/place.py"],
        "packages": ["it's"],
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SHOP_URL", postgres.url)
        assert by_function(session, with_secret, table="t", udtf_configs=configs).count() == 100
    (definition,) = (sql for sql in snowflake.statements() if sql.startswith("CREATE TEMPORARY FUNCTION"))
    assert "PACKAGES = ('it''s', 'cloudpickle')" in definition
    assert """INTEGRATIONS = ("SHOP_ACCESS") SECRETS = ('login' = "SHOP_SECRET")""" in definition


def test_a_failed_function_leaves_nothing(session, snowflake, connect):
    with pytest.raises(headrace.DestinationError, match="division by zero"):
        by_function(session, connect, query="SELECT 1 / (50 - id) AS n FROM t")
    assert not snowflake.temporary_objects()


def test_wrong_udtf_configs_are_refused(session, snowflake, connect, postgres):
    lock = threading.Lock()
    for source, configs, cause in [
        (connect, UDTF | {"secret": {}}, "no key called secret"),
        (connect, UDTF | {"packages": "psycopg2"}, "not a list"),
        (postgres.url, UDTF, "must be a function"),
        (lambda: lock and connect(), UDTF, "cannot be pickled"),
    ]:
        with pytest.raises(headrace.UsageError, match=cause):
            by_function(session, source, table="t", udtf_configs=configs)
    assert not snowflake.temporary_objects()


@pytest.mark.parametrize("source", ["postgresql://me@127.0.0.1/shop", "shop.sqlite", "odbc:DSN=shop"])
def test_access_needs_a_host_that_snowflake_can_reach(source):
    assert "names no host" in fail("snowflake-access", source, code=2)


def test_a_lock_that_could_not_be_removed_costs_the_session_nothing(snowflake, session, connect):
    frame = session.read.dbapi(connect, table="t")
    timeout = (630, "57014", "Statement reached its timeout")
    snowflake.fault("^DELETE FROM .*LOCKS.* ticket IN", times=1000, error=timeout)
    snowflake.fault("^DELETE FROM .*LOCKS.* run =", error=timeout)
    frame.write.save_as_table("saved")
    assert snowflake.rows("SELECT count(*) > 0 FROM _headrace.locks") == [(True,)]
    frame.write.mode("append").save_as_table("saved")
    assert session.table("saved").count() == 2 * frame.count() == 200


def test_saving_after_a_setting_asks_no_other_session_for_its_schema(session, snowflake):
    snowflake.execute("CREATE SCHEMA raw")
    session.sql("USE SCHEMA raw").collect()
    for table in "ab":
        session.sql("SELECT 1 AS id").write.save_as_table(table)
    log = snowflake.emulator.ask(f"record/{snowflake.name}")["statements"]
    assert len({entry["session"] for entry in log if "current_schema()" in entry["sql"]}) == 1
    assert snowflake.rows("SELECT * FROM raw.b") == [(1,)]


PYPI, ANACONDA = (f"snowflake.snowpark.{name}_shared_repository" for name in ("pypi", "anaconda"))


@pytest.mark.parametrize(
    ("default", "named", "python", "package"),
    [
        (PYPI, None, "3.12", "psycopg2-binary"),
        pytest.param(PYPI, ANACONDA, "3.12", "psycopg2", marks=pytest.mark.slow),
        pytest.param(None, None, "3.14", "psycopg2-binary", marks=pytest.mark.slow),
        pytest.param("tools.python.mirror", None, "3.12", "psycopg2-binary", marks=pytest.mark.slow),
    ],
)
def test_a_functions_packages_are_its_repositorys(
    snowflake, connect, monkeypatch, default, named, python, package
):
    snowflake.register(parameters={"DEFAULT_PYTHON_ARTIFACT_REPOSITORY": default})
    monkeypatch.setattr("headrace._snowflake.function.Function.python_version", python)
    with headrace.Session(snowflake.url) as session:
        configs = UDTF | {"artifact_repository": named}
        assert by_function(session, connect, table="t", udtf_configs=configs).count() == 100
    assert f"PACKAGES = ('{package}', 'cloudpickle')" in "\n".join(snowflake.statements())


def test_a_driver_that_the_repository_lacks_is_refused(session, snowflake, connect, monkeypatch):
    monkeypatch.setattr("headrace._snowflake.function.packages_of", lambda _: ["pyodbc"])
    with pytest.raises(headrace.UsageError, match=f"set artifact_repository to {ANACONDA}"):
        by_function(session, connect, table="t", udtf_configs=UDTF | {"artifact_repository": PYPI})
    assert not snowflake.temporary_objects()


@pytest.mark.slow
def test_frames_views_and_parameters(session, snowflake):
    use_frames_views_and_parameters(session)
    assert snowflake.rows("SELECT sum(id) FROM written") == [(6,)]

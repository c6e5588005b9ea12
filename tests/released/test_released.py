"""Today's command continues from what each released one stored. make.py makes the files."""

import json
import sqlite3
import tarfile
from contextlib import closing

import pyarrow.dataset as ds
import pytest
from released import loads
from support.command import copy, status, succeed
from support.embedded import duckdb_rows, sqlite_file
from support.readers import ids_in_every_reader
from support.snowflake import literal
from support.spark import SPARK_MARKS

RELEASED_ROWS = loads.FIRST_ROWS + loads.LATER_ROWS
# The first has the newest cursor value that the released run saw.
NEW_ROWS = [(21, "tie", 0, 10), (22, "new", 1, 11), (23, "no cursor", 2, None)]
UPDATED = (3, "updated", 0, 12)


@pytest.fixture(params=sorted(path.name for path in loads.HERE.glob("[0-9]*")))
def stored(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return loads.HERE / request.param


def unpack(stored, name):
    with tarfile.open(stored / f"{name}.tar.gz") as archive:
        archive.extractall(filter="data")


def in_duckdb(stored, _request):
    unpack(stored, "duckdb")
    return "w.duckdb", lambda table: duckdb_rows("w.duckdb", f"FROM {table}")


def lake_rows(table, columns=None):
    rows = ds.dataset(f"lake/{table}", partitioning="hive").to_table(columns).to_pylist()
    return [tuple(row.values()) for row in rows]


def in_lake(stored, _request):
    unpack(stored, "lake")
    return "lake/", lake_rows


def restore_table(execute, name, table, settings):
    execute(f"CREATE TABLE {name} ({', '.join(map(' '.join, table['columns']))}) {settings}")
    if values := ", ".join(f"({', '.join(map(literal, row))})" for row in table["rows"]):
        execute(f"INSERT INTO {name} VALUES {values}")


def in_snowflake(stored, request):
    """The manual's grants have made the schema _HEADRACE."""
    database = request.getfixturevalue("snowflake")
    for name, table in json.loads((stored / "snowflake.json").read_text()).items():
        comment = f"COMMENT = {literal(table['comment'])}" if table["comment"] else ""
        restore_table(database.execute, name, table, comment)
    return database.url, lambda table: database.rows(f"SELECT * FROM PUBLIC.{table}")


def in_spark(stored, request):
    spark = request.getfixturevalue("spark")
    for name, table in json.loads((stored / "spark.json").read_text()).items():
        pairs = ", ".join(f"'{key}' = '{value}'" for key, value in table["properties"].items())
        if table["is_view"]:
            spark.execute(f"CREATE VIEW {name} TBLPROPERTIES ({pairs}) AS SELECT 1 AS headrace")
        else:
            restore_table(spark.execute, name, table, f"USING delta TBLPROPERTIES ({pairs})")
    url = spark.url_for(staging=spark.staging, file_format="delta")
    return url, lambda table: [tuple(row) for row in spark.rows(f"SELECT * FROM {table}")]


def in_databricks(stored, request):
    """It stores what Spark does."""
    _, rows = in_spark(stored, request)
    volume = f"/Volumes/main/{request.getfixturevalue('spark').name}/loads"
    return request.getfixturevalue("databricks").url_for(staging=volume), rows


WAREHOUSES = [
    in_duckdb,
    pytest.param(in_snowflake, marks=[pytest.mark.xdist_group("snowflake"), pytest.mark.slow]),
    pytest.param(in_spark, marks=[*SPARK_MARKS, pytest.mark.slow]),
    pytest.param(in_databricks, marks=[*SPARK_MARKS, pytest.mark.slow]),
]


def change_source(folder):
    """Returns the rows that it then has."""
    source = loads.make_shop(folder, RELEASED_ROWS + NEW_ROWS)
    sqlite_file(source, "DELETE FROM orders WHERE id = 3", orders=[UPDATED])
    with closing(sqlite3.connect(source)) as connection:
        return connection.execute("SELECT * FROM orders ORDER BY id").fetchall()


@pytest.mark.parametrize("restore", WAREHOUSES)
def test_a_merge_goes_on(stored, restore, request, tmp_path):
    destination, rows = restore(stored, request)
    assert sorted(rows("merged")) == RELEASED_ROWS
    expected = change_source(tmp_path)
    for _ in range(2):
        copy(loads.SOURCE, destination, *loads.MERGE)
        assert sorted(rows("merged")) == expected


@pytest.mark.parametrize("restore", [*WAREHOUSES, in_lake])
def test_an_append_goes_on(stored, restore, request, tmp_path):
    destination, rows = restore(stored, request)
    assert sorted(rows("appended")) == RELEASED_ROWS
    expected = sorted({*RELEASED_ROWS, *change_source(tmp_path)})
    for _ in range(2):
        copy(loads.SOURCE, destination, *loads.APPEND)
        assert sorted(rows("appended")) == expected


@pytest.mark.parametrize("restore", [*WAREHOUSES, in_lake])
def test_a_run_of_several_tables_is_resumed(stored, restore, request, tmp_path):
    destination, rows = restore(stored, request)
    loads.make_many(tmp_path, 3)
    copy(loads.MANY_SOURCE, destination, *loads.MANY, "--resume")
    assert [sorted(rows(table)) for table in "abc"] == [[(1,), (2,)], [(3,)], [(4,)]]


@pytest.mark.parametrize("restore", [*WAREHOUSES, in_lake])
def test_a_table_has_a_status_and_an_age_from_its_next_load_on(stored, restore, request, tmp_path):
    destination, _ = restore(stored, request)
    monitor = [destination, "--table", "appended", "--max-age", "1000d"]
    [table] = status(*monitor, code=1).values()
    assert (table["rows"], table["method"], table["loaded_at"]) == (len(RELEASED_ROWS), "cursor", None)
    assert table["position"]["column"].strip('"') == "u"
    assert table["source"].endswith("shop.sqlite")
    change_source(tmp_path)
    copy(loads.SOURCE, destination, *loads.APPEND)
    assert len(status(*monitor)) == 1


@pytest.mark.xdist_group("snowflake")
@pytest.mark.slow
def test_a_snowflake_table_keeps_its_position_once_another_role_owns_it(stored, request, tmp_path):
    destination, _ = in_snowflake(stored, request)
    request.getfixturevalue("snowflake").administer("GRANT OWNERSHIP ON TABLE appended TO ROLE other")
    assert status(destination)["APPENDED"]["position"]["column"].strip('"') == "u"
    change_source(tmp_path)
    copy(loads.SOURCE, destination, *loads.APPEND)
    assert status(destination)["APPENDED"]["position"]["value"] == "12"


def test_a_lakes_recorded_plan_is_finished(stored, tmp_path):
    unpack(stored, "lake-plan")
    columns = ["id", "label", "region", "u"]
    assert set(loads.FIRST_ROWS) < set(lake_rows("appended", columns)) < set(RELEASED_ROWS)
    expected = sorted({*RELEASED_ROWS, *change_source(tmp_path)})
    # Only the plan's files still have these rows.
    sqlite_file("shop.sqlite", "DELETE FROM orders WHERE id BETWEEN 11 AND 16")
    for _ in range(2):
        copy(loads.SOURCE, "lake/", *loads.PARTITIONED)
        assert sorted(lake_rows("appended", columns)) == expected
    assert len(list((tmp_path / "lake").rglob("*.parquet"))) == len(ds.dataset("lake/appended").files)


@pytest.mark.parametrize(("name", "load"), [("lake", loads.APPEND), ("lake-plan", loads.PARTITIONED)])
def test_a_lakes_table_opens_by_its_plain_path_from_its_next_load_on(stored, name, load, tmp_path):
    """The load finds no new row."""
    unpack(stored, name)
    loads.make_shop(tmp_path, RELEASED_ROWS)
    copy(loads.SOURCE, "lake/", *load)
    assert ids_in_every_reader("lake/appended") == [row[0] for row in RELEASED_ROWS]
    # The released command refuses this file when it is empty. Without it, that would add every row again.
    assert (tmp_path / "lake/appended/.headrace-table").read_bytes() == b""


def test_a_lakes_table_is_read_whole(stored):
    unpack(stored, "lake")
    copy("lake/appended", "back.duckdb")
    assert sorted(duckdb_rows("back.duckdb", "FROM appended")) == RELEASED_ROWS


def test_a_lakes_table_keeps_its_types_under_ddl(stored, tmp_path):
    unpack(stored, "lake")
    loads.make_shop(tmp_path, RELEASED_ROWS)
    timed = ["--select", "*, '01:02:03' AS clock", "--custom-schema", "clock time"]
    options = ["--table", "orders", "--into", "appended", "--mode", "replace", "--ddl", "spark", *timed]
    [table] = copy(loads.SOURCE, "lake/", *options)["tables"]
    assert "`clock` BIGINT" in table["ddl"]
    assert str(ds.dataset("lake/appended").schema.field("clock").type) == "time64[us]"


def test_secrets_are_found_and_outlast_a_change(stored, tmp_path):
    file, project = tmp_path / "headrace/secrets.json", tmp_path / "project"
    file.parent.mkdir(0o700)
    file.touch(0o600)
    file.write_text((stored / "secrets.json").read_text().replace(loads.FOLDER, str(tmp_path)))
    project.mkdir()
    loads.make_shop(tmp_path, RELEASED_ROWS)
    loads.make_many(project, 3)
    env = {"XDG_CONFIG_HOME": str(tmp_path)}
    succeed("secret", "set", "another", "--file", __file__, env=env)
    copy("${secret:shop.location}", "lake/", "--table", "orders", env=env)
    copy("${secret:shop.location}", "../lake/", "--table", "b", env=env, cwd=project)
    assert (lake_rows("orders"), lake_rows("b")) == (RELEASED_ROWS, [(3,)])


def test_a_failed_pipeline_is_resumed_from_its_history(stored, tmp_path):
    unpack(stored, "history")
    with closing(sqlite3.connect("history.sqlite")) as history:
        loads.move_history(history, loads.FOLDER, tmp_path)
        logs = history.execute("SELECT run, sequence, text FROM logs").fetchall()
    (tmp_path / "w.dig").write_text(loads.PIPELINE)
    (tmp_path / "mended").touch()
    succeed("run", "w.dig", "--history", "history.sqlite", "--resume")
    assert (tmp_path / "trace").read_text() == "third 42 ada 2020-02-02\n"
    with closing(sqlite3.connect("history.sqlite")) as history:
        states = [state for (state,) in history.execute("SELECT state FROM runs ORDER BY id")]
        assert states == ["succeeded", "failed", "succeeded"]
        assert history.execute("SELECT run, sequence, text FROM logs WHERE run < 3").fetchall() == logs

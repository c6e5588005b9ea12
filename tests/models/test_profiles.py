"""profiles.yml, for `build` and as the location of every command."""

import os
import subprocess
import sys

import pytest
from support.command import copy, fail, succeed
from support.embedded import duckdb_file, duckdb_rows, sqlite_file
from support.paths import BUILD
from support.projects import Project

PROFILES = """
shop:
  target: "{{ env_var('WHERE', 'dev') }}"
  outputs:
    dev: {type: duckdb, path: dev.db, schema: work, threads: "{{ env_var('THREADS', '2') | as_number }}"}
    prod: {type: duckdb, path: "{{ env_var('PROD_PATH') }}"}
"""


def test_the_target_is_chosen_by_option_then_variable_then_profile(project):
    project.write("profiles.yml", PROFILES).models(m="select '{{ target.name }} {{ target.threads }}'")
    project.build()
    assert duckdb_rows(project.folder / "dev.db", "FROM work.m") == [("dev 2",)]
    assert "profiles.yml: line 5: the environment variable PROD_PATH" in project.refuse(
        env={"DBT_TARGET": "prod"}
    )
    project.build("--target", "prod", env={"DBT_TARGET": "dev", "PROD_PATH": "shop.duckdb"})
    assert project.rows("m") == [("prod 4",)]


def test_every_command_takes_a_profile(project, tmp_path):
    project.write("home/.dbt/profiles.yml", PROFILES)
    options = {"cwd": tmp_path, "env": {"HOME": str(project.folder / "home"), "PROD_PATH": "~/p.duckdb"}}
    source = sqlite_file(tmp_path / "s.sqlite", "CREATE TABLE t (id INTEGER); INSERT INTO t VALUES (7)")
    copy(source, "profile:shop", "--table", "t", **options)
    copy("profile:shop.dev", "profile:shop.prod", "--table", "t", **options)
    assert succeed("sql", "profile:shop.prod", "FROM t", "--format", "csv", **options) == "id\n7\n"
    assert (project.folder / "home/p.duckdb").exists()
    assert "choose one of shop" in fail("tables", "profile:shpo", code=2, **options)


def test_so_does_python(project):
    duckdb_file(project.database, "CREATE TABLE t AS SELECT 7 AS id")
    script = "import headrace; print(headrace.copy('profile:shop', 'out.csv', table='t')['rows'])"
    environment = os.environ | {"PYTHONPATH": str(BUILD / "python")}
    assert (
        subprocess.check_output([sys.executable, "-c", script], cwd=project.folder, env=environment) == b"1\n"
    )


def test_duckdb_takes_settings_and_other_files(tmp_path):
    other = duckdb_file(tmp_path / "raw.duckdb", "CREATE TABLE t AS SELECT 7 AS id")
    output = {"type": "duckdb", "path": "shop.duckdb", "settings": {"integer_division": True}}
    project = Project(tmp_path / "shop", output | {"attach": [{"path": str(other), "read_only": True}]})
    project.write("models/x.yml", "sources: [{name: main, database: raw, tables: [{name: t}]}]")
    project.models(
        m="{{ config(materialized='table') }} select "
        "{{ dbt_utils.star(source('main', 't')) }} / 2 from {{ source('main', 't') }}"
    )
    project.build()
    assert project.rows("m") == [(3,)]


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ({"type": "bigquery"}, "the type 'bigquery' is not supported"),
        ({"type": "postgres"}, "the type 'postgres' is not supported"),
        ({"type": "duckdb", "plugins": [{"module": "excel"}]}, "setting plugins is not supported"),
        ({"type": "duckdb", "paht": "x.duckdb"}, "did you mean path?"),
        ({"type": "spark", "method": "odbc", "schema": "s"}, "the method odbc is not supported"),
        ({"type": "spark", "method": "http", "schema": "s", "host": "127.0.0.1"}, "the target has no token"),
        ({"type": "snowflake", "account": "127.0.0.1", "schema": "s"}, "the target has no database"),
    ],
)
def test_a_profile_that_cannot_be_followed_is_refused(tmp_path, output, expected):
    error = Project(tmp_path, output).refuse()
    assert "profiles.yml: line 1: " in error
    assert expected in error

"""Clean installs. HEADRACE_PYTHONS may list further interpreters for the wheel, separated by colons."""

import os
import subprocess
import sys

import pytest
from support.paths import BUILD, ENV, ROOT

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1800)]

CLEAN = {
    name: value for name, value in os.environ.items() if not name.startswith(("CONDA", "PYTHON", "MAKE"))
}
CLEAN["PATH"] = ":".join(
    folder for folder in os.environ["PATH"].split(":") if not folder.startswith(str(ENV))
)
PYTHONS = [
    sys.executable,
    ENV / "python-3.11/bin/python",
    *filter(None, os.environ.get("HEADRACE_PYTHONS", "").split(":")),
]
SCRIPT = """
import {}
import sqlite3, sys
session = headrace.Session()
frame = session.read.dbapi(lambda: sqlite3.connect(sys.argv[1]), table="orders")
headrace.copy(sys.argv[1], "lake/", table="orders", mode="replace")
assert frame.count() == 100
assert not [line for line in open("/proc/self/maps") if sys.argv[2] in line and "libarrow" in line]
"""
WITH_OTHERS = """
import pyarrow.parquet
assert pyarrow.parquet.read_table("lake/orders").num_rows == frame.to_arrow().num_rows == 100
assert duckdb.sql("SELECT count(*) FROM frame").fetchall() == [(100,)]
assert session.read.dbapi(duckdb.connect, query="FROM range(5)").count() == 5
assert session.read.dbapi(lambda: psycopg2.connect(sys.argv[3]), query="SELECT 1").count() == 1
assert session.read.dbapi(sys.argv[3], query="SELECT 1").count() == 1
"""


def run(*command, cwd):
    result = subprocess.run(command, cwd=cwd, env=CLEAN, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def install(python, requirement, folder):
    run(python, "-m", "venv", "venv", cwd=folder)
    run("venv/bin/pip", "install", requirement, cwd=folder)


def check_command(command, shop, folder):
    run(command, "copy", shop, "w.duckdb", "--table", "orders", cwd=folder)
    assert "4975" in run(command, "sql", "w.duckdb", "SELECT sum(price) FROM orders", cwd=folder)
    zeros = "SELECT unnest(['-0', '0', '0'])::DOUBLE AS v"
    run(command, "copy", ":memory:", "w.duckdb", "--query", zeros, "--into", "zeros", cwd=folder)
    assert run(command, "copy", "w.duckdb", "-", "--table", "zeros", cwd=folder).count("-0") == 1


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    dist = tmp_path_factory.mktemp("dist")
    run("make", "package", f"ENV={ENV}", f"BUILD={BUILD}", f"DIST={dist}", cwd=ROOT)
    (path,) = dist.iterdir()
    return path


@pytest.mark.parametrize("python", PYTHONS)
def test_the_wheel_works_alone_and_beside_other_libraries(wheel, python, shop, postgres, tmp_path):
    install(python, wheel, tmp_path)
    check_command("venv/bin/headrace", shop, tmp_path)
    run("venv/bin/python", "-c", SCRIPT.format("headrace"), shop, ENV, cwd=tmp_path)
    run("venv/bin/pip", "install", "--no-compile", "pyarrow", "duckdb", "psycopg2-binary", cwd=tmp_path)
    url = postgres.url.replace("sslmode=disable", "sslmode=require")
    for order in (
        "headrace, sqlite3, pyarrow, duckdb, psycopg2",
        "sqlite3, psycopg2, duckdb, pyarrow, headrace",
    ):
        run("venv/bin/python", "-c", SCRIPT.format(order) + WITH_OTHERS, shop, ENV, url, cwd=tmp_path)


def test_the_manual_can_be_followed_with_the_wheel(wheel, tmp_path):
    install(sys.executable, f"{wheel}[mysql,pandas,postgresql,sqlserver]", tmp_path)
    run(
        "venv/bin/pip", "install", "--no-compile", "databricks-sdk", "duckdb", "psycopg2-binary", cwd=tmp_path
    )
    variables = os.environ | {"HEADRACE_INSTALLED": str(tmp_path / "venv")}
    subprocess.run(
        [sys.executable, "-m", "pytest", "tests/docs", "-m", "not slow"], cwd=ROOT, env=variables, check=True
    )


def test_pip_builds_the_last_commit(shop, tmp_path):
    install(sys.executable, f"git+file://{ROOT}", tmp_path)
    check_command("venv/bin/headrace", shop, tmp_path)
    run("venv/bin/python", "-c", SCRIPT.format("headrace"), shop, ENV, cwd=tmp_path)


def test_cmake_installs_the_command_alone(shop, tmp_path):
    prefix = tmp_path / "prefix"
    run(ENV / "bin/cmake", "--install", BUILD, "--prefix", prefix, cwd=tmp_path)
    assert [path for path in prefix.rglob("*") if path.is_file()] == [prefix / "bin/headrace"]
    check_command(prefix / "bin/headrace", shop, tmp_path)

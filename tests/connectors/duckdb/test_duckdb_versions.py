"""Files of other versions of DuckDB than Headrace's own. Their own version makes and reads them."""

import json
import os
import re
import shutil
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.command import check, copy, fail, start, status, succeed
from support.embedded import duckdb_file, duckdb_objects, duckdb_rows
from support.other_duckdb import OtherDuckDb, format_of
from support.paths import BUILD, ROOT
from support.waiting import eventually

ROWS = "SELECT i AS k, i % 3 AS part, md5(i::VARCHAR) AS s FROM range({}) AS r(i)"
ENDLESS = ROWS.format(10**10)


@pytest.fixture(scope="module")
def newer():
    return OtherDuckDb("2.0")


@pytest.fixture
def active(newer, monkeypatch):
    monkeypatch.setenv("VIRTUAL_ENV", str(newer.prefix))
    return newer


@pytest.fixture(scope="module")
def template(newer, tmp_path_factory):
    return newer.file(tmp_path_factory.mktemp("newer") / "new.duckdb", f"CREATE TABLE t AS {ROWS.format(5)}")


@pytest.fixture
def new(template, tmp_path):
    return tmp_path / shutil.copy(template, tmp_path)


@pytest.fixture
def bare(tmp_path):
    """The variables of a user who has no Python environment."""
    unset = ["VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONPATH", "PATH", "XDG_DATA_HOME", "HEADRACE_PYTHON_PATH"]
    return dict.fromkeys(unset, "") | {"HOME": str(tmp_path / "my home")}


def values(location, script, *arguments, **options):
    printed = succeed("sql", location, script, "--format", "json", *arguments, **options)
    return [tuple(row.values()) for row in json.loads(printed)]


def load_in_every_mode(maker, path):
    """After each load, the file's own version finds the right rows, in the same format."""
    before = format_of(path)
    for mode, rows, expected, *options in [
        ("create", 150_000, ROWS.format(150_000)),
        ("replace", 10, ROWS.format(10)),
        ("append", 20, ROWS.format(20), "--cursor", "k"),
        ("merge", 30, ROWS.format(30), "--key", "k"),
        ("sync", 25, ROWS.format(25), "--key", "k"),
        ("replace-partitions", 2, f"{ROWS.format(25)} WHERE i < 2 OR i % 3 = 2", "--partition-by", "part"),
    ]:
        copy(":memory:", path, "--query", ROWS.format(rows), "--into", "raw.u", "--mode", mode, *options)
        differences = f"(FROM raw.u EXCEPT ALL {expected}) UNION ALL ({expected} EXCEPT ALL FROM raw.u)"
        assert (maker.rows(path, differences), format_of(path)) == ([], before), mode


def test_a_newer_file_takes_every_mode_and_keeps_its_format(active, new):
    load_in_every_mode(active, new)
    assert status(new)["raw.u"]["rows"] == 10
    assert "main.t" in succeed("tables", new)


@pytest.mark.slow
@pytest.mark.parametrize("version", ["1.0", "1.1", "1.2", "1.3", "1.4"])
def test_an_older_file_stays_readable_by_its_maker(active, new, tmp_path, version):
    maker = OtherDuckDb(version)
    old = maker.file(tmp_path / "old.duckdb", "CREATE TABLE mine AS SELECT 1 AS i")
    load_in_every_mode(maker, old)
    # Here the newer library writes it.
    before = format_of(old)
    succeed(
        "sql",
        old,
        f"ATTACH '{new}'; CREATE TABLE t AS FROM new.t; CREATE TABLE big AS {ROWS.format(150_000)}",
    )
    assert maker.rows(old, "SELECT (SELECT count(*) FROM t), count(DISTINCT s) FROM big") == [(5, 150_000)]
    assert format_of(old) == before


def test_one_run_joins_files_of_both_versions(active, new, tmp_path):
    query, old = ROWS.format(200_000), tmp_path / "old.duckdb"
    active.file(new, f"CREATE TABLE big AS {query}")
    copy(new, old, "--table", "big", "--verify")
    copy(old, new, "--table", "big", "--into", "back", "--verify")
    copy(new, tmp_path / "big.parquet", "--table", "back")
    copy(tmp_path / "big.parquet", new, "--query", "FROM big WHERE k >= 0", "--into", "filtered")
    succeed("verify", old, new, "--table", "big", "--into", "filtered")
    assert active.rows(new, f"SELECT count(*) FROM (FROM filtered INTERSECT {query})") == [(200_000,)]
    assert duckdb_rows(old, "SELECT tags['storage_version'] FROM duckdb_databases() WHERE NOT internal") == [
        ("v1.3.0+",)
    ]


def test_the_format_decides_the_library_not_the_maker(active, tmp_path):
    kept, upgraded = tmp_path / "kept.duckdb", duckdb_file(tmp_path / "up.duckdb", "CREATE TABLE t (i INT)")
    script = f"""
        ATTACH '{upgraded}' (STORAGE_VERSION 'v2.0.0'); INSERT INTO up.t VALUES (1); DETACH up;
        ATTACH '{kept}' (STORAGE_VERSION 'v1.3.0'); CREATE TABLE kept.t AS SELECT 1 AS i"""
    active.file(":memory:", script, "crash")
    assert values(kept, "SELECT version()[:2], i FROM t") == [("v1", 1)]
    assert values(upgraded, "SELECT version()[:2], i FROM t") == [("v2", 1)]


def test_a_check_tries_the_library_that_the_file_needs(active, new):
    before = new.read_bytes()
    assert "_duckdb" in json.dumps(check(new))
    assert new.read_bytes() == before


def test_the_types_of_2_0_arrive_exactly(active, tmp_path):
    columns = {
        "instant": ("'2020-01-01 00:00:00.123456789+00'::TIMESTAMPTZ_NS", "2020-01-01 00:00:00.123456789+00"),
        "instants": (
            "['1970-01-01 00:00:00.000000001+00'::TIMESTAMPTZ_NS]",
            ["1970-01-01 00:00:00.000000001+00"],
        ),
        "pair": ("(1, 'a, b')", "(1, 'a, b')"),
        "empty": ("{}", "{}"),
        "nothing": ("NULL", None),
        "no_items": ("[]", []),
        "anything": ("{'a': [1, NULL]}::VARIANT", "{'a': [1, NULL]}"),
    }
    listed = ", ".join(f'{value} AS "{name}"' for name, (value, _) in columns.items())
    path = active.file(tmp_path / "s.duckdb", f"CREATE TABLE t AS SELECT {listed}")
    copy(path, tmp_path / "t.parquet", "--table", "t", env={"TZ": "UTC"})
    assert pq.read_table(tmp_path / "t.parquet").to_pylist() == [
        {name: it[1] for name, it in columns.items()}
    ]

    active.file(path, "CREATE TABLE instants AS SELECT instant FROM t")
    append = ["--into", "instants", "--mode", "append"]
    copy(tmp_path / "t.parquet", path, "--query", "SELECT instant FROM t", *append, env={"TZ": "UTC"})
    assert active.rows(path, "SELECT instant = (SELECT instant FROM t) FROM instants") == [(True,), (True,)]


def test_zeros_keep_their_signs(active, new, tmp_path):
    columns = {"first": [-0.0] + [0.0] * 2999, "last": [0.0] * 2999 + [-0.0], "all": [-0.0] * 3000}
    pq.write_table(pa.table(columns), tmp_path / "z.parquet")
    copy(tmp_path / "z.parquet", new, "--into", "z")
    assert active.rows(new, "SELECT count_if(signbit(COLUMNS(*))) FROM z") == [(1, 1, 3000)]


def test_a_nested_schema_is_not_taken_for_its_namesake(active, tmp_path):
    script = """
        CREATE SCHEMA a; CREATE SCHEMA a.b; CREATE SCHEMA b;
        CREATE TABLE a.b.t AS SELECT 'nested' AS x; CREATE TABLE b.t AS SELECT 1 AS k"""
    path, old = active.file(tmp_path / "s.duckdb", script), tmp_path / "old.duckdb"
    copy(path, old, "--table", "*.*", "--into", "{schema}.{table}")
    copy(path, old, "--table", "a.b.t", "--into", "named")
    assert duckdb_rows(old, 'FROM "a.b".t, b.t AS top, named') == [("nested", 1, "nested")]
    assert "nested schema" in fail("copy", old, path, "--table", "named", "--into", '"a.b".u')
    copy(":memory:", path, "--query", "SELECT 2 AS k", "--into", "b.t", "--mode", "merge", "--key", "k")
    assert active.rows(path, "SELECT x, k FROM a.b.t AS nested, b.t AS top ORDER BY k") == [
        ("nested", 1),
        ("nested", 2),
    ]


def test_a_view_is_never_replaced(active, new):
    active.file(new, "CREATE VIEW v AS FROM t")
    assert "View" in fail("copy", ":memory:", new, "--query", "SELECT 1", "--into", "v", "--mode", "replace")


@pytest.mark.slow
def test_a_large_table_keeps_its_triggers(active, tmp_path):
    script = """
        CREATE TABLE t AS SELECT i AS k FROM range(1500000) AS r(i); CREATE TABLE log (n BIGINT);
        CREATE TRIGGER counts AFTER DELETE ON t REFERENCING OLD TABLE AS gone FOR EACH STATEMENT
        INSERT INTO log SELECT count(*) FROM gone"""
    path = active.file(tmp_path / "w.duckdb", script)
    scattered = ["--query", "SELECT i * 1000 AS k FROM range(1500) AS r(i)", "--memory-limit", "64MiB"]
    copy(":memory:", path, *scattered, "--into", "t", "--mode", "merge", "--key", "k")
    assert active.rows(path, "SELECT sum(n), (SELECT count(*) FROM duckdb_triggers()) FROM log") == [
        (1500, 1)
    ]


def test_a_writer_keeps_others_out_and_its_kill_loses_nothing(active, new):
    active.file(new, "INSERT INTO t VALUES (5, 2, 'in the log')", "crash")
    with start("copy", ":memory:", new, "--query", ENDLESS, "--into", "t", "--mode", "replace") as process:
        eventually(lambda: new.stat().st_size > 5 << 20, process=process)
        assert "Could not set lock" in active.attempt(new, "SELECT 1").stderr
        assert "--lock-timeout" in fail("tables", new, "--lock-timeout", 0.1)
        process.kill()
    assert values(new, "SELECT count(*), max(s), current_setting('autoinstall_known_extensions') FROM t") == [
        (6, "in the log", False)
    ]
    assert active.rows(new, "SELECT table_name FROM duckdb_tables()") == [("t",)]


def test_a_script_that_attaches_a_newer_file_goes_on_with_its_settings(active, new, tmp_path):
    old, other = (
        tmp_path / "old.duckdb",
        duckdb_file(tmp_path / "other.duckdb", "CREATE TABLE o AS SELECT 7 AS n"),
    )
    script = f"""
        CREATE TABLE early AS SELECT version()[:2] AS library; SET VARIABLE word = 'it''s';
        SET default_order = 'DESC'; ATTACH '{other}'; ATTACH IF NOT EXISTS '{new}' AS n;
        CREATE TABLE late AS SELECT getvariable('word') AS word, k, n FROM n.t, other.o ORDER BY k LIMIT 1;
        INSERT INTO n.t (s) FROM early; ATTACH '{tmp_path}/made.duckdb'; CREATE TABLE made.m AS FROM late"""
    succeed("sql", old, script)
    assert (
        duckdb_rows(old, "FROM late") == duckdb_rows(tmp_path / "made.duckdb", "FROM m") == [("it's", 4, 7)]
    )
    assert active.rows(new, "SELECT s FROM t WHERE k IS NULL") == [("v1",)]
    for source in [f"read_duckdb('{new}')", f"'{new}'"]:
        assert values(":memory:", f"SELECT count(*) FROM {source}") == [(6,)]
    attach = ["--session-init-statement", f"ATTACH '{new}' (READ_ONLY)"]
    copy(old, tmp_path / "t.parquet", "--query", "FROM new.t, late", *attach)
    assert pq.read_table(tmp_path / "t.parquet").num_rows == 6


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("CREATE TABLE mine (i INT)", "FROM mine"),
        ("CREATE TEMP MACRO one() AS 1", "SELECT one()"),
        ("SET VARIABLE x = random()", "SELECT 1"),
        ("BEGIN", "COMMIT"),
    ],
)
def test_a_session_is_not_moved_if_it_would_lose_something(active, new, before, after):
    assert "at the start of the session" in fail("sql", ":memory:", f"{before}; ATTACH '{new}'; {after}")
    succeed("sql", ":memory:", f"ATTACH '{new}'; {before}; {after}")


@pytest.mark.parametrize("target", ["old", "new"])
def test_models_read_and_write_newer_files(active, new, tmp_path, target):
    attach = [{"path": str(new), "read_only": True}] if target == "old" else []
    output = {"type": "duckdb", "path": f"{target}.duckdb", "attach": attach, "threads": 2}
    (tmp_path / "profiles.yml").write_text(json.dumps({"p": {"target": "dev", "outputs": {"dev": output}}}))
    (tmp_path / "dbt_project.yml").write_text("name: p\nprofile: p\n")
    (tmp_path / "models").mkdir()
    (tmp_path / "models/v.sql").write_text("select k from new.main.t")
    (tmp_path / "models/m.sql").write_text(
        "{{ config(materialized='incremental', unique_key='k') }} select * from {{ ref('v') }}"
    )
    for _ in range(2):
        succeed("build", cwd=tmp_path)
    read = duckdb_rows if target == "old" else active.rows
    assert read(tmp_path / f"{target}.duckdb", "SELECT count(*), sum(k) FROM m") == [(5, 10)]


def test_each_place_of_the_library_is_found_but_not_the_current_folder(newer, new, bare, tmp_path):
    module = next(newer.packages.glob("_duckdb.*.so"))
    (tmp_path / "libduckdb.so").symlink_to(module)
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/libduckdb.so").symlink_to(module)
    for variables in [
        {"CONDA_PREFIX": newer.prefix},
        {"PATH": newer.prefix / "bin"},
        {"PYTHONPATH": newer.packages},
        {"HEADRACE_PYTHON_PATH": newer.packages},
        {"LD_LIBRARY_PATH": tmp_path / "lib"},
        {"HEADRACE_DUCKDB_LIBRARY": module},
    ]:
        assert values(new, "SELECT count(*) FROM t", env=bare | variables) == [(5,)], variables
    here = {
        "PYTHONPATH": ".",
        "PATH": ".:bin",
        "VIRTUAL_ENV": ".",
        "HEADRACE_PYTHON_PATH": f":{newer.packages}",
    }
    for folder in (newer.packages, tmp_path):
        variables = bare | here | ({"HEADRACE_PYTHON_PATH": tmp_path} if folder == tmp_path else {})
        assert "not installed" in fail("tables", new, env=variables, cwd=folder)


def test_without_the_library_the_error_says_how_to_get_it(active, new, bare, tmp_path):
    before = new.read_bytes()
    load = ["copy", ":memory:", new, "--query", "SELECT 1", "--into", "u"]
    for arguments in [load, ["tables", new], ["sql", ":memory:", f"ATTACH '{new}'"]]:
        message = fail(*arguments, env=bare | {"VIRTUAL_ENV": sys.prefix})
        assert "new.duckdb was made by DuckDB 2.0.1 and needs DuckDB 2.0 or later" in message
        assert "pip install --upgrade 'duckdb>=2.0'" in message
    (tmp_path / "broken.so").write_text("no library")
    assert "broken.so" in fail(*load, env={"HEADRACE_DUCKDB_LIBRARY": tmp_path / "broken.so"})
    assert new.read_bytes() == before

    future = bytearray(before)
    future[52:58] = b"v2.7.3"
    future[4096 + 56] = future[8192 + 56] = 75
    new.write_bytes(future)
    assert "'duckdb>=2.7'" in fail("tables", new)


@pytest.mark.slow
@pytest.mark.parametrize("in_environment", [False, True])
def test_following_the_hint_works(new, bare, tmp_path, in_environment):
    if in_environment:
        subprocess.run([sys.executable, "-m", "venv", tmp_path / "my env"], check=True)
        bare["VIRTUAL_ENV"] = tmp_path / "my env"
    command = re.search("`(.*)`", fail("tables", new, env=bare))[1]
    assert ("--target" in command) != in_environment
    path = f"{OtherDuckDb('2.0').prefix}/bin:{os.environ['PATH']}"
    subprocess.run(command, shell=True, check=True, env=os.environ | {"PATH": path})
    assert "main.t" in succeed("tables", new, env=bare)


IN_PYTHON = """
import sqlite3, sys
sys.path[:0] = [{packages!r}, {build!r}]
{imports}
import pytest

with headrace.Session("new.duckdb") as session:
    session.sql("SELECT k * 2 AS k FROM t").write.save_as_table("doubled")
    import duckdb
    with pytest.raises(duckdb.Error, match="Could not set lock"):
        duckdb.connect("new.duckdb")
    assert tuple(session.sql("SELECT version(), max(k) FROM doubled").collect()[0]) == ("v2.0.1", 8)
with duckdb.connect("new.duckdb") as connection:
    assert connection.execute("SELECT max(k) FROM doubled").fetchall() == [(8,)]
    with pytest.raises(headrace.Error, match="already open in this process"):
        headrace.Session("new.duckdb")

with headrace.Session("old.duckdb") as session:
    query = "SELECT k, (k, part) AS pair, '2020-01-01 00:00:00.000000001+00'::TIMESTAMPTZ_NS AS moment FROM t"
    frame = session.read.dbapi(lambda: duckdb.connect("new.duckdb", read_only=True), query=query)
    assert frame.count() == 5
    session.sql("ATTACH 'new.duckdb'").collect()
    frame.write.save_as_table("through_the_driver")
    session.sql("FROM new.doubled").write.save_as_table("attached")
"""


@pytest.mark.parametrize("imports", ["import duckdb, headrace", "import headrace"])
def test_python_shares_the_module_with_its_own_import(newer, new, bare, tmp_path, imports):
    script = IN_PYTHON.format(packages=str(newer.packages), build=str(BUILD / "python"), imports=imports)
    subprocess.run(
        [sys.executable, "-c", script], check=True, cwd=tmp_path, env=os.environ | bare | {"TZ": "UTC"}
    )
    old = tmp_path / "old.duckdb"
    assert duckdb_objects(old) == ["main.attached", "main.through_the_driver"]
    assert duckdb_rows(old, "SELECT pair, moment FROM through_the_driver WHERE k = 4") == [
        ("(4, 1)", "2020-01-01 00:00:00.000000001+00")
    ]


@pytest.mark.slow
@pytest.mark.timeout(1800)
@pytest.mark.parametrize("suite", ["connectors/duckdb", "conformance", "loads"])
def test_the_suites_pass_on_files_of_2_0(newer, suite):
    """With that version as the tests' own `duckdb`, it makes and reads their files."""
    chosen = "not (test_duckdb_versions or test_demo)" if suite == "connectors/duckdb" else "DuckDb"
    systems = "DuckDbSource,DuckDbFile,SqliteSource"
    command = [sys.executable, "-m", "pytest", f"tests/{suite}", "--systems", systems, "-k", chosen]
    subprocess.run(command, check=True, cwd=ROOT, env=os.environ | {"PYTHONPATH": str(newer.packages)})

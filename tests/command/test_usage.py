import json
import os
import pty
import re

import pytest
from support.command import copy, fail, run, start, succeed
from support.paths import ROOT
from support.postgres_copies import Gate

UNREACHED = ["postgresql://127.0.0.1:1/db", "out.duckdb"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "--table NAME"),
        ("--table t --query x", "cannot go with"),
        ("--table t --mod replace", "did you mean --mode?"),
        ("--table t --mode overwrite", "not one of create, replace, append, merge, replace-partitions"),
        ("--table t --mode append --mode replace", "takes one value"),
        ("--table t --max-workers many", "--max-workers: 'many' is not a whole number"),
        ("--table t --limit=-1", "give 0 or more"),
        ("--table t --memory-limit lots", "not a size"),
        ("--table t --query-timeout soon", "not a length of time"),
        ("--table t --column id", "go together"),
        ("--table t --custom-schema id:bigin", "did you mean bigint?"),
        ("--table t --cursor u", "needs --mode sync, --mode merge or --mode append"),
        ("--table t --mode replace --cursor u", "needs --mode sync, --mode merge or --mode append"),
        ("--table t --mode append --cursor u --limit 1", "--limit"),
        ("--table t --mode merge --delete-missing --where true", "every key"),
        ("--table t --mode merge --delete-missing --predicate true", "every key"),
        ("--table t --delete-missing", "needs --mode merge"),
    ],
)
def test_wrong_usage_is_refused_before_connecting(tmp_path, arguments, message):
    assert message in fail("copy", *UNREACHED, *arguments.split(), code=2, cwd=tmp_path)
    assert not list(tmp_path.iterdir())


def test_an_empty_condition_is_not_taken_for_none():
    assert "--where: the value is empty" in fail("copy", *UNREACHED, "--table", "t", "--where", "", code=2)


def test_an_unknown_command_or_location_names_the_known_ones(sqlite):
    assert "did you mean copy?" in fail("cpy", code=2)
    assert "ends in .duckdb" in fail("copy", sqlite.location, "out.xyz", "--table", "t", code=2)
    assert "cannot be a destination" in fail(
        "copy", "a.duckdb", "sqlserver://127.0.0.1:1/x", "--table", "t", code=2
    )


@pytest.mark.parametrize(
    "arguments",
    [
        ["copy", "postgresql://ann:s3cr3t@127.0.0.1:1/db", "out/", "--table", "t"],
        ["copy", "postgersql://ann:s3cr3t@127.0.0.1:1/db", "out/", "--table", "t"],
        ["copy", "postgresql://ann:s3cr3t#@/%@127.0.0.1:1/db", "out/", "--table", "t", "--json"],
        ["copy", "env:postgresql://ann:s3cr3t@127.0.0.1:1/db", "out/", "--table", "t"],
        ["copy", "host=127.0.0.1 port=1 password=s3cr3t", "out/", "--table", "t"],
        ["copy", "a.sqlite", "out/", "postgresql://ann:s3cr3t@127.0.0.1:1/db", "--table", "t"],
        ["copy", "postgresql:/ann:s3cr3t@127.0.0.1:1/db", "out/", "--table", "t"],
        ["copy", "ann:s3cr3t@127.0.0.1:1/db", "out/", "--table", "t"],
        ["copy", "a.sqlite", "out/", "--limit", "postgresql://ann:s3cr3t@127.0.0.1:1/db"],
        ["copy", "a.sqlite", "out/", "--password=s3cr3t"],
        ["tables", "postgresql://127.0.0.1:1/db?password=s3cr3t&nonsense=1"],
    ],
)
def test_a_password_is_in_no_output(tmp_path, arguments):
    result = run(*arguments, cwd=tmp_path)
    assert result.returncode != 0
    assert "s3cr3t" not in result.stdout + result.stderr


def test_a_location_may_come_from_the_environment(postgres, lake):
    assert (
        copy("env:SHOP", lake.location, "--query", "SELECT 1", "--into", "t", env={"SHOP": postgres.url})[
            "rows"
        ]
        == 1
    )
    assert "NO_SUCH_THING is not set" in fail("tables", "env:NO_SUCH_THING", code=2)


def test_the_summary_comes_as_text_as_json_or_not_at_all(sqlite, lake):
    sqlite.execute("CREATE TABLE t (v int); INSERT INTO t VALUES (1), (2)")
    options = ["copy", sqlite.location, lake.location, "--table", "t", "--mode", "replace"]
    assert re.fullmatch(r"t: 2 rows\nCopied 2 rows of 1 table in [\d.]+ s\.\n", succeed(*options))
    assert succeed(*options, "--quiet") == ""
    failure = json.loads(run(*options, "--where", "nothing", "--json").stdout)
    assert (failure["ok"], failure["error"]["kind"]) == (False, "source")


def test_progress_is_redrawn_only_on_a_terminal(postgres, lake):
    options = ["copy", postgres.url, lake.location, "--into", "t", "--mode", "replace", "--query"]
    assert run(*options, "SELECT pg_sleep(0.6)::text").stderr == ""
    terminal, other_end = pty.openpty()
    gate = Gate(postgres)
    with start(*options, f"SELECT {Gate.CONDITION} AS opened", stderr=other_end) as process:
        drawn = os.read(terminal, 4096)
        gate.open()
        process.communicate()
    assert drawn.startswith(b"\r0 rows, 0 rows/s")
    os.close(terminal)
    os.close(other_end)


def test_output_that_cannot_be_written_is_a_failure(warehouse):
    with open("/dev/full", "w") as full:  # noqa: PTH123
        result = run("sql", warehouse.location, "SELECT 1", stdout=full)
    assert (result.returncode, "No space left" in result.stderr) == (1, True)


def test_a_script_runs_up_to_its_first_failure(warehouse, tmp_path):
    script = tmp_path / "script.sql"
    script.write_bytes("\ufeffCREATE TABLE t AS SELECT 'é;' AS s;\r\nFROM missing;\r\nDROP TABLE t".encode())
    assert "statement 2 of 3" in fail("sql", warehouse.location, "--file", script)
    assert warehouse.execute("FROM t") == [("é;",)]
    script.write_text("SELECT 1", encoding="utf-16")
    assert "save it as UTF-8" in fail("sql", warehouse.location, "--file", script, code=2)


def test_the_reference_page_is_current():
    assert (ROOT / "docs/options.md").read_text() == succeed("--reference"), "run `make format`"

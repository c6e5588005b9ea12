"""A message names an option as the user's interface writes it, and leaves the user's own text alone."""

import re
import sqlite3
import subprocess
import sys

import pytest
from support.command import fail, run
from support.paths import BUILD, ROOT

SOURCES = [
    file
    for folder in ("src", "python/binding")
    for file in sorted((ROOT / folder).rglob("*"))
    if file.suffix in (".h", ".cc")
]
# Comments and character constants are matched so that the quotes in them start no string.
TOKEN = re.compile(r"""//.*|'(?:\\.|[^'\\])'|("(?:\\.|[^"\\\n])*")""")
FLAG = re.compile(r"(?<![\w-])--[a-z]+(?:-[a-z]+)*")
# The folders that carry out a command with flags of its own, of which some are called as those of `copy` are.
OWN_COMMAND = {"src/transform": "build", "src/pipeline": "run", "src/server": "run"}


@pytest.fixture(scope="module")
def flags():
    """The flags of each command, from the reference page."""
    parts = re.split(r"^## `headrace (\w+)", run("--reference").stdout, flags=re.MULTILINE)
    pages = {"copy": parts[0]} | {
        name: parts[parts.index(name) + 1] for name in [*OWN_COMMAND.values(), "check", "sql"]
    }
    return {
        name: set(re.findall(r"^\| `(?:-\w,)?(--[a-z-]+)", page, re.MULTILINE))
        for name, page in pages.items()
    }


def flags_in_strings(code):
    return {flag for string in TOKEN.findall(code) for flag in FLAG.findall(string)}


def test_only_the_command_line_spells_the_flags_of_copy(flags):
    assert flags_in_strings("""F('"', "raise --lock-timeout");  // "--key\"""") & flags["copy"] == {
        "--lock-timeout"
    }
    spelled = {}
    for file in SOURCES:
        folder = "/".join(file.relative_to(ROOT).parts[:2])
        found = flags_in_strings(file.read_text()) & flags["copy"] - flags.get(OWN_COMMAND.get(folder), set())
        if found and folder != "src/cli":
            spelled[str(file.relative_to(ROOT))] = found
    assert spelled == {}, "use OptionName or OptionSetting"


def test_messages_name_only_options_that_exist(flags):
    names = {flag[2:].replace("-", "_") for flag in flags["copy"] | flags["check"] | flags["sql"]}
    names = names - {"predicate"} | {"predicates"}
    call = re.compile(r'\b(?:OptionName|OptionSetting|FlagOf)\(\s*"([^"]*)"')
    named = {name for file in SOURCES for name in call.findall(file.read_text())}
    assert "mode" in named
    assert named - names == set()


def refusals(folder, **options):
    """What the command, Python and a pipeline say of a copy with these options."""
    source, destination = str(folder / "shop.sqlite"), str(folder / "out.duckdb")
    with sqlite3.connect(source) as connection:
        connection.execute("CREATE TABLE t (id INTEGER PRIMARY KEY)")
    options |= {"table": "t"}
    typed = [f"--{name}={value}" for name, value in options.items()]
    script = f"import headrace; headrace.copy({source!r}, {destination!r}, **{options!r})"
    python = subprocess.run(
        [sys.executable, "-c", script], cwd=BUILD / "python", capture_output=True, text=True
    )
    (folder / "w.dig").write_text(f"+a: { ({'copy>': source, 'destination': destination} | options)!r}")
    pipeline = run("run", folder / "w.dig", "--no-save")
    return fail("copy", source, destination, *typed, code=2), python.stderr, pipeline.stderr


def test_each_interface_spells_an_option_in_its_own_way(tmp_path):
    command, python, pipeline = refusals(tmp_path, cursor="id")
    assert "--cursor reads only new rows, so it needs --mode sync, --mode merge or --mode append" in command
    assert ": cursor reads only new rows, so it needs mode='sync', mode='merge' or mode='append'" in python
    assert "line 1: cursor reads only new rows, so it needs `mode: sync`, `mode: merge` or" in pipeline


def test_a_value_that_looks_like_a_flag_is_quoted_unchanged(tmp_path):
    for text in refusals(tmp_path, limit="1 --mode merge"):
        assert "limit: '1 --mode merge' is not a whole number" in text

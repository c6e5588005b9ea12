"""Runs the built command as a user would."""

import json
import os
import re
import subprocess
import sys

from support.paths import COMMAND

# A sanitizer ends the command with this code, which Headrace never uses. The Makefile sets it.
SANITIZER_EXIT = 66
# What starts each line of a log.
STAMP = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z "


def unstamped(text):
    return re.sub(f"(?m)^{STAMP}", "", text) if isinstance(text, str) else text


class _Process(subprocess.Popen):
    """Fails on a sanitizer's report, even if the test expects a failure or never looks at the exit code.

    Lines come without their times, unless `stamps` is set.
    """

    def __init__(self, *arguments, stamps=False, **options):
        super().__init__(*arguments, **options)
        self._stamps = stamps

    def communicate(self, *arguments, **options):
        output = super().communicate(*arguments, **options)
        assert self.returncode != SANITIZER_EXIT, f"a sanitizer reported:\n{output[1]}"
        return output if self._stamps else tuple(map(unstamped, output))

    def __exit__(self, error, *details):
        super().__exit__(error, *details)
        assert error or self.returncode != SANITIZER_EXIT, "a sanitizer reported"


def start(*arguments, env=None, prefix=(), **options):
    """Starts the command and returns its process. `prefix` is a program to run it under."""
    return _Process(
        [*map(str, prefix), COMMAND, *map(str, arguments)],
        env=os.environ | (env or {}),
        **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"} | options,
    )


def run(*arguments, timeout=120, **options):
    """Runs the command to its end, whatever its exit code."""
    with start(*arguments, **options) as process:
        try:
            stdout, stderr = process.communicate(timeout=timeout)
        finally:
            process.kill()
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)


def succeed(*arguments, **options):
    """Returns the standard output of a command that must succeed."""
    result = run(*arguments, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def fail(*arguments, code=1, **options):
    """Returns the standard error of a command that must exit with `code`."""
    result = run(*arguments, **options)
    assert result.returncode == code, result.stdout + result.stderr
    return result.stderr


def copy(*arguments, **options):
    """Returns the summary of a copy that must succeed."""
    return json.loads(succeed("copy", *arguments, "--json", **options))


def status(destination, *arguments, code=0, **options):
    """Returns the tables of a status that must exit with `code`, by name."""
    result = run("status", destination, *arguments, "--json", **options)
    assert result.returncode == code, result.stdout + result.stderr
    printed = json.loads(result.stdout)
    assert printed["ok"] == (code == 0)
    return {table["name"]: table for table in printed["tables"]}


def check(location, *arguments, code=0, **options):
    """Returns the report of a check that must exit with `code`, with its steps by name."""
    result = run("check", location, *arguments, "--json", **options)
    assert result.returncode == code, result.stdout + result.stderr
    report = json.loads(result.stdout)
    assert report["ok"] == (code == 0)
    return report | {"steps": {step["name"]: step for step in report["steps"]}}


def steps_that(status, report):
    return [name for name, step in report["steps"].items() if step["status"] == status]


def notices(summary):
    """All notices of a summary, as one text."""
    return "\n".join(notice for table in summary["tables"] for notice in table["notices"])


def notices_about_values(summary):
    """The same, without the one that any Parquet gets if it has a type that Spark lacks."""
    return "\n".join(
        line for line in notices(summary).splitlines() if not line.startswith("Spark cannot open")
    )


_MEASURE = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=sys.stderr);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def peak_memory(*arguments):
    """The peak resident bytes of a command that must succeed. A small parent keeps ours out of the figure."""
    return int(succeed(*arguments, prefix=[sys.executable, "-S", "-c", _MEASURE])) * 1024

"""Other versions of DuckDB than the tests' own, each in an environment that is installed on first use."""

import ast
import subprocess
from pathlib import Path

from support.tools import virtual_environment

_RUN = """
import os, sys, duckdb
connection = duckdb.connect(sys.argv[1], read_only=sys.argv[2] == "read")
print(repr(connection.execute(sys.stdin.read()).fetchall()), flush=True)
os._exit(0) if sys.argv[2] == "crash" else connection.close()
"""


class OtherDuckDb:
    def __init__(self, version):
        self.prefix = virtual_environment(
            Path(__file__).with_name("duckdb_versions") / f"duckdb-{version}.txt"
        )
        self.packages = next(self.prefix.glob("lib/python3*/site-packages"))
        # The variables of a user who has activated the environment.
        self.env = {"VIRTUAL_ENV": str(self.prefix)}

    def attempt(self, path, sql, how="write"):
        command = [self.prefix / "bin/python", "-c", _RUN, path, how]
        return subprocess.run(command, input=sql, capture_output=True, text=True)

    def rows(self, path, sql, how="read"):
        """The last statement's rows, which may hold numbers and text."""
        result = self.attempt(path, sql, how)
        assert result.returncode == 0, result.stderr
        return ast.literal_eval(result.stdout)

    def file(self, path, script, how="write"):
        """Runs a script in a file. With "crash", its commits are left in the log."""
        self.rows(path, script, how)
        return path


def format_of(path):
    """The numbers in a file's three headers that say which versions can read it."""
    with path.open("rb") as file:
        headers = file.read(3 * 4096)
    main, *others = (int.from_bytes(headers[at : at + 8], "little") for at in (12, 4096 + 56, 8192 + 56))
    return (main,) if main == 64 else (main, *others)

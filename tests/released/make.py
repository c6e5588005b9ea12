"""Stores what a released Headrace leaves behind, in a folder of this one that is named for its version.

In tests/, with tools/offline.env exported: python -m released.make PATH/TO/headrace [PART...]
"""

import contextlib
import gzip
import itertools
import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from released import loads
from support.paths import ENV, ROOT
from support.snowflake import Database, Emulator
from support.spark import OwnSparkServer, SparkSchema


class Maker:
    def __init__(self, command, folder):
        self.command, self.folder = command, folder
        self.out = loads.HERE / self.run("--version").split()[-1]
        self.out.mkdir(exist_ok=True)

    def run(self, *arguments, codes=(0,), env=None, stdin=""):
        env = os.environ | {"XDG_CONFIG_HOME": str(self.folder)} | (env or {})
        result = subprocess.run(
            [self.command, *arguments], cwd=self.folder, env=env, input=stdin, capture_output=True, text=True
        )
        assert result.returncode in codes, result.stderr
        return result.stdout

    def load(self, destination, *modes):
        """Two increments, and a run of several tables that fails halfway."""
        for rows in (loads.FIRST_ROWS, loads.LATER_ROWS):
            loads.make_shop(self.folder, rows)
            for mode in modes:
                self.run("copy", loads.SOURCE, destination, *mode)
        loads.make_many(self.folder, "no integer")
        self.run("copy", loads.MANY_SOURCE, destination, *loads.MANY, codes=[1])

    def archive(self, name, path):
        def anonymous(entry):
            return entry.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)

        with (
            gzip.GzipFile(self.out / f"{name}.tar.gz", "wb", mtime=0) as file,
            tarfile.open(fileobj=file, mode="w") as archive,
        ):
            archive.add(self.folder / path, path, filter=anonymous)

    def dump(self, name, tables):
        (self.out / f"{name}.json").write_text(json.dumps(tables, sort_keys=True) + "\n")

    def duckdb(self):
        self.load("w.duckdb", loads.MERGE, loads.APPEND)
        self.archive("duckdb", "w.duckdb")

    def lake(self):
        self.load("lake/", loads.APPEND)
        self.archive("lake", "lake")

    def lake_plan(self):
        """An increment that is killed with one of its three files in place."""
        shim, lake = self.folder / "no_exchange.so", self.folder / "lake"
        source = ROOT / "tests/connectors/files/no_exchange.c"
        subprocess.run([ENV / "bin/gcc", "-shared", "-fPIC", "-o", shim, source, "-ldl"], check=True)
        for step in itertools.count(1):
            assert step < 100, "no kill left a plan half done"
            shutil.rmtree(lake, ignore_errors=True)
            loads.make_shop(self.folder, loads.FIRST_ROWS)
            self.run("copy", loads.SOURCE, "lake/", *loads.PARTITIONED)
            source = loads.make_shop(self.folder, loads.LATER_ROWS)
            kill = {"LD_PRELOAD": str(shim), "STEP": str(step), "KILL": "1"}
            self.run("copy", loads.SOURCE, "lake/", *loads.PARTITIONED, codes=[0, -9], env=kill)
            source.unlink()
            if list(lake.rglob("*-plan")) and len(list(lake.glob("appended/*/*.parquet"))) == 4:
                break
        self.archive("lake-plan", "lake")

    def snowflake(self):
        with contextlib.closing(Emulator()) as emulator, contextlib.closing(Database(emulator)) as database:
            self.load(database.url, loads.MERGE, loads.APPEND)
            listed = database.rows(
                "SELECT table_schema || '.' || table_name, comment FROM information_schema.tables"
                " WHERE table_schema IN ('PUBLIC', '_HEADRACE')"
            )
            tables = {
                name: {
                    "comment": comment,
                    "columns": [row[:2] for row in database.rows(f"DESCRIBE TABLE {name}")],
                    "rows": json.loads(json.dumps(database.rows(f"SELECT * FROM {name}"), default=int)),
                }
                for name, comment in listed
            }
        self.dump("snowflake", tables)

    def spark(self):
        with OwnSparkServer() as server:
            spark = SparkSchema(server, self.folder / "staging")
            url = spark.url_for(staging=spark.staging, file_format="delta")
            self.load(url, loads.MERGE, loads.APPEND)
            tables = {
                name: {
                    "is_view": name in [row[1] for row in spark.rows("SHOW VIEWS")],
                    "properties": {
                        key: value
                        for key, value in spark.rows(f"SHOW TBLPROPERTIES {name}")
                        if key.startswith("headrace.")
                    },
                    "columns": [row[:2] for row in spark.rows(f"DESCRIBE TABLE {name}")],
                    "rows": [list(row) for row in spark.rows(f"SELECT * FROM {name}")],
                }
                for name in spark.tables()
            }
        self.dump("spark", tables)

    def secrets(self):
        (self.folder / "project").mkdir()
        self.run("secret", "set", "shop.location", stdin=loads.SOURCE)
        self.run("secret", "set", "shop.location", "--project", "project", stdin=loads.MANY_SOURCE)
        text = (self.folder / "headrace/secrets.json").read_text()
        (self.out / "secrets.json").write_text(text.replace(str(self.folder), loads.FOLDER))

    def history(self):
        """A run that succeeded, and one that failed at its last task."""
        (self.folder / "w.dig").write_text(loads.PIPELINE)
        (self.folder / "mended").touch()
        run = ["run", "w.dig", "--history", "history.sqlite", "-p", "who=ada", "--session"]
        self.run(*run, "2020-01-01")
        (self.folder / "mended").unlink()
        self.run(*run, "2020-02-02", codes=[1])
        with contextlib.closing(sqlite3.connect(self.folder / "history.sqlite")) as history:
            loads.move_history(history, self.folder, loads.FOLDER)
            history.execute("VACUUM")
        self.archive("history", "history.sqlite")


PARTS = ["duckdb", "lake", "lake_plan", "secrets", "history", "snowflake", "spark"]

if __name__ == "__main__":
    for part in sys.argv[2:] or PARTS:
        with tempfile.TemporaryDirectory() as scratch:
            getattr(Maker(Path(sys.argv[1]).resolve(), Path(scratch).resolve()), part)()

"""The loads that a released Headrace began, and that the tests continue.

Sources are SQLite files that are named by relative URLs, so no stored position holds a path of any machine.
"""

from pathlib import Path

from support.embedded import sqlite_file

HERE = Path(__file__).parent
# Stands in secrets.json and history.sqlite for the folder in which they were made.
FOLDER = "/FOLDER"

SOURCE = "sqlite:///shop.sqlite"
FIRST_ROWS = [(i, f"row {i}", i % 3, i // 2) for i in range(1, 11)]
LATER_ROWS = [(i, f"row {i}", i % 3, i // 2) for i in range(11, 21)]
MERGE = ["--table", "orders", "--into", "merged", "--mode", "merge", "--cursor", "u"]
APPEND = ["--table", "orders", "--into", "appended", "--mode", "append", "--cursor", "u"]
PARTITIONED = [*APPEND, "--partition-by", "region"]

MANY_SOURCE = "sqlite:///many.sqlite"
MANY = ["--table", "*", "--mode", "append", "--on-unfit", "error"]

PIPELINE = """\
+first:
  sql>: {data: SELECT 41 + 1 AS answer}
  connection: ":memory:"
  store_last_results: true
+second:
  sh>: echo second >> trace
+third:
  sh>: test -e mended && echo third ${sql.last_results.answer} ${who} ${session_date} >> trace
"""


def make_shop(folder, rows):
    script = "CREATE TABLE IF NOT EXISTS orders (id INTEGER PRIMARY KEY, label TEXT, region INT, u INT)"
    return sqlite_file(folder / "shop.sqlite", script, orders=rows)


def make_many(folder, value_of_b):
    """A value that is no integer fails the table b alone."""
    script = "CREATE TABLE a (i INT); CREATE TABLE b (i INT); CREATE TABLE c (i INT)"
    return sqlite_file(folder / "many.sqlite", script, a=[(1,), (2,)], b=[(value_of_b,)], c=[(4,)])


def move_history(history, old_folder, new_folder):
    """A history knows a pipeline by its file's path."""
    with history:
        for table, column in [("runs", "pipeline"), ("runs", "error"), ("tasks", "error"), ("logs", "text")]:
            history.execute(
                f"UPDATE {table} SET {column} = replace({column}, ?, ?)", [str(old_folder), str(new_folder)]
            )

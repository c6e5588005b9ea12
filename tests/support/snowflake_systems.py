"""Snowflake for the shared suites, which write plain names in lower case where it stores capitals."""

import json
import re

import pyarrow as pa
import pytest

from support import command
from support.quirks import DESTINATION_SUITE, SOURCE_SUITE, Quirks, reasons_in
from support.snowflake import literal
from support.systems import FolderOfCapitals, PostgresSource, _Destination, in_lower_case

_MARKS = (pytest.mark.xdist_group("snowflake"), pytest.mark.slow)


class SnowflakeSource:
    quirks = Quirks(
        marks=_MARKS,
        suites=(SOURCE_SUITE, "conformance/test_not_null.py"),
        partners={"store": FolderOfCapitals, "lake": FolderOfCapitals},
        left_out=reasons_in(SOURCE_SUITE, test_tables_lists_tables_and_columns="its BIGINT has 38 digits"),
        blob="binary",
        slow_query="SELECT SYSTEM$WAIT(60) AS s",
    )

    def __init__(self, request):
        self._database = _database_for(request)
        self.location = self._database.url
        self.rows = self._database.rows

    def execute(self, script):
        self._database.execute(*script.split(";\n" if "\n" in script else "; "))

    def insert(self, table, rows):
        values = ", ".join(f"({', '.join(map(literal, row))})" for row in rows)
        self._database.execute(f"INSERT INTO {table} SELECT * FROM VALUES {values}")


class SnowflakeWarehouse(_Destination):
    quirks = Quirks(
        marks=_MARKS,
        suites=(
            DESTINATION_SUITE,
            "loads/test_increments.py",
            "loads/test_merge.py",
            "loads/test_new_files.py",
            "loads/test_protected_columns.py",
            "loads/test_schema_change.py",
            "loads/test_sync.py",
            "loads/test_unfit_values.py",
            "loads/test_verify.py",
        ),
        partners={"any_source": PostgresSource},
        left_out={
            **reasons_in(
                "loads/test_increments.py",
                test_a_cursor_may_be_an_expression_or_have_capitals="it keeps no capitals of the user's",
            ),
            **reasons_in(
                "loads/test_schema_change.py",
                test_safe_widenings_are_made="it cannot change the scale or the kind of a column",
                test_an_appended_history_outlives_integers_that_become_text="it cannot make numbers text",
                test_a_key_that_becomes_text_still_finds_its_row="it cannot make numbers text",
            ),
            **reasons_in(
                "loads/test_unfit_values.py",
                test_the_existing_scale_stays_while_the_values_fit="it cannot change a column's scale",
            ),
        },
    )
    modes = ("create", "replace", "append", "merge")
    names_ignore_case = True

    def __init__(self, database):
        self._database = database
        self.location = database.url
        self.execute = database.rows

    @classmethod
    def for_test(cls, request):
        return cls(_database_for(request))

    def exists(self, table):
        return table.upper() in self.files()

    def files(self):
        sql = "SELECT table_name FROM information_schema.tables WHERE table_schema = 'PUBLIC'"
        return sorted(name for (name,) in self._database.rows(sql))

    def read(self, table):
        """A VARIANT that holds arrays comes back as lists."""
        rows = self._database.table(f"SELECT * FROM {table}")
        for i, (name, kind, *_) in enumerate(self._database.rows(f"DESCRIBE TABLE {table}")):
            if kind == "VARIANT":
                documents = [text and json.loads(text) for text in rows[i].to_pylist()]
                rows = rows.set_column(i, name, pa.array(documents))
        return in_lower_case(rows)


def _database_for(request):
    """A database for one test, which then sees its names in the command's output as it wrote them."""
    monkeypatch = request.getfixturevalue("monkeypatch")
    run = command.run

    def lowered(text):
        return re.sub(
            r"\b(PUBLIC\.T|[A-FTV]|ID|LABEL|NEW|NOTHING|OLD|ORDERS)\b", lambda name: name[0].lower(), text
        )

    def run_and_lower(*arguments, **options):
        result = run(*arguments, **options)
        result.stdout, result.stderr = lowered(result.stdout), lowered(result.stderr)
        return result

    for module in (command, request.module):
        if getattr(module, "run", None) is run:
            monkeypatch.setattr(module, "run", run_and_lower)
    return request.getfixturevalue("any_snowflake")

"""PostgreSQL, MySQL and MariaDB as destinations of the shared suites. Each is written by an ordinary role."""

import datetime
import json
import re
from dataclasses import replace

import psycopg
import pyarrow as pa
import pytest
from psycopg.types.string import TextLoader

from support import mysql
from support.postgres import PASSWORD
from support.quirks import DESTINATION_SUITE, Quirks, reasons_in
from support.systems import PostgresSource, _Destination, multiset

_LOADS = tuple(
    f"loads/test_{name}.py"
    for name in (
        "changed_source",
        "file_merges",
        "increments",
        "merge",
        "new_files",
        "protected_columns",
        "schema_change",
        "sync",
        "unfit_values",
        "untyped_files",
        "verify",
    )
)
_FAULTS = "faults/test_connection_faults.py"
_QUIRKS = Quirks(
    suites=(DESTINATION_SUITE, _FAULTS, *_LOADS),
    slow=(_FAULTS, *(name for name in _LOADS if not name.endswith(("/test_merge.py", "/test_sync.py")))),
    partners={"any_source": PostgresSource},
    left_out={
        **reasons_in(
            "loads/test_file_merges.py",
            test_the_collation_of_the_destination_does_not_decide_which_row_is_replaced="it has no NOCASE",
        ),
        **reasons_in(
            "loads/test_schema_change.py",
            test_safe_widenings_are_made="a number of open scale gets a type of more than 38 digits",
            test_a_larger_scale_that_earlier_rows_would_overflow_changes_nothing="one type holds every scale",
        ),
        **reasons_in(
            "loads/test_unfit_values.py",
            test_the_existing_scale_stays_while_the_values_fit="one type holds every scale",
        ),
        **reasons_in(
            "loads/test_verify.py",
            test_a_value_that_the_copy_could_not_hold_differs="it holds a number of any scale",
            test_a_value_in_another_type_is_equal_only_if_that_type_is_named="its columns take text unasked",
        ),
    },
)
_HOLDS_NAN = "it holds NaN in a decimal"
_ONLY_POSTGRES_HOLDS = {
    **reasons_in(
        "loads/test_increments.py",
        test_an_outlier_never_becomes_the_position="its client reads no such times",
        test_a_failed_run_does_not_move_the_position=_HOLDS_NAN,
    ),
    **reasons_in(
        "loads/test_unfit_values.py",
        test_an_unfit_value_makes_its_column_exact_text=_HOLDS_NAN,
        test_on_unfit_error_refuses=_HOLDS_NAN,
        test_on_unfit_null_counts=_HOLDS_NAN,
        test_a_column_at_the_destination_never_turns_into_text_by_itself=_HOLDS_NAN,
    ),
}
_TYPES = {
    "smallint": pa.int16(),
    "int": pa.int32(),
    "integer": pa.int32(),
    "bigint": pa.int64(),
    "double": pa.float64(),
    "double precision": pa.float64(),
    "text": pa.string(),
    "longtext": pa.string(),
}


class _Database(_Destination):
    """A subclass gives `execute`, `columns` and `_select`."""

    modes = ("create", "replace", "append", "merge")

    def exists(self, table):
        return table in self.files()

    def read(self, table):
        columns = self.columns(table)
        rows = self._select(table, columns)
        return pa.table(
            {
                name: pa.array([row[place] for row in rows], _TYPES.get(kind))
                for place, (name, kind) in enumerate(columns.items())
            }
        )

    def rows(self, table):
        return multiset(self._select(table, self.columns(table)))

    def count(self, table):
        return self.execute(f"SELECT count(*) FROM {table}")[0][0]

    def dicts(self, table):
        columns = self.columns(table)
        return [dict(zip(columns, row, strict=True)) for row in self._select(table, columns)]


class PostgresDatabase(_Database):
    quirks = replace(_QUIRKS, left_out=_QUIRKS.left_out | _ONLY_POSTGRES_HOLDS)

    def __init__(self, database):
        self.database = database
        self.role = f"writer_{database.name}"
        database.execute(
            f"""CREATE ROLE {self.role} LOGIN PASSWORD '{PASSWORD}';
                GRANT CREATE ON SCHEMA public TO {self.role};
                GRANT CREATE ON DATABASE {database.name} TO {self.role}"""
        )
        self.location = database.url_for(self.role)

    @classmethod
    def for_test(cls, request):
        server = request.getfixturevalue("postgres_server")
        database = server.create_database()
        request.addfinalizer(lambda: server.drop_database(database))
        return cls(database)

    def connect(self, autocommit=True):
        connection = psycopg.connect(self.location, autocommit=autocommit)
        for kind in ("json", "jsonb"):
            connection.adapters.register_loader(kind, TextLoader)
        return connection

    def execute(self, sql):
        with self.connect() as connection:
            cursor = connection.execute(re.sub(r"\bstring\b", "text", sql))
            return cursor.fetchall() if cursor.description else None

    def files(self):
        """All tables, staging tables included, but for the ledger."""
        others = "schemaname NOT IN ('pg_catalog', 'information_schema') AND tablename NOT LIKE '%ledger'"
        return sorted(name for (name,) in self.execute(f"SELECT tablename FROM pg_tables WHERE {others}"))

    def columns(self, table):
        return dict(
            self.execute(
                f"""SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute
                    WHERE attrelid = '"{table}"'::regclass AND attnum > 0 AND NOT attisdropped
                    ORDER BY attnum"""
            )
        )

    def primary_key(self, table):
        rows = self.execute(
            f"""SELECT attname FROM pg_constraint JOIN pg_attribute ON attrelid = conrelid
                WHERE conrelid = '{table}'::regclass AND contype = 'p' AND attnum = ANY (conkey)
                ORDER BY array_position(conkey, attnum)"""
        )
        return [name for (name,) in rows]

    def _select(self, table, _columns):
        return self.execute(f'TABLE "{table}"')


class MySqlDatabase(_Database):
    quirks = replace(
        _QUIRKS,
        marks=mysql.MySqlSource.quirks.marks,
        slow=(_FAULTS, *_LOADS),
        left_out=_QUIRKS.left_out
        | reasons_in(
            "loads/test_sync.py",
            test_a_table_without_a_key_is_matched_copy_for_copy="NaN makes its floats text",
        ),
    )
    names_ignore_case = True
    server = "mysql_server"

    def __init__(self, database):
        self.database = database
        self._user = database.add_user(["ALL ON *"])
        self.location = database.url_for(self._user)

    @classmethod
    def for_test(cls, request):
        made = request.getfixturevalue(cls.server).database()
        request.addfinalizer(lambda: made.__exit__(None, None, None))
        return cls(made.__enter__())

    def connect(self, autocommit=True):
        return self.database.connect(user=self._user, autocommit=autocommit)

    def execute(self, sql):
        with self.connect() as connection:
            for statement in re.sub(r"\bstring\b", "text", sql).split(";\n"):
                rows = mysql.run(connection, statement)
            return rows

    def files(self):
        return [name for name in self.database.tables() if name != "_headrace_ledger"]

    def columns(self, table):
        """A type ends in its comment, which says what a column holds that MySQL has no type for."""
        types = self.database.types(f"`{table}`")
        comments = {row[0]: row[8] for row in self.execute(f"SHOW FULL COLUMNS FROM `{table}`")}
        return {name: f"{kind} {comments[name]}".strip() for name, kind in types.items()}

    def primary_key(self, table):
        return [row[4] for row in self.execute(f"SHOW KEYS FROM {table} WHERE Key_name = 'PRIMARY'")]

    def _select(self, table, columns):
        rows = self.execute(f"SELECT * FROM `{table}`")
        return [tuple(map(_python_value, columns.values(), row)) for row in rows]


class MariaDbDatabase(MySqlDatabase):
    quirks = replace(MySqlDatabase.quirks, marks=mysql.MariaDbSource.quirks.marks)
    server = "mariadb_server"


def _python_value(kind, value):
    """What other clients give for the value. Only a list is parsed, since JSON is compared as text."""
    if value is None:
        return None
    if kind.endswith("UTC"):
        return value.replace(tzinfo=datetime.UTC)
    if kind.startswith("time("):
        return (datetime.datetime.min + value).time()
    if kind == "tinyint(1)":
        return bool(value)
    return json.loads(value) if kind.endswith("JSON") and value.startswith("[") else value


DATABASES = [PostgresDatabase, MySqlDatabase, MariaDbDatabase]


@pytest.fixture(params=[pytest.param(kind, marks=kind.quirks.marks, id=kind.__name__) for kind in DATABASES])
def live(request):
    """A destination whose tables an application may be using."""
    return request.param.for_test(request)

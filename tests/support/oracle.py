"""seerdb's server on loopback, which stands in for Oracle."""

import json
import re
import subprocess
from contextlib import suppress
from urllib.parse import quote

import adbc_driver_oracle.dbapi
import oracledb
import pytest

from support.keys import self_signed
from support.paths import ROOT
from support.postgres import PostgresServer
from support.quirks import SOURCE_SUITE, Quirks, named_in, reasons_in
from support.systems import DuckDbInCapitals, FolderOfCapitals
from support.tools import virtual_environment

PASSWORD = "tiger/@1"
_SERVER = ROOT / "tests/connectors/oracle"
_TYPES = {
    "bigint": "NUMBER(19)",
    "int": "NUMBER(9)",
    "text": "VARCHAR2(99)",
    "double precision": "BINARY_DOUBLE",
}


class Oracle:
    """The schema SCOTT. It is set up and read through python-oracledb."""

    def __init__(self, port, backend, log, certificate):
        self.port, self.backend, self._log, self.certificate = port, backend, log, certificate
        self.url = self.url_for(PASSWORD)
        self.made = []
        self.own = self._connect()
        self.own.autocommit = True

    def url_for(self, password):
        return f"oracle://scott:{quote(password, safe='')}@127.0.0.1:{self.port}/shop"

    def _connect(self, **options):
        login = {"user": "scott", "password": PASSWORD, "dsn": f"127.0.0.1:{self.port}/shop"}
        return oracledb.connect(**login | options)

    def connect(self, **options):
        self.made.append(self._connect(**options))
        return self.made[-1]

    def connect_adbc(self):
        self.made.append(adbc_driver_oracle.dbapi.connect(uri=self.url))
        return self.made[-1]

    def pool(self):
        dsn = f"127.0.0.1:{self.port}/shop"
        return oracledb.create_pool(user="scott", password=PASSWORD, dsn=dsn, min=0, max=6)

    def execute(self, *statements):
        with self.own.cursor() as cursor:
            for sql in statements:
                cursor.execute(sql)

    def rows(self, query):
        with self.own.cursor() as cursor:
            return cursor.execute(query, fetch_decimals=True, fetch_lobs=False).fetchall()

    def fill(self, table, rows):
        """Makes a table of the numbers from 1, with its statistics."""
        self.execute(f"CREATE TABLE {table} (id NUMBER(9), amount NUMBER(9))")
        self.backend.execute(
            f"INSERT INTO scott.{table} SELECT i, 10 FROM generate_series(1, {rows}) i; ANALYZE scott.{table}"
        )

    def statements(self, containing=""):
        """What this test has sent so far, as pairs of a session and SQL."""
        entries = map(json.loads, self._log.read_text().splitlines())
        return [(session, sql) for session, sql in entries if containing in sql]

    def running(self, containing):
        """Statements that the server is still working on."""
        return self.backend.rows(
            "SELECT query FROM pg_stat_activity WHERE state = 'active' AND pid <> pg_backend_pid() "
            "AND strpos(query, %s) > 0",
            [containing],
        )

    def reset(self):
        while self.made:
            with suppress(Exception):
                self.made.pop().close()
        self.backend.execute(
            "DROP SCHEMA scott CASCADE; CREATE SCHEMA scott; DELETE FROM sys.all_policies;"
            "DELETE FROM sys.ddl_times; DELETE FROM sys.ora_synonyms;"
            "DELETE FROM sys.all_external_tables_added;"
            "DELETE FROM sys.redaction_policies; DELETE FROM sys.redaction_columns"
        )
        self.execute(
            "GRANT EXECUTE ON DBMS_FLASHBACK TO scott", "REVOKE SELECT_CATALOG_ROLE", "GRANT TEMPORARY LOBS"
        )
        self._log.write_text("")


@pytest.fixture(scope="session")
def oracle_server(tmp_path_factory):
    python = virtual_environment(_SERVER / "seerdb-requirements.txt") / "bin/python"
    log = tmp_path_factory.mktemp("oracle") / "statements"
    with PostgresServer({"autovacuum": "off", "jit": "off"}) as postgres:
        backend = postgres.create_database()
        tls = self_signed(log.parent, "oracle")
        command = [python, _SERVER / "server.py", backend.url, log, *tls]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            server = Oracle(int(process.stdout.readline()), backend, log, tls[0])
            with server.own:
                yield server


@pytest.fixture
def oracle(oracle_server):
    yield oracle_server
    oracle_server.reset()


class OracleSource:
    """For the shared suites, with their SQL in Oracle's types and their names in upper case."""

    quirks = Quirks(
        marks=(pytest.mark.xdist_group("oracle"),),
        slow=(
            *named_in(SOURCE_SUITE, "test_any_split_covers_each_row_once"),
            "loads/test_increments.py",
            "loads/test_merge.py",
        ),
        suites=(
            SOURCE_SUITE,
            "conformance/test_not_null.py",
            "loads/test_increments.py",
            "loads/test_merge.py",
        ),
        partners={
            "store": FolderOfCapitals,
            "lake": FolderOfCapitals,
            "warehouse": DuckDbInCapitals,
            "cursor_store": DuckDbInCapitals,
        },
        left_out=reasons_in(
            SOURCE_SUITE,
            test_common_types_arrive_exactly="a DATE has a time of day",
            test_null_empty_text_and_the_word_null_stay_three_things="the server stores '' as NULL",
            test_sql_shows_a_result_in_each_format="the server stores '' as NULL",
            test_names_are_kept_and_never_taken_for_sql="no name can hold a double quote",
            test_dates_and_timestamps_split_too="their literals have a keyword",
            test_init_statements_run_before_the_query_is_described="there are no temporary views",
            test_named_types_convert_exactly_or_not_at_all="its messages have names in upper case",
            test_a_wrong_name_is_an_error_that_leaves_nothing="its messages have names in upper case",
            test_tables_lists_tables_and_columns="its messages have names in upper case",
        ),
        slow_query="SELECT 1 AS s FROM dual WHERE pg_sleep(60) IS NOT NULL",
    )

    def __init__(self, request):
        self._oracle = request.getfixturevalue("oracle")
        self.location, self.rows = self._oracle.url, self._oracle.rows

    def execute(self, script):
        for sql in script.split(";"):
            self._oracle.execute(re.sub(rf"\b({'|'.join(_TYPES)})\b", lambda word: _TYPES[word[0]], sql))

    def insert(self, table, rows):
        with (
            self._oracle.backend.connect() as connection,
            connection.cursor().copy(f"COPY scott.{table} FROM STDIN") as copy,
        ):
            for row in rows:
                copy.write_row(row)

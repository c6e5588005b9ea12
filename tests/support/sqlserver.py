"""Stands in for SQL Server, for real drivers to connect to.

pysqlbridge speaks the protocol and runs the SQL. Added here are the types, the procedure and the catalog
views that it lacks, and ways to be slow and to fail. It has no locks and no isolation.
"""

import contextlib
import dataclasses
import functools
import re
import select
import socket
import socketserver
import threading
from unittest import mock
from urllib.parse import quote

import pytest
from pysqlbridge.catalog import Catalog
from pysqlbridge.certificate import self_signed
from pysqlbridge.logins import Login, LoginStore
from pysqlbridge.source import Table
from pysqlbridge.tds.connection import Connection, ConnectionState, error_response
from pysqlbridge.tds.result import Column, QueryError, QueryResult

from support.odbc import microsoft_driver, open_driver
from support.tds_types import column_type, description

USER = "reader"
PASSWORD = "p#a@s/s%;{w}d"
DRIVERS = {"microsoft": microsoft_driver, "freetds": lambda: open_driver("libtdsodbc.so")}

_DESCRIBE = re.compile(r"EXEC sys.sp_describe_first_result_set N'(.*)'", re.DOTALL)
_RENAMED = re.compile(r"FROM \((.*)\) AS headrace_query \(((?:\[(?:[^]]|]])*](?:, )?)+)\)", re.DOTALL)
_BROWSE = re.compile(r"dm_exec_describe_first_result_set\(N'SELECT \* FROM \[dbo]\.\[(\w+)]', NULL, 1\)")
_DONE_TOKEN_SIZE = 13
_certificate = functools.cache(self_signed)


def _table(name, columns, rows):
    return Table(
        name, [Column(column, column_type(kind)) for column, kind in columns.items()], [*map(list, rows)]
    )


CONVERSION_FAILED = 245  # An error that ends the transaction.


class _Catalog(Catalog):
    def __init__(self, views):
        super().__init__()
        self._views = views

    def get(self, name, schema=None, parameters=None):
        return self._views.get(f"{schema}.{name}") or super().get(name, schema, parameters)


class _Connection(Connection):
    driver_asks = False  # The statement stands for a request of the protocol's own.
    refusals = ()  # The server's list.

    def _answer_sql_login(self, responses):
        number = self.refusals.pop(0) if self.refusals else None
        if number is None:
            return super()._answer_sql_login(responses)
        self._send(responses, error_response(number, f"refusal {number}", tds_version=self._tds_version))
        self._state = ConnectionState.FAILED
        return True

    def _answer_transaction(self, payload, responses):
        with mock.patch.object(self, "driver_asks", True):
            self._answer_requests(payload, responses)

    def _answer_requests(self, payload, responses):
        """A commit or a rollback may ask for the next transaction too."""
        if not re.search(rb"[\x07\x08]\0\0\x01.\0$", payload, re.DOTALL):
            super()._answer_transaction(payload, responses)
            return
        with mock.patch.object(self, "_send") as send:
            for request in (payload, payload[:-6] + b"\x05\0\0\0"):
                super()._answer_transaction(request, responses)
        ended, begun = (call.args[1] for call in send.call_args_list)
        self._send(responses, ended[:-_DONE_TOKEN_SIZE] + begun)


class SqlServer(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, driver):
        super().__init__(("127.0.0.1", 0), None)
        self.driver = driver
        self.port = self.server_address[1]
        self.statements = []
        self.logins = []
        self.refusals = []  # The error numbers that the next logins get. None lets one in.
        self.cancelled = threading.Event()
        self.waiting = threading.Event()
        # A read of the table `slow` waits to be cancelled. One of a table here ends in that error.
        self.failures = {}
        self.altered = set()  # Tables under uncommitted DDL, for which the catalog times out.
        self.mars = False  # Transactions are treated as under MARS, whose packets the server does not know.
        self.not_null = {}  # By table, the columns that a query of it describes as not nullable.
        self._beneath = {}  # By view, the table that it reads.
        self.meeting = None  # A barrier, at which the first reads of ranges wait for each other.
        self._views = {}
        self._stars = {}  # By table, the columns that * stands for, where some are hidden.
        self._catalog = _Catalog(self._views)
        self.set_isolation(snapshot=True)
        self.view(
            "dm_exec_sessions", {"session_id": "int", "transaction_isolation_level": "int"}, [(None, 2)]
        )
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        self.shutdown()
        self.server_close()

    def url(self, settings="TrustServerCertificate=yes", password=PASSWORD, port=None):
        login = f"{USER}:{quote(password, safe='')}"
        return (
            f"sqlserver://{login}@127.0.0.1:{port or self.port}/pysqlbridge?driver={self.driver}&{settings}"
        )

    @property
    def connection_string(self):
        address = f";Port={self.port};TDS_Version=7.4" if "tds" in self.driver.name else f",{self.port}"
        password = PASSWORD.replace("}", "}}")
        return f"Driver={self.driver};Server=127.0.0.1{address};UID={USER};PWD={{{password}}};Encrypt=no"

    def create(self, name, columns, rows):
        self._catalog.sources.pop(name.lower(), None)
        self._catalog.add(_table(name, columns, rows))

    def view(self, name, columns, rows):
        self._views[f"sys.{name}"] = _table(name, columns, rows)

    def object_id(self, name):
        return self._catalog.answer(f"SELECT OBJECT_ID('{name}')").rows[0][0]

    def set_primary_keys(self, keys):
        """By table, the positions of the key's columns."""
        ids = {self.object_id(name): positions for name, positions in keys.items()}
        indexes = dict.fromkeys(("object_id", "index_id", "is_primary_key"), "int")
        self.view("indexes", indexes, [(table, 1, 1) for table in ids])
        parts = dict.fromkeys(("object_id", "index_id", "column_id", "key_ordinal"), "int")
        self.view("index_columns", parts, [(table, 1, at, at) for table in ids for at in ids[table]])

    def hide(self, table, visible, periods):
        """Makes it a temporal table whose period columns are HIDDEN."""
        self._stars[table] = ", ".join(visible)
        numbers = dict.fromkeys(("object_id", "column_id", "is_hidden", "generated_always_type"), "int")
        rows = [
            (name, self.object_id(table), at, int(name in periods), int(name in periods))
            for at, name in enumerate([*visible, *periods], 1)
        ]
        self.view("columns", {"name": "nvarchar(128)"} | numbers, rows)

    def set_kinds(self, views=(), synonyms=(), in_memory=()):
        """Makes tables pass for other things. `views` and `synonyms` map each to the table behind it."""
        self._beneath = dict(views)
        kinds = dict.fromkeys(views, "V ") | dict.fromkeys(synonyms, "SN")
        objects = self._catalog.answer("SELECT object_id, schema_id, name, type FROM sys.objects").rows
        columns = {"object_id": "int", "schema_id": "int", "name": "nvarchar(128)", "type": "nvarchar(2)"}
        self.view("objects", columns, [(*row[:3], kinds.get(row[2], row[3])) for row in objects])
        bases = [(self.object_id(name), f"[dbo].[{base}]") for name, base in dict(synonyms).items()]
        self.view("synonyms", {"object_id": "int", "base_object_name": "nvarchar(128)"}, bases)
        flags = [(self.object_id(name), True) for name in in_memory]
        self.view("tables", {"object_id": "int", "is_memory_optimized": "bit"}, flags)

    def set_json(self, table, names):
        """Makes text columns pass for json, which the server too describes as text."""
        columns = {"object_id": "int", "name": "nvarchar(128)", "system_type_id": "tinyint"}
        self.view("columns", columns, [(self.object_id(table), name, 244) for name in names])

    def set_permissions(self, *names):
        self.view("my_permissions", {"permission_name": "nvarchar(60)"}, [(name,) for name in names])

    def set_isolation(self, snapshot=False, read_committed_snapshot=False):
        columns = {
            "name": "nvarchar(128)",
            "snapshot_isolation_state": "tinyint",
            "is_read_committed_snapshot_on": "bit",
        }
        self.view("databases", columns, [("pysqlbridge", int(snapshot), read_committed_snapshot)])

    def finish_request(self, request, _address):
        request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection = _Connection(
            _certificate(),
            query_handler=lambda query: self._answer(request, connection, query),
            logins=LoginStore([Login(USER, PASSWORD, hashed=False)]),
        )
        connection.refusals = self.refusals
        with contextlib.suppress(Exception):
            while data := request.recv(1 << 16):
                known = connection.login
                answer = b"".join(connection.receive(data))
                if connection.login and not known:
                    self.logins.append(connection)
                request.sendall(answer)

    def _answer(self, client, connection, query):
        if self.mars and query.sql == "BEGIN TRANSACTION" and not connection.driver_asks:
            raise QueryError("A transaction that was started in a MARS batch is still active.", number=3997)
        self.statements.append(query.sql)
        lists = "FROM sys.objects o JOIN" in query.sql and "OBJECT_ID" not in query.sql
        if any(lists or f"[{table}]" in query.sql for table in self.altered):
            raise QueryError("Lock request time out period exceeded.", number=1222)
        if described := _DESCRIBE.fullmatch(query.sql):
            read = [names for table, names in self.not_null.items() if f"[{table}]" in query.sql]
            columns = self._run(query, described[1].replace("''", "'")).columns
            return self._describe(columns, set().union(*read))
        if browsed := _BROWSE.search(query.sql):
            sources = dict.fromkeys(("source_database", "source_schema", "source_table"), "nvarchar(128)")
            return QueryResult(
                _table("", sources, []).columns, [["pysqlbridge", "dbo", self._beneath[browsed[1]]]]
            )
        if re.search(r"FROM (\[dbo]\.\[)?slow|^SELECT 1 AS slow", query.sql):
            self.waiting.set()
            # A driver's next message can only be the attention signal.
            if select.select([client], [], [], 60)[0] and client.recv(1, socket.MSG_PEEK):
                self.cancelled.set()
        if (meeting := self.meeting) and re.search(r"FROM \[dbo]\S+ WHERE", query.sql):
            meeting.wait(30)
            self.meeting = None
        result = self._run(query, query.sql)
        for table, number in self.failures.items():
            if f"FROM [dbo].[{table}]" in query.sql:
                if number == CONVERSION_FAILED:
                    self._run(query, "ROLLBACK")
                failure = QueryResult([], [], error=QueryError(f"failure {number}", number=number))
                return dataclasses.replace(result, following=(failure,))
        return result

    def _run(self, query, sql):
        for table, visible in self._stars.items():
            sql = re.sub(rf"\*(?=.* FROM \[dbo]\.\[{table}]$)", visible, sql)
        # The engine compares times as their text.
        sql = re.sub(r"CAST\(('[^']*') AS (datetime2\(7\)|date)\)", r"\1", sql)
        sql = re.sub(r"('\d{4}-\d\d-\d\d)T", r"\1 ", sql)
        sql = sql.replace("@@LOCK_TIMEOUT, @@TEXTSIZE", "-1, 4096").replace("session_id = @@SPID", "1 = 1")
        sql = sql.replace("SELECT @@LOCK_TIMEOUT", "SELECT -1")
        sql = sql.replace("sys.fn_my_permissions(NULL, 'DATABASE')", "sys.my_permissions")
        # It would take this sum for a condition.
        sql = sql.replace("COUNT(CASE WHEN (", "COUNT(CASE WHEN 0 + (")
        # It takes no list of names after a derived table.
        if renamed := _RENAMED.search(sql):
            if renamed[1].upper().startswith("WITH"):
                raise QueryError("Incorrect syntax near the keyword 'WITH'.", number=156)
            common = sql[: sql.rindex("SELECT", 0, renamed.start())]
            inner = self._run(query, common + renamed[1])
            names = [name.replace("]]", "]") for name in re.findall(r"\[((?:[^]]|]])*)]", renamed[2])]
            columns = [Column(name, column.type) for name, column in zip(names, inner.columns, strict=True)]
            name = f"derived_{threading.get_ident()}"
            self._views[f"sys.{name}"] = Table(name, columns, inner.rows)
            sql = f"{sql[len(common) : renamed.start()]}FROM sys.{name}{sql[renamed.end() :]}"
        return self._catalog.answer(dataclasses.replace(query, sql=sql))

    @staticmethod
    def _describe(columns, not_null):
        heading = {
            "is_hidden": "bit",
            "column_ordinal": "int",
            "name": "nvarchar(128)",
            "is_nullable": "bit",
            "system_type_id": "int",
            "system_type_name": "nvarchar(256)",
            "max_length": "smallint",
            "precision": "tinyint",
            "scale": "tinyint",
            "collation_name": "nvarchar(128)",
            "user_type_id": "int",
            "user_type_database": "nvarchar(128)",
            "user_type_schema": "nvarchar(128)",
            "user_type_name": "nvarchar(128)",
        }
        rows = []
        for number, column in enumerate(columns, 1):
            declared, precision, scale = description(column.type)
            nullable = column.name not in not_null
            rows.append(
                [False, number, column.name or None, nullable, 0, declared, 0, precision, scale, *[None] * 5]
            )
        return QueryResult(_table("", heading, []).columns, rows)


def _serving(driver):
    server = SqlServer(DRIVERS[driver]())
    server.create("slow", {"id": "int"}, [(1,)])
    yield server
    server.stop()


@pytest.fixture(params=DRIVERS)
def sqlserver(request):
    """Once with each driver."""
    yield from _serving(request.param)


@pytest.fixture
def mssql():
    """With Microsoft's driver, for what does not depend on the driver."""
    yield from _serving("microsoft")

"""A session. fakesnow runs its SQL on DuckDB; what it lacks is filled in here and in the files beside."""

import re
import threading
import traceback
import uuid

import activity
import duckdb
import functions
import parameters
import privileges
import rewrites
import snowflake.connector.errors
import stages
import stored_results
from fakesnow import statement_type
from fakesnow.converter import from_binding
from fakesnow.dialect import parse_one
from fakesnow.instance import FakeSnow
from results import (
    DONE,
    FULL_NAME,
    NAME,
    TEXT,
    Refusal,
    Report,
    Rows,
    described,
    folded,
    limits,
    missing,
    spelled,
)
from sqlglot import exp

COMMENTS = r"(?:\s+|--[^\n]*|//[^\n]*|/\*.*?\*/)*+"
KEPT_RESULTS = 8
DEFINITIONS = r"ALTER(?! SESSION)|COMMENT|CREATE|DROP|GRANT|REVOKE"
# Acknowledged, but not run.
UNSUPPORTED = (
    r"ALTER SESSION|USE WAREHOUSE|EXECUTE IMMEDIATE|DECLARE|BEGIN|CALL"
    r"|CREATE (OR REPLACE )?(PROCEDURE|TASK|NETWORK RULE|EXTERNAL ACCESS)"
)


def quoted(name):
    return ".".join('"{}"'.format(part.replace('"', '""')) for part in name)


class Account:
    def __init__(self, folder):
        self.folder = folder
        self.fakesnow = FakeSnow()
        self.fakesnow.duck_conn.execute(rewrites.MACROS)
        self.fakesnow.duck_conn.execute("SET autoinstall_known_extensions = false; SET threads = 2")
        self.logins = threading.Lock()
        # DuckDB's temporary tables have no schema, so they are ordinary ones that this catalog hides.
        self.catalog = privileges.Catalog()
        self.stages = {}
        self.functions = {}
        self.secrets = {}
        self.sessions = {}  # By id.
        self.strays = []

    def temporary_objects(self, database):
        names = [
            *self.catalog.temporary_tables(database),
            *self.functions,
            *(name for name, stage in self.stages.items() if stage.securable.session),
        ]
        return [name[2] for name in names if name[0] == database]


class Session:
    def __init__(self, account, user, database, schema):
        self.account = account
        self.user = user
        self.aborted = False
        self.first_database = database
        with account.logins:
            self.id = 10**12 + len(account.sessions)
            account.sessions[self.id] = self
            self._connection = account.fakesnow.connect(database or None, schema if database else None)
        self.duck = self._connection._duck_conn
        self.access = privileges.Access(self, None, None)
        self.client = ""
        self.turn = threading.Lock()
        self.variables = {}
        self.parameters = {}
        self.results = {}
        self._in_transaction = False
        self._interrupted = threading.Event()

    database = property(lambda self: self._connection.database)
    schema = property(lambda self: self._connection.schema)

    def full_name(self, text):
        parts = [folded(part) for part in re.findall(NAME, text)]
        return (*[self.database, self.schema][: 3 - len(parts)], *parts)

    def query_id(self, position):
        ids = list(self.results)
        return ids[position - (position > 0)] if 0 < abs(position) <= len(ids) else None

    def wait(self, seconds):
        self._interrupted.clear()
        if self._interrupted.wait(seconds):
            raise Refusal(604, "57014", "SQL execution canceled")

    def interrupt(self):
        self._interrupted.set()
        self.duck.interrupt()

    def close(self):
        self.aborted = True
        self.interrupt()
        with self.turn:
            self._end_transaction("ROLLBACK")
            for database, tables in list(self.account.catalog.tables.items()):
                for name, table in self.account.catalog.temporary_tables(database).items():
                    if table.session is self:
                        self.duck.execute(f"DROP TABLE IF EXISTS {quoted(name)}")
                        del tables[name]
            self.results.clear()
            stages.drop_temporary(self)
            functions.drop_temporary(self)
            self._connection.close()

    def execute(self, sql, bindings, describe_only):
        values = [from_binding(bindings[key]) for key in sorted(bindings, key=int)]
        sql = re.sub(rf"(?s)^{COMMENTS}", "", sql).rstrip("; \n")
        if values:
            sql = _bound(sql, values)
        sql = parameters.applied(self.parameters, sql)
        try:
            result = self._describe(sql) if describe_only else self._dispatch(sql)
            data = parameters.limited(self.parameters, result).data(limits[self.first_database])
        except Refusal:
            raise
        except snowflake.connector.errors.Error as error:
            raise Refusal(error.errno, error.sqlstate, error.raw_msg) from None
        except duckdb.CatalogException as error:
            raise Refusal(2003, "42S02", f"SQL compilation error:\n{error}") from None
        except duckdb.Error as error:
            raise Refusal(100038, "22000", str(error)) from None
        except Exception:
            raise Refusal(603, "XX000", f"The emulator failed: {traceback.format_exc()}") from None
        query_id = str(uuid.uuid4())
        self.results[query_id] = result
        if oldest := self.query_id(-KEPT_RESULTS - 1):
            self.results[oldest] = None
        return data | {
            "queryId": query_id,
            "finalDatabaseName": self.database,
            "finalSchemaName": self.schema,
            "parameters": [{"name": "TIMEZONE", "value": "UTC"}],
        }

    def _dispatch(self, sql):
        if re.match(DEFINITIONS, sql, re.I):
            self._end_transaction("COMMIT")
        for pattern, handler in HANDLERS:
            if match := re.fullmatch(pattern, sql, re.I | re.S):
                return handler(self, *match.groups())
        if re.match(rf"({UNSUPPORTED})\b", sql, re.I):
            return DONE
        if (wait := re.search(r"SYSTEM\$WAIT\((\d+)\)", sql)) and not sql.endswith("LIMIT 0"):
            self.wait(int(wait[1]))
        return self.run(sql)

    def translated(self, query):
        """A query in DuckDB's SQL."""
        statement = parse_one(query)
        self.access.check(statement)
        return self._connection.cursor()._transform(rewrites.rewrite(self, statement), None).sql("duckdb")

    def _describe(self, sql):
        columns = self.duck.execute(f"DESCRIBE {self.translated(sql)}").fetchall()
        empty = self.duck.execute(f"SELECT {', '.join(['1'] * len(columns))} LIMIT 0").to_arrow_table()
        return Rows(empty.rename_columns([row[0] for row in columns]), [spelled(row[1]) for row in columns])

    def run(self, sql):
        statement = parse_one(sql)
        if isinstance(statement, exp.Query):
            self.duck.execute(self.translated(sql))
            return rewrites.result_of(self, statement)
        self.access.check(statement)
        # Snowflake makes a statement wait where DuckDB reports a conflict.
        for attempts_left in reversed(range(50)):
            try:
                report = self._change(rewrites.rewrite(self, statement.copy()))
                self.access.record(statement)
                return report
            except duckdb.TransactionException:
                if self._in_transaction or not attempts_left:
                    raise
                self.wait(0.02)
        raise AssertionError

    def _change(self, statement):
        kind = statement_type.statement_type_id(statement)
        afterwards = self._take_properties(statement) if isinstance(statement, exp.Create) else None
        cursor = self._connection.cursor()
        cursor.check_db_and_schema(statement)
        for part in cursor._transform_explode(statement):
            cursor._execute(cursor._transform(part, None))
        if afterwards:
            afterwards()
        table = cursor._arrow_table
        return Report(table.column_names, list(zip(*table.to_pydict().values(), strict=True)), kind)

    def _take_properties(self, create):
        if create.kind not in ("TABLE", "VIEW"):
            return None
        name = self.full_name(create.this.find(exp.Table).sql("snowflake"))
        properties = create.args.pop("properties", None) or exp.Properties()

        def afterwards():
            if comment := properties.find(exp.SchemaCommentProperty):
                self.duck.execute(f"COMMENT ON {create.kind} {quoted(name)} IS {comment.this.sql('duckdb')}")

        return afterwards

    def _begin(self):
        if not self._in_transaction:
            self.duck.execute("BEGIN")
        self._in_transaction = True
        return DONE

    def _end_transaction(self, how):
        if self._in_transaction:
            self._in_transaction = False
            self.duck.execute(how)
        return DONE

    def _set(self, name, value):
        self.variables[name.upper()] = exp.convert(self.run(f"SELECT {value}").table[0][0].as_py())
        return DONE

    def _columns(self, name):
        """DuckDB would find the table in any letter case."""
        self.access.require_describe(name)
        columns = self.duck.execute(
            "SELECT column_name, data_type FROM duckdb_columns()"
            " WHERE (database_name, schema_name, table_name) = (?, ?, ?) ORDER BY column_index",
            name,
        ).fetchall()
        if not columns:
            raise missing("Table", ".".join(name))
        return [(column, spelled(kind)) for column, kind in columns]

    def _describe_table(self, text):
        name = self.full_name(text)
        columns = self._columns(name)
        rows = self.duck.execute(f"DESCRIBE {quoted(name)}").fetchall()
        key = [row[0] for row in rows if row[3] == "PRI"]
        return described(columns, key, not_null=[row[0] for row in rows if row[2] == "NO"])

    def _describe_result(self):
        return described(self.results[self.query_id(-1)].columns)

    def _change_type(self, table, column, wanted):
        """Only a number's precision may change, and a text's length, which DuckDB does not keep."""
        name = self.full_name(table)
        self.access.require("OWNERSHIP", name)
        had = dict(self._columns(name))[folded(column)]
        if had.startswith("VARCHAR") and wanted.startswith("VARCHAR"):
            return DONE
        if not (had.startswith("NUMBER") and had.partition(",")[2] == wanted.partition(",")[2]):
            raise Refusal(2108, "22000", f"cannot change column {folded(column)} from type {had} to {wanted}")
        self.duck.execute(
            f"ALTER TABLE {quoted(name)} ALTER {column} TYPE {wanted.replace('NUMBER', 'DECIMAL')}"
        )
        return DONE

    def _comment(self, table, text):
        self.access.require("OWNERSHIP", self.full_name(table))
        self.duck.execute(
            f"COMMENT ON TABLE {quoted(self.full_name(table))} IS {parse_one(text).sql('duckdb')}"
        )
        return DONE

    def _move(self, kind, old, new):
        self.duck.execute(f"ALTER {kind} {quoted(old)} RENAME TO {quoted(new[2:])}")
        self.access.rename(old, new)

    def _rename(self, kind, old, new):
        self.access.require("OWNERSHIP", self.full_name(old))
        self.access.require_create(kind.upper(), self.full_name(new))
        self._move(kind, self.full_name(old), self.full_name(new))
        return DONE

    def _swap(self, *tables):
        first, second = map(self.full_name, tables)
        for name in (first, second):
            self.access.require("OWNERSHIP", name)
        aside = (*first[:2], "EMULATOR_SWAP")
        for old, new in [(first, aside), (second, first), (aside, second)]:
            self._move("TABLE", old, new)
        return DONE

    def _overwrite(self, table, columns, query):
        """The query may read the table, which fakesnow would empty first."""
        self.access.check(parse_one(f"INSERT OVERWRITE INTO {table} {query}"))
        self.duck.execute(f"CREATE OR REPLACE TEMPORARY TABLE overwriting AS {self.translated(query)}")
        name = quoted(self.full_name(table))
        self.duck.execute(f"DELETE FROM {name}")
        (rows,) = self.duck.execute(f"INSERT INTO {name} {columns} FROM overwriting").fetchone()
        return Report(["number of rows inserted"], [(rows,)], statement_type.INSERT)

    def _explain(self, sql):
        self.access.check(parse_one(sql), runs=False)
        return Report(["operation"], [("GlobalStats",)])

    def _current_transaction(self):
        return Report(["id"], [(str(self.id) if self._in_transaction else None,)])


def _bound(sql, values):
    """Puts in the values of ?, and the names of IDENTIFIER(?)."""
    remaining = iter(values)

    def filled(match):
        if match[0][0] in "'\"":
            return match[0]
        return exp.convert(next(remaining)).sql("snowflake") if match[0] == "?" else next(remaining)

    return re.sub(rf'(?i){TEXT}|"[^"]*"|identifier\(\?\)|\?', filled, sql)


HANDLERS = [
    (r"(?:BEGIN|START)(?: TRANSACTION| WORK)?", Session._begin),
    (r"(COMMIT|ROLLBACK)(?: WORK)?", Session._end_transaction),
    (r"SET\s+(\w+)\s*=(.*)", Session._set),
    (rf"DESC(?:RIBE)? (?:TABLE|VIEW) ({FULL_NAME})", Session._describe_table),
    (r"DESCRIBE RESULT LAST_QUERY_ID\(\)", Session._describe_result),
    (rf"ALTER TABLE ({FULL_NAME}) ALTER COLUMN ({NAME}) SET DATA TYPE (.*)", Session._change_type),
    (rf"ALTER (TABLE|VIEW) ({FULL_NAME}) RENAME TO ({FULL_NAME})", Session._rename),
    (rf"COMMENT ON TABLE ({FULL_NAME}) IS ({TEXT})", Session._comment),
    (rf"ALTER TABLE ({FULL_NAME}) SWAP WITH ({FULL_NAME})", Session._swap),
    (rf"INSERT OVERWRITE INTO ({FULL_NAME}) (\({NAME}(?:, {NAME})*\)) (SELECT .*)", Session._overwrite),
    (r"EXPLAIN (.*)", Session._explain),
    (r"SELECT CURRENT_TRANSACTION\(\)", Session._current_transaction),
    *privileges.HANDLERS,
    *activity.HANDLERS,
    *stages.HANDLERS,
    *stored_results.HANDLERS,
    *functions.HANDLERS,
]

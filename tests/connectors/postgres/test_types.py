"""Every type with its edge values, into both kinds of destination."""

import math
import random
import struct
import uuid
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import command

USER_TYPES = """
CREATE TYPE mood AS ENUM ('lo', 'hi', 'a "b", c');
CREATE TYPE pair AS (a int, b text);
CREATE DOMAIN price AS numeric(6, 2);
CREATE DOMAIN nested_price AS price;
CREATE DOMAIN grid AS int[][];
CREATE DOMAIN cash AS money;
CREATE EXTENSION hstore;
CREATE EXTENSION citext;
"""
NINES = "9" * 38
ID = "01020304-0506-0708-090a-0b0c0d0e0f10"

# A PostgreSQL type, the DuckDB type that it becomes, and values. A value is text that both read alike,
# or a pair of PostgreSQL's text and a DuckDB expression.
TYPED = [
    ("boolean", "BOOLEAN", ["true", "false"]),
    ("smallint", "SMALLINT", ["-32768", "32767"]),
    ("integer", "INTEGER", ["-2147483648", "2147483647"]),
    ("bigint", "BIGINT", ["-9223372036854775808", "9223372036854775807"]),
    ("oid", "UINTEGER", ["0", "4294967295"]),
    ("xid", "UINTEGER", ["4294967295"]),
    ("cid", "UINTEGER", ["4294967295"]),
    ("xid8", "UBIGINT", ["18446744073709551615"]),
    ("real", "FLOAT", ["NaN", "-Infinity", "-0.0", "1e-45", "3.4028235e38"]),
    ("double precision", "DOUBLE", ["NaN", "Infinity", "-0.0", "5e-324", "1.7976931348623157e308"]),
    ("numeric(4,0)", "DECIMAL(4,0)", ["1999", "0", "-9999"]),
    ("numeric(15,2)", "DECIMAL(15,2)", ["0.01", "-0.10", "10000", "9999999999999.99"]),
    ("numeric(18,0)", "DECIMAL(18,0)", ["999999999999999999", "-100000000000000000"]),
    ("numeric(19,1)", "DECIMAL(19,1)", ["999999999999999999.9", "-0.1"]),
    ("numeric(38,0)", "DECIMAL(38,0)", [NINES, f"-{NINES}"]),
    ("numeric(38,37)", "DECIMAL(38,37)", [f"9.{NINES[1:]}", f"-0.{'0' * 36}1"]),
    ("numeric(3,-2)", "DECIMAL(5,0)", ["99900", "-100"]),
    ("numeric(2,5)", "DECIMAL(5,5)", ["0.00099"]),
    ("numeric(60,10)", "DECIMAL(38,1)", ["1.5", "-20"]),
    ("numeric", "DECIMAL(38,3)", [f"7{'0' * 25}", "0.007"]),
    ("numeric", "DECIMAL(38,17)", ["3.14159265358979323"]),
    ("numeric", "DECIMAL(38,20)", ["0.14285714285714285714"]),
    ("numeric", "DECIMAL(38,18)", ["0.000000000000000042"]),
    ("money", "DECIMAL(19,2)", ["92233720368547758.07", "-92233720368547758.08"]),
    ("text", "VARCHAR", ["", "NULL", "é€😀\n\t\\", "x" * 48, "y" * 49, "z" * 100_000]),
    ("varchar(9)", "VARCHAR", ["", "NULL"]),
    ("char(4)", "VARCHAR", [("a", "'a   '")]),
    ("name", "VARCHAR", ["Name"]),
    ("bytea", "BLOB", ["", ("\\x00ff5c", "'\\x00\\xFF\\x5C'")]),
    ("json", "JSON", ['{"k":  9007199254740993, "k": 1.10}', "null"]),
    ("jsonb", "JSON", [('{"k":9007199254740993}', "'{\"k\": 9007199254740993}'"), "null"]),
    ("uuid", "UUID", [ID, "ffffffff-ffff-ffff-ffff-ffffffffffff"]),
    ("date", "DATE", ["1970-01-01", "0001-01-01", "5874897-12-31", ("4713-01-01 BC", "'4713-01-01 (BC)'")]),
    ("time", "TIME", ["00:00:00", "23:59:59.999999"]),
    ("timestamp", "TIMESTAMP", ["2024-03-10 02:30:00", "0001-01-01 00:00:00", "9999-12-31 23:59:59.999999"]),
    ("timestamptz", "TIMESTAMP WITH TIME ZONE", ["2024-01-01 10:00:00+05:45", "20231-05-01 00:00:00+00"]),
    ("mood", "VARCHAR", ["lo", 'a "b", c']),
    ("nested_price", "DECIMAL(6,2)", ["9999.99"]),
    ("cash", "DECIMAL(19,2)", ["0.01"]),
    ("int[]", "INTEGER[]", [("{}", "[]"), ("{NULL}", "[NULL]"), ("{1,2}", "[1,2]")]),
    ("int[][]", "INTEGER[][]", [("{}", "[]"), ("{{1,NULL},{3,4}}", "[[1,NULL],[3,4]]")]),
    ("grid", "INTEGER[][]", [("{{1},{2}}", "[[1],[2]]")]),
    ("text[]", "VARCHAR[]", [('{"a,b","NULL",NULL,""}', "['a,b','NULL',NULL,'']")]),
    ("mood[]", "VARCHAR[]", [("{hi}", "['hi']")]),
    ("boolean[]", "BOOLEAN[]", [("{t,NULL,f}", "[true,NULL,false]")]),
    ("numeric[]", "DECIMAL(38,3)[]", [("{1,NULL,0.125}", "[1,NULL,0.125]")]),
    ("numeric(5,1)[]", "DECIMAL(5,1)[]", [("{1.5}", "[1.5]")]),
    ("nested_price[]", "DECIMAL(6,2)[]", [("{1.25}", "[1.25]")]),
    ("cash[]", "DECIMAL(19,2)[]", [("{1.25,NULL}", "[1.25,NULL]")]),
    ("uuid[]", "UUID[]", [(f"{{{ID}}}", f"['{ID}']")]),
    ("date[]", "DATE[]", [("{2024-02-29}", "['2024-02-29']")]),
    ("jsonb[]", "JSON[]", [('{"[1,2]"}', "['[1, 2]']")]),
    ("inet[]", "VARCHAR[]", [("{10.0.0.1,NULL}", "['10.0.0.1',NULL]")]),
    ("box[]", "VARCHAR[]", [("{(1,1),(0,0);(2,2),(1,1)}", "['(1,1),(0,0)','(2,2),(1,1)']")]),
    ("pair[]", "VARCHAR[]", [('{"(,)",NULL}', "['(,)',NULL]")]),
    ("grid[]", "VARCHAR[]", [('{"{{1}}"}', "['{{1}}']")]),
]

# These arrive as the text that the server prints.
AS_TEXT = {
    '"char"': "\\377",
    "timetz": "10:00:00.5+05:30",
    "bit(3)": "101",
    "varbit": "0",
    "inet": "10.0.0.1",
    "cidr": "2001:db8::/32",
    "macaddr": "08:00:2b:01:02:03",
    "macaddr8": "08:00:2b:01:02:03:04:05",
    "point": "(0.30000000000000004,2)",
    "line": "{1,2,3}",
    "lseg": "[(0,0),(1,1)]",
    "box": "(1,1),(0,0)",
    "path": "[(0,0),(1,1)]",
    "polygon": "((0,0),(1,1),(1,0))",
    "circle": "<(0,0),1>",
    "xml": "<a>é</a>",
    "tsvector": "'a':1 'b':2",
    "tsquery": "'a' & 'b'",
    "jsonpath": '$."a"',
    "int4range": "[1,5)",
    "numrange": "empty",
    "daterange": "[2024-01-02,)",
    "int8multirange": "{[1,2),[5,9)}",
    "pg_lsn": "16/B374D848",
    "pg_snapshot": "10:20:14",
    "tid": "(1,2)",
    "regclass": "pg_class",
    "regtype": "integer",
    "int2vector": "1 2",
    "oidvector": "1 2",
    "aclitem": "postgres=r/postgres",
    "pair": "(,)",
    "hstore": '"a"=>NULL',
    "citext": "MiXed",
}
TYPED += [(name, "VARCHAR", [text]) for name, text in AS_TEXT.items()]

UNFIT = [
    ("numeric(8,3)", ["1.500", "NaN"]),
    ("numeric", ["1.50", "-Infinity"]),
    ("numeric", ["1" + "0" * 59, "0.5"]),
    ("numeric", [NINES, "0.1"]),
    ("timestamp", ["2024-01-31 10:00:00", "294276-12-31 23:59:59.999999"]),
    ("interval", ["1 day", "2562047788:00:54.775807"]),
    ("interval", ["infinity"]),
    ("text[]", ["{p}", "{{p,q},{r,s}}"]),
    ("int[]", ["[0:1]={1,2}"]),
    ("numeric(3,1)[]", ["{1.5,NaN}"]),
]


def literal(text):
    return "'" + text.replace("'", "''") + "'"


def create(name, kind, texts):
    rows = ", ".join(f"({i}, {'NULL' if text is None else literal(text)})" for i, text in enumerate(texts))
    return f"CREATE TABLE {name} (i int, v {kind}); INSERT INTO {name} VALUES {rows};"


@pytest.fixture(params=["parquet", "duckdb"])
def load(request, postgres, tmp_path):
    """Copies every table. Returns the summary, and a DuckDB connection in which they have their names."""

    def run(*arguments):
        target = f"{tmp_path}/lake/" if request.param == "parquet" else tmp_path / "warehouse.duckdb"
        summary = command.copy(
            postgres.url, target, "--table", "public.*", *arguments, env={"TZ": "America/New_York"}
        )
        if request.param == "duckdb":
            return summary, duckdb.connect(target, read_only=True)
        duck = duckdb.connect()
        for name in {path.parent.name for path in (tmp_path / "lake").glob("[!._]*/*.parquet")}:
            duck.execute(f"CREATE VIEW {name} AS FROM '{target}{name}/*.parquet'")
        return summary, duck

    run.destination = request.param
    return run


def column(duck, table, expression="v"):
    return [value for (value,) in duck.sql(f"SELECT {expression} FROM {table} ORDER BY i").fetchall()]


def test_every_type_arrives_exactly_whatever_the_servers_settings(postgres, load):
    script = USER_TYPES
    for n, (kind, _, values) in enumerate(TYPED):
        script += create(f"t{n}", kind, [v if isinstance(v, str) else v[0] for v in values] + [None])
    for setting in ("DateStyle = German", "extra_float_digits = -5", "client_encoding = LATIN1"):
        script += f"ALTER DATABASE {postgres.name} SET {setting};"
    postgres.execute(script)

    summary, duck = load()

    assert command.notices_about_values(summary) == ""
    for n, (kind, duck_type, values) in enumerate(TYPED):
        expressions = [literal(v) if isinstance(v, str) else v[1] for v in values] + ["NULL"]
        expected = duck.sql(
            "SELECT " + ", ".join(f"({e})::{duck_type}::VARCHAR" for e in expressions)
        ).fetchone()
        assert column(duck, f"t{n}", "typeof(v)")[0] == duck_type, kind
        assert column(duck, f"t{n}", "v::VARCHAR") == list(expected), kind


def test_a_value_that_does_not_fit_makes_its_column_the_servers_text(postgres, load):
    postgres.execute("".join(create(f"t{n}", kind, [*texts, None]) for n, (kind, texts) in enumerate(UNFIT)))
    summary, duck = load()
    assert all(table["notices"] for table in summary["tables"])
    for n, (_, texts) in enumerate(UNFIT):
        assert column(duck, f"t{n}") == [*texts, None]


@pytest.mark.parametrize(
    ("value", "shown"),
    [
        ("'NaN'::numeric(8,3)", "NaN"),
        ("-1e-50::numeric", "-0.00000000000000000"),
        ("'294276-12-31 23:59:59.999999'::timestamp", "294276-12-31 23:59:59.999999"),
        ("'{{1},{2}}'::int[]", "[1:2][1:1]"),
    ],
)
def test_an_unfit_value_can_be_refused_or_counted(postgres, copy, value, shown):
    query = ("--query", f"SELECT {value} AS odd_one")
    error = copy.error(postgres.url, *query, "--on-unfit", "error")
    assert "odd_one" in error
    assert shown in error
    nulled = copy(postgres.url, *query, "--on-unfit", "null")
    assert nulled.values("odd_one") == [None]
    assert "odd_one" in nulled.notices()


def test_infinity_stays_infinity_or_becomes_its_text(postgres, load):
    kinds = ("date", "timestamp", "timestamptz")
    postgres.execute("".join(create(f"t_{kind}", kind, ["-infinity", "infinity"]) for kind in kinds))
    _, duck = load()
    for kind in kinds:
        assert column(duck, f"t_{kind}", "v::VARCHAR") == ["-infinity", "infinity"]
        assert (column(duck, f"t_{kind}", "typeof(v)")[0] == "VARCHAR") == (load.destination == "parquet")


def test_months_days_and_microseconds_of_an_interval_stay_apart(postgres, load):
    postgres.execute(create("t", "interval", ["14 mons -3 days 0.000007 sec"]))
    _, duck = load()
    expected = {
        "parquet": "{'months': 14, 'days': -3, 'microseconds': 7}",
        "duckdb": "1 year 2 months -3 days 00:00:00.000007",
    }
    assert column(duck, "t", "v::VARCHAR") == [expected[load.destination]]


def test_a_far_future_row_among_many_loses_nothing(postgres, copy):
    postgres.execute(
        "CREATE TABLE t AS SELECT CASE g WHEN 50000 THEN '20231-05-01 00:00+00' ELSE now() END AS ts "
        "FROM generate_series(1, 100001) g"
    )
    micros = copy(postgres.url, "--table", "t").table()["ts"].cast(pa.int64()).to_pylist()
    assert len(micros) == 100_001
    assert max(micros) == postgres.rows("SELECT extract(epoch FROM max(ts)) * 1000000 FROM t")[0][0]


def test_a_query_keeps_the_declared_types_of_its_columns(postgres, copy):
    postgres.execute(
        USER_TYPES + "CREATE TABLE t (a int[][], g grid, p nested_price, m mood);"
        "INSERT INTO t VALUES ('{{1,2}}', '{{3}}', 1.5, 'hi')"
    )
    table = copy(postgres.url, "--query", "SELECT *, ROW(NULL, NULL) AS r, NULL AS n FROM t").table()
    assert table.to_pylist() == [
        {"a": [[1, 2]], "g": [[3]], "p": Decimal("1.50"), "m": "hi", "r": "(,)", "n": None}
    ]
    assert (table.schema.field("p").type.precision, table.schema.field("p").type.scale) == (6, 2)


def test_random_values_survive(postgres, load):
    rng = random.Random(7)

    def decimal(precision, scale):
        digits = rng.randrange(10 ** rng.randint(1, precision))
        digits -= digits % 10 ** rng.choice([0, 0, rng.randrange(precision)])
        return Decimal(f"{rng.choice('+-')}{digits}e-{scale}")

    def double():
        (value,) = struct.unpack("d", rng.randbytes(8))
        return 0.0 if math.isnan(value) else value

    makers = {
        "bigint": lambda: rng.randrange(-(2**63), 2**63),
        "float8": double,
        "text": lambda: "".join(rng.choices("ab\\'\"\n é€😀", k=rng.randrange(90))),
        "bytea": lambda: rng.randbytes(rng.randrange(90)),
        "uuid": lambda: uuid.UUID(bytes=rng.randbytes(16)),
        "numeric": lambda: decimal(18, rng.randrange(19)),
        "int[]": lambda: [rng.choice([None, rng.randrange(99)]) for _ in range(rng.choice([0, 3, 3, 3, 40]))],
    }
    for shape in [(1, 0), (9, 3), (15, 2), (16, 5), (17, 17), (18, 1), (18, 4), (19, 6), (30, 19), (38, 11)]:
        makers[f"numeric{shape}"] = lambda shape=shape: decimal(*shape)
    rows = [(i, *(None if rng.random() < 0.1 else make() for make in makers.values())) for i in range(3000)]
    postgres.execute(f"CREATE TABLE t (i int, {', '.join(f'c{n} {kind}' for n, kind in enumerate(makers))})")
    with postgres.connect() as connection, connection.cursor().copy("COPY t FROM STDIN") as writer:
        for row in rows:
            writer.write_row(row)

    _, duck = load("--fetch-size", "700")

    assert duck.sql("FROM t ORDER BY i").fetchall() == rows


@pytest.mark.parametrize(
    ("encoding", "stored", "expected"),
    [
        ("LATIN1", "M\\374ller", "Müller"),
        ("SQL_ASCII", "M\\303\\274ller", "Müller"),
        ("SQL_ASCII", "M\\374", b"M\xfc"),
    ],
)
def test_other_encodings_give_utf8_or_the_bytes(postgres_server, tmp_path, encoding, stored, expected):
    database = postgres_server.create_database(options=f"TEMPLATE template0 ENCODING {encoding}")
    database.execute(f"CREATE TABLE t AS SELECT E'{stored}'::text AS s")
    command.copy(database.url, tmp_path / "t.parquet", "--table", "t")
    assert pq.read_table(tmp_path / "t.parquet")["s"].to_pylist() == [expected]

"""Every type of PostgreSQL, with its edge values."""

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

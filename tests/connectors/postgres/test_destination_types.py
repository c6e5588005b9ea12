"""Values arrive in PostgreSQL exactly, or follow --on-unfit."""

import datetime
import uuid
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import command
from support.postgres_loads import EVERYTHING, column_types, definition, texts, versions, wide_table
from support.postgres_types import TYPED, UNFIT, USER_TYPES

# Their values name objects of the source's own database.
NAMING = {"regclass", "regtype", "aclitem"}
MORE = [
    ("numeric", ["NaN", "-Infinity", "0.000", "-0." + "0" * 70 + "1", "1" + "0" * 300]),
    ("numeric(60,-2)", ["1200"]),
    ("date", ["infinity", "-infinity"]),
    ("time(0)", ["24:00:00"]),
    ("timestamptz(2)", ["-infinity", "4714-11-24 00:00:00.01+00 BC"]),
    ("timestamptz", ["294276-12-31 23:59:59+00", "2024-01-01 00:00:00+00"]),
    ("interval day to minute", ["1 mon -3 days 04:05:00"]),
    ("tstzrange", ['["2024-01-01 00:00:00+00",)']),
    ("varchar(3)[]", ['{"a  ",NULL}']),
    ("bit(3)[]", ["{101}"]),
]


def test_every_type_keeps_its_declaration_and_its_values(postgres, target):
    columns = [(kind, [v if isinstance(v, str) else v[0] for v in values]) for kind, _, values in TYPED]
    own = [column for column in columns if column[0] not in NAMING]
    postgres.execute(USER_TYPES + wide_table("t", own + MORE) + wide_table("beyond", UNFIT))
    postgres.execute("CREATE TABLE keyless (LIKE t); INSERT INTO keyless TABLE t UNION ALL TABLE t")
    settings = [
        "DateStyle = German",
        "extra_float_digits = -5",
        "client_encoding = LATIN1",
        "array_nulls = off",
    ]
    settings += ["TimeZone = 'Asia/Kathmandu'", "IntervalStyle = sql_standard", "bytea_output = escape"]
    settings += ["xmloption = document", "default_transaction_isolation = serializable"]
    target.execute(
        USER_TYPES + "".join(f"ALTER DATABASE {target.name} SET {setting};" for setting in settings)
    )
    tables = ("t", "beyond", "keyless")

    assert command.notices(command.copy(postgres.url, target.url, *EVERYTHING)) == ""

    for table in tables:
        assert column_types(target, table) == column_types(postgres, table)
        assert texts(target, table) == texts(postgres, table)
    written = [versions(target, table) for table in tables]
    for _ in range(2):
        postgres.execute("".join(f"UPDATE {table} SET id = id;" for table in tables))
        command.copy(postgres.url, target.url, *EVERYTHING, "--mode", "sync")
        assert [versions(target, table) for table in tables] == written
    command.succeed("verify", postgres.url, target.url, *EVERYTHING)


def test_a_type_that_the_destination_lacks_gives_its_base_or_its_text(postgres, target):
    columns = [("mood", ["lo"]), ("nested_price", ["1.50"]), ("grid", ["{{1},{2}}"]), ("pair", ["(1,a)"])]
    columns += [("regclass", ["pg_class"]), ("mood[]", ["{hi}"]), ("price", ["1.25"])]
    postgres.execute(USER_TYPES + wide_table("t", columns))
    target.execute("CREATE DOMAIN price AS numeric(6, 1)")
    command.copy(postgres.url, target.url, "--table", "t", "--verify")
    assert column_types(target)[1:] == [
        "text",
        "numeric(6,2)",
        "integer[]",
        "text",
        "text",
        "text[]",
        "numeric(6,2)",
    ]
    assert texts(target) == texts(postgres)


def test_a_composite_type_of_the_same_name_does_not_round(postgres, target):
    postgres.execute("CREATE TYPE size AS (n numeric(5,2))")
    postgres.execute(wide_table("t", [("size", ["(1.25)"])]))
    target.execute("CREATE TYPE size AS (n numeric(5,1))")
    command.copy(postgres.url, target.url, "--table", "t")
    assert (column_types(target)[1], texts(target)) == ("text", texts(postgres))


def test_a_change_that_equality_does_not_see_is_synced(postgres, target):
    columns = [
        ("numeric", ["1.0"]),
        ("float8", ["0"]),
        ("citext", ["a"]),
        ("interval", ["1 day"]),
        ("json", ["[]"]),
    ]
    postgres.execute(USER_TYPES + wide_table("t", [(kind, values * 5) for kind, values in columns]))
    target.execute(USER_TYPES)
    sync = (postgres.url, target.url, "--table", "t", "--mode", "sync")
    command.copy(*sync)
    for n, value in enumerate(["1.00", "-0", "A", "24 hours", "[ ]"]):
        postgres.execute(f"UPDATE t SET c{n} = '{value}' WHERE id = {n}")
    command.copy(*sync)
    assert texts(target) == texts(postgres)


def test_other_sources_get_the_natural_types(target, tmp_path):
    moment = datetime.datetime(2024, 1, 31, 10, 0, 0, 1)
    columns = [
        (pa.int8(), -128, "smallint", "-128"),
        (pa.uint32(), 2**32 - 1, "bigint", "4294967295"),
        (pa.uint64(), 2**64 - 1, "numeric(20,0)", "18446744073709551615"),
        (pa.decimal128(38, 10), Decimal("-1.5"), "numeric(38,10)", "-1.5000000000"),
        (pa.timestamp("ns"), moment, "timestamp without time zone", "2024-01-31 10:00:00.000001"),
        (pa.timestamp("us", "UTC"), moment, "timestamp with time zone", "2024-01-31 10:00:00.000001+00"),
        (pa.uuid(), uuid.UUID(int=1).bytes, "uuid", str(uuid.UUID(int=1))),
        (pa.json_(), '{"a":  1, "a": 2}', "json", '{"a":  1, "a": 2}'),
        (pa.list_(pa.string()), ["a,b", None, "NULL"], "text[]", '{"a,b",NULL,"NULL"}'),
        (pa.list_(pa.list_(pa.int32())), [[1], []], "json", "[[1],[]]"),
        (pa.struct([("a", pa.int64())]), {"a": 2**62}, "json", '{"a":4611686018427387904}'),
        (pa.string(), "a\0b", "bytea", "\\x610062"),
    ]
    table = pa.table(
        {f"c{n}": pa.array([value, None], kind) for n, (kind, value, _, _) in enumerate(columns)}
    )
    pq.write_table(table, tmp_path / "t.parquet")
    command.copy(tmp_path / "t.parquet", target.url, "--into", "t", "--verify")
    assert column_types(target) == [declared for _, _, declared, _ in columns]
    printed = ", ".join(f"{name}::text" for name in table.column_names)
    assert target.rows(f"SELECT {printed} FROM t ORDER BY c0") == [
        tuple(text for *_, text in columns),
        (None,) * len(columns),
    ]


# A column of the user's; the source's type; a value that fits, and its text there; values that do not.
NARROW = [
    ("varchar(3)", "text", "äöü", "äöü", ["abcd", "abc "]),
    ("char(3)", "text", "a", "a  ", ["abcd"]),
    ("name", "text", "n" * 63, "n" * 63, ["n" * 64]),
    ('"char"', "text", "a", "a", ["ab"]),
    ("mood", "text", "hi", "hi", ["HI"]),
    ("smallint", "bigint", "-32768", "-32768", ["32768"]),
    ("real", "float8", "0.5", "0.5", ["0.1234567890123"]),
    ("numeric(4,1)", "numeric", "1.50", "1.5", ["1.55", "1000"]),
    ("numeric(3,-2)", "int", "1200", "1200", ["1250"]),
    ("numeric(2,5)", "numeric(9,5)", "0.00099", "0.00099", ["0.001"]),
    ("numeric(50,1)", "text", "1.5", "1.5", ["1.55", "x"]),
    ("money", "numeric(9,3)", "1.25", "$1.25", ["1.255"]),
    ("timestamp(0)", "timestamp", "2024-01-01 00:00:01", "2024-01-01 00:00:01", ["2024-01-01 00:00:01.5"]),
    ("time(1)", "time", "10:00:00.5", "10:00:00.5", ["10:00:00.55"]),
    ("interval year", "interval", "24 mons", "2 years", ["13 mons", "1 day"]),
    ("interval hour", "interval", "1 day 2 hours", "1 day 02:00:00", ["2 hours 1 min"]),
    ("interval(1)", "interval", "0.5 sec", "00:00:00.5", ["0.55 sec"]),
    ("jsonb", "json", '{"b":1,  "a":2}', '{"a": 2, "b": 1}', ['{"a":1,"a":2}', '"\\u0000"']),
    ("inet", "text", "10.0.0.1/32", "10.0.0.1", ["10.0.0.256"]),
    ("bit(3)", "text", "101", "101", ["10", "1010"]),
    ("timetz(0)", "text", "10:00:00+01", "10:00:00+01", ["10:00:00.5+01"]),
    ("hstore", "text", "a=>1", '"a"=>"1"', ["a=>"]),
    ("int[]", "text", "{1, 2}", "{1,2}", ["{x}"]),
    ("varchar(1)[]", "text[]", "{a}", "{a}", []),
    ("inet[]", "text[]", "{::1/128}", "{::1}", []),
]


def test_narrow_columns_take_what_fits_and_nothing_else(postgres, target):
    postgres.execute(
        USER_TYPES + wide_table("t", [(kind, [fit, *unfit]) for _, kind, fit, _, unfit in NARROW])
    )
    declared = ", ".join(f"c{n} {kind}" for n, (kind, *_) in enumerate(NARROW))
    target.execute(f"{USER_TYPES} CREATE TABLE t (id int PRIMARY KEY, {declared})")
    before = definition(target)
    load = (postgres.url, target.url, "--table", "t", "--mode", "replace")

    for choice in ([], ["--on-unfit", "error"], ["--on-unfit", "text"]):
        assert "cannot hold" in command.fail("copy", *load, *choice)
        assert texts(target) == []
    command.copy(*load, "--where", "id = 0", "--verify")
    summary = command.copy(*load, "--on-unfit", "null")

    printed = ", ".join(f"nullif(concat(c{n}), '')" for n in range(len(NARROW)))
    assert target.rows(f"SELECT {printed} FROM t ORDER BY id") == [
        tuple(text for *_, text, _ in NARROW),
        *[(None,) * len(NARROW)] * 3,
    ]
    for n, (*_, unfit) in enumerate(NARROW):
        assert (f"c{n} " in command.notices(summary).replace(":", " ")) == bool(unfit), n
    assert definition(target) == before


def test_lists_and_dates_beyond_the_servers_are_unfit(target, tmp_path):
    grids = [[[1, 2], [3, None]], [], [[1], [2, 3]], [[]], [None]]
    days = pa.array([-2440588, 0, -2440589, 2145042906, None], pa.date32())
    pq.write_table(pa.table({"id": range(5), "grid": grids, "day": days}), tmp_path / "t.parquet")
    target.execute("CREATE TABLE t (id int, grid int[][], day date)")
    command.copy(tmp_path / "t.parquet", target.url, "--into", "t", "--mode", "append", "--on-unfit", "null")
    assert texts(target) == [
        '(0,"{{1,2},{3,NULL}}","4714-11-24 BC")',
        "(1,{},1970-01-01)",
        "(2,,)",
        "(3,,)",
        "(4,,)",
    ]


@pytest.mark.parametrize(
    ("encoding", "expected"),
    [("LATIN1", [("äö", "äö"), (None, None)]), ("SQL_ASCII", [("äö", None), ("€", "€")])],
)
def test_a_database_in_another_encoding_takes_the_characters_that_it_has(postgres, encoding, expected):
    target = postgres.server.create_database(options=f"TEMPLATE template0 ENCODING {encoding}")
    target.execute("CREATE TABLE t (id int, long text, short varchar(3))")
    query = "SELECT id, v AS long, v AS short FROM (VALUES (1, 'äö'), (2, '€')) AS t (id, v)"
    command.copy(
        postgres.url, target.url, "--query", query, "--into", "t", "--mode", "append", "--on-unfit", "null"
    )
    with target.connect(client_encoding="UTF8") as connection:
        assert connection.execute("SELECT long, short FROM t ORDER BY id").fetchall() == expected


def test_keys_that_no_btree_takes_still_match_their_rows(postgres, target):
    long = "(SELECT string_agg(md5(g::text), '') FROM generate_series(1, 400) g)"
    postgres.execute(f"""CREATE TABLE p AS SELECT point(g, 0) AS k, 0 AS v FROM generate_series(1, 3) g;
                         CREATE TABLE l AS SELECT {long} || g AS k, 0 AS v FROM generate_series(1, 3) g""")
    merge = (postgres.url, target.url, *EVERYTHING, "--mode", "merge", "--key", "k")
    notices = command.notices(command.copy(*merge))
    assert "too long" in notices
    assert "no order" in notices
    postgres.execute("UPDATE p SET v = 1; UPDATE l SET v = 1")
    command.copy(*merge)
    for table in "pl":
        assert texts(target, table) == texts(postgres, table)


@pytest.mark.parametrize(
    ("kind", "exact", "cut"),
    [
        ("tsrange", '["2024-01-01 10:00:00.123456",)', '["2024-01-01 10:00:00.1234567",)'),
        ("tsrange", '["2024-01-01 10:00:00",)', '["2024-01-01 10:00:00+02",)'),
        ("daterange", "[2024-01-01,)", '["2024-01-01 10:00:00",)'),
        ("real[]", "{1.5}", "{1.23456789012}"),
    ],
)
def test_a_literal_that_the_server_would_cut_is_unfit(target, tmp_path, kind, exact, cut):
    target.execute(f"CREATE TABLE t (v {kind})")
    pq.write_table(pa.table({"v": [exact, cut]}), tmp_path / "t.parquet")
    options = [tmp_path / "t.parquet", target.url, "--mode", "append"]
    command.fail("copy", *options)
    command.copy(*options, "--on-unfit", "null")
    assert target.rows("SELECT v::text FROM t ORDER BY 1") == [(exact,), (None,)]

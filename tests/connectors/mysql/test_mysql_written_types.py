"""Values that are written to MySQL and MariaDB arrive exactly, or are unfit."""

import datetime
import random
import struct
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.command import copy, fail, notices, succeed
from support.geometry import point, write_geoparquet

EVERY_BYTE = f"X'{bytes(range(256)).hex()}'"
HARD_TEXT = r"CONCAT('NULL \\N '' \" , 😀 ', CHAR(0 USING utf8mb4), '\n\r\t\\ ')"
# Each type, with SQL for two of its values.
OWN_TYPES = [
    ("tinyint", "-128", "127"),
    ("tinyint(1)", "0", "7"),
    ("smallint unsigned", "0", "65535"),
    ("mediumint", "-8388608", "8388607"),
    ("int(7) unsigned zerofill", "0", "4294967295"),
    ("bigint", "-9223372036854775808", "9223372036854775807"),
    ("bigint unsigned", "100000000", "18446744073709551615"),
    ("year", "0", "2155"),
    ("bit(1)", "0", "1"),
    ("bit(64)", "49", "18446744073709551615"),
    ("decimal(18,18)", "-0.999999999999999999", "0.000000000000000001"),
    ("decimal(38,10)", "-9999999999999999999999999999.9999999999", "0.5"),
    ("decimal(9,2) unsigned", "0", "9999999.99"),
    ("decimal(65,30)", f"-{'9' * 35}.{'9' * 30}", "1.5"),
    ("float", "3.4028234663852886e38", "1.401298464324817e-45"),
    ("double", "-1.2345678901234567e-308", "1.7976931348623157e308"),
    ("float(7,3)", "-9999.999", "0.1"),
    ("double(20,10)", "123456.123456789", "-0.3"),
    ("date", "'0001-01-01'", "'9999-12-31'"),
    ("date", "'0000-00-00'", "'2023-02-30'"),
    ("datetime", "'1000-01-01 00:00:00'", "'9999-12-31 23:59:59'"),
    ("datetime(6)", "'1969-12-31 23:59:59.000001'", "'9999-12-31 23:59:59.999999'"),
    ("datetime(3)", "'2024-00-10 01:02:03.5'", "'2024-01-01'"),
    ("timestamp(6)", "'1970-01-01 00:00:01'", "'2038-01-19 03:14:07.999999'"),
    ("timestamp", "0", "'2024-11-03 06:30:00'"),
    ("time(6)", "'-838:59:58.999999'", "'00:00:00.000001'"),
    ("time", "'838:59:59'", "'-00:00:01'"),
    ("char(3)", "''", "'😀 b'"),
    ("varchar(40)", "'NULL'", HARD_TEXT),
    ("varchar(5) COLLATE latin1_german2_ci", "'Größe'", "'€ '"),
    ("varchar(5) COLLATE sjis_japanese_ci", "'表示'", "'a'"),
    ("varchar(5) COLLATE utf16_general_ci", "'😀'", "'a'"),
    ("tinytext COLLATE utf8mb3_bin", "REPEAT('é', 127)", "''"),
    ("text COLLATE ascii_bin", r"'\\'", "''''"),
    ("longtext", HARD_TEXT, "REPEAT('x''', 300000)"),
    (r"enum('2','1','','it''s','a\\b','é')", "'1'", r"'a\\b'"),
    ("enum('é','b') COLLATE latin1_bin", "'é'", "'b'"),
    ("set('b','a','3')", "''", "'b,3'"),
    ("binary(3)", "X'00'", "X'275C00'"),
    ("varbinary(256)", "''", EVERY_BYTE),
    ("mediumblob", "'NULL'", f"REPEAT({EVERY_BYTE}, 3000)"),
    ("point", "POINT(1.5, -0.1)", "POINT(39, 92)"),
    ("geometry", "ST_GeomFromText('LINESTRING(1 1, 2 2)', 3857)", "ST_GeomFromText('POINT(1 2)', 4326)"),
]
ONLY_MYSQL = [
    ("json", """'{"a": [1, 0.30000000000000004, 18446744073709551615, "é\\\\u0000"]}'""", "'null'"),
    ("json", "JSON_OBJECT('price', 1.5)", "'\"\"'"),
    ("vector(2)", "STRING_TO_VECTOR('[1.5, -2]')", "STRING_TO_VECTOR('[3]')"),
    ("double", "-0e0", "0e0"),
    ("point /*!80003 SRID 4326 */", "ST_GeomFromText('POINT(1 2)', 4326)", "NULL"),
]
ONLY_MARIADB = [
    ("uuid", "'00000000-0000-0000-0000-000000000000'", "'123e4567-e89b-12d3-a456-426614174000'"),
    ("inet6", "'1:0:2:3:4:5:6:7'", "'::ffff:1.2.3.4'"),
    ("inet4", "'0.0.0.0'", "'1.2.3.4'"),
    ("decimal(38,38)", f"0.{'1' * 38}", "0"),
]


def fill(db, types, key="PRIMARY KEY"):
    columns = ", ".join(f"c{i} {kind} NULL" for i, (kind, *_) in enumerate(types))
    db.execute(f"CREATE TABLE t (id int {key}, {columns}); INSERT INTO t (id) VALUES (0)")
    for row in (1, 2):
        values = ", ".join(column[row] for column in types)
        db.execute(f"SET sql_mode = 'ALLOW_INVALID_DATES'; INSERT INTO t VALUES ({row}, {values})")


def stored(db, table="t"):
    """The rows in a form that shows every bit."""
    values = [
        f"HEX(POINT({name}, 0))"
        if kind.startswith(("float", "double"))
        else f"HEX(CONVERT({name} USING binary))"
        for name, kind in db.types(table).items()
    ]
    return db.rows(f"SELECT {', '.join(values)} FROM {table} ORDER BY id")


def changes(summary):
    return [summary[f"rows_{what}"] for what in ("inserted", "updated", "deleted")]


def assert_settled(source, db, *options):
    """Another sync writes nothing, and verify agrees."""
    assert changes(copy(source, db.url, "--mode", "sync", *options)) == [0, 0, 0]
    succeed("verify", source, db.url, *options)


def parquet(folder, **columns):
    pq.write_table(pa.table(columns), folder / "t.parquet")
    return folder / "t.parquet"


@pytest.mark.parametrize("key", ["PRIMARY KEY", ""], ids=["key", "keyless"])
def test_every_type_keeps_its_definition_and_its_values(db, origin, upload, key):
    fill(origin, OWN_TYPES + (ONLY_MARIADB if db.server.mariadb else ONLY_MYSQL), key)
    assert notices(copy(origin.url, db.url, "--table", "t", "--mode", "sync")) == ""
    collations = "SELECT COLLATION_NAME, IS_NULLABLE FROM information_schema.COLUMNS WHERE TABLE_NAME = 't' "
    collations += "AND TABLE_SCHEMA = DATABASE() ORDER BY ORDINAL_POSITION"
    assert (db.types("t"), db.rows(collations)) == (origin.types("t"), origin.rows(collations))
    assert ("SRID 4326" in db.definition("t")) == (not db.server.mariadb)
    assert stored(db) == stored(origin)
    assert_settled(origin.url, db, "--table", "t")
    origin.execute("SET sql_mode = ''; UPDATE t SET id = id + 10; UPDATE t SET id = 12 - id")
    copy(origin.url, db.url, "--table", "t", "--mode", "sync")
    assert stored(db) == stored(origin)


@pytest.mark.slow
@pytest.mark.xdist_group("mariadb")
def test_between_mysql_and_mariadb(mysql, mariadb):
    fill(mysql, OWN_TYPES)
    copy(mysql.url, mariadb.url, "--table", "t", "--mode", "sync")
    assert (mariadb.types("t"), stored(mariadb)) == (mysql.types("t"), stored(mysql))
    assert "COLLATE utf8mb4_nopad_bin" in mariadb.definition("t")
    assert_settled(mysql.url, mariadb, "--table", "t")
    copy(mariadb.url, mysql.url, "--table", "t", "--into", "back")
    assert (mysql.types("back"), stored(mysql, "back")) == (mysql.types("t"), stored(mysql))

    for source, db, types in [(mysql, mariadb, ONLY_MYSQL), (mariadb, mysql, ONLY_MARIADB)]:
        source.execute("DROP TABLE t")
        fill(source, types)
        copy(source.url, db.url, "--table", "t", "--into", "u", "--mode", "sync")
        assert_settled(source.url, db, "--table", "t", "--into", "u")
    assert list(mariadb.types("u").values())[1:] == ["longtext", "longtext", "longblob", "longtext", "point"]
    assert mariadb.rows("SELECT c3 FROM u WHERE id = 1") == [("-0",)]
    assert list(mysql.types("u").values())[1:4] == ["char(36)", "longtext", "longtext"]


@pytest.mark.xdist_group("mysql")
def test_a_decimal_within_json_keeps_its_value(mysql):
    mysql.execute("CREATE TABLE t (j json); INSERT INTO t VALUES (JSON_ARRAY(1.50, '2.00', 2.00, 100))")
    copy(mysql.url, mysql.url, "--table", "t", "--into", "u", "--mode", "sync")
    assert mysql.rows("SELECT * FROM u") == [('[1.5, "2.00", 2.0, 100]',)]
    assert_settled(mysql.url, mysql, "--table", "t", "--into", "u")


def test_hard_values_of_postgresql(db, postgres):
    postgres.execute(
        r"""CREATE TABLE t (id text PRIMARY KEY, b boolean NOT NULL, n numeric, nan numeric(5,2), f float8,
                            z timestamptz, d date, c time, i interval, u uuid, j json, a int[], y bytea);
            INSERT INTO t VALUES
              ('a', true, 12345678901234567890123456789012345.000000000000000000000000000001, 'NaN',
               'Infinity', '2500-01-01 01:00:00.000001+01', 'infinity', '24:00:00', '1 mon -2 days',
               '123e4567-e89b-12d3-a456-426614174000', '{"a": 1.50,  "a": 2}', '{1,NULL}', '\x00275c'),
              ('A', false, -1.50, 1.5, 0.1, '0001-01-01 00:00+00', '0044-03-15 BC', '00:00:00.5', '1 sec',
               NULL, 'null', '{}', ''),
              ('a ', true, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL)"""
    )
    copy(postgres.url, db.url, "--table", "t", "--mode", "sync")
    text = "longtext"
    assert db.types("t") == {
        **{"id": "varchar(750)", "b": "tinyint(1)", "n": "decimal(65,30)", "nan": text, "f": text},
        **{"z": "datetime(6)", "d": text, "c": "time(6)", "i": text, "u": "char(36)", "j": text, "a": text},
        "y": "longblob",
    }
    assert db.rows("SELECT * FROM t WHERE id = 'a'") == [
        (
            *("a", 1, Decimal("12345678901234567890123456789012345.000000000000000000000000000001")),
            *("NaN", "Infinity", datetime.datetime(2500, 1, 1, 0, 0, 0, 1), "infinity"),
            *(datetime.timedelta(hours=24), "1 mon -2 days", "123e4567-e89b-12d3-a456-426614174000"),
            *('{"a": 1.50,  "a": 2}', "[1,null]", b"\0'\\"),
        )
    ]
    assert "`b` tinyint(1) NOT NULL" in db.definition("t")
    assert "PRIMARY KEY (`id`)" in db.definition("t")
    assert_settled(postgres.url, db, "--table", "t")


def test_random_values_of_each_arrow_type(db, upload, tmp_path):
    generator = random.Random(3)

    def number(code):
        while not abs(value := struct.unpack(code, generator.randbytes(struct.calcsize(code)))[0]) < float(
            "inf"
        ):
            pass
        return value or 1.0

    def integer(digits):
        return generator.choice([-1, 1]) * generator.randrange(10 ** generator.randint(0, digits))

    first = datetime.datetime.min
    kinds = {
        "b": (pa.bool_(), lambda: generator.random() < 0.5),
        "i": (pa.int64(), lambda: integer(18)),
        "f": (pa.float32(), lambda: number("f")),
        "d": (pa.float64(), lambda: number("d")),
        "n": (pa.decimal128(18, 9), lambda: Decimal(f"{integer(18)}e-9")),
        "w": (pa.decimal128(38, 20), lambda: Decimal(f"{integer(38)}e-20")),
        "day": (pa.date32(), lambda: datetime.date.fromordinal(generator.randint(1, 3652059))),
        "m": (pa.timestamp("us"), lambda: first + datetime.timedelta(microseconds=abs(integer(17)) * 3)),
        "s": (pa.string(), lambda: "".join(generator.choices("a'\\\n,\0N😀 \"", k=generator.randrange(40)))),
        "y": (pa.binary(), lambda: generator.randbytes(generator.randrange(40))),
    }
    rows = [
        (i, *(make() if generator.random() < 0.9 else None for _, make in kinds.values()))
        for i in range(5000)
    ]
    columns = {
        name: pa.array([row[i] for row in rows], kind) for i, (name, (kind, _)) in enumerate(kinds.items(), 1)
    }
    source = parquet(tmp_path, id=range(len(rows)), **columns)
    copy(source, db.url)
    assert db.rows("SELECT id, b, i, f * 1e0, d, n, w, day, m, s, y FROM t ORDER BY id") == rows
    assert_settled(source, db)


def at(text):
    return datetime.datetime.fromisoformat(text)


# A column of the user's, a value that it holds, how that reads back, and values that it would change.
NARROW = [
    ("mediumint", 8388607, 8388607, [8388608]),
    ("tinyint unsigned", 255, 255, [-1, 256]),
    ("year", 0, 0, [24, 1900, 2156]),
    ("bit(3)", 7, b"\7", [8]),
    ("decimal(4,2) unsigned", Decimal("1.5"), Decimal("1.5"), [Decimal("1.005"), Decimal(-1), Decimal(100)]),
    ("decimal(50,2)", "1e40", Decimal("1e40"), ["0.001", "x"]),
    ("double(6,2)", 1.25, 1.25, [1.255, 10000.0, float("nan")]),
    ("double unsigned", 0.1, 0.1, [-0.1, float("inf")]),
    ("date", at("2024-01-31"), datetime.date(2024, 1, 31), [at("2024-01-31 00:00:01")]),
    ("datetime(1)", at("2024-01-31 10:00:00.5"), at("2024-01-31 10:00:00.5"), [at("2024-01-31 10:00:00.55")]),
    ("datetime", at("2024-01-31 10:00+01:00"), at("2024-01-31 09:00"), [at("2024-01-31 10:00:00.5Z")]),
    (
        "timestamp",
        at("2024-01-31 10:00Z"),
        at("2024-01-31 10:00"),
        [at("1970-01-01 00:00Z"), at("2200-01-01 00:00Z")],
    ),
    ("time", datetime.time(1), datetime.timedelta(hours=1), [datetime.time(1, 0, 0, 1)]),
    ("char(3)", "é", "é", ["a ", "abcd"]),
    ("varchar(2)", "😀 ", "😀 ", ["ab ", "abc"]),
    ("tinytext", "é" * 127, "é" * 127, ["é" * 128]),
    ("tinytext CHARACTER SET utf16", "a" * 127, "a" * 127, ["a" * 128]),
    ("tinytext CHARACTER SET sjis", "表" * 127, "表" * 127, ["表" * 128, "é"]),
    ("varchar(2) CHARACTER SET latin1", "€?", "€?", ["ā"]),
    ("varchar(2) CHARACTER SET swe7", "å", "å", ["@"]),
    ("varchar(2) CHARACTER SET utf8mb3", "表", "表", ["😀"]),
    ("varchar(2) CHARACTER SET ascii", "a", "a", ["é"]),
    ("enum('a','b')", "b", "b", ["A", "1", "", "a "]),
    ("set('a','b')", "a,b", "a,b", ["b,a", "a,a", "A", "3", "a,"]),
    ("binary(2)", b"ab", b"ab", [b"a", b"abc"]),
    ("tinyblob", b"a" * 255, b"a" * 255, [b"a" * 256]),
]
NARROW_IN_MYSQL = [
    (
        "json",
        "[0.30000000000000004]",
        "[0.30000000000000004]",
        ["0.10000000000000000001", "1" * 25, '{"a": 1, "a": 2}', "[" * 101 + "]" * 101, "{", "1e999"],
    )
]
NARROW_IN_MARIADB = [
    ("double", 0.0, 0.0, [-0.0]),
    ("inet6", "2001:DB8:0:1:1:1:1:1", "2001:db8::1:1:1:1:1", ["1.2.3", "::1/64"]),
    ("json", "[1.50]", "[1.50]", ["{"]),
]


def test_a_narrow_column_changes_no_value(db, upload, tmp_path):
    cases = NARROW + (NARROW_IN_MARIADB if db.server.mariadb else NARROW_IN_MYSQL)
    rows = 1 + max(len(unfit) for *_, unfit in cases)
    columns = {f"c{i}": [good, *unfit, *[None] * rows][:rows] for i, (_, good, _, unfit) in enumerate(cases)}
    source = parquet(tmp_path, id=range(rows), **columns)
    db.execute(
        f"CREATE TABLE t (id int, {', '.join(f'c{i} {case[0]} NULL' for i, case in enumerate(cases))})"
    )
    before = db.definition("t")
    for policy in ([], ["--on-unfit", "error"]):
        assert "cannot hold" in fail("copy", source, db.url, "--mode", "append", *policy)
    assert db.rows("SELECT count(*) FROM t") == [(0,)]
    summary = copy(source, db.url, "--mode", "append", "--on-unfit", "null")
    good, *others = db.rows("SELECT * FROM t ORDER BY id")
    assert good[1:] == tuple(read for _, _, read, _ in cases)
    assert [row[1:] for row in others] == [(None,) * len(cases)] * (rows - 1)
    assert notices(summary).count("has NULL in place of") == len(cases)
    assert db.definition("t") == before


def test_the_servers_settings_change_no_value(db, upload, tmp_path):
    rows = [(0, "", "é'\\😀 ", at("2024-11-03 06:30Z")), (1, "a", "\\N", at("1999-12-31 23:59:59Z"))]
    ids, empty, text, moments = zip(*rows, strict=True)
    source = parquet(tmp_path, id=ids, e=empty, s=text, m=moments)
    db.execute(
        """ALTER DATABASE CHARACTER SET latin1;
           CREATE TABLE mine (id int AUTO_INCREMENT PRIMARY KEY, e char(2),
                              s text CHARSET utf8mb4, m timestamp NULL)"""
    )
    modes = (
        "ANSI,NO_BACKSLASH_ESCAPES,PAD_CHAR_TO_FULL_LENGTH"
        + ",EMPTY_STRING_IS_NULL,ORACLE" * db.server.mariadb
    )
    settings = {
        "sql_mode": f"'{modes}'",
        "time_zone": "'-09:30'",
        "autocommit": 0,
        "completion_type": "'RELEASE'",
    }
    settings |= {
        "sql_safe_updates": 1,
        "sql_select_limit": 1,
        "sql_auto_is_null": 1,
        "sql_quote_show_create": 0,
    }
    with db.server.settings(**settings, character_set_server="latin1", max_join_size=1):
        for table in ("t", "mine"):
            copy(source, db.url, "--into", table, "--mode", "sync", "--key", "id")
            assert_settled(source, db, "--into", table, "--key", "id")
    for table in ("t", "mine"):
        assert db.rows(f"SELECT * FROM {table} ORDER BY id") == [
            (*row[:3], row[3].replace(tzinfo=None)) for row in rows
        ]


@pytest.mark.parametrize("key", [["--key", "id"], []], ids=["key", "keyless"])
def test_a_sync_sees_the_least_difference(db, tmp_path, key):
    long = "x" * (3 << 20)
    pairs = {
        "d": (-1.2345678901234567e-100, -1.2345678901234565e-100),
        "z": (0.0, 5e-324 if db.server.mariadb else -0.0),
        "s": ("a", "A"),
        "p": ("a", "a "),
        "n": ("N", None),
        "long": (long + "a", long + "b"),
    }
    db.execute(
        "CREATE TABLE t (id int, d double, z double, s varchar(1), p varchar(2), n char(1), `long` longtext)"
    )

    def sync(changed):
        columns = {name: [pair[changed and name == row] for row in pairs] for name, pair in pairs.items()}
        return changes(copy(parquet(tmp_path, id=range(6), **columns), db.url, "--mode", "sync", *key))

    with db.server.settings(max_allowed_packet=1 << 20, local_infile=1):
        assert [sync(False), sync(True), sync(True)] == [
            [6, 0, 0],
            [0, 6, 0] if key else [6, 0, 6],
            [0, 0, 0],
        ]
    assert db.rows("SELECT s, RIGHT(`long`, 1) FROM t WHERE id IN (2, 5) ORDER BY id") == [
        ("A", "a"),
        ("a", "b"),
    ]


def test_inserts_stay_within_the_largest_packet(db, tmp_path):
    values = ["a" * 200_000, "b" * 1_000_000, "c"]
    with db.server.settings(max_allowed_packet=1 << 20, local_infile=0):
        copy(parquet(tmp_path, s=values), db.url)
        error = fail("copy", parquet(tmp_path, s=["x" * (1 << 20)]), db.url, "--mode", "append")
    assert "max_allowed_packet is 1,048,576 bytes" in error
    copy(parquet(tmp_path, s=["d" * (17 << 20)]), db.url, "--mode", "append")
    assert db.rows("SELECT s FROM t ORDER BY LEFT(s, 1)") == [
        (value,) for value in [*values, "d" * (17 << 20)]
    ]


def test_booleans_and_zones_keep_their_meaning_on_later_runs(db, tmp_path):
    (tmp_path / "t.csv").write_text("b,m\ntrue,2024-01-31T10:00:00+01:00\n")
    for _ in range(2):
        copy(tmp_path / "t.csv", db.url, "--mode", "append")
    assert db.rows("SELECT b, m FROM t") == 2 * [(1, at("2024-01-31 09:00"))]


def test_geometries_of_other_sources(db, upload, tmp_path):
    write_geoparquet(tmp_path / "t.parquet", {"id": [1, 2], "g": [point(139.5, 35.25), None]}, g={})
    copy(tmp_path / "t.parquet", db.url, "--mode", "sync")
    longitude = "ST_X" if db.server.mariadb else "ST_Longitude"
    assert db.rows(f"SELECT ST_SRID(g), {longitude}(g) FROM t ORDER BY id") == [(4326, 139.5), (None, None)]
    assert_settled(tmp_path / "t.parquet", db)

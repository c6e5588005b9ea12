"""Each of MySQL's types arrives exactly."""

import datetime
import json
import random
import struct
from decimal import Decimal

import pyarrow.parquet as pq
import pytest
from support.command import copy, fail, notices, succeed
from support.geometry import duckdb_for_geometry, geo_entry, in_duckdb, point
from support.hashes import KEY, hashed
from support.systems import multiset

UTC = datetime.UTC


def copied(db, lake, *options):
    copy(db.url, lake.location, "--table", "t", "--mode", "replace", *options)
    return lake.read("t").to_pydict()


def test_integers_of_each_width_at_their_extremes(db, lake):
    bits = {"tinyint": 8, "smallint": 16, "mediumint": 24, "int": 32, "bigint": 64}
    columns = {f"s_{name}": (name, -(2 ** (n - 1)), 2 ** (n - 1) - 1) for name, n in bits.items()}
    columns |= {f"u_{name}": (f"{name} unsigned", 0, 2**n - 1) for name, n in bits.items()}
    columns |= {"flag": ("boolean", 0, 7), "y": ("year", 0, 2155), "z": ("int(9) zerofill", 0, 42)}
    columns |= {"b1": ("bit(1)", False, True), "b9": ("bit(9)", 0, 300), "b64": ("bit(64)", 1, 2**64 - 1)}
    db.execute(f"CREATE TABLE t ({', '.join(f'{name} {kind}' for name, (kind, *_) in columns.items())})")
    for row in (1, 2):
        db.execute(f"INSERT INTO t VALUES ({', '.join(str(column[row]) for column in columns.values())})")
    db.execute("INSERT INTO t VALUES ()")
    expected = {name: [low, high, None] for name, (_, low, high) in columns.items()}
    assert copied(db, lake) == expected
    types = lake.types("t")
    assert [types[name] for name in ("u_tinyint", "u_bigint", "flag", "b1")] == [
        "uint8",
        "uint64",
        "int8",
        "bool",
    ]
    copy(db.url, lake.location, "--query", "SELECT * FROM t", "--into", "q")
    assert (lake.read("q").to_pydict(), lake.types("q")) == (expected, types)


def test_floats_keep_every_digit(db, lake):
    generator = random.Random(1)
    singles = [struct.unpack("f", struct.pack("f", generator.uniform(-1e6, 1e6)))[0] for _ in range(300)]
    rows = [(single, generator.uniform(-1, 1) * 10 ** generator.randint(-300, 300)) for single in singles]
    db.execute(f"CREATE TABLE t (f float, d double); INSERT INTO t VALUES {', '.join(map(str, rows))}")
    copied(db, lake)
    assert (lake.rows("t"), lake.types("t")) == (multiset(rows), {"f": "float", "d": "double"})
    as_text = copied(db, lake, "--custom-schema", "f string, d string")
    assert [(float(f), float(d)) for f, d in zip(as_text["f"], as_text["d"], strict=True)] == rows


def test_decimals_of_every_length(db, lake):
    generator = random.Random(2)
    shapes = [(1, 0), (5, 5), (15, 2), (18, 0), (18, 8), (18, 9), (19, 1), (38, 0), (38, 10), (38, 30)]

    def value(precision, scale):
        digits = generator.randrange(10 ** generator.randint(1, precision))
        return Decimal(f"{generator.choice('-+')}{digits}e-{scale}")

    rows = [[value(*shape) for shape in shapes] for _ in range(300)]
    rows.append([Decimal(f"-{'9' * precision}e-{scale}") for precision, scale in shapes])
    values = ", ".join(f"({', '.join(f'{number:f}' for number in row)})" for row in rows)
    db.execute(f"CREATE TABLE t ({', '.join(f'd{p}_{s} decimal({p},{s})' for p, s in shapes)})")
    db.execute(f"INSERT INTO t VALUES {values}")
    copied(db, lake)
    assert lake.rows("t") == multiset(rows)
    assert list(lake.types("t").values()) == [f"decimal128({p}, {s})" for p, s in shapes]


def test_a_wide_decimal_is_a_decimal_while_its_values_fit(db, lake):
    db.execute("CREATE TABLE t (d decimal(65,30)); INSERT INTO t VALUES (1.5), (-0.125), (7)")
    assert copied(db, lake) == {"d": [Decimal("1.5"), Decimal("-0.125"), 7]}
    assert lake.types("t") == {"d": "decimal128(38, 3)"}
    long = f"{'1' * 35}.{'2' * 30}"
    db.execute(f"INSERT INTO t VALUES ({long})")
    assert "column d" in notices(copy(db.url, lake.location, "--table", "t", "--into", "long"))
    assert lake.read("long")["d"].to_pylist()[-1] == long


def test_dates_and_datetimes(db, lake):
    moments = [
        datetime.datetime.min,
        datetime.datetime.max,
        datetime.datetime(1900, 3, 1),
        datetime.datetime(2000, 2, 29, 1, 2, 3),
        datetime.datetime(1969, 12, 31, 23, 59, 59, 1),
    ]
    values = ", ".join(f"('{moment.date()}', '{moment}')" for moment in moments)
    db.execute(f"CREATE TABLE t (d date, m datetime(6)); INSERT INTO t VALUES {values}")
    assert copied(db, lake) == {"d": [moment.date() for moment in moments], "m": moments}


def test_dates_that_no_calendar_has(db, lake):
    db.execute(
        """SET sql_mode = 'ALLOW_INVALID_DATES'; CREATE TABLE t (d date, m datetime, s timestamp NULL);
           INSERT INTO t VALUES ('0000-00-00', '2023-02-30 01:02:03', 0), ('2024-00-10', NULL, NULL),
                                ('2024-01-31', NULL, NULL)"""
    )
    assert "column d" in notices(copy(db.url, lake.location, "--table", "t"))
    assert lake.read("t").to_pydict() == {
        "d": ["0000-00-00", "2024-00-10", "2024-01-31"],
        "m": ["2023-02-30 01:02:03", None, None],
        "s": ["0000-00-00 00:00:00", None, None],
    }
    options = [db.url, lake.location, "--table", "t", "--mode", "replace", "--on-unfit"]
    assert "column d holds '0000-00-00'" in fail("copy", *options, "error", "--into", "other")
    assert "column d has NULL in place of 2 unfit values" in notices(
        copy(*options, "null", "--into", "nulled")
    )
    assert lake.read("nulled")["d"].to_pylist() == [None, None, datetime.date(2024, 1, 31)]


def test_time_is_a_duration(db, warehouse):
    db.execute(
        """CREATE TABLE t (v time(6));
           INSERT INTO t VALUES ('49:15:00'), ('-838:59:58.000001'), ('00:00:00'), ('12:34:56.5'), (NULL)"""
    )
    copy(db.url, warehouse.location, "--table", "t")
    assert [value for (value,) in warehouse.execute("FROM t")] == [
        datetime.timedelta(hours=49, minutes=15),
        -datetime.timedelta(hours=838, minutes=59, seconds=58, microseconds=1),
        datetime.timedelta(),
        datetime.timedelta(hours=12, minutes=34, seconds=56.5),
        None,
    ]
    as_time = [db.url, warehouse.location, "--table", "t", "--into", "clock", "--custom-schema", "v time"]
    assert "which TIME cannot hold" in fail("copy", *as_time)
    copy(*as_time, "--where", "v BETWEEN '00:00:00' AND '23:59:59'")
    assert warehouse.execute("FROM clock") == [(datetime.time(),), (datetime.time(12, 34, 56, 500_000),)]


@pytest.fixture
def in_zone(db):
    """Options for a zone whose clocks go back an hour at 06:00 UTC, so that two rows of t read 01:30."""
    zone = int(db.name.partition("_")[2])
    db.execute(
        f"""INSERT INTO mysql.time_zone VALUES ({zone}, 'N');
            INSERT INTO mysql.time_zone_name VALUES ('Test/{zone}', {zone});
            INSERT INTO mysql.time_zone_transition_type
                VALUES ({zone}, 0, -14400, 1, 'D'), ({zone}, 1, -18000, 0, 'S');
            INSERT INTO mysql.time_zone_transition VALUES ({zone}, 1710054000, 0), ({zone}, 1730613600, 1);
            CREATE TABLE t (s timestamp(6) NULL, local datetime);
            CREATE VIEW v AS SELECT * FROM t;
            INSERT INTO t VALUES ('2024-11-03 05:30:00.25', '2024-11-03 01:30'),
                ('2024-11-03 06:30:00.25', NULL),
                ('2024-11-03 04:59:59.999999', NULL), ('2024-11-03 07:00', NULL), (NULL, NULL)"""
    )
    return ["--session-init-statement", f"SET time_zone = 'Test/{zone}'"]


def test_a_timestamp_is_an_instant_whatever_the_sessions_zone(db, lake, in_zone):
    copy(db.url, lake.location, "--table", "t", *in_zone, "--where", "HOUR(s) = 1")
    assert lake.read("t").to_pydict() == {
        "s": [datetime.datetime(2024, 11, 3, hour, 30, 0, 250_000, UTC) for hour in (5, 6)],
        "local": [datetime.datetime(2024, 11, 3, 1, 30), None],
    }


@pytest.mark.parametrize("reading", [["--table", "v"], ["--query", "SELECT * FROM t", "--into", "v"]])
def test_a_repeated_hour_that_has_left_its_table_is_refused(db, lake, in_zone, reading):
    options = [db.url, lake.location, *reading, *in_zone]
    assert "SET time_zone = '+00:00'" in fail("copy", *options)
    copy(*options, "--where", "HOUR(s) <> 1 OR s IS NULL")
    assert lake.read("v")["s"].to_pylist() == [
        datetime.datetime(2024, 11, 3, 4, 59, 59, 999_999, UTC),
        datetime.datetime(2024, 11, 3, 7, tzinfo=UTC),
        None,
    ]


def test_text_of_any_character_set_and_bytes(db, lake):
    db.execute(
        r"""CREATE TABLE t (a varchar(9) CHARSET latin1, b text CHARSET sjis, c char(9) CHARSET utf16,
              d varchar(9) COLLATE utf8mb4_bin, e enum('x','ü'), s set('p','q'), f binary(3), g longblob);
            INSERT INTO t VALUES ('é€', '日本', '𝄞', 'a\\''\0b', 'ü', 'q,p', x'ff', x'00fffe')"""
    )
    row = ("é€", "日本", "𝄞", "a\\'\0b", "ü", "p,q", b"\xff\0\0", b"\0\xff\xfe")
    copied(db, lake, "--session-init-statement", "SET NAMES latin1", "--where", "a = 'é€'")
    assert lake.rows("t") == multiset([row])
    copy(db.url, lake.location, "--query", "SELECT * FROM t", "--into", "q")
    assert lake.rows("q") == multiset([row])


def test_json_is_the_servers_own_text(db, lake):
    db.execute(
        """CREATE TABLE t (j json);
           INSERT INTO t VALUES ('{"n":18446744073709551615,"s":"é"}'), ('null'), (NULL)"""
    )
    assert copied(db, lake)["j"] == [text for (text,) in db.rows("SELECT j FROM t")]


def test_a_geometry_keeps_its_axes_and_its_srid(db, lake):
    point = (
        "ST_GeomFromText('POINT(1.5 2.5)', 4326)" if db.server.mariadb else "ST_SRID(POINT(1.5, 2.5), 4326)"
    )
    db.execute(f"CREATE TABLE t (g geometry); INSERT INTO t VALUES ({point}), (NULL)")
    copy(db.url, lake.location, "--table", "t")
    assert lake.read("t")["g"].to_pylist() == [struct.pack("<BIdd", 1, 1, 1.5, 2.5), None]
    assert geo_entry(lake.folder / "lake/t")["columns"]["g"]["crs"]["id"] == {
        "authority": "EPSG",
        "code": 4326,
    }
    copy(db.url, lake.location, "--table", "t", "--into", "shown", "--custom-schema", "g string")
    assert lake.read("shown")["g"].to_pylist() == ["SRID=4326;POINT(1.5 2.5)", None]


def test_a_geometry_column_has_one_reference_system(db, tmp_path):
    def at(srid):
        return f"ST_GeomFromText('POINT(1 1)', {srid})"

    declared = "" if db.server.mariadb else "SRID 2154"
    db.execute(
        f"""CREATE TABLE t (world point, grid point, bare point, mixed point, vacant point {declared});
            INSERT INTO t VALUES ({at(4326)}, {at(27700)}, {at(0)}, {at(4326)}, NULL),
                                 (NULL, NULL, NULL, {at(3857)}, NULL)"""
    )
    out = tmp_path / "t.parquet"
    assert "has SRID 3857" in notices(copy(db.url, out, "--table", "t"))
    codes = {name: c["crs"] and c["crs"]["id"]["code"] for name, c in geo_entry(out)["columns"].items()}
    assert codes == {"world": 4326, "bare": None} | (
        {} if db.server.mariadb else {"grid": 27700, "vacant": 2154}
    )
    assert pq.read_table(out)["mixed"].to_pylist() == ["SRID=4326;POINT(1 1)", "SRID=3857;POINT(1 1)"]


def test_geometries_that_are_hashed_later_get_the_hashes_of_the_source(db, lake):
    db.execute("CREATE TABLE t (id int PRIMARY KEY, g point); INSERT INTO t VALUES (1, POINT(1, 2))")
    load = [db.url, lake.location, "--table", "t"]
    for hashing in ([], ["--hash-column", "g"]):
        copy(*load, "--mode", "append", "--cursor", "id", *hashing, env={"HEADRACE_SECRET_HASH_KEY": KEY})
    assert lake.read("t")["g"].to_pylist() == [hashed(f'{{"srid":0,"wkb":"\\\\x{point(1, 2).hex()}"}}')]


def test_the_angles_of_a_projection_are_those_of_the_register(mysql, tmp_path):
    out = tmp_path / "t.parquet"
    copy(
        mysql.url, out, "--query", "SELECT ST_SRID(POINT(1, 2), 2013) AS g, ST_SRID(POINT(1, 2), 2109) AS odd"
    )
    parameters = geo_entry(out)["columns"]["g"]["crs"]["conversion"]["parameters"]
    assert [parameter["value"] for parameter in parameters] == [0, -70.5, 0.9999, 304800, 0]
    longitude = geo_entry(out)["columns"]["odd"]["crs"]["conversion"]["parameters"][1]["value"]
    assert longitude == pytest.approx(174 + 13 / 60 + 40 / 3600, abs=1e-9)


def test_a_table_that_has_geometries_as_structs_goes_on_getting_them(db, tmp_path):
    db.execute("CREATE TABLE t (id int PRIMARY KEY, g point); INSERT INTO t VALUES (1, POINT(1, 2))")
    database = duckdb_for_geometry(tmp_path / "w.duckdb")
    in_duckdb(database, "CREATE TABLE t (id INTEGER, g STRUCT(srid UINTEGER, wkb BLOB))")
    for mode in ("append", "merge", "sync", "replace"):
        copy(db.url, database, "--table", "t", "--mode", mode)
        assert in_duckdb(database, "SELECT g FROM t") == [
            ({"srid": 0, "wkb": struct.pack("<BIdd", 1, 1, 1, 2)},)
        ]
    succeed("verify", db.url, database, "--table", "t")


def test_types_that_only_one_server_has(db, lake):
    if db.server.mariadb:
        uuid = "123e4567-e89b-12d3-a456-426655440000"
        db.execute(f"CREATE TABLE t (u uuid, i inet6); INSERT INTO t VALUES ('{uuid}', '2001:db8::1')")
        assert [str(column[0]) for column in copied(db, lake).values()] == [uuid, "2001:db8::1"]
    else:
        db.execute("CREATE TABLE t (v vector(2)); INSERT INTO t VALUES (TO_VECTOR('[1.5, 2]'))")
        assert copied(db, lake) == {"v": [struct.pack("<ff", 1.5, 2)]}


def test_invisible_and_generated_columns_are_copied(db, lake):
    db.execute(
        "CREATE TABLE t (a int, b int INVISIBLE, c int AS (a + 1)); INSERT INTO t (a, b) VALUES (1, 5)"
    )
    assert copied(db, lake) == {"a": [1], "b": [5], "c": [2]}


def test_rows_around_the_largest_packet(db, lake):
    sizes = [2**24 - 7, 250, 251, 2**24 + 100, 65_536]  # The first fills a packet exactly.
    values = ", ".join(f"(CONCAT('<', REPEAT('x', {size - 2}), '>'))" for size in sizes)
    db.execute(f"CREATE TABLE t (s longtext); INSERT INTO t VALUES {values}")
    assert copied(db, lake)["s"] == [f"<{'x' * (size - 2)}>" for size in sizes]


def test_a_value_that_the_server_replaces_with_null_is_an_error(db, lake):
    query = "SELECT REPEAT('x', 70000000) AS s"
    assert "max_allowed_packet" in fail("copy", db.url, lake.location, "--query", query, "--into", "q")
    assert not lake.files()


def test_the_types_of_expressions(db):
    db.execute("CREATE TABLE t (i int, d decimal(6,2)); INSERT INTO t VALUES (1, 1.25), (2, 2.5)")
    long = " + ".join(["MAX(i)"] * 12)
    query = (
        f"SELECT SUM(d) AS s, AVG(i) AS a, NULL AS n, CAST(MAX(i) AS UNSIGNED) - 1 AS u, {long} FROM t # note"
    )
    shown = json.loads(succeed("sql", db.url, query, "--format", "json"))
    assert [list(row.values()) for row in shown] == [[3.75, 1.5, None, 1, 24]]

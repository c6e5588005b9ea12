"""PostGIS's geometries arrive as WKB with their reference system, or else as PostGIS's own text."""

import json
from pathlib import Path

import headrace
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import command
from support.geometry import duckdb_for_geometry, geo_entry, in_duckdb, in_geopandas, point
from support.postgres import PostgresServer
from support.postgres_loads import column_types, texts, versions
from support.tools import conda_environment

pytestmark = pytest.mark.slow

SHAPES = [
    "POINT(-0 0.1)",
    "POINT EMPTY",
    "POINT M (1 2 3)",
    "LINESTRING Z (1 2 3, 4 5 6)",
    "POLYGON((0 0, 9 0, 9 9, 0 0), (2 1, 3 1, 3 2, 2 1))",
    "MULTIPOINT ZM (1 2 3 4, EMPTY)",
    "MULTILINESTRING EMPTY",
    "MULTIPOLYGON(((0 0, 1 0, 1 1, 0 0)))",
    "GEOMETRYCOLLECTION(POINT(1 2), GEOMETRYCOLLECTION(LINESTRING EMPTY, POINT(3 4)))",
]
PLACES = """CREATE TABLE t (id int PRIMARY KEY, g gis.geometry(Point, 27700));
            INSERT INTO t VALUES (1, 'POINT(1 2)'), (2, NULL)"""


@pytest.fixture(scope="module")
def server():
    with PostgresServer(
        {"ssl": "off"}, prefix=conda_environment(Path(__file__).with_name("postgis.yml"))
    ) as server:
        server.create_database("spatial").execute("CREATE SCHEMA gis; CREATE EXTENSION postgis SCHEMA gis")
        yield server


@pytest.fixture
def gis(server):
    """A database with PostGIS in a schema that is off the search path."""
    return server.create_database(options="TEMPLATE spatial")


def codes(folder):
    """The code of each geometry column's reference system."""
    columns = geo_entry(folder)["columns"]
    return {name: column["crs"] and column["crs"]["id"]["code"] for name, column in columns.items()}


def test_every_simple_shape_arrives_as_postgis_would_write_it(gis, copy, tmp_path):
    gis.execute("""CREATE DOMAIN site AS gis.geometry(Geometry, 2154);
                   CREATE TABLE t (id int, loose gis.geometry, bare gis.geometry,
                                   earth gis.geography, site site);
                   CREATE VIEW v AS TABLE t; INSERT INTO t (id) VALUES (-1)""")
    for i, shape in enumerate(SHAPES):
        flat = "gis.ST_Force2D(%(s)s::gis.geometry)"
        gis.execute(
            f"INSERT INTO t VALUES ({i}, ('SRID=27700;' || %(s)s)::gis.geometry, %(s)s::gis.geometry,"
            f" %(s)s::gis.geography, gis.ST_SetSRID({flat}, 2154))",
            {"s": shape},
        )
    expected = {"loose": 27700, "bare": None, "earth": 4326, "site": 2154}
    wkb = ", ".join(f"gis.ST_AsBinary({name}, 'NDR'::text)" for name in expected)
    rows = gis.rows(f"SELECT id, {wkb} FROM t ORDER BY id")
    for selection in (["--table", "t"], ["--table", "v", "--into", "t"], ["--query", "TABLE t"]):
        done = copy(gis.url, *selection)
        assert [tuple(row.values()) for row in done.table().sort_by("id").to_pylist()] == rows
        assert codes(done.folder) == expected
        assert geo_entry(done.folder)["columns"]["earth"]["edges"] == "spherical"
    database = duckdb_for_geometry(tmp_path / "w.duckdb")
    command.copy(gis.url, database, "--table", "t", "--verify")
    command.succeed("verify", gis.url, database, "--table", "t")
    assert in_duckdb(database, "SELECT id, loose, bare, site FROM t ORDER BY id") == [
        r[:3] + r[4:] for r in rows
    ]


def test_what_a_geometry_column_cannot_say_stays_text(gis, copy):
    gis.execute("""CREATE TABLE t (id int, mixed gis.geometry, unset gis.geometry, curve gis.geometry,
                     unlisted gis.geometry, vacant gis.geometry, list gis.geometry[], named gis.geometry);
        INSERT INTO t VALUES (1, 'SRID=4326;POINT(1 2)', 'SRID=4326;POINT(1 2)', 'POINT(1 2)',
                              'SRID=77;POINT(1 2)', NULL,
                              ARRAY['SRID=4326;POINT(1 2)'::gis.geometry], 'POINT(1 2)'),
                             (2, 'SRID=3857;POINT(1 2)', 'POINT(1 2)', 'CIRCULARSTRING(0 0, 1 1, 2 0)', NULL,
                              NULL, NULL, NULL)""")
    done = copy(gis.url, "--table", "t", "--custom-schema", "named geometry")
    assert geo_entry(done.folder) is None
    assert [tuple(row.values()) for row in done.table().to_pylist()] == gis.rows(
        "SELECT id, mixed, unset, curve, unlisted, vacant, list::text[], named FROM t"
    )
    for reason in (
        "has SRID 3857",
        "has SRID 0",
        "is a curve",
        "no definition of SRID:77",
        "declares no SRID",
    ):
        assert reason in done.notices()
    assert "has SRID 3857" in copy.error(gis.url, "--table", "t", "--select", "mixed", "--on-unfit", "error")
    assert codes(copy(gis.url, "--table", "t", "--select", "mixed", "--where", "id = 2").folder) == {
        "mixed": 3857
    }


def test_a_role_that_may_not_use_the_schema_of_postgis(gis, copy):
    gis.execute(PLACES + "; ALTER TABLE t ADD web gis.geometry DEFAULT 'SRID=3857;POINT(1 2)'")
    done = copy(gis.reader_url(), "--table", "t")
    assert codes(done.folder) == {"web": 3857}
    assert [(g,) for g in done.values("g")] == gis.rows("SELECT g FROM t")


@pytest.mark.parametrize("mode", [["append", "--cursor", "id"], ["merge"], ["sync"], ["replace"]])
def test_tables_of_text_and_of_geometries_keep_their_types(gis, tmp_path, mode):
    gis.execute(PLACES)
    database = duckdb_for_geometry(tmp_path / "w.duckdb")
    command.copy(gis.url, database, "--query", "SELECT id, g::text FROM t WHERE false", "--into", "old")
    for change in ("SELECT", "INSERT INTO t VALUES (3, 'POINT(3 4)')", "SELECT"):
        gis.execute(change)
        for name in ("old", "new"):
            command.copy(gis.url, database, "--table", "t", "--into", name, "--mode", *mode)
    for name in ("old", "new"):
        command.succeed("verify", gis.url, database, "--table", "t", "--into", name)
    assert in_duckdb(database, "SELECT g FROM old ORDER BY id") == gis.rows("SELECT g FROM t ORDER BY id")
    assert in_duckdb(database, "SELECT g FROM new ORDER BY id") == [(point(1, 2),), (None,), (point(3, 4),)]
    assert "27700" in in_duckdb(database, "SELECT ST_CRS(g) FROM new WHERE id = 1")[0][0]


def test_a_hash_is_that_of_the_text_and_text_files_have_that_text(gis, copy, tmp_path):
    gis.execute(PLACES + "; ALTER TABLE t ADD s text; UPDATE t SET s = g::text")
    hashed = ["--table", "t", "--hash-column", "g", "--hash-column", "s"]
    done = copy(gis.url, *hashed, env={"HEADRACE_SECRET_HASH_KEY": "k" * 32})
    assert done.values("g") == done.values("s")
    load = [gis.url, f"{tmp_path}/later/", "--mode", "append", "--cursor", "id"]
    for options in (hashed[:2], hashed):
        command.copy(*load, *options, env={"HEADRACE_SECRET_HASH_KEY": "k" * 32})
    assert pq.read_table(tmp_path / "later/t").sort_by("id")["g"].to_pylist() == done.values("s")
    command.copy(gis.url, tmp_path / "t.csv", "--table", "t")
    [(text,)] = gis.rows("SELECT s FROM t WHERE id = 1")
    assert f"1,{text},{text}\n" in (tmp_path / "t.csv").read_text()


def test_a_column_without_values_follows_its_table(gis, tmp_path):
    gis.execute("CREATE TABLE t (g gis.geometry); INSERT INTO t VALUES ('SRID=27700;POINT(1 2)')")
    arguments = [gis.url, f"{tmp_path}/lake/", "--table", "t", "--mode", "append"]
    command.copy(*arguments)
    gis.execute("UPDATE t SET g = NULL")
    command.copy(*arguments)
    gis.execute("UPDATE t SET g = 'SRID=4326;POINT(1 2)'")
    assert "a column has one reference system" in command.fail("copy", *arguments)
    assert sorted(pq.read_table(tmp_path / "lake/t")["g"].to_pylist(), key=bool) == [None, point(1, 2)]


def test_python_gets_geoarrow_through_a_driver_and_a_session_keeps_the_srid(gis):
    gis.execute(PLACES)
    table = pa.table(headrace.read(gis.connect, table="t"))
    assert table["g"].to_pylist() == [point(1, 2), None]
    marks = table.schema.field("g").metadata
    assert marks[b"ARROW:extension:name"] == b"geoarrow.wkb"
    assert json.loads(marks[b"ARROW:extension:metadata"])["crs"]["id"] == {"authority": "EPSG", "code": 27700}
    # A frame has no place for the reference system but in each value.
    stream, texts = headrace.read(gis.url, table="t"), [text for (text,) in gis.rows("SELECT g FROM t")]
    with pytest.warns(headrace.Notice, match="column g is not copied as a geometry"):
        polars, pandas = stream.to_polars(), stream.to_pandas()
    assert (polars["g"].to_list(), pandas["g"][0]) == (texts, texts[0])
    with headrace.Session(":memory:") as session:
        rows = session.read.dbapi(gis.connect, table="t").collect()
    assert [tuple(row) for row in rows] == gis.rows("TABLE t")


def test_geopandas_knows_each_reference_system(gis, copy):
    srids = [
        4326,
        4269,
        4807,
        3857,
        27700,
        2154,
        2263,
        3035,
        31467,
        28992,
        2056,
        3413,
        5070,
        7415,
        4978,
        32718,
    ]
    gis.execute(
        "INSERT INTO gis.spatial_ref_sys SELECT 990001, NULL, NULL, srtext "
        "FROM gis.spatial_ref_sys WHERE srid = 2154"
    )
    columns = ", ".join(f"'SRID={srid};POINT(1 2)'::gis.geometry AS g{srid}" for srid in [*srids, 990001])
    done = copy(gis.url, "--query", f"SELECT {columns}")
    script = """frame = geopandas.read_parquet('t')
print(json.dumps([frame[name].crs.to_epsg(20 if name == 'g990001' else 70) for name in frame]))"""
    assert in_geopandas(script, done.folder) == [*srids, 2154]
    assert codes(done.folder)["g990001"] == 990001


def test_columns_keep_their_types_in_another_postgis(server, gis):
    target = server.create_database(options="TEMPLATE spatial")
    gis.execute("""CREATE TABLE t (id int PRIMARY KEY, p gis.geometry(PointZ, 27700),
                                   any_ gis.geometry, g gis.geography);
        INSERT INTO t VALUES (1, 'POINT(1 2 3)', 'SRID=4326;POINT(1 2)', 'POINT(1 2)'),
                             (2, NULL, 'SRID=3857;CIRCULARSTRING(0 0, 1 1, 2 0)', NULL)""")
    command.copy(gis.url, target.url, "--table", "t", "--verify")
    assert (column_types(target), texts(target)) == (column_types(gis), texts(gis))
    written = versions(target)
    command.copy(gis.url, target.url, "--table", "t", "--mode", "sync")
    assert versions(target) == written


def test_geometries_of_files_become_those_of_postgis(server, gis, postgres, tmp_path):
    gis.execute("CREATE TABLE t (id int PRIMARY KEY, g gis.geometry)")
    for n, shape in enumerate(SHAPES):
        gis.execute("INSERT INTO t VALUES (%s, %s)", [n, f"SRID=27700;{shape}"])
    file = tmp_path / "t.parquet"
    command.copy(gis.url, file, "--table", "t")
    target = server.create_database(options="TEMPLATE spatial")
    command.copy(file, target.url, "--into", "t", "--verify")
    assert (column_types(target), texts(target)) == (column_types(gis), texts(gis))

    target.execute(
        """CREATE TABLE points (id int, g gis.geometry(Point, 27700));
           CREATE TABLE other (id int, g gis.geometry(Point, 4326))"""
    )
    command.copy(file, target.url, "--into", "points", "--mode", "append", "--on-unfit", "null")
    assert target.rows("SELECT id FROM points WHERE g IS NOT NULL ORDER BY id") == [(0,), (1,)]
    assert "4326" in command.fail("copy", file, target.url, "--into", "other", "--mode", "append")
    assert "not copied as a geometry" in command.notices(command.copy(file, postgres.url, "--into", "t"))
    assert column_types(postgres) == ["integer", "bytea"]

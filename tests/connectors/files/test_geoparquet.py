"""Geometries from and into Parquet and DuckDB keep their bytes and their reference system."""

import json
import struct

import duckdb
import pandas as pd
import polars as pl
import pyarrow.parquet as pq
import pytest
from support.command import copy, fail, notices, succeed
from support.geometry import (
    GRID,
    duckdb_for_geometry,
    geo_entry,
    in_duckdb,
    in_geopandas,
    point,
    write_geoparquet,
)

POINTS = [point(1, 2), None, point(-0.0, 0.1)]
BIG_ENDIAN = struct.pack(">BIdd", 0, 1, 1, 2)
CURVE = struct.pack("<BII", 1, 8, 0)


@pytest.fixture
def places(tmp_path):
    return write_geoparquet(tmp_path / "t.parquet", {"id": [1, 2, 3], "g": POINTS}, g={"crs": GRID})


@pytest.mark.parametrize("sql", [[], ["--where", "id > 0"], ["--select", "*, id + 1 AS next"]])
def test_geoparquet_keeps_what_its_metadata_says(tmp_path, sql):
    said = {
        "missing": {},
        "unknown": {"crs": None},
        "round": {"edges": "spherical", "epoch": 2021.5},
        "own": {"crs": GRID},
    }
    covered = said | {"own": {"crs": GRID, "covering": {"bbox": {"xmin": ["gone", "xmin"]}}}}
    source = write_geoparquet(
        tmp_path / "t.parquet", {"id": [1, 2, 3]} | dict.fromkeys(said, POINTS), **covered
    )
    out = tmp_path / "out.parquet"
    assert notices(copy(source, out, "--verify", *sql)) == ""
    assert geo_entry(out) == {
        "version": "1.1.0",
        "primary_column": "own",
        "columns": {name: {"encoding": "WKB", "geometry_types": ["Point"]} | said[name] for name in said},
    }
    for read in (pq.read_table(out)["own"].to_pylist(), pl.read_parquet(out)["own"].to_list()):
        assert read == POINTS
    assert pd.read_parquet(out)["own"][0] == POINTS[0]
    assert duckdb.sql(f"SELECT missing::TEXT, typeof(missing), typeof(unknown) FROM '{out}'").fetchone() == (
        "POINT (1 2)",
        "GEOMETRY('OGC:CRS84')",
        "GEOMETRY",
    )


def test_parquets_own_type_is_read_and_what_is_left_behind_is_named(tmp_path):
    source, out = tmp_path / "t.parquet", tmp_path / "out.parquet"
    duckdb.sql(f"""COPY (SELECT g, ST_SetCRS(g, 'EPSG:32633') AS utm,
        ST_SetCRS(g, 'EPSG:27700') AS named, [g] AS list
        FROM (SELECT 'POINT Z (1 2 3)'::GEOMETRY AS g)) TO '{source}' (GEOPARQUET_VERSION 'NONE')""")
    said = notices(copy(source, out))
    assert "column named is in EPSG:27700" in said
    assert "column list is read as it is stored" in said
    columns = geo_entry(out)["columns"]
    assert list(columns) == ["g", "utm", "named"]
    assert columns["g"] == {"encoding": "WKB", "geometry_types": ["Point Z"]}
    assert columns["utm"]["crs"]["id"] == {"authority": "EPSG", "code": 32633}
    assert columns["named"]["crs"] is None
    assert "GEOMETRY(EPSG:27700)" in succeed("tables", out, "out")


def test_values_become_iso_wkb_or_are_unfit(tmp_path):
    own, other = (struct.pack("<BIIdd", 1, 0x20000001, srid, 1, 2) for srid in (4326, 3857))
    columns = {"g": [BIG_ENDIAN, own], "other": [own, other], "curve": [CURVE, None], "cut": [own[:9], b""]}
    columns["native"] = [{"x": 1.0, "y": 2.0}, None]
    said = {name: {} for name in columns} | {"native": {"encoding": "point"}}
    out = tmp_path / "out.parquet"
    summary = notices(copy(write_geoparquet(tmp_path / "t.parquet", columns, **said), out))
    assert pq.read_table(out).to_pydict() == columns | {"g": [point(1, 2)] * 2}
    assert list(geo_entry(out)["columns"]) == ["g"]
    assert "has SRID 3857 in a column of GEOMETRY(OGC:CRS84)" in summary
    assert "column native is read as it is stored" in summary


@pytest.mark.parametrize("into", ["lake/", "w.duckdb"])
def test_a_table_has_one_reference_system_night_after_night(places, tmp_path, into):
    place = f"{tmp_path}/{into}"
    if into == "w.duckdb":
        duckdb_for_geometry(place)
    for mode in ("create", "append", "replace", "merge" if into == "w.duckdb" else "sync", "sync"):
        assert "geometry" not in notices(copy(places, place, "--mode", mode, "--key", "id", "--verify"))
    succeed("verify", places, place)
    write_geoparquet(places, {"id": [1, 2, 3], "g": [point(1, 2), None, point(0.0, 0.1)]}, g={"crs": GRID})
    fail("verify", places, place)
    copy(places, place, "--mode", "sync", "--key", "id")
    succeed("verify", places, place)
    copy(place, tmp_path / "back.parquet", "--table", "t")
    assert geo_entry(tmp_path / "back.parquet")["columns"]["g"]["crs"] == GRID

    write_geoparquet(places, {"id": [1, 2, 3], "g": POINTS}, g={})
    fail("verify", places, place)
    assert "a column has one reference system" in fail("copy", places, place, "--mode", "append")
    copy(places, place, "--mode", "sync", "--key", "id")
    succeed("verify", places, place)


def test_a_table_of_bytes_and_a_hash_stay_as_they_were(tmp_path):
    source, lake = tmp_path / "t.parquet", f"{tmp_path}/lake/"
    columns = {"id": [1], "g": [BIG_ENDIAN], "h": [BIG_ENDIAN]}
    hashing = {"env": {"HEADRACE_SECRET_HASH_KEY": "k" * 32}}
    write_geoparquet(source, columns, none={})
    copy(source, lake, "--mode", "append", "--cursor", "id", "--hash-column", "h", **hashing)
    [before] = pq.read_table(tmp_path / "lake/t").to_pylist()
    write_geoparquet(source, columns | {"id": [2]}, g={}, h={})
    for mode, ids in ((["append", "--cursor", "id"], [1, 2]), (["sync"], [2]), (["replace"], [2])):
        summary = copy(source, lake, "--mode", *mode, "--hash-column", "h", **hashing)
        assert "because it is BLOB at the destination" in notices(summary)
        assert "has changed" not in notices(summary)
        assert pq.read_table(tmp_path / "lake/t").sort_by("id").to_pylist() == [
            before | {"id": i} for i in ids
        ]
        assert geo_entry(tmp_path / "lake/t") is None
    succeed("verify", source, lake, "--hash-column", "h", **hashing)


def test_a_destination_without_geometries_gets_the_bytes_and_a_notice(places, tmp_path):
    for name in ("w.duckdb", "out.csv", "out.jsonl"):
        assert "do not say that their reference system is the yard's grid" in notices(
            copy(places, tmp_path / name)
        )
    assert in_duckdb(tmp_path / "w.duckdb", "SELECT g, typeof(g) FROM t") == [(g, "BLOB") for g in POINTS]
    assert f"1,\\x{POINTS[0].hex()}\n" in (tmp_path / "out.csv").read_text()


def test_duckdbs_column_takes_text_and_gives_it(tmp_path):
    database = duckdb_for_geometry(tmp_path / "w.duckdb")
    in_duckdb(database, "CREATE TABLE t (g GEOMETRY('OGC:CRS84'))")
    (tmp_path / "t.csv").write_text("g\nPOINT (1 2)\n")
    copy(tmp_path / "t.csv", database, "--mode", "append")
    assert in_duckdb(database, "SELECT g, typeof(g) FROM t") == [(point(1, 2), "GEOMETRY('OGC:CRS84')")]
    copy(database, tmp_path / "out.csv", "--table", "t")
    assert (tmp_path / "out.csv").read_text() == "g\nPOINT (1 2)\n"


WKT = [
    "POINT (7.5e-10 1e+20)",
    "POINT (-0 1e+300)",
    "POINT (inf nan)",
    "POINT ZM EMPTY",
    "LINESTRING M (0.1 100 1000000000000000, 1e-05 5e-324 1.2345678901234568e+17)",
    "POLYGON ((0 0, 1 1, 0 0), (2 2, 3 3, 2 2))",
    "MULTIPOINT Z (1 2 3, EMPTY)",
    "MULTILINESTRING (EMPTY, (1 2, 3 4))",
    "MULTIPOLYGON (((0 0, 1 1, 0 0)), EMPTY)",
    "GEOMETRYCOLLECTION Z (POINT Z (1 2 3), GEOMETRYCOLLECTION Z EMPTY)",
]


def test_duckdbs_geometries_keep_every_digit_as_text(tmp_path):
    database = duckdb_for_geometry(tmp_path / "w.duckdb")
    in_duckdb(
        database,
        f"""CREATE TABLE t AS SELECT g, g AS named, g AS bytes, [g, NULL] AS list, [g]::GEOMETRY[1] AS fixed,
                {{'g': g, 'bits': '1'::BIT}} AS pair, MAP {{'k': g}} AS map, 1::VARIANT AS other
            FROM (SELECT unnest({WKT})::GEOMETRY('OGC:CRS84') AS g)""",
    )
    assert in_duckdb(database, "SELECT g::TEXT FROM t") == [(text,) for text in WKT]
    named = ["--custom-schema", "named string, bytes binary"]
    copy(database, tmp_path / "old.duckdb", "--table", "t", *named, "--verify")
    assert in_duckdb(tmp_path / "old.duckdb", "FROM t") == [
        (g, g, g.encode(), [g, None], [g], {"g": g, "bits": "1"}, {"k": g}, "1") for g in WKT
    ]
    printed = succeed("sql", database, "SELECT g, pair FROM t", "--json")
    assert json.loads(printed) == [{"g": g, "pair": {"g": g, "bits": "1"}} for g in WKT]


def test_the_hint_for_a_column_that_is_no_geometry_works(places, tmp_path):
    copy(places, f"{tmp_path}/lake/")
    query = f"SELECT 4 AS id, {{'srid': 0, 'wkb': unhex('{point(5, 6).hex()}')}} AS g"
    source = tmp_path / "s.duckdb"
    in_duckdb(source, f"CREATE TABLE t AS {query}")
    load = [source, f"{tmp_path}/lake/", "--table", "t", "--mode", "append"]
    assert "select it as WKB or WKT in that reference system with --select" in fail("copy", *load)
    copy(*load, "--select", "id, g.wkb AS g")
    assert pq.read_table(tmp_path / "lake/t").sort_by("id")["g"].to_pylist() == [*POINTS, point(5, 6)]


@pytest.mark.slow
def test_geopandas_reads_back_what_it_wrote(tmp_path):
    frame = """frame = geopandas.GeoDataFrame(
        {"kind": ["a", "b", "a"]}, crs=27700,
        geometry=geopandas.GeoSeries.from_wkt(["POINT Z (1 2 3)", "POLYGON EMPTY", None]))\n"""
    in_geopandas(frame + "frame.to_parquet('t.parquet', write_covering_bbox=True); print(0)", tmp_path)
    copy(tmp_path / "t.parquet", f"{tmp_path}/lake/", "--partition-by", "kind")
    read = "back = geopandas.read_parquet('lake/t')\n"
    shown = "print(json.dumps([back.crs == frame.crs, sorted(map(str, back.geometry))]))"
    assert in_geopandas(frame + read + shown, tmp_path) == [
        True,
        ["None", "POINT Z (1 2 3)", "POLYGON EMPTY"],
    ]


def test_a_replaced_table_takes_the_new_definition_of_its_system(tmp_path):
    for name in ("first", "mended"):
        crs = GRID | {"name": name, "id": {"authority": "YARD", "code": 1}}
        source = write_geoparquet(tmp_path / "t.parquet", {"g": POINTS}, g={"crs": crs})
        copy(source, f"{tmp_path}/lake/", "--mode", "replace")
        assert geo_entry(tmp_path / "lake/t")["columns"]["g"]["crs"] == crs

"""Geometries as bytes, and GeoParquet as other programs write and read it."""

import json
import struct
import subprocess
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from support.tools import virtual_environment

# A definition that no register has, with a quote for SQL to get right.
GRID = {"type": "EngineeringCRS", "name": "the yard's grid", "datum": {"name": "gate"}}


def point(x, y):
    return struct.pack("<BIdd", 1, 1, x, y)


def write_geoparquet(path, columns, **geometries):
    """Each keyword names a column, and gives its members of the metadata. The last is the primary one."""
    listed = {name: {"encoding": "WKB", "geometry_types": []} | said for name, said in geometries.items()}
    entry = {"version": "1.0.0", "primary_column": list(listed)[-1], "columns": listed}
    pq.write_table(pa.table(columns, metadata={"geo": json.dumps(entry)}), path)
    return path


def geo_entry(path):
    """The metadata of a file, or of the first one in a folder. None if it has none."""
    path = Path(path)
    footer = pq.read_metadata(path if path.is_file() else min(path.rglob("*.parquet"))).metadata or {}
    return json.loads(footer.get(b"geo", "null"))


def duckdb_for_geometry(path):
    """Makes an empty file in the first format that keeps reference systems."""
    duckdb.connect(path, config={"storage_compatibility_version": "v1.5.0"}).close()
    return path


def in_duckdb(path, sql):
    with duckdb.connect(path) as connection:
        return connection.execute(sql).fetchall()


def in_geopandas(script, folder):
    """Runs a script that prints JSON, and returns that."""
    python = virtual_environment(Path(__file__).with_name("geopandas-requirements.txt")) / "bin/python"
    script = f"import json, geopandas, pyproj, shapely\n{script}"
    return json.loads(
        subprocess.run([python, "-c", script], cwd=folder, stdout=subprocess.PIPE, check=True).stdout
    )

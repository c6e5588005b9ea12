"""Looks at written files as other programs do."""

import base64
import gzip

import pyarrow.dataset as ds


def tree(folder):
    """Every file below a folder, hidden ones too, with its contents."""
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def record_in(table):
    """The text that the names of a table's empty files hold."""
    names = [path.name.split("-", 4) for path in (table / ".headrace-record").iterdir()]
    packed = "".join(name[4] for name in sorted(names, key=lambda name: int(name[2])))
    return gzip.decompress(base64.urlsafe_b64decode(packed + "==")).decode()


def partitions(folder):
    """The folders that hold data files."""
    return sorted({str(path.parent.relative_to(folder)) for path in folder.rglob("part-*")})


def ids(folder, filesystem=None):
    """The sorted column `id` of a Parquet table."""
    table = ds.dataset(str(folder), format="parquet", filesystem=filesystem).to_table(columns=["id"])
    return sorted(table["id"].to_pylist())

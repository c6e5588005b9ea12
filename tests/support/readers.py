"""Opens a table of Parquet by its plain path, with default options, as users of other programs do."""

import duckdb
import numpy as np
import pandas as pd
import polars as pl


def _plain(value):
    """A value in Python's own types. A map becomes a list of pairs in every reader's result."""
    if isinstance(value, dict):
        if list(value) == ["key", "value"]:
            return [_plain(value["key"]), _plain(value["value"])]
        return {name: _plain(part) for name, part in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [_plain(part) for part in value]
    if pd.isna(value):
        return None
    if isinstance(value, np.datetime64):
        return value.astype("datetime64[us]").item()
    return value.item() if isinstance(value, np.generic) else value


def rows_of(table):
    """The rows of an Arrow table, in the order of its column `id`."""
    return sorted(map(_plain, table.to_pylist()), key=lambda row: row["id"])


def in_duckdb(path):
    with duckdb.connect() as connection:
        connection.execute("SET TimeZone = 'UTC'")
        return rows_of(connection.execute("FROM read_parquet(?)", [str(path)]).to_arrow_table())


def in_pandas(path, **options):
    frame = pd.read_parquet(path, **options).sort_values("id")
    return [{name: _plain(frame[name].iloc[i]) for name in frame} for i in range(len(frame))]


def in_polars(path, **options):
    return rows_of(pl.read_parquet(path, **options).to_arrow())


READERS = [in_duckdb, in_pandas, in_polars]


def ids_in_every_reader(path):
    """The column `id`, on which they must agree."""
    found = [[row["id"] for row in read(f"{path}/")] for read in READERS]
    assert found == [found[0]] * len(READERS)
    return found[0]

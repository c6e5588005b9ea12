"""Reads a destination with its own client, and says how it departs from a source."""

import datetime
from collections import Counter
from dataclasses import dataclass, field
from decimal import Decimal

from support.systems import DuckDbFile, connect_duckdb

ENDED = {"deleted": "_deleted_at", "history": "_valid_to"}


# The names that DuckDB would give the declared types of an operational database.
_DUCKDB_NAMES = {
    "bytea": "BLOB",
    "character varying": "VARCHAR",
    "double precision": "DOUBLE",
    "int": "INTEGER",
    "jsonb": "JSON",
    "longtext": "VARCHAR",
    "numeric": "DECIMAL",
    "text": "VARCHAR",
}


def as_text(value):
    """One spelling for a value, whichever client read it and whatever scale its column has."""
    match value:
        case None:
            return None
        case Decimal():
            text = f"{value:f}"
            return text.rstrip("0").removesuffix(".") if "." in text else text
        case datetime.datetime():
            return value.astimezone(datetime.UTC).isoformat(timespec="microseconds")
    return str(value)


@dataclass(frozen=True)
class Snapshot:
    """A table of the source at one instant, and the options that it is copied with."""

    into: str
    key: tuple[str, ...]
    keep: str
    shard: str
    types: dict  # By column, as `Kind.arrives_as`.
    rows: list[dict]
    stamps: list[int]  # Each row's transaction or cursor.
    epoch: int


@dataclass(frozen=True)
class Copy:
    """A table of the destination. One that is missing has no columns."""

    types: dict[str, str] = field(default_factory=dict)
    rows: list[dict] = field(default_factory=list)

    def __eq__(self, other):
        return self.types == other.types and project(self.rows, self.types) == project(other.rows, self.types)

    def of_shard(self, shard):
        return [row for row in self.rows if row.get("_shard", "") == shard]

    def live_rows(self, source):
        return [row for row in self.of_shard(source.shard) if not row.get(ENDED.get(source.keep))]


def read_copies(destination):
    """All tables by name. The file is left as it is, so that Headrace meets whatever a kill has left."""
    types, tables = (_read_duckdb if isinstance(destination, DuckDbFile) else _read_database)(destination)
    return {
        name: Copy(types[name], [{column: as_text(value) for column, value in row.items()} for row in rows])
        for name, rows in tables.items()
    }


def _read_database(destination):
    names = [name for name in destination.files() if name.startswith("t_")]
    types = {
        name: {
            column: _DUCKDB_NAMES.get(kind.partition("(")[0], kind.upper())
            for column, kind in destination.columns(name).items()
        }
        for name in names
    }
    return types, {name: destination.dicts(name) for name in names}


def _read_duckdb(destination):
    if not destination.is_database():
        return {}, {}
    types = {}
    with connect_duckdb(destination.location, read_only=True) as connection:
        columns = "SELECT table_name, column_name, data_type FROM duckdb_columns() WHERE table_name ^@ 't_'"
        for table, column, kind in connection.execute(f"{columns} AND schema_name = 'main'").fetchall():
            types.setdefault(table, {})[column] = kind
        return types, {
            name: connection.execute(f"FROM {name}").to_arrow_table().to_pylist() for name in types
        }


def project(rows, columns):
    """The multiset of those columns' values. A column that a row lacks is NULL."""
    return Counter(tuple(row.get(column) for column in columns) for row in rows)


def _unequal(what, columns, found, expected):
    if found != expected:
        missing, extra = (list(rows.elements())[:5] for rows in (expected - found, found - expected))
        yield f"{what} {list(columns)} lack {missing}, and should not have {extra}"


def departures(before, after, source):
    """Yields how `after` differs from what a sync of `source` should make of `before`."""
    columns = list(source.types)
    if not source.keep and not source.shard:
        wrong = [
            name for name, kinds in source.types.items() if not after.types.get(name, "").startswith(kinds)
        ]
        if wrong or len(after.types) != len(columns):
            yield f"the columns are {after.types}, for {source.types}"
    elif not set(after.types) >= {*columns, *before.types}:
        yield f"the columns are {after.types}, after {before.types} and for {columns}"
    yield from _unequal(
        "the rows", columns, project(after.live_rows(source), columns), project(source.rows, columns)
    )
    if source.shard:
        others = ([row for row in copy.rows if row.get("_shard") != source.shard] for copy in (after, before))
        yield from _unequal("other shards", after.types, *(project(rows, after.types) for rows in others))
    if source.keep:
        yield from _departures_of_kept_rows(before, after, source)


def _departures_of_kept_rows(before, after, source):
    old, new = before.of_shard(source.shard), after.of_shard(source.shard)
    old_times, new_times = (
        {row.get(column) for row in rows for column in ("_valid_from", *ENDED.values())} - {None}
        for rows in (old, new)
    )
    now = max(new_times - old_times, default="a new time")
    if now <= max(old_times, default=""):
        yield f"the time {now} is not later than the earlier ones"
    if source.keep == "deleted":
        keys = project(source.rows, source.key)
        gone = [row for row in old if tuple(row[column] for column in source.key) not in keys]
        expected = [row | {"_deleted_at": row["_deleted_at"] or now} for row in gone]
        found = [row for row in new if row.get("_deleted_at")]
        yield from _unequal(
            "deleted rows", after.types, *(project(rows, after.types) for rows in (found, expected))
        )
    else:
        yield from _departures_of_versions(old, new, source, now)


def _departures_of_versions(old, new, source, now):
    """Beginnings and ends are compared apart, since any of several equal rows may be the one to end."""
    columns = list(source.types)
    was = project([row for row in old if not row["_valid_to"]], columns)
    present = project(source.rows, columns)
    for time, changes in (("_valid_from", present - was), ("_valid_to", was - present)):
        found, expected = (
            project([row for row in rows if row.get(time)], [*columns, time]) for rows in (new, old)
        )
        expected.update({(*values, now): count for values, count in changes.items()})
        yield from _unequal("the versions", [*columns, time], found, expected)
    lasting = [column for column in (old[0] if old else ()) if column != "_valid_to"]
    if lost := project(old, lasting) - project(new, lasting):
        yield f"old versions {lasting} have changed: {list(lost)[:5]}"


def changes(before, source):
    """The numbers of rows that a sync of a table with a key inserts, updates and deletes."""
    old = before.live_rows(source)
    old_keys, new_keys = project(old, source.key), project(source.rows, source.key)
    inserted = (new_keys - old_keys).total()
    written = (project(source.rows, source.types) - project(old, source.types)).total()
    return {
        "rows_inserted": inserted,
        "rows_updated": written - inserted,
        "rows_deleted": (old_keys - new_keys).total(),
    }

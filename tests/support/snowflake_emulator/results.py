"""Results and types, as Snowflake sends and spells them."""

import base64
import datetime
import json
import re
from collections import defaultdict
from dataclasses import dataclass
from decimal import Decimal

import chunks
import pyarrow as pa
import pyarrow.compute as pc
from fakesnow import statement_type

NAME = r'(?:"(?:[^"]|"")+"|[\w$]+)'
FULL_NAME = rf"{NAME}(?:\.{NAME}){{0,2}}"
TEXT = r"'(?:[^'\\]|\\.|'')*'"

_TYPES = {
    "BIGINT": "NUMBER(38,0)",
    "HUGEINT": "NUMBER(38,0)",
    "UBIGINT": "NUMBER(38,0)",
    "INTEGER": "NUMBER(10,0)",
    "DOUBLE": "FLOAT",
    "BOOLEAN": "BOOLEAN",
    "BLOB": "BINARY(8388608)",
    "DATE": "DATE",
    "TIME": "TIME(6)",
    "TIMESTAMP": "TIMESTAMP_NTZ(6)",
    "TIMESTAMP_MS": "TIMESTAMP_NTZ(3)",
    "TIMESTAMP_NS": "TIMESTAMP_NTZ(9)",
    "TIMESTAMP WITH TIME ZONE": "TIMESTAMP_TZ(6)",
    "TIMESTAMPTZ_NS": "TIMESTAMP_TZ(9)",
    "JSON": "VARIANT",
}
_WIRE_TYPES = {"NUMBER": "fixed", "FLOAT": "real", "VARCHAR": "text"}


@dataclass
class Limits:
    """What a test may set for its database, as in EMULATE CHUNK_ROWS = 2. The real limits are in bytes."""

    chunk_rows: int = 5000
    json_rows: int = 1000
    # A query of the information schema that would return more is refused.
    catalog_rows: int = 10_000
    # Makes the driver from PyPI deliver what the one from adbc-drivers does, which multiplies the
    # nanoseconds of a timestamp by 10 ** (9 - scale).
    shifted_fractions: int = 0
    # The same for binary columns, which that driver marks as geometries if their first value starts like one.
    marked_geometries: int = 0


limits = defaultdict(Limits)  # By database.


class Refusal(Exception):  # noqa: N818
    """The number, the SQLSTATE and the message of an error."""


def missing(kind, name):
    return Refusal(
        2003, "42S02", f"SQL compilation error:\n{kind} '{name}' does not exist or not authorized."
    )


def folded(name):
    return name[1:-1].replace('""', '"') if name.startswith('"') else name.upper()


def spelled(duckdb_type):
    name = str(duckdb_type)
    return (
        name.replace("DECIMAL", "NUMBER")
        if name.startswith("DECIMAL")
        else _TYPES.get(name, "VARCHAR(16777216)")
    )


def _row_type(name, spelling):
    kind, *numbers = re.findall(r"\w+", spelling)
    has_length = kind in ("VARCHAR", "BINARY")
    return {
        "name": name,
        "type": _WIRE_TYPES.get(kind, kind.lower()),
        "nullable": True,
        "precision": int(numbers[0]) if kind == "NUMBER" else 0,
        "scale": int(numbers[-1]) if numbers and not has_length else 0,
        "length": int(numbers[0]) if has_length else None,
        "byteLength": int(numbers[0]) if has_length else None,
    }


def _floor_divide(ticks, divisor):
    quotient = pc.divide(ticks, divisor)
    return pc.subtract(quotient, pc.less(ticks, pc.multiply(quotient, divisor)).cast(pa.int64()))


def _timestamps(column, row_type, shifted):
    """A count of ticks where 64 bits have room for it and any offset. Otherwise seconds and nanoseconds."""
    scale, has_offset = row_type["scale"], row_type["type"] == "timestamp_tz"
    digits = {"s": 0, "ms": 3, "us": 6, "ns": 9}[column.type.unit]
    ticks = column.cast(pa.int64())
    if digits > scale:
        ticks, digits = _floor_divide(ticks, 10 ** (digits - scale)), scale
    if scale <= (3 if has_offset else 7):
        parts = {"epoch": pc.multiply(ticks, 10 ** (scale - digits))}
    else:
        seconds = _floor_divide(ticks, 10**digits)
        nanos = pc.multiply(pc.subtract(ticks, pc.multiply(seconds, 10**digits)), 10 ** (9 - digits))
        if shifted:
            nanos = pc.multiply(nanos, 10 ** (9 - scale))
            carried = pc.divide(nanos, 10**9)
            seconds, nanos = pc.add(seconds, carried), pc.subtract(nanos, pc.multiply(carried, 10**9))
        parts = {"epoch": seconds, "fraction": nanos.cast(pa.int32())}
    if has_offset:
        parts["timezone"] = pa.repeat(pa.scalar(1440, pa.int32()), len(column))
    if len(parts) == 1:
        return parts["epoch"]
    arrays = [part.fill_null(0) for part in parts.values()]
    return pa.StructArray.from_arrays(arrays, names=list(parts), mask=column.is_null())


def _numbers(column, scale):
    """Without their point, in the narrowest type that holds those of this chunk."""
    column = column.cast(pa.decimal128(38, scale))
    unscaled = column.view(pa.decimal128(38, 0))
    ends = [int(end or 0) for end in pc.min_max(unscaled).as_py().values()]
    for kind in (pa.int8(), pa.int16(), pa.int32(), pa.int64()):
        if all(-(2 ** (kind.bit_width - 1)) <= end < 2 ** (kind.bit_width - 1) for end in ends):
            return unscaled.cast(kind)
    return column


def _on_the_wire(column, row_type, shifted):
    column = column.combine_chunks()
    if pa.types.is_timestamp(column.type):
        return _timestamps(column, row_type, shifted)
    if row_type["type"] == "fixed":
        return _numbers(column, row_type["scale"])
    if pa.types.is_time(column.type):
        return column.cast(pa.int64())
    return column.cast(pa.string()) if row_type["type"] == "text" else column


def _arrow_chunk(table, row_types, limit):
    columns = zip(table.columns, row_types, strict=True)
    arrays = [_on_the_wire(*column, limit.shifted_fractions) for column in columns]
    marks = {"binary": {"ARROW:extension:name": "geoarrow.wkb"}} if limit.marked_geometries else {}
    schema = pa.schema(
        pa.field(
            row_type["name"],
            array.type,
            metadata={"logicalType": row_type["type"].upper()}
            | {key: str(row_type[key]) for key in ("precision", "scale")}
            | marks.get(row_type["type"], {}),
        )
        for array, row_type in zip(arrays, row_types, strict=True)
    )
    stream = pa.BufferOutputStream()
    with pa.ipc.new_stream(stream, schema) as writer:
        writer.write_table(pa.Table.from_arrays(arrays, schema=schema))
    return stream.getvalue().to_pybytes()


@dataclass
class Rows:
    """The result of a query, which travels as Arrow."""

    table: pa.Table
    types: list[str]

    @property
    def columns(self):
        return list(zip(self.table.column_names, self.types, strict=True))

    def data(self, limit):
        row_types = [_row_type(*column) for column in self.columns]
        step = limit.chunk_rows
        parts = [self.table.slice(first, step) for first in range(0, self.table.num_rows, step)]
        bodies = [_arrow_chunk(part, row_types, limit) for part in parts]
        return {
            "statementTypeId": statement_type.SELECT,
            "queryResultFormat": "arrow",
            "rowtype": row_types,
            "rowsetBase64": base64.b64encode(bodies[0] if bodies else b"").decode(),
            "chunks": list(map(chunks.offer, bodies[1:], map(len, parts[1:]))),
            "total": self.table.num_rows,
        }


def _json_text(value):
    """Dates are days and timestamps are seconds, both since 1970."""
    if isinstance(value, datetime.datetime):
        since = value - datetime.datetime(1970, 1, 1, tzinfo=value.tzinfo and datetime.UTC)
        seconds = Decimal(since // datetime.timedelta(microseconds=1)).scaleb(-6)
        return f"{seconds:f}" + (" 1440" if value.tzinfo else "")
    if isinstance(value, datetime.date):
        return str((value - datetime.date(1970, 1, 1)).days)
    return None if value is None else str(value)


@dataclass
class Report:
    """The result of any other statement, which travels as JSON. A long one is all in chunks."""

    names: list[str]
    rows: list[tuple]
    kind: int = statement_type.UNKNOWN
    types: list[str] | None = None
    inline: bool = True

    @property
    def columns(self):
        first = self.rows[0] if self.rows else [""] * len(self.names)
        types = ["NUMBER(19,0)" if isinstance(value, int) else "VARCHAR(16777216)" for value in first]
        return list(zip(self.names, self.types or types, strict=True))

    def data(self, limit):
        rows, step = [list(map(_json_text, row)) for row in self.rows], limit.json_rows
        inline = self.inline and len(rows) <= step
        parts = [] if inline else [rows[first : first + step] for first in range(0, len(rows), step)]
        return {
            "statementTypeId": self.kind,
            "queryResultFormat": "json",
            "rowtype": [_row_type(*column) for column in self.columns],
            "rowset": rows if inline else [],
            "chunks": [chunks.offer(json.dumps(part)[1:-1].encode(), len(part)) for part in parts],
            "total": len(rows),
        }


DONE = Report(["status"], [("Statement executed successfully.",)], statement_type.DDL)


def described(columns, key=(), not_null=()):
    return Report(
        ["name", "type", "kind", "null?", "default", "primary key"],
        [
            (name, spelling, "COLUMN", "N" if name in not_null else "Y", None, "Y" if name in key else "N")
            for name, spelling in columns
        ],
    )

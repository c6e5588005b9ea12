"""The table function's handler. Its text runs inside Snowflake, where Headrace is not installed."""

import datetime
import decimal
import importlib
import json
import pathlib
import pickle
import struct
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

PLAN_FILE = "headrace_plan.pickle"


def _text(value: Any, name: str, kind: str) -> str | None:
    """`kind` is "text", "binary", "float32", a "time" that may be padded, or one in "utc" with no zone."""
    if hasattr(value, "read"):  # A large object.
        value = value.read()
    if value is None or (kind == "text" and isinstance(value, str)):
        return value
    if isinstance(value, bytes | bytearray | memoryview):
        try:
            return bytes(value).hex() if kind == "binary" else bytes(value).decode()
        except UnicodeDecodeError:
            raise ValueError(f"column {name} holds bytes; make it binary with custom_schema") from None
    if kind in ("time", "utc"):
        return str(value).strip() + "+00:00" * (kind == "utc")
    if kind == "float32":
        (value,) = struct.unpack("f", struct.pack("f", float(value)))
    if isinstance(value, decimal.Decimal):
        value = format(value, "f")
    elif isinstance(value, datetime.timedelta):
        seconds, micros = divmod(abs(value) // datetime.timedelta(microseconds=1), 10**6)
        clock = f"{'-' * (value.days < 0)}{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
        value = f"{clock}.{micros:06}" if micros else clock
    elif isinstance(value, dict | list) or hasattr(value, "tolist"):
        value = json.dumps(getattr(value, "tolist", lambda: value)(), default=str, ensure_ascii=False)
    return str(value).encode().hex() if kind == "binary" else str(value)


def _cursor(connection: Any) -> Any:
    """A cursor that streams, and passes no decimal through a float."""
    driver = type(connection).__module__.partition(".")[0]
    if driver in ("pymysql", "MySQLdb"):
        return connection.cursor(importlib.import_module(f"{driver}.cursors").SSCursor)
    if driver == "oracledb":
        importlib.import_module(driver).defaults.fetch_decimals = True
    return connection.cursor()


@contextmanager
def _connected(given: Any) -> Iterator[Any]:
    """The driver's connection, also from behind SQLAlchemy's engine, connection or pool."""
    if hasattr(given, "raw_connection"):
        given = given.connect()
    with closing(given):
        pooled = given if hasattr(given, "cursor") else given.connection
        yield getattr(pooled, "driver_connection", None) or pooled


class Partition:
    def process(self, number: int) -> Iterator[tuple[str | int | None, ...]]:
        folder = str(sys._xoptions["snowflake_import_directory"])
        plan = pickle.loads(pathlib.Path(folder, PLAN_FILE).read_bytes())
        columns, count = plan["columns"], 0
        with _connected(pickle.loads(plan["factory"])()) as connection:
            if plan["fetch"]:
                # The plan's statements begin their own transaction.
                connection.commit()
                connection.autocommit = True
            cursor = _cursor(connection)
            for statement in [*plan["before"], plan["queries"][number]]:
                cursor.execute(statement)
            while True:
                if plan["fetch"]:
                    cursor.execute(plan["fetch"])
                rows = cursor.fetchmany(plan["rows"])
                if not rows:
                    break
                count += len(rows)
                for row in rows:
                    values = row.values() if isinstance(row, dict) else row
                    yield (
                        *(_text(value, *column) for value, column in zip(values, columns, strict=True)),
                        None,
                    )
        yield *[None] * len(columns), count

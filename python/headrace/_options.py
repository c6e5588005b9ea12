"""Turns keywords into the texts that the engine's option table reads. The engine does the checking."""

import datetime
import os
from collections.abc import Iterable, Mapping
from typing import Any

from headrace._lacking import not_sql_text
from headrace.errors import UsageError

OptionValues = dict[str, list[str]]


def option_values(keywords: Mapping[str, object]) -> OptionValues:
    values = {}
    for name, value in keywords.items():
        if value is None:
            continue
        if name == "custom_schema":
            value = schema_text(value)
        if isinstance(value, Mapping | bytes):
            raise UsageError(f"{name} cannot be {type(value).__name__}; give a str, or a list of them")
        items = (
            value
            if isinstance(value, Iterable) and not isinstance(value, str) and not is_column(value)
            else [value]
        )
        texts = [_text(_unless_expression(name, item)) for item in items]
        values[name] = [", ".join(texts)] if name == "select" and texts else texts
    return values


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def schema_text(schema: Any, as_snowpark: bool = False) -> Any:
    """A StructType as text. Snowpark's own, and with `as_snowpark` a text, take what Snowpark takes."""
    if hasattr(schema, "fields"):
        as_snowpark = type(schema).__module__.startswith("snowflake.")
        schema = ", ".join(_field(field, as_snowpark) for field in schema.fields)
    return f"snowpark<{schema}>" if as_snowpark and schema and isinstance(schema, str) else schema


def is_column(value: object) -> bool:
    """Whether it is an expression of Snowpark's or Spark's."""
    return any(cls.__name__ == "Column" and "sqlalchemy" not in cls.__module__ for cls in type(value).__mro__)


def _unless_expression(name: str, value: Any) -> object:
    if is_column(value):
        raise not_sql_text(name, value)
    if type(value).__module__.startswith("sqlalchemy.sql") and value.compile().params:
        raise UsageError(
            f"{name} has bound parameters, which its text lacks; write their values into the SQL"
        )
    return value


def _text(value: object) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, datetime.timedelta):
        return f"{value.total_seconds():f}".rstrip("0").rstrip(".")
    return os.fsdecode(value) if isinstance(value, os.PathLike) else str(value)


def _field(field: Any, is_snowpark: bool) -> str:
    """The option text for a StructField of Headrace's, Snowpark's or Spark's."""
    name = field.name
    if not (name.startswith('"') or name.isidentifier()):
        name = quoted(name)
    datatype = field.datatype if hasattr(field, "datatype") else field.dataType
    return f"{name}: {_type(datatype, is_snowpark)}{'' if field.nullable else ' not null'}"


def _type(datatype: Any, is_snowpark: bool) -> str:
    if isinstance(datatype, str):
        return datatype
    kind = type(datatype).__name__.removesuffix("Type").lower()
    if kind == "decimal":
        return f"decimal({datatype.precision},{datatype.scale})"
    zone = str(getattr(getattr(datatype, "tz", None), "value", ""))
    if kind == "timestamp" and zone in ("ntz", "ltz", "tz"):
        return f"timestamp_{zone}"
    if is_snowpark and kind in ("byte", "short", "integer"):  # Snowflake has one type of integer.
        return "long"
    others = {
        "map": "object",
        "struct": "object",
        "timestampntz": "timestamp_ntz",
        "vector": "array",
        "null": "string",
    }
    return "interval" if kind.endswith("interval") else others.get(kind, kind)

"""Finds the one type that holds some Python objects exactly.

pyarrow's own inference would cut a datetime that follows a date, drop nanoseconds, and mix times with and
without a zone.
"""

import datetime
import decimal
import enum
import json
import uuid
from collections.abc import Callable, Iterable, Mapping
from itertools import chain
from typing import Any

from headrace import _native
from headrace._options import quoted
from headrace.errors import UnfitValueError

Typed = tuple[str, list[Any]]
"""A type in the words of `custom_schema`, and values in the form that the engine takes for it. Values that
are all None have no type."""

_MOST_DIGITS = 38
_DEEPEST_NESTING = 30
_NANOSECONDS_PER_DAY = 86_400 * 10**9

# A class comes before those that it derives from.
_KINDS: dict[type, str] = {
    bool: "boolean",
    int: "bigint",
    float: "double",
    decimal.Decimal: "decimal",
    str: "string",
    bytes: "binary",
    datetime.datetime: "timestamp",
    datetime.date: "date",
    datetime.time: "time",
    datetime.timedelta: "interval",
    uuid.UUID: "uuid",
    list: "list",
    dict: "dict",
}
_MIXTURES = {
    frozenset({"bigint", "double"}): "double",
    frozenset({"bigint", "decimal"}): "decimal",
    frozenset({"date", "timestamp"}): "timestamp",
}


class _NoTypeError(Exception):
    """Its text completes "column c holds"."""


def batches_of(
    columns: Iterable[tuple[str, list[Any]]], declared: Mapping[str, str] | None = None
) -> _native.Batches:
    """An Arrow stream of named columns, which have one length, and may be `declared` to become some type."""
    try:
        return _native.batches_of_objects(
            [(name, *_typed_for(name, values, (declared or {}).get(name, ""))) for name, values in columns]
        )
    except UnicodeEncodeError as error:
        raise UnfitValueError(f"the text {error.object[:40]!a} is not valid Unicode") from None


def typed(place: str, values: list[Any]) -> Typed:
    try:
        return _typed(values, 0)
    except _NoTypeError as error:
        raise _refusal(place, error) from None


def _typed_for(name: str, values: list[Any], declared: str) -> Typed:
    """Values of several classes are given as text, where a declared type can then read them."""
    try:
        if declared == "JSON":
            return "json", _as_json(values)
        if declared.startswith("MAP(") and all(isinstance(value, Mapping | None) for value in values):
            return _as_map(values, 1)
        return _typed(values, 0)
    except _NoTypeError as error:
        if declared and declared != "JSON":
            return "string", _each(str, list(map(_plain, values)))
        raise _refusal(f"column {name}", error) from None


def _refusal(place: str, error: _NoTypeError) -> UnfitValueError:
    return UnfitValueError(f"{place} holds {error}; give its values one type, or make them text")


def _plain(value: Any) -> Any:
    """The value in one of the classes of `_KINDS`, where it has such a form."""
    cls = type(value)
    if value is None or cls in _KINDS:
        return value
    if isinstance(value, enum.Enum):
        return _plain(value.value)
    if cls.__module__.startswith("pandas") and cls.__name__ in ("NAType", "NaTType"):
        return None
    if cls.__module__ == "numpy":
        return _from_numpy(value)
    if isinstance(value, bytes | bytearray | memoryview):
        return bytes(value)
    if isinstance(value, Mapping | list | tuple):
        return dict(value) if isinstance(value, Mapping) else list(value)
    builtin = next((base for base in (int, float) if isinstance(value, base)), None)
    return builtin(value) if builtin else "".join(value) if isinstance(value, str) else value


def _from_numpy(value: Any) -> Any:
    if getattr(value, "ndim", 0):
        return list(value) if value.dtype.kind in "mM" else value.tolist()
    plain = value.item() if hasattr(value, "item") else value
    # NumPy gives a time that Python cannot hold, such as one in nanoseconds, as a count.
    if isinstance(plain, int) and value.dtype.kind in "mM":
        coarse = value.astype(f"{value.dtype.kind}8[us]")
        return coarse.item() if coarse == value and not isinstance(coarse.item(), int) else value
    return plain


def _kind(cls: type) -> str:
    kind = next((kind for base, kind in _KINDS.items() if issubclass(cls, base)), None)
    if kind is None:
        raise _NoTypeError(f"a value of the class {cls.__name__}, for which there is no type")
    return kind


def _typed(values: list[Any], depth: int) -> Typed:
    classes = set(map(type, values)) - {type(None)}
    if not classes <= _KINDS.keys():
        values = list(map(_plain, values))
        classes = set(map(type, values)) - {type(None)}
    kinds = frozenset(map(_kind, classes))
    if not kinds:
        return "string" if depth else "", values
    if kinds & {"list", "dict"}:
        return _nested(values, kinds, depth + 1)
    kind = next(iter(kinds)) if len(kinds) == 1 else _MIXTURES.get(kinds)
    if kind is None:
        raise _NoTypeError(f"values of the classes {' and '.join(sorted(cls.__name__ for cls in classes))}")
    if kind == "interval":
        return kind, _each(_interval_text, values)
    if choose := _BY_VALUES.get(kind):
        return choose([value for value in values if value is not None]), values
    return kind, values


def _each(change: Callable[[Any], Any], values: list[Any]) -> list[Any]:
    return [None if value is None else change(value) for value in values]


def _integer_type(values: list[int]) -> str:
    return "bigint" if min(values) >= -(2**63) and max(values) < 2**63 else f"decimal({_MOST_DIGITS},0)"


def _decimal_type(values: list[Any]) -> str:
    # A sum has as many decimals as any of its terms. What the type then cannot hold, the engine refuses.
    with decimal.localcontext(decimal.Context(prec=4 * _MOST_DIGITS, traps=[])):
        total = sum(map(abs, values), decimal.Decimal(0))
        exponent = total.as_tuple().exponent
        if not isinstance(exponent, int):
            raise _NoTypeError(f"the decimal {total}")
        scale = min(max(-exponent, 0), _MOST_DIGITS)
        is_short = scale <= 18 and max(max(values), -min(values)) < 10 ** (18 - scale)
    return f"decimal({18 if is_short else _MOST_DIGITS},{scale})"


def _timestamp_type(values: list[datetime.date]) -> str:
    if isinstance(values[0], datetime.datetime) and values[0].utcoffset() is not None:
        return "timestamptz"
    return "timestamp_ns" if any(getattr(value, "nanosecond", 0) for value in values) else "timestamp"


_BY_VALUES: dict[str, Callable[[list[Any]], str]] = {
    "bigint": _integer_type,
    "decimal": _decimal_type,
    "timestamp": _timestamp_type,
}


def _interval_text(value: datetime.timedelta) -> str:
    microseconds = (value.days * 86_400 + value.seconds) * 10**6 + value.microseconds
    nanoseconds = microseconds * 1000 + getattr(value, "nanoseconds", 0)
    days, rest = divmod(abs(nanoseconds), _NANOSECONDS_PER_DAY)
    sign = "-" * (nanoseconds < 0)
    return f"P0M{sign}{days}DT{sign}{rest // 10**9}.{rest % 10**9:09}S"


def _nested(values: list[Any], kinds: frozenset[str], depth: int) -> Typed:
    """A list, struct or map if all values have its shape, and otherwise JSON."""
    if depth > _DEEPEST_NESTING:
        raise _NoTypeError(f"a value that is nested more than {_DEEPEST_NESTING} deep")
    present = [value for value in values if value is not None]
    try:
        if kinds == {"list"}:
            element, rows = _typed_parts(present, depth)
            return f"array<{element}>", _in_place_of(values, rows)
        if kinds == {"dict"} and not all(isinstance(key, str) for key in set(chain.from_iterable(present))):
            return _as_map(values, depth)
        if kinds == {"dict"} and _have_same_keys(present):
            names = list(present[0])
            types, fields = zip(
                *(_typed([row[name] for row in present], depth) for name in names), strict=True
            )
            parts = ", ".join(f"{quoted(name)}: {part}" for name, part in zip(names, types, strict=True))
            return f"struct<{parts}>", _in_place_of(values, zip(*fields, strict=True))
    except _NoTypeError:
        if depth > 1:
            raise
    if depth > 1:
        raise _NoTypeError("values of several shapes")
    return "json", _as_json(values)


def _as_map(values: list[Any], depth: int) -> Typed:
    present = [value for value in values if value is not None]
    key, keys = _typed_parts(present, depth)
    item, items = _typed_parts([row.values() for row in present], depth)
    if any(None in row for row in keys):
        raise _NoTypeError("a dict with the key None")
    return f"map<{key}, {item}>", _in_place_of(values, map(zip, keys, items))


def _have_same_keys(rows: list[dict[str, Any]]) -> bool:
    """Whether the keys can be a struct's fields, whose names SQL takes in any case."""
    keys = rows[0].keys()
    are_names = bool(keys) and all(keys) and len({key.lower() for key in keys}) == len(keys)
    return are_names and all(row.keys() == keys for row in rows)


def _typed_parts(rows: list[Any], depth: int) -> tuple[str, list[list[Any]]]:
    element, parts = _typed(list(chain.from_iterable(rows)), depth)
    remaining = iter(parts)
    return element, [[next(remaining) for _ in row] for row in rows]


def _in_place_of(values: list[Any], changed: Iterable[Any]) -> list[Any]:
    remaining = iter(changed)
    return _each(lambda _: next(remaining), values)


def _as_json(values: list[Any]) -> list[str | None]:
    return _each(lambda value: _json_text(value, 0), values)


def _json_text(value: Any, depth: int) -> str:
    """`json.dumps` would make strings of keys that are numbers, and takes no Decimal."""
    value = _plain(value)
    if depth > _DEEPEST_NESTING:
        raise _NoTypeError(f"a value that is nested more than {_DEEPEST_NESTING} deep")
    if isinstance(value, list):
        return f"[{','.join(_json_text(part, depth + 1) for part in value)}]"
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return f"{{{','.join(f'{_json_text(key, 0)}:{_json_text(value[key], depth + 1)}' for key in value)}}}"
    if isinstance(value, decimal.Decimal | float) and decimal.Decimal(value).is_finite():
        return str(value)
    if value is None or isinstance(value, str | int):
        return json.dumps(value, ensure_ascii=False)
    raise _NoTypeError(f"values of several shapes, with {value!r:.60}, which JSON has no form for")

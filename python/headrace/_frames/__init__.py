"""Frames and Arrow streams as the source of a run."""

import weakref
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from headrace import _native
from headrace._drivers.base import packages_of
from headrace._frames import from_duckdb, from_pandas, from_polars
from headrace._options import OptionValues, quoted
from headrace.errors import UsageError

_LONE_NAME = "frame"

# The rows of each stream that can be read only once, or None if reading it failed. A second call, as after a
# refusal, would otherwise find it empty, and might replace a table with nothing.
_spent_streams: weakref.WeakKeyDictionary[object, _native.Frame | None] = weakref.WeakKeyDictionary()


def is_frame(source: object) -> bool:
    return hasattr(type(source), "__arrow_c_stream__") or bool(_library_of(source))


def has_frames(source: object) -> bool:
    return is_frame(source) or isinstance(source, Mapping)


def frames_of(
    source: Any, options: OptionValues, job: _native.Job
) -> tuple[dict[str, _native.Frame], OptionValues]:
    """The rows of a frame, or of a dict of them, by their tables' names, and the options that choose them."""
    if is_frame(source):
        tables = options.get("table", [])
        if len(tables) == 1 and "*" not in tables[0] and "query" not in options:
            options = {"into": tables} | {name: texts for name, texts in options.items() if name != "table"}
        source = {_LONE_NAME: source}
    elif not source or not all(isinstance(name, str) and is_frame(frame) for name, frame in source.items()):
        raise UsageError('a dict as the source has a frame for each table, as in {"orders": df}')
    elif not options.keys() & {"table", "query", "config"}:
        options = options | {"table": list(map(quoted, source))}
    limit = {name: texts for name, texts in options.items() if name == "memory_limit"}
    return {name: _read(frame, limit, job) for name, frame in source.items()}, options


def notices_of(source: Any) -> list[str]:
    frames = [source] if is_frame(source) else source.values()
    return [line for frame in frames if _library_of(frame) == "pandas" for line in from_pandas.notices(frame)]


def _library_of(source: object) -> str:
    packages = packages_of(source)
    names = {cls.__name__ for cls in type(source).__mro__}
    is_table = bool(names & {"DataFrame", "LazyFrame"})
    return next((name for name in ("pandas", "polars") if is_table and name in packages), "")


def _read(frame: Any, options: OptionValues, job: _native.Job) -> _native.Frame:
    if library := _library_of(frame):
        parts = [from_pandas.as_arrow(frame)] if library == "pandas" else from_polars.as_parts(frame)
        return _native.Frame.in_memory(parts)
    if hasattr(type(frame), "num_rows"):
        return _native.Frame.in_memory([frame])
    if type(frame).__name__ == "DuckDBPyRelation":
        frame = from_duckdb.as_arrow(frame)
    if not (hasattr(type(frame), "read_next_batch") or hasattr(type(frame), "__next__")):
        return _native.Frame.of_stream(frame, options, job)
    with suppress(KeyError, TypeError):
        if rows := _spent_streams[frame]:
            return rows
        raise UsageError("an earlier call read a part of this stream, and failed; open the stream again")
    _remember(frame, None)
    rows = _native.Frame.of_stream(frame, options, job)
    _remember(frame, rows)
    return rows


def _remember(stream: object, rows: _native.Frame | None) -> None:
    with suppress(TypeError):  # Not every class allows a weak reference.
        _spent_streams[stream] = rows

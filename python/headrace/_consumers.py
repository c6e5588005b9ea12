"""Hands results to libraries that Headrace does not depend on."""

from importlib import import_module
from typing import Any

from headrace import _native
from headrace._run import warn_of


def to_arrow(batches: _native.Batches) -> Any:
    return import_module("pyarrow").table(batches)


def to_pandas(batches: _native.Batches) -> Any:
    warn_of(batches.use_frame_types())
    table = to_arrow(batches)
    # NumPy's types would turn an integer column with a NULL into floats.
    frame = table.to_pandas(types_mapper=import_module("pandas").ArrowDtype)
    for place, column in enumerate(table.columns):
        if column.type.num_fields:
            frame.isetitem(place, import_module("headrace._frames.nested_array").NestedArray(column))
    return frame


def to_polars(batches: _native.Batches) -> Any:
    warn_of(batches.use_frame_types())
    return import_module("polars").DataFrame(batches)

"""A Polars frame with only the types that Arrow has."""

from importlib import import_module
from typing import Any

from headrace._frames import objects


def as_arrow(frame: Any) -> Any:
    pl = import_module("polars")
    if isinstance(frame, pl.LazyFrame):
        frame = frame.collect()
    return pl.DataFrame([_column(column) for column in frame.get_columns()])


def _column(column: Any) -> Any:
    pl = import_module("polars")
    if column.dtype == pl.Object:  # Arrow would get the objects' addresses.
        batches = objects.batches_of([(column.name, column.to_list())])
        batches.use_frame_types()
        return pl.DataFrame(batches).to_series()
    if str(column.dtype) in ("Int128", "UInt128"):
        is_short = all(abs(bound or 0) < 10**38 for bound in (column.min(), column.max()))
        return column.cast(pl.Decimal(38, 0) if is_short else pl.String)
    return column

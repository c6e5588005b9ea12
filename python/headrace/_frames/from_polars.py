"""A Polars frame with only the types that Arrow has."""

from importlib import import_module
from itertools import accumulate, pairwise
from typing import Any

from headrace._frames import objects

_LEAST_PART_ROWS = 1024


def as_parts(frame: Any) -> list[Any]:
    """Slices in which each column is one chunk, since Polars copies all chunks into one to export them."""
    pl = import_module("polars")
    if isinstance(frame, pl.LazyFrame):
        frame = frame.collect()
    columns = [_column(column) for column in frame.get_columns()]
    starts = [0]
    for end in sorted({end for column in columns for end in accumulate(column.chunk_lengths())}):
        if starts[-1] + _LEAST_PART_ROWS <= end < frame.height:
            starts.append(end)
    return [
        pl.DataFrame([column.slice(start, end - start) for column in columns])
        for start, end in pairwise([*starts, frame.height])
    ]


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

"""A pandas frame as an Arrow table. Columns that NumPy or Arrow store stay where they are."""

import datetime
from importlib import import_module
from typing import Any

from headrace._frames import objects
from headrace.errors import UnfitValueError, UsageError


def as_arrow(frame: Any) -> Any:
    try:
        pa = import_module("pyarrow")
    except ImportError as error:
        raise UsageError("a pandas frame needs pyarrow; run `pip install pyarrow`") from error
    columns = [*_index_columns(frame), *((_name(label), column) for label, column in frame.items())]
    fields, arrays = [], []
    for name, column in columns:
        try:
            field, array = _converted(name, column)
        except (pa.ArrowException, UnicodeEncodeError) as error:
            message = f"column {name} is {column.dtype}, which Arrow cannot take ({error}); make it text"
            raise UnfitValueError(message) from error
        fields.append(field.with_name(name))
        arrays.append(array)
    return pa.table(arrays, schema=pa.schema(fields))


def _name(label: object) -> str:
    """The levels of a column's label, as `pivot_table` and `agg` make them, are joined."""
    return "_".join(filter(None, map(str, label))) if isinstance(label, tuple) else str(label)


def notices(frame: Any) -> list[str]:
    """Nothing tells the numbers of rows that were filtered or sorted from ids or years."""
    if not _numbers_rows(frame.index) or frame.index.equals(import_module("pandas").RangeIndex(len(frame))):
        return []
    return ["the frame's index has no name, and is left out; to copy it, name it with rename_axis"]


def _numbers_rows(index: Any) -> bool:
    return index.nlevels == 1 and index.name is None and (index.dtype.kind in "iu" or index.empty)


def _index_columns(frame: Any) -> list[tuple[str, Any]]:
    """The levels of the index that are data: not the rows' numbers, nor a column once more."""
    columns = []
    for level, name in enumerate(() if _numbers_rows(frame.index) else frame.index.names):
        values = import_module("pandas").Series(frame.index.get_level_values(level).array)
        unnamed = "index" if frame.index.nlevels == 1 else f"level_{level}"
        if not any(label == name and values.array.equals(column.array) for label, column in frame.items()):
            columns.append((unnamed if name is None else _name(name), values))
    return columns


def _converted(name: str, column: Any) -> tuple[Any, Any]:
    """The field, which may name an extension type, and the array."""
    pa = import_module("pyarrow")
    if column.dtype.name == "geometry":  # GeoPandas.
        schema, array = column.to_arrow(geometry_encoding="WKB").__arrow_c_array__()
        field = pa.Field._import_from_c_capsule(schema)
        return field, pa.Array._import_from_c_capsule(field.__arrow_c_schema__(), array)
    array = _array(name, column)
    return pa.field(name, array.type), array


def _array(name: str, column: Any) -> Any:
    pa, pd = import_module("pyarrow"), import_module("pandas")
    if isinstance(column.dtype, pd.SparseDtype):
        return _array(name, column.sparse.to_dense())
    if isinstance(column.dtype, pd.CategoricalDtype):
        values = _array(name, pd.Series(column.dtype.categories))
        values = values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values
        codes = column.array.codes
        return pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), values)
    if isinstance(column.dtype, pd.PeriodDtype | pd.IntervalDtype):
        return pa.array([None if pd.isna(value) else str(value) for value in column], pa.large_string())
    if column.dtype != object:
        return pa.array(column, from_pandas=True)
    if pd.api.types.infer_dtype(column, skipna=True) == "string":
        return pa.array(column, pa.large_string(), from_pandas=True)
    values = column.to_numpy(na_value=None, copy=True).tolist()
    if set(map(type, values)) - {type(None)} == {datetime.date}:
        return pa.array(values, pa.date32())
    return pa.table(objects.batches_of([(name, values)])).column(0)

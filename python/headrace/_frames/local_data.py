"""The rows that `Session.create_dataframe` takes, as an Arrow stream."""

from collections.abc import Mapping, Sequence
from typing import Any

from headrace import _native
from headrace._frames import objects
from headrace.errors import UsageError


def batches_of_rows(
    rows: Sequence[Any], names: list[str] | None, declared: dict[str, str]
) -> _native.Batches:
    """`names` are the columns' in order, if known. `declared` has the types that they are to get, if any."""
    records = [_record(row) for row in rows]
    if any(isinstance(record, Mapping) for record in records):
        columns = _by_key(records, names)
    else:
        columns = _by_position(records, names)
    if not columns:
        raise UsageError('the rows have no columns; give a schema, such as "id bigint, name string"')
    return objects.batches_of(columns.items(), declared)


def _record(row: Any) -> Mapping[Any, Any] | Sequence[Any]:
    """A row that names its values is a mapping. A lone value is a row of one column."""
    if isinstance(row, tuple) and (
        names := getattr(row, "_fields", None) or getattr(row, "__fields__", None)
    ):
        if len(set(names)) != len(row):
            raise UsageError(f"a row has two values with one name: {', '.join(names)}")
        return dict(zip(names, row, strict=True))
    return row if isinstance(row, Mapping | list | tuple) else (row,)


def _by_key(records: list[Any], names: list[str] | None) -> dict[str, list[Any]]:
    if not all(isinstance(record, Mapping) for record in records):
        raise UsageError(
            "some rows name their values and some do not; give them all as dicts, or all as tuples"
        )
    keys = list(dict.fromkeys(key for record in records for key in record))
    columns = {str(key): [record.get(key) for record in records] for key in keys}
    if names is None:
        return columns
    # Names that the rows have too are matched by name, in any case. Others rename the columns in order.
    by_folded = {name.casefold(): values for name, values in columns.items()}
    if len(by_folded) == len(columns) and by_folded.keys() <= {name.casefold() for name in names}:
        return _named(names, [by_folded.get(name.casefold(), [None] * len(records)) for name in names])
    return _named(names, list(columns.values()))


def _by_position(records: list[Any], names: list[str] | None) -> dict[str, list[Any]]:
    width = len(records[0]) if records else len(names or ())
    for number, record in enumerate(records):
        if len(record) != width:
            raise UsageError(f"row {number} has {len(record)} values, and the first has {width}")
    columns = [[record[place] for record in records] for place in range(width)]
    return _named([f"_{place + 1}" for place in range(width)] if names is None else names, columns)


def _named(names: list[str], columns: list[list[Any]]) -> dict[str, list[Any]]:
    if len(names) != len(columns):
        raise UsageError(f"the schema has {len(names)} columns, and the rows have {len(columns)}")
    if len(set(names)) != len(names):
        raise UsageError("the schema has two columns with one name")
    return dict(zip(names, columns, strict=True))

"""A DuckDB relation without the types that its Arrow export changes."""

from typing import Any

from headrace._options import quoted

# The export wraps a long integer around, drops a time's offset, and gives the others' internal bytes.
_LONG_INTEGERS = {"hugeint", "uhugeint"}
_CHANGED = _LONG_INTEGERS | {"time with time zone", "bit", "bignum", "varint", "union", "variant"}
_NESTED = {"list", "array", "struct", "map"}


def as_arrow(relation: Any) -> Any:
    """A new relation, which also has the rows that were fetched from the given one."""
    values = []
    for place, (name, datatype) in enumerate(zip(relation.columns, relation.types, strict=True), 1):
        cast = "::DECIMAL(38,0)" if datatype.id in _LONG_INTEGERS else "::VARCHAR" * _is_changed(datatype)
        values.append(f"#{place}{cast} AS {quoted(name)}")
    return relation.project(", ".join(values))


def _is_changed(datatype: Any) -> bool:
    if datatype.id not in _NESTED:
        return datatype.id in _CHANGED
    return any(_is_changed(part) for _, part in datatype.children if hasattr(part, "id"))

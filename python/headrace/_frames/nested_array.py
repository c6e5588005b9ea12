"""Lists, structs and maps in pandas. Importing this needs pandas and pyarrow."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa


def _key(value: Any) -> tuple[Any, ...]:
    """A form of a value that can be hashed and ordered. NULL comes last, after NaN."""
    if value is None or value != value:
        return (2,) if value is None else (1,)
    if isinstance(value, dict | list | tuple):
        return 0, tuple(map(_key, value.values() if isinstance(value, dict) else value))
    return 0, value


class NestedArray(pd.arrays.ArrowExtensionArray):  # type: ignore[misc]
    """pandas' own array turns the integers of a nested value into floats on their way to a file if one is
    NULL, and cannot compare such values."""

    def to_numpy(
        self, dtype: Any = None, copy: bool = False, na_value: Any = pd.api.extensions.no_default
    ) -> Any:
        if not pa.types.is_nested(self.dtype.pyarrow_dtype):
            return super().to_numpy(dtype, copy, na_value)
        missing = pd.NA if na_value is pd.api.extensions.no_default else na_value
        values = self._objects(
            missing if value is None else value for value in self.__arrow_array__().to_pylist()
        )
        return values if dtype in (None, object) else self._objects(map(str, values)).astype(dtype)

    def _objects(self, values: Any) -> Any:
        return np.fromiter(values, dtype=object, count=len(self))

    def _values_for_factorize(self) -> tuple[Any, None]:
        values = self.__arrow_array__().to_pylist()
        return self._objects(None if value is None else _key(value) for value in values), None

    def factorize(self, use_na_sentinel: bool = True) -> tuple[Any, "NestedArray"]:
        codes, _ = pd.factorize(self._values_for_factorize()[0], use_na_sentinel=use_na_sentinel)
        found, first_rows = np.unique(codes, return_index=True)
        return codes, self.take(first_rows[found >= 0])

    def unique(self) -> "NestedArray":
        return self.factorize(use_na_sentinel=False)[1]

    def duplicated(self, keep: Any = "first") -> Any:
        return pd.Series(self.factorize()[0]).duplicated(keep).to_numpy()

    def value_counts(self, dropna: bool = True) -> Any:
        codes, uniques = self.factorize(use_na_sentinel=dropna)
        return pd.Series(np.bincount(codes[codes >= 0]), index=pd.Index(uniques), name="count")

    def argsort(self, *, ascending: bool = True, na_position: str = "last", **_: Any) -> Any:
        keys = pd.Series(self._values_for_factorize()[0])
        return keys.sort_values(ascending=ascending, kind="stable", na_position=na_position).index.to_numpy()

"""`DataFrame.write`."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, NoReturn, Self

from headrace import _lacking, _native
from headrace._watch import Watch
from headrace.errors import UsageError

if TYPE_CHECKING:
    from headrace.dataframe import DataFrame

# The rest of Snowpark's parameters, with their defaults.
_SNOWFLAKE_ONLY: dict[str, object] = {
    "block": True,
    "change_tracking": None,
    "clustering_keys": None,
    "create_temp_table": False,
    "data_retention_time": None,
    "enable_schema_evolution": None,
    "iceberg_config": None,
    "max_data_extension_time": None,
    "statement_params": None,
    "table_type": "",
}


def dotted_name(name: str | Iterable[str]) -> str:
    return name if isinstance(name, str) else ".".join(name)


def _save_mode(name: str) -> _native.SaveMode:
    try:
        return _native.SaveMode[name.lower()]
    except KeyError:
        modes = ", ".join(_native.SaveMode.__members__)
        raise UsageError(f"there is no mode called {name}; the modes are {modes}") from None


def _refuse_unless_default(parameters: Mapping[str, object]) -> None:
    for name, value in parameters.items():
        if name not in _SNOWFLAKE_ONLY:
            raise UsageError(f"save_as_table has no parameter called {name}")
        if value != _SNOWFLAKE_ONLY[name]:
            raise UsageError(
                f"{name} needs Snowpark's own writer: leave it out, or give Session a Snowpark session"
            )


class DataFrameWriter:
    def __init__(self, frame: "DataFrame") -> None:
        self._frame = frame
        self._mode = _native.SaveMode.errorifexists

    def mode(self, save_mode: str) -> Self:
        """One of errorifexists (the default), append, overwrite, truncate and ignore."""
        self._mode = _save_mode(save_mode)
        return self

    def save_as_table(
        self,
        table_name: str | Iterable[str],
        *,
        mode: str | None = None,
        column_order: str = "index",
        overwrite_condition: str | None = None,
        comment: str | None = None,
        copy_grants: bool = False,
        table_exists: bool | None = None,
        **snowflake_only: object,
    ) -> None:
        """All or nothing. `column_order` says whether an append matches columns by "index" or by "name".

        With `overwrite_condition`, overwrite deletes only the rows that meet it, and then appends. `comment`
        is for a table that is made. `copy_grants` and `table_exists` change nothing: a table in Snowflake
        always keeps its grants, and is always looked up.
        """
        _refuse_unless_default(snowflake_only)
        if column_order.lower() not in ("index", "name"):
            raise UsageError('column_order is "index" or "name"')
        chosen = self._mode if mode is None else _save_mode(mode)
        condition = ""
        if overwrite_condition is not None:
            if chosen != _native.SaveMode.overwrite:
                raise UsageError(f"overwrite_condition needs the mode overwrite, not {chosen.name}")
            condition = self._frame._fragment(overwrite_condition, "overwrite_condition")
        self._save(dotted_name(table_name), chosen, column_order.lower() == "name", condition, comment or "")

    saveAsTable = save_as_table  # noqa: N815

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> NoReturn:
            raise _lacking.lacking("DataFrameWriter", name)

    def _save(
        self,
        table: str,
        mode: _native.SaveMode,
        by_name: bool,
        condition: str = "",
        comment: str = "",
        must_exist: bool = False,
    ) -> None:
        frame = self._frame
        with Watch() as job:
            frame.session._native.save(
                frame._query(), frame._hidden_table, table, mode, by_name, condition, comment, must_exist, job
            )

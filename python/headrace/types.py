"""Schemas, summaries and statuses."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from os import PathLike
from typing import Any, Literal, NotRequired, TypedDict

Location = str | PathLike[str]
Source = Location | Callable[..., Any] | Any
"""A location, a function that returns a DB-API connection, a SQLAlchemy engine or connection, a frame or any
other Arrow stream, or a dict of frames by their tables' names."""


@dataclass(frozen=True)
class StructField:
    name: str
    datatype: str
    """As in `custom_schema`: "BIGINT", "DECIMAL(15,2)"."""
    nullable: bool = True


@dataclass(frozen=True)
class StructType:
    fields: list[StructField]

    @property
    def names(self) -> list[str]:
        return [field.name for field in self.fields]

    def __iter__(self) -> Iterator[StructField]:
        return iter(self.fields)

    def __len__(self) -> int:
        return len(self.fields)

    def __getitem__(self, key: int | str) -> StructField:
        return self.fields[key if isinstance(key, int) else position_of(key, self.names)]


def position_of(name: str, names: list[str]) -> int:
    """The exact name comes first, and then the same in any case."""
    if name in names:
        return names.index(name)
    for position, candidate in enumerate(names):
        if candidate.casefold() == name.casefold():
            return position
    raise KeyError(name)


Position = dict[str, Any]
"""Where a table's next load starts. Its keys depend on the method."""


class TableSummary(TypedDict):
    name: str
    source: str | None
    status: str
    method: str | None
    rows: int
    rows_read: int
    rows_inserted: int
    rows_updated: int
    rows_deleted: int
    ranges: int
    notices: list[str]
    position: NotRequired[Position]
    ddl: NotRequired[str]
    error: NotRequired[dict[str, str]]
    columns: NotRequired[list[dict[str, str]]]
    sql: NotRequired[list[str]]


class Summary(TypedDict):
    """What the command prints with --json."""

    ok: bool
    rows: int
    rows_inserted: int
    rows_updated: int
    rows_deleted: int
    seconds: float
    readers: int
    retries: int
    tables: list[TableSummary]
    notices: list[str]
    error: NotRequired[dict[str, str]]


class TableStatus(TypedDict):
    """A table, or one of its shards. What is not known is None."""

    name: str
    rows: int | None
    source: str | None
    source_table: str | None
    mode: str | None
    method: str | None
    position: Position | None
    loaded_at: str | None
    age_seconds: int | None
    stale: bool
    shards: NotRequired[list["TableStatus"]]
    error: NotRequired[dict[str, str]]


class Status(TypedDict):
    """What `headrace status` prints with --json."""

    ok: bool
    tables: list[TableStatus]
    error: NotRequired[dict[str, str]]


class CheckStep(TypedDict):
    """One thing that `headrace check` tried."""

    name: str
    status: Literal["passed", "failed", "skipped"]
    detail: str
    seconds: float
    error: NotRequired[dict[str, str]]


class CheckReport(TypedDict):
    """What `headrace check` prints with --json."""

    ok: bool
    location: str
    system: str
    roles: list[str]
    login: str | None
    versions: list[dict[str, str]]
    rights: list[dict[str, str]]
    notices: list[str]
    steps: list[CheckStep]
    seconds: float
    error: NotRequired[dict[str, str]]

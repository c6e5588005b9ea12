"""`spark.read.format("headrace")`: Headrace's readers on the executors of a Spark cluster."""

import ast
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa
from pyspark.sql.datasource import DataSource, DataSourceReader, InputPartition
from pyspark.sql.pandas.types import from_arrow_schema

from headrace import _native, _sqlalchemy
from headrace._options import option_values
from headrace._planner import Address, Plan, Planner, Share, ask_for_plan
from headrace._run import NativeSource, Request
from headrace.errors import UsageError
from headrace.stream import Stream

_LISTS = ("predicates", "session_init_statement")


def register(spark: Any, *, release_after: float = 300, **factories: Callable[[], Any]) -> Planner:
    """Adds the format to a SparkSession. Each factory can then be named in the option `create_connection`.

    This process holds the snapshot of each DataFrame, until Spark has run no job for `release_after` seconds
    or the result's `release` is called. The result is also a context manager that does so.
    """
    if type(spark).__module__.startswith("pyspark.sql.connect"):
        raise UsageError("a Spark Connect session has no driver here to hold the snapshot; use spark-submit")
    for factory in factories.values():
        _sqlalchemy.refuse_to_send(factory, "Spark's executors")
    tracker = spark.sparkContext.statusTracker()
    planner = Planner(factories, lambda: bool(tracker.getActiveJobsIds()), release_after)
    attributes = {"planner": planner.address, "factories": factories}
    spark.dataSource.register(type("Headrace", (_Source,), attributes))
    return planner


class _Source(DataSource):  # type: ignore[misc]
    """Spark makes it in a process of its own on the driver's machine, and keeps it pickled."""

    planner: Address
    factories: Mapping[str, Callable[[], Any]]
    plan: Plan | None = None

    @classmethod
    def name(cls) -> str:
        return "headrace"

    def schema(self) -> Any:
        options = {name.lower(): _value(name.lower(), text) for name, text in self.options.items()}
        sources = [options.pop(name) for name in ("url", "create_connection") if name in options]
        if len(sources) != 1:
            raise UsageError(
                "give either the option url, or create_connection with a registered factory's name"
            )
        self.plan = ask_for_plan(self.planner, sources[0], option_values(options))
        schema = pa.ipc.read_schema(pa.py_buffer(self.plan.schema))
        return from_arrow_schema(schema, prefer_timestamp_ntz=True)

    def reader(self, schema: Any) -> "_Reader":
        if self.plan is None:
            raise UsageError("the source gives the schema; to change types, use the option custom_schema")
        request = Request(
            self.factories.get(self.plan.source, self.plan.source), self.plan.options, None, False
        )
        return _Reader(request, self.plan.shares)


def _value(name: str, text: str) -> Any:
    """Spark turns every option into text, a list into its Python form."""
    return ast.literal_eval(text) if name in _LISTS and text.startswith(("['", '["', "[]")) else text


class _Reader(DataSourceReader):  # type: ignore[misc]
    def __init__(self, request: Request, shares: list[Share]) -> None:
        self._request = request
        self._shares = shares

    def partitions(self) -> list[Any]:
        return [InputPartition(share) for share in self._shares]

    def read(self, partition: Any) -> Iterator[Any]:
        request = _ShareRequest(**vars(self._request), share=partition.value)
        with pa.RecordBatchReader.from_stream(Stream(request)) as batches:
            yield from batches


@dataclass(frozen=True, repr=False)
class _ShareRequest(Request):
    share: Share = field(kw_only=True)

    def _call(
        self, source: NativeSource, sink: _native.Sink, job: _native.Job
    ) -> tuple[str, BaseException | None]:
        return _native.read_share(source, sink, self.options, self.share, job)

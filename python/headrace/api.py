"""The commands, as functions."""

import os
from collections.abc import Mapping
from typing import Any

from headrace import _native
from headrace._options import OptionValues, option_values
from headrace._run import Request, result_or_raise
from headrace._watch import Watch
from headrace.errors import UsageError
from headrace.stream import Stream
from headrace.types import CheckReport, Location, Source, Status, Summary


def copy(
    source: Source | None = None,
    destination: Location | None = None,
    *,
    connection_parameters: Mapping[str, Any] | None = None,
    progress: bool | None = None,
    **options: object,
) -> Summary:
    """`headrace copy`, with its options as keywords. The source may also be a factory or a frame."""
    values = option_values(options)
    source, sink = _places(source, destination, values)
    return Request(source, values, connection_parameters, progress).run(sink)


def verify(
    source: Source | None = None,
    destination: Location | None = None,
    *,
    connection_parameters: Mapping[str, Any] | None = None,
    progress: bool | None = None,
    **options: object,
) -> Summary:
    """`headrace verify`. A difference raises an Error, whose `summary` describes it."""
    values = option_values(options)
    source, sink = _places(source, destination, values)
    return Request(source, values, connection_parameters, progress, _native.Command.VERIFY).run(sink)


def status(destination: Location, **options: object) -> Status:
    """`headrace status`. Where that exits with 1, this raises an Error, whose `status` lists the tables."""
    with Watch() as job:
        text, error = _native.status(_native.Sink(os.fsdecode(destination)), option_values(options), job)
    result: Status = result_or_raise(text, error, "status")
    return result


def check(location: Location, **options: object) -> CheckReport:
    """`headrace check`. Where that fails, this raises an Error, whose `report` has every step."""
    with Watch() as job:
        text, error = _native.check_location(os.fsdecode(location), option_values(options), job)
    report: CheckReport = result_or_raise(text, error, "report")
    return report


def read(
    source: Source,
    *,
    connection_parameters: Mapping[str, Any] | None = None,
    progress: bool | None = None,
    **options: object,
) -> Stream:
    """One table or query as an Arrow stream, with the reading options of `copy`."""
    values = option_values(options)
    _native.check(values)
    return Stream(Request(source, values, connection_parameters, progress))


def _places(
    source: Source | None, destination: Location | None, values: OptionValues
) -> tuple[Source, _native.Sink]:
    """The two ends of a run. One that is not given comes from the job that `config` names."""
    if (source is None or destination is None) and values.get("config"):
        job_source, job_destination = _native.places_of_job(values["config"][0])
        source = (job_source or None) if source is None else source
        destination = (job_destination or None) if destination is None else destination
    if source is None or destination is None:
        name = "source" if source is None else "destination"
        raise UsageError(f"there is no {name}; pass one, or a config whose file has `{name}:`")
    return source, _native.Sink(os.fsdecode(destination))

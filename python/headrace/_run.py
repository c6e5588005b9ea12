"""One run of the engine, from any source."""

import inspect
import json
import os
import traceback
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any

from headrace import _frames, _native
from headrace._connections import Connections
from headrace._options import OptionValues, option_values
from headrace._watch import Watch
from headrace.errors import Error, Notice
from headrace.types import Source, Summary

NativeSource = str | Connections | dict[str, _native.Frame]


def result_or_raise(text: str, error: BaseException | None, attribute: str) -> Any:
    """The engine's JSON. Raises its error instead, if there is one, with the JSON as that attribute."""
    result = json.loads(text)
    if isinstance(error, Error):
        setattr(error, attribute, result)
    if error:
        raise error
    return result


@dataclass(frozen=True, repr=False)
class Request:
    source: Source
    options: OptionValues
    connection_parameters: Mapping[str, Any] | None = None
    progress: bool | None = None
    command: _native.Command = _native.Command.COPY
    renames_as_snowpark: bool = False
    """Snowpark takes a custom schema by position from SQLite and from unknown drivers, and else by name."""

    def run(self, sink: _native.Sink, job: _native.Job | None = None) -> Summary:
        with Watch(self.progress, job) as job:
            if isinstance(self.source, str | os.PathLike):
                return self._run_on(os.fsdecode(self.source), sink, job)
            if _frames.has_frames(self.source):
                frames, options = _frames.frames_of(self.source, self.options, job)
                summary = replace(self, options=options)._run_on(frames, sink, job)
                for table in summary["tables"][:1]:
                    table["notices"] += _frames.notices_of(self.source)
                return summary
            with Connections(self.source, self.connection_parameters or {}, self.options) as connections:
                request = self
                if self.renames_as_snowpark and connections.server() in ("", "sqlite"):
                    request = replace(self, options=self.options | option_values({"rename_columns": True}))
                summary = request._run_on(connections, sink, job)
            for table in summary["tables"]:
                if table["ranges"] > 1 or len(summary["tables"]) > 1:
                    table["notices"] += connections.notices
            return summary

    def _run_on(self, source: NativeSource, sink: _native.Sink, job: _native.Job) -> Summary:
        text, error = self._call(source, sink, job)
        summary: Summary = result_or_raise(text, error, "summary")
        return summary

    def _call(
        self, source: NativeSource, sink: _native.Sink, job: _native.Job
    ) -> tuple[str, BaseException | None]:
        return _native.run(self.command, source, sink, self.options, job)


def warn_of_notices(summary: Summary) -> None:
    """Turns notices into warnings, for calls that return rows, where nobody would look at the summary."""
    warn_of(notice for table in summary["tables"] for notice in table["notices"])


def warn_of(notices: Iterable[str]) -> None:
    package = __file__.rpartition("/")[0]
    files = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(inspect.currentframe()))
    own_frames = len(list(takewhile(lambda file: file.startswith(package), files)))
    for notice in notices:
        warnings.warn(notice, Notice, stacklevel=own_frames + 1)

"""Runs the contenders of a case in turn, round after round, and measures each as a whole process."""

import enum
import os
import re
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from bench import check
from bench.server import Server
from bench.sources import Sources

SLOW_SECONDS = 10
HEADRACE = "Headrace"
BEST_PEER = "the best peer"


class Role(enum.Enum):
    HEADRACE = "headrace"
    PEER = "peer"
    FLOOR = "floor"


class Metric(enum.Enum):
    WALL = "Wall s"
    CLIENT_CPU = "Client CPU s"
    SERVER_CPU = "Server CPU s"
    MEMORY = "Peak MB"
    SIZE = "Output MB"
    FILES = "Files"
    STAGED = "Staged s"
    STATEMENTS = "Statements"


@dataclass(frozen=True)
class Contender:
    name: str
    role: Role
    command: Sequence[str]
    output: check.Output | None = None
    expected: check.Expected | None = None
    outrun: bool = False
    """Another peer of the case is known to be faster, so `--peers fastest` leaves this one out."""
    continues: bool = False
    """It works on what the contender before it wrote."""
    timed: bool = False
    """Only the wall time that it reports itself counts, in a line `timed: SECONDS` on standard error."""
    in_memory: bool = False
    """Its result is not a file, so it has no size."""
    measure: Callable[[], Mapping[Metric, float]] = dict
    """Further figures of the run that has just ended."""
    environment: Mapping[str, str] = field(default_factory=dict)
    judge: Callable[[], str] | None = None
    """Gives the verdict on a result that is no copy of a source in the output folder."""
    judged_each_run: bool = False
    """Otherwise only the first run is judged."""
    before: Callable[[], object] = lambda: None
    collect: Callable[[], object] = lambda: None
    """Brings into the output folder, for the check, what the first run left elsewhere."""
    server_cpu: Callable[[], float] | None = None
    """The seconds that its server has used, if that is not PostgreSQL."""


@dataclass(frozen=True)
class Target:
    """`metric` of `subject` is at most `limit`, or `limit` times that of the contender `against`."""

    metric: Metric
    limit: float
    against: str | None = BEST_PEER
    subject: str = HEADRACE


@dataclass(frozen=True)
class Case:
    title: str
    contenders: Sequence[Contender]
    targets: Sequence[Target] = ()


@dataclass
class Result:
    contender: Contender
    runs: list[dict[Metric, float]] = field(default_factory=list)
    written: dict[Metric, float] = field(default_factory=dict)
    verdict: str = ""
    failed: bool = False

    @property
    def figures(self) -> dict[Metric, float]:
        if self.failed:
            return {}
        medians = {metric: statistics.median(run[metric] for run in self.runs) for metric in self.runs[0]}
        return medians | self.written

    @property
    def slow_peer(self) -> bool:
        return self.contender.role is Role.PEER and any(run[Metric.WALL] > SLOW_SECONDS for run in self.runs)


@dataclass(frozen=True)
class Track:
    """Where cases are run. Every contender writes in the folder `output`."""

    server: Server
    sources: Sources
    output: Path
    cleanup: ExitStack
    """Closed when the case is over."""

    def rehearse(self, contenders: Sequence[Contender]) -> None:
        """Takes the checksums of the sources, which a race would otherwise stop for."""
        for contender in contenders:
            contender.before()
            if contender.expected:
                check.source_checksums(contender.expected, self.sources)

    def race(self, contenders: Sequence[Contender], rounds: int) -> list[Result]:
        results = [Result(contender) for contender in contenders]
        for _ in range(rounds):
            for result in results:
                if not result.failed and not result.slow_peer:
                    self._run(result)
        return results

    def profile(self, contender: Contender) -> str:
        """The functions that take the most CPU time in one run."""
        self._prepare(contender)
        with tempfile.NamedTemporaryFile() as samples:
            record = ["perf", "record", "--quiet", "--output", samples.name, "--", *contender.command]
            subprocess.run(
                record, env={**os.environ, **contender.environment}, capture_output=True, check=True
            )
            show = ["perf", "report", "--quiet", "--stdio", "--sort=dso,symbol", "--input", samples.name]
            lines = subprocess.run(show, capture_output=True, text=True, check=True).stdout.splitlines()
        return "\n".join(f"    {' '.join(line.split()).removesuffix(' - -')[:120]}" for line in lines[:15])

    def _prepare(self, contender: Contender) -> None:
        if not contender.continues:
            shutil.rmtree(self.output, ignore_errors=True)
            self.output.mkdir()
        contender.before()
        # Otherwise a contender that syncs its files would wait for the writes of those that do not.
        os.sync()

    def _run(self, result: Result) -> None:
        contender = result.contender
        self._prepare(contender)
        server_cpu = contender.server_cpu or self.server.cpu_seconds
        server_before = server_cpu()
        process = subprocess.run(
            [sys.executable, "-IS", Path(__file__).with_name("meter.py"), *contender.command],
            env={**os.environ, **contender.environment},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            check=True,
        )
        code, wall, cpu, memory = map(float, process.stdout.split())
        if code:
            result.failed = True
            result.verdict = f"failed: {_cause(int(code), process.stderr)}"
            return
        server = server_cpu() - server_before
        result.runs.append(
            {
                Metric.WALL: wall,
                Metric.CLIENT_CPU: cpu,
                Metric.SERVER_CPU: server,
                Metric.MEMORY: memory / 1e6,
                **contender.measure(),
            }
        )
        if contender.timed:
            result.runs[-1] = {Metric.WALL: float(re.findall(r"timed: ([\d.]+)", process.stderr)[-1])}
        judged_again = contender.judged_each_run and result.verdict == check.SAME
        if contender.judge and (len(result.runs) == 1 or judged_again):
            result.verdict = contender.judge()
        if len(result.runs) == 1 and contender.output and contender.expected:
            contender.collect()
            sizes = [path.stat().st_size for path in self.output.rglob("*") if self._holds_rows(path)]
            if not contender.in_memory:
                result.written = {Metric.SIZE: sum(sizes) / 1e6, Metric.FILES: len(sizes)}
            result.verdict = check.compare(contender.output, contender.expected, self.sources)

    def _holds_rows(self, path: Path) -> bool:
        hidden = any(part.startswith((".", "_")) for part in path.relative_to(self.output).parts)
        return path.is_file() and not hidden


def _cause(code: int, errors: str) -> str:
    if code < 0:
        return "out of time" if -code == signal.SIGALRM else signal.Signals(-code).name
    lines = errors.strip().splitlines() or [f"exit code {code}"]
    return next((line for line in reversed(lines) if "error" in line.lower()), lines[-1])[:200]

"""The cases of the Python package."""

import subprocess
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from bench import cases, clients, shapes
from bench.check import Expected
from bench.duck import literal
from bench.entrants import CORES, to_duckdb, to_parquet
from bench.race import HEADRACE, Case, Contender, Metric, Role, Target, Track


def dbapi(track: Track, rows: int, driver: str, speedup: int) -> Case:
    table = shapes.lineitem(rows)
    track.sources.postgres(table)
    source = str(track.sources.sqlite(table)) if driver == "sqlite3" else track.sources.url
    ours = to_duckdb(source, Expected(table), track.output)
    theirs = to_parquet(source, Expected(table), track.output)
    reading = {"driver": driver, "source": source, "table": table.name}
    files = "Headrace, into Parquet"
    contenders = [
        theirs.python(
            files, clients.headrace_factory_copy, Role.HEADRACE, folder=str(track.output), **reading
        ),
        ours.python(
            HEADRACE, clients.headrace_dbapi, Role.HEADRACE, warehouse=str(ours.destination), **reading
        ),
        theirs.python(
            "Rows, pandas, Parquet",
            clients.rows_through_pandas,
            Role.PEER,
            folder=str(track.output),
            **reading,
        ),
    ]
    title = f"read.dbapi on {driver}, saved as a DuckDB table: lineitem, {rows:,} rows"
    targets = [Target(Metric.WALL, 1 / speedup), Target(Metric.MEMORY, 300, None)]
    return Case(title, contenders, [*targets, *(replace(target, subject=files) for target in targets)])


def data_frame(track: Track, rows: int, library: str) -> Case:
    table = shapes.lineitem(rows)
    url, ranges = track.sources.url, track.sources.page_ranges(table, CORES)
    job = to_parquet(url, Expected(table), track.output)

    def checked(contender: Contender) -> Contender:
        """Runs once more, unmeasured, to save its frame."""
        saving = [*contender.command, track.output / "frame.parquet"]
        return replace(
            contender, in_memory=True, collect=partial(subprocess.run, saving, capture_output=True)
        )

    contenders = [
        job.python(
            HEADRACE, clients.headrace_frame, Role.HEADRACE, url=url, table=table.name, library=library
        ),
        job.python("ConnectorX", clients.connectorx_frame, url=url, queries=ranges, library=library),
    ]
    if library == "pandas":
        name = "ConnectorX through Arrow"
        contenders.append(job.python(name, clients.connectorx_arrow_frame, url=url, queries=ranges))
    title = f"headrace.read into {library}: lineitem, {rows:,} rows"
    return Case(title, [*map(checked, contenders)], [Target(Metric.WALL, 0.5)])


def from_frame(track: Track, rows: int, library: str, warehouse: bool) -> Case:
    table = shapes.lineitem(rows)
    path = track.sources.file(table, "parquet")
    job = (to_duckdb if warehouse else to_parquet)(path, Expected(table), track.output)
    if warehouse:
        script = (
            f"ATTACH {literal(job.destination)} AS output; CREATE TABLE output.{table.name} AS FROM frame"
        )
    else:
        script = f"COPY frame TO {literal(track.output / 'rows')} ({cases.DUCKDB_PLAIN})"
    frame = {"path": str(path), "library": library}
    place = {"destination": str(job.destination) + ("" if warehouse else "/"), "table": table.name}
    contenders = [
        job.python(HEADRACE, clients.headrace_from_frame, Role.HEADRACE, **frame, **place),
        job.python("DuckDB", clients.duckdb_from_frame, Role.PEER, script=script, **frame),
    ]
    title = f"A {library} frame to {'DuckDB' if warehouse else 'Parquet'}: lineitem, {rows:,} rows"
    return Case(title, [replace(each, timed=True) for each in contenders], [Target(Metric.WALL, 1)])


CASES: dict[str, Callable[[Track, int], Case]] = {
    "python-psycopg2": partial(dbapi, driver="psycopg2", speedup=10),
    "python-psycopg3": partial(dbapi, driver="psycopg", speedup=10),
    "python-sqlite3": partial(dbapi, driver="sqlite3", speedup=2),
    "python-pandas": partial(data_frame, library="pandas"),
    "python-polars": partial(data_frame, library="polars"),
    **{
        f"from-{library}-{place}": partial(from_frame, library=library, warehouse=place == "duckdb")
        for library in ("pandas", "polars")
        for place in ("parquet", "duckdb")
    },
}

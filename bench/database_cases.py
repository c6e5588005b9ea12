"""The cases that write to PostgreSQL and MySQL. Every entrant ends with the same table and primary key.

An entrant that makes no such table or no key by itself is timed together with the statements that do.
"""

import shlex
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from support.paths import ENV

from bench import clients, mysql_cases, shapes
from bench.check import Expected, Output
from bench.duck import literal
from bench.entrants import CORES, Job
from bench.race import Case, Contender, Metric, Role, Target, Track
from bench.receivers import MySql, Postgres, Receiver, entered
from bench.shapes import Table

MEMORY = Target(Metric.MEMORY, 200, against=None)
SAME_KIND_TARGETS = (Target(Metric.WALL, 0.9), Target(Metric.CLIENT_CPU, 1), MEMORY)
OTHER_KIND_TARGETS = (Target(Metric.CLIENT_CPU, 0.5), MEMORY)
WITHOUT_INFILE = "Headrace, local_infile off"


def job_for(track: Track, source: object, expected: Expected) -> Job:
    """A receiver judges the result, so the job has no output of its own."""
    return Job(str(source), expected, track.output, Output(""))


def columns_of(table: Table) -> str:
    return ", ".join(f"{column.name} {column.declared}" for column in table.columns)


def shell(*steps: str) -> list[str]:
    return ["bash", "-o", "pipefail", "-c", " && ".join(steps)]


def run(contender: Contender) -> None:
    subprocess.run(contender.command, check=True, capture_output=True)


def with_key(receiver: Postgres, table: Table, contender: Contender) -> Contender:
    add = receiver.psql(f"ALTER TABLE {table.name} ADD PRIMARY KEY ({table.key})")
    return replace(contender, command=shell(shlex.join(contender.command), add))


def with_table(receiver: Postgres, table: Table, contender: Contender) -> Contender:
    """For an entrant that only adds rows. The key is built after them, which is the faster way."""
    make = receiver.psql(
        f"DROP TABLE IF EXISTS {table.name}; CREATE TABLE {table.name} ({columns_of(table)})"
    )
    return with_key(receiver, table, replace(contender, command=shell(make, shlex.join(contender.command))))


def duckdb(job: Job, receiver: Receiver, parts: Sequence[str], setup: str, extension: str = "") -> Contender:
    """Inserts each part through a connection of its own. `extension` is the one that reads them."""
    return job.python(
        "DuckDB",
        clients.duckdb,
        extensions=sorted({receiver.extension, extension} - {""}),
        setup=f"{receiver.attachment()}; {setup}",
        scripts=[f"INSERT INTO output.{job.expected.table.name} {part}" for part in parts],
    )


def apitap(job: Job, receiver: Receiver, **options: str) -> Contender:
    place = {"url": job.source, "table": job.expected.table.name, "destination": receiver.url}
    return job.python("apitap", clients.apitap_transfer, Role.PEER, **place, **options)


def adbc(job: Job, receiver: Postgres, reader: str, parts: Sequence[object]) -> Contender:
    """`reader` is one of `clients.ADBC_READERS`."""
    place = {"source": job.source, "destination": receiver.url, "table": job.expected.table.name}
    return job.python("ADBC", clients.adbc_ingest, Role.PEER, reader=reader, parts=parts, **place)


def postgres_parts(track: Track, table: Table) -> tuple[list[str], str]:
    """For `duckdb`: a part for each core, and the statement that they need."""
    ranges = track.sources.page_ranges(table, CORES)
    attach = f"ATTACH {literal(track.sources.url)} AS source (TYPE postgres, READ_ONLY)"
    return [f"FROM postgres_query(source, {literal(query)})" for query in ranges], attach


def key_ranges(table: Table, rows: str) -> list[str]:
    """A part of lineitem for each core. Its order keys reach about as far as its number of rows."""
    step = table.rows // CORES
    return [
        f"FROM {rows} WHERE l_orderkey >= {core * step}"
        + (f" AND l_orderkey < {(core + 1) * step}" if core < CORES - 1 else "")
        for core in range(CORES)
    ]


def floor(track: Track, receiver: Postgres, expected: Expected) -> Contender:
    """The receiving server alone: it loads files of binary COPY side by side, and builds the key."""
    table, loads = expected.table, []
    for number, query in enumerate(track.sources.page_ranges(table, CORES)):
        path = literal(receiver.server.folder / f"{number}.copy")
        track.sources.database.execute(f"COPY ({query}) TO {path} (FORMAT binary)")
        loads.append(receiver.psql(f"COPY {table.name} FROM {path} (FORMAT binary)"))
    command = shell(" & ".join([*loads, "wait"]))
    return with_table(receiver, table, Contender("Floor", Role.FLOOR, command, expected=expected))


def from_postgres(track: Track, rows: int, replaces: bool) -> Case:
    table, receiver = shapes.lineitem(rows // 3), Postgres(track)
    job = job_for(track, track.sources.url, Expected(table, own_types=True))
    least = floor(track, receiver, job.expected)
    dump = [str(ENV / "bin/pg_dump"), "--clean", "--if-exists", f"--table={table.name}", job.source]
    contenders = [
        job.headrace(*(["--mode", "replace"] if replaces else []), to=receiver.url),
        # apitap keeps the key of a table that it replaces.
        apitap(job, receiver) if replaces else with_key(receiver, table, apitap(job, receiver)),
        with_table(receiver, table, duckdb(job, receiver, *postgres_parts(track, table))),
        with_table(receiver, table, adbc(job, receiver, "postgres", track.sources.page_ranges(table, CORES))),
        Contender(
            "pg_dump | psql",
            Role.PEER,
            shell(f"{shlex.join(dump)} | {receiver.psql()}"),
            expected=job.expected,
        ),
        least,
    ]
    if replaces:
        contenders = [replace(contender, before=partial(run, least)) for contender in contenders]
    title = f"PostgreSQL to PostgreSQL, {'replacing a' if replaces else 'a new'} table"
    return Case(
        f"{title}: lineitem, {table.rows:,} rows",
        [entered(track, receiver, contender, track.server.cpu_seconds) for contender in contenders],
        SAME_KIND_TARGETS,
    )


def from_mysql(track: Track, rows: int) -> Case:
    table, receiver = shapes.lineitem(rows // 6), Postgres(track)
    server = mysql_cases.serving(track, table)
    job = job_for(track, f"{server.bench.url}?ssl-mode=disabled", Expected(table))
    parts = [f"FROM mysql_query('source', {literal(query)})" for query in server.key_ranges(table, CORES)]
    contenders = [
        job.headrace(to=receiver.url),
        with_key(receiver, table, apitap(job, receiver)),
        with_table(receiver, table, duckdb(job, receiver, parts, server.attachment(), "mysql")),
    ]
    return Case(
        f"MySQL to PostgreSQL: lineitem, {table.rows:,} rows",
        [entered(track, receiver, contender, server.cpu_seconds) for contender in contenders],
        OTHER_KIND_TARGETS,
    )


def from_file(track: Track, rows: int, kind: str) -> Case:
    """The file has no key, so Headrace too is timed with the statement that adds it."""
    table, receiver = shapes.lineitem(rows // 3), Postgres(track)
    if kind == "Parquet":
        path = track.sources.file(table, "parquet")
        parts, setup = key_ranges(table, literal(path)), ""
        shares: Sequence[object] = [(core, CORES) for core in range(CORES)]
    else:
        path = track.sources.duckdb(table)
        parts, setup = (
            key_ranges(table, f"source.{table.name}"),
            f"ATTACH {literal(path)} AS source (READ_ONLY)",
        )
        shares = key_ranges(table, table.name)
    job = job_for(track, path, Expected(table))
    contenders = [
        with_key(receiver, table, job.headrace(to=receiver.url)),
        with_table(receiver, table, duckdb(job, receiver, parts, setup)),
        with_table(receiver, table, adbc(job, receiver, kind.lower(), shares)),
    ]
    return Case(
        f"{kind} to PostgreSQL: lineitem, {table.rows:,} rows",
        [entered(track, receiver, contender) for contender in contenders],
        OTHER_KIND_TARGETS,
    )


def into_mysql(track: Track, rows: int) -> Case:
    """InnoDB keeps rows in their key, so DuckDB's table has it from the start."""
    table, receiver = shapes.lineitem(rows // 12), MySql(track)
    job = job_for(track, track.sources.url, Expected(table))
    parts, attach = postgres_parts(track, table)
    create = literal(f"CREATE TABLE {table.name} ({columns_of(table)}, PRIMARY KEY ({table.key}))")
    setup = f"{attach}; CALL mysql_execute('output', {create}); CALL mysql_clear_cache()"
    contenders = [
        replace(contender, before=partial(receiver.allow_local_infile, contender.name != WITHOUT_INFILE))
        for contender in (
            job.headrace(to=receiver.url),
            job.headrace(to=receiver.url, name=WITHOUT_INFILE),
            apitap(job, receiver),
            duckdb(job, receiver, parts, setup, "postgres"),
        )
    ]
    return Case(
        f"PostgreSQL to MySQL: lineitem, {table.rows:,} rows",
        [entered(track, receiver, contender, track.server.cpu_seconds) for contender in contenders],
        [*OTHER_KIND_TARGETS, *(replace(target, subject=WITHOUT_INFILE) for target in OTHER_KIND_TARGETS)],
    )


def nightly(track: Track, rows: int) -> Case:
    """apitap's merge needs a cursor and sees no deletions, so it gets an indexed one, and only updates."""
    table, receiver, sources = shapes.changing(rows // 3), Postgres(track), track.sources
    sources.postgres(table)
    job = job_for(track, sources.url, Expected(table, version="1% updated", own_types=True))

    def after_first_night(contender: Contender) -> Contender:
        def prepare() -> None:
            sources.undo_change(table)
            run(contender)
            receiver.database.execute(f"VACUUM ANALYZE {table.name}")
            sources.update(table, 1)

        return entered(track, receiver, replace(contender, before=prepare), track.server.cpu_seconds)

    contenders = [
        job.headrace("--mode", "sync", to=receiver.url),
        apitap(job, receiver, mode="merge", cursor=table.index),
    ]
    title = "A sync without a cursor, and apitap's merge with one, into PostgreSQL"
    return Case(
        f"{title}: 1% of {table.rows:,} rows updated", [*map(after_first_night, contenders)], [MEMORY]
    )


CASES: dict[str, Callable[[Track, int], Case]] = {
    "into-postgres": partial(from_postgres, replaces=False),
    "into-postgres-replace": partial(from_postgres, replaces=True),
    "into-postgres-from-mysql": from_mysql,
    "into-postgres-from-parquet": partial(from_file, kind="Parquet"),
    "into-postgres-from-duckdb": partial(from_file, kind="DuckDB"),
    "into-mysql": into_mysql,
    "into-postgres-sync": nightly,
}

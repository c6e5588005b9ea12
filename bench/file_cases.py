"""The cases that read files. Each peer finds the types by itself, as Headrace does, but from a sample."""

from collections.abc import Callable
from functools import partial

from bench import cases, clients, shapes
from bench.check import Expected
from bench.duck import literal
from bench.entrants import to_duckdb, to_parquet
from bench.race import Case, Metric, Target, Track

FORMATS = {
    "csv": "CSV",
    "csv.gz": "gzip CSV",
    "jsonl": "JSON Lines",
    "json": "A JSON array",
    "parquet": "Parquet",
}


def from_file(track: Track, rows: int, suffix: str, warehouse: bool) -> Case:
    table = shapes.lineitem(rows // 3)
    path = track.sources.file(table, suffix)
    job = (to_duckdb if warehouse else to_parquet)(path, Expected(table), track.output)
    if warehouse:
        script = f"ATTACH {literal(job.destination)} AS output; CREATE TABLE output.{table.name} AS FROM "
        script += literal(path)
    else:
        script = f"COPY (FROM {literal(path)}) TO {literal(track.output / 'rows')} ({cases.DUCKDB_PLAIN})"
    peer = job.python("DuckDB", clients.duckdb, extensions=[], setup="", scripts=[script])
    title = f"{FORMATS[suffix]} to {'DuckDB' if warehouse else 'Parquet'}: lineitem, {table.rows:,} rows"
    return Case(title, [job.headrace(), peer], [Target(Metric.WALL, 1)])


CASES: dict[str, Callable[[Track, int], Case]] = {
    f"from-{suffix.replace('.', '-')}-{place}": partial(from_file, suffix=suffix, warehouse=place == "duckdb")
    for suffix in FORMATS
    for place in ("parquet", "duckdb")
}

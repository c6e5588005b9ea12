"""The cases that read MySQL. Outputs are checked against the same rows in PostgreSQL."""

import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from support.mysql import PASSWORD, USER, Database, MySqlServer

from bench import clients, duck, shapes
from bench.check import Expected
from bench.entrants import CORES, DUCKDB_PARQUET, to_duckdb, to_parquet
from bench.race import HEADRACE, Case, Contender, Metric, Role, Target, Track
from bench.shapes import Table

DATABASE = "bench"
# MySQL's name for a type, and the DuckDB type whose text it loads, where they are not PostgreSQL's.
TYPES = {
    "timestamptz": ("DATETIME(6)", "TIMESTAMP"),
    "json": ("LONGTEXT", "VARCHAR"),  # MySQL's JSON would reorder the keys.
    "uuid": ("CHAR(36)", "UUID"),
    "numeric": ("DECIMAL(38,10)", "DECIMAL(38,10)"),
    "status": (f"ENUM{shapes.STATUSES}", "VARCHAR"),
    "boolean": ("BOOLEAN", "INTEGER"),
}
SHAPE_TARGETS = (Target(Metric.CLIENT_CPU, 0.5), Target(Metric.SIZE, 1.1), Target(Metric.WALL, 1))
LINEITEM_TARGETS = (
    *SHAPE_TARGETS,
    Target(Metric.WALL, 0.5, "ConnectorX + pyarrow"),
    Target(Metric.CLIENT_CPU, 0.33, "ConnectorX + pyarrow"),
    Target(Metric.MEMORY, 200, None),
)


class Server(MySqlServer):  # type: ignore[misc]
    """With data that outlives it, all of which fits in its memory."""

    def __init__(self, folder: Path) -> None:
        sizes = ["--innodb-buffer-pool-size=2G", "--innodb-redo-log-capacity=1G"]
        super().__init__(*sizes, f"--secure-file-priv={folder}", data=folder / "mysql")
        self._files = folder
        self.admin.execute(f"CREATE DATABASE IF NOT EXISTS {DATABASE}")
        self.bench = Database(self, DATABASE)

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def login(self, database: str) -> str:
        """As DuckDB takes it, without TLS."""
        account = f"user={USER} password={PASSWORD}"
        return f"host=127.0.0.1 port={self.port} {account} database={database} ssl_mode=disabled"

    def attachment(self) -> str:
        """The statement that makes it DuckDB's `source`."""
        return f"ATTACH {duck.literal(self.login(DATABASE))} AS source (TYPE mysql, READ_ONLY)"

    def load(self, table: Table) -> None:
        """Makes the table on first use, and brings it into memory."""
        if not self.bench.rows(f"SHOW TABLES LIKE '{table.name}'"):
            self._generate(table)
        self.bench.rows(f"SELECT COUNT(*) FROM {table.name}")

    def _generate(self, table: Table) -> None:
        print(f"Generating {table.name} in MySQL", file=sys.stderr)
        path = self._files / f"{table.name}.csv"
        types = {
            column: TYPES.get(column.declared, (column.declared, column.exact)) for column in table.columns
        }
        values = ", ".join(
            f"({column.value})::{held} AS {column.name}" for column, (_, held) in types.items()
        )
        with duck.connect() as connection:
            connection.execute(f"SET TimeZone = 'UTC'; {shapes.MACROS}")
            rows = f"SELECT {values} FROM range({table.rows}) AS numbers(i)"
            options = r"HEADER false, DELIMITER '\t', QUOTE '', NULLSTR '\N'"
            connection.execute(f"COPY ({rows}) TO {duck.literal(path)} ({options})")
        columns = ", ".join(f"{column.name} {declared}" for column, (declared, _) in types.items())
        self.bench.execute(f"""
            DROP TABLE IF EXISTS draft; CREATE TABLE draft ({columns}, PRIMARY KEY ({table.key}));
            LOAD DATA INFILE {duck.literal(path)} INTO TABLE draft;
            ANALYZE TABLE draft; RENAME TABLE draft TO {table.name}""")
        path.unlink()

    def key_ranges(self, table: Table, count: int) -> list[str]:
        """Queries that read equal spans of the key's first column."""
        key = table.key.partition(",")[0]
        ((low, high),) = self.bench.rows(f"SELECT MIN({key}), MAX({key}) FROM {table.name}")
        step = (high - low) // count + 1
        return [
            f"SELECT * FROM {table.name} WHERE {key} >= {first} AND {key} < {first + step}"
            for first in range(low, high + 1, step)
        ]


def serving(track: Track, table: Table) -> Server:
    server: Server = track.cleanup.enter_context(Server(track.sources.folder))
    server.load(table)
    return server


def metered(server: Server, *contenders: Contender) -> list[Contender]:
    return [replace(contender, server_cpu=server.cpu_seconds) for contender in contenders]


def parquet(track: Track, table: Table, targets: Sequence[Target] = SHAPE_TARGETS) -> Case:
    """All run without TLS, which is ConnectorX's default, but for one more run of Headrace."""
    server = serving(track, table)
    job = to_parquet(server.bench.url, Expected(table), track.output)
    plain = replace(job, source=f"{job.source}?ssl-mode=disabled")
    ranges = server.key_ranges(table, CORES)
    duckdb = job.python(
        "DuckDB",
        clients.duckdb,
        extensions=["mysql"],
        setup=server.attachment(),
        scripts=[
            f"COPY (FROM mysql_query('source', {duck.literal(query)})) "
            f"TO {duck.literal(track.output / f'{number}.parquet')} ({DUCKDB_PARQUET})"
            for number, query in enumerate(ranges)
        ],
    )
    ours = [plain.headrace(), job.headrace(name="Headrace, with TLS")]
    contenders = metered(server, *ours, job.connectorx(ranges), duckdb, plain.apitap())
    return Case(f"MySQL to Parquet: {table.shape}, {table.rows:,} rows", contenders, targets)


def without_arrays(table: Table) -> Table:
    columns = tuple(column for column in table.columns if not column.declared.endswith("[]"))
    repeating = tuple(name for name in table.repeating if "." not in name)
    return replace(table, shape=f"{table.shape}_flat", columns=columns, repeating=repeating)


def warehouse(track: Track, rows: int) -> Case:
    table = shapes.lineitem(rows // 6)
    server = serving(track, table)
    job = to_duckdb(f"{server.bench.url}?ssl-mode=disabled", Expected(table), track.output)
    name = f"output.{table.name}"
    setup = f"ATTACH {duck.literal(job.destination)} AS output; {server.attachment()}"
    duckdb = job.python(
        "DuckDB",
        clients.duckdb,
        extensions=["mysql"],
        setup=f"{setup}; CREATE TABLE {name} AS FROM source.{table.name} LIMIT 0",
        scripts=[
            f"INSERT INTO {name} FROM mysql_query('source', {duck.literal(query)})"
            for query in server.key_ranges(table, CORES)
        ],
    )
    title = f"MySQL to DuckDB: lineitem, {table.rows:,} rows"
    return Case(title, metered(server, job.headrace(), duckdb), [Target(Metric.WALL, 1)])


def factory(track: Track, rows: int) -> Case:
    table = shapes.lineitem(rows)
    server = serving(track, table)
    job = to_parquet(server.bench.url, Expected(table), track.output)
    login = {
        "host": "127.0.0.1",
        "port": server.port,
        "user": USER,
        "password": PASSWORD,
        "database": DATABASE,
    }
    reading = {"login": login, "table": table.name, "folder": str(track.output)}
    contenders = metered(
        server,
        job.python(HEADRACE, clients.headrace_pymysql, Role.HEADRACE, **reading),
        job.python("Rows, pandas, Parquet", clients.pymysql_through_pandas, Role.PEER, **reading),
    )
    title = f"A PyMySQL factory to Parquet: lineitem, {rows:,} rows"
    return Case(title, contenders, [Target(Metric.WALL, 0.1), Target(Metric.MEMORY, 300, None)])


CASES: dict[str, Callable[[Track, int], Case]] = {
    "mysql": lambda track, rows: parquet(track, shapes.lineitem(rows), LINEITEM_TARGETS),
    "mysql-narrow": lambda track, rows: parquet(track, shapes.narrow(rows)),
    "mysql-wide": lambda track, rows: parquet(track, shapes.wide(rows // 30)),
    "mysql-text": lambda track, rows: parquet(track, shapes.text_heavy(rows // 30)),
    "mysql-mixed": lambda track, rows: parquet(track, without_arrays(shapes.mixed(rows // 3))),
    "mysql-skewed": lambda track, rows: parquet(track, shapes.skewed(rows // 3)),
    "mysql-small": lambda track, _: parquet(track, shapes.lineitem(1000), [Target(Metric.WALL, 0.5)]),
    "mysql-duckdb": warehouse,
    "python-pymysql": factory,
}

"""Every type with its edge values, into both kinds of destination."""

import math
import random
import struct
import uuid
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import command
from support.postgres_types import TYPED, UNFIT, USER_TYPES, create, literal


@pytest.fixture(params=["parquet", "duckdb"])
def load(request, postgres, tmp_path):
    """Copies every table. Returns the summary, and a DuckDB connection in which they have their names."""

    def run(*arguments):
        target = f"{tmp_path}/lake/" if request.param == "parquet" else tmp_path / "warehouse.duckdb"
        summary = command.copy(
            postgres.url, target, "--table", "public.*", *arguments, env={"TZ": "America/New_York"}
        )
        if request.param == "duckdb":
            return summary, duckdb.connect(target, read_only=True)
        duck = duckdb.connect()
        for name in {path.parent.name for path in (tmp_path / "lake").glob("[!._]*/*.parquet")}:
            duck.execute(f"CREATE VIEW {name} AS FROM '{target}{name}/*.parquet'")
        return summary, duck

    run.destination = request.param
    return run


def column(duck, table, expression="v"):
    return [value for (value,) in duck.sql(f"SELECT {expression} FROM {table} ORDER BY i").fetchall()]


def test_every_type_arrives_exactly_whatever_the_servers_settings(postgres, load):
    script = USER_TYPES
    for n, (kind, _, values) in enumerate(TYPED):
        script += create(f"t{n}", kind, [v if isinstance(v, str) else v[0] for v in values] + [None])
    for setting in ("DateStyle = German", "extra_float_digits = -5", "client_encoding = LATIN1"):
        script += f"ALTER DATABASE {postgres.name} SET {setting};"
    postgres.execute(script)

    summary, duck = load()

    assert command.notices_about_values(summary) == ""
    for n, (kind, duck_type, values) in enumerate(TYPED):
        expressions = [literal(v) if isinstance(v, str) else v[1] for v in values] + ["NULL"]
        expected = duck.sql(
            "SELECT " + ", ".join(f"({e})::{duck_type}::VARCHAR" for e in expressions)
        ).fetchone()
        assert column(duck, f"t{n}", "typeof(v)")[0] == duck_type, kind
        assert column(duck, f"t{n}", "v::VARCHAR") == list(expected), kind


def test_a_value_that_does_not_fit_makes_its_column_the_servers_text(postgres, load):
    postgres.execute("".join(create(f"t{n}", kind, [*texts, None]) for n, (kind, texts) in enumerate(UNFIT)))
    summary, duck = load()
    assert all(table["notices"] for table in summary["tables"])
    for n, (_, texts) in enumerate(UNFIT):
        assert column(duck, f"t{n}") == [*texts, None]


@pytest.mark.parametrize(
    ("value", "shown"),
    [
        ("'NaN'::numeric(8,3)", "NaN"),
        ("-1e-50::numeric", "-0.00000000000000000"),
        ("'294276-12-31 23:59:59.999999'::timestamp", "294276-12-31 23:59:59.999999"),
        ("'{{1},{2}}'::int[]", "[1:2][1:1]"),
    ],
)
def test_an_unfit_value_can_be_refused_or_counted(postgres, copy, value, shown):
    query = ("--query", f"SELECT {value} AS odd_one")
    error = copy.error(postgres.url, *query, "--on-unfit", "error")
    assert "odd_one" in error
    assert shown in error
    nulled = copy(postgres.url, *query, "--on-unfit", "null")
    assert nulled.values("odd_one") == [None]
    assert "odd_one" in nulled.notices()


def test_infinity_stays_infinity_or_becomes_its_text(postgres, load):
    kinds = ("date", "timestamp", "timestamptz")
    postgres.execute("".join(create(f"t_{kind}", kind, ["-infinity", "infinity"]) for kind in kinds))
    _, duck = load()
    for kind in kinds:
        assert column(duck, f"t_{kind}", "v::VARCHAR") == ["-infinity", "infinity"]
        assert (column(duck, f"t_{kind}", "typeof(v)")[0] == "VARCHAR") == (load.destination == "parquet")


def test_months_days_and_microseconds_of_an_interval_stay_apart(postgres, load):
    postgres.execute(create("t", "interval", ["14 mons -3 days 0.000007 sec"]))
    _, duck = load()
    expected = {
        "parquet": "{'months': 14, 'days': -3, 'microseconds': 7}",
        "duckdb": "1 year 2 months -3 days 00:00:00.000007",
    }
    assert column(duck, "t", "v::VARCHAR") == [expected[load.destination]]


def test_a_far_future_row_among_many_loses_nothing(postgres, copy):
    postgres.execute(
        "CREATE TABLE t AS SELECT CASE g WHEN 50000 THEN '20231-05-01 00:00+00' ELSE now() END AS ts "
        "FROM generate_series(1, 100001) g"
    )
    micros = copy(postgres.url, "--table", "t").table()["ts"].cast(pa.int64()).to_pylist()
    assert len(micros) == 100_001
    assert max(micros) == postgres.rows("SELECT extract(epoch FROM max(ts)) * 1000000 FROM t")[0][0]


def test_a_query_keeps_the_declared_types_of_its_columns(postgres, copy):
    postgres.execute(
        USER_TYPES + "CREATE TABLE t (a int[][], g grid, p nested_price, m mood);"
        "INSERT INTO t VALUES ('{{1,2}}', '{{3}}', 1.5, 'hi')"
    )
    table = copy(postgres.url, "--query", "SELECT *, ROW(NULL, NULL) AS r, NULL AS n FROM t").table()
    assert table.to_pylist() == [
        {"a": [[1, 2]], "g": [[3]], "p": Decimal("1.50"), "m": "hi", "r": "(,)", "n": None}
    ]
    assert (table.schema.field("p").type.precision, table.schema.field("p").type.scale) == (6, 2)


def test_random_values_survive(postgres, load):
    rng = random.Random(7)

    def decimal(precision, scale):
        digits = rng.randrange(10 ** rng.randint(1, precision))
        digits -= digits % 10 ** rng.choice([0, 0, rng.randrange(precision)])
        return Decimal(f"{rng.choice('+-')}{digits}e-{scale}")

    def double():
        (value,) = struct.unpack("d", rng.randbytes(8))
        return 0.0 if math.isnan(value) else value

    makers = {
        "bigint": lambda: rng.randrange(-(2**63), 2**63),
        "float8": double,
        "text": lambda: "".join(rng.choices("ab\\'\"\n é€😀", k=rng.randrange(90))),
        "bytea": lambda: rng.randbytes(rng.randrange(90)),
        "uuid": lambda: uuid.UUID(bytes=rng.randbytes(16)),
        "numeric": lambda: decimal(18, rng.randrange(19)),
        "int[]": lambda: [rng.choice([None, rng.randrange(99)]) for _ in range(rng.choice([0, 3, 3, 3, 40]))],
    }
    for shape in [(1, 0), (9, 3), (15, 2), (16, 5), (17, 17), (18, 1), (18, 4), (19, 6), (30, 19), (38, 11)]:
        makers[f"numeric{shape}"] = lambda shape=shape: decimal(*shape)
    rows = [(i, *(None if rng.random() < 0.1 else make() for make in makers.values())) for i in range(3000)]
    postgres.execute(f"CREATE TABLE t (i int, {', '.join(f'c{n} {kind}' for n, kind in enumerate(makers))})")
    with postgres.connect() as connection, connection.cursor().copy("COPY t FROM STDIN") as writer:
        for row in rows:
            writer.write_row(row)

    _, duck = load("--fetch-size", "700")

    assert duck.sql("FROM t ORDER BY i").fetchall() == rows


@pytest.mark.parametrize(
    ("encoding", "stored", "expected"),
    [
        ("LATIN1", "M\\374ller", "Müller"),
        ("SQL_ASCII", "M\\303\\274ller", "Müller"),
        ("SQL_ASCII", "M\\374", b"M\xfc"),
    ],
)
def test_other_encodings_give_utf8_or_the_bytes(postgres_server, tmp_path, encoding, stored, expected):
    database = postgres_server.create_database(options=f"TEMPLATE template0 ENCODING {encoding}")
    database.execute(f"CREATE TABLE t AS SELECT E'{stored}'::text AS s")
    command.copy(database.url, tmp_path / "t.parquet", "--table", "t")
    assert pq.read_table(tmp_path / "t.parquet")["s"].to_pylist() == [expected]

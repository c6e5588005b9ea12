import json
import subprocess
from pathlib import Path

import duckdb
import pyarrow.parquet as pq
import pytest
from support.command import copy
from support.geometry import GRID, geo_entry, point, write_geoparquet
from support.readers import READERS, rows_of
from support.spark import spark_prefix, spark_variables

from connectors.files import hard_values

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]

HERE = Path(__file__).parent
ROWS = r"""
    CREATE TABLE t AS SELECT i AS id, i % 3 = 0 AS flag, nullif(i % 200 - 100, 0)::TINYINT AS tiny,
        (i // 50) / 3 AS double, (i / 8 - 500)::DECIMAL(9,3) AS d9,
        (hash(i) % 10000000)::DECIMAL(15,2) AS d15,
        hash(i)::DECIMAL(38,10) AS d38, md5(i::TEXT) AS digest,
        ['', 'NULL', NULL, ' é ', 'a,"b"\', 'x' || chr(10) || 'y'][i % 6 + 1] AS word,
        make_timestamp(i * 1000003) AS wall, make_timestamptz(i * 1000003) AS instant,
        CASE WHEN i % 4 > 0 THEN [i, NULL][:i % 3] END AS list,
        {'n': i, 'tags': [['a'], [], NULL]} AS record,
        MAP {'k': i} AS map, ('{"a":  ' || i || '}')::JSON AS doc, md5(i::TEXT)::UUID AS uuid,
        TIME '00:00:01' AS clock, INTERVAL '1 month 2 days 3 microseconds' AS span,
        DATE '2024-01-01' + (i % 2)::INT AS day,
        [NULL, 'NULL', '007', 'a/b:c%41 é', 'x'][i % 5 + 1] AS code
    FROM range(30000) AS numbers(i)"""
FLAT = "id, flag, tiny, double, d9, d15, d38, digest, word, wall, instant, doc, day, code"
NESTED = f"{FLAT}, list, record, map"


def in_spark(scripts, folder):
    prefix = spark_prefix()
    env = spark_variables(prefix)
    command = [prefix / "bin/python", HERE / "spark_session.py", folder]
    subprocess.run(command, input=json.dumps(scripts), text=True, cwd=folder, env=env, check=True)


def test_spark_reads_what_its_statements_register(source, lake, tmp_path):
    source.run(ROWS)
    cases = {
        "parquet": (NESTED, []),
        "csv": (FLAT, ["--compression", "gzip", "--delimiter", "tab"]),
        "jsonl": (NESTED, ["--compression", "gzip"]),
    }
    scripts = {}
    for kind, (columns, options) in cases.items():
        layout = ["--partition-by", "day,code", "--format", kind, "--ddl", "spark", *options]
        [table] = copy(source, f"{lake}/", "--table", "t", "--into", f"in_{kind}", *layout)["tables"]
        scripts[kind] = f"{table['ddl']}SELECT {columns} FROM in_{kind}"
    # A table that was made without --ddl keeps its types.
    copy(source, f"{lake}/", "--table", "t", "--into", "kept", "--where", "false")
    again = ["--into", "kept", "--mode", "append", "--where", "id = 1", "--ddl", "spark"]
    [table] = copy(source, f"{lake}/", "--table", "t", *again)["tables"]
    scripts["others"] = f"{table['ddl']}SELECT id, hex(uuid), clock, span.days FROM kept"
    copy(source, f"{lake}/", "--table", "t", "--select", NESTED)
    scripts["plain"] = f"SELECT * FROM parquet.`{lake}/t`"

    in_spark(scripts, tmp_path)

    for name, (columns, _) in (cases | {"plain": (NESTED, [])}).items():
        read = f"FROM '{tmp_path}/{name}/*.parquet'"
        assert source.run(f"SELECT count(*) {read}") == [(30_000,)], name
        assert source.run(f"SELECT id FROM (SELECT {columns} FROM t EXCEPT ALL {read}) LIMIT 3") == [], name
    assert source.run(f"FROM '{tmp_path}/others/*.parquet'") == [
        (1, "C4CA4238A0B923820DCC509A6F75849B", 10**6, 2)
    ]


def test_every_reader_gets_every_value_by_the_plain_path(source, lake, tmp_path):
    source.run(hard_values.TABLE)
    by = ["--partition-by", ",".join(hard_values.PARTITIONS)]
    tables = {
        "plain": ["--compatible"],
        "increments": ["--compatible", "--mode", "append", "--cursor", "id"],
        "synced": ["--compatible", "--mode", "sync"],
        "parted": ["--ddl", "spark", *by],
        "empty": ["--compatible", "--where", "false", *by],
    }
    scripts = {name: f"SELECT * FROM parquet.`{lake}/{name}`" for name in tables}
    for name, options in tables.items():
        [table] = copy(source, f"{lake}/", "--table", "t", "--into", name, *options)["tables"]
        if "--ddl" in options:
            scripts["registered"] = f"{table['ddl']}SELECT * FROM {name}"
    for kind, reader in [("csv", "csv"), ("jsonl", "json")]:
        copy(source, f"{lake}/", "--table", "t", "--into", kind, "--select", "id", "--format", kind)
        scripts[kind] = f"SELECT count(*) AS n FROM {reader}.`{lake}/{kind}`"
    # Text shows the days that Spark sees, whatever numbers it writes for them.
    scripts["spelled"] = f"""SELECT string(day), string(skipped_day), string(wall), string(instant)
        FROM parquet.`{lake}/plain` WHERE id = 0"""

    in_spark(scripts, tmp_path)

    for name in [*tables, "registered"]:
        expected = [] if name == "empty" else hard_values.ROWS
        assert rows_of(pq.read_table(tmp_path / name)) == expected, name
        for read in READERS if name in tables else []:
            assert read(f"{lake}/{name}/") == expected, (name, read.__name__)
    # Unless told, Spark counts the header of CSV.
    assert [pq.read_table(tmp_path / kind)["n"].to_pylist() for kind in ("csv", "jsonl")] == [[4], [3]]
    [spelled] = pq.read_table(tmp_path / "spelled").to_pylist()
    assert list(spelled.values()) == ["0001-01-01", "1582-10-10", *["0001-01-01 00:00:00"] * 2]


def test_spark_opens_geoparquet(tmp_path):
    source = write_geoparquet(tmp_path / "t.parquet", {"g": [point(1, 2)]}, g={"crs": GRID})
    copy(source, f"{tmp_path}/lake/")
    assert geo_entry(tmp_path / "lake/t")["columns"]["g"]["crs"] == GRID
    in_spark({"read": f"SELECT hex(g) FROM parquet.`{tmp_path}/lake/t`"}, tmp_path)
    assert duckdb.sql(f"FROM '{tmp_path}/read/*.parquet'").fetchall() == [(point(1, 2).hex().upper(),)]


def test_what_spark_stores_in_its_own_way_is_read_as_spark_reads_it(tmp_path):
    legacy = "SET spark.sql.parquet.{}RebaseModeInWrite = LEGACY;\n"
    days = "SELECT date_add(DATE '0001-01-01', int(id)) AS day FROM range(-800, 700000, 3)"
    early = f"SELECT day, string(day) AS name, timestamp(day) + INTERVAL 1 SECOND AS at FROM ({days})"
    others = """SELECT INTERVAL '1 02:00:00.000003' DAY TO SECOND AS span,
        array(INTERVAL '-1-2' YEAR TO MONTH) AS months, map('k', INTERVAL 5 MINUTES) AS by_key,
        parse_json('{"b": [1.50, null], "a": "x"}') AS doc"""
    in_spark(
        {
            "micros": legacy.format("datetime") + early,
            "int96": legacy.format("int96") + f"SET spark.sql.parquet.outputTimestampType = INT96;\n{early}",
            "others": others,
        },
        tmp_path,
    )

    for name in ("micros", "int96", "others"):
        copy(tmp_path / name, tmp_path / "back.duckdb")
    with duckdb.connect(tmp_path / "back.duckdb") as back:
        back.execute("SET TimeZone = 'UTC'")
        for name in ("micros", "int96"):
            # The Julian calendar has no 5 to 14 October 1582, so Spark stores those days as the 15th.
            wrong = f"""SELECT name FROM {name} WHERE name NOT BETWEEN '1582-10-05' AND '1582-10-14'
                AND (day <> name::DATE OR "at"::TIMESTAMP <> name::DATE + INTERVAL 1 SECOND)"""
            assert back.sql(wrong).fetchmany(5) == []
            assert back.sql(f"SELECT count(*) FROM {name}").fetchall() == [(233_600,)]
        assert back.sql("SELECT span::TEXT, months::TEXT, by_key['k']::TEXT, doc FROM others").fetchall() == [
            ("1 day 02:00:00.000003", "[-1 year -2 months]", "00:05:00", '{"a":"x","b":[1.50,null]}')
        ]

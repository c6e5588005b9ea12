import math
import random
from datetime import date
from decimal import Decimal
from uuid import UUID

import pyarrow.parquet as pq
import pytest
from support.command import copy, fail, run

EVERY_TYPE = """
    CREATE TABLE t AS SELECT i AS id, i % 3 = 0 AS flag, (i % 200 - 100)::TINYINT AS tiny, hash(i) AS huge,
        nullif(i % 7, 3)::UINTEGER * 700000000 AS unsigned, (i / 7)::FLOAT AS single, (i // 50) / 3 AS double,
        (i / 8 - 500)::DECIMAL(9,3) AS d9, (hash(i) % 10000000)::DECIMAL(15,2) AS d15,
        (hash(i)::DECIMAL(38,10) * (1 - i % 2 * 2))::DECIMAL(38,10) AS d38,
        ['', 'NULL', NULL, 'é', repeat('long', 30)][i % 5 + 1] AS word, md5(i::TEXT) AS digest,
        encode(i::TEXT) AS bytes, ('{"b": 1.0,  "a": ' || i % 9 || '}')::JSON AS doc,
        md5(i::TEXT)::UUID AS uuid,
        DATE '1960-01-01' + i::INT AS day, TIME '00:00:00' + to_microseconds(i * 1001) AS clock,
        make_timestamp(i * 1000003) AS wall, make_timestamptz(i * 1000003) AS instant,
        make_timestamp_ns(i * 7) AS nanos, CASE WHEN i % 4 > 0 THEN [i, NULL][:i % 3] END AS list,
        CASE WHEN i % 5 > 0 THEN {'n': i, 'tags': [['a'], [], NULL]} END AS record,
        MAP {'k': i, 'l': NULL} AS map
    FROM range(150000) AS numbers(i)"""


@pytest.mark.parametrize(
    ("name", "options"),
    [("t.parquet", ""), ("", "--compression zstd"), ("", "--compression none"), ("", "--max-file-size 2MB")],
)
def test_duckdb_reads_back_every_type(source, lake, name, options):
    source.run(EVERY_TYPE)
    copy(source, f"{lake}/{name}", "--table", "t", *options.split())

    files = f"'{lake}/**/*.parquet'"
    assert source.run(f"DESCRIBE FROM {files}") == source.run("DESCRIBE t")
    assert source.run(f"SELECT count(*) FROM {files}") == [(150_000,)]
    assert source.run(f"SELECT id FROM (FROM t EXCEPT ALL FROM {files}) LIMIT 3") == []


def test_statistics_order_values_as_their_type_does(source, lake):
    source.run("""CREATE TABLE t AS SELECT * FROM (VALUES
        (-5, 1::UBIGINT, -1.5::DECIMAL(30,1), 0.0::DOUBLE, 'nan'::DOUBLE, DATE '1900-01-01', 'é', 'x',
         'ffffffff-0000-0000-0000-000000000000'::UUID),
        (7, 18446744073709551615, 2.5, 3.0, 1.0, NULL, 'a', 'y', '00000000-0000-0000-0000-0000000000ff')
    ) AS rows(int, unsigned, wide, zero, nan, day, code, note, uuid)""")
    copy(source, lake / "t.parquet", "--table", "t", "--key", "code,uuid")

    group = pq.read_metadata(lake / "t.parquet").row_group(0)
    found = {group.column(i).path_in_schema: group.column(i).statistics for i in range(group.num_columns)}
    assert {name: (each.min, each.max) for name, each in found.items() if each.has_min_max} == {
        "int": (-5, 7),
        "unsigned": (1, 2**64 - 1),
        "wide": (Decimal("-1.5"), Decimal("2.5")),
        "zero": (0, 3),
        "day": (date(1900, 1, 1), date(1900, 1, 1)),
        "code": ("a", "é"),
        "uuid": (UUID(int=255).bytes, UUID(int=0xFFFFFFFF << 96).bytes),
    }
    assert math.copysign(1, found["zero"].min) == -1
    assert [name for name, each in found.items() if each.null_count] == ["day"]


def test_only_columns_that_repeat_get_a_dictionary(source, lake):
    query = (
        "SELECT i % 10 AS few, hash(i) AS many, (i % 10)::TEXT AS words, md5(i::TEXT) FROM range(50000) t(i)"
    )
    source.run(f"CREATE TABLE t AS {query}")
    copy(source, lake / "t.parquet", "--table", "t", "--max-workers", 1)

    group = pq.read_metadata(lake / "t.parquet").row_group(0)
    assert [group.column(i).has_dictionary_page for i in range(4)] == [True, False, True, False]


def test_an_interval_keeps_its_three_parts(source, lake):
    source.run("CREATE TABLE t AS SELECT INTERVAL '14 months -3 days 7 microseconds' AS span")
    copy(source, lake / "t.parquet", "--table", "t", "--verify")

    assert pq.read_table(lake / "t.parquet").to_pylist() == [
        {"span": {"months": 14, "days": -3, "microseconds": 7}}
    ]


def test_an_empty_table_is_one_file_with_its_columns(sales, lake):
    copy(sales, f"{lake}/", "--table", "sales", "--where", "false")

    [file] = (lake / "sales").iterdir()
    assert pq.read_table(file).schema.names == ["id", "day", "country"]


@pytest.mark.parametrize(
    ("extension", "options"),
    [("parquet", ""), ("csv", "--format csv"), ("jsonl.gz", "--format jsonl --compression gzip")],
)
def test_files_come_close_to_their_size_limit(source, lake, extension, options):
    source.run("CREATE TABLE t AS SELECT i AS id, md5(i::TEXT) AS digest FROM range(50000) t(i)")
    copy(source, f"{lake}/", "--table", "t", "--max-file-size", 100_000, "--max-workers", 1, *options.split())

    sizes = [file.stat().st_size for file in sorted((lake / "t").glob("part-*"))]
    assert max(sizes) <= 100_000
    assert min(sizes[:-1]) >= 80_000
    assert source.run(f"SELECT count(*), count(DISTINCT id) FROM '{lake}/t/part-*.{extension}'") == [
        (50_000, 50_000)
    ]


def test_a_single_file_cannot_be_appended_to(sales, lake):
    assert "--mode replace" in fail(
        "copy", sales, lake / "t.parquet", "--table", "sales", "--mode", "append", code=2
    )


@pytest.mark.parametrize("compression", ["none", "snappy"])
def test_a_flipped_bit_in_a_page_is_found(source, lake, compression):
    source.run(
        "CREATE TABLE t AS SELECT hash(i) AS plain, md5((i % 500)::TEXT) AS coded FROM range(9000) t(i)"
    )
    file = lake / "t.parquet"
    copy(source, file, "--table", "t", "--compression", compression, "--max-workers", 1)
    assert pq.read_table(file, page_checksum_verification=True).num_rows == 9000
    whole = file.read_bytes()
    plain, coded = (pq.read_metadata(file).row_group(0).column(i) for i in range(2))
    chance = random.Random(3)

    for page in (plain.data_page_offset, coded.dictionary_page_offset, coded.data_page_offset):
        damaged = bytearray(whole)
        damaged[page + chance.randrange(64, 400)] ^= 1 << chance.randrange(8)
        file.write_bytes(damaged)
        with pytest.raises(OSError, match="CRC"):
            pq.read_table(file, page_checksum_verification=True)
        assert "CRC" in fail("copy", file, "-")
        assert "CRC" in fail("sql", file, "FROM t")
        assert "CRC" in run("verify", source, file, "--table", "t").stderr


def test_a_flipped_bit_in_the_footer_changes_no_value(source, lake):
    source.run("CREATE TABLE t AS SELECT i AS id, (i / 8)::DECIMAL(9,2) AS price FROM range(50) t(i)")
    file = lake / "t.parquet"
    copy(source, file, "--table", "t")
    rows = run("copy", file, "-").stdout
    whole = file.read_bytes()
    footer = len(whole) - 8 - pq.read_metadata(file).serialized_size

    for at in range(footer + 10, footer + 50):
        file.write_bytes(whole[:at] + bytes([whole[at] ^ 2]) + whole[at + 1 :])
        result = run("copy", file, "-")
        assert (result.returncode, result.stdout) in [(1, ""), (0, rows)], at

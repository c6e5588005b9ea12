"""With --ddl, the files hold only what that engine reads exactly."""

from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.command import copy, fail, notices, succeed

UNSIGNED = """CREATE TABLE t AS SELECT 255::UTINYINT AS a, 65535::USMALLINT AS b, 4294967295::UINTEGER AS c,
    18446744073709551615::UBIGINT AS d, [4294967295::UINTEGER] AS e, {'n': 2147483648::UINTEGER} AS f,
    MAP {4294967295::UINTEGER: 1::UBIGINT} AS g"""
ATHENA = ["--table", "t", "--ddl", "athena"]


def test_athena_gets_signed_integers(source, lake):
    source.run(UNSIGNED)
    [table] = copy(source, f"{lake}/", *ATHENA, "--verify")["tables"]

    [file] = (lake / "t").iterdir()
    assert "isSigned=false" not in str(pq.ParquetFile(file).schema)
    [row] = pq.read_table(file).to_pylist()
    most = 2**32 - 1
    assert list(row.values()) == [255, 65535, most, Decimal(2**64 - 1), [most], {"n": 2**31}, [(most, 1)]]
    assert "`c` BIGINT,\n  `d` DECIMAL(20,0),\n  `e` ARRAY<BIGINT>" in table["ddl"]
    copy(source, f"{lake}/", *ATHENA, "--mode", "append")
    assert pq.read_table(lake / "t").to_pylist() == [row, row]


def test_kept_files_are_written_again_for_athena(source, lake):
    source.run(UNSIGNED)
    copy(source, f"{lake}/", "--table", "t")
    copy(source, f"{lake}/", *ATHENA, "--mode", "append")

    assert [pq.read_schema(file).field("c").type for file in (lake / "t").iterdir()] == [pa.int64()] * 2
    assert pq.read_table(lake / "t")["f"].to_pylist() == [{"n": 2**31}] * 2


def test_a_copy_for_athena_is_verified(source, lake):
    source.run(UNSIGNED)
    copy(source, f"{lake}/", *ATHENA)
    assert "equal" in succeed("verify", source, f"{lake}/", "--table", "t")


def test_a_kept_column_that_athena_misreads_is_refused(source, lake, tmp_path):
    source.run(UNSIGNED)
    copy(source, f"{lake}/", "--table", "t", "--select", "a, c")
    assert "column c is UINTEGER" in fail(
        "copy", source, f"{lake}/", *ATHENA, "--mode", "append", "--select", "a"
    )
    copy(lake / "t", f"{tmp_path}/new/", "--ddl", "athena")
    assert pq.read_table(tmp_path / "new/t")["c"].equals(pa.chunked_array([[2**32 - 1]], pa.int64()))


@pytest.mark.parametrize(
    ("engine", "columns", "options", "cause"),
    [
        ("athena", "'a' || chr(10) || 'b' AS v", "", "line break"),
        ("athena", r"'C:\temp' AS v", "", "backslash"),
        ("spark", "'NA' AS v", "--null NA", "marker of NULL"),
        ("spark", "chr(1) AS v", "", "marker of NULL"),
        ("spark", "DATE '0044-03-15 (BC)' AS v", "", "before the year 1"),
        ("spark", "NULL::TEXT AS v", "", "only column"),
    ],
)
def test_csv_that_the_engine_misreads_is_refused(source, lake, engine, columns, options, cause):
    source.run(f"CREATE TABLE t AS SELECT {columns}")
    load = [source, f"{lake}/", "--table", "t", "--ddl", engine]
    assert cause in fail("copy", *load, "--format", "csv", *options.split())
    assert not lake.exists()
    copy(*load, "--format", "parquet")


def test_empty_text_is_no_partition_for_an_engine(source, lake):
    source.run("CREATE TABLE t AS SELECT 1 AS id, '' AS k")
    load = [source, f"{lake}/", "--table", "t", "--ddl", "spark", "--partition-by"]
    assert "k_folder=NULLIF(k, '')" in fail("copy", *load, "k")
    copy(*load, "k_folder=NULLIF(k, '')")
    assert source.run(f"SELECT k FROM '{lake}/**/*.parquet'") == [("",)]


def test_the_summary_names_what_no_file_can_mend(source, lake):
    source.run("CREATE TABLE t AS SELECT TIMESTAMP '2024-01-01 00:00:00.000001' AS seen, '007' AS k")
    said = notices(copy(source, f"{lake}/", *ATHENA, "--partition-by", "k"))
    assert "timestamps of seen to the millisecond" in said
    assert "'007', which readers that guess" in said
    assert "drop it from the catalog" in notices(copy(source, f"{lake}/", *ATHENA, "--mode", "replace"))

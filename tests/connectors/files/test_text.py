import csv
import gzip
import io
import json
import subprocess
from decimal import Decimal

import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from support.command import copy, fail, run, start, succeed
from support.files import tree

AWKWARD = [None, "", "NULL", "\\N", " a ", 'say "hi"', "a,b;c\td", "line\r\nbreak\n", "\\.", "é€"]


@pytest.fixture
def words(source):
    source.run("CREATE TABLE t (id INTEGER, word TEXT)")
    for number, word in enumerate(AWKWARD):
        source.run(f"INSERT INTO t VALUES ({number}, {'NULL' if word is None else f'$${word}$$'})")
    return source


@pytest.mark.parametrize("name", ["t.csv", "t.csv.gz", "t.csv.zst"])
def test_null_and_empty_text_stay_apart_in_csv(words, lake, name):
    copy(words, lake / name, "--table", "t", "--verify")

    options = pyarrow.csv.ConvertOptions(
        null_values=[""], strings_can_be_null=True, quoted_strings_can_be_null=False
    )
    assert pyarrow.csv.read_csv(lake / name, convert_options=options)["word"].to_pylist() == AWKWARD
    assert words.run(f"FROM read_csv('{lake / name}', allow_quoted_nulls = false)") == list(
        enumerate(AWKWARD)
    )


def test_postgres_loads_the_csv_unchanged(words, postgres):
    postgres.execute("CREATE TABLE t (id integer, word text)")
    with start("copy", words, "-", "--table", "t", encoding=None) as process:
        text = process.communicate()[0]
    with (
        postgres.connect() as connection,
        connection.cursor().copy("COPY t FROM STDIN (FORMAT csv, HEADER)") as load,
    ):
        load.write(text)

    assert postgres.rows("SELECT * FROM t ORDER BY id") == list(enumerate(AWKWARD))


def test_csv_options(words):
    options = ["--delimiter", "tab", "--quote", "'", "--null", "\\N", "--no-header", "--where", "id < 7"]

    assert succeed("copy", words, "-", "--table", "t", *options).splitlines() == [
        "0\t\\N", "1\t''", "2\tNULL", "3\t'\\N'", "4\t a ", '5\tsay "hi"', "6\t'a,b;c\td'"]  # fmt: skip


def test_every_file_has_the_header_and_many_blocks_are_one_stream(source, lake):
    source.run("CREATE TABLE t AS SELECT i AS id, md5(i::TEXT) AS digest FROM range(300000) t(i)")
    copy(
        source,
        f"{lake}/",
        "--table",
        "t",
        "--format",
        "csv",
        "--compression",
        "gzip",
        "--max-file-size",
        "3MB",
    )

    texts = [gzip.decompress(file.read_bytes()).decode() for file in (lake / "t").glob("*.csv.gz")]
    assert len(texts) > 1
    assert sorted(int(row["id"]) for text in texts for row in csv.DictReader(io.StringIO(text))) == list(
        range(300_000)
    )


def test_json_lines_keep_digits_and_the_text_of_json(source):
    source.run("""CREATE TABLE t AS SELECT 12345678901234567890.123456789::DECIMAL(38,9) AS amount,
        'nan'::DOUBLE AS ratio, 'null'::JSON AS doc, NULL::JSON AS absent,
        [('{' || chr(10) || '}')::JSON] AS docs,
        {'day': DATE '2024-02-29'} AS record""")

    [line] = succeed("copy", source, "-", "--table", "t", "--format", "jsonl").splitlines()

    assert json.loads(line, parse_float=Decimal) == {
        "amount": Decimal("12345678901234567890.123456789"),
        "ratio": "NaN",
        "doc": "null",
        "absent": None,
        "docs": ["{\n}"],
        "record": {"day": "2024-02-29"},
    }


def test_parquet_goes_to_standard_output(sales):
    result = run("copy", sales, "-", "--table", "sales", "--format", "parquet", encoding=None)

    assert pq.read_table(io.BytesIO(result.stdout))["id"].to_pylist() == [1, 2, 3, 4, 5, 6]


def test_a_reader_that_goes_away_is_a_failure(source):
    source.run("CREATE TABLE t AS FROM range(1000000)")
    with start("copy", source, "-", "--table", "t", stderr=subprocess.DEVNULL) as process:
        process.stdout.read(10)
        process.stdout.close()
        assert process.wait() != 0


def test_a_reader_that_stalls_does_not_block_a_stop(source):
    source.run("CREATE TABLE t AS FROM range(1000000)")
    with start("copy", source, "-", "--table", "t") as process:
        process.stdout.read(10)
        process.terminate()
        assert process.wait(timeout=30) != 0


@pytest.mark.parametrize("kind", ["csv", "jsonl"])
def test_an_increment_into_text_adds_each_row_once_and_new_columns_to_all(sales, lake, kind):
    options = ["--table", "sales", "--format", kind, "--mode", "append", "--cursor", "day"]
    copy(sales, f"{lake}/", *options)
    sales.run("ALTER TABLE sales ADD note TEXT; INSERT INTO sales VALUES (7, '2024-01-03', 'US', 'late')")
    copy(sales, f"{lake}/", *options)
    before = tree(lake)
    copy(sales, f"{lake}/", *options)

    assert {name for name, data in tree(lake).items() if data} == {name for name in before if before[name]}
    reader = f"read_{kind[:4]}('{lake}/sales/*.{kind}', union_by_name = true)"
    assert sales.run(f"FROM {reader} ORDER BY id") == sales.run("FROM sales ORDER BY id")
    assert all(b"note" in data for name, data in before.items() if "part-" in name)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("t.csv", "--format parquet", "does not go with"),
        ("t.csv", "--compression gzip", "does not go with"),
        ("t.csv", "--partition-by day", "need a folder"),
        ("", "--delimiter ;", "only for CSV"),
        ("", "--format csv --compression snappy", "only for Parquet"),
        ("", "--format csv --delimiter ab", "one ASCII character"),
        ("", "--format csv --null a,b", "holds the delimiter"),
        ("", '--format csv --delimiter "', "same character"),
    ],
)
def test_options_that_do_not_go_together_are_refused(sales, lake, name, options, message):
    assert message in fail("copy", sales, f"{lake}/{name}", "--table", "sales", *options.split(), code=2)
    assert not lake.exists()

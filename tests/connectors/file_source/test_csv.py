"""CSV as people save it gives the clean table, or a message with the option that does."""

import csv
import gzip
import io
import json
import random
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest
from support import command

CLEAN = 'id,zip,name,price,day\n1,007,"Müller, A.",1.50,2024-01-02\n2,120,"two\nlines",20.00,2024-03-04\n'
TABLE = {
    "id": [1, 2],
    "zip": ["007", "120"],
    "name": ["Müller, A.", "two\nlines"],
    "price": [Decimal("1.50"), Decimal("20.00")],
    "day": [date(2024, 1, 2), date(2024, 3, 4)],
}
ROWS = list(csv.reader(io.StringIO(CLEAN)))


def written(rows=ROWS, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("clean.csv", CLEAN),
        ("MARK.CSV", "\ufeff" + CLEAN),
        ("crlf.csv", written(lineterminator="\r\n")),
        ("cr.csv", written(lineterminator="\r", quoting=csv.QUOTE_ALL)),
        ("unended.csv", CLEAN.rstrip()),
        ("blank lines.csv", "\n,,\n" + written(lineterminator="\n\n \n")),
        ("closing commas.csv", written(lineterminator=",\n")),
        ("tabs.tsv", written(delimiter="\t")),
        (
            "packed.csv.gz",
            gzip.compress(CLEAN[:30].encode(), mtime=0) + gzip.compress(CLEAN[30:].encode(), mtime=0),
        ),
        ("it's [1].csv", CLEAN),
    ],
)
def test_gives_the_clean_table(save, read, name, content):
    assert read.columns(save(name, content)) == TABLE


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (CLEAN + "Total rows: 2\n", ["--source-skip-last-rows", 1]),
        (CLEAN + "\n2 rows\r\nExported, today\n\n", ["--source-skip-last-rows", 2]),
        (CLEAN.encode("cp1252"), ["--source-encoding", "windows-1252"]),
        (CLEAN.encode("utf-16"), ["--source-encoding", "utf-16"]),
        (CLEAN.encode("utf-16-le"), ["--source-encoding", "utf-16le"]),
        (written(quotechar="'"), ["--source-quote", "'"]),
    ],
)
def test_names_the_option_that_gives_the_clean_table(save, read, content, options):
    path = save("t.csv", content)
    assert options[0] in read.refusal(path)
    assert read.columns(path, *options) == TABLE


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("a,b\n1,2\n3\n4,5\n", "line 3: the row '3' has 1 field"),
        ("a,b\n1,2,3\n", "line 2: the row '1,2,3' has 3 fields"),
        ('a,b\n1,"cut\n2,x\n', "line 2: the file ends within quotes"),
        ('a,b\n1,"stray\n2,"other\n3,x\n', "line 2: the field"),
        ('a,b\n1,"say \\"hi\\" now"\n', "--source-escape"),
        ("name;amount, net\nx;1,5\n", "--source-delimiter ';'"),
        ("tags\na;b;c\nd;e;f\n", "line 2: the delimiter may be ';'"),
        ("name\nSmith, John\nDoe, Jane\n", "line 2: the row 'Smith, John' has 2 fields"),
        ("name,city\nBob,Paris,FR\nAl,Rome,IT\n", "line 2: the row"),
        ("a,b\n1,2\n3,4\n\nx,y,z\n1,2,3\n4,5,6\n7,8,9\n", "line 5: the row"),
        ("Sales,,\n1,2,3\n4,5,6\n", "may not be the header"),
        ('a, b\n1, "x"\n2, "y" z\n', "line 3: the field"),
        ("  1.5  2.5\n  3.5  4.5\n", "may not be the header"),
        ("1,x\n2,y\n", "--source-no-header"),
        (b"a\nok\n\xe9\n", "line 3: the text is not UTF-8"),
        ("", "is empty"),
    ],
)
def test_refuses_what_would_be_misread(save, read, content, cause):
    message = read.refusal(save("t.csv", content))
    assert "t.csv" in message
    assert cause in message


def test_refuses_damaged_compression(save, read):
    packed = gzip.compress(("a\n" + "row\n" * 1000).encode())
    assert "t.csv.gz" in read.refusal(save("t.csv.gz", packed[:-6]))
    assert "t.csv.gz" in read.refusal(save("t.csv.gz", packed[:-8] + bytes(8)))


@pytest.mark.parametrize(
    "values",
    [
        ["007", "1"],
        ["+1", "2"],
        ["12345678901234567890", "1"],
        ["1.10", "1.9"],
        ["12E3", "5"],
        ["-0", "1"],
        ["0." + "123456789" * 5, "1"],
        ["1.2345678901234567890e5", "1"],
        ["01/02/2024", "03/04/2024"],
        ["2024-02-30", "2024-02-01"],
        ["2024-01-01 10:00:00", "2024-01-01 10:00:00Z"],
        ["2024-01-01 10:00:00.1234567", "2024-01-01 10:00:00"],
        ["NA", "NO"],
        ["NA", "007"],
        ["NA", "NA"],
        ["1.1", "1.10"],
        ["31/01/2024", "1/31/2024"],
        ["1/31/2024", "01.02.2024"],
        ["31/01/24", "01/02/24"],
        ["31/04/2024", "30/04/2024"],
        ["2024.1.5", "2024.10.1"],
        ["9:15", "10:30"],
        ["9:15:00", "25:00:00"],
        ["13:15 PM", "1:15 PM"],
        ["inf", "nan"],
        ["null", "NULL"],
        ["t", "f"],
        [" 1", "2"],
    ],
)
def test_doubtful_values_stay_text(save, read, values):
    assert read.columns(save("t.csv", "\n".join(["v", *values]))) == {"v": values}


@pytest.mark.parametrize(
    ("texts", "values"),
    [
        (["-9223372036854775808", "0"], [-(2**63), 0]),
        (["1.0", "2.25", "3"], [Decimal("1.00"), Decimal("2.25"), Decimal("3.00")]),
        (["0.1234567890123456789012345"], [Decimal("0.1234567890123456789012345")]),
        (["1e-07", "0.5"], [1e-7, 0.5]),
        (["TRUE", "false"], [True, False]),
        (["2024-01-02T03:04:05.5"], [datetime(2024, 1, 2, 3, 4, 5, 500000)]),
        (["2024-01-02 03:00:00+02:00"], [datetime(2024, 1, 2, 1, tzinfo=UTC)]),
    ],
)
def test_plain_values_get_a_type(save, read, texts, values):
    found = read.columns(save("t.csv", "\n".join(["v", *texts])))["v"]
    assert [(type(value), value) for value in found] == [(type(value), value) for value in values]


def test_the_last_value_of_the_last_file_counts(save, read, tmp_path):
    save("t/1.csv", "v\n" + "1\n" * 400_000)
    save("t/2.csv", "v\n" + "1\n" * 400_000 + "007\n")
    assert read.table(tmp_path / "t", "--max-workers", 1)["v"][-1].as_py() == "007"
    assert "because of the value '007'" in read.notices


def test_null_and_empty_text_differ(save, read):
    path = save("t.csv", 'id,v\n1,\n2,""\n3,NA\n4,"NA"\n')
    assert read.columns(path)["v"] == [None, "", "NA", "NA"]
    assert read.columns(path, "--source-null", "NA")["v"] == ["", "", None, "NA"]
    assert read.columns(path, "--source-null", "NA", "--source-null", "")["v"] == [None, "", None, "NA"]
    assert read.columns(path, "--source-quoted-nulls")["v"] == [None, None, "NA", "NA"]


def test_empty_rows_can_be_rows(save, read):
    assert read.columns(save("t.csv", "a,b\n,\n1,2\n"), "--source-empty-rows", "keep")["a"] == [None, 1]
    assert read.columns(save("t.csv", 'v\nx\n\n""\n')) == {"v": ["x", None, ""]}
    assert "--source-empty-rows" in read.notices


def test_headers(save, read):
    assert read.columns(save("t.csv", ",a,a\n0,x,y\n")) == {"column_1": [0], "a": ["x"], "a_2": ["y"]}
    assert read.columns(save("t.csv", "a,b\n")) == {"a": [], "b": []}
    path = save("t.csv", "city,2024\nOslo,5\n")
    assert read.columns(path, "--source-header") == {"city": ["Oslo"], "2024": [5]}
    assert read.columns(path, "--source-no-header") == {"column_1": ["city", "Oslo"], "column_2": [2024, 5]}


def test_local_spellings(save, read):
    path = save("t.csv", "day;at;sum;odd\n01.02.2024;1/2/24 3:04 PM;1,50;31.02.2024\n")
    assert read.columns(path)["day"] == ["01.02.2024"]
    assert "--source-date-format %d.%m.%Y" in read.notices
    assert "--source-timestamp-format" in read.notices
    options = ["--source-delimiter", ";", "--source-decimal-comma", "--source-date-format", "%d.%m.%Y"]
    assert read.columns(path, *options, "--source-timestamp-format", "%m/%d/%y %I:%M %p") == {
        "day": [date(2024, 2, 1)],
        "at": [datetime(2024, 1, 2, 15, 4)],
        "sum": [Decimal("1.50")],
        "odd": ["31.02.2024"],
    }
    assert read.columns(path, *options, "--custom-schema", "sum DOUBLE")["sum"] == [1.5]
    assert "not the format of a date" in read.refusal(path, "--source-date-format", "dd.mm.yyyy", code=2)


@pytest.mark.parametrize("sql", [[], ["--where", "n > 0"]])
def test_named_types_start_from_the_text_as_written(save, read, sql):
    path = save("t.csv", "n,at,code\n2.5,2024-01-02T03:04,007\n1.25,2024-01-02T03:05,+1\n")
    assert read.columns(path, "--custom-schema", "n VARCHAR, at VARCHAR, code VARCHAR", *sql) == {
        "n": ["2.5", "1.25"],
        "at": ["2024-01-02T03:04", "2024-01-02T03:05"],
        "code": ["007", "+1"],
    }
    assert "2.5" in read.refusal(path, "--custom-schema", "n INTEGER", *sql)
    assert "007" in read.refusal(path, "--custom-schema", "code INTEGER", *sql)
    assert read.columns(path, "--select", "code::INTEGER AS code", *sql) == {"code": [7, 1]}


@pytest.mark.parametrize(
    ("dialect", "encoding", "options"),
    [
        ({"lineterminator": "\r\n"}, "utf-8", []),
        (
            {"escapechar": "\\", "doublequote": False},
            "utf-16",
            ["--source-escape", "\\", "--source-encoding", "utf-16"],
        ),
    ],
)
def test_awkward_text_survives_the_ends_of_blocks_and_ranges(save, read, dialect, encoding, options):
    chance = random.Random(5)
    texts = ["".join(chance.choices('a,"\r\n\\é😀 ', k=chance.randrange(300))) for _ in range(500)]
    values = [*chance.choices(texts, k=80_000), "long\n" * 400_000]
    content = written([("id", "v"), *enumerate(values)], quoting=csv.QUOTE_NONNUMERIC, **dialect)
    table = read.table(save("t.csv", content.encode(encoding)), *options, "--max-workers", 2).sort_by("id")
    assert table["v"].equals(pa.chunked_array([values]))


def test_an_open_quote_does_not_fill_the_memory(save, read):
    path = save("t.csv", 'a,b\n1,"open\n' + "2,x\n" * 3_000_000)
    assert "line 2: the row is longer than" in read.refusal(path, "--memory-limit", "32MB")


@pytest.mark.parametrize(("name", "delimiter"), [("t.tsv", "\t"), ("t.csv", "|")])
@pytest.mark.parametrize(
    ("values", "if_quoted"),
    [
        (['"Quoted start', 'ends here"', "x"], 2),
        (['"', "x", '"'], 1),
        (['"Heroes"', "Low"], 2),
        (['"Hello, you"', '12" single'], 2),
    ],
)
def test_quotes_that_may_be_text_need_a_choice(save, read, name, delimiter, values, if_quoted):
    path = save(name, "".join(f"{n}{delimiter}{v}\n" for n, v in [("id", "v"), *enumerate(values)]))
    options = [] if name.endswith(".tsv") else ["--source-delimiter", delimiter]
    assert "--source-quote none" in read.refusal(path, *options)
    assert read.columns(path, *options, "--source-quote", "none")["v"] == values
    assert read.table(path, *options, "--source-quote", '"').num_rows == if_quoted


@pytest.mark.parametrize(
    "values",
    [["two\nlines", "x"], ["a\tb", "x"], ['"start', 'end"'], ["", None, "\\.", "x"], ['"a\nb\tc', "x"]],
)
def test_tabs_that_headrace_wrote_read_back(save, read, values):
    rows = save("in.jsonl", "".join(json.dumps({"id": n, "v": v}) + "\n" for n, v in enumerate(values)))
    path = save("t.tsv", command.succeed("copy", rows, "-", "--delimiter", "tab"))
    assert read.columns(path)["v"] == values


def test_tabs_with_all_text_quoted(save, read):
    assert read.columns(save("t.tsv", '"id"\t"v"\n1\t"a"\n2\tNA\n'))["v"] == ["a", "NA"]


def test_the_summary_names_what_the_file_cannot_show(save, read, tmp_path):
    read.table(save("t.csv", CLEAN))
    assert "header" not in read.notices
    assert "cut short" not in read.notices
    read.table(save("t.csv", CLEAN.rstrip()))
    assert "may have been cut short" in read.notices
    read.table(save("t.csv", "Oslo,Norway\nRome,Italy\n"))
    assert "--source-no-header" in read.notices
    save("t/k=1/a.csv", "id,k\n1,2\n")
    assert read.columns(tmp_path / "t")["k"] == [2]
    assert "the files' values count" in read.notices

"""What Headrace recognises in CSV without an option. Each run reads a folder of cases."""

import gzip
import math
import re
import shlex
from datetime import UTC, date, datetime, time
from decimal import Decimal

import pyarrow.parquet as pq
import pytest
from support import command

TABLE = {"id": [1, 2], "name": ["Müller, A.", "two\nlines"], "n": [5, None]}


def saved(delimiter=",", end="\n"):
    rows = [["id", "name", "n"], ["1", '"Müller, A."', "5"], ["2", '"two\nlines"', ""]]
    return "".join(delimiter.join(row) + end for row in rows)


@pytest.fixture
def read_each(save, tmp_path):
    """Copies each text as a table of its own, and returns their columns and their notices, in order."""

    def read_each(texts, *options):
        names = [f"t{number}" for number in range(len(texts))]
        for name, text in zip(names, texts, strict=True):
            save(f"in/{name}/data.csv", text)
        summary = command.copy(tmp_path / "in", f"{tmp_path}/out/", "--table", "*", *options)
        notices = {table["name"]: table["notices"] for table in summary["tables"]}
        return [(pq.read_table(tmp_path / "out" / name).to_pydict(), notices[name]) for name in names]

    return read_each


def test_layouts_give_the_clean_table_and_one_notice(read_each):
    cases = {
        saved(";"): "semicolons",
        saved("\t", "\r\n"): "tabs",
        saved("|"): "bars",
        "\ufeffsep=;\r\n" + saved(";"): "a sep= line, semicolons",
        "sep=,\n" + saved(): "a sep= line",
        '"sep=^"\n' + saved("^"): "'^' between",
        saved(", "): "spaces",
        saved(" ; "): "semicolons between the fields, spaces",
        saved().replace("id,", "id ,"): "spaces",
        saved().replace("id,name,n", '"id", "name", "n"'): "spaces",
        saved() + ",,\n,,\n": "2 empty rows",
        saved(";").replace("5\n", "5\n;\n"): "1 empty row",
        saved(", ") + ", , \n": "1 empty row",
        saved().replace("5\n", "5\nid,name,n\n,,\n"): "1 row like the header (left out)",
        saved(", ") + "\ufeffid, name, n\n": "1 row like the header (left out)",
        "Source,ACME\n" + saved(): "(left out, though 'Source,ACME' may be the header)",
        "Sales\n" + saved(): "a title of 1 line",
        "Sales,,\n,,\n" + saved(): "a title of 1 line",
        "Sales, north, all shops\nMade by hand\n\n" + saved(): "a title of 2 lines",
        "Sales of Jan 31, 2024\n\n" + saved(";"): "semicolons between the fields, a title",
        '"Sales" report\r\nSource,ACME\r\nRows,2\r\n\r\n' + saved(end="\r\n"): "a title of 3 lines",
        "# one\n#two,a,b\n" + "# more\n" * 200 + saved(): "a title of 202 lines",
        "sep=;\nSales;;\n" + saved(";") + ";;\n": "a title of 1 line (left out), 1 empty row",
    }
    for (text, words), (columns, notices) in zip(cases.items(), read_each(list(cases)), strict=True):
        assert columns == TABLE, text
        assert len(notices) == 1, text
        assert words in notices[0], text


def test_headers_and_values_that_must_stay_as_they_are(read_each):
    cases = {
        "#id,n\n1,2\n#3,4\n": {"#id": ["1", "#3"], "n": [2, 4]},
        "id,tags\n1,a;b\n2,c;d\n": {"id": [1, 2], "tags": ["a;b", "c;d"]},
        "a|b,c\n1,2\n": {"a|b": [1], "c": [2]},
        "name;price, net;n\nx;1,5;2\n": {"name": ["x"], "price, net": [Decimal("1.5")], "n": [2]},
        "a ,b\nx , y \n": {"a": ["x"], "b": [" y"]},
        'a, b\n1, " x "\n2, y \n': {"a": [1, 2], "b": [" x ", "y "]},
        "a,b\n1, x\n": {"a": [1], "b": [" x"]},
        "Cities of Europe\nname,land,sea\nOslo,NO,yes\n": {"name": ["Oslo"], "land": ["NO"], "sea": ["yes"]},
        '"","v"\n"1",5\n': {"column_1": [1], "v": [5]},
        '"v","w"\n"Fiat",5,"x"\n"Audi",6,"y"\n': {"column_1": ["Fiat", "Audi"], "v": [5, 6], "w": ["x", "y"]},
        '"","1.5"\n"a",5\n': {"column_1": ["a"], "1.5": [5]},
        ",0,1\n0,5,6\n": {"column_1": [0], "0": [5], "1": [6]},
        "a,b\n1,2,\n3,4,\n": {"a": [1, 3], "b": [2, 4]},
        "a,b,\n1,2\n3,4\n": {"a": [1, 3], "b": [2, 4]},
        "a,,c\n1,2,3\n": {"a": [1], "column_2": [2], "c": [3]},
        "GDP\n\nland,2019,2020,2021\nNA,1,2,3\n": {"land": ["NA"], "2019": [1], "2020": [2], "2021": [3]},
        "# id,n\nAda,none\nLin,1\n": {"# id": ["Ada", "Lin"], "n": ["none", "1"]},
        "#CHROM\tPOS\nchr1\tx\nchr1\t5\n": {"#CHROM": ["chr1", "chr1"], "POS": ["x", "5"]},
        "Oslo,NO\nOslo,NO\nRome,IT\n": {"Oslo": ["Oslo", "Rome"], "NO": ["NO", "IT"]},
        '"","v"\n"1","x"\n"","v"\n': {"column_1": [1, None], "v": ["x", "v"]},
        "a;b\n1.234;0.5\n": {"a": [Decimal("1.234")], "b": [Decimal("0.5")]},
        "a,b\n1.234,x\n": {"a": [Decimal("1.234")], "b": ["x"]},
        "EU,NA\n1,2\n": {"EU": [1], "NA": [2]},
    }
    for (text, expected), (columns, _) in zip(cases.items(), read_each(list(cases)), strict=True):
        assert columns == expected, text


def test_spellings_of_values(read_each):
    days = [date(2024, 1, 31), date(2024, 2, 1)]
    moments = [datetime(2024, 1, 31, 21, 5), datetime(2024, 2, 1, 0, 15, 30)]
    cases = {
        ("2024/01/31", "2024/2/1"): days,
        ("2024.01.31", "2024-02-01"): days,
        ("31 Jan 2024", "1 February 2024"): days,
        ("31-JAN-2024", "01-Feb-2024"): days,
        ("Jan 31, 2024", "Feb. 1 2024"): days,
        ("31.01.2024", "01.02.2024"): days,
        ("31/01/2024", "1/2/2024"): days,
        ("1/31/2024", "2/1/2024"): days,
        ("01-31-2024", "02-01-2024"): days,
        ("01/01/2023", "NA"): [date(2023, 1, 1), None],
        ("31.01.2024 21:05", "01.02.2024 0:15:30"): moments,
        ("1/31/2024 9:05 PM", "2/1/2024, 12:15:30 AM"): moments,
        ("2024/01/31 21:05:00", "2024/02/01 00:15:30"): moments,
        ("Jan 31, 2024 9:05pm", "Feb 1, 2024 0:15:30"): moments,
        ("9:15:00", "10:15:00.25", "12:05 PM"): [time(9, 15), time(10, 15, 0, 250000), time(12, 5)],
        ("0.00", "0.0", "1.5"): [Decimal("0.00"), Decimal("0.00"), Decimal("1.50")],
        ("1.10", "-1.9"): [Decimal("1.10"), Decimal("-1.90")],
        ("NA", "1", "N/A", "NULL", "#N/A", '""', "\\N"): [None, 1, *[None] * 5],
        ("TRUE", "NA"): [True, None],
        ("0.5", "-Inf", "NA"): [0.5, -math.inf, None],
        ("1,5", "-2", "1,234"): [Decimal("1.500"), Decimal("-2.000"), Decimal("1.234")],
        ("1.220,25", "-1\u00a0000\u00a0000,5"): [Decimal("1220.25"), Decimal("-1000000.50")],
        ("1,220.25", "3"): [Decimal("1220.25"), Decimal("3.00")],
        ("1.220,25", "1.220"): ["1.220,25", "1.220"],
        ("1,22.5", "1.5"): ["1,22.5", "1.5"],
        ("1,5E-07", "2"): [1.5e-7, 2.0],
        ("1,234", "12,500"): ["1,234", "12,500"],
        ("1.000", "2.500", "12"): ["1.000", "2.500", "12"],
        ("1.234", "0.125"): [Decimal("1.234"), Decimal("0.125")],
        ("-0.0", "0.1"): [-0.0, 0.1],
        ("-0,00", "0,25"): [-0.0, 0.25],
        ("1,1", "1,10"): ["1,1", "1,10"],
        ("1,5", "2.5"): ["1,5", "2.5"],
    }
    texts = ["k;v\n" + "".join(f"1;{value}\n" for value in values) for values in cases]
    for (values, expected), (columns, _) in zip(cases.items(), read_each(texts), strict=True):
        assert list(map(repr, columns["v"])) == list(map(repr, expected)), values


def test_one_column_with_decimal_commas_speaks_for_the_others(save, read):
    assert read.columns(save("t.csv", "a;b;c\n1,5;1,234;1.234\n")) == {
        "a": [Decimal("1.5")],
        "b": [Decimal("1.234")],
        "c": ["1.234"],
    }
    assert "recognised decimal commas in a, b" in read.notices
    assert "column c is read as text because its points may separate thousands" in read.notices


def test_all_files_settle_the_order_and_share_a_notice(save, read, tmp_path):
    save("t/1.csv", "day;n\n01/02/2024;NA\n")
    save("t/2.csv", "day;n\n13/02/2024;1\n")
    expected = {"day": [date(2024, 2, 1), date(2024, 2, 13)], "n": [None, 1]}
    assert read.columns(tmp_path / "t", "--max-workers", 1) == expected
    assert "1.csv and 1 other file: recognised semicolons" in read.notices
    assert "dates with the day first in day" in read.notices
    assert read.columns(tmp_path / "t", "--where", "day < '2024-02-02'")["n"] == [None]


def test_timestamps_that_end_in_utc(save, read):
    path = save("t.csv", "at,day\n2024-01-31 21:05:00.5 UTC,2024-01-31 UTC\n2024-01-31T01:00:00+01:00,\n")
    assert read.columns(path) == {
        "at": [datetime(2024, 1, 31, 21, 5, 0, 500000, UTC), datetime(2024, 1, 31, tzinfo=UTC)],
        "day": ["2024-01-31 UTC", None],
    }


def test_a_point_between_semicolons_may_separate_thousands(save, read):
    path = save("t.csv", "k;n\na;1.000\nb;12\n")
    assert "its points may separate thousands" in read.refusal(path, "--custom-schema", "n INTEGER")
    assert read.columns(path, "--select", "replace(n, '.', '')::INT AS n") == {"n": [1000, 12]}
    assert read.columns(path, "--custom-schema", "n DECIMAL(18,3)")["n"] == [1, 12]
    read.table(save("t.csv", 'k,n\na,"1,500"\n'))
    assert "if its commas separate thousands" in read.notices


def test_only_lines_that_are_no_data_are_called_a_footer(save, read):
    for text in ["a,b\n1,2\n# note\nx,y\n", "a,b,c\n1,2\n3,4\n", "name,city\nAda,Oslo,unknown\nLin,Rome,1\n"]:
        assert "--source-skip-last-rows" not in read.refusal(save("t.csv", text)), text
    path = save("t.csv", "name\nAda\nDoe, Jane\n")
    message = read.refusal(path)
    assert "--source-skip-last-rows" not in message
    assert read.columns(path, *hinted(message, "--source-delimiter")) == {"name": ["Ada", "Doe, Jane"]}


def test_a_file_that_says_it_is_utf8_is_read_as_nothing_else(save, read):
    path = save("t.csv", "\ufeffa\né\n")
    assert "byte-order mark of UTF-8" in read.refusal(path, "--source-encoding", "windows-1252")
    assert read.columns(path, "--source-encoding", "utf-8") == {"a": ["é"]}


def hinted(message, option):
    return shlex.split(re.search(rf"{option} [^ ,;\n]+", message)[0])


def test_the_hint_for_an_open_order_reads_dates_and_timestamps(save, read):
    path = save("t.csv", "day,at,other\n01/02/2024,01/02/2024 9:15,5 Mar 2024\n")
    assert read.columns(path)["at"] == ["01/02/2024 9:15"]
    assert read.columns(path, *hinted(read.notices, "--source-date-format")) == {
        "day": [date(2024, 2, 1)],
        "at": [datetime(2024, 2, 1, 9, 15)],
        "other": [date(2024, 3, 5)],
    }


def test_options_and_sql_for_text_get_the_text(save, read):
    path = save("t.csv", "day,n\n31/01/2024,NA\n01/02/2024,1.5\n")
    written = {"day": ["31/01/2024", "01/02/2024"], "n": ["NA", "1.5"]}
    assert read.columns(path, "--custom-schema", "day text, n text", "--select", "*, 1 AS k") == written | {
        "k": [1, 1]
    }
    assert read.columns(path, "--source-null", "")["n"] == written["n"]
    assert read.columns(path, "--custom-schema", "n double")["n"] == [None, 1.5]
    select = "strptime(day, '%d/%m/%Y')::DATE AS day"
    assert read.columns(path, "--select", select, "--where", "n <> 'NA'") == {"day": [date(2024, 2, 1)]}


def test_the_names_of_folders_are_not_respelled(save, read, tmp_path):
    save("t/land=NA/day=31.01.2024/a.csv", "v\n1\n")
    save("t/land=1/day=30.01.2024/a.csv", "v\n1\n")
    found = read.columns(tmp_path / "t", "--max-workers", 1)
    assert (found["land"], found["day"]) == (["1", "NA"], ["30.01.2024", "31.01.2024"])


def test_short_rows_keep_their_places(save, read):
    path = save("t.csv", 'a,b,c\n1\n\n2,"x\ny"\n3,z,NA\n' + "4,,\n" * 9)
    assert "--source-short-rows" in read.refusal(path)
    found = read.columns(path, "--source-short-rows", "--source-null", "NA", "--limit", 3)
    assert found == {"a": [1, 2, 3], "b": [None, "x\ny", "z"], "c": [None] * 3}
    assert "line 4: " in read.refusal(save("t.csv", "a,b\r\n1\r\n2\r\n3,4,5\r\n"), "--source-short-rows")


def test_a_total_with_all_its_fields_is_pointed_out(save, read):
    path = save("t.csv", "name,n\nx,1\ny,2\nGrand Total,3\n,\n")
    assert read.columns(path)["n"] == [1, 2, 3]
    assert read.columns(path, *hinted(read.notices, "--source-skip-last-rows"))["n"] == [1, 2]
    read.table(save("t.csv", "name,n\nx,1\nSummer,2\n"))
    assert read.notices == ""


@pytest.mark.parametrize("name", ["t.csv", "t.csv.gz"])
def test_every_repair_holds_across_blocks_and_ranges(save, read, name):
    rows = 18_000 if name == "t.csv" else 1_000
    body = "".join(f'{n}, "{"x" * 1000}\r\n"{", NA" * (n % 2)}\r\n, , \r\n' for n in range(rows))
    text = f"Title\r\n\r\nid, text, n\r\n{body}id, text, n\r\n-1, y, 5\r\nTotal rows: {rows}".encode()
    path = save(name, gzip.compress(text) if name.endswith(".gz") else text)
    table = read.table(path, "--source-short-rows", "--source-skip-last-rows", 1).sort_by("id")
    assert table["id"].to_pylist() == list(range(-1, rows))
    assert table["text"].unique().to_pylist() == ["y", "x" * 1000 + "\r\n"]
    assert table["n"].drop_null().to_pylist() == [5]


def test_a_single_line_is_not_lost_in_silence(save, read):
    assert read.columns(save("t.csv", "Oslo")) == {"Oslo": []}
    assert "its only line is taken for the header" in read.notices
    assert "--source-no-header" in read.notices


@pytest.mark.parametrize(
    ("content", "last"),
    [
        (b"a\n\xe9\n\x80\n", "€"),
        (b"a\n\xe9\n" + b"x\n" * 200_000 + b"\x81\n", "\x81"),
        ("a\né\n".encode("utf-16"), "é"),
        ("a\né\n".encode("utf-16-be"), "é"),
    ],
    ids=["windows", "late undefined byte", "marked", "big-endian"],
)
def test_the_hinted_encoding_reads_the_whole_file(save, read, content, last):
    path = save("t.csv", content)
    assert read.columns(path, *hinted(read.refusal(path), "--source-encoding"))["a"][-1] == last

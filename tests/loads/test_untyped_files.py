"""Text files have no types, so those of the table that they are loaded into decide, night after night."""

import uuid
from datetime import date, time
from decimal import Decimal

import duckdb
import pytest
from support.command import copy, fail, notices, run, succeed
from support.systems import DuckDbFile, multiset


class Nights:
    """Each load is of one new file, into the table t."""

    def __init__(self, folder, store):
        self.folder = folder / "in"
        self.folder.mkdir()
        self.store = store
        self.files = 0

    def put(self, text, *options):
        self.files += 1
        file = self.folder / f"{self.files}.{'jsonl' if text.startswith('{') else 'csv'}"
        file.write_text(text)
        mode = () if "--mode" in options else ("--mode", "append")
        source = self.folder if "--new-files" in options else file
        self.place = [source, self.store.location, "--into", "t"]
        return [*self.place, *mode, *options]

    def load(self, text, *options):
        return notices(copy(*self.put(text, *options)))

    def refuse(self, text, *options):
        return fail("copy", *self.put(text, *options))

    def holds(self, *rows):
        assert self.store.rows("t") == multiset(rows)


@pytest.fixture
def anywhere(tmp_path, store):
    return Nights(tmp_path, store)


@pytest.fixture
def nights(request, tmp_path):
    return Nights(tmp_path, DuckDbFile.for_test(request))


def test_a_column_without_values_has_no_type(anywhere):
    anywhere.load("id,n,day\n1,5,2024-01-31\n")
    anywhere.load("id,n,day\n2,,\n")
    anywhere.load("id,n,day\n3,NA,NA\n", "--select", "*, _file", "--exclude-column", "_file")
    anywhere.load('{"id": 4, "n": null, "day": "2024-02-01"}\n')
    anywhere.load("id,n,day\n5,2.0,\n", "--verify")
    assert anywhere.store.types("t")["n"] == "int64"
    days = [date(2024, 1, 31), None, None, date(2024, 2, 1), None]
    anywhere.holds(*zip(range(1, 6), [5, None, None, None, 2], days, strict=True))


@pytest.mark.parametrize("mode", [["append"], ["merge", "--key", "id"], ["sync", "--key", "id"]])
def test_the_tables_types_stay_and_verify_agrees(nights, mode):
    columns = "id INTEGER, small TINYINT, sum DECIMAL(5,2), x DOUBLE, f FLOAT, ok BOOLEAN, yes BOOLEAN"
    with duckdb.connect(nights.store.location) as database:
        database.execute(f"CREATE TABLE t ({columns}, u UUID, clock TIME, tags INTEGER[], code VARCHAR)")
    before = nights.store.types("t")
    key = uuid.UUID(int=7)
    header = "id,small,sum,x,f,ok,yes,u,clock,tags,code"
    rows = f"2147483647,-128,1.10,1,0.5,1,t,{key},9:15,,1.50\n2,NA,999.9,0.25,NA,0,f,,,,NA\n"
    assert "read as text" not in nights.load(f"{header}\n{rows}", "--mode", *mode)
    assert nights.store.types("t") == before
    with duckdb.connect(nights.store.location) as database:
        assert database.sql("FROM t ORDER BY id").fetchall() == [
            (2, None, Decimal("999.9"), 0.25, None, False, False, None, None, None, "NA"),
            (2147483647, -128, Decimal("1.1"), 1.0, 0.5, True, True, key, time(9, 15), None, "1.50"),
        ]
    succeed("verify", *nights.place)
    nights.put(f"{header}\n{rows.replace(',NA,999.9', ',x,999.9')}")
    assert run("verify", *nights.place).returncode == 1


def test_a_value_is_never_changed_to_fit(nights):
    nights.load("n,day,at\n1,2024-01-31,2024-01-31 10:00:00Z\n", "--custom-schema", "n tinyint")
    for row in ["007,,", "x,,", "true,,", ",2024-02-30,", ",20240131,", ",,2024-01-31 10:00:00"]:
        assert "--custom-schema" in nights.refuse(f"n,day,at\n{row}\n"), row
    nights.load("n,day,at\n128,,\n")
    nights.load("n,day,at\n0.5,,\n")
    assert sorted(nights.store.read("t")["n"].to_pylist()) == [Decimal("0.5"), 1, 128]


def test_one_stray_value_is_named_and_costs_no_others(nights):
    nights.load("day\n31/01/2024\n")
    assert "but holds '?'" in nights.refuse("day\n13/02/2024\n?\n", "--on-unfit", "null")
    nights.load("day\n13/02/2024\n?\n", "--source-null", "?")
    nights.holds((date(2024, 1, 31),), (date(2024, 2, 13),), (None,))


def test_a_json_column_keeps_its_strings_quoted(nights):
    nights.load('{"v": [1]}\n')
    nights.load('{"v": "12"}\n')
    nights.holds(("[1]",), ('"12"',))


@pytest.mark.parametrize("mode", [["append"], ["sync"]])
def test_a_column_of_dates_does_not_settle_the_order(nights, mode):
    nights.load("day\n31/01/2024\n", "--mode", *mode)
    assert "--source-date-format %d/%m/%Y" in nights.refuse("day\n01/02/2024\n", "--mode", *mode)
    nights.load("day\n01/02/2024\n", "--mode", *mode, "--source-date-format", "%d/%m/%Y")
    assert date(2024, 2, 1) in nights.store.read("t")["day"].to_pylist()


@pytest.mark.parametrize(
    "options", [[], ["--select", "day, n, 1 AS k"], ["--new-files"], ["--new-files", "--select", "*, _file"]]
)
def test_a_text_column_goes_on_getting_the_text(nights, options):
    nights.load("day,n\n01/02/2024,NA\n", *options)
    assert "recognised" not in nights.load(
        "day,n\n13/02/2024,NA\n14/02/2024,0.0\n15/02/2024,0.00\n", *options
    )
    assert nights.store.read("t").sort_by("day").select(["day", "n"]).to_pydict() == {
        "day": ["01/02/2024", "13/02/2024", "14/02/2024", "15/02/2024"],
        "n": ["NA", "NA", "0.0", "0.00"],
    }


def test_earlier_files_settle_what_new_ones_leave_open(anywhere):
    anywhere.load("day;sum\n1/31/2024;0,5\n", "--new-files")
    assert "read as text" not in anywhere.load("day;sum\n2/1/2024;1,234\n", "--new-files")
    anywhere.load("day;sum\nNA;NA\n", "--new-files")
    anywhere.holds((date(2024, 1, 31), Decimal("0.5")), (date(2024, 2, 1), Decimal("1.234")), (None, None))
    succeed("verify", *anywhere.place, "--new-files")
    anywhere.load("day;sum\n13/2/2024;1\n", "--new-files")
    assert "whether the day or the month" in anywhere.refuse("day;sum\n3/2/2024;1\n", "--new-files")


def test_a_thousand_never_becomes_one(nights):
    nights.load("n;sum;kg\n12;1,5;0.125\n")
    for row in ["1.000;;", ";1.234;"]:
        assert "points may separate thousands" in nights.refuse(f"n;sum;kg\n{row}\n")
    nights.load("n;sum;kg\n1.000;;1.250\n", "--select", "* REPLACE (replace(n, '.', '')::BIGINT AS n)")
    nights.holds((12, Decimal("1.5"), Decimal("0.125")), (1000, None, Decimal("1.25")))


def test_earlier_files_show_what_a_point_is(nights):
    nights.load("a;b\n0,125;1\n", "--new-files")
    assert "other numbers have decimal commas" in nights.refuse("a;b\n2.345;1\n", "--new-files")
    nights.holds((Decimal("0.125"), 1))


def test_numbers_with_an_exponent_widen_a_column(anywhere):
    anywhere.load("x,n\n0.5,1\n")
    anywhere.load("x,n\n1e-05,1e+05\n", "--verify")
    anywhere.load('{"x": 1.25e-7, "n": 2}\n')
    anywhere.load("x,n\n1.10,3\n1.9,4\n")
    assert anywhere.store.types("t")["n"] == "int64"
    numbers = map(Decimal, ["0.5", "0.00001", "0.000000125", "1.1", "1.9"])
    anywhere.holds(*zip(numbers, [1, 100000, 2, 3, 4], strict=True))


def test_a_file_that_grows_by_its_header_and_rows_gives_the_rows(nights):
    arguments = nights.put("k,n\na,1\n", "--new-files")
    copy(*arguments)
    (nights.folder / "1.csv").write_text("k,n\na,1\nk,n\nb,2\n")
    copy(*arguments)
    nights.holds(("a", 1), ("b", 2))


def test_a_file_that_grows_above_its_last_line_is_read_again(nights):
    options = ["--new-files", "--select", "*, _file", "--source-skip-last-rows", 1]
    arguments = nights.put("n\n1\n2\n", *options)
    copy(*arguments)
    (nights.folder / "1.csv").write_text("n\n1\n2\n3\n")
    copy(*arguments)
    nights.holds((1, "1.csv"), (2, "1.csv"))


def test_keys_that_differ_in_their_last_zeros_stay_apart(nights):
    merge = ["--mode", "merge", "--key", "k"]
    nights.load("k,v\n1.0,a\n1.00,b\n", *merge)
    nights.holds(("1.0", "a"), ("1.00", "b"))
    nights.load("k,v\n1.1,a\n", "--mode", "replace")
    assert "1.10 and 1.1 are one" in nights.refuse("k,v\n1.10,b\n1.9,c\n", *merge)
    nights.holds((Decimal("1.1"), "a"))


def test_a_hash_is_of_the_same_text_every_night(nights, monkeypatch):
    monkeypatch.setenv("HEADRACE_SECRET_HASH_KEY", "k" * 32)
    for _ in range(2):
        nights.load("id,born\n1,31/01/1990\n", "--hash-column", "born")
    assert len(set(nights.store.read("t")["born"].to_pylist())) == 1

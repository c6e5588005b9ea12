"""Files so large that several threads look for their types, or one unpacks ahead of another."""

import gzip

import pyarrow.compute as pc
import pytest

ROWS = 20_000
PAD = "x" * 1000


def test_csv_takes_its_types_from_every_stretch(save, read):
    text = "a,b,pad\n007,1,\n" + f"1,1,{PAD}\n" * ROWS + "1,1.5,\n"
    table = read.table(save("t.csv", text))
    assert [str(field.type) for field in table.schema] == ["string", "decimal128(18, 1)", "string"]
    assert (table.num_rows, pc.sum(table["b"]).as_py()) == (ROWS + 2, ROWS + 2.5)


def test_lines_within_quotes_are_never_taken_for_rows(save, read):
    inner = f"2,{PAD}\n" * ROWS
    assert read.columns(save("t.csv", f'a,b\n1,"{inner}"\n')) == {"a": [1], "b": [inner]}


def test_json_lines_has_the_keys_of_every_stretch_in_order(save, read):
    text = '{"first": 1}\n' + f'{{"pad": "{PAD}"}}\n' * ROWS + '{"l\\u0061st": true, "first": 2}\n'
    table = read.table(save("t.jsonl", text))
    assert (table.column_names, table.num_rows) == (["first", "pad", "last"], ROWS + 2)
    assert table.filter(pc.field("last"))["first"].to_pylist() == [2]


@pytest.mark.parametrize(
    ("name", "row", "last", "place"),
    [
        ("t.csv", f"a,{PAD}\n", "1,2,3\n", f"line {ROWS + 1}: "),
        ("t.jsonl", f'{{"a": "{PAD}"}}\n', '{"a": "\\u80"}\n', f"line {ROWS + 1}: "),
    ],
    ids=["fields", "escape"],
)
def test_a_late_fault_has_its_own_place(save, read, name, row, last, place):
    assert place in read.refusal(save(name, row * ROWS + last))


def test_too_many_keys_are_refused(save, read):
    text = "".join(f'{{"key {number}": 1}}\n' for number in range(10_001))
    assert "more than 10,000 different keys" in read.refusal(save("t.jsonl", text))


def test_packed_text_is_read_to_its_end_or_refused(save, read):
    numbers = list(range(400_000))
    packed = gzip.compress("\n".join(["n", *map(str, numbers)]).encode(), compresslevel=1)
    assert read.columns(save("t.csv.gz", packed)) == {"n": numbers}
    assert "t.csv.gz" in read.refusal(save("t.csv.gz", packed[:-6]))

import json
from decimal import Decimal
from math import inf, nan

import duckdb
import pytest
from support import command


def test_keeps_every_digit_and_nested_text(save, read):
    nested = '{"b": [1.10, 1e2, 12345678901234567890123], "a":"\\u00e9"}'
    path = save(
        "t.jsonl",
        f'\ufeff{{"id": 12345678901234567890, "n": 0.10000000000000000001, "doc": {nested}, "mixed": 1}}\r\n'
        "\n"
        f'{{"mixed": "1", "huge": {"9" * 50}, "n": 2, "text": "a\\n\\ud83d\\ude00", "ok": true,"id":null}}\n'
        '{"text": "007"}\n'
        "{ }",
    )
    assert read.columns(path) == {
        "id": [Decimal("12345678901234567890"), None, None, None],
        "n": [Decimal("0.10000000000000000001"), 2, None, None],
        "doc": [nested, None, None, None],
        "mixed": ["1", '"1"', None, None],
        "huge": [None, "9" * 50, None, None],
        "text": [None, "a\n😀", "007", None],
        "ok": [None, True, None, None],
    }


def test_sql_reaches_into_nested_values(save, read):
    path = save("t.ndjson", '{"id": 1, "user": {"name": "a"}}\n{"id": 2, "user": {"name": "b"}}\n')
    assert read.columns(path, "--select", "id", "--where", "(\"user\"->>'name') = 'b'") == {"id": [2]}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"a": 1', "the file ends in the middle"),
        ('{"a": 1\n{"a": 2}\n', "a bracket or a comma is missing"),
        ('{"a": "x\n{"a": 2}\n', "the line ends in the middle"),
        ('[{"a": 1}]', "is not an object"),
        ('{"a": 01}', "stops being JSON at '1}'"),
        ("{'a': 1}", "json.dump"),
    ],
)
def test_names_the_line_that_is_not_an_object(save, read, line, cause):
    message = read.refusal(save("t.jsonl", '{"a": 0}\n' + line))
    assert "t.jsonl: line 2: " in message
    assert cause in message


def test_pythons_nan_and_infinity(save, read):
    rows = [
        {"x": 1, "name": "NaN", "id": 2**53 + 1, "list": [1.5, nan, "NaN"], "mixed": "a"},
        {"x": nan, "name": nan, "id": nan, "list": {"top": -inf}, "mixed": inf},
        {"x": -inf, "name": "b"},
    ]
    found = read.columns(save("t.jsonl", "\n".join(map(json.dumps, rows))))
    assert repr(found.pop("x")) == "[1.0, nan, -inf]"
    assert found == {
        "name": ["NaN", None, "b"],
        "id": [str(2**53 + 1), "NaN", None],
        "list": ['[1.5, "NaN", "NaN"]', '{"top": "-Infinity"}', None],
        "mixed": ['"a"', '"Infinity"', None],
    }
    assert "is read as NULL in name\n" in read.notices
    assert "they are strings in list, mixed" in read.notices


def test_half_a_surrogate_pair_stays_an_escape(save, read):
    row = {"text": 'cut "\ud83d', "low\udc00": "\ude00\ud83d😀", "list": ["\ud83d"], "plain": "\\ud83d"}
    assert read.columns(save("t.jsonl", json.dumps(row))) == {
        "text": ['cut "\\ud83d'],
        "low\\udc00": ["\\ude00\\ud83d😀"],
        "list": [json.dumps(["\\ud83d"])],
        "plain": ["\\ud83d"],
    }
    assert "half a surrogate pair" in read.notices


def test_a_repeated_key_keeps_each_value(save, read):
    path = save(
        "t.jsonl", '{"a": 1, "b": 1, "a": 2, "a": 1, "b": 1}\n{"a_2": 7, "\\u0061": 3, "a": 4}\n{"b": 5}'
    )
    assert read.columns(path) == {
        "a": [1, 3, None],
        "b": [1, None, 5],
        "a_3": [2, 4, None],
        "a_4": [1, None, None],
        "a_2": [None, 7, None],
    }
    assert "its later values are in a_3, a_4" in read.notices
    assert "a_3" in read.refusal(path, "--exclude-column", "a", code=2)


def test_keys_that_differ_in_case(save, read, tmp_path):
    path = save("t.jsonl", '{"Id": 1, "id": 2.5, "n": 0}')
    assert read.columns(path, "--where", "n = 0") == {"Id": [1], "id": [2.5], "n": [0]}
    assert read.columns(path, "--where", "Id_1 < id_2", "--custom-schema", '"id" string')["id"] == ["2.5"]
    assert "id_2" in read.refusal(path, "--where", '"id" > 2')

    database = tmp_path / "w.duckdb"
    assert "column Id is called Id_2" in command.notices(command.copy(path, database))
    for row in ('{"id": 3.5, "Id": 4}', '{"Id": 5}'):
        command.copy(save("t.jsonl", row), database, "--mode", "append")
    with duckdb.connect(database) as connection:
        assert connection.sql("SELECT id, Id_2 FROM t ORDER BY 2").fetchall() == [
            (2.5, 1),
            (3.5, 4),
            (None, 5),
        ]


def test_an_empty_key(save, tmp_path):
    command.copy(save("t.jsonl", '{"": 1, "n": 2}'), tmp_path / "w.duckdb", "--where", "n = 2")
    with duckdb.connect(tmp_path / "w.duckdb") as connection:
        assert connection.sql("SELECT unnamed, n FROM t").fetchall() == [(1, 2)]


def test_options_for_csv_are_not_ignored(save, read):
    assert "only for CSV" in read.refusal(save("t.jsonl", '{"a": 0}'), "--source-null", "0", code=2)

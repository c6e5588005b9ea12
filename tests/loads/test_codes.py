"""Text that only looks like a number is never stored as one."""

import re
import shlex

import pytest
from support.command import copy, fail, run
from support.systems import multiset


def converted(tmp_path, text, type_name):
    (tmp_path / "t.csv").write_text(f'v\n"{text}"\n')
    return run(
        "copy", tmp_path / "t.csv", "-", "--no-header", "--source-header", "--custom-schema", f"v {type_name}"
    )


@pytest.mark.parametrize("type_name", ["bigint", "decimal(12,2)", "double"])
def test_a_code_is_no_number(tmp_path, type_name):
    codes = ["02134", "-01", "00.5", "+4912", " 1", "1 ", "0x1F", "1_000", "t"]
    for text in codes + ([] if type_name == "double" else ["12E3", "-0"]):
        result = converted(tmp_path, text, type_name)
        assert (result.returncode, result.stdout) == (1, ""), text


@pytest.mark.parametrize(
    ("text", "type_name", "stored"),
    [
        ("0", "int", "0"),
        ("-10.0", "int", "-10"),
        ("1e+03", "int", "1000"),
        ("0.10", "decimal(5,1)", "0.1"),
        (".5", "decimal(5,2)", "0.50"),
        ("12E3", "double", "12000"),
        ("NaN", "double", "NaN"),
        ("t", "boolean", "true"),
    ],
)
def test_other_spellings_of_a_value_are_converted(tmp_path, text, type_name, stored):
    assert converted(tmp_path, text, type_name).stdout == stored + "\n"


def first_hinted_schema(message):
    return shlex.split(re.search(r"--custom-schema '[^']*'", message)[0])


def test_the_hint_keeps_the_code_and_the_history(store, tmp_path):
    file = tmp_path / "t.csv"
    append = [file, store.location, "--mode", "append"]
    file.write_text("id,zip\n1,94110\n")
    copy(*append)
    file.write_text("id,zip\n2,02134\n")

    hinted = first_hinted_schema(fail("copy", *append))
    assert first_hinted_schema(fail("copy", *append, "--custom-schema", "zip bigint")) == hinted
    copy(*append, *hinted)
    file.write_text("id,zip\n3,10001\n")
    copy(*append)

    assert store.rows("t") == multiset([(1, "94110"), (2, "02134"), (3, "10001")])

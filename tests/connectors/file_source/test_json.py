"""JSON that is not an object on each line: arrays, pretty-printed objects, and wrapped rows."""

import gzip
import json
import re
import shlex

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from support import command

ROWS = [{"id": 1, "text": 'a"},{"id":\n😀'}, {"text": None, "id": 2}]
FRAME = pd.DataFrame({"a": [1, 2], "b": ["x", "y"]})


def pretty(document):
    return json.dumps(document, indent=2, ensure_ascii=False)


def hints(message):
    return [shlex.split(hint) for hint in re.findall(r"--source-json-rows (?:'[^']*'|\S+)", message)]


def test_each_way_to_save_rows_gives_the_same(save, read, tmp_path):
    forms = {
        "line.json": json.dumps(ROWS, separators=(",", ":")),
        "pretty.json": pretty(ROWS),
        "windows.json": "\ufeff" + pretty(ROWS).replace("\n", "\r\n"),
        "gzip.json.gz": gzip.compress(pretty(ROWS).encode()),
        "zstd.json.zst": pa.compress(json.dumps(ROWS).encode(), "zstd", asbytes=True),
        "jq.json": "\n".join(map(pretty, ROWS)),
        "joined.json": "".join(map(json.dumps, ROWS)),
        "pages.jsonl": f"[]\n{json.dumps(ROWS[:1])}\n[]\n{json.dumps(ROWS[1:])}\n",
        "data.json": pretty({"source": "x", "data": ROWS, "meta": {"fields": [{}]}, "warnings": []}),
        "envelope.json": pretty({"total_count": 2, "people": ROWS, "next": None}),
        "nested.json": pretty({"response": {"docs": ROWS, "page": 1}, "status": "ok"}),
    }
    for name, content in {
        **forms,
        "none.json": " [ ]\n",
        "no_data.json": pretty({"data": [], "n": 0}),
    }.items():
        save(f"t/{name}", content)
    found = read.table(tmp_path / "t", "--select", "*, _file").to_pylist()
    assert sorted(found, key=lambda row: (row["_file"], row["id"])) == [
        row | {"_file": name} for name in sorted(forms) for row in ROWS
    ]
    assert (
        "the rows are the elements of data; the rest of the document is left out: meta, source"
        in read.notices
    )


def test_a_title_and_an_encoding(save, read):
    path = save("t.json", f"Export\r\n{pretty(ROWS)}".encode("utf-16"))
    assert "--source-encoding" in read.refusal(path)
    assert read.table(path, "--source-encoding", "utf-16", "--source-skip-rows", 1).to_pylist() == ROWS


def test_the_option_is_not_ignored_for_other_formats(save, read):
    assert "only for JSON" in read.refusal(save("t.csv", "a\n1\n"), "--source-json-rows", "a", code=2)


def test_geojson(save, read):
    feature = {
        "type": "Feature",
        "properties": {"a": 1},
        "geometry": {"type": "Point", "coordinates": [1, 2]},
    }
    path = save("t.geojson", json.dumps({"type": "FeatureCollection", "bbox": [0, 0], "features": [feature]}))
    assert read.columns(path) == {
        "type": ["Feature"],
        "properties": ['{"a": 1}'],
        "geometry": [json.dumps(feature["geometry"])],
    }


@pytest.mark.parametrize(
    ("name", "text", "columns"),
    [
        ("t.json", FRAME.to_json(orient="values"), {"column_1": [1, 2], "column_2": ["x", "y"]}),
        ("t.json", FRAME.to_json(orient="split", index=False, indent=1), {"a": [1, 2], "b": ["x", "y"]}),
        ("t.json", FRAME.to_json(orient="table", indent=1), {"index": [0, 1], "a": [1, 2], "b": ["x", "y"]}),
        ("t.json", "[1, 2]\n[3]\n", {"column_1": [1, 3], "column_2": [2, None]}),
        ("t.jsonl", "[1, 2]\n", {"column_1": [1], "column_2": [2]}),
        ("t.json", "[null, 1, 2]", {"value": [None, 1, 2]}),
        ("t.json", '[null, {"a": 1}]', {"a": [None, 1]}),
        ("t.json", '{\n"a": 1, "tags": [], "b": [1]}', {"a": [1], "tags": ["[]"], "b": ["[1]"]}),
    ],
    ids=["values", "split", "table", "series", "one line", "plain", "null", "record"],
)
def test_other_shapes_with_one_meaning(save, read, name, text, columns):
    assert read.columns(save(name, text)) == columns


def test_one_line_stays_one_row_and_its_hint_works(save, read):
    line = json.dumps({"page": 1, "all rows": ROWS}) + "\n"
    assert read.columns(save("t.json", line)) == {"page": [1], "all rows": [json.dumps(ROWS)]}
    [hint] = hints(read.notices)
    path = save("t.json", line * 2)
    assert read.table(path, *hint).to_pylist() == ROWS * 2
    assert "t.json: line 2: this document has no array" in read.refusal(save("t.json", line + "{}"), *hint)
    assert hints(read.refusal(path, "--source-json-rows", "rows")) == [hint]


@pytest.mark.parametrize(
    ("document", "counts"),
    [
        ({"customer": "Ada", "items": ROWS}, [2, 1]),
        ({"order_id": 7, "rows": ROWS}, [2, 1]),
        ({"a.b": {"nodes": ROWS * 2, "links": ROWS}}, [4, 2, 1]),
        ({"data": [], "errors": ROWS}, [None, 2, 1]),
        (FRAME.to_dict(), [1]),
    ],
    ids=["order", "identified", "two arrays", "failure", "by columns"],
)
def test_what_may_be_a_row_is_refused_and_each_hint_works(save, read, document, counts):
    path = save("t.json", pretty(document))
    for hint, count in zip(hints(read.refusal(path)), counts, strict=True):
        if count is None:
            assert "is empty" in read.refusal(path, *hint)
        else:
            assert read.table(path, *hint).num_rows == count


def test_a_document_that_is_cut_off_anywhere_is_an_error(save, tmp_path):
    whole = '{"data": [\n{"a": "\\u00e9é", "b": -1.5e3}, {"a": null, "b": true}], "meta": [1]}'.encode()
    for size in range(1, len(whole)):
        save(f"cuts/cut{size}/t.json", whole[:size])
    message = command.fail("copy", tmp_path / "cuts", f"{tmp_path}/out/", "--table", "*")
    cut = set(re.findall(r"cut(\d+)/t.json: line [12]: the file ends in the middle", message))
    assert len(cut) == len(whole) - 1


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[\n{"a": 1},\n{"a": 2},\n]', "line 4: the text stops being JSON at ']'"),
        ('[\n{"a": 1}\n{"a": 2}]', "line 2: a bracket or a comma is missing"),
        ('[\n{"a": 1},\n7]', "line 3: '7' is not an object"),
        ('[{"a": 1}]\n{"a": 2}', "line 2: this is no array"),
        ('[{"a": "' + "é" * 300 + '"}, x]', "line 1, column 313: "),
        ('{"data": [{"a": 1}],\n"id": 1, "data": [{"a": 2}]}', "may be one row"),
        ('{"data": [{"a": 1}],\n"data": 2}', "line 2: the key 'data' occurs twice"),
    ],
    ids=["comma", "no comma", "mixed", "after the end", "long line", "two arrays", "repeated"],
)
def test_a_fault_has_its_place_and_cause(save, read, text, cause):
    assert cause in read.refusal(save("t.json", text))


# The rows of each stretch have what looks like the start of a row, where a thread would begin.
@pytest.mark.parametrize("inner", ["x" * 1000, [{"id": 0}] * 100], ids=["plain", "nested"])
def test_a_large_array_is_shared_out_and_each_row_arrives_once(save, read, inner):
    count = 18_000
    value = json.dumps(inner)
    rows = ",".join(f'{{"id": {n}, "inner": {value}}}' for n in range(count))
    text = f'{{"data": [{rows}, {{"id": -1, "last": 1, "last": 2}}],\n"meta": 1}}'
    table = read.table(save("t.json", text), "--max-workers", 2)
    assert table.column_names == ["id", "inner", "last", "last_2"]
    assert sorted(table["id"].to_pylist()) == list(range(-1, count))
    assert pc.sum(table["last_2"]).as_py() == 2
    assert "left out: meta" in read.notices


def test_memory_does_not_grow_with_an_array_on_one_line(save, tmp_path):
    def peak(rows):
        block = b'{"a": 1, "text": "%s"},' % (b"x" * 1000) * 1000
        packed = gzip.compress(b"[") + gzip.compress(block) * (rows // 1000) + gzip.compress(b"{}]")
        path = save(f"{rows}.json.gz", packed)
        return command.peak_memory("copy", path, tmp_path / f"{rows}.parquet", "--memory-limit", "128MiB")

    assert peak(200_000) < peak(20_000) + (40 << 20)


def test_from_s3(s3, read):
    s3.write("t/1.json", json.dumps(ROWS[:1]).encode())
    s3.write("t/2.json.gz", gzip.compress(pretty({"data": ROWS[1:]}).encode()))
    assert read.table(s3.url + "t/", "--max-workers", 1, env=s3.env).to_pylist() == ROWS


def test_the_format_can_be_called_json(save, read):
    assert read.columns(save("t.txt", '[{"a": 1}]'), "--source-format", "json") == {"a": [1]}


def test_pages_on_one_line_and_on_several_are_told_how_to_unite(save, read, tmp_path):
    save("t/1.json", '{\n"data": [{"a": 1}, {"a": 2}]}')
    save("t/2.json", '{"data": [{"a": 3}]}')
    assert "--source-json-rows" in read.refusal(tmp_path / "t")
    assert sorted(read.columns(tmp_path / "t", "--source-json-rows", "data")["a"]) == [1, 2, 3]

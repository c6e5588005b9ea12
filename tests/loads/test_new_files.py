"""A landing folder, night after night: each file arrives once, and again if it has changed."""

import gzip
import itertools
import json
import os
import shutil
import signal
import subprocess
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.command import copy, fail, notices, run, start, succeed
from support.s3 import Relay
from support.systems import DuckDbFile, multiset

NAMED = ("--select", "*, _file")
MERGE = ("--mode", "merge", "--key", "id")
SYNC = ("--mode", "sync")


class Landing:
    """A folder that is loaded into the table t. Each file is written a second after the last."""

    def __init__(self, folder, store):
        self.folder = folder / "landing"
        self.folder.mkdir()
        self.store = store
        self._clock = itertools.count(1_700_000_000)

    def put(self, name, *rows, header="id,v"):
        self.write(name, "".join(f"{line}\n" for line in (header, *rows)).encode())

    def write(self, name, data):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        os.utime(path, (next(self._clock),) * 2)

    def arguments(self, *more, source=None):
        mode = () if "--mode" in more else ("--mode", "append")
        return [source or self.folder, self.store.location, "--into", "t", "--new-files", *mode, *more]

    def load(self, *more, source=None, **options):
        self.summary = copy(*self.arguments(*more, source=source), **options)
        self.notices = notices(self.summary)
        return self.summary["tables"][0]["rows_read"]

    def refuse(self, *more, source=None, code=1):
        return fail("copy", *self.arguments(*more, source=source), code=code)

    def verify(self, *more):
        return run("verify", self.folder, self.store.location, "--into", "t", *more).returncode

    def holds(self, *rows):
        assert self.store.rows("t") == multiset(rows)


@pytest.fixture
def anywhere(tmp_path, store):
    return Landing(tmp_path, store)


@pytest.fixture
def merged(tmp_path, warehouse):
    return Landing(tmp_path, warehouse)


@pytest.fixture
def landing(request, tmp_path):
    return Landing(tmp_path, DuckDbFile.for_test(request))


def test_each_file_is_appended_once_even_if_it_comes_back(anywhere):
    anywhere.put("a.csv", "1,x", "1,x")
    assert anywhere.load() == 2
    anywhere.put("b.csv", "1,x", "2,y")
    assert anywhere.load() == 2
    shutil.rmtree(anywhere.folder)
    anywhere.folder.mkdir()
    assert anywhere.load() == 0
    anywhere.put("a.csv", "1,x", "1,x")
    assert anywhere.load() == 0
    anywhere.holds((1, "x"), (1, "x"), (1, "x"), (2, "y"))


def test_the_rows_of_a_changed_file_are_replaced(anywhere):
    anywhere.put("a.csv", "1,x", "2,y")
    anywhere.put("it's.csv", "3,z")
    anywhere.put("c.csv", "1,x")
    anywhere.load(*NAMED)
    anywhere.put("a.csv", "2,new")
    anywhere.put("it's.csv")
    anywhere.put("d.csv", "4,w")
    assert anywhere.load(*NAMED) == 2
    assert anywhere.summary["tables"][0]["rows_deleted"] == 3
    anywhere.holds((2, "new", "a.csv"), (1, "x", "c.csv"), (4, "w", "d.csv"))


def test_in_a_warehouse_only_the_rows_of_a_changed_file_go(merged):
    merged.put("a.csv", "1,x")
    copy(merged.folder, merged.store.location, "--into", "t")
    merged.put("a.csv")
    merged.put("b.csv", "2,y")
    for _ in range(2):
        merged.load(*NAMED)
    merged.put("c.csv", "3,z")
    merged.load(*NAMED)
    merged.put("c.csv", "4,w")
    assert [merged.load(*NAMED), merged.load(*NAMED)] == [1, 0]
    merged.holds((1, "x", None), (2, "y", "b.csv"), (4, "w", "c.csv"))


def test_a_shard_has_its_own_record_and_replaces_its_own_rows(anywhere):
    anywhere.put("a.csv", "1,x")
    for shard in ("eu", "us"):
        assert anywhere.load(*NAMED, "--shard", shard) == 1
    anywhere.put("a.csv", "2,y")
    anywhere.load(*NAMED, "--shard", "us")
    anywhere.holds((1, "x", "a.csv", "eu"), (2, "y", "a.csv", "us"))


@pytest.mark.parametrize(
    ("name", "first", "added"),
    [
        ("a.csv", b"id,v\n1,x\n", b"1,x\n2,y\n"),
        ("a.csv", b"\xef\xbb\xbfid,v\r\n1,x", b"\r\n1,x\r\n2,y"),
        ("a.jsonl", b'{"id": 1, "v": "x"}\n', b'{"id": 1, "v": "x"}\n{"id": 2, "v": "y"}\n'),
        ("a.json", b'[{"id": 1, "v": "x"}]\n', b'[\n{"id": 1, "v": "x"},\n{"id": 2, "v": "y"}]'),
    ],
)
def test_of_a_file_that_has_grown_only_the_added_lines_are_loaded(landing, name, first, added):
    landing.write(name, first)
    landing.load()
    landing.write(name, first + added)
    assert landing.load() == 2
    assert "only the added lines" in landing.notices
    landing.holds((1, "x"), (1, "x"), (2, "y"))


def test_a_change_shows_though_size_and_time_are_the_same(landing):
    landing.put("a.csv", "1,x")
    landing.load()
    file = landing.folder / "a.csv"
    before = file.stat()
    file.write_text("id,v\n2,y\n")
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    landing.load()
    assert "the earlier rows stay too" in landing.notices
    landing.holds((1, "x"), (2, "y"))


def test_the_spelling_of_the_location_does_not_count(landing, tmp_path):
    landing.put("day=1/a.csv", "1,x")
    landing.load(*NAMED)
    (tmp_path / "link").symlink_to(landing.folder)
    for source, cwd in [
        ("./", landing.folder),
        ("link/", tmp_path),
        ("../**/*.csv", landing.folder / "day=1"),
    ]:
        assert landing.load(*NAMED, source=source, cwd=cwd) == 0
    landing.holds((1, "x", 1, "day=1/a.csv"))


def test_another_folder_is_refused_unless_it_is_the_same_after_a_move(landing, tmp_path):
    landing.put("day=1/a.csv", "1,x")
    landing.load()
    assert "--lookback all" in landing.refuse(source=landing.folder / "day=1")
    assert "not both" in landing.refuse("--lookback", "all", source=landing.folder / "day=1")
    moved = shutil.copytree(landing.folder, tmp_path / "moved")
    assert landing.load("--lookback", "all", source=moved) == 0
    assert landing.load(source=moved) == 0


def test_new_files_are_typed_in_the_light_of_earlier_ones(landing):
    header = "id,price,ratio,zip,note"
    options = ("--where", "coalesce(price, 1) > 0 AND zip LIKE '%' AND note IS DISTINCT FROM 'no'")
    landing.put("1.csv", "1,1.50,1.5e3,007,x", header=header)
    landing.load(*options)
    landing.put("2.csv", "2,,2,123", header="id,price,ratio,zip")
    landing.load(*options)
    landing.put("3.csv", header=header)
    landing.load(*options)
    landing.put("4.csv", "3,1.10,0.5,1.0,y", "4,1.9,,2.25,", header=header)
    landing.load(*options)
    landing.holds(
        (1, Decimal("1.5"), 1500.0, "007", "x"),
        (2, None, 2.0, "123", None),
        (3, Decimal("1.1"), 0.5, "1.0", "y"),
        (4, Decimal("1.9"), None, "2.25", None),
    )
    assert landing.verify("--new-files", *options) == 0
    landing.put("5.csv", "5,a,b,c", header="id,other,kind,of_table")
    assert "may be another table" in landing.refuse(*options)


def test_parquet_and_compressed_files_are_loaded_and_replaced(landing):
    for step, rows in enumerate([[1], [1, 2]]):
        pq.write_table(pa.table({"id": rows, "v": ["x"] * len(rows)}), landing.folder / "a.parquet")
        landing.write("b.csv.gz", gzip.compress(b"id,v\n" + b"3,y\n" * (step + 1)))
        for pattern, rows_read in [("*.parquet", step + 1), ("*.gz", step + 1), ("*.parquet", 0)]:
            assert landing.load(*NAMED, source=landing.folder / pattern) == rows_read
    landing.holds((1, "x", "a.parquet"), (2, "x", "a.parquet"), *[(3, "y", "b.csv.gz")] * 2)


def test_a_table_without_a_record_does_not_get_its_rows_twice(anywhere):
    anywhere.put("a.csv", "1,x")
    copy(anywhere.folder, anywhere.store.location, "--into", "t")
    anywhere.put("b.csv", "1,x", "2,y")
    anywhere.load()
    anywhere.holds((1, "x"), (1, "x"), (2, "y"))


def test_other_sql_is_refused_until_it_is_accepted(landing):
    landing.put("a.csv", "1,x", "2,y")
    landing.load(*NAMED, "--where", "id > 1")
    assert "another filter" in landing.refuse(*NAMED)
    landing.load(*NAMED, "--lookback", "all")
    capitals = ("--select", "id, upper(v) AS v, _file")
    assert "v is not selected as it was" in landing.refuse(*capitals)
    landing.load(*capitals, "--lookback", "all")
    landing.holds((1, "X", "a.csv"), (2, "Y", "a.csv"))
    (landing.folder / "a.csv").unlink()
    assert "no data file" in landing.refuse("--full-refresh")
    landing.put("b.csv", "3,z")
    landing.load("--full-refresh")
    assert landing.load() == 0
    landing.holds((3, "z"))


def test_in_a_merge_the_later_file_wins(merged):
    merged.put("part-9.csv", "1,old", "2,old", "3,old")
    merged.put("part-10.csv", "1,new")
    merged.load(*MERGE)
    merged.put("late.csv", "2,new")
    assert merged.load(*MERGE) == 1
    assert merged.load(*MERGE) == 0
    assert merged.load(*MERGE, "--lookback", "all") == 3
    merged.holds((1, "new"), (2, "new"), (3, "old"))
    assert merged.verify("--new-files") == 0


def test_a_merge_does_not_guess_where_names_and_times_disagree(landing):
    landing.put("b.csv", "1,b")
    landing.put("a.csv", "1,a")
    assert "--cursor _file" in landing.refuse(*MERGE)
    landing.load(*MERGE, "--cursor", "_file")
    landing.holds((1, "b", "b.csv"))


def test_with_a_cursor_the_newest_row_wins_in_any_order(landing):
    for name, rows in [("a.csv", ["1,5", "2,"]), ("b.csv", ["1,3", "2,1"]), ("c.csv", ["1,5", "2,"])]:
        landing.put(name, *rows)
        assert landing.load(*MERGE, "--cursor", "v") == 2
    landing.holds((1, 5), (2, 1))
    assert landing.verify("--new-files") == 0


def test_a_key_that_leaves_a_changed_file_goes_or_falls_back_to_an_older_file(merged):
    merged.put("a.csv", "1,a")
    merged.put("b.csv", "1,b", "2,b", "3,b")
    merged.load(*MERGE, *NAMED)
    merged.put("b.csv", "3,new")
    merged.load(*MERGE, *NAMED)
    merged.holds((1, "a", "a.csv"), (3, "new", "b.csv"))


def test_a_version_that_its_file_has_retracted_gives_way_to_an_older_one(merged):
    options = (*MERGE, *NAMED, "--cursor", "v")
    merged.put("a.csv", "1,5", "2,5")
    merged.put("b.csv", "1,10", "2,10", "3,10")
    merged.put("c.csv", "4,10")
    merged.load(*options)
    (merged.folder / "c.csv").unlink()
    merged.put("b.csv", "2,3", "3,3", "4,3")
    merged.load(*options)
    merged.holds((1, 5, "a.csv"), (2, 5, "a.csv"), (3, 3, "b.csv"), (4, 10, "c.csv"))


def test_a_merge_reads_again_what_other_sql_changes_but_no_outdated_row(landing):
    landing.put("a.csv", "1,a")
    landing.put("b.csv", "1,b")
    landing.put("c.csv", "2,c")
    landing.load(*MERGE)
    landing.load(*MERGE, "--select", "id, upper(v) AS v")
    landing.holds((1, "B"), (2, "C"))
    (landing.folder / "b.csv").unlink()
    assert "--lookback all" in landing.refuse(*MERGE)
    landing.load(*MERGE, "--lookback", "all")
    landing.holds((1, "B"), (2, "c"))


def test_a_sync_reads_only_what_it_can_prove_to_be_enough(anywhere):
    def sync():
        rows = anywhere.load(*SYNC)
        assert anywhere.verify() == 0
        return rows

    anywhere.put("a.csv", "1,1.50")
    assert [sync(), sync()] == [1, 0]
    anywhere.put("b.csv", "2,2.25")
    assert [sync(), sync()] == [1, 0]
    anywhere.put("c.csv", "3,1.9")
    assert sync() == 3
    assert "change the columns or their types" in anywhere.notices
    (anywhere.folder / "b.csv").unlink()
    anywhere.put("a.csv", "4,x")
    assert sync() == 2
    anywhere.holds((4, "x"), (3, "1.9"))


def test_a_sync_trusts_no_table_that_something_else_has_written(landing, tmp_path):
    keyed = (*SYNC, "--key", "id")
    landing.put("a.csv", "1,x", "2,y")
    landing.load(*keyed)
    landing.store.execute("DELETE FROM t WHERE id = 1")
    assert landing.load(*keyed) == 2
    (tmp_path / "t.csv").write_text("id,v\n1,other\n")
    copy(tmp_path / "t.csv", landing.store.location, *MERGE)
    assert [landing.load(*keyed), landing.load(*keyed)] == [2, 0]
    landing.put("b.csv", "1,again")
    landing.refuse(*keyed)
    for file in landing.folder.iterdir():
        file.unlink()
    assert "no data file" in landing.refuse(*keyed)
    landing.holds((1, "x"), (2, "y"))


def test_verify_leaves_out_the_rows_of_files_that_are_gone(landing):
    landing.put("a.csv", "1,x")
    landing.put("b.csv", "2,y")
    landing.load(*NAMED)
    (landing.folder / "a.csv").unlink()
    assert [landing.verify(*NAMED, "--new-files"), landing.verify(*NAMED)] == [0, 1]
    landing.put("c.csv", "3,z")
    assert landing.verify(*NAMED, "--new-files") == 1


@pytest.mark.parametrize("shard", [(), ("--shard", "eu")])
def test_verify_leaves_out_the_keys_that_a_file_which_is_gone_has_won(landing, shard):
    landing.put("a.csv", "1,a", "2,a")
    landing.put("b.csv", "1,b")
    landing.load(*MERGE, *NAMED, *shard)
    assert landing.verify(*NAMED, "--new-files") == 0
    (landing.folder / "b.csv").unlink()
    assert landing.verify(*NAMED, "--new-files") == 0
    landing.put("c.csv", "1,c")
    assert landing.verify(*NAMED, "--new-files") == 1
    (landing.folder / "c.csv").unlink()
    landing.store.execute("UPDATE t SET v = 'z' WHERE id = 2")
    assert landing.verify(*NAMED, "--new-files") == 1


def test_the_emptied_folders_of_several_tables_stay_tables(landing):
    files = ["orders/a.csv", "returns/a.csv"]
    for name in files:
        landing.put(name, "1,x")
    job = [landing.folder, landing.store.location, "--mode", "append", "--new-files"]
    copy(*job, "--table", "*")
    for name, tables in zip(files, ["orders", "*"], strict=True):
        (landing.folder / name).unlink()
        assert copy(*job, "--table", tables)["rows"] == 0
    assert landing.store.count("orders") == landing.store.count("returns") == 1


def test_a_job_gives_each_table_its_own_options(landing, tmp_path):
    landing.put("orders/a.csv", "1;2,5", header="id;v")
    landing.put("returns/a.csv", "1,x")
    job = tmp_path / "job.yaml"
    job.write_text(
        "tables:\n  orders: {new_files: true, source_delimiter: ';', source_decimal_comma: true}\n"
        "  returns: {}\n"
    )
    for _ in range(2):
        summary = copy(landing.folder, landing.store.location, "--mode", "append", "--config", job)
    assert landing.store.rows("orders") == multiset([(1, Decimal("2.5"))])
    assert landing.store.count("returns") == 2
    position = {"folder": str(landing.folder.resolve() / "orders"), "files": 1}
    for shown in (summary, json.loads(succeed("status", landing.store.location, "--json"))):
        assert (shown["tables"][0]["method"], shown["tables"][0]["position"]) == ("new-files", position)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--select", "*, _file"], [{"id": 2, "v": 4, "_file": "b.csv"}]),
        (["--select", "_file, *"], [{"_file": "b.csv", "id": 2, "v": 4}]),
        ([], [{"id": 2, "v": 4}]),
        (["--select", "*, id * v AS p"], [{"id": 2, "v": 4, "p": 8}]),
        (["--select", "* EXCLUDE (v), upper(_file) AS f"], [{"id": 2, "f": "B.CSV"}]),
        (["--select", "landing.* EXCLUDE v"], [{"id": 2}]),
        (["--select", "count(*) AS n, max(COLUMNS(*))"], [{"n": 1, "id": 2, "v": 4}]),
    ],
)
def test_the_file_is_a_column_but_no_part_of_a_star(landing, options, expected):
    landing.put("a.csv", "1,3")
    landing.put("b.csv", "2,4")
    text = succeed("copy", landing.folder, "-", "--format", "jsonl", "--where", "_file = 'b.csv'", *options)
    assert [list(json.loads(line).items()) for line in text.splitlines()] == [list(expected[0].items())]


def test_the_file_can_be_part_of_the_key(landing):
    landing.put("a.csv", "1,x")
    landing.put("b.csv", "1,y")
    copy(landing.folder, landing.store.location, "--into", "t", "--mode", "merge", "--key", "_file,id")
    landing.holds((1, "x", "a.csv"), (1, "y", "b.csv"))
    assert landing.verify("--key", "_file,id") == 0


def test_a_column_of_that_name_in_the_files_wins_and_never_chooses_rows_to_delete(landing):
    landing.put("a.csv", "1,b.csv", header="id,_file")
    landing.put("b.csv", "2,own", header="id,_file")
    landing.load(*NAMED)
    landing.put("b.csv", "3,own", header="id,_file")
    landing.load(*NAMED)
    landing.holds((1, "b.csv"), (2, "own"), (3, "own"))


@pytest.mark.parametrize(
    "options",
    [
        ["--mode", "replace"],
        ["--limit", "1"],
        ["--cursor", "id"],
        ["--query", "FROM landing"],
        [*MERGE, "--delete-missing"],
        [*MERGE, "--cursor", "v", "--lookback", "5"],
    ],
)
def test_options_that_cannot_be_right_are_refused(landing, options):
    landing.put("a.csv", "1,x")
    assert "--new-files" in landing.refuse(*options, code=2)


def test_a_database_has_no_files(landing, sqlite):
    sqlite.execute("CREATE TABLE t (id int)")
    assert "only for a source of files" in landing.refuse("--table", "t", source=sqlite.location, code=2)


def test_in_a_bucket_no_loaded_file_is_opened_and_no_unread_version_recorded(landing, s3_server):
    bucket = s3_server.new_prefix()
    bucket.write("a.csv", b"id,v\n1,x\n")
    landing.load(source=bucket.url, env=bucket.env)
    with Relay(s3_server) as relay:
        assert landing.load(source=bucket.url, env=relay.env) == 0
        assert [path for _, path in relay.requests if path.endswith("a.csv")] == []

    def overwrite(_number, method, path):
        if method == "GET" and path.endswith("b.csv"):
            bucket.write("b.csv", b"id,v\n3,z\n")
        return "pass"

    bucket.write("b.csv", b"id,v\n2,y\n")
    with Relay(s3_server, overwrite) as relay:
        assert "changed or removed" in fail("copy", *landing.arguments(source=bucket.url), env=relay.env)
    assert landing.load(source=bucket.url, env=bucket.env) == 1
    bucket.files.delete_dir_contents("", accept_root_dir=True)
    assert landing.load(source=bucket.url, env=bucket.env) == 0
    landing.holds((1, "x"), (3, "z"))


@pytest.mark.slow
def test_a_kill_neither_loses_nor_doubles_a_file(anywhere):
    nights = 30
    for night in range(nights):
        anywhere.put(f"{night}.csv", f"{night},x")
        with start("copy", *anywhere.arguments()) as process:
            try:
                process.wait(timeout=0.01 * night)
            except subprocess.TimeoutExpired:
                process.send_signal(signal.SIGKILL)
    anywhere.load()
    anywhere.holds(*[(night, "x") for night in range(nights)])


@pytest.mark.slow
def test_the_record_of_many_files_stays_small(landing):
    count = 20_000
    for number in range(count):
        landing.put(f"day={number % 100}/{'long-name-' * 10}{number}.csv", f"{number},x")
    assert [landing.load(), landing.load()] == [count, 0]
    assert landing.store.execute("SELECT max(length(text)) FROM _headrace.ledger")[0][0] < 32 * count

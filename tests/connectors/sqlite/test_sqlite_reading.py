import random
import shutil
import sqlite3
import threading
from contextlib import closing
from pathlib import Path

import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from support.command import copy, fail, start, succeed
from support.embedded import duckdb_rows, sqlite_file
from support.waiting import interrupt

ROWS = 120_000
SERIES = f"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {ROWS})"
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n"


def copied(source, folder, *arguments):
    copy(source, f"{folder}/out/", "--into", "t", "--mode", "replace", "--max-workers", 2, *arguments)
    return pq.read_table(folder / "out/t")


def plan(source, folder, *arguments):
    return succeed(
        "copy", source, f"{folder}/out/", "--table", "t", "--max-workers", 2, "--dry-run", *arguments
    )


@pytest.mark.parametrize(
    "rowid",
    [
        "i",
        "CASE i WHEN 1 THEN -9223372036854775808 WHEN 2 THEN 9223372036854775807 ELSE i END",
        "i * i * i - 5000",
        "(i % 3) * 600000000000000000 + i",
    ],
)
def test_rowid_ranges_cover_each_row_once(tmp_path, rowid):
    script = f"CREATE TABLE t (k INTEGER PRIMARY KEY, i INT); {SERIES} INSERT INTO t SELECT {rowid}, i FROM n"
    source = sqlite_file(tmp_path / "s.sqlite", script)
    assert "rowid >=" in plan(source, tmp_path)
    assert sorted(copied(source, tmp_path, "--table", "t")["i"].to_pylist()) == list(range(1, ROWS + 1))


@pytest.mark.parametrize(
    "definition",
    ["(i INT PRIMARY KEY) WITHOUT ROWID", "(i INT, RowId)", "(i INT, rowid, _rowid_, oid)"],
)
def test_a_table_without_a_usable_rowid_is_complete(tmp_path, definition):
    source = sqlite_file(
        tmp_path / "s.db", f"CREATE TABLE t {definition}; {SERIES} INSERT INTO t (i) SELECT i FROM n"
    )
    assert sorted(copied(source, tmp_path, "--table", "t")["i"].to_pylist()) == list(range(1, ROWS + 1))


def test_a_filter_on_an_index_is_not_split(tmp_path):
    script = f"CREATE TABLE t AS {SERIES} SELECT i, i AS j FROM n; CREATE INDEX by_i ON t (i)"
    source = sqlite_file(tmp_path / "s.db", script)
    assert "rowid" not in plan(source, tmp_path, "--where", "i >= 119000 OR i IS NULL").replace(
        str(tmp_path), ""
    )
    assert "rowid >=" in plan(source, tmp_path, "--where", "j >= 119000")


@pytest.mark.parametrize("journal", ["delete", "wal"])
def test_transfers_during_a_copy_leave_the_total_unchanged(tmp_path, journal):
    script = (
        f"PRAGMA journal_mode = {journal}; CREATE TABLE t (n INT); {SERIES} INSERT INTO t SELECT 100 FROM n"
    )
    source = sqlite_file(tmp_path / "s.sqlite", script)
    done = threading.Event()

    def transfer():
        draw = random.Random(1)
        with closing(sqlite3.connect(source, timeout=60)) as writer:
            writer.execute("PRAGMA synchronous = off")
            while not done.wait(draw.choice([0, 0.001, 0.005])):
                with writer:
                    writer.execute("UPDATE t SET n = n - 1 WHERE rowid = ?", [draw.randint(1, ROWS)])
                    writer.execute("UPDATE t SET n = n + 1 WHERE rowid = ?", [draw.randint(1, ROWS)])

    writer = threading.Thread(target=transfer)
    writer.start()
    try:
        tables = [copied(source, tmp_path, "--table", "t") for _ in range(12)]
    finally:
        done.set()
        writer.join()
    assert {pc.sum(table["n"]).as_py() for table in tables} == {100 * ROWS}
    assert pc.max(tables[-1]["n"]).as_py() > 100


def test_a_locked_database_is_awaited_for_the_lock_timeout(tmp_path):
    source = sqlite_file(tmp_path / "s.sqlite", "CREATE TABLE t (n INT)")
    with closing(sqlite3.connect(source, isolation_level=None, check_same_thread=False)) as writer:
        writer.executescript("BEGIN EXCLUSIVE; INSERT INTO t VALUES (1)")
        assert "--lock-timeout" in fail(
            "copy", source, f"{tmp_path}/out/", "--table", "t", "--lock-timeout", 0.1
        )
        release = threading.Timer(0.3, writer.execute, ["COMMIT"])
        release.start()
        assert copied(source, tmp_path, "--table", "t").num_rows == 1
        release.join()


def test_a_long_query_ends_at_the_timeout_or_at_an_interrupt(tmp_path):
    arguments = [
        "copy",
        sqlite_file(tmp_path / "s.db", "CREATE TABLE t (n)"),
        tmp_path / "t.parquet",
        "--query",
        ENDLESS,
    ]
    assert "--query-timeout" in fail(*arguments, "--query-timeout", 1)
    with start(*arguments) as process:
        interrupt(process)
        assert "cancelled" in process.communicate(timeout=20)[1]
        assert process.returncode == 1
    assert not (tmp_path / "t.parquet").exists()


def test_init_statements_may_make_temporary_tables_but_not_write(tmp_path):
    source = sqlite_file(tmp_path / "s.db", f"CREATE TABLE t AS {SERIES} SELECT i FROM n")
    init = "--session-init-statement"
    assert (
        copied(source, tmp_path, "--table", "u", init, "CREATE TEMP TABLE u AS SELECT * FROM t").num_rows
        == ROWS
    )
    assert "readonly" in fail("copy", source, f"{tmp_path}/other/", "--table", "t", init, "DELETE FROM t")


def test_names_are_quoted_and_match_in_any_case(tmp_path):
    script = """
        CREATE TABLE "order.v1" ("group" INT, "a!b" INT, "a""b" INT AS ("group" + 1), _n INT);
        INSERT INTO "order.v1" VALUES (1, 3, 4)"""
    table = copied(sqlite_file(tmp_path / "s.db", script), tmp_path, "--table", '"ORDER.v1"')
    assert table.to_pylist() == [{"group": 1, "a!b": 3, 'a"b': 2, "_n": 4}]


def test_a_misspelt_quoted_name_is_not_taken_for_text(tmp_path):
    source = sqlite_file(tmp_path / "s.db", "CREATE TABLE t (amount INT)")
    assert "amout" in fail("copy", source, f"{tmp_path}/out/", "--table", "t", "--where", '"amout" > 5')


def test_the_listing_hides_internal_tables_and_survives_a_broken_view(tmp_path):
    script = """
        CREATE TABLE t (k INTEGER PRIMARY KEY AUTOINCREMENT);
        CREATE VIRTUAL TABLE search USING fts5(body);
        INSERT INTO search VALUES ('text');
        CREATE VIEW broken AS SELECT * FROM gone"""
    source = sqlite_file(tmp_path / "s.db", script)
    listing = succeed("tables", source)
    assert "broken" in listing
    assert "search_data" not in listing
    assert "sqlite_sequence" not in listing
    assert copied(source, tmp_path, "--table", "search").to_pylist() == [{"body": "text"}]


def test_an_ordered_query_keeps_its_order(tmp_path):
    source = sqlite_file(tmp_path / "s.db", f"CREATE TABLE t AS {SERIES} SELECT i FROM n")
    table = copied(source, tmp_path, "--query", "SELECT i FROM t ORDER BY i DESC")
    assert table["i"].to_pylist() == list(range(ROWS, 0, -1))


def test_a_cursor_finds_ties_in_every_spelling_of_a_time(tmp_path):
    source = sqlite_file(
        tmp_path / "s.db", "CREATE TABLE t (k INT, u DATETIME)", t=[[1, "2024-01-02 00:00:00"]]
    )
    load = [
        source,
        tmp_path / "w.duckdb",
        "--table",
        "t",
        "--mode",
        "append",
        "--cursor",
        "u",
        "--lookback",
        "0s",
    ]
    copy(*load)
    sqlite_file(
        source, "", t=[[2, "2024-01-02"], [3, "2024-01-02 00:00"], [4, "2024-01-02T00:00:00"], [5, None]]
    )
    copy(*load)
    copy(*load)
    assert duckdb_rows(tmp_path / "w.duckdb", "SELECT list(k ORDER BY k) FROM t") == [([1, 2, 3, 4, 5],)]


@pytest.mark.parametrize("form", ["sqlite:///a b.x", "sqlite:///{0}/a%20b.x", "sqlite+pysqlite://{0}/a b.x"])
def test_urls_name_files(tmp_path, form):
    sqlite_file(tmp_path / "a b.x", "CREATE TABLE present (n INT)")
    assert "present" in succeed("tables", form.format(tmp_path), cwd=tmp_path)


def test_a_bad_file_is_named_and_never_made(tmp_path):
    source = tmp_path / "s.sqlite"
    assert "No such file" in fail("tables", source)
    assert not source.exists()
    source.write_text("id,name\n" * 100)
    assert "not a SQLite database" in fail("tables", source)


def test_a_damaged_file_never_gives_a_short_table(tmp_path):
    source = sqlite_file(tmp_path / "s.db", f"CREATE TABLE t AS {SERIES} SELECT CAST(i AS INT) FROM n")
    with source.open("r+b") as file:
        file.seek(100 * 4096)
        file.write(bytes(4096))
    assert "malformed" in fail("copy", source, f"{tmp_path}/out/", "--table", "t")


def test_a_query_keeps_its_order_and_a_row_of_2000_columns_its_places(tmp_path):
    names = [f"c{i}" for i in range(2000)]
    rows = ", ".join(f"({', '.join(str(row * 10_000 + i) for i in range(2000))})" for row in (1, 3, 2))
    script = f"CREATE TABLE t ({' INT, '.join(names)} INT); INSERT INTO t VALUES {rows}"
    source = sqlite_file(tmp_path / "wide.db", script)
    table = copied(source, tmp_path, "--query", "SELECT * FROM t ORDER BY c7 DESC")
    assert table.to_pydict() == {name: [30_000 + i, 20_000 + i, 10_000 + i] for i, name in enumerate(names)}


@pytest.mark.parametrize("writer", ["present", "gone"])
def test_rows_that_are_only_in_a_long_log_are_read(tmp_path, writer):
    (tmp_path / "left").mkdir()
    with closing(sqlite3.connect(tmp_path / "s.db")) as connection:
        connection.executescript(
            f"""PRAGMA page_size = 512; PRAGMA journal_mode = WAL; PRAGMA wal_autocheckpoint = 0;
                CREATE TABLE t (i INT, s TEXT); {SERIES} INSERT INTO t SELECT i, printf('%40d', i) FROM n"""
        )
        assert (tmp_path / "s.db-shm").stat().st_size > 2 << 15
        source = tmp_path / "s.db"
        if writer == "gone":
            source = Path(shutil.copy(source, tmp_path / "left"))
            shutil.copy(tmp_path / "s.db-wal", source.parent)
            source.with_name("s.db-shm").write_bytes(b"left by a crash" * 9000)
        assert sorted(copied(source, tmp_path, "--table", "t")["i"].to_pylist()) == list(range(1, ROWS + 1))

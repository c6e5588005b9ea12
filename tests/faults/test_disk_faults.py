"""A kill, a full disk or an I/O error at each call that changes a file."""

import itertools
import re
import shutil

import pyarrow.parquet as pq
import pytest
from support.command import copy, run
from support.paths import BUILD
from support.systems import DuckDbFile, ParquetFile, ParquetFolder, multiset

OLD = [(1, 1), (2, 2)]
NEW = [(1, 1), (2, 2), (3, 3)]
LOADS = {
    "create": [],
    "replace": ["--mode", "replace"],
    "append": ["--mode", "append", "--cursor", "u"],
    "merge": ["--mode", "merge", "--cursor", "u"],
}
CASES = [(kind, mode) for kind in (ParquetFolder, ParquetFile, DuckDbFile) for mode in kind.modes]


def count_files(destination):
    """The names of one record count once, since their number varies with how well it compresses."""
    return len({re.sub(r"(\.headrace-record/v1-\d+).*", r"\1", name) for name in destination.files()})


def fault_at(step, fault):
    return {
        "LD_PRELOAD": str(BUILD / "tests/libdisk_faults.so"),
        "FAULT_STEP": str(step),
        "FAULT_KIND": fault,
    }


@pytest.mark.parametrize("fault", ["kill", "error"])
def test_appending_one_file_never_shows_a_row_twice_even_in_the_work_folder(sqlite, tmp_path, fault):
    lake = tmp_path / "lake"
    sqlite.execute("CREATE TABLE t (id int); INSERT INTO t VALUES (1), (2)")
    options = [sqlite.location, f"{lake}/", "--table", "t"]
    for step in itertools.count(1):
        shutil.rmtree(lake, ignore_errors=True)
        copy(*options, "--where", "id = 1")
        result = run("copy", *options, "--where", "id = 2", "--mode", "append", env=fault_at(step, fault))
        found = sorted(pq.read_table(file)["id"][0].as_py() for file in lake.rglob("*.parquet"))
        assert found in {0: [[1, 2]], 1: [[1]]}.get(result.returncode, [[1], [1, 2]]), step
        if "fault injected" not in result.stderr:
            break
    assert step > 3, "the command's calls were not seen"


@pytest.mark.parametrize("fault", ["kill", "full", "error"])
@pytest.mark.parametrize(("kind", "mode"), CASES)
def test_the_table_is_old_or_new_and_a_rerun_makes_it_new(sqlite, tmp_path, tally, kind, mode, fault):
    destination = kind(tmp_path / "out")
    destination.folder.mkdir()
    options = [sqlite.location, destination.location, "--table", "t"]
    sqlite.execute("CREATE TABLE t (id int PRIMARY KEY, u int); INSERT INTO t VALUES (1, 1), (2, 2)")
    if mode != "create":
        copy(*options, *LOADS[mode])
    old = None if mode == "create" else multiset(OLD)
    sqlite.execute("INSERT INTO t VALUES (3, 3)")
    shutil.copytree(destination.folder, tmp_path / "saved")

    def restore():
        shutil.rmtree(destination.folder)
        shutil.copytree(tmp_path / "saved", destination.folder)

    copy(*options, *LOADS[mode])
    copy(*options, *LOADS["replace" if mode == "create" else mode])
    clean_count = count_files(destination)

    for step in itertools.count(1):
        restore()
        result = run("copy", *options, *LOADS[mode], env=fault_at(step, fault))
        if "fault injected" not in result.stderr:
            assert result.returncode == 0, result.stderr
            break
        rows = destination.rows("t") if destination.exists("t") else None
        place = f"step {step}: {result.stderr}"
        if fault == "kill":
            assert rows in (old, multiset(NEW)), place
        elif result.returncode == 0:
            assert rows == multiset(NEW), place
        else:
            assert result.returncode == 1, place
            assert rows == old or (rows == multiset(NEW) and "published" in result.stderr), place

        copy(*options, *LOADS["replace" if mode == "create" and rows else mode])
        assert destination.rows("t") == multiset(NEW), place
        assert count_files(destination) <= clean_count, (place, destination.files())
        tally[{"kill": "kills", "full": "full disks", "error": "I/O errors"}[fault]] += 1
    assert step > 3, "the command's calls were not seen"

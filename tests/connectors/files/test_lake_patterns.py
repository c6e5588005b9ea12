"""A pattern over the whole lake enters hidden folders, and must still find each row at most once."""

import itertools
import os
import shutil
import stat

import duckdb
import polars as pl
import pytest
from support.command import copy, notices, run
from support.files import ids
from support.paths import BUILD

BY_COUNTRY = ["--table", "sales", "--partition-by", "country"]
OLD = [1, 2, 3]
LOADS = {
    "replace": (["--where", "id <> 3"], [1, 2, 4, 5, 6]),
    "append": (["--where", "id > 3"], [1, 2, 3, 4, 5, 6]),
    "replace-partitions": (["--where", "id IN (1, 4)"], [1, 2, 3, 4]),
}


def kill_at(step):
    library = BUILD / "tests/libdisk_faults.so"
    return {"LD_PRELOAD": str(library), "FAULT_STEP": str(step), "FAULT_KIND": "kill"}


def found_by_pattern(lake, extension="parquet"):
    rows = duckdb.sql(f"SELECT id FROM '{lake}/**/*.{extension}' ORDER BY id").fetchall()
    return [number for (number,) in rows]


def everything_in(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.mark.parametrize(
    ("mode", "extension"),
    [
        ("replace", "parquet"),
        *(
            pytest.param(*case, marks=pytest.mark.slow)
            for case in [("append", "parquet"), ("replace-partitions", "parquet"), ("replace", "csv")]
        ),
    ],
)
def test_a_kill_at_any_step_leaves_the_old_rows_or_the_new(sales, lake, mode, extension):
    options, new = LOADS[mode]
    table = [sales, f"{lake}/", *BY_COUNTRY, "--format", extension]
    outcomes = set()
    for step in itertools.count(1):
        copy(*table, "--where", "id <= 3", "--mode", "replace")
        assert everything_in(lake.parent) == ["lake", "source.duckdb"]
        result = run("copy", *table, "--mode", mode, *options, env=kill_at(step))
        found = found_by_pattern(lake, extension)
        assert found in (OLD, new), step
        if extension == "parquet":
            assert sorted(pl.read_parquet(f"{lake}/**/*.parquet")["id"]) == ids(lake / "sales") == found
        if result.returncode == 0:
            break
        outcomes.add(tuple(found))
    assert outcomes == {tuple(OLD), tuple(new)}


def test_a_table_that_is_a_link_within_the_lake(sales, lake):
    (lake / "store/real").mkdir(parents=True)
    (lake / "sales").symlink_to("store/real")
    for step in itertools.count(1):
        copy(sales, f"{lake}/", "--table", "sales", "--mode", "replace")
        result = run("copy", sales, f"{lake}/", "--table", "sales", "--mode", "replace", env=kill_at(step))
        files = [name for _, _, names in os.walk(lake) for name in names if name.endswith(".parquet")]
        assert len(files) == 1, step
        if result.returncode == 0:
            break


def leave_second_folder(sales, lake):
    """Kills a replacement while it has a folder beside the lake, and returns that."""
    steps = itertools.count(1)
    while not (folders := list(lake.parent.glob(".headrace-*"))):
        result = run("copy", sales, f"{lake}/", *BY_COUNTRY, "--mode", "replace", env=kill_at(next(steps)))
        assert result.returncode != 0
    return folders[0]


@pytest.mark.slow
def test_without_a_place_beside_the_lake_files_are_published_one_by_one(sales, lake, tmp_path):
    copy(sales, f"{lake}/", *BY_COUNTRY)
    beside = leave_second_folder(sales, lake)
    assert stat.S_IMODE(beside.stat().st_mode) == 0o700
    # Someone else's link under that name is neither followed nor removed.
    shutil.rmtree(beside)
    (tmp_path / "theirs").mkdir()
    (tmp_path / "theirs/file").touch()
    beside.symlink_to("theirs")

    for step in itertools.count(1):
        summary = copy(sales, f"{lake}/", *BY_COUNTRY, "--mode", "replace")
        result = run("copy", sales, f"{lake}/", *BY_COUNTRY, "--mode", "replace", env=kill_at(step))
        found = found_by_pattern(lake) if any(lake.rglob("*.parquet")) else []
        assert len(set(found)) == len(found), step
        if result.returncode == 0:
            break
    assert found == [1, 2, 3, 4, 5, 6]
    assert "published file by file" in notices(summary)
    assert everything_in(beside) == ["file"]


def test_a_second_folder_within_the_lake_is_removed(sales, lake):
    """Version 0.1.0 built it there."""
    copy(sales, f"{lake}/", *BY_COUNTRY)
    leave_second_folder(sales, lake)
    [key] = {path.name[:16] for path in (lake / ".headrace").glob("*-*")}
    left = lake / f".headrace/{key}-next"
    shutil.copytree(lake / "sales", left, dirs_exist_ok=True)

    copy(sales, f"{lake}/", *BY_COUNTRY, "--mode", "append", "--where", "false")

    assert found_by_pattern(lake) == [1, 2, 3, 4, 5, 6]
    assert everything_in(lake.parent) == ["lake", "source.duckdb"]


def test_folders_inherit_from_the_lake(sales, lake):
    lake.mkdir()
    lake.chmod(0o2775)
    copy(sales, f"{lake}/", *BY_COUNTRY)
    assert (lake / "sales/country=JP").stat().st_mode & stat.S_ISGID

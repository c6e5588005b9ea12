import stat

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.command import copy, fail, notices
from support.files import ids, partitions, tree

ALL = [1, 2, 3, 4, 5, 6]


def load(source, lake, mode="create", *options):
    return copy(source, f"{lake}/", "--table", "sales", "--mode", mode, *options)


def test_a_plain_table_is_nothing_but_its_files(sales, lake):
    load(sales, lake)
    [first] = (lake / "sales").iterdir()
    inode = first.stat().st_ino
    load(sales, lake, "append")

    assert [path.name for path in lake.iterdir()] == ["sales"]
    assert [path.suffix for path in (lake / "sales").iterdir()] == [".parquet"] * 2
    assert first.stat().st_ino == inode


def test_other_files_and_permissions_outlast_a_replacement(sales, lake):
    load(sales, lake, "create", "--partition-by", "country")
    table = lake / "sales"
    others = ["README.md", "mine.parquet", "country=JP/notes.csv", "archive/old.parquet", "_SUCCESS"]
    for name in others:
        (table / name).parent.mkdir(exist_ok=True)
        (table / name).write_text(name)
    (table / "empty").mkdir()
    (table / "link").symlink_to("nowhere")
    table.chmod(0o750)

    summary = load(sales, lake, "replace")

    assert [(table / name).read_text() for name in others] == others
    assert (table / "empty").is_dir()
    assert (table / "link").is_symlink()
    assert stat.S_IMODE(table.stat().st_mode) == 0o750
    assert partitions(table) == ["."]
    assert "files that Headrace did not write" in notices(summary)


def test_a_replaced_file_keeps_its_permissions_and_need_not_be_readable(sales, tmp_path):
    file = tmp_path / "sales.parquet"
    file.touch(mode=0o600)

    assert "already exists" in fail("copy", sales, file, "--table", "sales")
    copy(sales, file, "--table", "sales", "--mode", "replace")

    assert ids(file) == ALL
    assert stat.S_IMODE(file.stat().st_mode) == 0o600


def test_a_link_stays_and_its_folder_is_replaced(sales, lake, tmp_path):
    real = tmp_path / "elsewhere/real"
    real.mkdir(parents=True)
    lake.mkdir()
    (lake / "sales").symlink_to(real)

    load(sales, lake)
    load(sales, lake, "replace", "--where", "id = 1")

    assert (lake / "sales").is_symlink()
    assert ids(real) == [1]
    assert list(real.parent.iterdir()) == [real]


def test_another_programs_parquet_table_is_adopted(sales, lake):
    lake.mkdir()
    sales.run(
        f"UPDATE sales SET country = 'U S' WHERE id = 6;"
        f"COPY sales TO '{lake}/sales' (FORMAT parquet, PARTITION_BY country)"
    )
    untouched = tree(lake / "sales/country=JP")
    assert "already exists" in fail("copy", sales, f"{lake}/", "--table", "sales")

    load(sales, lake, "replace-partitions", "--partition-by", "country", "--where", "id IN (2, 6)")
    assert ids(lake / "sales") == [1, 2, 4, 5, 6]
    assert tree(lake / "sales/country=JP") == untouched

    load(sales, lake, "replace")
    assert ids(lake / "sales") == ALL


def test_kept_files_gain_new_and_wider_columns(sales, lake):
    (lake / "sales").mkdir(parents=True)
    pq.write_table(pa.table({"id": pa.array([0], pa.int16())}), lake / "sales/theirs.parquet")
    load(sales, lake, "append")
    sales.run("ALTER TABLE sales ALTER id TYPE BIGINT; ALTER TABLE sales ADD tags TEXT[]")

    summary = load(sales, lake, "append", "--where", "id = 1")

    assert len({pq.read_schema(file) for file in lake.rglob("*.parquet")}) == 1
    assert ids(lake / "sales") == [0, 1, *ALL]
    assert "rewrote" in notices(summary)


@pytest.mark.parametrize(
    ("name", "text", "options", "message"),
    [
        ("_delta_log/0.json", "{}", "", "Delta Lake"),
        ("export.csv", "a,b", "--format csv", "did not write"),
        (".headrace-table", '{"version": 99}', "", "format version is 99"),
    ],
)
def test_a_folder_that_is_not_understood_is_left_alone(sales, lake, name, text, options, message):
    file = lake / "sales" / name
    file.parent.mkdir(parents=True)
    file.write_text(text)
    before = tree(lake)

    assert message in fail(
        "copy", sales, f"{lake}/", "--table", "sales", "--mode", "replace", *options.split()
    )
    assert tree(lake) == before


@pytest.mark.parametrize("name", ["..", "../up", "/tmp/up", ".headrace", "x" * 256])
def test_a_name_cannot_lead_out_of_the_folder(sales, lake, name):
    assert "--into" in fail("copy", sales, f"{lake}/", "--table", "sales", "--into", f'"{name}"', code=2)
    assert list(lake.parent.iterdir()) == [sales.path]

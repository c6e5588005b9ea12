"""What runs at a database also runs on files."""

import json

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import command


@pytest.fixture
def orders(save):
    return save("shop/orders.csv", "id,day,code\n1,2024-01-01,007\n2,2024-01-02,008\n3,2024-02-01,007\n")


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--select", "code, ID"], {"code": ["007", "008", "007"], "id": [1, 2, 3]}),
        (["--select", "id", "--where", "orders.day > '2024-01-01'", "--limit", 1], {"id": [2]}),
        (["--select", "count(*) AS n"], {"n": [3]}),
        (["--query", "SELECT max(id) AS id FROM Orders GROUP BY code ORDER BY 1"], {"id": [2, 3]}),
        (["--select", "id", "--predicate", "id > 2"], {"id": [3]}),
        (["--select", "id", "--fetch-size", 2], {"id": [1, 2, 3]}),
        (
            [
                "--query",
                "FROM v",
                "--session-init-statement",
                "CREATE VIEW v AS SELECT min(id) AS n FROM orders",
            ],
            {"n": [1]},
        ),
    ],
)
def test_selections(orders, read, options, expected):
    assert read.columns(orders, *options) == expected


def test_a_computed_partition(orders, read, tmp_path):
    command.copy(orders, f"{tmp_path}/lake/", "--partition-by", "month=strftime(day, '%Y%m')")
    assert read.columns(tmp_path / "lake/orders")["month"] == ["202401", "202401", "202402"]


def test_a_cursor_and_verify(orders, tmp_path):
    target = tmp_path / "w.duckdb"
    options = ["--mode", "append", "--cursor", "id"]
    command.copy(orders, target, *options)
    orders.write_text(orders.read_text() + "4,2024-03-01,009\n")
    command.fail("verify", orders, target)
    assert command.copy(orders, target, *options)["tables"][0]["rows"] == 1
    command.succeed("verify", orders, target)
    with duckdb.connect(target) as warehouse:
        assert warehouse.sql("SELECT list(id ORDER BY id) FROM orders").fetchall() == [([1, 2, 3, 4],)]


def test_the_sql_and_tables_commands(orders, save):
    save("shop/codes.csv", "code,name\n007,x\n")
    query = "SELECT name, count(*) AS n FROM orders JOIN codes USING (code) GROUP BY 1"
    assert command.succeed("sql", orders.parent, query, "--format", "csv") == "name,n\nx,2\n"
    described = command.succeed("tables", orders, "orders", "--source-null", "NA", "--format", "json")
    assert [column["becomes"] for column in json.loads(described)] == ["BIGINT", "DATE", "VARCHAR"]


def test_a_failure_within_sql_keeps_its_cause_and_hint(save, tmp_path):
    path = save("t.csv", "a;b,c\n1;2,5\n")
    assert "--source-delimiter ';'" in command.fail("sql", path, "FROM t")
    pq.write_table(pa.table({"at": pa.array([1], pa.timestamp("ns", "UTC"))}), tmp_path / "fine.parquet")
    assert "column at" in command.fail("sql", tmp_path / "fine.parquet", "FROM fine")


def test_filters_hold_across_ranges_and_a_limit_ends_the_scan(read, tmp_path):
    path = tmp_path / "t.parquet"
    ids = pa.array(range(1_000_000))
    table = pa.table({"id": ids, "text": ids.cast(pa.string())})
    pq.write_table(table, path, row_group_size=100_000, compression="none")
    found = read.table(path, "--where", "id % 1000 = 7", "--max-workers", 2).sort_by("id")
    assert found.equals(table.take(list(range(7, 1_000_000, 1000))))
    assert read.summary["tables"][0]["ranges"] > 1
    assert read.table(path, "--limit", 3).equals(table[:3])

"""Incremental models: their strategies, and changes of their columns."""

import pytest
from support.embedded import duckdb_objects, duckdb_types
from support.geometry import point
from support.projects import DAILY_USERS

FIRST = "(1, 'mon', 'old'), (2, 'mon', 'old'), (3, 'tue', 'old'), (4, null, 'old')"
NEXT = "(2, 'mon', 'new'), (5, 'wed', 'new')"


def load(project, settings, rows, columns="id, day, note", *arguments, code=0):
    project.models(
        m=f"{{{{ config(materialized='incremental', {settings}) }}}}\nfrom (values {rows}) t({columns})"
    )
    return project.build(*arguments, code=code)["m"]


@pytest.mark.parametrize(
    ("settings", "old_ids"),
    [
        ("", [1, 2, 3, 4]),
        ("unique_key='id'", [1, 3, 4]),
        ("unique_key='id', incremental_strategy='append'", [1, 2, 3, 4]),
        ("unique_key=['ID', 'note'], incremental_strategy='merge'", [1, 2, 3, 4]),
        ("unique_key='id', incremental_strategy='merge', partition_by='day'", [1, 3, 4]),
        ("unique_key='day', incremental_strategy='delete+insert'", [3, 4]),
        ("partition_by=['day']", [3, 4]),
        ("incremental_strategy='insert_overwrite'", []),
    ],
)
def test_each_strategy_keeps_the_right_rows(project, settings, old_ids):
    load(project, settings, FIRST)
    assert load(project, settings, NEXT)["rows"] == 2
    assert [row[0] for row in project.rows("m") if row[2] == "old"] == old_ids
    assert [row[0] for row in project.rows("m") if row[2] == "new"] == [2, 5]
    assert duckdb_objects(project.database) == ["main.m"]


def test_a_key_with_a_null_replaces_no_row(project):
    for rows in [
        "(1, null, 'old'), (2, null, 'old'), (1, 'mon', 'old')",
        "(1, null, 'new'), (1, 'mon', 'new')",
    ]:
        load(project, "unique_key=['id', 'day']", rows)
    assert project.rows("m") == [(1, "mon", "new"), (1, None, "new"), (1, None, "old"), (2, None, "old")]


def test_partitions_are_overwritten_by_the_model_of_the_old_spark_manual(project):
    project.models(users=DAILY_USERS)
    for days in ["'2018-12-31', '2019-01-01', '2019-01-02'", "'2019-01-02', '2019-01-02'", "null::text"]:
        project.models(events=f"select unnest([{days}]) as date_day").build()
    assert project.rows("users") == [("2019-01-01", 1), ("2019-01-02", 2)]


@pytest.mark.parametrize(
    "addition", ["{{ config(unique_key='id') }}", "{% if is_incremental() %}{% endif %}"]
)
def test_a_partitioned_model_that_may_mean_another_strategy_must_name_it(project, addition):
    project.models(
        m="\n\n{{ config(materialized='incremental', partition_by='id') }} select 1 as id" + addition
    )
    assert "models/m.sql: line 1: m has partition_by and" in project.refuse()


def test_so_must_one_that_asks_only_while_it_runs(project):
    project.models(
        m="{{ config(materialized='incremental', partition_by='id') }} select "
        "{{ execute and is_incremental() }} as id"
    )
    assert "no incremental_strategy" in project.fail()


def test_a_model_reads_its_own_table_as_it_was_and_can_be_refreshed(project):
    text = """{{ config(materialized='incremental', unique_key='id') }}
        {% if is_incremental() %} select id, n + 1 as n from {{ this }}
        {% else %} select 1 as id, 0 as n {% endif %}"""
    project.models(a=text, b=text, kept=text + "{{ config(full_refresh=false) }}")
    seen = []
    for arguments in [[], [], ["--full-refresh-select", "a"], ["--full-refresh"]]:
        project.build(*arguments)
        seen.append([project.rows(name)[0][1] for name in ["a", "b", "kept"]])
    assert seen == [[0, 0, 0], [1, 1, 1], [0, 2, 2], [0, 0, 3]]


def test_a_merge_updates_only_the_columns_that_it_should(project):
    for setting in ["merge_update_columns=['day']", "merge_exclude_columns=['note']"]:
        settings = f"unique_key='id', incremental_strategy='merge', {setting}"
        load(project, settings, "(1, 'mon', 'old')", "id, day, note", "--full-refresh")
        load(project, settings, "(1, 'tue', 'new'), (2, 'tue', 'new')")
        assert project.rows("m") == [(1, "tue", "old"), (2, "tue", "new")]


def test_a_merge_does_not_choose_between_the_kept_values_of_a_repeated_key(project):
    load(project, "", "(1, 'mon', 'a'), (1, 'mon', 'b')")
    settings = "unique_key='id', incremental_strategy='merge', merge_exclude_columns=['note']"
    assert "the key is not unique" in str(load(project, settings, "(1, 'tue', 'new')", code=1)["error"])
    assert project.rows("m") == [(1, "mon", "a"), (1, "mon", "b")]


@pytest.mark.parametrize(
    ("rows", "columns", "cause"),
    [
        ("(1, 2), (1, 3)", "id, n", "the key is not unique"),
        ("(null::int, 2)", "id, n", "the key is NULL"),
        ("(1, 2.5)", "id, n", "2.5', which its type INTEGER cannot hold"),
        ("(1)", "id", "(gone: n)"),
        ("(1, 2)", "key, n", "line 1: unique_key names id, which is not a column"),
    ],
)
def test_rows_that_do_not_fit_leave_the_table(project, rows, columns, cause):
    settings = "unique_key='id', incremental_strategy='merge'"
    load(project, settings, "(1, 1)", "id, n")
    assert cause in load(project, settings, rows, columns, code=1)["error"]["message"]
    assert project.rows("m") == [(1, 1)]


def test_columns_are_matched_by_name_and_new_ones_are_reported(project):
    load(project, "", "(1, 'a')", "id, kind")
    assert "lacks the model's extra" in load(project, "", "(0, 'b', 2.0)", "extra, KIND, id")["notices"][0]
    assert project.rows("m") == [(1, "a"), (2, "b")]


@pytest.mark.parametrize(
    ("choice", "types", "rows"),
    [
        ("fail", {"id": "INTEGER", "gone": "VARCHAR"}, [(1, "a")]),
        (
            "append_new_columns",
            {"id": "INTEGER", "gone": "VARCHAR", "added": "HUGEINT"},
            [(1, "a", None), (2, None, 7)],
        ),
        ("sync_all_columns", {"id": "BIGINT", "added": "HUGEINT"}, [(1, None), (2, 7)]),
    ],
)
def test_on_schema_change(project, choice, types, rows):
    settings = f"on_schema_change='{choice}', unique_key='id'"
    load(project, settings, "(1, 'a')", "id, gone")
    load(project, settings, "(2::bigint, 7::hugeint)", "id, added", code=int(choice == "fail"))
    assert (duckdb_types(project.database, "m"), project.rows("m")) == (types, rows)


def test_a_failure_takes_back_a_change_of_columns(project):
    load(project, "", "(1, 'a')", "id, gone")
    load(
        project,
        "on_schema_change='sync_all_columns', post_hook='select nothing'",
        "(2, 7)",
        "id, added",
        code=1,
    )
    assert project.rows("m") == [(1, "a")]


def test_a_change_of_type_rounds_no_old_value(project):
    settings = "on_schema_change='sync_all_columns'"
    load(project, settings, "(1, 1.75::double)", "id, price")
    assert "1.75" in str(load(project, settings, "(2, 3)", "id, price", code=1)["error"])
    assert project.rows("m") == [(1, 1.75)]


def test_a_setting_of_another_strategy_is_pointed_out(project):
    [notice] = load(project, "unique_key='id', merge_exclude_columns=['day']", FIRST)["notices"]
    assert "merge_exclude_columns has no effect with the strategy delete+insert" in notice


def test_a_column_of_geometries_stays_one(project):
    for x in (1, 2):
        load(project, "unique_key='id'", f"({x}, 'POINT ({x} 0)'::geometry)", "id, g")
    assert project.rows("(SELECT id, g, typeof(g) FROM m)") == [(x, point(x, 0), "GEOMETRY") for x in (1, 2)]

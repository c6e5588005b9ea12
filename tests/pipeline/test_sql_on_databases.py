"""sql> and copy>, on PostgreSQL, MySQL and MariaDB."""

from support.operational import add_wipe_function


def write(project, database, tasks):
    project.write(tasks)
    project.write(f"_export:\n  sql: {{connection: '{database.url}'}}\n" + (project / "w.dig").read_text())


def test_a_task_only_reads_unless_it_says_so(project, operational):
    operational.execute("CREATE TABLE t (id int, price decimal(6,2)); INSERT INTO t VALUES (1, 2.5)")
    add_wipe_function(operational)
    for task in ("query: DELETE FROM t", "query: SELECT wipe()", "query: SELECT 1, create_table: u"):
        write(project, operational, f"+a: {{sql>: , {task}}}")
        result = project.run()
        assert (result.returncode > 0, "add `write: true`" in result.stderr) == (True, True), result.stderr

    variable = "current_setting('headrace.moment')" if operational.kind == "postgres" else "@moment"
    write(
        project,
        operational,
        f"""
        +read:
          sql>:
          query: SELECT id, price, {variable} AS moment FROM t
          store_last_results: true
          session_unixtime_sql_variable_name: moment
        +say: {{echo>: "${{sql.last_results.price}} ${{sql.last_results.moment == session_unixtime}}"}}
        """,
    )
    assert project.lines() == ["2.5 true"]


def test_tasks_load_and_change_tables(project, operational, sqlite):
    sqlite.execute("CREATE TABLE t (id integer PRIMARY KEY); INSERT INTO t VALUES (1), (2)")
    write(
        project,
        operational,
        f"""
        +load: {{copy>: '{sqlite.location}', destination: '{operational.url}', table: t}}
        +all:
          _export: {{sql: {{write: true}}}}
          +make: {{sql>: {{data: SELECT id FROM t}}, create_table: u}}
          +keep: {{sql>: {{data: SELECT 7 AS id}}, create_table_if_not_exists: u}}
          +add: {{sql>: {{data: SELECT id + 2 FROM t WHERE id = 1}}, insert_into: u}}
          +warn: {{sql>: {{data: DROP TABLE IF EXISTS none_such}}}}
          +anew: {{sql>: {{data: SELECT max(id) AS id FROM u}}, create_or_replace_table: v}}
        """,
    )
    result = project.run()
    assert result.returncode == 0, result.stderr
    assert "none_such" in result.stderr
    assert operational.rows("SELECT id FROM u UNION ALL SELECT id FROM v ORDER BY 1") == [
        (1,),
        (2,),
        (3,),
        (3,),
    ]
    rows = dict(project.recorded("SELECT label, rows FROM tasks WHERE kind = 'sql>'"))
    assert (rows["make"], rows["add"]) == (2, 1)


def test_a_query_replaces_a_table_which_keeps_its_view(project, operational):
    operational.execute(
        "CREATE TABLE t (id int); INSERT INTO t VALUES (1); CREATE VIEW v AS SELECT id FROM t"
    )
    name = "T" if operational.kind == "postgres" else "'`t`'"
    write(
        project,
        operational,
        f"+a: {{sql>: {{data: SELECT id + 1 AS id FROM t}}, create_or_replace_table: {name}, write: true}}",
    )
    project.lines()
    assert operational.rows("SELECT * FROM v") == [(2,)]
    assert project.recorded("SELECT rows FROM tasks WHERE kind = 'sql>'") == [(1,)]

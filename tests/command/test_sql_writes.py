"""`headrace sql` on PostgreSQL, MySQL and MariaDB, with and without --write."""

import json
import signal

import pytest
from support import command
from support.mysql import numbers, run
from support.operational import add_wipe_function
from support.waiting import eventually


def write(database, sql, *options):
    return command.run("sql", database.url, sql, "--write", "--format", "csv", *options)


def lines(database, sql, *options):
    result = write(database, sql, *options)
    assert result.returncode == 0, result.stderr
    return result.stdout.splitlines()


def failure(database, sql, *options, code=1):
    result = write(database, sql, *options)
    assert result.returncode == code, result.stdout + result.stderr
    return result.stderr


def test_without_the_option_a_write_is_refused_by_its_name(operational):
    operational.execute("CREATE TABLE t (id int); INSERT INTO t VALUES (1)")
    add_wipe_function(operational)
    for sql in ("INSERT INTO t VALUES (2)", "SELECT 1; DROP TABLE t", "SELECT wipe()"):
        assert "add --write\n" in command.fail("sql", operational.url, sql)
    assert operational.rows("SELECT * FROM t") == [(1,)]


def test_the_option_changes_nothing_elsewhere(tmp_path, sqlite):
    assert "42" in command.succeed(
        "sql", tmp_path / "w.duckdb", "CREATE TABLE t AS SELECT 42; FROM t", "--write"
    )
    sqlite.execute("CREATE TABLE t (id int)")
    assert "--write" not in command.fail("sql", sqlite.location, "DROP TABLE t", "--write")
    assert sqlite.rows("SELECT count(*) FROM t") == [(0,)]
    command.fail("tables", sqlite.location, "--write", code=2)


def test_a_script_shares_one_session_and_counts_its_rows(operational):
    script = """CREATE TABLE t (id int PRIMARY KEY, name varchar(20));
        CREATE TEMPORARY TABLE few (id int); INSERT INTO few VALUES (1), (2), (3);
        INSERT INTO t SELECT id, 'a;b' FROM few; -- a comment; with a semicolon
        BEGIN; DELETE FROM t; ROLLBACK;
        START TRANSACTION; UPDATE t SET name = 'é' WHERE id > 1; COMMIT;
        SELECT id, name FROM t ORDER BY id DESC; SELECT id FROM t WHERE id < 0"""
    counts = ["Count", "3", "Count", "3", "Count", "3", "Count", "2"]
    assert lines(operational, script) == [*counts, "id,name", "3,é", "2,é", "1,a;b", "id"]
    assert operational.rows("SELECT * FROM t ORDER BY id") == [(1, "a;b"), (2, "é"), (3, "é")]


def test_a_failure_or_an_open_transaction_is_no_success(operational):
    operational.execute("CREATE TABLE t (id int PRIMARY KEY)")
    script = "INSERT INTO t VALUES (1); BEGIN; INSERT INTO t VALUES (2); INSERT INTO t VALUES (1); COMMIT"
    assert "statement 4 of 5" in failure(operational, script)
    assert "add a COMMIT" in failure(operational, "BEGIN; INSERT INTO t VALUES (3)", code=2)
    opening = "BEGIN; COMMIT AND CHAIN" if operational.kind == "postgres" else "SET autocommit = 0"
    assert "left a transaction open" in failure(operational, f"{opening}; INSERT INTO t VALUES (4)")
    assert operational.rows("SELECT * FROM t") == [(1,)]


def test_timeouts_and_ctrl_c_end_the_statement_at_the_server(operational):
    operational.execute("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)")
    with operational.connect(autocommit=False) as holder:
        run(holder, "UPDATE t SET id = 2")
        assert "raise --lock-timeout" in failure(operational, "DELETE FROM t", "--lock-timeout", "0.1")
        assert "--query-timeout" in failure(operational, "DELETE FROM t", "--query-timeout", "0.2")
        running = (
            "SELECT 1 FROM pg_stat_activity WHERE state = 'active' AND query = 'DELETE FROM t'"
            if operational.kind == "postgres"
            else "SELECT 1 FROM information_schema.PROCESSLIST WHERE INFO = 'DELETE FROM t'"
        )
        with command.start("sql", operational.url, "DELETE FROM t", "--write") as process:
            eventually(lambda: operational.rows(running), process=process)
            process.send_signal(signal.SIGINT)
            process.communicate()
        assert process.returncode == 1
        assert not operational.rows(running)
        holder.rollback()
    assert operational.rows("SELECT * FROM t") == [(1,)]


def test_results_take_bounded_memory(operational):
    rows = "generate_series(1, 300) AS i" if operational.kind == "postgres" else numbers(300)
    query = f"SELECT repeat('x', 500000) AS pad FROM {rows}"
    assert command.peak_memory("sql", operational.url, query, "--write", "--format", "csv") < 120e6


def test_postgres_gives_the_values_of_a_read_whatever_its_settings(postgres):
    postgres.execute(f"""
        CREATE TYPE mood AS ENUM ('ok');
        CREATE TABLE t (a float8, b numeric, c timestamptz, d date, e interval, f bytea, g int[][], h jsonb,
                        i mood, j inet, k money, l int4range[]);
        ALTER DATABASE {postgres.name} SET extra_float_digits = -3;
        ALTER DATABASE {postgres.name} SET DateStyle = 'SQL, DMY';
        ALTER DATABASE {postgres.name} SET IntervalStyle = sql_standard;
        ALTER DATABASE {postgres.name} SET bytea_output = escape;
        ALTER DATABASE {postgres.name} SET timezone = 'Asia/Tokyo'""")
    insert = """INSERT INTO t VALUES (0.30000000000000004, 1.250, '2024-01-02 09:00', '03/02/2024',
        '1 mon 2 days', '\\x00ff', '{{1},{NULL}}', '{"a": 1}', 'ok', '10.0.0.1', 1.5, '{"[1,3)"}')
        RETURNING *"""
    returned = json.loads(command.succeed("sql", postgres.url, insert, "--write", "--json"))
    assert (returned[0]["a"], returned[0]["d"]) == (0.30000000000000004, "2024-02-03")
    assert returned == json.loads(command.succeed("sql", postgres.url, "TABLE t", "--json"))
    for query in ("TABLE t", "SELECT a, b, c, d, e, f, g, h, i FROM t", "SELECT 1, 2, 3 AS a, 4 AS a"):
        assert (
            lines(postgres, query)
            == command.succeed("sql", postgres.url, query, "--format", "csv").splitlines()
        )
    assert lines(postgres, "SHOW DateStyle") == ["DateStyle", '"SQL, DMY"']


def test_postgres_runs_any_statement(postgres):
    script = """CREATE TABLE t (id int); CREATE INDEX CONCURRENTLY i ON t (id); VACUUM t;
        DO $$ BEGIN INSERT INTO t VALUES (1); COMMIT; RAISE WARNING 'half; way'; END $$;
        CREATE FUNCTION two() RETURNS int LANGUAGE sql
          BEGIN ATOMIC SELECT 1; SELECT CASE WHEN true THEN 2 END; END;
        CREATE PROCEDURE p(INOUT n int) LANGUAGE plpgsql AS $b$ BEGIN n := n + two(); COMMIT; END $b$;
        CALL p(5);
        WITH gone AS (DELETE FROM t RETURNING id) SELECT id, '::1'::inet AS host FROM gone;
        BEGIN; DECLARE c CURSOR FOR SELECT date '2024-02-03' AS day; FETCH ALL FROM c; END"""
    result = write(postgres, script)
    assert result.stdout.splitlines() == ["n", "7", "id,host", "1,::1", "day", "2024-02-03"], result.stderr
    assert "half; way" in result.stderr
    assert "cannot be run here" in failure(postgres, "COPY t FROM STDIN", code=2)
    assert "cast it to text" in failure(postgres, "INSERT INTO t VALUES (9) RETURNING 'NaN'::numeric(3,1)")
    assert postgres.rows("SELECT count(*) FROM t") == [(0,)]


def test_mysql_gives_the_values_of_a_read_whatever_its_settings(any_mysql):
    any_mysql.execute("""CREATE TABLE t (a float, b decimal(30,10), c timestamp(6), d bit(9), e time(1),
        f varbinary(4), g varchar(5) CHARACTER SET sjis, h bigint unsigned, i json)""")
    zone = ("--session-init-statement", "SET time_zone = '+09:00'")
    insert = """INSERT INTO t VALUES (1.2345678, 1.5, '2024-01-02 09:00:00.5', 257, '-800:00:00.5', X'00FF',
        '水', 18446744073709551615, '[1]'), (0, 0, NULL, 0, 0, '', '', 0, NULL)"""
    assert lines(any_mysql, insert, *zone) == ["Count", "2"]
    for query in ("SELECT * FROM t ORDER BY h", "SELECT a, b, e, f, h FROM t"):
        read = command.succeed("sql", any_mysql.url, query, "--format", "csv", *zone).splitlines()
        assert lines(any_mysql, query, *zone) == read
    assert "1.2345678,1.5000000000,2024-01-02 00:00:00.5" in lines(any_mysql, "SELECT * FROM t", *zone)[1]


def test_mysql_runs_compound_statements_and_shows_warnings(any_mysql):
    script = r"""CREATE TABLE t (id int, begin int, end int, name varchar(2));
        CREATE TRIGGER positive BEFORE INSERT ON t FOR EACH ROW
          IF (NEW.id < 0) THEN SET NEW.id = IF(TRUE, 0, 1); SET NEW.end = 1; END IF;
        CREATE PROCEDURE fill(n int) BEGIN
          DECLARE i int DEFAULT -1;
          DROP TEMPORARY TABLE IF EXISTS none_such;
          again: LOOP
            CASE WHEN i = n THEN LEAVE again; ELSE INSERT INTO t (id) VALUES (i); END CASE;
            REPEAT SET i = i + 1; UNTIL TRUE END REPEAT;
          END LOOP again;
          WHILE FALSE DO BEGIN END; END WHILE;
          SELECT CASE WHEN TRUE THEN count(*) END AS n FROM t;
          SELECT REPEAT(';', 2) AS s, max(end) AS e FROM t;
        END;
        CALL fill(2);
        DELIMITER $$
        CREATE FUNCTION unit() RETURNS int DETERMINISTIC BEGIN RETURN 1; END$$
        DELIMITER ;
        /*!40101 SET sql_mode = '' */;
        SELECT unit()--1 AS two;
        REPLACE INTO t (name) VALUES ('ab'), ('x'); SELECT ROW_COUNT() AS n; SHOW TABLES LIKE 'none'"""
    result = write(any_mysql, script)
    expected = ["n", "3", "s,e", ";;,1", "two", "2", "Count", "2", "n", "2"]
    assert result.stdout.splitlines()[:-1] == expected, result.stderr
    cut = write(any_mysql, r"SET sql_mode = ''; INSERT INTO t (name) VALUES ('it\'s; long')")
    assert (cut.returncode, "Data truncated for column 'name'" in cut.stderr) == (0, True)
    assert "none_such' doesn't exist" in failure(any_mysql, "OPTIMIZE TABLE none_such")
    assert "has no END" in failure(any_mysql, "DROP TABLE t; CREATE PROCEDURE p() BEGIN SELECT 1;", code=2)
    assert any_mysql.rows("SELECT count(*) FROM t") == [(6,)]


@pytest.mark.slow
def test_mariadb_returns_rows_and_runs_blocks(mariadb):
    script = """CREATE TABLE t (id int, day date);
        BEGIN NOT ATOMIC FOR i IN 1..2 DO INSERT INTO t (id) VALUES (i); END FOR; END;
        IF TRUE THEN DELETE FROM t WHERE id = 1; END IF;
        INSERT INTO t VALUES (3, '2024-02-03') RETURNING *"""
    assert lines(mariadb, script) == ["id,day", "3,2024-02-03"]
    assert "cast it to text" in failure(mariadb, "INSERT INTO t VALUES (4, '0000-00-00') RETURNING day")
    assert mariadb.rows("SELECT id FROM t") == [(2,), (3,)]


@pytest.mark.slow
def test_a_server_that_takes_no_loads_runs_scripts(old_mysql):
    script = f"""USE {old_mysql.name}; CREATE TABLE t (id int, flags bit(9));
        INSERT INTO t VALUES (1, 257); SELECT * FROM t"""
    shown = command.succeed("sql", old_mysql.url.rpartition("/")[0], script, "--write", "--format", "csv")
    assert shown.splitlines() == ["Count", "1", "id,flags", "1,257"]

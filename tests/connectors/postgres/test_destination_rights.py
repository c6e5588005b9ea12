"""An ordinary role is enough, and the statements in a hint grant what it lacks."""

import re

import pytest
from support import command
from support.postgres import PostgresServer
from support.postgres_loads import GATED, REPLACE, exercise, leftovers, oid, texts
from support.waiting import eventually

ROWS = "CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1, 'a'), (2, 'b')"


def follow_hints(target, *arguments):
    """Runs a copy, and the statements that it asks for, until it succeeds. Returns those."""
    granted = []
    while (result := command.run("copy", *arguments)).returncode != 0:
        grants = re.findall(r"GRANT [^;]+;", result.stderr)
        assert grants, result.stderr
        assert not set(grants) & set(granted), result.stderr
        target.execute("".join(grants))
        granted += grants
    return [grant.rpartition(" TO ")[0].replace('"', "") for grant in granted]


def ledgers(database):
    return database.rows("SELECT oid::regclass::text FROM pg_class WHERE relname ~ 'ledger$' ORDER BY 1")


def test_the_right_to_create_in_one_schema_is_enough(postgres, target, reader):
    target.execute(f"GRANT CREATE ON SCHEMA public TO {reader}")
    exercise(postgres, target, target.url_for(reader))
    assert ledgers(target) == [("_headrace_ledger",)]


@pytest.mark.parametrize(
    ("into", "expected"), [("t", "GRANT CREATE ON SCHEMA public"), ("new.t", "GRANT CREATE ON DATABASE {}")]
)
def test_a_new_table(postgres, target, reader, into, expected):
    postgres.execute(ROWS)
    granted = follow_hints(target, postgres.url, target.url_for(reader), "--table", "t", "--into", into)
    assert granted == [expected.format(target.name)]
    assert texts(target, into) == texts(postgres)


@pytest.mark.parametrize("mode", ["append", "merge", "sync", "replace"])
def test_a_table_of_another_role_in_a_closed_schema(postgres, target, reader, mode):
    postgres.execute(ROWS)
    target.execute(f"""CREATE SCHEMA app; CREATE TABLE app.t (id serial PRIMARY KEY, v text, n serial);
                       CREATE SCHEMA _headrace AUTHORIZATION {reader}""")
    first = oid(target, "app.t")
    load = (postgres.url, target.url_for(reader), "--table", "t", "--into", "app.t", "--mode", mode)
    granted = follow_hints(target, *load)
    assert not [grant for grant in granted if "CREATE" in grant]
    assert any("DELETE" in grant for grant in granted) == (mode in ("sync", "replace"))
    assert target.rows("SELECT id, v FROM app.t ORDER BY id") == [(1, "a"), (2, "b")]
    assert target.rows("INSERT INTO app.t DEFAULT VALUES RETURNING id, n") == [(3, 3)]
    assert oid(target, "app.t") == first


def test_a_role_that_may_not_use_the_ledger_of_another_keeps_its_own(postgres, target, reader):
    postgres.execute(ROWS)
    command.copy(postgres.url, target.url, "--table", "t", "--into", "first")
    target.execute(f"CREATE SCHEMA {reader} AUTHORIZATION {reader}")
    command.copy(postgres.url, target.url_for(reader), "--table", "t", "--into", f"{reader}.t")
    assert ledgers(target) == [("_headrace.ledger",), (f"{reader}._headrace_ledger",)]
    assert set(command.status(target.url_for(reader))) == {"t"}


def test_a_name_without_a_schema_is_found_on_the_search_path(postgres, target):
    postgres.execute(ROWS)
    target.execute(f"""CREATE SCHEMA a; CREATE SCHEMA b; CREATE TABLE b.t (id int, v text);
                       ALTER DATABASE {target.name} SET search_path = a, b""")
    for into in ("t", "new"):
        command.copy(postgres.url, target.url, "--table", "t", "--into", into, *REPLACE)
    assert texts(target, "b.t") == texts(target, "a.new") == texts(postgres)


def test_a_role_that_cannot_see_the_readers_replaces_in_place(postgres, target, reader):
    postgres.execute(ROWS)
    target.execute(f"GRANT CREATE ON SCHEMA public TO {reader}; REVOKE SELECT ON pg_locks FROM PUBLIC")
    load = (postgres.url, target.url_for(reader), "--table", "t", *REPLACE)
    command.copy(*load)
    first = oid(target)
    postgres.execute("DELETE FROM t WHERE id = 1")
    command.copy(*load)
    assert (oid(target), texts(target)) == (first, ["(2,b)"])


def test_default_privileges_do_not_show_the_staged_rows_of_a_merge(postgres, target, reader, gate):
    target.execute(
        f"CREATE TABLE t (id int PRIMARY KEY); ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO {reader}"
    )
    merge = ("--query", GATED, "--into", "t", "--mode", "merge", "--key", "id")
    closed = f"relname ~ 'staging' AND NOT has_table_privilege('{reader}', oid, 'SELECT')"
    with command.start("copy", postgres.url, target.url, *merge) as run:
        eventually(lambda: target.rows(f"SELECT FROM pg_class WHERE {closed}"), process=run)
        gate.open()
        run.communicate()
    assert (len(texts(target)), leftovers(target)) == (99999, [])


def test_a_read_only_role_is_told_so(postgres, target):
    postgres.execute(ROWS)
    url = target.url + "&options=-cdefault_transaction_read_only%3Don"
    assert "default_transaction_read_only" in command.fail("copy", postgres.url, url, "--table", "t")


@pytest.mark.slow
def test_a_standby_is_refused_but_can_be_verified(postgres):
    postgres.execute(ROWS)
    with PostgresServer() as primary:
        command.copy(postgres.url, primary.admin.url, "--table", "t")
        with PostgresServer(primary=primary) as standby:
            for into in ("t", "new"):
                load = (postgres.url, standby.admin.url, "--table", "t", "--into", into, *REPLACE)
                assert "standby" in command.fail("copy", *load)
            command.succeed("verify", postgres.url, standby.admin.url, "--table", "t")

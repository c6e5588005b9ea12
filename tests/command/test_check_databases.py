"""`headrace check` on the databases that are both read and written."""

from support import command
from support.operational import table_names
from support.postgres import PASSWORD

AS_DESTINATION = ("--only", "destination")


def ordinary_url(database):
    """For a login that may read the table t, and nothing else."""
    if database.kind != "postgres":
        return database.url_for(database.add_user(["SELECT ON t"]))
    role = f"checker_{database.name}"
    database.execute(f"CREATE ROLE {role} LOGIN PASSWORD '{PASSWORD}'; GRANT SELECT ON t TO {role}")
    return database.url_for(role)


def test_it_is_checked_as_a_source_unless_asked(operational):
    operational.execute("CREATE TABLE t (id int)")
    report = command.check(operational.url)
    assert (report["roles"], "create" in report["steps"]) == (["source"], False)
    assert "--only destination" in report["notices"][-1]
    assert "write" not in {right["need"] for right in report["rights"]}
    tables = "SELECT table_name FROM information_schema.tables WHERE table_name LIKE '%ledger'"
    assert (
        operational.rows(f"{tables} AND table_schema IN ('public', '_headrace', '{operational.name}')") == []
    )


def test_its_grants_make_a_destination_and_the_round_trip_leaves_nothing(operational):
    operational.execute("CREATE TABLE t (id int)")
    url = ordinary_url(operational)
    refused = command.check(url, *AS_DESTINATION, code=1)
    assert refused["steps"]["rights"]["status"] == "failed"
    for right in refused["rights"]:
        if right["state"] == "missing" and right["need"] == "write":
            assert right["remedy"].startswith("GRANT")
            operational.execute(right["remedy"])

    report = command.check(url, *AS_DESTINATION)
    assert report["roles"] == ["destination"]
    assert {"create", "merge", "sync history", "drop"} <= set(command.steps_that("passed", report))
    assert table_names(operational) == ["t"]
    assert operational.rows("SELECT count(*) FROM _headrace_ledger") == [(0,)]

    for right in report["rights"]:
        if right["state"] == "missing" and right["remedy"].startswith("GRANT"):
            operational.execute(right["remedy"])
    rights = command.check(url, *AS_DESTINATION)["rights"]
    assert [right for right in rights if right["state"] != "held" and "GRANT" in right["remedy"]] == []

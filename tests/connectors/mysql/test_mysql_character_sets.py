"""A character that has no Unicode form is an unfit value."""

import pytest
from support.command import copy, fail, notices
from support.mysql import numbers

UNMAPPED = {"sjis": b"\x87\x40", "cp1250": b"\x81", "tis620": b"\xa0", "greek": b"\xff"}
READINGS = {
    "table": ["--table", "t"],
    "view": ["--table", "v"],
    "query": ["--query", "SELECT id, CONCAT(s, '') AS s FROM t"],
    "temporary": ["--table", "u", "--session-init-statement", "CREATE TEMPORARY TABLE u AS SELECT * FROM t"],
}


def by_id(lake):
    return lake.read("t").sort_by("id")["s"].to_pylist()


@pytest.mark.parametrize(("charset", "reading"), [*zip(UNMAPPED, READINGS, strict=True), ("cp1250", "table")])
def test_the_column_is_kept_as_its_stored_bytes(db, lake, charset, reading):
    stored = b"a?" + UNMAPPED[charset]
    db.execute(
        f"""CREATE TABLE t (id int, s varchar(9) CHARSET {charset}); CREATE VIEW v AS SELECT * FROM t;
            INSERT INTO t VALUES (1, '?\\\\?'), (2, ''), (3, NULL), (4, X'{stored.hex()}')"""
    )
    arguments = [db.url, lake.location, *READINGS[reading], "--into", "t", "--mode", "replace"]
    assert "no Unicode form" in fail("copy", *arguments, "--on-unfit", "error")
    assert "column s is copied as bytes" in notices(copy(*arguments))
    assert by_id(lake) == [value for (value,) in db.rows("SELECT CAST(s AS BINARY) FROM t ORDER BY id")]
    assert by_id(lake)[3] == stored
    copy(*arguments, "--on-unfit", "null")
    assert by_id(lake) == ["?\\?", "", None, None]
    copy(*arguments, "--where", "id < 4")
    assert by_id(lake) == ["?\\?", "", None]


@pytest.mark.slow
def test_no_character_of_any_set_arrives_as_a_substitute(db, lake):
    for charset, longest in db.rows(
        "SELECT CHARACTER_SET_NAME, MAXLEN FROM information_schema.CHARACTER_SETS"
    ):
        if charset.startswith(("utf", "ucs", "binary")):
            continue
        db.execute(
            f"""SET sql_mode = ''; DROP TABLE IF EXISTS t;
                CREATE TABLE t (id int, s varchar(1) CHARSET {charset});
                INSERT IGNORE INTO t SELECT i, CHAR(i) FROM {numbers(255 if longest == 1 else 65535)};
                DELETE FROM t WHERE CAST(s AS BINARY) <> CHAR(id)"""
        )
        copy(db.url, lake.location, "--table", "t", "--mode", "replace", "--on-unfit", "null")
        printed = db.rows("SELECT id, CONVERT(s USING utf8mb4) FROM t ORDER BY id")
        expected = [None if set(text) & {"?", "\ufffd"} and id != ord("?") else text for id, text in printed]
        assert by_id(lake) == expected, charset


def test_a_query_in_any_collation_tells_its_character_set_rightly(db, lake):
    """Only those that convert whole go unchecked."""
    listed = db.rows("SELECT CHARACTER_SET_NAME, COLLATION_NAME FROM information_schema.COLLATIONS WHERE ID")
    values = [f"CONVERT('a' USING {charset}) COLLATE `{name}` AS `{name}`" for charset, name in listed]
    query = ["--query", f"SELECT {', '.join(values)}", "--into", "t"]
    (statement,) = copy(db.url, lake.location, *query, "--dry-run")["tables"][0]["sql"]
    unchecked = {charset for charset, name in listed if f"CHARSET(`{name}`)" not in statement}
    assert unchecked == {"ascii", "binary", "latin1", "utf8mb3", "utf8mb4"}

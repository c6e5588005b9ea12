"""Copies into PostgreSQL, and what its catalog then says."""

from support import command
from support.postgres_copies import Gate
from support.postgres_types import literal

EVERYTHING = ("--table", "public.*")
# Rows that reach the destination, and then wait for the gate.
GATED = f"SELECT g AS id FROM generate_series(1, 99999) g WHERE g < 99999 OR {Gate.CONDITION}"
REPLACE = ("--mode", "replace")

_DEFINITION = """
SELECT pg_get_userbyid(relowner), (SELECT array_agg(item::text ORDER BY item::text) FROM unnest(relacl) item),
  reloptions, relpersistence, obj_description(oid, 'pg_class'),
  (SELECT reloptions FROM pg_class WHERE oid = c.reltoastrelid),
  ARRAY(SELECT (attname, format_type(atttypid, atttypmod), attndims, attnotnull, attidentity, attacl,
      pg_get_expr(adbin, adrelid), col_description(attrelid, attnum))::text
    FROM pg_attribute LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
    WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum),
  ARRAY(SELECT (pg_get_indexdef(indexrelid), obj_description(indexrelid, 'pg_class'))::text FROM pg_index
    WHERE indrelid = c.oid ORDER BY 1),
  ARRAY(SELECT (conname, pg_get_constraintdef(oid), obj_description(oid, 'pg_constraint'))::text
    FROM pg_constraint WHERE conrelid = c.oid ORDER BY 1),
  ARRAY(SELECT (pg_get_triggerdef(oid), tgenabled)::text FROM pg_trigger
    WHERE tgrelid = c.oid AND NOT tgisinternal ORDER BY 1)
FROM pg_class c WHERE oid = %s::regclass"""


def definition(database, table="t"):
    return database.rows(_DEFINITION, [table])


def oid(database, table="t"):
    return database.rows("SELECT %s::regclass::oid", [table])[0][0]


def column_types(database, table="t"):
    query = "SELECT format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = %s::regclass"
    return [
        name
        for (name,) in database.rows(f"{query} AND attnum > 0 AND NOT attisdropped ORDER BY attnum", [table])
    ]


def texts(database, table="t"):
    """The rows, as the server prints them whatever the database's settings are."""
    with database.connect() as connection:
        connection.execute("SET TimeZone = UTC; SET DateStyle = ISO; SET extra_float_digits = 3")
        connection.execute("SET IntervalStyle = postgres; SET client_encoding = UTF8; SET bytea_output = hex")
        return sorted(text for (text,) in connection.execute(f"SELECT (r.*)::text FROM {table} r"))


def versions(database, table="t"):
    """A value that changes when any row is written."""
    return database.rows(f"SELECT tableoid, ctid::text, xmin::text FROM {table} ORDER BY 1, 2")


def leftovers(database):
    return database.rows("SELECT relname FROM pg_class WHERE relname LIKE '\\_headrace\\_staging%%'", [])


def wide_table(name, columns):
    """SQL for a table with a key and a column for each pair of a type and its texts, and NULL after those."""
    declared = ", ".join(f"c{n} {kind}" for n, (kind, _) in enumerate(columns))
    rows = ", ".join(
        f"({row}, {', '.join(literal(given[row]) if given[row:] else 'NULL' for _, given in columns)})"
        for row in range(max(len(values) for _, values in columns) + 1)
    )
    return f"CREATE TABLE {name} (id int PRIMARY KEY, {declared}); INSERT INTO {name} VALUES {rows};"


def exercise(source, target, url):
    """Takes a table through each mode, with the destination at `url`."""
    source.execute("""CREATE TABLE t (id int PRIMARY KEY, n numeric, a inet NOT NULL, j jsonb, p point);
        INSERT INTO t SELECT g, g / 8.0, '10.0.0.1', to_jsonb(g), point(g, 0.5)
          FROM generate_series(1, 3000) g;
        CREATE TABLE keyless AS SELECT id % 5 AS id, p FROM t WHERE id < 20""")

    def load(mode, *tables):
        command.copy(source.url, url, *(tables or EVERYTHING), "--mode", mode)
        for table in ("t", "keyless"):
            assert texts(target, table) == texts(source, table), mode

    load("create")
    columns_and_indexes = slice(6, 8)
    assert definition(target)[0][columns_and_indexes] == definition(source)[0][columns_and_indexes]
    first = oid(target)
    target.execute("CREATE INDEX by_n ON t (n)")
    kept = definition(target)
    source.execute("DELETE FROM t WHERE id > 2000")
    load("replace")
    assert oid(target) != first
    source.execute("UPDATE t SET n = 1.50 WHERE id < 5; INSERT INTO t (id, a) VALUES (0, '::1')")
    load("merge", "--table", "t")
    load("sync")
    source.execute("DELETE FROM t WHERE id < 9; UPDATE keyless SET p = '(0,0)' WHERE id = 2")
    load("sync")
    assert definition(target) == kept
    command.succeed("verify", source.url, url, *EVERYTHING)
    assert leftovers(target) == []

"""The shop of the examples, in each of the places where they expect it."""

import runpy
import shutil
import sqlite3
from contextlib import closing

import pytest
from docs.terminal import Terminal
from support import postgres, s3
from support.command import copy
from support.paths import ENV, ROOT
from support.postgres import PASSWORD

_ON_A_SERVER = """
    ALTER TABLE orders ADD updated_at timestamp;
    UPDATE orders SET updated_at = placed_at;
    CREATE TABLE order_lines AS SELECT id AS order_id, 1 AS line, quantity FROM orders;
    CREATE TABLE log_2025 AS SELECT id, 'placed' AS event FROM orders;
    CREATE TABLE audit_trail (entry text);
    GRANT SELECT ON ALL TABLES IN SCHEMA public TO etl;
"""


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    """A folder with examples/, shop.sqlite and shop.duckdb, for a shop of 40 customers and 200 orders."""
    folder = tmp_path_factory.mktemp("sample")
    shutil.copytree(ROOT / "examples", folder / "examples", ignore=shutil.ignore_patterns("out", "*.duckdb"))
    maker = folder / "examples/shop/make_shop.py"
    maker.write_text(maker.read_text().replace("= 5_000", "= 40").replace("= 500_000", "= 200"))
    runpy.run_path(str(maker))["make_shop"](folder / "shop.sqlite")
    copy(folder / "shop.sqlite", folder / "shop.duckdb", "--table", "*")
    return folder


@pytest.fixture
def page(request, sample, tmp_path):
    """A terminal in a copy of the sample, with the blocks that `following` chose."""
    terminal = Terminal(shutil.copytree(sample, tmp_path / "home"), request.param)
    with closing(terminal):
        yield terminal
    assert not terminal.left, "the test did not follow its page to the end"


@pytest.fixture(scope="session")
def shop_database(postgres_server, sample):
    """Its user `etl` may only read."""
    database = postgres_server.create_database("shop")
    database.execute(f"CREATE ROLE etl LOGIN PASSWORD '{postgres.PASSWORD}'")
    with closing(sqlite3.connect(sample / "shop.sqlite")) as source, database.connect() as connection:
        for table, definition in source.execute("SELECT name, sql FROM sqlite_schema").fetchall():
            connection.execute(definition.replace("DATETIME", "timestamp"))
            with connection.cursor().copy(f"COPY {table} FROM STDIN") as rows:
                for row in source.execute(f"SELECT * FROM {table}"):
                    rows.write_row(row)
    database.execute(_ON_A_SERVER)
    return database


@pytest.fixture
def on_postgres(page, shop_database):
    page.replacements[r"(postgresql\S*://\S+@)db\.example\.com"] = r"\g<1>127.0.0.1"
    page.replacements[r'host="db\.example\.com", dbname'] = 'host="127.0.0.1", dbname'
    page.env |= {"PGPORT": str(shop_database.server.port), "PGPASSWORD": postgres.PASSWORD}


@pytest.fixture
def reports(page, on_postgres, postgres):
    """The database that a page writes to, as an ordinary role."""
    postgres.execute(f"CREATE ROLE app_{postgres.name} LOGIN PASSWORD '{PASSWORD}'")
    postgres.execute(f"GRANT CREATE ON SCHEMA public TO app_{postgres.name}")
    page.replacements[r"app@127\.0\.0\.1/reports"] = f"app_{postgres.name}@127.0.0.1/{postgres.name}"
    return postgres


@pytest.fixture
def on_mysql(page, mysql):
    mysql.execute(
        """CREATE TABLE orders (id int PRIMARY KEY, country text, updated_at datetime);
           INSERT INTO orders VALUES (1, 'DE', '2025-01-01'), (2, 'JP', '2025-01-02')"""
    )
    user, port = mysql.add_user(["SELECT ON *"], password="etl-Passw0rd"), mysql.server.port
    loader = mysql.add_user(
        [f"SELECT, INSERT, UPDATE, DELETE, CREATE, DROP, ALTER ON {mysql.name}_reports.*"],
        password="etl-Passw0rd",
    )
    mysql.execute(f"CREATE DATABASE {mysql.name}_reports")
    page.replacements |= {
        r"mysql://loader@db\.example\.com/reports": f"mysql://{loader}@127.0.0.1:{port}/{mysql.name}_reports",
        r"mysql://etl@db\.example\.com/shop": f"mysql://{user}@127.0.0.1:{port}/{mysql.name}",
        r'host="db\.example\.com", user="etl"': f'host="127.0.0.1", port={port}, user="{user}"',
        'database="shop"': f'database="{mysql.name}"',
    }
    page.env["MYSQL_PWD"] = "etl-Passw0rd"


@pytest.fixture
def unixodbc(page):
    """The machine need not have it."""
    page.env["LD_PRELOAD"] = f"{ENV}/lib/libodbc.so.2 {ENV}/lib/libodbcinst.so.2"


@pytest.fixture
def bucket(page, s3_server, tmp_path):
    prefix = s3.Prefix(s3_server, f"{s3.BUCKET}/{tmp_path.name}")
    page.replacements["s3://bucket/"] = prefix.url
    page.env |= prefix.env
    return prefix


@pytest.fixture
def on_spark(page, spark):
    """This Spark reads no S3, so the bucket is a folder."""
    address = f"127.0.0.1:{spark.server.ports['plain']}/{spark.name}"
    page.replacements |= {
        r"spark\.example\.com:10001/analytics": address,
        "s3a?://bucket/": f"{page.folder}/bucket/",
    }

"""Every code block of the manual is run, in the order of its page, or is listed here with the reason.

A block of `sh` or `python` is run. One whose first line names a file is saved as that file. One of `text` or
`json` is what the block before it must print.
"""

import gzip
import json
import sqlite3
from contextlib import closing

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from docs.pages import PAGES, blocks
from support import postgres, sqlserver
from support.keys import openssl
from support.odbc import microsoft_driver, open_driver
from support.oracle import PASSWORD as ORACLE_PASSWORD
from support.paths import ROOT
from support.snowflake import client_settings, emulator_python
from support.spark import SPARK_MARKS, spark_prefix, spark_variables
from support.waiting import eventually
from support.workspace import TOKEN

# By the page, and the start of the block.
NOT_RUN = {
    ("README.md", "make demo"): "It runs these tests. test_demo.py runs the demo",
    ("architecture.md", "SOURCE ──"): "It is a diagram",
    ("files.md", '{\n  "Version"'): "It is an IAM policy. test_s3_policies.py runs under it",
    ("databricks.md", "GRANT USE CATALOG"): "No emulator has grants. test_databricks_check.py reads them",
    ("snowflake.md", "CREATE ROLE"): "support/snowflake.py runs it for every test on the emulator",
    ("snowflake.md", "GRANT CREATE"): "support/snowflake.py runs it too",
    ("performance.md", "make bench"): "The benchmark takes hours, and needs the machine to itself",
}
# Files that no command on their page names. Their pages' tests check that they took effect.
FOUND_BY_NAME = {"profiles.yml", "examples/shop/pipeline-ids.yml", "dags/shop.py"}
FOLLOWED = set()
QUICK = (pytest.mark.xdist_group("docs"),)


def is_listed(block):
    return any(block.page == page and block.code.startswith(start) for page, start in NOT_RUN)


def following(name, marks=QUICK, sections=lambda _: True):
    """Gives the test's `page` the blocks of these sections."""
    chosen = [block for block in blocks(name) if sections(block.section) and not is_listed(block)]
    FOLLOWED.update(chosen)
    return pytest.mark.parametrize("page", [pytest.param(chosen, marks=marks, id=name)], indirect=True)


def slow(group):
    return pytest.mark.slow, pytest.mark.xdist_group(group), pytest.mark.timeout(1200)


def count(path, **options):
    return pq.read_table(path, **options).num_rows


def counts(database):
    with duckdb.connect(database, read_only=True) as connection:
        tables = "SELECT schema_name, table_name FROM duckdb_tables() WHERE schema_name <> '_headrace'"
        return {
            f"{schema}.{name}".removeprefix("main."): connection.sql(f"FROM {schema}.{name}").shape[0]
            for schema, name in connection.sql(tables).fetchall()
        }


def runs(page):
    with closing(sqlite3.connect(page.folder / ".local/state/headrace/history.sqlite")) as history:
        return [state for (state,) in history.execute("SELECT state FROM runs WHERE ended IS NOT NULL")]


def test_every_block_is_run_or_listed():
    everything = [block for name in PAGES for block in blocks(name)]
    assert [str(block) for block in everything if block not in FOLLOWED and not is_listed(block)] == []
    assert sum(map(is_listed, everything)) == len(NOT_RUN)
    for block in everything:
        if block.file and block.file not in FOUND_BY_NAME:
            later = [other for other in blocks(block.page) if other.line > block.line]
            assert any(block.file in other.code for other in later), f"nothing uses {block}"


@following("README.md")
def test_the_readme(page, on_postgres, bucket):
    (page.folder / "shop.duckdb").unlink()
    page.follow()
    assert count(page.folder / "lake/orders") == counts(page.folder / "shop.duckdb")["orders"] == 200
    assert count("lake/customers", filesystem=bucket.files) == 40
    assert count(page.folder / "examples/shop/out/lake/sales") == 200


@following("copying.md")
def test_copying(page):
    page.shell(f"rm shop.*; cp {ROOT}/examples/shop/make_shop.py examples/shop")
    page.follow()
    with duckdb.connect(page.folder / "shop.duckdb") as shop:
        assert count(page.folder / "lake/large_orders") == len(shop.sql("FROM orders WHERE quantity > 3"))
    assert count(page.folder / "lake/customers") == 5000


@following("loads.md")
def test_loads(page, on_postgres):
    page.follow()
    copied = {"customers": 40, "products": 8, "orders": 200, "order_lines": 200, "log_2025": 200}
    assert counts(page.folder / "shop.duckdb") == copied


@following("monitoring.md")
def test_monitoring(page):
    page.follow()
    assert counts(page.folder / "dw.duckdb") == {"customers": 40, "products": 8, "orders": 200, "log": 8}


@following("check.md", slow("snowflake"))
def test_check(page, reports, bucket, snowflake):
    snowflake.execute("CREATE STAGE lake")
    page.env["SNOW"] = snowflake.url
    page.shell("headrace copy shop.sqlite {} --table products".format(bucket.url + "lake/"))
    before = bucket.objects()
    page.follow()
    assert bucket.objects() == before


@following("sync.md")
def test_sync(page, on_postgres):
    (page.folder / "shop.duckdb").unlink()
    page.follow()
    copied = counts(page.folder / "shop.duckdb")
    assert [copied[name] for name in ("orders", "all_orders", "customer_history")] == [200, 200, 40]


@following("writing-to-databases.md")
def test_writing_to_databases(page, reports):
    page.follow()
    assert reports.rows("SELECT count(*) FROM customers") == [(40,)]


@following("sensitive-columns.md")
def test_sensitive_columns(page, on_postgres):
    page.follow()
    with duckdb.connect(page.folder / "private.duckdb", read_only=True) as connection:
        customers = connection.sql("FROM customers")
        assert "country" not in customers.columns
        assert customers.select("length(name)").distinct().fetchall() == [(64,)]


@following("types.md")
def test_types(page):
    page.follow()
    schema = pq.read_table(page.folder / "lake/products").schema
    assert [schema.field(name).type for name in ("id", "price")] == [pa.int32(), pa.decimal128(12, 4)]
    assert list(json.loads(pq.read_metadata(page.folder / "places.parquet").metadata[b"geo"])["columns"]) == [
        "spot"
    ]


@following("secrets.md")
def test_secrets(page, on_postgres):
    page.typed = page.env.pop("PGPASSWORD")
    (page.folder / "rsa_key.p8").write_text("a key")
    page.follow()
    assert count(page.folder / "lake/orders") == 200
    assert page.shell("headrace secret list").split() == ["snow.privatekey"]


@following("files.md")
def test_writing_files(page, bucket):
    page.follow()
    assert count(page.folder / "lake/orders") == count("lake/orders", filesystem=bucket.files) == 200
    assert any(key.startswith("lake/orders/month=2025-01/product_id=1/") for key in bucket.objects())
    assert len(gzip.decompress((page.folder / "orders.csv.gz").read_bytes()).splitlines()) == 201
    assert '{"id":1,"name":"kettle","category":"kitchen","price":34.90}' in page.printed.splitlines()
    assert "CREATE EXTERNAL TABLE" in page.printed


@following("reading-files.md")
def test_reading_files(page, bucket):
    page.shell("headrace copy shop.sqlite lake/ --table '*'; headrace copy lake/ orders.csv --table orders")
    for year in (2024, 2025):
        rows = duckdb.sql(f"SELECT date '{year}-06-01' AS day").to_arrow_table()
        pq.write_table(rows, f"export/returns_{year}.parquet", filesystem=bucket.files)
    page.shell("mkdir landing; cp orders.csv landing/")
    page.follow()
    assert counts(page.folder / "imports.duckdb") == {
        "deliveries": 200,
        "customers": 40,
        "products": 8,
        "orders": 200,
        "returns": 1,
    }


@following("json.md")
def test_json(page):
    page.follow()
    assert counts(page.folder / "imports.duckdb") == {"people": 2, "nodes": 3, "names": 2}


@following("csv.md")
def test_csv(page):
    page.follow()
    assert counts(page.folder / "imports.duckdb") == {"sales": 3}


@following("postgresql.md")
def test_postgresql(page, on_postgres):
    page.follow()
    assert count(page.folder / "lake/orders") == 200


@following("mysql.md", marks=[pytest.mark.xdist_group("mysql")])
def test_mysql(page, on_mysql, mysql):
    page.follow()
    assert mysql.rows(f"SELECT country FROM {mysql.name}_reports.orders ORDER BY id") == [("DE",), ("JP",)]
    assert count(page.folder / "lake/orders") == 2


@following("sqlite.md")
def test_sqlite(page):
    page.follow()
    assert counts(page.folder / "shop.duckdb") == {"customers": 40, "products": 8, "orders": 200}
    assert set(pq.read_table(page.folder / "lake/large_orders")["quantity"].to_pylist()) == {4, 5}


@following("odbc.md")
def test_odbc(page, unixodbc, shop_database):
    driver, port = open_driver("psqlodbcw.so"), shop_database.server.port
    (page.folder / ".odbc.ini").write_text(
        f"[shop]\nDriver={driver}\nServername=127.0.0.1\nPort={port}\nDatabase=shop\n"
    )
    page.env |= {
        "ODBCINI": str(page.folder / ".odbc.ini"),
        "HEADRACE_SECRET_SHOP_PASSWORD": postgres.PASSWORD,
    }
    page.replacements |= {
        "/opt/vendor/libdriver.so": str(driver),
        r"db\.example\.com": f"127.0.0.1;Port={port}",
    }
    page.follow()
    assert count(page.folder / "lake/orders") == 200
    assert "public.order_lines" in page.printed


@following("sqlserver.md")
def test_sqlserver(page, unixodbc, request):
    mssql = sqlserver.SqlServer(microsoft_driver())
    request.addfinalizer(mssql.stop)
    mssql.create("orders", {"id": "int"}, [(1,), (2,)])
    page.env["HEADRACE_SECRET_SHOP_PASSWORD"] = sqlserver.PASSWORD
    page.replacements |= {
        "//etl:": f"//{sqlserver.USER}:",
        r"db\.example\.com/shop": mssql.url().rpartition("@")[2],
        "DSN=shop": mssql.connection_string,
    }
    page.follow()
    assert count(page.folder / "lake/orders") == 2


@following("oracle.md", marks=slow("oracle"))
def test_oracle(page, oracle):
    oracle.fill("orders", 3)
    [(scn,)] = oracle.rows("SELECT DBMS_FLASHBACK.GET_SYSTEM_CHANGE_NUMBER FROM dual")
    oracle.execute("DELETE FROM orders WHERE id = 1")
    page.env |= dict.fromkeys(["SHOP_PASSWORD", "HEADRACE_SECRET_SHOP_PASSWORD"], ORACLE_PASSWORD)
    page.replacements |= {
        r"\betl\b": "scott",
        r"db\.example\.com": f"127.0.0.1:{oracle.port}",
        "1371097": str(scn),
    }
    page.follow()
    assert [count(page.folder / folder / "ORDERS") for folder in ("lake", "earlier")] == [2, 3]


@following("duckdb.md")
def test_duckdb(page, on_postgres):
    page.follow()
    assert count(page.folder / "lake/orders") == counts(page.folder / "shop.duckdb")["raw.orders"] == 200


@following("snowflake.md", marks=slow("snowflake"))
def test_snowflake(page, on_postgres, snowflake):
    snowflake.execute("CREATE STAGE lake")
    settings = client_settings(snowflake.url) | {"session_parameters": {"CLIENT_TELEMETRY_ENABLED": False}}
    key = openssl("genpkey", "-algorithm", "RSA")
    (page.folder / "key.p8").write_text(key)
    snowflake.register(public_key=openssl("pkey", "-pubout", given=key))
    page.use_python(emulator_python())
    page.replacements |= {
        r"etl@myorg-account/(\S+)\?": rf"{snowflake.user}@{snowflake.address}/\1?protocol=http&",
        "ANALYTICS": snowflake.name,
        "snowpark_session": f"Snowpark.builder.configs({settings}).create()",
        "import headrace": "import headrace; from snowflake.snowpark import Session as Snowpark",
        # The table function runs in the emulator, without this terminal's variables.
        'user="etl"': f'user="etl", port={page.env["PGPORT"]}, password="{postgres.PASSWORD}"',
    }
    page.follow(until="Reading with a table function")
    page.shell(f"headrace sql env:SNOWFLAKE <<'END'\n{page.printed}\nEND")
    page.follow()
    assert snowflake.rows("SELECT count(*) FROM orders") == [(200,)]
    stage = snowflake.emulator.folder / snowflake.name / "PUBLIC/LAKE"
    assert count(page.folder / "lake/ORDERS") == count(stage / "out/ORDERS") == 200
    assert any(sql.startswith("CREATE TEMPORARY FUNCTION") for sql in snowflake.statements())


@following("spark.md", marks=[*SPARK_MARKS, pytest.mark.slow])
def test_spark(page, on_postgres, on_spark, spark):
    page.follow()
    assert count(page.folder / "lake/orders") == 200
    assert spark.rows("SELECT DISTINCT quantity FROM large_orders ORDER BY 1") == [(4,), (5,)]


@following("scaling-out.md", marks=[*SPARK_MARKS, pytest.mark.slow])
def test_scaling_out(page, on_postgres, on_spark, spark):
    prefix, on_loopback = spark_prefix(), "-c spark.ui.enabled=false -c spark.driver.host=127.0.0.1"
    page.use_python(prefix / "bin/python")
    page.env |= {
        "JAVA_HOME": spark_variables(prefix)["JAVA_HOME"],
        "PYSPARK_PYTHON": str(page.python),
        "PYSPARK_SUBMIT_ARGS": f"--master local[1] {on_loopback} pyspark-shell",
    }
    page.follow()
    assert spark.rows("SELECT count(*) FROM products") == [(8,)]
    assert count(page.folder / "bucket/orders") == 200


@following("databricks.md", marks=[*SPARK_MARKS, pytest.mark.slow])
def test_databricks(page, on_postgres, databricks, spark):
    page.env["SSL_CERT_FILE"] = str(databricks.certificate)
    stand_in = {"_port": databricks.port, "_tls_trusted_ca_file": str(databricks.certificate)}
    page.replacements |= {
        "dapi-your-token": TOKEN,
        r'"dbc\.example\.com"': f'"127.0.0.1", "use_sea": True, "enable_telemetry": False, **{stand_in}',
        r"dbc\.example\.com": f"127.0.0.1:{databricks.port}",
        "catalog=main&schema=shop": f"catalog=spark_catalog&schema={spark.name}",
        r"main\.shop": f"spark_catalog.{spark.name}",
    }
    page.follow()
    assert spark.rows("SELECT count(*) FROM orders") == [(count(page.folder / "lake/orders"),)] == [(200,)]


@following("python.md")
def test_python(page, reports):
    page.follow()
    assert reports.rows("SELECT count(*) FROM products") == [(8,)]
    assert count(page.folder / "lake/orders") == 200
    assert counts(page.folder / "warehouse.duckdb") == {"orders": 200}


@following("frames.md")
def test_frames(page):
    page.follow()
    assert (counts(page.folder / "dw.duckdb"), count(page.folder / "lake/products")) == ({"products": 3}, 2)


@following("models.md")
def test_models(page, on_postgres):
    page.follow()
    assert counts(page.folder / "examples/models/bike_hire.duckdb")["rides"] == 16
    assert counts(page.folder / "shop.duckdb")["raw.orders"] == 200


@following("pipelines.md")
def test_pipelines(page, reports):
    page.follow()
    assert counts(page.folder / "shop.duckdb")["orders"] == 200
    assert counts(page.folder / "examples/models/bike_hire.duckdb")["rides"] == 16
    assert "+daily+load+orders" in page.printed
    assert reports.rows("SELECT count(*) FROM sales") == [(8,)]


@following("server.md", sections=lambda name: name != "Airflow")
def test_the_server(page):
    (page.folder / "examples/shop/pipeline-ids.yml").unlink()
    page.follow(until="databricks-sdk")
    assert json.loads(page.printed)["update"]["update_id"]
    eventually(lambda: runs(page))
    page.follow()
    eventually(lambda: len(runs(page)) == 2)
    assert runs(page) == ["succeeded"] * 2


@following("server.md", marks=slow("airflow"), sections=lambda name: name in ("The server", "Airflow"))
def test_airflow(page, airflow):
    page.env |= {name: value for name, value in airflow.env.items() if name.startswith("AIRFLOW")}
    page.env["AIRFLOW__CORE__DAGS_FOLDER"] = str(page.folder / "dags")
    (page.folder / "build/airflow").symlink_to(airflow.program)
    page.env["PATH"] += f":{page.folder}/build"
    page.replacements["task_id="] = "polling_period_seconds=1, task_id="
    page.follow()
    page.shell("airflow dags test shop")
    assert runs(page) == ["succeeded"]

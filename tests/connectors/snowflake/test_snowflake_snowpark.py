"""`headrace.Session(snowpark_session)`, with the real Snowpark in the emulator's environment."""

import json
import os
import re
import subprocess
import textwrap
import zipfile

import pytest
from support.command import succeed
from support.paths import BUILD, ROOT
from support.postgres import PASSWORD, USER
from support.snowflake import client_settings, emulator_python

pytestmark = pytest.mark.xdist_group("snowflake")
EXAMPLES = ROOT / "examples/snowflake"
_START = """
import json, os, snowflake.snowpark
snowpark = snowflake.snowpark.Session.builder.configs(json.loads(os.environ["SNOWPARK"])).create()
"""


@pytest.fixture
def shop(postgres):
    postgres.execute(
        'CREATE TABLE orders AS SELECT i AS id, 0.5 * i AS "Net price" FROM generate_series(1, 9) i'
    )
    return postgres


def run(code, snowflake, shop, *options, path=BUILD / "python"):
    settings = client_settings(snowflake.url)
    settings["session_parameters"] = {"CLIENT_TELEMETRY_ENABLED": False}
    result = subprocess.run(
        [emulator_python(), *options, "-c", _START + textwrap.dedent(code)],
        env=os.environ | {"SNOWPARK": json.dumps(settings), "SHOP_URL": shop.url, "PYTHONPATH": str(path)},
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_a_load_goes_through_the_callers_session(snowflake, shop):
    snowflake.fault("^COPY INTO", error=(606, "57P03", "No active warehouse selected"))
    output = run(
        """
        import headrace, psycopg2
        def read():
            with headrace.Session(snowpark) as session:
                return session.read.dbapi(lambda: psycopg2.connect(os.environ["SHOP_URL"]), table="orders")
        try:
            read()
        except headrace.DestinationError as error:
            print(type(error.__cause__).__name__, "No active warehouse" in str(error))
        frame = read()
        print(isinstance(frame, snowflake.snowpark.DataFrame), frame.columns)
        frame.filter(frame["id"] > 7).write.save_as_table("saved")
        """,
        snowflake,
        shop,
    )
    assert output.splitlines() == ["SnowparkSQLException True", """True ['ID', '"Net price"']"""]
    assert snowflake.rows("SELECT * FROM saved ORDER BY id") == [(8, 4), (9, 4.5)]
    assert len(snowflake.logins()) == 1


@pytest.mark.slow
def test_the_notebook(snowflake, shop):
    assert "|9 " in run((EXAMPLES / "notebook.py").read_text(), snowflake, shop)
    assert snowflake.rows("SELECT sum(id) FROM orders") == [(45,)]


@pytest.mark.slow
def test_the_procedure_unpacks_headrace_and_loads(snowflake, shop, tmp_path):
    """The emulator runs no procedures, so the body that it received is called here."""
    succeed("sql", snowflake.url, "--file", EXAMPLES / "procedure.sql")
    body = re.search(r"(?s)AS \$\$(.*)\$\$", snowflake.statements()[-1])[1]
    with zipfile.ZipFile(tmp_path / "headrace-0.whl", "w") as wheel:
        for folder, _, names in os.walk(BUILD / "python/headrace", followlinks=True):
            for path in (f"{folder}/{name}" for name in names):
                wheel.write(path, os.path.relpath(path, BUILD / "python"))
    (tmp_path / "_snowflake.py").write_text(
        f"def get_username_password(_): return type('', (), dict(username={USER!r}, password={PASSWORD!r}))"
    )
    call = f"print(run(snowpark, '127.0.0.1', {shop.server.port}, {shop.name!r}, 'orders'))"
    imports = f"-Xsnowflake_import_directory={tmp_path}"
    output = run(
        f"import tempfile; tempfile.tempdir = {str(tmp_path)!r}\n{body}{call}",
        snowflake,
        shop,
        imports,
        path=tmp_path,
    )
    assert output == "copied 9 rows\n"
    assert snowflake.rows("SELECT sum(id) FROM orders") == [(45,)]


@pytest.mark.slow
def test_snowparks_own_types_columns_and_methods(snowflake, shop):
    output = run(
        """
        import headrace
        from snowflake.snowpark import Row, functions, types
        session = headrace.Session(snowpark)
        print(session.get_current_schema() == snowpark.get_current_schema())
        print(type(session.read.option("skip_header", 1).format("csv")).__module__)
        print(session.sql("SELECT ? AS n", params=[1]).collect())

        local = headrace.Session()
        fields = [types.StructField("n", types.IntegerType()), types.StructField("x", types.DoubleType())]
        query = "SELECT 3000000000 AS n, 1 / 3.0 AS x"
        frame = local.read.dbapi(os.environ["SHOP_URL"], query=query, custom_schema=types.StructType(fields))
        print(frame.collect(), local.create_dataframe([Row(a=1)]).collect())
        try:
            frame.filter(functions.col("n") > 5)
        except headrace.UsageError as error:
            print(str(error).partition(";")[0])
        """,
        snowflake,
        shop,
    )
    assert output.splitlines() == [
        "True",
        "snowflake.snowpark.dataframe_reader",
        "[Row(N=1)]",
        "[Row(n=3000000000, x=0.3333333333333333)] [Row(a=1)]",
        "the condition must be SQL text, not Column",
    ]

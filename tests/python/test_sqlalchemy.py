"""SQLAlchemy's engines, connections and sessions in place of a factory."""

import headrace
import pytest
import sqlalchemy as sa
from sqlalchemy import orm
from support.waiting import assert_ctrl_c_stops, eventually

SPLIT = {"column": "id", "lower_bound": 0, "upper_bound": 100, "num_partitions": 4, "max_workers": 4}
FORMS = {
    "engine": lambda engine: engine,
    "connect": lambda engine: engine.connect,
    "raw_connection": lambda engine: engine.raw_connection,
    "function": lambda engine: lambda: engine.connect(),
    "function for the engine": lambda engine: lambda: engine,
    "sessionmaker": orm.sessionmaker,
}


@pytest.fixture
def engine_for():
    made = []

    def create(url, driver, **options):
        made.append(sa.create_engine(url.replace(":", f"+{driver}:", 1), **options))
        return made[-1]

    yield create
    for engine in made:
        engine.dispose()


@pytest.fixture
def numbers(postgres):
    postgres.execute("CREATE TABLE t AS SELECT generate_series(0, 99) AS id")
    return postgres


def values(source, **what):
    return sorted(headrace.read(source, **what).to_arrow().column(0).to_pylist())


@pytest.mark.parametrize("driver", ["psycopg2", "psycopg"])
@pytest.mark.parametrize("form", FORMS)
def test_an_engine_is_read_by_binary_copy_and_gets_its_connections_back(numbers, engine_for, form, driver):
    engine = engine_for(numbers.url, driver)
    source = FORMS[form](engine)
    assert values(source, table="t", **SPLIT) == list(range(100))
    assert "FORMAT binary" in values(source, query="SELECT current_query()")[0]
    assert engine.pool.checkedout() == 0
    with engine.begin() as connection:
        assert connection.exec_driver_sql("DELETE FROM t").rowcount == 100


@pytest.mark.timeout(20)
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("pool", [{"pool_size": 1, "max_overflow": 0}, {"poolclass": sa.StaticPool}])
def test_a_pool_of_one_connection_reads_alone(numbers, engine_for, form, pool):
    engine = engine_for(numbers.url, "psycopg2", **pool)
    assert values(FORMS[form](engine), table="t", **SPLIT) == list(range(100))


def test_what_the_engine_sets_holds(numbers, engine_for):
    numbers.execute("CREATE SCHEMA other; CREATE TABLE other.t AS SELECT 7 AS id")
    engine = engine_for(numbers.url, "psycopg2")
    sa.event.listen(engine, "engine_connect", lambda made: made.exec_driver_sql("SET search_path = other"))
    assert values(engine, table="t", **SPLIT) == [7]


@pytest.mark.filterwarnings("ignore:the queries gave no single instant")
@pytest.mark.parametrize("kind", ["connection", "session", "function"])
def test_an_open_transaction_is_seen_and_left_as_it_is(numbers, engine_for, kind):
    engine = engine_for(numbers.url, "psycopg")
    with orm.Session(engine) if kind == "session" else engine.connect() as given:
        source = (lambda: given) if kind == "function" else given
        assert len(values(source, table="t", **SPLIT)) == 100
        given.execute(sa.text("DELETE FROM t WHERE id > 0"))
        assert values(source, table="t", **SPLIT) == [0]
        given.rollback()
        assert given.execute(sa.text("SELECT count(*) FROM t")).scalar() == 100


def test_sqlite_in_memory(session):
    engine = sa.create_engine("sqlite://")
    with engine.begin() as connection:
        connection.exec_driver_sql("CREATE TABLE t AS SELECT 1 AS id")
    for _ in range(2):
        assert session.read.dbapi(engine, table="t").collect() == [(1,)]
    engine.dispose()


def test_mysql_is_read_in_the_binary_protocol_and_can_be_stopped(mysql, engine_for):
    engine = engine_for("mysql://", "pymysql", creator=mysql.connect)
    query = "SELECT COMMAND FROM information_schema.PROCESSLIST WHERE ID = CONNECTION_ID()"
    assert values(engine, query=query) == ["Execute"]
    assert_ctrl_c_stops(lambda: values(engine, query="SELECT SLEEP(100)"))
    eventually(lambda: not mysql.sessions("STATE = 'User sleep'"))
    assert values(engine, query="SELECT 1") == [1]


@pytest.mark.timeout(20)
@pytest.mark.parametrize("driver", ["psycopg2", "psycopg"])
def test_a_read_leaves_nothing_to_the_pools_next_user(numbers, engine_for, driver):
    numbers.execute("CREATE SCHEMA other; CREATE TABLE other.t AS SELECT 7 AS id")
    engine = engine_for(numbers.url, driver, pool_size=1, max_overflow=0)

    def as_tenant():
        connection = engine.connect()
        connection.exec_driver_sql("SET search_path = other")
        return connection

    def count(connection):
        return connection.exec_driver_sql("SELECT count(*) FROM t").scalar()

    for source, options in [(engine, {"session_init_statement": "SET search_path = other"}), (as_tenant, {})]:
        assert values(source, table="t", **options) == [7]
        with engine.connect() as connection:
            assert count(connection) == 100
    with engine.connect() as connection:
        with pytest.raises(headrace.SourceError):
            values(connection, query="SELECT missing FROM t")
        assert count(connection) == 100
        with connection.begin_nested():
            assert len(values(connection, table="t")) == 100


def test_what_only_sqlalchemy_would_fill_in_is_refused(numbers, engine_for):
    engine = engine_for(numbers.url, "psycopg2").execution_options(schema_translate_map={None: "other"})
    with pytest.raises(headrace.UsageError, match="its real schema"):
        values(engine, table="t")
    assert len(values(engine, table="public.t")) == 100
    with pytest.raises(headrace.UsageError, match="bound parameters"):
        values(engine, query=sa.text("SELECT :n").bindparams(n=1))

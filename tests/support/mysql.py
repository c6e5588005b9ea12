"""Real MySQL and MariaDB servers on loopback, and a fresh database for each test."""

import contextlib
import getpass
import itertools
import os
import re
import signal
import subprocess
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

import pymysql
import pytest
from pymysql.constants import CLIENT

from support import tools, unprivileged
from support.keys import self_signed
from support.quirks import Quirks
from support.server_process import ServerProcess

USER = "admin"
PASSWORD = "test-Passw0rd"
_HERE = Path(__file__).parent


class Database:
    """One database, as a user with every privilege. `url` has no settings, so it uses TLS."""

    def __init__(self, server, name):
        self.server = server
        self.name = name
        self.url = self.url_for(USER)

    def url_for(self, user, password=PASSWORD):
        login = f"{quote(user, safe='')}:{quote(password, safe='')}"
        return f"mysql://{login}@127.0.0.1:{self.server.port}/{self.name}"

    def connect(self, **options):
        login = {"host": "127.0.0.1", "port": self.server.port, "user": USER, "password": PASSWORD}
        return pymysql.connect(**login | {"database": self.name, "ssl_disabled": True} | options)

    def execute(self, script):
        with self.connect(autocommit=True, client_flag=CLIENT.MULTI_STATEMENTS) as connection:
            cursor = connection.cursor()
            cursor.execute(script)
            while cursor.nextset():
                pass

    def rows(self, sql):
        with self.connect() as connection:
            return run(connection, sql)

    def add_user(self, grants, password=PASSWORD, options=""):
        """Returns the name of a new user. In `grants`, such as 'SELECT ON t', `*` is this database."""
        user = f"user_{next(self.server.numbers)}"
        self.execute(f"CREATE USER {user} IDENTIFIED BY '{password}' {options}")
        for grant in grants:
            self.execute(f"GRANT {grant} TO {user}")
        return user

    def definition(self, table):
        return self.rows(f"SHOW CREATE TABLE {table}")[0][1]

    def types(self, table):
        """Each column's type, without the display widths that only MariaDB shows."""
        rows = self.rows(f"SHOW COLUMNS FROM {table}")
        return {
            name: re.sub(r"(int|year)\((?!1\))\d+\)(?!.*zerofill)", r"\1", kind) for name, kind, *_ in rows
        }

    def tables(self):
        return sorted(name for (name,) in self.rows("SHOW TABLES"))

    def sessions(self, condition="TRUE"):
        """The ids of the other sessions in this database."""
        others = f"DB = '{self.name}' AND ID <> CONNECTION_ID() AND ({condition})"
        return [id for (id,) in self.rows(f"SELECT ID FROM information_schema.PROCESSLIST WHERE {others}")]


def run(connection, sql):
    with contextlib.closing(connection.cursor()) as cursor:
        cursor.execute(sql)
        return list(cursor.fetchall()) if cursor.description else None


def numbers(count):
    """SQL for a table with the numbers i from 1 to `count`."""
    places = len(str(count - 1))
    digits = " UNION ALL ".join(f"SELECT {digit} AS d" for digit in range(10))
    tables = ", ".join(f"({digits}) AS p{place}" for place in range(places))
    value = " + ".join(f"p{place}.d * {10**place}" for place in range(places))
    return f"(SELECT 1 + {value} AS i FROM {tables} WHERE {value} < {count}) AS numbers"


class MySqlServer(ServerProcess):
    """`data` is a folder that outlives the server."""

    mariadb = False

    def __init__(self, *options, data=None):
        super().__init__("mysql")
        self.data = data or self.folder / "data"
        self.certificate = self.folder / "server.crt"
        self.socket = self.folder / "socket"
        self.port = unprivileged.free_port()
        self.admin = Database(self, "mysql")
        self.numbers = itertools.count(1)
        if data:
            self.closing_signal = signal.SIGTERM
        with self._closed_on_failure():
            self._start(options)

    @contextlib.contextmanager
    def database(self):
        database = Database(self, f"test_{next(self.numbers)}")
        self.admin.execute(f"CREATE DATABASE {database.name} CHARACTER SET utf8mb4")
        yield database
        # Killing a session just as it ends can break a connection that is being made, so this is made before.
        with self.admin.connect() as connection:
            for session in database.sessions():
                with contextlib.suppress(pymysql.Error):
                    run(connection, f"KILL {session}")
            run(connection, f"DROP DATABASE {database.name}")

    @contextlib.contextmanager
    def settings(self, **values):
        """Changes global variables for a while. The values are SQL."""
        before = self.admin.rows(f"SELECT {', '.join(f'@@global.{name}' for name in values)}")[0]
        with self.admin.connect(autocommit=True) as connection:
            run(connection, f"SET {', '.join(f'GLOBAL {name} = {value}' for name, value in values.items())}")
            try:
                yield
            finally:
                connection.cursor().execute(
                    f"SET {', '.join(f'GLOBAL {name} = %s' for name in values)}", before
                )

    def _program(self):
        """The server's command, with its data ready."""
        command = [tools.conda_environment(_HERE / "mysql-9.yml") / "bin/mysqld", *self._common_options()]
        command += ["--mysqlx=OFF", "--skip-log-bin", "--innodb-redo-log-capacity=16M"]
        if not self.data.exists():
            subprocess.run([*command, "--initialize-insecure"], check=True, capture_output=True)
        return command

    def _common_options(self):
        return [
            "--no-defaults",
            f"--user={getpass.getuser()}",
            f"--datadir={self.data}",
            "--innodb-doublewrite=0",
            "--innodb-flush-method=nosync",
            "--innodb-flush-log-at-trx-commit=0",
        ]

    def _environment(self):
        return {"PATH": os.environ["PATH"], "TZ": "UTC"}

    def _start(self, options):
        _, key = self_signed(self.folder, "server")
        (self.folder / "init.sql").write_text(
            f"CREATE USER IF NOT EXISTS {USER} IDENTIFIED BY '{PASSWORD}';\n"
            f"GRANT ALL ON *.* TO {USER} WITH GRANT OPTION;\n"
        )
        settings = {
            "bind-address": "127.0.0.1",
            "port": self.port,
            "socket": self.socket,
            "ssl-cert": self.certificate,
            "ssl-key": key,
            "ssl-ca": self.certificate,
            "init-file": self.folder / "init.sql",
            "skip-name-resolve": "ON",
            "max-allowed-packet": "64M",
        }
        command = [*self._program(), *(f"--{name}={value}" for name, value in settings.items()), *options]
        self._launch(
            command, lambda: self.admin.rows("SELECT 1"), pymysql.OperationalError, env=self._environment()
        )


class OldMySqlServer(MySqlServer):
    """MySQL 5.7."""

    def _program(self):
        prefix = tools.conda_environment(_HERE / "mysql-5.yml")
        command = [prefix / "bin/mysqld", *self._common_options(), f"--basedir={prefix}"]
        command.append(f"--lc-messages-dir={prefix}/share/mysql")
        if not self.data.exists():
            subprocess.run([*command, "--initialize-insecure"], check=True, capture_output=True)
        return command


class MariaDbServer(MySqlServer):
    """conda-forge has none, so this is the distribution's package, unpacked without root."""

    mariadb = True

    def _program(self):
        prefix = self._prefix() / "usr"
        install = [prefix / "bin/mariadb-install-db", *self._common_options(), f"--basedir={prefix}"]
        options = ["--skip-test-db", "--skip-name-resolve", "--auth-root-authentication-method=normal"]
        subprocess.run([*install, *options], check=True, capture_output=True, env=self._environment())
        return [prefix / "sbin/mariadbd", *self._common_options(), f"--basedir={prefix}"]

    def _common_options(self):
        return [*super()._common_options(), "--innodb-log-file-size=16M"]

    def _environment(self):
        return super()._environment() | {"LD_LIBRARY_PATH": str(self._prefix() / "usr/lib/x86_64-linux-gnu")}

    @staticmethod
    def _prefix():
        return tools.debian_packages(_HERE / "mariadb.list")


class GaleraServer(MariaDbServer):
    """The one member of a Galera cluster."""

    def __init__(self):
        library = next(tools.debian_packages(_HERE / "galera.list").glob("usr/lib/galera/libgalera_smm.so"))
        address = f"127.0.0.1:{unprivileged.free_port()}"
        super().__init__(
            "--wsrep-on=ON",
            "--wsrep-new-cluster",
            "--binlog-format=ROW",
            "--wsrep-cluster-address=gcomm://",
            f"--wsrep-node-address={address}",
            f"--wsrep-provider={library}",
            f"--wsrep-provider-options=gmcast.listen_addr=tcp://{address};gcache.size=16M",
        )


class MySqlSource:
    """For the shared suites, whose SQL is the standard's."""

    quirks = Quirks(
        marks=(pytest.mark.xdist_group("mysql"),),
        slow_query="SELECT SLEEP(60) AS s",
        temporary=("CREATE TEMPORARY TABLE few AS {query}", "few"),
    )
    fixture = "mysql"

    def __init__(self, request):
        self._database = request.getfixturevalue(self.fixture)
        self.location = self._database.url

    def execute(self, script):
        script = re.sub(r"\btimestamp\b", "datetime(6)", script)
        self._database.execute(f"SET sql_mode = CONCAT(@@sql_mode, ',ANSI_QUOTES'); {script}")

    def insert(self, table, rows):
        with self._database.connect(autocommit=True) as connection:
            places = ", ".join(["%s"] * len(rows[0]))
            connection.cursor().executemany(f"INSERT INTO {table} VALUES ({places})", rows)

    def rows(self, query):
        return self._database.rows(query)


class MariaDbSource(MySqlSource):
    quirks = replace(MySqlSource.quirks, marks=(pytest.mark.xdist_group("mariadb"), pytest.mark.slow))
    fixture = "mariadb"


@pytest.fixture(scope="session")
def mysql_server():
    with MySqlServer() as server:
        yield server


@pytest.fixture(scope="session")
def old_mysql_server():
    with OldMySqlServer() as server:
        yield server


@pytest.fixture(scope="session")
def mariadb_server():
    with MariaDbServer() as server:
        yield server


@pytest.fixture
def mysql(mysql_server):
    with mysql_server.database() as database:
        yield database


@pytest.fixture
def old_mysql(old_mysql_server):
    """MySQL 5.7. A test that uses it is slow."""
    with old_mysql_server.database() as database:
        yield database


@pytest.fixture
def mariadb(mariadb_server):
    with mariadb_server.database() as database:
        yield database


@pytest.fixture(
    params=[pytest.param(kind.fixture, marks=kind.quirks.marks) for kind in (MySqlSource, MariaDbSource)]
)
def any_mysql(request):
    return request.getfixturevalue(request.param)

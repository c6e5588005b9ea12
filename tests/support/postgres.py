"""Real PostgreSQL servers on loopback, and a fresh database for each test."""

import itertools
import os
import signal
import subprocess
from pathlib import Path
from urllib.parse import quote

import psycopg
import pytest

from support import unprivileged
from support.keys import self_signed
from support.paths import ENV
from support.server_process import ServerProcess

USER = "postgres"
PASSWORD = "test-Passw0rd"
_SETTINGS = {
    "listen_addresses": "127.0.0.1",
    "fsync": "off",
    "synchronous_commit": "off",
    "full_page_writes": "off",
    "timezone": "UTC",
    "ssl": "on",
}


class Database:
    """One database, as its superuser. `url` does not use TLS."""

    def __init__(self, server, name):
        self.server = server
        self.name = name
        self.url = self.url_for(USER, PASSWORD)

    def url_for(self, user, password=PASSWORD, sslmode="disable"):
        login = f"{quote(user, safe='')}:{quote(password, safe='')}"
        return f"postgresql://{login}@127.0.0.1:{self.server.port}/{self.name}?sslmode={sslmode}"

    def reader_url(self):
        """For an ordinary role that may only read, also the tables that are made later."""
        role = f"reader_{self.name}"
        self.execute(
            f"""CREATE ROLE {role} LOGIN PASSWORD '{PASSWORD}';
                GRANT SELECT ON ALL TABLES IN SCHEMA public TO {role};
                ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO {role}"""
        )
        return self.url_for(role)

    def connect(self, autocommit=True, **options):
        return psycopg.connect(self.url, autocommit=autocommit, **options)

    def execute(self, sql, parameters=None):
        """Runs one statement, or several without parameters."""
        with self.connect() as connection:
            connection.execute(sql, parameters)

    def rows(self, sql, parameters=None):
        with self.connect() as connection:
            return connection.execute(sql, parameters).fetchall()


class PostgresServer(ServerProcess):
    """`pid` is the postmaster's, whose children do the work.

    `settings` go into postgresql.conf. `prefix` is the conda environment that holds the programs. With
    `primary`, the server is a hot standby of that one.
    """

    closing_signal = signal.SIGQUIT

    def __init__(self, settings=None, prefix=ENV, primary=None):
        super().__init__("pg")
        self.data = self.folder / "data"
        self.certificate = self.data / "server.crt"
        self.port = unprivileged.free_port()
        self.admin = Database(self, "postgres")
        self._numbers = itertools.count(1)
        with self._closed_on_failure():
            unprivileged.hand_over(self.folder)
            self._programs = unprivileged.reachable_postgres(Path(prefix), self.folder) / "bin"
            if primary:
                options = f"-R --checkpoint=fast --no-sync --create-slot --slot=standby_{self.port}"
                self._run("pg_basebackup", "-d", primary.admin.url, *options.split())
            else:
                self._initialize()
            settings = (
                _SETTINGS | {"port": self.port, "unix_socket_directories": self.folder} | (settings or {})
            )
            with (self.data / "postgresql.conf").open("a") as file:
                file.writelines(f"{name} = '{value}'\n" for name, value in settings.items())
            self.start()

    def create_database(self, name=None, options=""):
        name = name or f"test_{next(self._numbers)}"
        self.admin.execute(f"CREATE DATABASE {name} {options}")
        return Database(self, name)

    def drop_database(self, database):
        self.admin.execute(f"DROP DATABASE {database.name} WITH (FORCE)")

    def start(self):
        command = [self._programs / "postgres"]
        self._launch(
            command,
            lambda: self.admin.execute("SELECT 1"),
            psycopg.OperationalError,
            **self._process_options(),
        )

    def _process_options(self):
        env = {
            "PATH": os.environ["PATH"],
            "PGDATA": self.data,
            "HOME": self.folder,
            "OPENSSL_CONF": os.devnull,
        }
        return {"cwd": self.folder, "env": env, "stdin": subprocess.DEVNULL, **unprivileged.account()}

    def _run(self, program, *arguments):
        command = [self._programs / program, "-D", self.data, *arguments]
        result = subprocess.run(command, capture_output=True, text=True, **self._process_options())
        if result.returncode != 0:
            raise RuntimeError(f"{program} failed:\n{result.stdout}{result.stderr}")

    def _initialize(self):
        password = self.folder / "password"
        password.write_text(PASSWORD)
        unprivileged.hand_over(password)
        options = "--no-sync --auth=scram-sha-256 --encoding=UTF8 --locale=C"
        self._run("initdb", *options.split(), f"--username={USER}", f"--pwfile={password}")
        _, key = self_signed(self.data, "server")
        key.chmod(0o600)
        unprivileged.hand_over(key, self.certificate)


@pytest.fixture(scope="session")
def postgres_server():
    with PostgresServer({"max_connections": 200}) as server:
        yield server


@pytest.fixture
def postgres(postgres_server):
    database = postgres_server.create_database()
    yield database
    postgres_server.drop_database(database)

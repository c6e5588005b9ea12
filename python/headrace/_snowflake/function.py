"""The table function that `udtf_configs` describes."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from importlib import import_module, resources
from pathlib import Path
from typing import Any

from headrace import _native, _sqlalchemy
from headrace._connections import Connections
from headrace._drivers.base import Driver, packages_of
from headrace._run import NativeSource, Request
from headrace._snowflake import handler
from headrace._snowflake.load_sessions import LoadSession
from headrace.errors import UsageError

_KEYS: dict[str, Any] = {
    "external_access_integration": str,
    "artifact_repository": str,
    "packages": list | tuple,
    "imports": list | tuple,
    "secrets": Mapping,
}

_ANACONDA = "snowflake.snowpark.anaconda_shared_repository"
_PYPI = "snowflake.snowpark.pypi_shared_repository"

# By the driver's module: its packages in Snowflake's Anaconda channel, and on PyPI. Snowflake installs only
# wheels from there, and there is none of an ODBC driver, nor of the thrift that Databricks needs.
_PACKAGES: dict[str, tuple[list[str], list[str] | None]] = {
    "psycopg2": (["psycopg2"], ["psycopg2-binary"]),
    "psycopg": (["psycopg"], ["psycopg", "psycopg-binary"]),
    "pg8000": (["pg8000"], ["pg8000"]),
    "pymysql": (["pymysql"], ["pymysql"]),
    "oracledb": (["oracledb"], ["oracledb"]),
    "pyodbc": (["pyodbc", "msodbcsql"], None),
    "databricks": (["databricks-sql-connector"], None),
    "sqlite3": ([], []),
}


def _check(configs: Mapping[str, Any]) -> None:
    for key, value in configs.items():
        if key not in _KEYS:
            raise UsageError(f"udtf_configs has no key called {key}; the keys are {', '.join(_KEYS)}")
        if value is not None and not isinstance(value, _KEYS[key]):
            wanted = {str: "a name", Mapping: "a dict of names"}.get(_KEYS[key], "a list")
            raise UsageError(f"{key} in udtf_configs is {type(value).__name__}, not {wanted}")
    if not configs["external_access_integration"]:
        raise UsageError("external_access_integration is empty; `headrace snowflake-access` makes one")


def _pickled(value: object) -> bytes:
    try:
        return bytes(import_module("cloudpickle").dumps(value))
    except ImportError as error:
        raise UsageError("udtf_configs needs cloudpickle; run `pip install cloudpickle`") from error
    except Exception as error:
        raise UsageError(f"create_connection cannot be pickled for Snowflake: {error}") from error


class Function:
    """The engine reads the attributes, once it has a connection to the source."""

    handler = resources.files(__package__).joinpath("handler.py").read_text()
    python_version = f"{sys.version_info.major}.{sys.version_info.minor}"

    def __init__(
        self, configs: Mapping[str, Any], factory: bytes, connections: Connections, load_session: LoadSession
    ) -> None:
        self.integration = configs["external_access_integration"]
        self.imports = [str(path) for path in configs.get("imports") or ()]
        self.secrets = {str(alias): str(name) for alias, name in (configs.get("secrets") or {}).items()}
        self._packages = configs.get("packages")
        self._repository = configs.get("artifact_repository")
        self._load_session = load_session
        self._factory = factory
        self._connections = connections

    @property
    def _driver(self) -> Driver:
        assert self._connections._first
        return self._connections._first

    @property
    def server(self) -> str:
        return self._driver.server

    @cached_property
    def artifact_repository(self) -> str:
        """Always named in the function's definition, so that it is the one whose package names are used."""
        usual = _ANACONDA if tuple(map(int, self.python_version.split("."))) < (3, 14) else _PYPI
        return str(self._repository or self._load_session.default_repository(self.python_version) or usual)

    @property
    def packages(self) -> list[str]:
        packages = list(map(str, self._usual_packages() if self._packages is None else self._packages))
        return packages + ["cloudpickle"] * (not any(name.startswith("cloudpickle") for name in packages))

    def _usual_packages(self) -> list[str]:
        modules = packages_of(self._driver.connection)
        module = next((name for name in modules if name in _PACKAGES), None)
        if module is None:
            raise UsageError(f"name the package of the driver {modules[0]} under packages in udtf_configs")
        in_anaconda, on_pypi = _PACKAGES[module]
        wrappers = ["sqlalchemy"] * ("sqlalchemy" in packages_of(self._driver.given))
        if self.artifact_repository.replace('"', "").lower() == _ANACONDA:
            return in_anaconda + wrappers
        if on_pypi is None:
            raise UsageError(
                f"Snowflake cannot install all that {module} needs from {self.artifact_repository}; "
                f"set artifact_repository to {_ANACONDA} in udtf_configs, or read without udtf_configs"
            )
        return on_pypi + wrappers

    def pack(
        self,
        folder: str,
        columns: list[tuple[str, str]],
        before: list[str],
        queries: list[str],
        fetch: str,
        rows: int,
    ) -> str:
        """Writes all that the handler needs, and returns the file's path."""
        if self._driver.guest or getattr(self._driver, "local_settings", None):
            raise UsageError(
                "create_connection leaves a transaction open, which a table function cannot keep; "
                "move its statements to session_init_statement"
            )
        plan = {"columns": columns, "before": before, "queries": queries, "fetch": fetch, "rows": rows}
        path = Path(folder, handler.PLAN_FILE)
        path.write_bytes(_pickled(plan | {"factory": self._factory}))
        return str(path)


@dataclass(frozen=True, repr=False, kw_only=True)
class FunctionRequest(Request):
    configs: Mapping[str, Any]
    load_session: LoadSession

    def _call(
        self, source: NativeSource, sink: _native.Sink, job: _native.Job
    ) -> tuple[str, BaseException | None]:
        _check(self.configs)
        _sqlalchemy.refuse_to_send(self.source, "Snowflake")
        if not isinstance(source, Connections) or not callable(self.source) or hasattr(self.source, "commit"):
            raise UsageError("with udtf_configs, create_connection must be a function that connects")
        factory = _pickled(partial(self.source, **(self.connection_parameters or {})))
        function = Function(self.configs, factory, source, self.load_session)
        return _native.read_by_function(source, self.options, function, self.load_session, job)

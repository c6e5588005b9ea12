"""The connections that a user's factory makes for one run."""

import re
import sys
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from types import TracebackType
from typing import Any, Self

from headrace import _native, _sqlalchemy
from headrace._drivers import driver_for
from headrace._drivers.base import Diagnosis, Driver, diagnosis
from headrace._options import OptionValues
from headrace.errors import ConnectionFailedError, Error, LoginError, UsageError

_SECRET = re.compile("pass|pwd|secret|token|key", re.IGNORECASE)


class Connections:
    """The engine calls `open` and `release` on the thread that uses the connection.

    A connection is closed after use, unless it is the user's own: the factory returns it again and again, or
    it holds work that is not committed. `options` are the run's.
    """

    def __init__(self, factory: Any, parameters: Mapping[str, Any], options: OptionValues) -> None:
        self._shared: list[Any] = []
        self._create: Callable[[], Any]
        self._pool: Any = None  # SQLAlchemy's, once a connection is known to come from one.
        self._owns_all = _sqlalchemy.engine_of(factory) is not None
        if _sqlalchemy.is_engine(factory):
            self._create = lambda: factory.connect(**parameters)
        elif _sqlalchemy.is_connection(factory) or (
            hasattr(factory, "cursor") and not isinstance(factory, type)
        ):
            self._shared.append(factory)
            self._create = lambda: factory
        elif callable(factory):
            self._create = lambda: self._connected(factory(**parameters))
        else:
            raise UsageError(
                "the source must be a location, a function that returns a DB-API connection, a SQLAlchemy "
                f"engine or a frame, not {type(factory).__name__}"
            )
        for name, value in parameters.items():
            if isinstance(value, str) and value and _SECRET.search(name):
                _native.register_secret(value)
        self._options = options
        self._lock = threading.Lock()
        self._opening = threading.Lock()  # Makes a look at the pool and a checkout one step.
        self._held: dict[int, Driver | None] = {}  # By the id of the drivers' own connections.
        self._first: Driver | None = None
        self._opened_early: Driver | Exception | None = None
        self._makes_new_ones = False
        self._unshared: set[int] = set()  # The ids of those that arrived with no other reference.

    def _connected(self, made: Any) -> Any:
        """A function may return an engine in place of a connection."""
        if not _sqlalchemy.is_engine(made):
            return made
        self._owns_all = True
        return made.connect()

    @property
    def notices(self) -> list[str]:
        """The notices for a run of more than one query."""
        return self._first.notices if self._first else []

    def server(self) -> str | None:
        """Opens the first connection early, to ask it. A failure is left for `open` to raise."""
        try:
            self._opened_early = self.open()
        except Exception as error:
            self._opened_early = error
        return self._first.server if self._first else None

    def open(self) -> Driver | None:
        """The next connection's driver, or None if there can be no more."""
        early, self._opened_early = self._opened_early, None
        if isinstance(early, Exception):
            raise early
        if early:
            return early
        if self._held and (self._shared or (self._first and self._first.alone)):
            return None
        given, lone = self._another() if self._held else self._create(), object()
        if given is None and self._held and self._pool:
            return None
        is_unshared = sys.getrefcount(given) == sys.getrefcount(lone) + _sqlalchemy.own_references(given)
        connection = _sqlalchemy.driver_connection(given)
        if not hasattr(connection, "cursor"):
            raise UsageError(f"create_connection returned {type(given).__name__}, not a connection")
        with self._lock:
            if id(connection) in self._held:
                self._shared.append(given)
                return None
            is_first = not self._held
            self._makes_new_ones |= not is_first
            self._pool = _sqlalchemy.pool_of(given)
            self._held[id(connection)] = None
            if is_unshared:
                self._unshared.add(id(given))
        driver = self._held[id(connection)] = driver_for(given, connection)
        driver.factory = self._another
        driver.disposable = is_unshared and driver.connection is given
        if is_first:
            self._first = driver
        driver.in_owners_savepoint = _sqlalchemy.in_savepoint(given)
        driver.session_changed = "session_init_statement" in self._options
        try:
            _sqlalchemy.refuse_translated(given, self._options.get("table", []))
            driver.prepare(" ".join(text for texts in self._options.values() for text in texts))
        except BaseException:
            self.release(driver)
            raise
        if driver.alone and not is_first:
            self.release(driver)
            return None
        return driver

    def _another(self) -> Any:
        """A further connection. None if the pool would make it wait for one that is in use."""
        if self._pool is None:
            return self._create()
        with self._opening:
            return self._create() if _sqlalchemy.has_room(self._pool) else None

    def release(self, driver: Driver) -> None:
        connection = driver.given
        with suppress(Exception):
            driver.finish()
        try:
            driver.restore()
        except Exception:
            driver.session_changed = True
        if self._owns_all or not (driver.guest or self._is_shared(connection)):
            if driver.session_changed:
                with suppress(Exception):
                    _sqlalchemy.keep_out_of_pool(connection)
            with suppress(Exception):
                connection.close()
        with self._lock:
            self._held = {key: held for key, held in self._held.items() if held is not driver}

    def _is_shared(self, connection: Any) -> bool:
        if not self._shared and not self._makes_new_ones and id(connection) not in self._unshared:
            # Only a second call can tell.
            with suppress(Exception):
                second = self._create()
                if second is connection:
                    self._shared.append(connection)
                else:
                    self._makes_new_ones = True
                    second.close()
        return any(connection is shared for shared in self._shared)

    def diagnose(self, error: Exception) -> Diagnosis:
        if isinstance(error, UsageError):
            return diagnosis(UsageError, str(error))
        code = Driver.sqlstate(error)
        refused = code.startswith("28") or re.search(
            "authentication failed|ORA-01017|ORA-2800[01]", str(error)
        )
        message = f"create_connection failed: {type(error).__name__}: {error}"
        return diagnosis(LoginError if refused else ConnectionFailedError, message, code)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        # Ctrl-C may have cut a release short.
        for driver in list(self._held.values()):
            if driver:
                self.release(driver)
        if isinstance(error, Error) and error.__cause__ is None and self._first:
            error.__cause__ = self._first.own_exception(error)

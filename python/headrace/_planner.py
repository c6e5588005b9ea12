"""Plans reads for Spark's short-lived helper processes, and holds their snapshots in the user's own."""

import atexit
import os
import threading
import time
import warnings
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client, Connection, Listener
from typing import Any, Self

from headrace import _native
from headrace._connections import Connections
from headrace._options import OptionValues
from headrace.errors import Error, Notice

Share = tuple[bytes, str, list[tuple[str, str, str]]]
Address = tuple[str, bytes]
"""A socket in a private folder, and the key to it."""

_POLL_SECONDS = 0.5


@dataclass(frozen=True, repr=False)
class Plan:
    source: str
    """A factory's name, or a location with its secrets put in: executors may not have them."""
    options: OptionValues
    schema: bytes
    shares: list[Share]


def ask_for_plan(address: Address, source: str, options: OptionValues) -> Plan:
    with Client(address[0], authkey=address[1]) as planner:
        planner.send((source, options))
        answer = planner.recv()
    if isinstance(answer, Plan):
        return answer
    raise Error(answer)


class Planner:
    """Each snapshot is held by a thread of its own, since a connection stays on its thread."""

    def __init__(
        self, factories: Mapping[str, Callable[[], Any]], is_busy: Callable[[], bool], release_after: float
    ) -> None:
        self._factories = factories
        self._is_busy = is_busy
        self._release_after = release_after
        self._holders: dict[threading.Thread, tuple[threading.Event, _native.Job]] = {}
        key = os.urandom(32)
        self._listener = Listener(family="AF_UNIX", authkey=key)
        self.address: Address = (str(self._listener.address), key)
        threading.Thread(target=self._accept, name="headrace planner", daemon=True).start()
        atexit.register(self.release)

    def release(self) -> None:
        """Lets go of every snapshot. DataFrames that are not cached must then be loaded again."""
        for thread, (released, job) in list(self._holders.items()):
            released.set()
            job.cancel()
            thread.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    def _accept(self) -> None:
        while True:
            with suppress(AuthenticationError, EOFError, ConnectionError):
                client = self._listener.accept()
                threading.Thread(
                    target=self._serve, args=(client,), name="headrace snapshot", daemon=True
                ).start()

    def _serve(self, client: "Connection[Any, Any]") -> None:
        released, job = self._holders[threading.current_thread()] = threading.Event(), _native.Job()
        try:
            self._plan(client, released, job)
        except Exception as error:
            if not client.closed:
                client.send(f"{type(error).__name__}: {error}")
        finally:
            client.close()
            del self._holders[threading.current_thread()]

    def _plan(self, client: "Connection[Any, Any]", released: threading.Event, job: _native.Job) -> None:
        name, options = client.recv()
        with ExitStack() as stack:
            source: str | Connections
            if name in self._factories:
                source = stack.enter_context(Connections(self._factories[name], {}, options))
            else:
                source = name = _native.resolve_location(name)

            def hold(schema: bytes, shares: list[Share], notices: list[str]) -> None:
                for notice in notices:
                    warnings.warn(notice, Notice, stacklevel=1)
                client.send(Plan(name, options, schema, shares))
                client.close()
                _, instant, _ = shares[0]
                if instant:
                    self._wait(released)

            _native.plan_shares(source, options, hold, job)

    def _wait(self, released: threading.Event) -> None:
        last_busy = time.monotonic()
        while not released.wait(_POLL_SECONDS) and time.monotonic() - last_busy < self._release_after:
            if self._is_busy():
                last_busy = time.monotonic()

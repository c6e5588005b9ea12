"""A TCP relay on loopback that can misbehave as networks do."""

import contextlib
import itertools
import socket
import threading


class Proxy:
    """Relays to a port of 127.0.0.1. Also a context manager.

    Once a connection has carried `limit` bytes from the server, it is cut, or with `freeze` it stays open and
    carries no more. That happens to the first `faults` connections that get so far.
    """

    def __init__(self, port, limit=None, freeze=False, faults=1_000_000):
        self._target = port
        self._limit = limit
        self._freeze = freeze
        self.faults = faults
        self.round_trips = 0  # How often a client spoke after hearing from the server.
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self._sockets = [self._listener]
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        _shut(*self._sockets)
        for each in self._sockets:
            each.close()

    def url(self, direct_url):
        return direct_url.replace(f":{self._target}/", f":{self.port}/")

    def on_fault(self):
        """Called just before each fault."""

    def on_request(self, data):
        """Returns what the server gets in place of bytes from the client."""
        return data

    def on_answer(self, before, after):
        """Called before bytes from the server go on, with the connection's count before and after them."""

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                server = socket.create_connection(("127.0.0.1", self._target))
                self._sockets += [client, server]
                answered = threading.Event()
                for relay in (self._relay_requests, self._relay_answers):
                    threading.Thread(target=relay, args=(client, server, answered), daemon=True).start()

    def _relay_requests(self, client, server, answered):
        with contextlib.suppress(OSError):
            while data := client.recv(1 << 16):
                self.round_trips += answered.is_set()
                answered.clear()
                server.sendall(self.on_request(data))
        _shut(server)

    def _relay_answers(self, client, server, answered):
        carried = 0
        with contextlib.suppress(OSError):
            while data := server.recv(1 << 16):
                carried += len(data)
                if self._limit is not None and carried > self._limit and self.faults > 0:
                    self.faults -= 1
                    self.on_fault()
                    if self._freeze:
                        return
                    break
                self.on_answer(carried - len(data), carried)
                answered.set()
                client.sendall(data)
        _shut(client, server)


class Rendezvous(Proxy):
    """Holds rows back until `count` connections carry some, so that no worker can take every range."""

    _PAST_THE_CATALOG = 100_000

    def __init__(self, port, count):
        self._arrivals = itertools.count(1)
        self._count = count
        self._met = threading.Event()
        super().__init__(port)

    def on_answer(self, before, after):
        if before < self._PAST_THE_CATALOG <= after:
            if next(self._arrivals) == self._count:
                self._met.set()
            self._met.wait(timeout=20)


def _shut(*sockets):
    for each in sockets:
        with contextlib.suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)

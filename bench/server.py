"""The tests' PostgreSQL server, with data that outlives it, and a meter on its CPU time."""

import os
import time
from pathlib import Path

from support import unprivileged
from support.postgres import PostgresServer

# Nothing may run in the background of a measurement, and loading needs no log.
SETTINGS = {
    "autovacuum": "off",
    "wal_level": "minimal",
    "max_wal_senders": 0,
    "max_wal_size": "4GB",
    "maintenance_work_mem": "512MB",
}


class Server(PostgresServer):  # type: ignore[misc]
    def __init__(self, cluster: Path, settings: dict[str, str] | None = None) -> None:
        self._cluster = cluster
        super().__init__(SETTINGS | (settings or {}))

    def close(self) -> None:
        self.stop()
        super().close()

    def cpu_seconds(self) -> float:
        """All that the server has used. Waits for closed sessions to end, so that they are counted once."""
        deadline = time.monotonic() + 5
        while any(b"127.0.0.1" in _read(child, "cmdline") for child in self._children()):
            if time.monotonic() > deadline:
                break
            time.sleep(0.01)
        time.sleep(0.02)
        return sum(_ticks(pid) for pid in [self.pid, *self._children()]) / os.sysconf("SC_CLK_TCK")

    def _children(self) -> list[int]:
        processes = (int(path.name) for path in Path("/proc").glob("[0-9]*"))
        return [pid for pid in processes if _status(pid)[1:2] == [b"%d" % self.pid]]

    def _initialize(self) -> None:
        self._cluster.mkdir(mode=0o700, exist_ok=True)
        unprivileged.hand_over(self._cluster)
        self.data.symlink_to(self._cluster)
        if not self.certificate.exists():
            super()._initialize()


def _read(pid: int, name: str) -> bytes:
    try:
        return Path(f"/proc/{pid}/{name}").read_bytes()
    except OSError:
        return b""


def _status(pid: int) -> list[bytes]:
    """The fields of proc_pid_stat(5) from `state` on, or none once the process has gone."""
    return _read(pid, "stat").rpartition(b")")[2].split()


def _ticks(pid: int) -> int:
    """User and system time, with that of ended children."""
    return sum(map(int, _status(pid)[11:15]))

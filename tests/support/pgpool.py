"""Debian's Pgpool-II on loopback."""

import shutil
import signal
from pathlib import Path

import psycopg

from support import tools, unprivileged
from support.postgres import PASSWORD, USER, Database
from support.server_process import ServerProcess


class Pgpool(ServerProcess):
    """Sends every statement that it may balance to the standby. `users` have the tests' password."""

    closing_signal = signal.SIGQUIT

    def __init__(self, primary, standby, users=(), settings=None):
        super().__init__("pgpool")
        self.port = unprivileged.free_port()
        with self._closed_on_failure():
            unpacked = tools.debian_packages(Path(__file__).parent / "pgpool.list")
            for file in (unpacked / "usr/sbin/pgpool", *unpacked.glob("**/lib*.so.*")):
                shutil.copy(file, self.folder)
            self._configure(primary, standby, settings or {})
            passwords = "".join(f"{user}:TEXT{PASSWORD}\n" for user in (USER, *users))
            (self.folder / "pool_passwd").write_text(passwords)
            (self.folder / "pcp.conf").touch()
            unprivileged.hand_over(self.folder, *self.folder.iterdir())
            self._launch(
                [self.folder / "pgpool", "-n", "-f", self.folder / "conf", "-F", self.folder / "pcp.conf"],
                lambda: Database(self, "postgres").execute("SELECT 1"),
                psycopg.OperationalError,
                cwd=self.folder,
                env={"LD_LIBRARY_PATH": self.folder, "HOME": self.folder},
                **unprivileged.account(),
            )

    def _configure(self, primary, standby, settings):
        settings = {
            "backend_clustering_mode": "streaming_replication",
            "load_balance_mode": "on",
            "listen_addresses": "127.0.0.1",
            "port": self.port,
            "pcp_listen_addresses": "",
            "pcp_port": unprivileged.free_port(),
            "num_init_children": 12,
            "connection_cache": "off",
            "failover_on_backend_error": "off",
            "sr_check_period": 0,
            "sr_check_user": USER,
            "sr_check_password": PASSWORD,
            "pid_file_name": self.folder / "pid",
            **dict.fromkeys(("socket_dir", "pcp_socket_dir", "wd_ipc_socket_dir", "logdir"), self.folder),
        } | settings
        for number, server in enumerate((primary, standby)):
            settings[f"backend_hostname{number}"] = "127.0.0.1"
            settings[f"backend_port{number}"] = server.port
            settings[f"backend_weight{number}"] = number
        (self.folder / "conf").write_text(
            "".join(f"{name} = '{value}'\n" for name, value in settings.items())
        )

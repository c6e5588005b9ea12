"""A secret is planted in every kind of location, which then fails. It may be in no output, and in no file."""

import base64
import contextlib
import socket
import threading
from urllib.parse import quote

import pytest
from support import odbc, unprivileged
from support.command import run

SECRET = "Zq7-hush/+&;{}=@9x"
LOCATIONS = {
    "postgresql": "postgresql://me:SECRET@ADDRESS/db?connect_timeout=2",
    "mysql": "mysql://me:SECRET@ADDRESS/db",
    "sqlserver": "sqlserver://me:SECRET@ADDRESS/db",
    "odbc": "odbc:Driver=DRIVER;Server=127.0.0.1;Port=PORT;UID=me;PWD=SECRET",
    "oracle": "oracle://me:SECRET@ADDRESS/service",
    "snowflake": "snowflake://me:SECRET@ADDRESS/db/public?protocol=http&login_timeout=1",
    "snowflake token": "snowflake://me@ADDRESS/db/public?protocol=http&login_timeout=1&token=SECRET",
    "snowflake key": "snowflake://me@ADDRESS/db/public?protocol=http&login_timeout=1&private_key=SECRET",
    "spark+thrift": "spark+thrift://me:SECRET@ADDRESS/default",
    "spark+http": "spark+http://ADDRESS/default?token=SECRET",
    "databricks": "databricks://token:SECRET@ADDRESS?http_path=/sql/1.0/warehouses/a&protocol=http",
    "mistyped": "postgress://me:SECRET@ADDRESS/db",
}


@contextlib.contextmanager
def tattling_server():
    """Refuses every request in HTTP, and repeats it in the refusal."""

    def answer(client):
        heard = b""
        with client, contextlib.suppress(OSError):
            client.settimeout(0.1)
            with contextlib.suppress(TimeoutError):
                while more := client.recv(1 << 16):
                    heard += more
            client.sendall(b"HTTP/1.1 403 Forbidden\r\nContent-Length: %d\r\n\r\n%s" % (len(heard), heard))

    def accept():
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=answer, args=(listener.accept()[0],), daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, daemon=True).start()
        yield listener.getsockname()[1]
        listener.shutdown(socket.SHUT_RDWR)


def spellings():
    logins = (f"{user}:{SECRET}".encode() for user in ("me", "token"))
    return [SECRET[:8], quote(SECRET, safe=""), *(base64.b64encode(login).decode() for login in logins)]


@pytest.mark.parametrize("failure", ["nobody listens", "the server repeats it", "an unknown setting"])
@pytest.mark.parametrize("kind", LOCATIONS)
def test_a_secret_is_in_no_output(kind, failure, tmp_path):
    with tattling_server() as port:
        if failure == "nobody listens":
            port = unprivileged.free_port()
        location = LOCATIONS[kind].replace("ADDRESS", "127.0.0.1:PORT").replace("PORT", str(port))
        location = location.replace("SECRET", "${secret:planted}")
        if kind == "odbc":
            location = location.replace("DRIVER", str(odbc.open_driver("psqlodbcw.so")))
        if failure == "an unknown setting":
            location += (";" if kind == "odbc" else "&" if "?" in location else "?") + "colour=red"
        (tmp_path / "nightly.dig").write_text(
            f"+load:\n  copy>: '{location}'\n  destination: lake/\n  table: orders\n"
        )
        variables = {"HEADRACE_SECRET_PLANTED": SECRET, "XDG_STATE_HOME": str(tmp_path / "state")}
        writing = []
        if kind in ("postgresql", "mysql"):
            (tmp_path / "rows.csv").write_text("id\n1\n")
            (tmp_path / "serve.dig").write_text(
                f"+a:\n  sql>: {{data: DELETE FROM t}}\n  connection: '{location}'\n  write: true\n"
            )
            writing = [
                ["copy", "rows.csv", location, "--json"],
                ["sql", location, "DELETE FROM t", "--write"],
                ["run", "serve.dig"],
                ["check", location, "--only", "destination"],
            ]
        results = [
            run(*arguments, cwd=tmp_path, env=variables)
            for arguments in (
                ["copy", location, "lake/", "--table", "orders", "--json"],
                ["run", "nightly.dig"],
                ["check", location, *(["--json"] if failure == "the server repeats it" else [])],
                *writing,
            )
        ]
    assert all(result.returncode in (1, 2) and "error" in result.stderr for result in results)
    left = [path.read_bytes().decode("latin-1") for path in tmp_path.rglob("*") if path.is_file()]
    for text in [*(result.stdout + result.stderr for result in results), *left]:
        assert not [spelling for spelling in spellings() if spelling in text], text

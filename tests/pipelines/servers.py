"""PostgreSQL and MariaDB from Debian's packages: on loopback, with passwords and TLS, in a temporary folder."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psycopg
import pymysql
from support import command

PASSWORD = "s3cret pa'ss"
# Neither server will run as root.
OWNER = "nobody" if os.getuid() == 0 else None


@dataclass
class Database:
    url: str
    connect: Callable[[], Any]
    # The authority that signed the server's certificate. The server takes the exporter only over TLS.
    authority: Path | None = None


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def write_authority(folder: Path) -> Path:
    """Writes an authority, and a certificate for `localhost` that it signed."""
    request = [
        "openssl",
        "req",
        "-x509",
        "-newkey",
        "ec",
        "-pkeyopt",
        "ec_paramgen_curve:P-256",
        "-nodes",
        "-days",
        "2",
    ]
    command(*request, *["-subj", "/CN=authority", "-keyout", "ca.key", "-out", "ca.pem"], cwd=folder)
    signed = [
        "-subj",
        "/CN=localhost",
        "-CA",
        "ca.pem",
        "-CAkey",
        "ca.key",
        "-keyout",
        "server.key",
        "-out",
        "server.pem",
    ]
    extensions = ["-addext", "subjectAltName=DNS:localhost", "-addext", "basicConstraints=CA:FALSE"]
    command(*request, *signed, *extensions, cwd=folder)
    return folder / "ca.pem"


@contextlib.contextmanager
def _home() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="eventrail-db-") as name:
        write_authority(Path(name))
        if OWNER:
            for path in [Path(name), *Path(name).iterdir()]:
                shutil.chown(path, OWNER)
        yield Path(name)


@contextlib.contextmanager
def _serving(home: Path, prepare: list[str], serve: list[str], stop: int, connect: Callable[[], Any]) -> Iterator[None]:
    subprocess.run(prepare, user=OWNER, cwd=home, check=True, stdout=subprocess.DEVNULL)
    with subprocess.Popen(serve, user=OWNER, cwd=home) as server:
        try:
            deadline = time.monotonic() + 120
            while True:
                try:
                    connect().close()
                    break
                except (psycopg.OperationalError, pymysql.OperationalError):
                    assert server.poll() is None and time.monotonic() < deadline, "the server did not start"
                    time.sleep(0.2)
            yield
        finally:
            server.send_signal(stop)


@contextlib.contextmanager
def postgres() -> Iterator[Database]:
    programs, port = max(Path("/usr/lib/postgresql").glob("*/bin")), free_port()
    with _home() as home:
        (home / "hba").write_text("local all all trust\nhostssl all exporter 127.0.0.1/32 scram-sha-256\n")
        settings = [f"port={port}", "listen_addresses=127.0.0.1", f"unix_socket_directories={home}", "fsync=off"]
        settings += [
            f"hba_file={home}/hba",
            "ssl=on",
            f"ssl_cert_file={home}/server.pem",
            f"ssl_key_file={home}/server.key",
        ]
        prepare = [
            f"{programs}/initdb",
            *["-D", "data", "-U", "admin", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"],
        ]
        serve = [f"{programs}/postgres", "-D", "data", *(f"--{setting}" for setting in settings)]

        def connect() -> Any:
            return psycopg.connect(host=str(home), port=port, user="admin", dbname="postgres", autocommit=True)

        with _serving(home, prepare, serve, signal.SIGINT, connect):
            with connect() as admin:
                admin.execute(
                    f"CREATE USER exporter PASSWORD $${PASSWORD}$$; GRANT CREATE ON SCHEMA public TO exporter"
                )
            yield Database(f"postgres://exporter@localhost:{port}/postgres", connect, home / "ca.pem")


@contextlib.contextmanager
def mariadb() -> Iterator[Database]:
    port = free_port()
    with _home() as home:
        common = ["--no-defaults", f"--datadir={home}/data", "--innodb-log-file-size=8M"]
        prepare = ["mariadb-install-db", *common, "--auth-root-authentication-method=normal", "--skip-test-db"]
        serve = ["/usr/sbin/mariadbd", *common, f"--port={port}", "--bind-address=127.0.0.1", f"--socket={home}/socket"]
        serve += [f"--ssl-cert={home}/server.pem", f"--ssl-key={home}/server.key", "--skip-name-resolve"]

        def connect(database: str | None = "metrics") -> Any:
            local = {"unix_socket": f"{home}/socket", "ssl_disabled": True}
            return pymysql.connect(**local, user="root", database=database, autocommit=True, sql_mode="ANSI_QUOTES")

        with _serving(home, prepare, serve, signal.SIGTERM, lambda: connect(None)):
            with connect(None) as admin, admin.cursor() as cursor:
                cursor.execute("CREATE DATABASE metrics")
                cursor.execute(
                    "GRANT ALL ON metrics.* TO exporter@'127.0.0.1' IDENTIFIED BY %s REQUIRE SSL", [PASSWORD]
                )
            yield Database(f"mysql://exporter@localhost:{port}/metrics", connect, home / "ca.pem")

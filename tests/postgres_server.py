"""A real PostgreSQL server on a free loopback port, which asks for a password."""

import os
import shutil
import socket
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

USER, PASSWORD = "reader", "open-sesame-7"


@dataclass(frozen=True)
class Server:
    port: int

    def url(self, login=f"{USER}:{PASSWORD}", database="postgres"):
        return f"postgresql://{login}@127.0.0.1:{self.port}/{database}"


@contextmanager
def running_server():
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=""
    )
    if not found:
        pytest.skip("no PostgreSQL server: initdb is neither on PATH nor in /usr/lib/postgresql")
    programs = Path(found).resolve().parent
    owner = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with TemporaryDirectory() as folder:

        def run(program, *arguments):
            command = [programs / program, "--pgdata", "data", *arguments]
            subprocess.run(command, cwd=folder, user=owner, check=True, stdout=subprocess.DEVNULL)

        if owner:
            shutil.chown(folder, owner)
        Path(folder, "password").write_text(PASSWORD)
        login = ["--username", USER, "--pwfile", "password", "--auth", "scram-sha-256"]
        run("initdb", *login, "--encoding", "UTF8", "--no-locale", "--no-sync")
        options = f"-h 127.0.0.1 -p {port} -k '' -F"
        run("pg_ctl", "--options", options, "--log", "log", "start")
        try:
            yield Server(port)
        finally:
            run("pg_ctl", "--mode", "immediate", "stop")

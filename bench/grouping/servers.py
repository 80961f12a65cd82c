"""The loopback servers that the libraries fail against."""

import os
import shutil
import socket
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from unittest import mock


class _Handler(BaseHTTPRequestHandler):
    """Fails as the request's X-Fail header asks."""

    def do_GET(self) -> None:
        how = self.headers["X-Fail"]
        if how == "stall":
            self.rfile.read(1)
        elif how == "garbage":
            self.wfile.write(b"SSH-2.0-OpenSSH\r\n\r\n")
        elif how != "hang up":
            body = f"<html>{self.path}</html>".encode()
            self.send_response(int(how) if how.isdigit() else 200)
            self.send_header("Content-Length", str(len(body) * (2 if how == "short" else 1)))
            self.send_header("Location", self.path)
            if how == "gzip":
                self.send_header("Content-Encoding", "gzip")
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


@contextmanager
def web() -> Iterator[int]:
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


@contextmanager
def closed_port() -> Iterator[int]:
    """Bound, so that nobody else takes it, but not listening."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@contextmanager
def loopback_names() -> Iterator[None]:
    """Names under .example are this machine, and no others exist. Nothing is looked up."""

    def resolve(host: str, port: int, *_: object, **__: object) -> list[tuple[object, ...]]:
        if host != "127.0.0.1" and not host.endswith(".example"):
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", ("127.0.0.1", int(port)))]

    with mock.patch("socket.getaddrinfo", resolve), mock.patch("socket.getfqdn", str):
        yield


@contextmanager
def postgres() -> Iterator[str]:
    """Starts a cluster of its own, and yields the folder of its socket."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    programs = Path(found).resolve().parent
    # PostgreSQL refuses to run as root.
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(program: str, *flags: str) -> None:
            command = [programs / program, "-D", f"{folder}/data", *flags]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "-Upostgres", "-Atrust", "-EUTF8", "--no-locale", "--no-sync")
        run("pg_ctl", "start", "-l", "log", "-o", f"-F -h '' -k {folder}")
        try:
            yield folder
        finally:
            run("pg_ctl", "stop", "-m", "immediate")

"""Serves the health and the metrics of a long-running command."""

import json
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Gauge, generate_latest

# An idle part finishes a step every two seconds.
_DOWN_AFTER = 60.0


class Health:
    def __init__(self, command: str, parts: list[str]) -> None:
        self.registry = CollectorRegistry()
        self._worked_at = dict.fromkeys(parts, float("-inf"))
        self._up = Gauge(
            f"redrive_{command}_up",
            f"Whether that part of the {command} is getting on.",
            ["part"],
            registry=self.registry,
        )

    def worked(self, part: str) -> None:
        self._worked_at[part] = time.monotonic()

    def parts_down(self) -> list[str]:
        """An outage, and a call that hangs, both show as a part that finishes no step."""
        since = time.monotonic() - _DOWN_AFTER
        return [part for part, worked_at in self._worked_at.items() if worked_at < since]

    @contextmanager
    def served_on(self, listen: str) -> Iterator[str]:
        """Yields its URL. Raises ValueError unless `listen` is a HOST:PORT that it can bind."""
        host, _, port = listen.rpartition(":")
        if not (host and port.isdecimal() and int(port) < 2**16):
            raise ValueError("--metrics-listen must be HOST:PORT, such as 127.0.0.1:9465")
        answer = self._answer

        class Handler(BaseHTTPRequestHandler):
            timeout = 10

            def do_GET(self) -> None:
                code, type, body = answer(self.path.partition("?")[0])
                self.send_response(code)
                self.send_header("Content-Type", type)
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_: object) -> None:
                pass

        class Server(ThreadingHTTPServer):
            address_family = socket.AF_INET6 if ":" in host else socket.AF_INET

            def handle_error(self, *_: object) -> None:
                """A scraper that hangs up is not worth a traceback."""

        try:
            server = Server((host.strip("[]"), int(port)), Handler)
        except OSError as error:
            raise ValueError(f"--metrics-listen cannot bind {listen}: {error.strerror}") from None
        with server:
            threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
            try:
                yield f"http://{host}:{server.server_port}"
            finally:
                server.shutdown()

    def _answer(self, path: str) -> tuple[int, str, bytes]:
        down = self.parts_down()
        if path == "/health":
            return 503 if down else 200, "application/json", json.dumps({"down": down}).encode()
        if path == "/metrics":
            for part in self._worked_at:
                self._up.labels(part).set(part not in down)
            return 200, CONTENT_TYPE_LATEST, generate_latest(self.registry)
        return 404, "text/plain", b"Try /health or /metrics.\n"

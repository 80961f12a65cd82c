"""A TCP relay on loopback that can be cut, go silent, lose replies, and follow its target."""

import select
import socket
import socketserver
import threading
import time
from collections.abc import Callable
from contextlib import suppress

_POLL_SECONDS = 0.05


class Link(socketserver.ThreadingTCPServer):
    request_queue_size = 128

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Relay)
        self.port = self.server_address[1]
        # None while the target is down, as its old port may by then be a stranger's.
        self.target_port: int | None = None
        self.connections: set[socket.socket] = set()
        self.down_until = 0.0
        self.losing_until = 0.0
        self.losing_from = b""
        self.silent_until: dict[socket.socket, float] = {}
        self.traps: dict[bytes, Callable[[], None]] = {}
        threading.Thread(target=self.serve_forever, args=(_POLL_SECONDS,), daemon=True).start()

    def cut(self, seconds: float) -> None:
        """Drops the open connections, and new ones for a while."""
        self.down_until = time.monotonic() + seconds
        self.silent_until = {}
        for connection in list(self.connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def lose_replies(self, seconds: float, starting_at: bytes = b"") -> None:
        """Requests still arrive, so changes are made that their callers never hear of.

        A connection goes deaf at its first reply that holds `starting_at`, and is later dropped.
        """
        self.losing_from, self.losing_until = starting_at, time.monotonic() + seconds

    def silence(self, seconds: float) -> None:
        """Passes on nothing over the open connections for a while, not even a close."""
        self.silent_until = dict.fromkeys(list(self.connections), time.monotonic() + seconds)

    def at_request(self, marker: bytes, action: Callable[[], object], or_after: float) -> None:
        """Acts once: just as a request that holds `marker` is passed on, or when time is up."""
        acted = threading.Event()

        def act() -> None:
            action()
            acted.set()

        self.traps[marker] = act
        if not acted.wait(or_after):
            self.traps.pop(marker, acted.wait)()

    def close(self) -> None:
        self.shutdown()
        self.cut(float("inf"))
        self.server_close()


class _Relay(socketserver.BaseRequestHandler):
    server: Link

    def handle(self) -> None:
        link = self.server
        link.connections.add(self.request)
        try:
            if (port := link.target_port) and time.monotonic() >= link.down_until:
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)) as target:
                    self._relay(self.request, target)
        finally:
            link.connections.discard(self.request)

    def _relay(self, caller: socket.socket, target: socket.socket) -> None:
        link, deaf = self.server, False
        for end in (caller, target):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while not deaf or time.monotonic() < link.losing_until:
            for end in select.select([caller, target], [], [], _POLL_SECONDS if deaf else None)[0]:
                while time.monotonic() < link.silent_until.get(caller, 0):
                    time.sleep(_POLL_SECONDS)
                if not (data := end.recv(65536)):
                    return
                if end is caller:
                    for marker in list(link.traps):
                        if marker in data and (act := link.traps.pop(marker, None)):
                            act()
                    target.sendall(data)
                elif deaf or (time.monotonic() < link.losing_until and link.losing_from in data):
                    deaf = True
                else:
                    caller.sendall(data)

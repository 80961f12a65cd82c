"""A TCP relay on loopback that a test can cut or silence."""

import select
import socket
import socketserver
import threading
import time
from contextlib import suppress


class Proxy(socketserver.ThreadingTCPServer):
    def __init__(self, host, port, bytes_per_second=None):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.target = (host, port)
        self.port = self.server_address[1]
        self.bytes_per_second = bytes_per_second
        self.connections = 0
        self.accepting = True
        self.open_sockets = set()
        self.silent_sockets = set()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.go_down()
        self.shutdown()
        self.server_close()

    def cut(self):
        """Drops the connections that are open now."""
        for connection in list(self.open_sockets):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def silence(self):
        """The connections that are open now stay open, and nothing more gets through them."""
        self.silent_sockets |= self.open_sockets

    def go_down(self):
        self.accepting = False
        self.cut()

    def come_back(self):
        self.accepting = True


class _Relay(socketserver.BaseRequestHandler):
    def handle(self):
        self.server.open_sockets.add(self.request)
        self.server.connections += 1
        try:
            if self.server.accepting:
                with suppress(OSError), socket.create_connection(self.server.target) as upstream:
                    self.relay({self.request: upstream, upstream: self.request})
        finally:
            self.server.open_sockets.discard(self.request)

    def relay(self, other_end):
        for connection in other_end:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while True:
            for ready in select.select(list(other_end), [], [])[0]:
                if not (data := ready.recv(65536)):
                    return
                if self.request not in self.server.silent_sockets:
                    other_end[ready].sendall(data)
                if rate := self.server.bytes_per_second:
                    time.sleep(len(data) / rate)

"""Pooled connections to one URL that a slow receiver cannot hold and a log cannot reveal."""

import base64
import http.client
import io
import socket
from contextlib import suppress
from time import monotonic
from typing import Any
from urllib.parse import unquote

import urllib3
from urllib3.connection import HTTPConnection, HTTPSConnection

from redrive.client.errors import InvalidArgumentError

# The body is read only so that the connection can be reused, which is worth this much.
_BODY_BYTES = 64 * 1024
_BODY_SECONDS = 0.25
_IDLE_CONNECTIONS = 256


class Endpoint:
    def __init__(self, url: str, timeout: float, ca_file: str | None) -> None:
        parts = _parse(url)
        assert parts.host is not None
        secure = parts.scheme == "https"
        user, _, password = (parts.auth or "").partition(":")
        basic = base64.b64encode(unquote(f"{user}:{password}").encode()).decode()
        self._credentials = {"authorization": f"Basic {basic}"} if parts.auth else {}
        pool_class = _HTTPSPool if secure else _HTTPPool
        options: dict[str, Any] = {"ca_certs": ca_file} if secure else {}
        self._pool = pool_class(
            parts.host,
            parts.port,
            timeout=urllib3.Timeout(total=timeout),
            maxsize=_IDLE_CONNECTIONS,
            retries=False,
            target=parts.request_uri,
            **options,
        )

    def post(self, body: bytes, headers: dict[str, str]) -> urllib3.BaseHTTPResponse:
        """Returns the status and headers. Redirects are not followed."""
        response = self._pool.urlopen(
            "POST",
            "/",  # The connection puts the real target in, so urllib3 cannot log or quote it.
            body=body,
            headers=self._credentials | headers,
            redirect=False,
            preload_content=False,
            decode_content=False,
        )
        # After 101 the connection is no longer HTTP, and 421 asks for another one.
        if response.status not in (101, 421):
            with suppress(urllib3.exceptions.HTTPError):
                response.read(_BODY_BYTES)
        # A body read to its end has already given its connection back; this drops any other.
        response.close()
        response.release_conn()
        return response

    def close(self) -> None:
        self._pool.close()


def _parse(url: str) -> urllib3.util.Url:
    with suppress(urllib3.exceptions.LocationParseError):  # Its message quotes the URL.
        parts = urllib3.util.parse_url(url)
        if parts.scheme in ("http", "https") and parts.host:
            return parts
    raise InvalidArgumentError("url must be a valid http:// or https:// URL", field="url")


class _DeadlineReader(io.RawIOBase):
    """A socket's timeout starts anew with each byte that arrives. This one does not."""

    def __init__(self, sock: socket.socket) -> None:
        self._socket = sock
        self._file = sock.makefile("rb", buffering=0)
        # urllib3 has just set the timeout to what is left of the total.
        self.deadline = monotonic() + (sock.gettimeout() or 0)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int | None:
        time_left = self.deadline - monotonic()
        if time_left <= 0:
            raise TimeoutError
        self._socket.settimeout(time_left)
        return self._file.readinto(buffer)

    def close(self) -> None:
        self._file.close()
        super().close()


class _DeadlineResponse(http.client.HTTPResponse):
    def __init__(self, sock: socket.socket, *args: Any, **kwargs: Any) -> None:
        super().__init__(sock, *args, **kwargs)
        self.fp.close()
        self._reader = _DeadlineReader(sock)
        self.fp = io.BufferedReader(self._reader)

    def _read_status(self) -> tuple[str, int, str]:
        """Passes over interim answers. http.client does so only for 100."""
        while True:
            line: tuple[str, int, str] = super()._read_status()  # type: ignore[misc]
            if line[1] >= 200 or line[1] == 101:
                return line
            http.client.parse_headers(self.fp)

    def begin(self) -> None:
        super().begin()
        self._reader.deadline = min(self._reader.deadline, monotonic() + _BODY_SECONDS)


class _Connection(HTTPConnection):
    response_class = _DeadlineResponse

    def __init__(self, *args: Any, target: str, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._target = target

    def putrequest(self, method: str, url: str, *args: Any, **kwargs: Any) -> None:
        super().putrequest(method, self._target, *args, **kwargs)


class _SecureConnection(_Connection, HTTPSConnection):
    pass


class _HTTPPool(urllib3.HTTPConnectionPool):
    ConnectionCls = _Connection


class _HTTPSPool(urllib3.HTTPSConnectionPool):
    ConnectionCls = _SecureConnection

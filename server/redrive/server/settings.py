"""What a server is told at start."""

import ipaddress
import re
from dataclasses import dataclass, field, replace
from pathlib import Path

import platformdirs
from sqlalchemy import URL

from redrive.server.access import Identify, Policy, role_policy
from redrive.server.tls import Tls
from redrive.store.db.database import Database
from redrive.store.errors import InvalidArgument, quoted
from redrive.store.redrives.pace import DEFAULT_PACE, Pace
from redrive.store.retention import Retention

DEFAULT_LISTEN = "127.0.0.1:50051"
GRACE_SECONDS = 10


def default_home() -> Path:
    return platformdirs.user_data_path("redrive")


@dataclass(frozen=True, slots=True)
class Settings:
    home: Path = field(default_factory=default_home)
    listen: str = DEFAULT_LISTEN
    database_url: str | None = field(default=None, repr=False)
    metrics_listen: str | None = None
    http_listen: str | None = None
    console_url: str | None = None
    tls: Tls | None = None
    behind_tls_proxy: bool = False
    retention: Retention = field(default_factory=Retention)
    pace: Pace = DEFAULT_PACE
    policy: Policy = role_policy
    identify: Identify | None = None

    @property
    def admin_token_path(self) -> Path:
        return self.home / "admin.token"

    def check(self) -> None:
        self._check_encrypted("listen", self.listen)
        if self.http_listen:
            self._check_encrypted("http-listen", self.http_listen)
        if self.console_url:
            _check_console_url(self.console_url)
        if self.tls is not None:
            self.tls.context()  # gRPC would report a bad file only as a port that cannot be bound.
        self.retention.check()
        if self.metrics_listen:
            host_of("metrics-listen", self.metrics_listen)
        self.pace.check(prefix="")

    def serving_http_at(self, port: int) -> "Settings":
        """With the port that was bound, and the console's address if it can be told."""
        host = host_of("http-listen", self.http_listen or "")
        url = self.console_url
        if url is None and (is_loopback(host) or (self.tls and host not in ("0.0.0.0", "[::]"))):
            url = f"{'https' if self.tls else 'http'}://{host}:{port}/"
        return replace(self, http_listen=f"{host}:{port}", console_url=url)

    def open_database(self) -> Database:
        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        in_home = URL.create("sqlite", database=str(self.home / "redrive.db"))
        # A secret that was made from a file keeps the file's last newline.
        return Database(self.database_url.rstrip("\r\n") if self.database_url else in_home)

    def _check_encrypted(self, setting: str, address: str) -> None:
        if not (is_loopback(host_of(setting, address)) or self.tls or self.behind_tls_proxy):
            raise InvalidArgument(
                setting,
                f"{quoted(address)} would carry tokens and payloads in plain text; give"
                " --tls-cert and --tls-key, or --behind-tls-proxy if a proxy or mesh encrypts them",
            )


def _check_console_url(url: str) -> None:
    parts = re.fullmatch(r"(https?)://([\w.-]+|\[[\w:.]+\])(:\d+)?(/[\w.~/-]*)?", url, re.ASCII)
    if not parts or not (parts[1] == "https" or is_loopback(parts[2])):
        raise InvalidArgument(
            "console-url", f"is {quoted(url)}; give a URL such as https://ops.example/redrive/"
        )


def host_of(setting: str, address: str) -> str:
    host, _, port = address.rpartition(":")
    if not host or not port.isascii() or not port.isdigit() or int(port) > 65535:
        raise InvalidArgument(setting, f"is {quoted(address)}; give HOST:PORT, as {DEFAULT_LISTEN}")
    return host


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"

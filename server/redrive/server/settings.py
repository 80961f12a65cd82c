"""What a server is told at start."""

import ipaddress
from dataclasses import dataclass, field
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


def default_home() -> Path:
    return platformdirs.user_data_path("redrive")


@dataclass(frozen=True, slots=True)
class Settings:
    home: Path = field(default_factory=default_home)
    listen: str = DEFAULT_LISTEN
    database_url: str | None = field(default=None, repr=False)
    metrics_listen: str | None = None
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
        host = host_of("listen", self.listen)
        if self.tls is not None:
            self.tls.check()
        elif not is_loopback(host) and not self.behind_tls_proxy:
            raise InvalidArgument(
                "listen",
                f"{quoted(self.listen)} would carry tokens and payloads in plain text; give"
                " --tls-cert and --tls-key, or --behind-tls-proxy if a proxy or mesh encrypts them",
            )
        self.retention.check()
        if self.metrics_listen:
            host_of("metrics-listen", self.metrics_listen)
        self.pace.check(prefix="")

    def open_database(self) -> Database:
        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        in_home = URL.create("sqlite", database=str(self.home / "redrive.db"))
        return Database(self.database_url or in_home)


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

"""Where the server is and how to prove who is calling."""

import ipaddress
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import platformdirs

from redrive.client.calls.tls import Tls
from redrive.client.errors import InvalidArgumentError

DEFAULT_ADDRESS = "127.0.0.1:50051"
SILENCE_SECONDS = 2.0


@dataclass(frozen=True, slots=True)
class Settings:
    """One client's connection settings. Spans are in seconds."""

    address: str
    token: str | None = field(repr=False)
    tls: Tls | None
    timeout: float
    retry_for: float
    silence: float | None = None
    """How long a server may leave a ping unanswered. By default, only one of several is pinged."""

    @property
    def addresses(self) -> list[str]:
        return split_addresses(self.address)


def resolve_address(address: str | Sequence[str] | None) -> str:
    """One address, or several with commas between them."""
    if address is None:
        address = os.environ.get("REDRIVE_ADDRESS") or DEFAULT_ADDRESS
    joined = address if isinstance(address, str) else ",".join(address)
    if not all(split_addresses(joined)):
        raise InvalidArgumentError("address is empty; give HOST:PORT", field="address")
    return joined


def split_addresses(address: str) -> list[str]:
    return [each.strip() for each in address.split(",")]


def resolve_token(token: str | None, *, may_be_admin: bool) -> str | None:
    """An empty token is no token: it must never be promoted to the local admin's."""
    if token is None:
        token = os.environ.get("REDRIVE_TOKEN")
    if token is None and may_be_admin:
        token = _local_admin_token()
    token = (token or "").strip()
    if not (token.isascii() and token.isprintable()):
        # gRPC would refuse it too, with the token in its message.
        raise InvalidArgumentError("the token must be printable ASCII", field="token")
    return token or None


def is_loopback(address: str) -> bool:
    """Whether HOST:PORT is this machine, judged without asking DNS."""
    host, _, port = address.rpartition(":")
    if not port.isdigit():
        return False
    try:
        return ipaddress.ip_address(host.removeprefix("[").removesuffix("]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _local_admin_token() -> str | None:
    home = os.environ.get("REDRIVE_HOME") or platformdirs.user_data_path("redrive")
    try:
        return (Path(home).expanduser() / "admin.token").read_text(errors="replace")
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return None

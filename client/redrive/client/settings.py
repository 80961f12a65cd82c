"""Where the server is and how to prove who is calling."""

import ipaddress
import os
from dataclasses import dataclass, field
from pathlib import Path

import platformdirs

from redrive.client.errors import InvalidArgumentError

DEFAULT_ADDRESS = "127.0.0.1:50051"


@dataclass(frozen=True, slots=True)
class Settings:
    """One client's connection settings. Spans are in seconds."""

    address: str
    token: str | None = field(repr=False)
    timeout: float
    retry_for: float


def resolve_address(address: str | None) -> str:
    if address is None:
        return os.environ.get("REDRIVE_ADDRESS") or DEFAULT_ADDRESS
    if not address:
        raise InvalidArgumentError("address is empty; give HOST:PORT", field="address")
    return address


def resolve_token(token: str | None, address: str) -> str | None:
    """An empty token is no token: it must never be promoted to the local admin's."""
    if token is None:
        token = os.environ.get("REDRIVE_TOKEN")
    if token is None and is_loopback(address):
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

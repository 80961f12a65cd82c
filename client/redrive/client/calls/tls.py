"""Whether a client uses TLS, and with which certificates."""

import os
import ssl
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

from redrive.client.errors import InvalidArgumentError

File: TypeAlias = str | os.PathLike[str] | None

_SWITCH = {"on": True, "true": True, "1": True, "off": False, "false": False, "0": False}


@dataclass(frozen=True, slots=True)
class Tls:
    """PEM text. With no `authorities`, gRPC trusts the public ones."""

    authorities: bytes | None = field(repr=False)
    certificate: bytes | None = field(repr=False)
    key: bytes | None = field(repr=False)


def resolve_tls(
    tls: bool | None, ca_file: File, cert_file: File, key_file: File, *, local: bool
) -> Tls | None:
    """Unless told otherwise, a token never leaves this machine in plain text."""
    given = {"ca_file": ca_file, "cert_file": cert_file, "key_file": key_file}
    paths = {
        name: Path(path).expanduser()
        for name, argument in given.items()
        if (path := argument or os.environ.get(f"REDRIVE_{name.upper()}"))
    }
    if tls is None:
        tls = _switch_in_environment()
    if tls is False or (tls is None and local and not paths):
        if any(given.values()):
            raise InvalidArgumentError("TLS is off, but certificates were given", field="tls")
        return None
    if "key_file" in paths and "cert_file" not in paths:
        raise InvalidArgumentError("key_file needs a cert_file", field="cert_file")
    if "cert_file" in paths:
        paths.setdefault("key_file", paths["cert_file"])
    _check_usable(paths)
    return Tls(*(paths[name].read_bytes() if name in paths else None for name in given))


def _switch_in_environment() -> bool | None:
    word = os.environ.get("REDRIVE_TLS", "").strip().lower()
    if word and word not in _SWITCH:
        raise InvalidArgumentError("REDRIVE_TLS must be on or off", field="tls")
    return _SWITCH.get(word)


def _check_usable(paths: dict[str, Path]) -> None:
    """gRPC would report a bad file only later, as a server that cannot be reached."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    name = "ca_file"
    try:
        if name in paths:
            context.load_verify_locations(paths[name])
        name = "cert_file"
        if name in paths:
            context.load_cert_chain(paths[name], paths["key_file"], password="")
    except OSError as error:
        wanted = "certificates" if name == "ca_file" else "a certificate with its unencrypted key"
        problem = f"needs {wanted} in PEM" if isinstance(error, ssl.SSLError) else error.strerror
        raise InvalidArgumentError(f"{name}: {str(paths[name])!r}: {problem}", field=name) from None

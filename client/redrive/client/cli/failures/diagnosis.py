"""Says why a connection failed, and what to do about it."""

import os
import socket
import ssl
from contextlib import suppress
from pathlib import Path

import platformdirs

from redrive.client.calls.settings import Settings, is_loopback

# gRPC gives every failed handshake the same status, so only its wording tells them apart.
_HANDSHAKE_FAILURES = (
    (
        ("hostname verification", "is not in peer certificate", "certificate is not valid for"),
        "the certificate at {} is for another name; give --address a name that it holds",
    ),
    (
        ("certificate has expired", "certificate is not yet valid"),
        "the certificate at {} is outside its dates; renew it, or check this machine's clock",
    ),
    (
        ("certificate_verify_failed",),
        "the certificate at {} is not trusted; give --ca-file with the authority that signed it",
    ),
    (
        ("wrong_version_number",),
        "the server at {} does not speak TLS; start it with --tls-cert,"
        " or set REDRIVE_TLS=off and give no certificate flags",
    ),
)
_HANG_UPS = ("socket closed", "connection reset", "broken pipe", "end of tcp stream", "_alert_")


def why_unreachable(details: str, settings: Settings) -> str:
    details, address = details.lower(), settings.address
    if "connection refused" in details or "network is unreachable" in details:
        details = _probe_addresses(settings) or details
    for signs, advice in _HANDSHAKE_FAILURES:
        if any(sign in details for sign in signs):
            return advice.format(address)
    if "failed to connect" in details and any(sign in details for sign in _HANG_UPS):
        hung_up = f"the server at {address} hung up, and may"
        if settings.tls is None:
            return f"{hung_up} expect TLS; give --ca-file, or set REDRIVE_TLS=on"
        return (
            f"{hung_up} want a client certificate that it trusts; give --cert-file and --key-file"
        )
    return (
        f"cannot reach a server at {address}; start one with `redrive-server serve`,"
        " or set REDRIVE_ADDRESS or --address"
    )


def _probe_addresses(settings: Settings) -> str:
    """Finds the real failure: gRPC reports only its last try, such as localhost's unused ::1."""
    for address in settings.addresses:
        host, _, port = address.rpartition(":")
        host = host.strip("[]")
        with (
            suppress(OSError, ValueError, OverflowError),
            socket.create_connection((host, int(port)), 1) as link,
        ):
            if settings.tls:
                trusted = settings.tls.authorities
                context = ssl.create_default_context(
                    cadata=trusted.decode("ascii", "ignore") if trusted else None
                )
                context.set_alpn_protocols(["h2"])
                try:
                    context.wrap_socket(link, server_hostname=host).close()
                except ssl.SSLError as error:
                    return f"failed to connect: {error}".lower()
            return "failed to connect: socket closed"
    return ""


def why_no_token(settings: Settings) -> str:
    if settings.token:
        return "a token is needed, and the one sent did not arrive"
    if "REDRIVE_TOKEN" in os.environ:
        return "a token is needed, and REDRIVE_TOKEN is empty"
    if not all(map(is_loopback, settings.addresses)) or (settings.tls and settings.tls.certificate):
        return "a token is needed, and admin.token is only for loopback with no client certificate"
    home = os.environ.get("REDRIVE_HOME") or platformdirs.user_data_path("redrive")
    return (
        f"a token is needed, and none could be read from {Path(home).expanduser() / 'admin.token'}"
    )

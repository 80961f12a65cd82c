"""The server's certificates."""

import ssl
from dataclasses import dataclass
from pathlib import Path

from redrive.store.errors import InvalidArgument, quoted


@dataclass(frozen=True, slots=True)
class Tls:
    """PEM files. With `client_ca`, every caller must show a certificate that it signed."""

    certificate: Path
    key: Path
    client_ca: Path | None = None

    def context(self) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        try:
            context.load_cert_chain(self.certificate, self.key, password="")
        except OSError as error:
            wanted = "a PEM certificate, with its unencrypted key in tls-key"
            raise _unusable("tls-cert", self.certificate, wanted, error) from None
        if self.client_ca is not None:
            context.verify_mode = ssl.CERT_REQUIRED
            try:
                context.load_verify_locations(self.client_ca)
            except OSError as error:
                raise _unusable(
                    "tls-client-ca", self.client_ca, "PEM certificates", error
                ) from None
        return context


def _unusable(setting: str, path: Path, wanted: str, error: OSError) -> InvalidArgument:
    cause = error.strerror or type(error).__name__
    return InvalidArgument(setting, f"cannot use {quoted(str(path))} ({cause}); give {wanted}")

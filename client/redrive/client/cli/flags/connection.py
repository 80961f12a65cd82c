"""The flags that say which server to call, and as whom."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from redrive.client.cli.exits import UsageError

if TYPE_CHECKING:
    from redrive.client import Client

PANEL = "Connection and output"


def _path_flag(help: str) -> Any:
    return typer.Option(metavar="PATH", help=help, rich_help_panel=PANEL)


@dataclass(frozen=True)
class Connection:
    """There is no --token, because other users of a machine can read a command's arguments."""

    address: Annotated[
        str | None,
        typer.Option(
            metavar="HOST:PORT",
            help="Or several, with commas. Default: $REDRIVE_ADDRESS, then 127.0.0.1:50051.",
            rich_help_panel=PANEL,
        ),
    ] = None
    token_file: Annotated[
        str | None, _path_flag("Default: $REDRIVE_TOKEN, then the local admin token.")
    ] = None
    ca_file: Annotated[
        str | None, _path_flag("Authorities to trust for TLS. Default: $REDRIVE_CA_FILE.")
    ] = None
    cert_file: Annotated[
        str | None, _path_flag("Your certificate. Default: $REDRIVE_CERT_FILE.")
    ] = None
    key_file: Annotated[str | None, _path_flag("Its key. Default: $REDRIVE_KEY_FILE.")] = None

    def open(self, *, retry_for: float = 1) -> "Client":
        from redrive.client import Client

        # A mistyped address should be reported now, not after a long wait for it to come back.
        return Client(
            self.address,
            token=self._token(),
            ca_file=self.ca_file,
            cert_file=self.cert_file,
            key_file=self.key_file,
            retry_for=retry_for,
        )

    def words(self) -> list[str]:
        """The flags as given, so that a suggested command reaches the same server."""
        given = ((each.name.replace("_", "-"), getattr(self, each.name)) for each in fields(self))
        return [word for name, value in given if value for word in (f"--{name}", value)]

    def _token(self) -> str | None:
        if self.token_file is None:
            return None
        token = Path(self.token_file).expanduser().read_text(errors="replace").strip()
        if not token:
            raise UsageError(f"--token-file {self.token_file} is empty")
        return token

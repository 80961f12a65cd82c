"""`token create`, `token list` and `token revoke`."""

import getpass
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from enum import StrEnum
from typing import Annotated

import typer

from redrive.server.cli.options import parse_span, storage_settings, with_settings
from redrive.server.settings import Settings
from redrive.store import tokens
from redrive.store.callers import Caller
from redrive.store.db.database import Database
from redrive.store.db.migrate import is_new, upgrade
from redrive.store.tokens import Grant, Identity, Role
from redrive.store.values import SECOND, Kind

app = typer.Typer(help="Create, list and revoke tokens.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(help="The identity that the audit trail shows.")]


class KindName(StrEnum):
    MESSAGE = "message"
    EFFECT = "effect"
    BROADCAST = "broadcast"


@app.command()
@with_settings(storage_settings)
def create(
    settings: Settings,
    name: Name,
    role: Annotated[Role, typer.Option(help="What it may do.")],
    queue: Annotated[
        list[str] | None, typer.Option(metavar="GLOB", help="Only these queues. Repeatable.")
    ] = None,
    source: Annotated[
        list[str] | None, typer.Option(metavar="GLOB", help="Only these sources. Repeatable.")
    ] = None,
    kind: Annotated[
        list[KindName] | None,
        typer.Option(case_sensitive=False, help="Only these kinds. Repeatable."),
    ] = None,
    expires_in: Annotated[
        str | None, typer.Option(metavar="SPAN", help="Its lifetime, such as 12h or 90d.")
    ] = None,
    certificate: Annotated[
        bool,
        typer.Option(
            "--certificate", help="Give the rights to client certificates that bear NAME instead."
        ),
    ] = False,
    see_errors: Annotated[
        bool,
        typer.Option("--see-errors", help="Let a viewer read error text, header values and keys."),
    ] = False,
) -> None:
    """Print a new token. Only its hash is stored, so it cannot be shown again."""
    kinds = tuple(Kind[each.name] for each in kind or ())
    identity = Identity(name, role, tuple(queue or ()), tuple(source or ()), kinds, see_errors)
    lifetime = None if expires_in is None else parse_span("expires-in", expires_in)
    with _migrated(settings) as database:
        secret = tokens.create(
            database, _local_user(), identity, lifetime=lifetime, by_certificate=certificate
        )
    print(
        f"Client certificates that bear the name {name} now have these rights."
        if certificate
        else secret
    )


@app.command("list")
@with_settings(storage_settings)
def list_tokens(settings: Settings) -> None:
    """Show each token's name and rights."""
    with _migrated(settings) as database:
        rows = [_describe(grant) for grant in tokens.list_grants(database)]
    table = [("NAME", "ROLE", "QUEUES", "SOURCES", "KINDS", "EXPIRES"), *rows]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for row in table:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


@app.command()
@with_settings(storage_settings)
def revoke(settings: Settings, name: Name) -> None:
    """End a token, on every server, within seconds."""
    with _migrated(settings) as database:
        tokens.revoke(database, _local_user(), name)
    print(f"Revoked {name}.")


@contextmanager
def _migrated(settings: Settings) -> Iterator[Database]:
    with closing(settings.open_database()) as database:
        if is_new(database):
            print(f"Warning: {database.address} was empty. Is it the server's?", file=sys.stderr)
        upgrade(database)
        yield database


def _local_user() -> Caller:
    try:
        return Caller(f"shell:{getpass.getuser()}")
    except (KeyError, OSError):
        return Caller("shell")  # A container's user often has no name.


def _describe(grant: Grant) -> tuple[str, ...]:
    identity = grant.identity
    unnamed = "none" if identity.queues or identity.sources else "all"
    expires = "never"
    if grant.expires_at is not None:
        expires = f"{datetime.fromtimestamp(grant.expires_at // SECOND, UTC):%Y-%m-%d %H:%M} UTC"
    return (
        f"{identity.name} (certificate)" if grant.by_certificate else identity.name,
        f"{identity.role} (sees errors)" if identity.see_errors else str(identity.role),
        ",".join(identity.queues) or unnamed,
        ",".join(identity.sources) or unnamed,
        ",".join(kind.name.lower() for kind in identity.kinds) or "all",
        f"{expires} (expired)" if grant.expired else expires,
    )

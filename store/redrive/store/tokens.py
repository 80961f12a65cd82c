"""Who may call: tokens, of which only a hash is kept, and client certificates known by name."""

import hashlib
import secrets
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

from sqlalchemy import ColumnElement, select, update

from redrive.store import audit
from redrive.store.callers import RULE_PREFIX, SUPERVISOR, Caller
from redrive.store.db.database import Transaction, reads, writes
from redrive.store.db.schema import tokens
from redrive.store.errors import AlreadyExists, InvalidArgument, NotFound, quoted
from redrive.store.limits import check_name, check_span
from redrive.store.values import DAY, SECOND, Kind, Micros

_NOT_REVOKED = tokens.c.revoked_at.is_(None)

PREFIX = "rdv_"


class Role(StrEnum):
    VIEWER = "viewer"
    OPERATOR = "operator"
    WORKER = "worker"
    ADMIN = "admin"


@dataclass(frozen=True, slots=True)
class Identity:
    """A caller and its rights. `queues` and `sources` are globs; see `role_policy`."""

    name: str
    role: Role | None = None
    queues: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()
    kinds: tuple[Kind, ...] = ()
    see_errors: bool = False
    """Lets a viewer read error text, header values and keys."""


@dataclass(frozen=True, slots=True)
class Grant:
    identity: Identity
    by_certificate: bool
    created_at: Micros
    expires_at: Micros | None
    expired: bool
    digest: str


def new_secret() -> str:
    return f"{PREFIX}{secrets.token_urlsafe(32)}"


def digest_of(secret: str) -> str:
    # A slow hash protects guessable passwords; these are 256 random bits.
    return hashlib.sha256(secret.encode()).hexdigest()


@writes
def create(
    tx: Transaction,
    caller: Caller,
    identity: Identity,
    *,
    lifetime: Micros | None = None,
    by_certificate: bool = False,
) -> str:
    """Returns the secret, which cannot be read back. A certificate's grant accepts none."""
    check_name("name", identity.name)
    if identity.name == SUPERVISOR.identity or identity.name.startswith(RULE_PREFIX):
        raise InvalidArgument("name", "is the server's own name in the audit trail; pick another")
    for field, globs in (("queue", identity.queues), ("source", identity.sources)):
        for glob in globs:
            check_name(field, glob)
    if identity.see_errors and identity.role is not Role.VIEWER:
        raise InvalidArgument(
            "see-errors", "is for viewers; operators and admins see errors anyway"
        )
    if lifetime is not None:
        check_span("expires_in", lifetime, SECOND, 100 * 365 * DAY)
    secret = new_secret()
    if not _insert(tx, caller, identity, secret, lifetime, by_certificate):
        raise AlreadyExists(
            "TOKEN_EXISTS",
            f"a token named {quoted(identity.name)} exists; revoke it or pick another name",
        )
    return secret


@writes
def adopt_admin(tx: Transaction, caller: Caller, secret: str) -> None:
    """Makes a home folder's admin.token valid here, unless it was ever revoked."""
    digest = digest_of(secret)
    admin = Identity("admin", Role.ADMIN)
    if not _insert(tx, caller, admin, secret):
        # Another server's home has the name. If the digest is known too, this inserts nothing.
        _insert(tx, caller, replace(admin, name=f"admin-{digest[:8]}"), secret)


@writes
def revoke(tx: Transaction, caller: Caller, name: str) -> None:
    check_name("name", name)
    statement = update(tokens).where(tokens.c.name == name, _NOT_REVOKED).values(revoked_at=tx.now)
    if not tx.execute(statement).rowcount:
        raise NotFound("token", name)
    audit.record(tx, audit.row(tx, caller, "token.revoke", subject=name))


@reads
def list_grants(tx: Transaction) -> list[Grant]:
    rows = tx.execute(select(tokens).where(_NOT_REVOKED).order_by(tokens.c.name))
    return [_grant(tx, row) for row in rows]


@reads
def find_by_digest(tx: Transaction, digest: str) -> Grant | None:
    return _find(tx, (tokens.c.digest == digest) & ~tokens.c.by_certificate)


@reads
def find_by_certificate(tx: Transaction, names: tuple[str, ...]) -> Grant | None:
    """The grant of the first name that has one."""
    storable = (name for name in names if name.isprintable())
    grants = (_find(tx, (tokens.c.name == name) & tokens.c.by_certificate) for name in storable)
    return next(filter(None, grants), None)


def grant_of(tx: Transaction, digest: str) -> Grant | None:
    """A token's or a certificate's. One that was revoked and made anew has another digest."""
    return _find(tx, tokens.c.digest == digest)


def _find(tx: Transaction, condition: ColumnElement[bool]) -> Grant | None:
    row = tx.execute(select(tokens).where(condition, _NOT_REVOKED)).first()
    return None if row is None else _grant(tx, row)


def _insert(
    tx: Transaction,
    caller: Caller,
    identity: Identity,
    secret: str,
    lifetime: Micros | None = None,
    by_certificate: bool = False,
) -> bool:
    rights = {
        "role": identity.role,
        "queues": identity.queues,
        "sources": identity.sources,
        "kinds": [kind.name.lower() for kind in identity.kinds],
        "by_certificate": by_certificate,
        **({"see_errors": True} if identity.see_errors else {}),
    }
    row = {
        "digest": digest_of(secret),
        "name": identity.name,
        "created_at": tx.now,
        "expires_at": None if lifetime is None else tx.now + lifetime,
    }
    if not tx.insert_if_absent(tokens, [row | rights]):
        return False
    audit.record(tx, audit.row(tx, caller, "token.create", subject=identity.name, detail=rights))
    return True


def _grant(tx: Transaction, row: Any) -> Grant:
    kinds = tuple(Kind[kind.upper()] for kind in row.kinds)
    identity = Identity(
        row.name, Role(row.role), tuple(row.queues), tuple(row.sources), kinds, row.see_errors
    )
    expired = row.expires_at is not None and row.expires_at <= tx.now
    return Grant(identity, row.by_certificate, row.created_at, row.expires_at, expired, row.digest)

"""The console's sign-ins, and the one-time links that lead to one.

Every page presents the original token again, so a sign-in has that token's rights and ends with it,
also when an identity function judges it. The row holds a hash of the sign-in's secret, and the
token sealed with that secret, so neither the database nor the browser alone has the token.
"""

import hashlib
import secrets

from sqlalchemy import ColumnElement, delete, select

from redrive.store.db.database import Transaction, reads, writes
from redrive.store.db.schema import sign_ins
from redrive.store.tokens import digest_of
from redrive.store.values import SECOND

LIFETIME = 12 * 3600 * SECOND
LINK_LIFETIME = 20 * 60 * SECOND
_MOST_FOR_A_TOKEN = 200


@writes
def create(tx: Transaction, token: str, *, is_link: bool = False) -> str:
    """Returns the secret."""
    its_own = sign_ins.c.token_digest == digest_of(token), sign_ins.c.is_link == is_link
    newest = select(sign_ins.c.digest).where(*its_own).order_by(sign_ins.c.expires_at.desc())
    surplus = sign_ins.c.digest.in_(newest.offset(_MOST_FOR_A_TOKEN - 1))
    tx.execute(delete(sign_ins).where((sign_ins.c.expires_at <= tx.now) | surplus))
    secret = secrets.token_urlsafe(32)
    row = {
        "digest": digest_of(secret),
        "token_digest": digest_of(token),
        "sealed_token": _seal_or_open(token.encode(), secret),
        "is_link": is_link,
        "expires_at": tx.now + (LINK_LIFETIME if is_link else LIFETIME),
    }
    tx.insert(sign_ins, [row])
    return secret


@reads
def token_of(tx: Transaction, secret: str) -> str | None:
    query = select(sign_ins.c.sealed_token).where(*_valid(tx, secret), ~sign_ins.c.is_link)
    sealed = tx.execute(query).scalar()
    return None if sealed is None else _seal_or_open(sealed, secret).decode()


@writes
def use_link(tx: Transaction, secret: str) -> str | None:
    """Returns the token, once."""
    statement = delete(sign_ins).where(*_valid(tx, secret), sign_ins.c.is_link)
    sealed = tx.execute(statement.returning(sign_ins.c.sealed_token)).scalar()
    return None if sealed is None else _seal_or_open(sealed, secret).decode()


@writes
def end(tx: Transaction, secret: str) -> None:
    tx.execute(delete(sign_ins).where(sign_ins.c.digest == digest_of(secret)))


def _valid(tx: Transaction, secret: str) -> list[ColumnElement[bool]]:
    return [sign_ins.c.digest == digest_of(secret), sign_ins.c.expires_at > tx.now]


def _seal_or_open(data: bytes, secret: str) -> bytes:
    # Each secret is 256 random bits and seals one message, so its SHAKE stream is a one-time pad.
    pad = hashlib.shake_256(secret.encode()).digest(len(data))
    return bytes(a ^ b for a, b in zip(data, pad, strict=True))

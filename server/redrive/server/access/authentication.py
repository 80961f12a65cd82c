"""Finds out who is calling."""

import asyncio
import logging
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias, TypeVar

from redrive.server.errors import HookTimedOut
from redrive.server.executors import Executors
from redrive.server.logs import where_it_failed
from redrive.server.shared_lookups import SharedLookups
from redrive.store import tokens
from redrive.store.db.database import Database
from redrive.store.errors import quoted
from redrive.store.limits import MAX_NAME_BYTES
from redrive.store.tokens import Grant, Identity

log = logging.getLogger(__name__)

Key = TypeVar("Key", bound=Hashable)

# This long after it is revoked or expires, a token stops working on every server.
_REMEMBER_SECONDS = 1.0
_HOOK_SECONDS = 10


@dataclass(frozen=True, slots=True, repr=False)
class Credentials:
    """What a call came with."""

    metadata: Mapping[str, str | bytes]
    peer: str
    certificate_names: tuple[str, ...] = ()
    """From a verified client certificate: its subject alternative names, then its common name."""

    @property
    def token(self) -> str | None:
        scheme, _, token = str(self.metadata.get("authorization", "")).strip().partition(" ")
        return token.strip() or None if scheme.lower() == "bearer" else None


Identify: TypeAlias = Callable[[Credentials], Identity | None]
"""A deployment's own way to name a caller. None leaves the call to Redrive's tokens."""


class Unauthenticated(Exception):
    def __init__(self, credentials: Literal["missing", "unknown", "expired"], message: str) -> None:
        super().__init__(message)
        self.metadata = {"credentials": credentials}


class Authenticator:
    def __init__(self, database: Database, executors: Executors, identify: Identify | None) -> None:
        self._database = database
        self._executors = executors
        self._identify = identify
        self._lookups: SharedLookups[Grant | None] = SharedLookups(_REMEMBER_SECONDS)

    async def identity_of(self, credentials: Credentials) -> Identity:
        if self._identify and (identity := await self._ask_hook(self._identify, credentials)):
            return identity
        if credentials.token is not None:
            grant = await self._look_up(tokens.find_by_digest, tokens.digest_of(credentials.token))
            unknown, expired = "the token is unknown or was revoked", "the token has expired"
        elif names := credentials.certificate_names:
            grant = await self._look_up(tokens.find_by_certificate, names)
            unknown = (
                f"the certificate of {quoted(names[0])} has no rights;"
                " `redrive-server token create NAME --certificate` gives it some"
            )
            expired = f"the rights of {quoted(names[0])} have expired"
        else:
            raise Unauthenticated(
                "missing",
                'send the header "authorization: Bearer TOKEN";'
                " `redrive-server token create` makes a token",
            )
        if grant is None:
            raise Unauthenticated("unknown", unknown)
        if grant.expired:
            raise Unauthenticated("expired", expired)
        return grant.identity

    def forget(self) -> None:
        self._lookups.forget()

    async def _ask_hook(self, identify: Identify, credentials: Credentials) -> Identity | None:
        """Redrive's own tokens have threads apart, for a hook that is slow over other callers."""
        token, threads = credentials.token or "", self._executors.hook_for_others
        if token.startswith(tokens.PREFIX) and await self._look_up(
            tokens.find_by_digest, tokens.digest_of(token)
        ):
            threads = self._executors.hook_for_tokens
        try:
            async with asyncio.timeout(_HOOK_SECONDS):
                return await threads.run(_run_hook, identify, credentials)
        except TimeoutError:
            log.error("the identity function did not answer", extra={"seconds": _HOOK_SECONDS})
            raise HookTimedOut("the server's identity function did not answer in time") from None

    async def _look_up(
        self, find: Callable[[Database, Key], Grant | None], key: Key
    ) -> Grant | None:
        threads = self._executors.rights
        return await self._lookups.get(key, lambda: threads.run(find, self._database, key))


def _run_hook(identify: Identify, credentials: Credentials) -> Identity | None:
    try:
        identity = identify(credentials)
        if identity is None:
            return None
        name = identity.name.encode(errors="replace")[:MAX_NAME_BYTES].decode(errors="ignore")
        return replace(identity, name=name) if name else None
    except Exception as error:
        log.error("the identity function failed", extra=where_it_failed(error))
        raise Unauthenticated("unknown", "the caller could not be identified") from None

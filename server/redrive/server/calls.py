"""What a handler is given, and how it declares its RPC and its access rule."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from redrive.server.access import Action, Credentials, Identity, Resource
from redrive.server.access.authentication import Authenticator
from redrive.server.access.rules import Rule
from redrive.server.lanes import Lanes
from redrive.server.long_polls import LongPolls
from redrive.server.metrics import Metrics
from redrive.server.settings import Settings
from redrive.server.watching import Watchers
from redrive.store.db.database import Database
from redrive.store.values import Caller, Scope

Handler = TypeVar("Handler", bound=Callable[..., Any])


@dataclass(frozen=True, slots=True)
class Parts:
    """The parts of one running server."""

    settings: Settings
    database: Database
    lanes: Lanes
    authenticator: Authenticator
    long_polls: LongPolls
    watchers: Watchers
    metrics: Metrics


@dataclass(frozen=True, slots=True)
class Call:
    parts: Parts
    credentials: Credentials
    identity: Identity
    rule: Rule
    caller: Caller

    @property
    def database(self) -> Database:
        return self.parts.database

    def may_see_payloads(self, scope: Scope) -> bool:
        rule = replace(self.rule, action=Action.READ_PAYLOAD)
        return rule.caller(self.identity, self.parts.settings.policy).allows(scope)

    async def check_still_allowed(self) -> None:
        """For calls that stay open: raises once the token is revoked or has expired."""
        await self.parts.authenticator.identity_of(self.credentials)


HANDLERS: dict[str, tuple[Callable[..., Any], Rule]] = {}


def rpc(method: str, action: Action, *resources: Resource) -> Callable[[Handler], Handler]:
    """Declares a handler. A plain function runs in a thread; an async one, on the event loop."""

    def register(handler: Handler) -> Handler:
        HANDLERS[method] = (handler, Rule(action, resources))
        return handler

    return register

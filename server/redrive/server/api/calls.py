"""What a handler is given, and how it declares its RPC and its access rule."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from redrive.server.access import Action, Credentials, Resource
from redrive.server.access.authentication import Authenticator
from redrive.server.access.rights import Rights
from redrive.server.access.rules import Rule
from redrive.server.executors import Executors
from redrive.server.metrics import Metrics
from redrive.server.settings import Settings
from redrive.server.waiting.long_polls import LongPolls
from redrive.server.waiting.watching import Watchers
from redrive.store.callers import Caller, Scope
from redrive.store.db.database import Database, Transaction

Handler = TypeVar("Handler", bound=Callable[..., Any])
T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Parts:
    """The parts of one running server."""

    settings: Settings
    database: Database
    executors: Executors
    authenticator: Authenticator
    long_polls: LongPolls
    watchers: Watchers
    metrics: Metrics


@dataclass(frozen=True, slots=True)
class CheckedDatabase:
    """Rolls back a write that the caller's rights were not checked for."""

    database: Database
    rights: Rights

    def run(self, operation: Callable[[Transaction], T], *, write: bool) -> T:
        def checked(tx: Transaction) -> T:
            result = operation(tx)
            self.rights.check_was_asked()
            self.rights.check_allowed_somewhere(tx)
            return result

        return self.database.run(checked if write else operation, write=write)


@dataclass(slots=True)
class Call:
    parts: Parts
    credentials: Credentials
    rights: Rights

    @property
    def caller(self) -> Caller:
        return self.rights.caller

    @property
    def database(self) -> CheckedDatabase:
        return CheckedDatabase(self.parts.database, self.rights)

    def may_see_payloads(self, scope: Scope) -> bool:
        return self.rights.under(replace(self.rights.rule, action=Action.READ_PAYLOAD)).allows(
            scope
        )

    def allowed_actions(
        self, methods: Iterable[str], scope: Scope, *, any_kind: bool = False
    ) -> list[str]:
        """The actions of those RPCs that the caller could use on the scope."""
        rules = (HANDLERS[method][1] for method in methods)
        return [
            rule.action
            for rule in rules
            if any(map(self.rights.under(rule).allows, rule.scopes_in(scope, any_kind=any_kind)))
        ]

    async def current_caller(self) -> Caller:
        """For calls that stay open: asks the identity hook, the tokens and the policy afresh."""
        identity = await self.parts.authenticator.identity_of(self.credentials)
        self.rights = Rights(self.rights.rule, identity, self.parts.settings.policy)
        self.rights.check_role()
        return self.caller


HANDLERS: dict[str, tuple[Callable[..., Any], Rule]] = {}


def rpc(
    method: str, action: Action, resource: Resource, *more: Resource
) -> Callable[[Handler], Handler]:
    """Declares a handler. A plain function runs in a thread; an async one, on the event loop."""

    def register(handler: Handler) -> Handler:
        HANDLERS[method] = (handler, Rule(action, (resource, *more)))
        return handler

    return register

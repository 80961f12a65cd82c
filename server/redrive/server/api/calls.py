"""What a handler is given, and how it declares its RPC and its access rule."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

from redrive.server.access import Action, Credentials, Identity, Resource, refusals, role_policy
from redrive.server.access.authentication import Authenticator
from redrive.server.access.reach import Reach
from redrive.server.access.rights import Rights
from redrive.server.access.rules import DEAD_LETTERS, Rule
from redrive.server.executors import Executors
from redrive.server.metrics import Metrics
from redrive.server.settings import Settings
from redrive.server.waiting.long_polls import LongPolls
from redrive.server.waiting.notices import NoticeStreams
from redrive.server.waiting.watching import Watchers
from redrive.server.wire import requests
from redrive.store.callers import Caller, Scope
from redrive.store.db.database import Database, Transaction
from redrive.store.letters.filters import DeadLetterFilter
from redrive.v1 import dead_letters_pb2

Handler = TypeVar("Handler", bound=Callable[..., Any])
T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Parts:
    """The parts of one running server."""

    settings: Settings
    database: Database
    executors: Executors
    reach: Reach
    authenticator: Authenticator
    long_polls: LongPolls
    watchers: Watchers
    notices: NoticeStreams
    metrics: Metrics


class CheckedDatabase:
    """Rolls back a write that the caller's rights were not checked for."""

    def __init__(self, database: Database, rights: Rights) -> None:
        self._database = database
        self._rights = rights

    def run(self, operation: Callable[[Transaction], T], *, write: bool) -> T:
        def checked(tx: Transaction) -> T:
            result = operation(tx)
            self._rights.check()
            return result

        return self._database.run(checked if write else operation, write=write)


class Call:
    """It hands out no database but the checked one."""

    def __init__(self, parts: Parts, credentials: Credentials, rule: Rule) -> None:
        self._parts = parts
        self.credentials = credentials
        self._rule = rule
        # Nobody's, until `current_caller` has named the caller.
        self.rights = Rights(rule, Identity(""), lambda request: False, known=False)
        self.settings = parts.settings
        self.executors = parts.executors
        self.long_polls = parts.long_polls
        self.watchers = parts.watchers
        self.notices = parts.notices

    async def current_caller(self) -> Caller:
        """Asks the identity hook, the tokens and the policy. An open call asks again and again."""
        identity = await self._parts.authenticator.identity_of(self.credentials)
        known = await self._parts.reach.allows_somewhere(identity, self._rule)
        self.rights = Rights(self._rule, identity, self.settings.policy, known=known)
        # A custom policy may yet allow a name that is in the request alone, such as a new queue's.
        if self.settings.policy is role_policy:
            self.rights.check_allowed_somewhere()
        return self.caller

    @property
    def caller(self) -> Caller:
        return self.rights.caller

    @property
    def database(self) -> CheckedDatabase:
        return CheckedDatabase(self._parts.database, self.rights)

    def may_see_payloads(self, scope: Scope) -> bool:
        return self._may(Action.READ_PAYLOAD, scope)

    def may_see_errors(self, *scopes: Scope) -> bool:
        """And header values and keys. They are kept back for the payloads that they may quote."""
        return all(
            self._may(Action.READ_ERRORS, scope) or self.may_see_payloads(scope) for scope in scopes
        )

    def letter_filter(self, message: dead_letters_pb2.DeadLetterFilter) -> DeadLetterFilter:
        """The only way to read one: a filter must not test for what its caller may not see."""
        filter = requests.unchecked_letter_filter(message)
        if action := self.missing_for(filter):
            filter.check()
            self.caller.require(filter.scope)
            raise refusals.of_search(self.rights.identity, action)
        return filter

    def missing_for(self, filter: DeadLetterFilter) -> Action | None:
        """The right that the caller lacks to search for the filter's values, or to read them."""
        if filter.searches_payloads and not self.may_see_payloads(filter.scope):
            return Action.READ_PAYLOAD
        if filter.searches_errors and not self.may_see_errors(filter.scope):
            return Action.READ_ERRORS
        return None

    def _may(self, action: Action, scope: Scope) -> bool:
        of_streams = self._rule.concerns_sources
        rule = Rule(action, self._rule.resources if of_streams else DEAD_LETTERS)
        return self.rights.under(rule).allows(scope)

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


HANDLERS: dict[str, tuple[Callable[..., Any], Rule]] = {}


def rpc(
    method: str, action: Action, resource: Resource, *more: Resource, also: Action | None = None
) -> Callable[[Handler], Handler]:
    """Declares a handler. A plain function runs in a thread; an async one, on the event loop."""

    def register(handler: Handler) -> Handler:
        HANDLERS[method] = (handler, Rule(action, (resource, *more), also))
        return handler

    return register

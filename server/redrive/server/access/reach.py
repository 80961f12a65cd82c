"""Finds out, before a call runs, whether its caller may do the action anywhere at all."""

import itertools
import re
from collections.abc import Iterable, Iterator

from redrive.server.access.policy import ROLE_ACTIONS, Policy, role_policy
from redrive.server.access.rules import Rule
from redrive.server.executors import Threads
from redrive.server.shared_lookups import SharedLookups
from redrive.store.callers import Scope
from redrive.store.db.database import Database
from redrive.store.known_scopes import known_scopes
from redrive.store.tokens import Identity
from redrive.store.values import Kind

# The answer grants nothing. It only decides the fate of a call that matches nothing.
_REMEMBER_SECONDS = 5.0
_GLOBS_TRIED = 10


class Reach:
    """A policy is a function, so it can only be asked about one scope at a time."""

    def __init__(self, database: Database, executor: Threads, policy: Policy) -> None:
        self._database = database
        self._executor = executor
        self._policy = policy
        self._searches: SharedLookups[bool] = SharedLookups(_REMEMBER_SECONDS)

    async def allows_somewhere(self, identity: Identity, rule: Rule) -> bool:
        if self._policy is role_policy:
            return rule.action in ROLE_ACTIONS[identity.role]
        if self._allows_any(identity, rule, _own_scopes(identity)):
            return True

        def search_what_exists() -> bool:
            scopes = known_scopes(self._database, with_sources=rule.concerns_sources)
            return self._allows_any(identity, rule, scopes)

        key = (repr(identity), rule)
        return await self._searches.get(key, lambda: self._executor.run(search_what_exists))

    def _allows_any(self, identity: Identity, rule: Rule, scopes: Iterable[Scope]) -> bool:
        for scope in scopes:
            try:
                if rule.is_met(self._policy, identity, scope):
                    return True
            except Exception:
                continue  # A policy need not expect these questions, so this is not worth a log.
        return False


def _own_scopes(identity: Identity) -> Iterator[Scope]:
    """Everything at once, and then a name that fits each of the identity's globs."""
    queues, sources = (
        [None, *map(_example_of, list(globs)[:_GLOBS_TRIED])]
        for globs in (identity.queues, identity.sources)
    )
    return itertools.starmap(Scope, itertools.product(queues, (None, *Kind), sources))


def _example_of(glob: str) -> str:
    # `*` and `?` match themselves.
    return re.sub(r"\[(!?)(.)[^]]*\]", lambda choice: "?" if choice[1] else choice[2], glob)

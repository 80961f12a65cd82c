"""Who is asking, and what they may touch."""

import functools
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeVar

from redrive.store.values import Kind

T = TypeVar("T")


class Scope(NamedTuple):
    """What a call touches. None stands for all of them."""

    queue: str | None = None
    kind: Kind | None = None
    source: str | None = None


class Forbidden(Exception):
    """The caller named a scope beyond its rights."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope


class Caller:
    """Who is asking. Only the store can judge most calls, since it knows the queue behind an id.

    Every operation must ask, even when it found nothing to ask about: the server commits and
    answers only once `was_checked` is true.
    """

    def __init__(self, identity: str, policy: Callable[[Scope], bool] = lambda scope: True) -> None:
        self.identity = identity
        self.was_checked = False
        self.was_refused = False
        self._policy = functools.cache(policy)

    def allows(self, scope: Scope) -> bool:
        self.was_checked = True
        return self._policy(scope)

    def visible(self, entries: Iterable[T], scope_of: Callable[[T], Scope]) -> Iterator[T]:
        """For lists, which leave out what is not the caller's."""
        self.was_checked = True
        return (entry for entry in entries if self.allows(scope_of(entry)))

    def touchable(self, entries: Iterable[T], scope_of: Callable[[T], Scope]) -> Iterator[T]:
        """Like `visible`, for what the caller named."""
        self.was_checked = True
        return (entry for entry in entries if self.may_touch(scope_of(entry)))

    def may_touch(self, scope: Scope) -> bool:
        """Like `allows`, for something that the caller named. A refusal is noted for the log."""
        if not (allowed := self.allows(scope)):
            self.was_refused = True
        return allowed

    def require(self, *scopes: Scope) -> None:
        self.was_checked = True
        for scope in scopes:
            if not self.allows(scope):
                raise Forbidden(scope)

    def kinds_in(self, queue: str) -> tuple[Kind, ...]:
        return tuple(kind for kind in Kind if self.allows(Scope(queue, kind)))

    def require_kinds(self, queue: str) -> tuple[Kind, ...]:
        """The caller's kinds in this queue, of which there must be at least one."""
        if kinds := self.kinds_in(queue):
            return kinds
        raise Forbidden(Scope(queue))


SUPERVISOR = Caller("supervisor")
# In the audit trail, before the name of a rule.
RULE_PREFIX = "rule:"

"""One identity's rights under one rule, and the check that every commit and answer must pass."""

import logging
from functools import partial

from redrive.server.access import refusals
from redrive.server.access.policy import Policy
from redrive.server.access.rules import Rule
from redrive.server.logs import where_it_failed
from redrive.store.callers import Caller, Scope
from redrive.store.tokens import Identity

log = logging.getLogger(__name__)


class Rights:
    def __init__(self, rule: Rule, identity: Identity, policy: Policy, *, known: bool) -> None:
        """`known` says that the identity may do the action somewhere."""
        self.rule = rule
        self.identity = identity
        self.caller = Caller(identity.name, partial(self._allows, rule))
        self._policy = policy
        self._allowed_somewhere = known
        self._others: dict[Rule, Caller] = {}

    def under(self, rule: Rule) -> Caller:
        """The same identity, asked about another rule."""
        if rule not in self._others:
            self._others[rule] = Caller(self.identity.name, partial(self._allows, rule))
        return self._others[rule]

    def check_allowed_somewhere(self) -> None:
        """A call that matches nothing must not pass for a caller that may do this nowhere."""
        if not self._allowed_somewhere:
            raise refusals.of_action(self.identity, self.rule.action)

    def check(self) -> None:
        if not self.caller.was_checked:
            log.error("a handler did not check its caller", extra={"action": self.rule.action})
            raise refusals.PermissionDenied(
                "the server did not check this call against the access policy, so it refused it",
                self.rule.action,
            )
        self.check_allowed_somewhere()

    def _allows(self, rule: Rule, scope: Scope) -> bool:
        try:
            allowed = rule.is_met(self._policy, self.identity, scope)
        except Exception as error:
            if rule is self.rule:
                log.error("the policy failed, so the call is refused", extra=where_it_failed(error))
            return False
        self._allowed_somewhere |= allowed and rule is self.rule
        return allowed

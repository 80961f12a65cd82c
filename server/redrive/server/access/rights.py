"""One identity's rights under one rule, and the check that every commit and answer must pass."""

import logging
from dataclasses import replace

from redrive.server.access import refusals
from redrive.server.access.policy import Policy, role_policy
from redrive.server.access.rules import Rule
from redrive.server.logs import where_it_failed
from redrive.store.callers import Caller, Scope
from redrive.store.db.database import Transaction
from redrive.store.known_scopes import known_scopes
from redrive.store.tokens import Identity

log = logging.getLogger(__name__)


class Rights:
    """An identity that may do the action nowhere is refused, even if its call matches nothing.

    A policy is a function, so it can only be asked about one scope at a time. Most say yes for the
    same identity without its globs and kinds, which settles it. One that names queues in its own
    code says yes to something that the call touches or, failing that, to something that exists.
    """

    def __init__(self, rule: Rule, identity: Identity, policy: Policy) -> None:
        self.rule = rule
        self.identity = identity
        self._policy = policy
        self._others: dict[Rule, Caller] = {}
        self.caller = Caller(identity.name, self._allows)
        unconfined = replace(identity, queues=(), sources=(), kinds=())
        self.allowed_somewhere = self._ask(unconfined, Scope(), log_failure=False)

    def under(self, rule: Rule) -> Caller:
        """The same identity, asked about another rule."""
        if rule not in self._others:
            self._others[rule] = Rights(rule, self.identity, self._policy).caller
        return self._others[rule]

    def check_role(self) -> None:
        """The built-in policy has already given its whole answer."""
        if not self.allowed_somewhere and self._policy is role_policy:
            raise refusals.of_action(self.identity, self.rule.action)

    def check_allowed_somewhere(self, tx: Transaction) -> None:
        scopes = known_scopes(tx, with_sources=self.rule.concerns_sources)
        if not self.allowed_somewhere and not any(
            self._ask(self.identity, scope, log_failure=False) for scope in scopes
        ):
            raise refusals.of_action(self.identity, self.rule.action)
        self.allowed_somewhere = True

    def check_was_asked(self) -> None:
        if not self.caller.was_checked:
            log.error("a handler did not check its caller", extra={"action": self.rule.action})
            raise refusals.PermissionDenied(
                "the server did not check this call against the access policy, so it refused it",
                self.rule.action,
            )

    def _allows(self, scope: Scope) -> bool:
        allowed = self._ask(self.identity, scope, log_failure=True)
        self.allowed_somewhere |= allowed
        return allowed

    def _ask(self, identity: Identity, scope: Scope, *, log_failure: bool) -> bool:
        try:
            return all(self._policy(each) is True for each in self.rule.requests(identity, scope))
        except Exception as error:
            if log_failure:
                log.error("the policy failed, so the call is refused", extra=where_it_failed(error))
            return False

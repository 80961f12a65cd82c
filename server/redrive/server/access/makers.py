"""What the maker of a rule must be allowed, when they put it and at each of its runs."""

import logging

from redrive.server.access.policy import Action, Policy, Resource
from redrive.server.access.rules import DEAD_LETTERS, Rule
from redrive.server.logs import where_it_failed
from redrive.store.rules import state
from redrive.store.streams.filters import StreamFilter
from redrive.store.tokens import Identity

log = logging.getLogger(__name__)


def missing_for(policy: Policy, identity: Identity, rule: state.Rule) -> Action | None:
    """The action that the identity lacks to do by hand what the rule does."""

    def may(action: Action, *resources: Resource) -> bool:
        try:
            return Rule(action, resources).is_met(policy, identity, rule.scope)
        except Exception as error:
            log.error("the policy failed, so the rule is refused", extra=where_it_failed(error))
            return False

    if isinstance(rule.filter, StreamFilter):
        return None if may(Action.UNBLOCK, Resource.STREAMS) else Action.UNBLOCK
    if not may(Action.REDRIVE, Resource.REDRIVES, *DEAD_LETTERS):
        return Action.REDRIVE
    if not rule.filter.is_search or may(Action.READ_PAYLOAD, *DEAD_LETTERS):
        return None
    if rule.filter.searches_payloads:
        return Action.READ_PAYLOAD
    return None if may(Action.READ_ERRORS, *DEAD_LETTERS) else Action.READ_ERRORS

"""The supervisor's chores for rules. Each returns the seconds until it is next due."""

import time

from redrive.server.access import Identity, Policy, makers
from redrive.store.db.database import Database
from redrive.store.redrives import off_limits
from redrive.store.rules import letters, running
from redrive.store.rules.state import Rule

_LOOK_EVERY_SECONDS = 1


class RuleChores:
    def __init__(self, database: Database, policy: Policy) -> None:
        self._database = database
        self._policy = policy
        self._marking: off_limits.Marking | None = None

    def run_next(self) -> float:
        began = time.monotonic()
        if not running.run_next(self._database, self._may_run):
            return _LOOK_EVERY_SECONDS
        # However many rules and causes there are, they get half of one thread at most.
        return time.monotonic() - began

    def tidy(self) -> float:
        began = time.monotonic()
        letters.tidy(self._database)
        self._marking = off_limits.mark_some(self._database, self._marking)
        return time.monotonic() - began if self._marking else 2 * _LOOK_EVERY_SECONDS

    def _may_run(self, identity: Identity, rule: Rule) -> bool:
        return makers.missing_for(self._policy, identity, rule) is None

"""The supervisor's chores for rules. Each returns whether more may be waiting."""

from redrive.server.access import Identity, Policy, makers
from redrive.store.db.database import Database
from redrive.store.redrives import off_limits
from redrive.store.rules import letters, running
from redrive.store.rules.state import Rule


class RuleChores:
    def __init__(self, database: Database, policy: Policy) -> None:
        self._database = database
        self._policy = policy
        self._marking: off_limits.Marking | None = None

    def run_next(self) -> bool:
        return running.run_next(self._database, self._may_run)

    def tidy(self) -> bool:
        letters.tidy(self._database)
        self._marking = off_limits.mark_some(self._database, self._marking)
        return bool(self._marking)

    def _may_run(self, identity: Identity, rule: Rule) -> bool:
        return makers.missing_for(self._policy, identity, rule) is None

"""A queue, a dependency and a clock. Time passes only once everything has come to rest."""

from collections import Counter
from datetime import timedelta
from types import SimpleNamespace

from redrive.server.access import makers
from redrive.server.background import rule_chores
from redrive.store.redrives import off_limits, outcomes, runner
from redrive.store.retention import Retention
from redrive.store.rules import letters, running
from tests.support import notices
from tests.support.api import RUNNING
from tests.support.waiting import eventually

MINUTE, HOUR, DAY = timedelta(minutes=1), timedelta(hours=1), timedelta(days=1)
DOWN = {"type": "Unavailable", "message": "the gateway is down"}
BAD = {"type": "ValueError", "message": "no such currency"}


class World:
    def __init__(self, server, api, monkeypatch):
        self.server, self.api = server, api
        self.policy = server.settings.policy
        self.is_down = True
        self.poison_error = BAD
        self.makes_notices = False
        self.calls = []
        """Every delivery, as its handler saw it."""
        self.elapsed = timedelta()
        monkeypatch.setattr(rule_chores, "running", SimpleNamespace(run_next=lambda *_: False))

    def put(self, name="r", by=None, **fields):
        if "stream_filter" not in fields:
            fields.setdefault("filter", {"queue": "q"})
        return (by or self.api).PutRule(name=name, **fields).rule

    def bury(self, count=1, error=DOWN, **fields):
        return self.api.bury(count, error=error, **fields)

    @property
    def rule(self):
        return self.api.ListRules().rules[0]

    @property
    def tries(self):
        """By id. A try is a life of any number of attempts."""
        return Counter(call.id for call in self.calls if call.attempt == 1)

    def tasks(self):
        return self.api.all_of("ListRedrives")[::-1]

    def read(self, query):
        return self.server.database.run(lambda tx: tx.execute(query).all(), write=False)

    def run_rules(self):
        def may_run(identity, rule):
            return makers.missing_for(self.policy, identity, rule) is None

        while running.run_next(self.server.database, may_run):
            pass

    def tidy(self):
        letters.tidy(self.server.database)
        marking = None
        while marking := off_limits.mark_some(self.server.database, marking):
            pass

    def delete_old_outcomes(self):
        while outcomes.delete_some(self.server.database, Retention()):
            pass

    def notices(self):
        notices.make_due(self.server)
        return notices.told(self.api)

    def skip(self, span):
        """Time passes, and rules run, with no worker."""
        self.elapsed += span
        self.server.advance(span)
        self.run_rules()
        if self.makes_notices:
            notices.look(self.server)

    def work(self):
        """Handles what can be claimed. Returns how much that was."""
        deliveries = self.api.claim(lease=HOUR)
        self.calls += deliveries
        settlements = [{"receipt": each.receipt, **self.outcome_of(each)} for each in deliveries]
        if settlements:
            self.api.Settle(settlements=settlements)
        return len(deliveries)

    def outcome_of(self, delivery):
        if self.is_down:
            return {"failure": {"error": DOWN}}
        if delivery.payload == b"poison":
            return {"failure": {"error": self.poison_error, "non_retryable": True}}
        return {"done": {}}

    def come_to_rest(self):
        def is_at_rest():
            signs = runner.with_work_left(self.server.database).values()
            is_busy = any(each.state == RUNNING or each.has_tallies for each in signs)
            return not self.work() and not is_busy

        eventually(is_at_rest, timeout=120)

    def wait(self, span, step=5 * MINUTE):
        """Time passes with a worker at work."""
        until = self.elapsed + span
        while self.elapsed < until:
            self.skip(step)
            while self.work():
                self.skip(timedelta(seconds=2))
                self.come_to_rest()

    def probe_passes(self):
        """Returns the task that follows, before it has any result."""
        self.is_down = False
        self.skip(30 * MINUTE)
        assert self.work() == 1
        self.skip(timedelta(seconds=2))
        return self.tasks()[-1].id

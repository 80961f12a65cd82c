"""A cutoff takes only what had committed, though transactions commit out of order."""

import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import timedelta
from functools import partial

import pytest

from redrive.store.callers import Caller
from redrive.store.letters import discarding
from redrive.store.letters.changing import LetterChoice
from redrive.store.letters.filters import DeadLetterFilter
from redrive.store.values import Content, Error
from redrive.store.work import reports

QUEUE = {"queue": "q"}


class Paused:
    """A database whose writes wait before they commit, or before they begin."""

    def __init__(self, database, *, before_commit):
        self._database, self._before_commit = database, before_commit
        self.waiting, self.go_on = threading.Event(), threading.Event()

    def run(self, operation, *, write):
        def wait(when):
            if write and when:
                self.waiting.set()
                assert self.go_on.wait(60)

        def paused(tx):
            result = operation(tx)
            wait(self._before_commit)
            return result

        wait(not self._before_commit)
        return self._database.run(paused, write=write)


@contextmanager
def meanwhile(server, operation, *arguments, before_commit=True):
    database = Paused(server.database, before_commit=before_commit)
    with ThreadPoolExecutor(1) as thread:
        call = thread.submit(operation, database, Caller("test"), *arguments)
        assert database.waiting.wait(60)
        try:
            yield call
        finally:
            database.go_on.set()
    call.result()


@pytest.fixture
def out_of_order(backend):
    if backend == "sqlite":
        pytest.skip("SQLite has one writer, so it commits in order")


@pytest.mark.parametrize("use", ["discard", "guarded", "unguarded", "start"])
def test_a_report_that_was_overtaken_is_never_taken(out_of_order, api, server, use):
    shown = api.bury(2)
    slow = [reports.ReportedLetter(Content(), Error("Unseen"))] * 5
    with meanwhile(server, reports.report, "q", slow):
        shown += api.bury(3)
        token = api.PreviewRedrive(filter=QUEUE).preview_token
        if use == "start":
            id = api.start(
                unguarded=True, pace={"batch_size": 1, "batch_pause": timedelta(hours=1)}
            )
    if use == "discard":
        api.Discard(preview_token=token)
        assert api.dead_ids(discarded=True) == shown
        return
    if use == "start":
        api.UpdateRedrive(id=id, pace={"batch_size": 100, "batch_pause": timedelta(0)})
    else:
        id = api.start(preview_token=token, unguarded=use == "unguarded")
    assert api.task_when(id, moved=5).remaining == 0
    assert [each.id for each in api.claim()] == shown


def test_restore_takes_only_what_was_discarded_when_it_began(api, server):
    older, newer = api.bury(2)
    api.Discard(ids=[newer])
    everything = LetterChoice(filter=DeadLetterFilter(all=True))
    with meanwhile(server, discarding.restore, everything, "", before_commit=False):
        api.Discard(ids=[older])
    assert api.dead_ids() == [newer]


def race_previews(api, server, trials):
    """Letters die in large and small Reports and Settles, and the preview falls among them."""

    def report(size):
        api.bury(size, fingerprint=f"report-{size}")

    def settle(held):
        api.settle(held, failure={"error": {"type": "x" * len(held)}, "non_retryable": True})

    def by_cause(groups):
        return {group.fingerprint: group.count for group in groups}

    chance = random.Random(1)
    with ThreadPoolExecutor(4) as pool:
        for _ in range(trials):
            server.reset()
            api.enqueue(301)
            many, one = api.claim(300), api.claim(1)
            large = [pool.submit(report, 1000), pool.submit(settle, many)]
            for small in (partial(report, 1), partial(settle, one)):
                time.sleep(chance.uniform(0, 0.02))
                small()
            shown = api.PreviewRedrive(filter=QUEUE)
            for call in large:
                call.result()
            assert api.Discard(preview_token=shown.preview_token).count == shown.count
            # Each transaction is a cause of its own, so a preview's groups say what it saw.
            taken = api.GroupDeadLetters(filter={"discarded": True})
            assert by_cause(taken.groups) == by_cause(shown.groups)


def test_previews_that_race_with_deaths_take_no_unseen_letter(api, server):
    race_previews(api, server, trials=8)


@pytest.mark.full_size
@pytest.mark.timeout(900)
def test_two_hundred_racing_previews_take_no_unseen_letter(api, server):
    race_previews(api, server, trials=200)

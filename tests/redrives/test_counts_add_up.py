"""Overlapping tasks, retries, discards and cancels at random, with the supervisor racing them."""

import random
from collections import Counter
from datetime import timedelta

import grpc
import pytest

from redrive.v1 import redrives_pb2 as pb
from tests.support.api import EFFECT, MESSAGE

FILTERS = [{"queue": "q"}, {"all": True}, {"kind": EFFECT}, {"name": "odd"}]
COUNTED_AS = {
    pb.REDRIVE_RESULT_IN_FLIGHT: "in_flight",
    pb.REDRIVE_RESULT_RECOVERED: "recovered",
    pb.REDRIVE_RESULT_FORWARDED: "forwarded",
    pb.REDRIVE_RESULT_FAILED_AGAIN: "failed_again",
}


@pytest.mark.parametrize("seed", range(3))
def test_moved_is_the_sum_of_the_results_at_every_read(api, server, seed):
    chance = random.Random(seed)
    api.UpdateQueue(name="q", max_attempts=2, backoff={"initial": timedelta(0)})
    ids = api.bury(40, kind=EFFECT, name="odd") + api.bury(30, kind=MESSAGE, fingerprint="other")
    ids += [api.bury(fingerprint=f"rare{number}")[0] for number in range(10)]
    tasks, decided = [], {}

    def some():
        return chance.sample(ids, 6)

    def start():
        pace = {"batch_size": chance.randint(1, 9), "batch_pause": timedelta(milliseconds=5)}
        limit = chance.randint(5, 60)
        unguarded = chance.random() < 0.5
        filter = chance.choice(FILTERS)
        tasks.append(api.start(filter=filter, limit=limit, unguarded=unguarded, pace=pace))

    def work():
        outcomes = [
            {"done": {}},
            {"release": {}},
            {"forwarded": {}},
            {"failure": {}},
            {"failure": {"non_retryable": True}},
        ]
        held = api.claim(12)
        settlements = [{"receipt": each.receipt, **chance.choice(outcomes)} for each in held[1:]]
        api.Settle(settlements=settlements)

    def check(id):
        before = api.task(id)
        outcomes = api.all_of("ListRedriveOutcomes", id=id)
        after = api.task(id)
        counted = Counter(COUNTED_AS[each.result] for each in outcomes)
        taken_back = after.taken_back - before.taken_back
        assert len({each.id for each in outcomes}) == len(outcomes)
        assert before.moved - taken_back <= len(outcomes) <= after.moved + taken_back
        for task in (before, after):
            parts = [getattr(task, name) for name in COUNTED_AS.values()]
            assert min(parts) >= 0 and sum(parts) == task.moved <= task.limit - task.remaining
            assert 0 <= task.held <= task.in_flight
            for name in ("moved", "remaining", "held", *COUNTED_AS.values()):
                of_groups = sum(getattr(group, name) for group in task.groups)
                assert task.unguarded or of_groups == getattr(task, name), name
        for name in ("recovered", "forwarded", "failed_again"):
            assert getattr(before, name) <= counted[name] <= getattr(after, name)
        for each in outcomes:
            if (id, each.id) in decided or each.result != pb.REDRIVE_RESULT_IN_FLIGHT:
                assert decided.setdefault((id, each.id), each.result) == each.result

    steps = [
        *(start, start, work, work, work, work),
        lambda: api.Retry(ids=some()),
        lambda: api.Discard(ids=some()),
        lambda: api.Confirm(queue="q", ids=some()),
        lambda: api.Restore(filter={"all": True}),
        lambda: api.Report(queue="q", letters=[{"id": id} for id in some() + some()]),
        lambda: server.advance(timedelta(seconds=40)),
        lambda: api.Cancel(id=chance.choice(tasks)),
        lambda: api.PauseRedrive(id=chance.choice(tasks)),
        lambda: api.ResumeRedrive(id=chance.choice(tasks)),
    ]
    start()
    for step in chance.choices(steps, k=120):
        try:
            step()
        except grpc.RpcError as error:
            assert error.code().name in ("ALREADY_EXISTS", "FAILED_PRECONDITION")
        check(chance.choice(tasks))
    for id in tasks:
        check(id)
    assert len(set(decided.values())) == 3

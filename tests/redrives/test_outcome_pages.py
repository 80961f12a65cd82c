"""Outcomes come in the letters' order, each once, however they were settled."""

import random

import pytest

from redrive.store.items import passes
from redrive.store.redrives import in_flight
from redrive.v1 import redrives_pb2 as pb
from tests.support.api import COMPLETED, FAST


@pytest.mark.parametrize("seed", range(2))
def test_every_page_size_and_result_lists_the_same(api, monkeypatch, seed):
    monkeypatch.setattr(passes, "_SPAN", 16)
    monkeypatch.setattr(in_flight, "_NEAR", 8)
    chance, ids = random.Random(seed), api.bury(60)
    task = api.task_when(api.start(unguarded=True, pace=FAST), state=COMPLETED).id
    claimed = chance.sample(api.claim(55), 48)
    results = dict.fromkeys(ids, pb.REDRIVE_RESULT_IN_FLIGHT)
    for start in range(0, 48, 6):
        some, passed = claimed[start : start + 6], bool(start % 18)
        api.finish(some) if passed else api.fail(some, non_retryable=True)
        result = pb.REDRIVE_RESULT_RECOVERED if passed else pb.REDRIVE_RESULT_FAILED_AGAIN
        results |= dict.fromkeys((each.id for each in some), result)

    for wanted in (None, *set(results.values())):
        for size in (1, 7, 100):
            listed = api.all_of("ListRedriveOutcomes", id=task, result=wanted, page_size=size)
            assert [(each.id, each.result) for each in listed] == [
                each for each in results.items() if wanted in (None, each[1])
            ]

"""Random appends, claims, failures, expiries and operator calls, held against a simple model."""

import random
from dataclasses import dataclass, field
from datetime import timedelta

import pytest

from redrive.v1.queues_pb2 import STREAM_FAILURE_BLOCK as BLOCK
from redrive.v1.queues_pb2 import STREAM_FAILURE_PARK as PARK
from redrive.v1.queues_pb2 import STREAM_FAILURE_RETRY_FOREVER as RETRY_FOREVER

MAX_ATTEMPTS = 2
SOURCE_OF = {"a": "s1", "b": "s1", "c": "s12"}
LEASE = timedelta(hours=1)


@dataclass
class Stream:
    watermark: int = 0
    attempt: int = 0
    failing: bool = False
    blocked: bool = False
    held: list = field(default_factory=list)
    alone: bool = False
    ids: dict = field(default_factory=dict)

    def pass_event(self):
        self.watermark, self.attempt, self.failing = self.watermark + 1, 0, False

    def clear(self):
        self.attempt, self.failing, self.blocked, self.held = 0, False, False, []


class Model:
    def __init__(self, api, server, seed):
        self.api, self.server, self.random = api, server, random.Random(seed)
        self.logs = {source: [] for source in SOURCE_OF.values()}
        self.streams = {name: Stream() for name in SOURCE_OF}
        self.policy, self.parked, self.ever_held, self.retired_ids = BLOCK, {}, [], set()
        api.UpdateQueue(name="q", max_attempts=MAX_ATTEMPTS, backoff={"initial": timedelta(0)})
        for name, source in SOURCE_OF.items():
            api.subscribe(name, source)

    def any_stream(self):
        return self.random.choice(list(self.streams.items()))

    def append(self):
        source = self.random.choice(list(self.logs))
        payloads = [self.random.randbytes(8) for _ in range(self.random.randint(1, 3))]
        self.logs[source] += payloads
        answer = self.api.Append(source=source, events=[{"payload": each} for each in payloads])
        assert answer.last_position == len(self.logs[source])

    def claim(self):
        free = {
            name
            for name, stream in self.streams.items()
            if not stream.held and not stream.blocked
            if stream.watermark < len(self.logs[SOURCE_OF[name]])
        }
        deliveries = self.api.claim(self.random.choice([1, 1, 2, 6]), lease=LEASE)
        assert bool(deliveries) == bool(free)
        for each in deliveries:
            assert each.stream in free, "a stream has two holders"
            stream = self.streams[each.stream]
            stream.attempt += not stream.held
            assert each.attempt == (1 if stream.held else stream.attempt)
            stream.held.append(each)
            stream.alone = len(deliveries) == 1
            assert each.position == stream.watermark + len(stream.held)
            assert each.payload == self.logs[SOURCE_OF[each.stream]][each.position - 1]
            assert stream.ids.setdefault(each.position, each.id) == each.id not in self.retired_ids
        self.ever_held += deliveries

    def finish(self):
        _, stream = self.any_stream()
        count = self.random.randint(0, len(stream.held))
        assert self.api.finish(stream.held[:count]) == []
        for _ in range(count):
            stream.held.pop(0)
            stream.pass_event()
            stream.attempt = 1 if stream.held else 0

    def fail(self):
        _, stream = self.any_stream()
        if stream.held:
            non_retryable = self.random.random() < 0.4
            assert self.api.fail(stream.held[:1], non_retryable=non_retryable) == []
            self.failed(stream, non_retryable)

    def release(self):
        _, stream = self.any_stream()
        if stream.held:
            assert self.api.settle(stream.held[:1], release={}) == []
            stream.attempt, stream.held = stream.attempt - 1, []

    def settle_out_of_turn(self):
        if self.ever_held:
            delivery = self.random.choice(self.ever_held[-12:])
            if self.streams[delivery.stream].held[:1] != [delivery]:
                assert self.api.finish([delivery]) == [delivery.receipt]

    def expire(self):
        self.server.advance(2 * LEASE)
        for stream in self.streams.values():
            if stream.held and stream.alone:
                self.failed(stream, non_retryable=False)
            elif stream.held:
                stream.attempt, stream.held = stream.attempt - 1, []

    def unblock(self):
        name, stream = self.any_stream()
        assert self.api.Unblock(names=[name]).count == stream.blocked
        if stream.blocked:
            stream.clear()

    def skip(self):
        name, stream = self.any_stream()
        if stream.failing:
            self.api.Skip(name=name, position=stream.watermark + 1)
            self.park(stream)

    def reset(self):
        name, stream = self.any_stream()
        position = self.random.randint(0, stream.watermark)
        answer = self.api.Reset(names=[name], to_position=position)
        assert answer.events_to_replay == stream.watermark - position
        self.retired_ids.update(stream.ids.values())
        stream.watermark, stream.ids = position, {}
        stream.clear()

    def reconfigure(self):
        self.policy = self.random.choice([BLOCK, BLOCK, PARK, RETRY_FOREVER])
        self.api.UpdateQueue(name="q", stream_failure=self.policy)
        self.api.Prioritize(names=[self.any_stream()[0]], priority=self.random.randint(-1, 1))

    def failed(self, stream, non_retryable):
        stream.failing, stream.held = True, []
        if self.policy != RETRY_FOREVER and (non_retryable or stream.attempt >= MAX_ATTEMPTS):
            stream.blocked = True
            if self.policy == PARK:
                self.park(stream)

    def park(self, stream):
        stream.pass_event()
        stream.clear()
        self.parked[stream.ids[stream.watermark]] = stream.watermark

    def check(self):
        for real in self.api.ListStreams().streams:
            stream = self.streams[real.name]
            waiting = len(self.logs[real.source]) - stream.watermark
            assert (real.watermark, real.waiting) == (stream.watermark, waiting)
            assert (real.attempt, real.blocked) == (stream.attempt, stream.blocked)
            assert real.HasField("error") == stream.failing


STEPS = {
    Model.append: 3,
    Model.claim: 8,
    Model.finish: 5,
    Model.fail: 5,
    Model.release: 1,
    Model.settle_out_of_turn: 2,
    Model.expire: 2,
    Model.unblock: 2,
    Model.skip: 1,
    Model.reset: 1,
    Model.reconfigure: 1,
}


@pytest.mark.parametrize("seed", range(3))
def test_no_event_is_lost_or_reordered_and_no_stream_has_two_holders(api, server, seed):
    model = Model(api, server, seed)
    for step in model.random.choices(list(STEPS), list(STEPS.values()), k=250):
        step(model)
        model.check()
    letters = api.all_of("ListDeadLetters")
    assert {letter.id: letter.position for letter in letters} == model.parked

    model.expire()
    api.Unblock(filter={})
    while held := api.claim():
        assert api.finish(held) == []
    assert [each.waiting for each in api.ListStreams().streams] == [0, 0, 0]

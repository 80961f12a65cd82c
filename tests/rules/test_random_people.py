"""People steer at random while rules run, and the rules keep their promises throughout."""

import random
from contextlib import suppress

import grpc
import pytest
from sqlalchemy import and_, select

from redrive.store import ids
from redrive.store.db.schema import items, outcomes, redrives
from redrive.store.letters.selection import Selection
from tests.rules.world import BAD, DAY, DOWN, MINUTE
from tests.support.api import COMPLETED, PAUSED, RUNNING, one_batch_of

MOST_TRIES = 4


class People:
    def __init__(self, world, seed):
        self.world, self.api, self.chance = world, world.api, random.Random(seed)
        self.stopped = {}
        """By task and letter: the tries that the letter had when a person stopped the task."""
        self.resumed_a_rule = False

    def letters(self):
        return {row.id: row for row in self.world.read(select(items))}

    def letters_of(self, task):
        number = ids.number_in(task)
        [(stored,)] = self.world.read(
            select(redrives.c.selection).where(redrives.c.number == number)
        )
        failed = select(outcomes.c.failure).where(outcomes.c.redrive == number)
        unmoved = and_(*Selection.from_json(stored).conditions())
        theirs = unmoved | (items.c.redrive == number) | items.c.failure.in_(failed)
        return self.world.read(select(items.c.id, items.c.rule_tries).where(theirs))

    def free(self, *, letter=None, task=None):
        self.stopped = {
            key: tries for key, tries in self.stopped.items() if key[0] != task and key[1] != letter
        }

    def bury(self):
        error, payload = self.chance.choice([DOWN, BAD]), self.chance.choice([b"poison", b"", b""])
        self.world.bury(self.chance.choice([2, 30]), error, payload=payload)

    def start(self):
        search = self.chance.choice([{}, {"error_contains": "gateway"}])
        with suppress(grpc.RpcError):  # One on this filter may be under way.
            self.api.start(
                filter={"queue": "q", **search},
                pace=one_batch_of(5),
                unguarded=self.chance.random() < 0.3,
            )

    def steer(self):
        for task in self.world.tasks():
            if task.state in (RUNNING, PAUSED) and self.chance.random() < 0.6:
                verb = self.chance.choice(["PauseRedrive", "Cancel", "ResumeRedrive"])
                with suppress(grpc.RpcError):  # It may have ended since.
                    self._steer(task, verb)

    def _steer(self, task, verb):
        after = getattr(self.api, verb)(id=task.id).task
        if verb == "ResumeRedrive":
            self.free(task=task.id)
            self.resumed_a_rule |= task.started_by.startswith("rule:")
        elif after.state != COMPLETED:
            self.stopped |= {(task.id, id): tries or 0 for id, tries in self.letters_of(task.id)}

    def send_one_back(self):
        for id in self.chance.sample(dead := self.api.dead_ids(), min(len(dead), 1)):
            self.free(letter=id)
            self.api.Retry(ids=[id])

    def work(self):
        self.world.is_down = self.chance.random() < 0.3
        deliveries = self.api.claim(self.chance.choice([3, 100]), lease=10 * MINUTE)
        now, by_people = self.letters(), self._tasks_of_people()
        for each in deliveries:
            if (mover := by_people.get(now[each.id].redrive)) and (
                mover,
                each.id,
            ) not in self.stopped:
                self.free(letter=each.id)
        if ends := [{"receipt": d.receipt, **self.world.outcome_of(d)} for d in deliveries]:
            self.api.Settle(settlements=ends)

    def _tasks_of_people(self):
        query = select(redrives.c.number, redrives.c.id).where(redrives.c.rule.is_(None))
        return dict(self.world.read(query))

    def change_rules(self):
        name, every = self.chance.choice("ab"), self.chance.choice([1, 2]) * MINUTE
        filter = self.chance.choice([{"all": True}, {"queue": "q", "error_contains": "a"}])
        self.world.put(name, filter=filter, every=every, max_tries=MOST_TRIES)

    def let_time_pass(self):
        self.world.skip(self.chance.choice([MINUTE / 30, 12 * MINUTE, 12 * MINUTE, 31 * DAY]))

    def tidy(self):
        self.chance.choice([self.world.tidy, self.world.delete_old_outcomes])()

    def check(self):
        now = {id: row.rule_tries or 0 for id, row in self.letters().items()}
        assert [key for key, tries in self.stopped.items() if now.get(key[1], 0) > tries] == []
        assert self.resumed_a_rule or max(now.values(), default=0) <= MOST_TRIES


@pytest.mark.full_size
@pytest.mark.parametrize("seed", range(10))
def test_no_letter_that_a_person_stopped_is_tried(world, seed):
    people = People(world, seed)
    people.bury()
    people.change_rules()
    weights = {people.work: 8, people.let_time_pass: 8, people.steer: 3, people.bury: 3}
    weights |= {people.tidy: 2, people.start: 1, people.send_one_back: 1, people.change_rules: 1}
    for step in people.chance.choices(list(weights), list(weights.values()), k=120):
        step()
        people.check()
    assert any(row.rule_tries for row in people.letters().values())

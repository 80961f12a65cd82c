"""A task made of the guard's pure parts, with workers whose answers come late and in lumps."""

import random
from collections import Counter, defaultdict, deque
from dataclasses import dataclass

from redrive.store.redrives.guard import verdicts
from redrive.store.redrives.guard.allowance import MAX_AWAITING, Allowance, queues_with_room
from redrive.store.redrives.guard.state import OTHER_CAUSES, QueueGuard, Tally, new_group
from redrive.store.redrives.guard.window import CANARY
from redrive.store.redrives.planning import SMALL_GROUPS_NAMED


@dataclass(eq=False)
class Letter:
    queue: str
    cause: str
    place: int
    failed_in_task: bool = False
    round: int = 0


def letters_of(sizes, seed=None):
    """`sizes` maps a queue and cause to a count. With a seed, they died in a random order."""
    pairs = [pair for pair, size in sizes.items() for _ in range(size)]
    if seed is not None:
        random.Random(seed).shuffle(pairs)
    return [Letter(*pair, place) for place, pair in enumerate(pairs)]


class Simulation:
    """`fails(letter, chance)` is the handler. A tick is one step and one round of answers."""

    def __init__(self, letters, fails, seed=0, absent=(), slow=None):
        self.chance, self.fails = random.Random(seed), fails
        self.absent, self.slow = set(absent), slow or {}
        self.lump = self.chance.choice([8, 100, 1000] if len(letters) <= 10_000 else [1000])
        self.round, self.ticks = 1, 0
        self.seen, self.recovered, self.failed_again = Counter(), [], []
        self.queues, self.groups, self.group_of = {}, defaultdict(list), {}
        self.to_move = defaultdict(deque)
        self.pending, self.in_hand, self.held = defaultdict(deque), [], defaultdict(list)
        self._plan(letters)

    def _plan(self, letters):
        by_cause, small = defaultdict(list), Counter()
        for letter in letters:
            by_cause[letter.queue, letter.cause].append(letter)
        by_group = defaultdict(list)
        for (queue, cause), members in sorted(by_cause.items(), key=lambda each: -len(each[1])):
            small[queue] += len(members) <= CANARY
            unnamed = len(members) <= CANARY and small[queue] > SMALL_GROUPS_NAMED
            by_group[queue, OTHER_CAUSES if unnamed else cause] += members
        for number, ((queue, cause), members) in enumerate(by_group.items()):
            group = new_group(number, queue, cause, len(members))
            self.queues.setdefault(queue, QueueGuard(queue, 0)).count_in(group)
            self.groups[queue].append(group)
            self.to_move[group, "unmoved"] = deque(sorted(members, key=lambda each: each.place))
            self.group_of |= dict.fromkeys(members, group)

    def run(self):
        """Until only held groups and absent workers are left."""
        while self.in_hand or self._attended():
            self.ticks += 1
            assert self.ticks < 20_000, "stalled: nothing may move, and nothing more will be heard"
            self._move()
            awaiting = [queue.awaiting for queue in self._attended()]
            assert sum(awaiting) <= MAX_AWAITING
            for name in self._work():
                self._judge(self.queues[name], self.groups[name])
        return self

    def resume(self):
        for queue in self.queues.values():
            self._hold(queue, self.groups[queue.queue])
        self.round += 1
        counts = Counter()
        for group, letters in self.held.items():
            while letters:
                letter = letters.pop(0)
                source = "to_retry" if letter.failed_in_task else "untried"
                self.to_move[group, source].append(letter)
            for failed, source in enumerate(("untried", "to_retry")):
                counts[group.number, bool(failed)] = len(self.to_move[group, source])
        for name, queue in self.queues.items():
            queue.resume(self.groups[name], counts, 0)
        self.seen.clear()
        return self.run()

    def seen_in(self, queue, cause=None):
        return sum(n for (q, c), n in self.seen.items() if q == queue and cause in (None, c))

    def _attended(self):
        return [q for q in self.queues.values() if q.is_active and q.queue not in self.absent]

    def _move(self):
        batch = 1000
        for queue, room in queues_with_room(list(self.queues.values()), self.absent):
            queue.served_at = self.ticks
            groups = self.groups[queue.queue]
            allowance = Allowance(queue, groups, min(room, batch))
            for group in sorted(groups, key=queue.is_flowing):
                for source in ("untried", "unmoved", "to_retry"):
                    waiting = self.to_move[group, source]
                    if count := min(allowance.room(group), len(waiting)):
                        allowance.take(group, count)
                        queue.record_move(group, source, count, 0)
                        batch -= count
                        for letter in (waiting.popleft() for _ in range(count)):
                            letter.round = self.round
                            self.pending[queue.queue].append(letter)

    def _work(self):
        for name, pending in self.pending.items():
            if name not in self.absent:
                for _ in range(min(len(pending), self.chance.randint(1, self.lump))):
                    letter = pending.popleft()
                    self.seen[name, letter.cause] += 1
                    delay = self.chance.randint(0, 2) + self.slow.get(letter.cause, 0)
                    self.in_hand.append((self.ticks + delay, letter))
        answers = defaultdict(Counter)
        for letter in (letter for due, letter in self.in_hand if due <= self.ticks):
            group, failed = self.group_of[letter], self.fails(letter, self.chance)
            letter.failed_in_task |= failed
            (self.held[group] if failed else self.recovered).append(letter)
            answers[group, letter.round][failed] += 1
        self.in_hand = [each for each in self.in_hand if each[0] > self.ticks]
        for (group, round), count in answers.items():
            passed, failed = count[False], count[True]
            errors = [("f", "Boom", failed)] if failed else []
            tally = Tally(round, passed, failed, errors=errors, recovered=passed, held=failed)
            self.queues[group.queue].hear(group, tally, self.round)
        return sorted({group.queue for group, _ in answers})

    def _judge(self, queue, groups):
        def may_yet_pass(judged):
            return sum(self.group_of[letter] in judged for _, letter in self.in_hand)

        failing = verdicts.failing_groups(queue, groups, may_yet_pass)
        queue.stop(failing)
        if verdicts.is_wholly_failing(queue):
            queue.stopped, failing = True, groups
        self._hold(queue, failing)
        for group in list(verdicts.groups_with_final_failures(queue, groups)):
            final = self.held.pop(group, [])
            self.failed_again += final
            queue.hear(group, Tally(held=-len(final), failed_again=len(final)), self.round)

    def _hold(self, queue, groups):
        if groups:
            pending, self.pending[queue.queue] = self.pending[queue.queue], deque()
            for letter in pending:
                if (group := self.group_of[letter]) in groups:
                    self.held[group].append(letter)
                    queue.hear(group, Tally(letter.round, recalled=1, held=1), self.round)
                else:
                    self.pending[queue.queue].append(letter)

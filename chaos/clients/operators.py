"""Operators who work at the same time, on the same letters, without talking to each other."""

import itertools
import time
from collections.abc import Callable
from functools import partial

from chaos.clients.caller import Caller
from chaos.clients.producer import KINDS
from chaos.plan import MAX_ATTEMPTS
from chaos.records import Answered, Asked, Failed, QueueRead, TaskRead
from redrive.client import DeadLetterFilter, Pace, Subscription, Task

_MOST_TASKS_AT_ONCE = 4
_ITEM_STATES = ("pending", "processing", "dead", "done", "forwarded", "discarded")


class Operator(Caller):
    def change(
        self, action: str, subjects: list[str], send: Callable[[str], Answered]
    ) -> Answered | Failed:
        """Sends once. The call's name is its reason, by which its audit rows are found."""
        call = self.new_call()
        self.journal.write(Asked(call, action, subjects))
        # A start carries a request id, so it alone is safe to repeat.
        how = self.insist if action == "redrive.start" else self.attempt
        if isinstance(answer := how(call, partial(send, call)), Answered):
            self.journal.write(answer)
        return answer

    def note(self, task: Task) -> Task:
        counts = (task.in_flight, task.recovered, task.forwarded, task.failed_again)
        reading = TaskRead(self.name, task.id, task.state, task.moved, task.remaining, *counts)
        self.journal.write(reading)
        return task

    def unfinished_tasks(self) -> list[Task]:
        tasks = self.client.redrives
        # Ending on "running" finds a task that was resumed between the two reads.
        found = self.read(lambda: [*tasks.list(state="paused"), *tasks.list(state="running")])
        return list({task.id: self.note(task) for task in found}.values())


class TaskOperator(Operator):
    """Starts redrives whose filters overlap, and pauses, resumes and cancels them."""

    def step(self) -> None:
        tasks = self.unfinished_tasks()
        for task in tasks:
            roll = self.chance.random()
            if roll < 0.05:
                self._steer("cancel", task)
            elif task.state == "paused":
                self._steer("resume", task)
            elif roll < 0.2:
                self._steer("pause", task)
        if len(tasks) < _MOST_TASKS_AT_ONCE:
            self.change("redrive.start", [], self._start)

    def wind_down(self) -> bool:
        """True once no task is left."""
        tasks = self.unfinished_tasks()
        for task in tasks:
            if task.state == "paused":
                self._steer("resume", task)
        return not tasks

    def _start(self, call: str) -> Answered:
        chance = self.plan.random_for(call)  # A repeat must ask for the same thing.
        queue = chance.choice(self.plan.queues)
        filters: list[DeadLetterFilter] = [
            {"all": True},
            {"queue": queue},
            {"kind": chance.choice(KINDS)},
            {"queue": queue, "kind": chance.choice(KINDS)},
        ]
        task = self.client.dead_letters.redrive(
            limit=chance.choice([None, chance.randint(20, 500)]),
            unguarded=chance.random() < 0.5,
            # Slow enough that letters die again while their task is still moving others.
            pace=Pace(batch_size=chance.choice([20, 50, 100]), batch_pause=0.2),
            request_id=call,
            reason=call,
            **chance.choice(filters),
        )
        return Answered(call, task=self.note(task).id, took_effect=not task.joined)

    def _steer(self, verb: str, task: Task) -> None:
        def send(call: str) -> Answered:
            after = self.note(getattr(task, verb)(reason=call))
            took_effect = {
                "cancel": after.state == "cancelled",
                "pause": after.pause_cause == "operator",
                "resume": True,
            }
            return Answered(call, task=task.id, took_effect=took_effect[verb])

        self.change(f"redrive.{verb}", [task.id], send)


class LetterOperator(Operator):
    """Retries, discards and restores the oldest letters, which redrives are after too."""

    def step(self) -> None:
        verb = self.chance.choice(["retry", "retry", "discard", "restore"])
        queue, letters = self.chance.choice(self.plan.queues), self.client.dead_letters
        if verb != "retry" and self.chance.random() < 0.3:
            name = self.chance.choice(["poison", "stubborn", "fragile"])
            self._change_letters(verb, [], queue=queue, name=name)
            return
        listing = partial(letters.list, queue=queue, discarded=verb == "restore", page_size=20)
        ids = self.read(lambda: [letter.id for letter in itertools.islice(listing(), 20)])
        if ids and verb == "retry":
            self.change("dead_letter.retry", ids, partial(self._retry, ids))
        elif ids:
            self._change_letters(verb, ids)

    def _retry(self, ids: list[str], call: str) -> Answered:
        results = self.client.dead_letters.retry_many(ids, reason=call)
        return Answered(call, retried=[result.id for result in results if result.retried])

    def _change_letters(self, verb: str, ids: list[str], **filter: str) -> None:
        method = getattr(self.client.dead_letters, verb)
        send = partial(method, ids) if ids else partial(method, **filter)
        self.change(f"dead_letter.{verb}", ids, lambda call: Answered(call, send(reason=call)))


class StreamOperator(Operator):
    """Sets up the queues and streams, and unblocks whatever blocks."""

    def set_up(self) -> None:
        for queue in self.plan.queues:
            update = partial(self._update_queue, queue)
            while isinstance(self.change("queue.update", [queue], update), Failed):
                pass
        streams = [
            Subscription(f"{source}-{reader}", source=source, queue=queue)
            for source in self.plan.sources
            for reader, queue in zip("ab", itertools.cycle(self.plan.queues))
        ]
        self.insist(self.new_call(), lambda: self.client.streams.subscribe_many(streams))

    def step(self) -> None:
        streams = self.client.streams
        if names := self.read(lambda: [stream.name for stream in streams.blocked()]):
            self.change(
                "stream.unblock",
                names,
                lambda call: Answered(call, streams.unblock(names, reason=call).count),
            )

    def wind_down(self) -> bool:
        """True once every stream has caught up."""
        self.step()
        return self.read(lambda: not any(stream.waiting for stream in self.client.streams.list()))

    def _update_queue(self, queue: str, call: str) -> Answered:
        self.client.queues.update(
            queue, max_attempts=MAX_ATTEMPTS, backoff_initial=0.02, backoff_max=0.1, reason=call
        )
        return Answered(call)


class Observer(Operator):
    """Only reads, and not through the others' connections."""

    def step(self) -> None:
        self.read_queues()
        newest = partial(self.client.redrives.list, page_size=10)
        for task in self.read(lambda: list(itertools.islice(newest(), 10))):
            self.note(task)

    def read_queues(self) -> bool:
        """True if no item is pending or being handled."""
        idle = True
        for name in self.plan.queues:
            asked_at = time.monotonic()
            found = self.read(partial(self.client.queues.get, name)).counts
            counts = {state: getattr(found, state) for state in _ITEM_STATES}
            self.journal.write(QueueRead(name, asked_at, counts))
            idle &= not found.pending and not found.processing
        return idle

    def read_everything(self) -> None:
        self.read_queues()
        for task in self.read(lambda: list(self.client.redrives.list())):
            self.note(task)

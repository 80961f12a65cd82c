"""Operators who work at the same time, on the same letters, without talking to each other."""

import itertools
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from chaos.clients.caller import Caller
from chaos.clients.producer import KINDS
from chaos.clients.ruled import RULED_KIND
from chaos.journal import Journal
from chaos.plan import MAX_ATTEMPTS, Plan
from chaos.records import (
    COUNTS,
    RULED,
    Answered,
    Asked,
    Discarded,
    Failed,
    Previewed,
    QueueRead,
    TaskRead,
    cause_and_receipt,
)
from redrive.client import DeadLetterFilter, Pace, Subscription, Task
from redrive.client.calls.batches import MAX_ENTRIES

_MOST_TASKS_AT_ONCE = 4
_LAST_RESUMES = 2
_READING_SECONDS = 0.1
"""The longest wait between a preview and its use, in which more letters die."""
_ITEM_STATES = ("pending", "processing", "dead", "done", "forwarded", "discarded")


def _by_people(tasks: Iterable[Task]) -> Iterator[Task]:
    return (task for task in tasks if not task.to_message().started_by.startswith("rule:"))


class Operator(Caller):
    def change(
        self, action: str, subjects: list[str], send: Callable[[str], Answered], call: str = ""
    ) -> Answered | Failed:
        """Sends once. The call's name is its reason, by which its audit rows are found."""
        call = call or self.new_call()
        self.journal.write(Asked(call, action, subjects))
        # A start carries a request id, so it alone is safe to repeat.
        how = self.repeat if action == "redrive.start" else self.attempt
        if isinstance(answer := how(call, partial(send, call)), Answered):
            self.journal.write(answer)
        return answer

    def preview(self, call: str, limit: int | None, filter: DeadLetterFilter) -> str:
        """Returns the token for the change named `call`."""
        shown = self.read(lambda: self.client.dead_letters.preview(limit=limit, **filter))
        causes: Counter[str] = Counter()
        for group in shown.groups:
            cause, _ = cause_and_receipt(group.sample_error.type, group.sample_error.message)
            causes[cause] += group.count
        self.journal.write(Previewed(call, shown.count, causes))
        time.sleep(self.chance.uniform(0, _READING_SECONDS))
        return shown.preview_token

    def note(self, task: Task) -> Task:
        message = task.to_message()
        reading = TaskRead(
            self.name,
            task.id,
            task.state,
            **{name: getattr(message, name) for name in (*COUNTS, "taken_back", "group_count")},
            groups=[(g.queue, {name: getattr(g, name) for name in COUNTS}) for g in message.groups],
        )
        self.journal.write(reading)
        return task

    def unfinished_tasks(self) -> list[Task]:
        tasks = self.client.redrives
        # Between two reads the guard may pause a task, or a late call may resume one.
        found = self.read(
            lambda: [
                *tasks.list(state="paused"),
                *tasks.list(state="running"),
                *tasks.list(state="paused"),
            ]
        )
        return list({task.id: self.note(task) for task in _by_people(found)}.values())


class TaskOperator(Operator):
    """Starts redrives whose filters overlap, and pauses, resumes and cancels them."""

    def __init__(self, name: str, plan: Plan, journal: Journal) -> None:
        super().__init__(name, plan, journal)
        self._incident_task = ""
        self._left_to_the_guard = True
        """Until the guard pauses that task, so that no resume blurs its first canaries."""
        self._last_resumes: Counter[str] = Counter()

    @property
    def has_met_the_incident(self) -> bool:
        return bool(self._incident_task)

    def step(self) -> None:
        tasks = self.unfinished_tasks()
        for task in tasks:
            if task.id == self._incident_task and self._left_to_the_guard:
                self._left_to_the_guard = task.state == "running"
                continue
            roll = self.chance.random()
            if roll < (0.3 if task.pause_cause == "failing" else 0.05):
                self._steer("cancel", task)
            elif task.state == "paused":
                self._steer("resume", task)
            elif roll < (0.4 if task.in_flight > task.to_message().held else 0.15):
                self._steer("pause", task)
        if len(tasks) < _MOST_TASKS_AT_ONCE:
            self._start()

    def wind_down(self) -> bool:
        """True once no task is left."""
        tasks = self.unfinished_tasks()
        for task in tasks:
            if task.state == "paused":
                # Some causes are never mended, so the guard would pause their task for ever.
                self._last_resumes[task.id] += task.pause_cause == "failing"
                hopeless = self._last_resumes[task.id] > _LAST_RESUMES
                self._steer("cancel" if hopeless else "resume", task)
        return not tasks

    def _start(self) -> None:
        call, chance = self.new_call(), self.chance
        queue = chance.choice(self.plan.queues)
        filters: list[DeadLetterFilter] = [
            {"queue": queue},
            {"kind": chance.choice([kind for kind in KINDS if kind != RULED_KIND])},
            {"queue": queue, "kind": chance.choice(KINDS)},
        ]
        filter, limit = chance.choice(filters), chance.choice([None, chance.randint(20, 500)])
        unguarded, pause_at_once = chance.random() < 0.3, chance.random() < 0.3
        if not self._incident_task:  # Every run meets the whole incident with the guard on.
            filter, limit, unguarded, pause_at_once = {"all": True}, None, False, False
        start: Callable[..., Task]
        if chance.random() < 0.5:
            start = partial(self.client.redrives.start, self.preview(call, limit, filter))
        else:
            start = partial(self.client.dead_letters.redrive, limit=limit, **filter)
        # Slow enough that letters die again while their task is still moving others.
        pace = Pace(batch_size=chance.choice([20, 50, 100]), batch_pause=0.2)
        started: list[Task] = []

        def send(call: str) -> Answered:
            task = self.note(start(unguarded=unguarded, pace=pace, request_id=call, reason=call))
            started.append(task)
            if not self._incident_task and (task.moved or task.remaining):
                self._incident_task = task.id
            return Answered(call, task=task.id, took_effect=not task.joined)

        self.change("redrive.start", [], send, call)
        if started and pause_at_once:
            time.sleep(chance.uniform(0, 0.1))  # Aims at the moment when its canary is out.
            self._steer("pause", started[0])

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
        verb = self.chance.choice(["retry", "retry", "discard", "restore", "preview"])
        queue, letters = self.chance.choice(self.plan.queues), self.client.dead_letters
        if verb == "preview":
            self._discard_previewed({"queue": queue, "kind": self.chance.choice(KINDS)})
            return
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

    def _discard_previewed(self, filter: DeadLetterFilter) -> None:
        """Nobody else discards, so two lists tell which letters the token took."""
        call, letters = self.new_call(), self.client.dead_letters
        discarded: DeadLetterFilter = {**filter, "discarded": True}

        def listed() -> set[str]:
            return self.read(lambda: {letter.id for letter in letters.list(**discarded)})

        before = listed()
        token = self.preview(call, self.chance.choice([None, self.chance.randint(5, 50)]), filter)
        send = partial(letters.discard_previewed, token, reason=call)
        self.change("dead_letter.discard", [], lambda _: Answered(call, send()), call)
        ids = sorted(listed() - before)
        self.journal.write(Discarded(call, ids))
        if ids:  # Or the redrives would be left with too little to do.
            self._change_letters("restore", ids[:MAX_ENTRIES])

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
        self.repeat(self.new_call(), lambda: self.client.streams.subscribe_many(streams))

    def step(self) -> None:
        streams = self.client.streams
        if names := self.read(
            lambda: [each.name for each in streams.blocked() if each.queue != RULED]
        ):
            self.change(
                "stream.unblock",
                names,
                lambda call: Answered(call, streams.unblock(names, reason=call).count),
            )

    def wind_down(self) -> bool:
        """True once every stream has caught up."""
        self.step()
        streams = self.read(lambda: list(self.client.streams.list()))
        return not any(stream.waiting for stream in streams if stream.queue != RULED)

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
        for task in self.read(lambda: list(itertools.islice(_by_people(newest()), 10))):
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

    def read_everything(self) -> bool:
        """True if every moved letter has its result. A cancelled task's can take a moment."""
        listed = self.read(lambda: list(self.client.redrives.list()))
        tasks = list(map(self.note, _by_people(listed)))
        self.read_queues()
        return not any(task.in_flight for task in tasks)

"""Everything that can happen to dead letters, at random, with death numbers far apart."""

from contextlib import suppress

from sqlalchemy import select, text, update

from redrive.store import retention
from redrive.store.callers import Caller
from redrive.store.counts import blocks, finished, recounting
from redrive.store.db.schema import installation, items, redrives
from redrive.store.errors import AlreadyExists, FailedPrecondition
from redrive.store.items.deliveries import Done, Forwarded, Released
from redrive.store.letters import discarding, erasing, lost, retry
from redrive.store.letters.changing import LetterChoice
from redrive.store.letters.filters import DeadLetterFilter
from redrive.store.letters.previews import LetterRequest
from redrive.store.queues.retry_policy import Failed
from redrive.store.redrives import lifecycle, runner
from redrive.store.redrives.pace import Pace
from redrive.store.values import DAY, HOUR, SECOND, Content, Error, ItemState, Kind
from redrive.store.work import claims, reports, settlement

CALLER = Caller("test")
QUEUES = ("a", "b")
CAUSES = ("red", "green", "blue")


def skip_numbers(database, count):
    """As live traffic does."""

    def skip(tx):
        if tx.connection.dialect.name == "sqlite":
            taken = installation.c.numbers_taken
            tx.execute(update(installation).values(numbers_taken=taken + count))
        else:
            tx.execute(
                text(f"SELECT setval('redrive_numbers', nextval('redrive_numbers') + {count})")
            )

    database.run(skip, write=True)


def count_all(database):
    while recounting.step(database):
        pass


class History:
    def __init__(self, database, random):
        self.database, self.random = database, random
        self.held = []
        for queue in QUEUES:
            self.report(queue)

    def happen(self):
        often = (self.report, self.skip, self.step, self.claim, self.settle, self.count)
        seldom = (self.start, self.steer, self.change, self.change, self.die_again, self.age)
        self.random.choice(often * 2 + seldom)()

    def now(self):
        return self.database.run(lambda tx: tx.now, write=False)

    def filter(self):
        pick, now = self.random.choice, self.now()
        moments = sorted(self.column(items.c.failed_at, items.c.failed_at > 0))
        after, before = sorted(self.random.choices([*moments, now], k=2))
        fields = {
            "queue": pick(QUEUES),
            "kind": pick(list(Kind)),
            "fingerprint": pick(CAUSES),
            "failed_after": after,
            "failed_before": before + 1,
            "failed_within": pick([HOUR, DAY]),
        }
        chosen = {name: value for name, value in fields.items() if self.random.random() < 0.25}
        return DeadLetterFilter(**chosen, all=True)

    def column(self, column, *where):
        query = select(column).where(*where)
        return self.database.run(lambda tx: tx.execute(query).scalars().all(), write=False)

    def ids(self):
        every = sorted(self.column(items.c.id), key=lambda id: int(id.partition("-")[0], 16))
        return self.random.sample(every, min(len(every), self.random.randint(1, 15)))

    def report(self, queue=None):
        pick, now = self.random.choice, self.now()
        age = pick([0, HOUR, 400 * DAY])
        letters = [
            reports.ReportedLetter(
                Content(),
                Error("Boom"),
                pick(list(Kind)),
                now - self.random.randint(0, age),
                pick(CAUSES),
                discarded=self.random.random() < 0.05,
                **({"stream": "s", "position": 1} if self.random.random() < 0.1 else {}),
            )
            for _ in range(self.random.randint(1, 40))
        ]
        reports.report(self.database, CALLER, queue or pick(QUEUES), letters)

    def skip(self):
        size = blocks.SIZE * blocks.PARTS ** self.random.choice([0, 0, 0, 1, 2])
        skip_numbers(self.database, self.random.randint(1, size))

    def count(self):
        count_all(self.database)
        finished.add_up(self.database)

    def start(self):
        pick = self.random.choice
        wanted = LetterRequest(
            self.filter(), pick([None, 30]), pick([True, False]), to_queue=pick([None, None, "b"])
        )
        with suppress(AlreadyExists):
            request = lifecycle.StartRequest(wanted, unguarded=pick([True, False, False]))
            lifecycle.start(self.database, CALLER, request)

    def step(self):
        for task in sorted(runner.with_work_left(self.database)):
            runner.step(self.database, task, Pace(10, 0))

    def steer(self):
        if tasks := sorted(self.column(redrives.c.id)):
            steer = self.random.choice([lifecycle.pause, lifecycle.resume, lifecycle.cancel])
            with suppress(FailedPrecondition):
                steer(self.database, CALLER, self.random.choice(tasks), "")

    def claim(self):
        request = claims.ClaimRequest(self.random.choice(QUEUES), 15, HOUR)
        self.held += claims.claim(self.database, CALLER, request).deliveries

    def settle(self):
        outcomes = [Done(), Forwarded(), Released(), Failed(Error("Again"), non_retryable=True)]
        settled = [(each.receipt, self.random.choice(outcomes)) for each in self.held]
        settlement.settle(self.database, CALLER, settled)
        self.held = []

    def change(self):
        database, ids = self.database, self.ids()
        self.random.choice(
            [
                lambda: retry.retry(database, CALLER, ids),
                lambda: discarding.discard(database, CALLER, LetterChoice(ids), ""),
                lambda: discarding.restore(database, CALLER, LetterChoice(ids), ""),
                lambda: erasing.erase(database, CALLER, LetterChoice(ids), "", dry_run=False),
                lambda: lost.mark(database, CALLER, ids, "", as_of=None),
                lambda: settlement.confirm(database, CALLER, "a", ids),
            ]
        )()

    def die_again(self):
        letters = [reports.ReportedLetter(Content(), Error("Back"), id=id) for id in self.ids()]
        reports.report(self.database, CALLER, self.random.choice(QUEUES), letters)

    def age(self):
        self.database.clock_offset += self.random.choice([5 * SECOND, HOUR // 3])
        brief = retention.Retention(finished=SECOND, discarded=SECOND)
        state = self.random.choice([ItemState.DONE, ItemState.DISCARDED, ItemState.ERASED])
        retention.delete_batch(self.database, brief, self.random.choice(QUEUES), state)

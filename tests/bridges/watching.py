"""Ways to wait for what a bridge does to the Redrive queue "q"."""

import re
import threading
from datetime import timedelta

from redrive.client import NotFoundError
from redrive.v1.queues_pb2 import Queue
from tests.support.waiting import eventually

WATCH = timedelta(seconds=100)
# Well short of the ten minutes after which a task pauses for want of results.
PAST_THE_WATCH = timedelta(minutes=2)


def _counts(client):
    try:
        return client.queues.get("q").counts
    except NotFoundError:
        return Queue().counts


def count(client, state):
    return getattr(_counts(client), state)


def reaches(client, timeout=30, **wanted):
    def reached():
        counts = _counts(client)
        return all(getattr(counts, state) == number for state, number in wanted.items())

    eventually(reached, timeout)


def dead_letters(client, expected):
    """Whole letters, oldest first, once there are that many."""
    reaches(client, dead=expected)
    return list(client.dead_letters.export(queue="q"))


def redrive_all(client):
    return client.dead_letters.redrive(queue="q", unguarded=True)


def bodies(number):
    return [b"order %d" % each for each in range(number)]


def observed(client, rounds=4, such_that=bool, unless=lambda: False):
    """Waits for the bridge that shares this client to report that often. Returns what it said."""
    real, seen, enough = client.observe_broker, [], threading.Event()

    def observe(queue, observations=(), **options):
        answer = real(queue, observations, **options)
        seen.extend(filter(such_that, observations))
        if len(seen) >= rounds:
            enough.set()
        return answer

    client.observe_broker = observe
    try:
        eventually(lambda: enough.wait(0.1) or unless())
    finally:
        client.observe_broker = real
    return seen


def watches_start(client):
    now = client.observe_broker("q").now.ToDatetime()
    observed(client, 1, lambda each: each.consumed_through.ToDatetime() >= now)


def says(task, words):
    def details():
        return " ".join(group.detail for group in task.refresh().to_message().groups)

    eventually(lambda: words in details())


def finishes(server, client, condition, timeout=30):
    """Lets watch after watch run out, until the condition holds."""

    def a_watch_later():
        observed(client, 3, unless=condition)
        if condition():
            return True
        counts = _counts(client)
        if counts.due or counts.processing:
            return False  # Jumps would add up to a silence, and the task would pause.
        server.advance(PAST_THE_WATCH)
        return False

    eventually(a_watch_later, timeout)


def watch_lasts(server, task, seconds):
    """The one forwarded letter of the task is watched for about that long."""
    server.advance(timedelta(seconds=seconds * 0.9))
    assert task.refresh().in_flight == 1
    server.advance(timedelta(seconds=seconds * 0.1))
    eventually(lambda: task.refresh().forwarded == 1)


def bodies_in(letters):
    return sorted(re.search(rb"order \d+", letter.payload)[0] for letter in letters)


def drained(site):
    eventually(lambda: site.unread() == 0)


def canary_of(client, letters):
    reaches(client, 300, dead=letters)
    task = client.dead_letters.redrive(queue="q")
    reaches(client, forwarded=20)
    return task


def stays_at_the_canary(server, client, task):
    for _ in range(2):
        server.advance(PAST_THE_WATCH)
        observed(client)
    task = task.refresh()
    assert (task.moved, task.forwarded, count(client, "forwarded")) == (20, 0, 20)

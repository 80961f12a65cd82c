"""Ways to wait for what a bridge does to the Redrive queue "q"."""

from datetime import timedelta

from redrive.client import NotFoundError
from tests.support.waiting import eventually


def count(client, state):
    try:
        return getattr(client.queues.get("q").counts, state)
    except NotFoundError:
        return 0


def reaches(client, timeout=30, **counts):
    eventually(lambda: all(count(client, state) == n for state, n in counts.items()), timeout)


def dead_letters(client, expected):
    """Whole letters, oldest first, once there are that many."""
    reaches(client, dead=expected)
    return [client.dead_letters.get(each.id) for each in client.dead_letters.list(queue="q")]


def redrive_all(client):
    return client.dead_letters.redrive(queue="q", unguarded=True)


def bodies(number):
    return [b"order %d" % each for each in range(number)]


def watch_lasts(server, task, seconds):
    """The one forwarded letter of the task is watched for about that long."""
    server.advance(timedelta(seconds=seconds * 0.9))
    assert task.refresh().in_flight == 1
    server.advance(timedelta(seconds=seconds * 0.1))
    eventually(lambda: task.refresh().forwarded == 1)

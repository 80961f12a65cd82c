"""What the conformance suite needs of a broker.

To run it on a new bridge, subclass `Site` in a file here that is named `*_site.py`.
"""

from importlib import import_module
from pathlib import Path

HEADERS = {"tenant": "acme"}


class Site:
    """A work queue, the source that its failures go to, a producer and a consumer.

    It is a context manager that makes queues of its own and removes them. A body is a few words
    of ASCII, which must appear as they are somewhere in its letter's payload.
    """

    kinds = ()
    """The sorts of queue to test. Each name is unique among all sites."""
    variants = ()
    """More sorts. They are tested under `full_size`, and where a test names them in `also_on`."""
    full_size = 10_000
    """How many messages a large incident has."""

    has_unique_ids = False
    """A message that is taken twice makes one letter."""
    drops_resends = False
    """The broker drops the second copy of a letter that is sent twice."""
    confirms = False
    """`take` confirms, so that a letter counts as recovered."""
    sees_consumers = True
    """The broker shows when nobody is consuming."""
    takes_plain_messages = True
    """Any body and headers can be put in the source, and sent to the work queue."""

    work: str
    """As `--to` takes it."""
    source: str
    """As `--from` takes it."""

    def __init__(self, kind, shared):
        """`shared(start)` enters the context manager `start()` once for the whole session."""
        raise NotImplementedError

    def broker(self, *sources):
        """The adapter, for these sources or else for its own."""
        raise NotImplementedError

    def arguments(self):
        """What follows `redrive bridge`, but for --queue. Letters go back to where they failed."""
        raise NotImplementedError

    def put(self, body, headers, queue):
        """Publishes to `work` or `source`. Headers are text."""
        raise NotImplementedError

    def take(self, number):
        """Handles the next messages of the work queue. Returns each one's body and headers."""
        raise NotImplementedError

    def fail(self, number):
        """Fails the next messages of the work queue, so that they go to the source."""
        raise NotImplementedError

    def waiting(self):
        """How many messages the work queue's consumer has yet to take."""
        raise NotImplementedError

    def unread(self):
        """How many messages the source would give a new bridge, if the others had gone."""
        raise NotImplementedError

    def refused(self):
        """How many messages have been set aside."""
        raise NotImplementedError

    def go_down(self):
        """Cuts the bridge off from the broker. The site's own calls must still work."""
        self.proxy.go_down()

    def come_back(self):
        self.proxy.come_back()

    def forget_dead_bridges(self):
        """Skips any time that the broker would wait for a bridge that was killed."""

    def kill_oversize(self):
        """Puts a message in the source that Redrive will refuse."""
        self.put(b"x" * (1024 * 1024 + 1), {}, self.source)

    def produce(self, bodies, headers=HEADERS):
        for body in bodies:
            self.put(body, headers, self.work)

    def kill(self, bodies, headers=HEADERS):
        self.produce(bodies, headers)
        self.fail(len(bodies))

    def consume(self, number, headers=HEADERS):
        """The bodies of redriven messages, which must have a stamp and their producer's headers."""
        taken = self.take(number) if number else []
        for _, arrived in taken:
            assert arrived["redrive-stamp"] and headers.items() <= arrived.items()
        return [body for body, _ in taken]


def all_sites():
    for path in sorted(Path(__file__).parent.glob("*_site.py")):
        import_module(f"tests.bridges.{path.stem}")
    return Site.__subclasses__()

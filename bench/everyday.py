"""Enqueue, Report and live work, beside the last release's server. Both get today's client."""

import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median

from bench import harness
from bench.harness import CAUSES, PAYLOAD, QUEUE, seconds_for, show
from redrive.client import Client, Letter
from tests.support.databases import empty_database
from tests.upgrade import release

LETTERS = [Letter(PAYLOAD, f"cause {chr(97 + n % CAUSES)}: order {n} failed") for n in range(1000)]
CALLS: dict[str, tuple[int, Callable[[Client], object]]] = {
    "Enqueue of 1": (500, lambda client: client.enqueue("idle", PAYLOAD)),
    "Enqueue of 1,000": (30, lambda client: client.enqueue_many("idle", [PAYLOAD] * 1000)),
    "Report of 1": (500, lambda client: client.report("dead", LETTERS[:1])),
    "Report of 1,000": (30, lambda client: client.report("dead", LETTERS)),
}
LIVE_ITEMS, LIVE_SECONDS_APART = 300, 0.025


@contextmanager
def both_servers(backend: str) -> Iterator[list[tuple[str, str]]]:
    """The address and token of the release's, and of today's."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        old_url, new_url = (stack.enter_context(empty_database(backend)) for _ in range(2))
        old = stack.enter_context(release.serving(release.unpack(folder), folder, old_url))
        new = stack.enter_context(harness.serving(new_url)).process
        yield [
            (old.address, (folder / "admin.token").read_text().strip()),
            (new.address, new.token),
        ]


def live_delays(servers: list[tuple[str, str]], clients: list[Client]) -> list[list[float]]:
    with ExitStack() as stack:
        stops = [stack.enter_context(harness.in_process(harness.run_worker, *s)) for s in servers]
        for client in clients * LIVE_ITEMS:
            client.enqueue(QUEUE, PAYLOAD, name=repr(time.monotonic()))
            time.sleep(LIVE_SECONDS_APART)
        delays = [stop()[1] for stop in stops]
    assert all(len(each) == LIVE_ITEMS for each in delays)
    return delays


def _show(label: str, old: list[float], new: list[float]) -> None:
    before, now = median(old) * 1000, median(new) * 1000
    show(label, f"{before:.2f} ms; {now:.2f} ms; {now / before:.2f}x")


def run(runs: int) -> None:
    for backend in harness.BACKENDS:
        with both_servers(backend) as servers, ExitStack() as stack:
            clients = [stack.enter_context(Client(at, token=token)) for at, token in servers]
            _show(f"{backend}: from Enqueue to the handler", *live_delays(servers, clients))
            for name, (times, call) in CALLS.items():
                # In turns, so that a slow spell of the machine falls on both.
                pairs = [
                    [seconds_for(lambda c=client, call=call: call(c)) for client in clients]
                    for _ in range(times * runs)
                ]
                _show(f"{backend}: {name}", *map(list, zip(*pairs, strict=True)))

"""A small shop with four faults in its queues and one in its ledger, on a throwaway server."""

import json
import random
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import timedelta

from redrive.client import Client, Delivery, Item, NonRetryableError, Worker
from redrive.server.testing import ThrowawayServer
from redrive.v1.rules_pb2 import PROBE_RESULT_FAILED, Rule

_STEP = timedelta(minutes=10)
# The work that arrived in each ten minutes of the last 160, and ran into a fault.
_CHARGES = [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 30, 90, 170, 240, 260, 250]
_RECEIPTS = [9, 12, 10, 14, 11, 9, 13, 12, 10, 15, 11, 12, 9, 13, 11, 12]
_RESTOCKS = [0, 0, 0, 0, 6, 21, 12, 3, 0, 0, 0, 0, 0, 0, 0, 0]
_LEDGER_BLOCKS_AT_STEP = 13
_SECONDS_PER_CALL = 0.02
_POLL_SECONDS = 0.1
_PATIENCE_SECONDS = 60


class Shop:
    """Its handlers fail until `fixed` is set, and the card gateway while `outage` exists."""

    def __init__(self, server: ThrowawayServer, client: Client) -> None:
        self.server = server
        self.client = client
        self.fixed = threading.Event()
        # A file, so that a person who is practising can end the outage from another terminal.
        self.outage = server.settings.home / "gateway-outage"
        self.handlers: dict[str, Callable[[Delivery], None]] = {
            "payments": self.charge,
            "emails": self.send_receipt,
            "inventory": self.restock,
            "ledger": self.book,
        }

    def charge(self, delivery: Delivery) -> None:
        timeout = TimeoutError(f"card gateway gave no answer in {random.randint(30, 34)}s")
        if delivery.json()["order"] % 4 == 0:
            self._call(PermissionError("the wallet provider's API key has expired"))
        elif self.outage.exists():
            raise timeout
        else:
            self._call(timeout)

    def send_receipt(self, delivery: Delivery) -> None:
        self._call(NonRetryableError(f"no receipt template for order {delivery.json()['order']}"))

    def restock(self, delivery: Delivery) -> None:
        self._call(ConnectionError("warehouse database refused the connection"))

    def book(self, delivery: Delivery) -> None:
        if delivery.json()["currency"] == "CHF":
            self._call(NonRetryableError("no exchange rate for CHF"))

    def fix_all_but_the_gateway(self) -> None:
        self.outage.touch()
        self.fixed.set()

    def lose_the_gateway(self) -> None:
        """Returns once the rule's first probe has failed.

        `drain` does not wait for a rule, so the clock jumps just once for each probe, when the
        rule has nothing to do but wait for it.
        """
        _wait_until(lambda: self._rule().detail == "Nothing matches.", "the rule's first look")
        self.outage.touch()
        orders = (json.dumps({"order": number}) for number in range(80_001, 80_600, 2))
        self.client.enqueue_many("payments", [Item(each, kind="effect") for each in orders])
        self.server.drain()
        self.server.advance(self._rule().every.ToTimedelta())
        _wait_until(lambda: self._rule().last_probe == PROBE_RESULT_FAILED, "a failed probe")

    def regain_the_gateway(self) -> None:
        """Returns once the rule's redrive has ended."""
        self.outage.unlink()
        # The failed probe doubled the wait.
        self.server.advance(2 * self._rule().every.ToTimedelta())
        _wait_until(self.is_recovered, "the rule's recovery")
        self.server.drain()  # A redrive completes a moment after its last letter.

    def is_recovered(self) -> bool:
        counts = [queue.counts for queue in self.client.queues.list()]
        busy = any(c.dead or c.pending or c.processing for c in counts)
        return not busy and not any(stream.waiting for stream in self.client.streams.list())

    def live_through_the_afternoon(self) -> None:
        """Turns the server's clock back, and plays the hours forward in a few seconds."""
        self.server.advance(-_STEP * len(_CHARGES))
        for queue in self.handlers:
            self.client.queues.update(queue, max_attempts=2)
        self.client.streams.subscribe("ledger-eu", source="sales-eu", queue="ledger")
        orders = (json.dumps({"order": number}) for number in range(70_001, 80_000))
        for step, counts in enumerate(zip(_CHARGES, _RECEIPTS, _RESTOCKS, strict=True)):
            self.server.advance(_STEP / 2)
            charges, receipts, restocks = ([next(orders) for _ in range(n)] for n in counts)
            self.client.enqueue_many("payments", [Item(each, kind="effect") for each in charges])
            self.client.enqueue_many("emails", [Item(each, kind="broadcast") for each in receipts])
            self.client.enqueue_many("inventory", restocks)
            currency = "CHF" if step == _LEDGER_BLOCKS_AT_STEP else "EUR"
            self.client.append("sales-eu", [json.dumps({"currency": currency})] * 4)
            self.server.drain()
            self.server.advance(_STEP / 2)

    def _rule(self) -> Rule:
        return next(self.client.rules.list())

    def _call(self, fault: Exception) -> None:
        if not self.fixed.is_set():
            raise fault
        time.sleep(_SECONDS_PER_CALL)


def _wait_until(condition: Callable[[], bool], what: str) -> None:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not condition():
        if time.monotonic() >= deadline:
            raise TimeoutError(f"waited {_PATIENCE_SECONDS} s for {what}")
        time.sleep(_POLL_SECONDS)


@contextmanager
def shop_in_trouble(http_listen: str | None = None) -> Iterator[Shop]:
    with (
        ThrowawayServer(http_listen=http_listen) as server,
        Client(server.address, token=server.token) as client,
        ThreadPoolExecutor() as threads,
    ):
        shop = Shop(server, client)
        # A lease that ran out on a stalled machine would add a cause to the story.
        lease = timedelta(hours=1)
        workers = [Worker(client, *each, lease=lease) for each in shop.handlers.items()]
        try:
            for worker in workers:
                threads.submit(worker.run)
            shop.live_through_the_afternoon()
            yield shop
        finally:
            for worker in workers:
                worker.stop()

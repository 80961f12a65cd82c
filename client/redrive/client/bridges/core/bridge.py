"""Runs both directions and the observer, each on a thread and a broker connection of its own."""

import threading
import time
from collections.abc import Callable
from datetime import timedelta

from redrive.client import Client
from redrive.client.bridges.broker import BASE_WATCH, Broker, log
from redrive.client.bridges.core.inbound import Inbound
from redrive.client.bridges.core.observer import Observer
from redrive.client.bridges.core.outages import Stopped
from redrive.client.bridges.core.outbound import Outbound
from redrive.client.bridges.core.returns import Returns
from redrive.client.values.fields import Kind

# A broker that is short of memory or disk can withhold a confirmation indefinitely.
_STOP_GRACE = 20.0


class Bridge:
    def __init__(
        self,
        client: Client,
        broker: Broker,
        queue: str,
        *,
        kind: Kind | None = None,
        watch_for: timedelta | None = None,
        trust_watch: bool = False,
        lease: float = 30,
        poll: float = 2,
    ) -> None:
        """Joins one dead-letter queue to one Redrive queue.

        Args:
            kind: The kind of its letters. By default a new one is a message; a return is any kind.
            watch_for: How long a return counts against its redrive. By default the broker says.
            trust_watch: Run each watch by the clock from the send, with no evidence.
            lease: Seconds for which claimed letters stay held if the bridge dies.
            poll: Seconds that each wait for work lasts, and so how soon a stop is noticed.
        """
        self._stopping = threading.Event()
        returns, forwarded = Returns(), threading.Event()
        self._inbound = Inbound(client, broker, queue, kind, poll, returns, self._stopping)
        self._outbound = Outbound(
            client, broker, queue, watch_for, trust_watch, lease, poll, forwarded, self._stopping
        )
        watch = BASE_WATCH if watch_for is None else watch_for
        self._observer = Observer(
            client, broker, queue, watch, trust_watch, poll / 2, returns, forwarded, self._stopping
        )
        self._errors: list[Exception] = []

    def run(self) -> None:
        """Returns after `stop`. Raises an error that retrying cannot fix, such as a bad token."""
        threads = [
            threading.Thread(target=self._work, args=(work,), name=name, daemon=True)
            for name, work in (
                ("redrive-bridge-in", self._inbound.run),
                ("redrive-bridge-out", self._outbound.run),
                ("redrive-bridge-observer", self._observer.run),
            )
        ]
        for thread in threads:
            thread.start()
        self._stopping.wait()
        deadline = time.monotonic() + _STOP_GRACE
        for thread in threads:
            thread.join(max(deadline - time.monotonic(), 0))
        if self._errors:
            raise self._errors[0]
        if any(thread.is_alive() for thread in threads):
            log.warning("stopped without an answer for the work in hand; it will be done again")
        else:
            log.info("stopped")

    def stop(self) -> None:
        """Finishes the exchange under way, and gives back the rest."""
        self._stopping.set()

    def _work(self, job: Callable[[], None]) -> None:
        try:
            job()
        except Stopped:
            pass
        except Exception as error:
            self._errors.append(error)
        finally:
            self._stopping.set()

"""Runs both directions and the observer, each on a thread and a broker connection of its own."""

import threading
import time
from collections.abc import Callable

from redrive.client import Client
from redrive.client.bridges.broker import Broker, log
from redrive.client.bridges.core.inbound import Inbound
from redrive.client.bridges.core.observer import Observer
from redrive.client.bridges.core.outages import Stopped
from redrive.client.bridges.core.outbound import Outbound
from redrive.client.bridges.core.returns import Returns
from redrive.client.bridges.core.routing import Routing
from redrive.client.bridges.core.settings import Settings
from redrive.client.bridges.core.status import Status

# A broker that is short of memory or disk can withhold a confirmation indefinitely.
_STOP_GRACE = 20.0


class Bridge:
    def __init__(self, client: Client, broker: Broker, settings: Settings) -> None:
        """Joins the broker's sources to one Redrive queue. Raises ValueError for a bad `to`."""
        self._stopping = stopping = threading.Event()
        routing = Routing(broker, settings.to, settings.to_original)
        returns = {source: Returns() for source in broker.sources}
        forwarded = threading.Event()
        self.status = status = Status(list(returns))
        self._jobs = {
            f"in-{source}": Inbound(
                client, broker, source, settings, routing, read, status, stopping
            ).run
            for source, read in returns.items()
        } | {
            "out": Outbound(client, broker, settings, routing, forwarded, status, stopping).run,
            "observer": Observer(
                client, broker, settings, list(returns.values()), forwarded, stopping
            ).run,
        }
        self._errors: list[Exception] = []

    def run(self) -> None:
        """Returns after `stop`. Raises an error that retrying cannot fix, such as a bad token."""
        threads = [
            threading.Thread(
                target=self._work, args=(job,), name=f"redrive-bridge-{name}", daemon=True
            )
            for name, job in self._jobs.items()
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

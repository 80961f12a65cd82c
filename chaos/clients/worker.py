"""A real Worker in a process of its own: `python -m chaos.clients.worker FOLDER QUEUE`."""

import os
import random
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest import mock

import grpc

from chaos.journal import Journal
from chaos.plan import HANDLER_TIMEOUT, HANG_SECONDS, MENDED, Plan, hang_order
from chaos.records import (
    TIMEOUT,
    Claimed,
    Failed,
    Handled,
    Settled,
    TimedOut,
    Verdict,
    digest,
    error_message,
)
from redrive.client import Client, Delivery, NonRetryableError, RetryableError, Worker
from redrive.client.calls.status import typed_error

# Failing slowly keeps moved letters waiting, so that a pause has something to hold.
_OUTAGE_SECONDS = 0.03


def verdict_on(delivery: Delivery, chance: random.Random, folder: Path) -> Verdict:
    match delivery.name:
        case "flaky" if delivery.attempt == 1:
            return "retry"
        case "stubborn":
            return "retry"
        case "outage" if not (folder / MENDED).exists():
            time.sleep(_OUTAGE_SECONDS)
            return "retry"
        case "fragile" if chance.random() < 0.5:
            return "fatal"
        case "poison":
            return "fatal"
    return "done"


def takes(order: Path) -> bool:
    try:
        order.unlink()
    except FileNotFoundError:
        return False
    return True


class CallRecorder(grpc.UnaryUnaryClientInterceptor):
    """A Worker keeps the answers to Claim and Settle to itself, so they are read in transit."""

    def __init__(self, name: str, journal: Journal) -> None:
        self._name = name
        self._journal = journal

    def intercept_unary_unary(
        self, continuation: Callable[..., Any], client_call_details: Any, request: Any
    ) -> Any:
        asked_at = time.monotonic()
        if client_call_details.method.endswith("/Settle"):
            self._record_timeouts(request)
        call = continuation(client_call_details, request)
        if client_call_details.method.endswith("/Settle"):
            call.add_done_callback(lambda _: self._record_settle(request, call))
        elif client_call_details.method.endswith("/Claim"):
            call.add_done_callback(lambda _: self._record_claim(asked_at, request, call))
        return call

    def _record_timeouts(self, request: Any) -> None:
        if receipts := [s.receipt for s in request.settlements if s.failure.error.type == TIMEOUT]:
            self._journal.write(TimedOut(receipts))

    def _record_claim(self, asked_at: float, request: Any, call: Any) -> None:
        if call.cancelled() or call.exception():
            return
        if attempts := {d.id: d.attempt for d in call.result().deliveries if not d.stream}:
            self._journal.write(
                Claimed(asked_at, attempts, request.lease.ToTimedelta().total_seconds())
            )

    def _record_settle(self, request: Any, call: Any) -> None:
        if call.cancelled():
            return
        if failure := call.exception():
            error = typed_error(failure)
            self._journal.write(
                Failed(f"{self._name}/settle", error.code, error.reason, str(error))
            )
            return
        unstored = {*call.result().rejected, *call.result().locked}
        judged = (
            s.receipt for s in request.settlements if s.HasField("done") or s.HasField("failure")
        )
        self._journal.write(Settled([receipt for receipt in judged if receipt not in unstored]))


def main(folder: Path, queue: str, name: str) -> None:
    plan, journal = Plan.load(folder), Journal(folder, name)
    chance = plan.random_for(name)
    order = hang_order(folder, name.partition(".")[0])

    def handle(work: Delivery) -> None:
        # Taken first: a freeze can keep a handler going long after its lease has ended.
        called_at, headers = time.monotonic(), work.headers
        verdict = "hang" if takes(order) else verdict_on(work, chance, folder)
        content = digest(work.kind, work.name, headers, work.payload)
        seen = (work.receipt, work.id, headers.get("key", ""), content, work.attempt)
        journal.write(Handled(*seen, verdict, work.stream, work.position, at=called_at))
        if verdict == "hang":
            time.sleep(HANG_SECONDS)
        # The receipt in the message ties an entry in the item's history to this very call.
        if verdict == "retry":
            raise RetryableError(error_message(work.name, work.receipt))
        if verdict == "fatal":
            raise NonRetryableError(error_message(work.name, work.receipt))

    plain_channel = grpc.insecure_channel

    def recorded_channel(*arguments: Any) -> grpc.Channel:
        return grpc.intercept_channel(plain_channel(*arguments), CallRecorder(name, journal))

    with mock.patch("grpc.insecure_channel", recorded_channel), Client() as client:
        worker = Worker(
            client, queue, handle, concurrency=4, lease=plan.lease, timeout=HANDLER_TIMEOUT
        )
        print("working", flush=True)
        worker.run()


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], os.environ["CHAOS_NAME"])

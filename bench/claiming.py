"""A claim beside much idle data, and an unblock of very many streams."""

from statistics import median

from sqlalchemy import text

from bench import harness
from bench.harness import CALLER, PAYLOAD, QUEUE, show
from redrive.client import Client, settlements
from redrive.store.db.database import Database
from redrive.store.items.deliveries import Done
from redrive.store.streams.subscriptions import Subscription, subscribe
from redrive.store.values import Content
from redrive.store.work import claims, enqueuing, settlement

FEW, MANY_STREAMS, MANY_ITEMS = 100, 100_000, 1_000_000
# The state that a non-retryable failure of each stream's first event would leave.
BLOCK_ALL = text(
    "UPDATE redrive_streams SET state = 5, head = watermark + 1, attempt = 1,"
    " error_type = :text, error_message = :text, error_trace = :text"
)


def claim_ms(client: Client, *, from_stream: bool) -> float:
    times = []
    for _ in range(200):
        client.append("source-0", PAYLOAD) if from_stream else client.enqueue(QUEUE, PAYLOAD)
        held = []
        times.append(harness.seconds_for(lambda held=held: held.extend(client.claim(QUEUE))))
        assert len(held) == 1 and not client.settle(map(settlements.done, held))
    return median(times) * 1000


def add_streams(database: Database, count: int) -> None:
    for start in range(0, count, 1000):
        numbers = range(start, min(start + 1000, count))
        subscribe(database, CALLER, [Subscription(f"s-{n}", f"source-{n}", QUEUE) for n in numbers])
    harness.settle_down(database)


def add_finished_items(database: Database, count: int) -> None:
    batch = [enqueuing.NewItem(Content(PAYLOAD))] * min(count, 1000)
    for _ in range(count // len(batch)):
        enqueuing.enqueue(database, CALLER, QUEUE, batch)
        held = claims.claim(database, CALLER, claims.ClaimRequest(QUEUE, 1000)).deliveries
        settlement.settle(database, CALLER, [(each.receipt, Done()) for each in held])
    harness.settle_down(database)


def unblock_seconds(database: Database, client: Client) -> float:
    database.run(lambda tx: tx.execute(BLOCK_ALL, {"text": b"it broke"}).rowcount, write=True)
    harness.settle_down(database)
    counts = []
    elapsed = harness.seconds_for(
        lambda: counts.append(client.streams.unblock(stream_pattern="^s-").count)
    )
    assert counts == [MANY_STREAMS]
    return elapsed


def run(runs: int) -> None:
    for backend in harness.BACKENDS:
        for name, add, many in (
            ("streams", add_streams, MANY_STREAMS),
            ("finished items", add_finished_items, MANY_ITEMS),
        ):
            times = []
            for count in (FEW, many):
                with harness.migrated(backend) as (url, database):
                    add(database, count)
                    with harness.serving(url) as server:
                        times.append(claim_ms(server.client, from_stream=add is add_streams))
                        if count == MANY_STREAMS:
                            took = [unblock_seconds(database, server.client) for _ in range(runs)]
                            show(
                                f"{backend}: unblock {count:,} by pattern", f"{median(took):.2f} s"
                            )
            figures = f"{times[0]:.2f} ms; {times[1]:.2f} ms; {times[1] / times[0]:.1f}x"
            show(f"{backend}: claim at {FEW}; at {many:,} {name}", figures)

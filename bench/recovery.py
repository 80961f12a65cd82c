"""From dead to handled, beside the peers, and what the guard costs."""

import time
from statistics import median

from bench import harness
from bench.harness import QUEUE, WARM_UP, show
from redrive.client import Pace

LETTERS = 50_000
# procrastinate would take minutes over the full number.
PROCRASTINATE_JOBS = 3_000


def recover(backend: str, *, guarded: bool) -> float:
    with harness.migrated(backend) as (url, database):
        harness.bury(database, WARM_UP + LETTERS)
        with (
            harness.serving(url) as server,
            harness.in_process(
                harness.run_worker, server.process.address, server.process.token
            ) as stop,
        ):
            dead = [each.id for each in server.client.dead_letters.list()]
            server.client.dead_letters.redrive(queue=QUEUE, limit=WARM_UP).wait()
            flat_out = {"unguarded": True, "pace": Pace(batch_size=1000, batch_pause=0)}
            began = time.perf_counter()
            task = server.client.dead_letters.redrive(queue=QUEUE, **({} if guarded else flat_out))
            task = task.wait()
            while task.in_flight:
                time.sleep(0.02)
                task = task.refresh()
            elapsed = time.perf_counter() - began
            assert task.recovered == LETTERS, task
            assert sorted(stop()[0]) == sorted(dead), "not every letter was handled exactly once"
    return LETTERS / elapsed


def guard(runs: int) -> None:
    for backend in ("postgres", "sqlite"):
        pairs = [[recover(backend, guarded=on) for on in (True, False)] for _ in range(runs)]
        guarded, unguarded = map(median, zip(*pairs, strict=True))
        show(f"{backend}: guarded; unguarded, flat out", f"{guarded:,.0f}/s; {unguarded:,.0f}/s")
        show(f"{backend}: time that the guard adds", f"{unguarded / guarded - 1:.0%}")


def beside_peers(runs: int) -> None:
    from bench import peers

    contenders = {
        "Redrive": {"defaults": lambda: recover("postgres", guarded=True)},
        "pgqueuer": {
            f"batch_size={size}": lambda size=size: peers.pgqueuer(LETTERS, size)
            for size in (100, 250, 500, 1000)
        },
        "procrastinate": {
            f"concurrency={n}": lambda n=n: peers.procrastinate_(PROCRASTINATE_JOBS, n)
            for n in (10, 50)
        },
    }
    rates = {(name, setting): [] for name, settings in contenders.items() for setting in settings}
    # Interleaved, so that a slow spell of the machine falls on all alike.
    for _ in range(runs):
        for (name, setting), found in rates.items():
            found.append(contenders[name][setting]())
    ours = median(rates["Redrive", "defaults"])
    for (name, setting), found in rates.items():
        spread = f"{min(found):,.0f} to {max(found):,.0f}"
        ratio = f"Redrive is {ours / median(found):.2f}x"
        show(f"{name}, {setting}", f"{median(found):,.0f}/s ({spread}); {ratio}")

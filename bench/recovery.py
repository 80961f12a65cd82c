"""From dead to handled, beside the peers, and what the guard costs."""

import time
from collections.abc import Sequence
from statistics import median

from bench import harness
from bench.harness import QUEUE, WARM_UP, Cause, show, twenty_causes
from redrive.client import Pace

LETTERS = 50_000
# procrastinate would take minutes over the full number.
PROCRASTINATE_JOBS = 3_000


def recover(
    backend: str,
    *,
    guarded: bool,
    letters: int = LETTERS,
    cause_of: Cause = twenty_causes,
    queues: Sequence[str] = (QUEUE,),
) -> float:
    with harness.migrated(backend) as (url, database):
        harness.bury(database, WARM_UP + letters, cause_of, queues)
        with (
            harness.serving(url) as server,
            harness.in_process(
                harness.run_worker, server.process.address, server.process.token, queues
            ) as stop,
        ):
            dead = [each.id for each in server.client.dead_letters.list()]
            which = {"queue": QUEUE} if len(queues) == 1 else {"all": True}
            server.client.dead_letters.redrive(**which, limit=WARM_UP).wait()
            flat_out = {"unguarded": True, "pace": Pace(batch_size=1000, batch_pause=0)}
            began = time.perf_counter()
            task = server.client.dead_letters.redrive(**which, **({} if guarded else flat_out))
            task = task.wait()
            while task.in_flight:
                time.sleep(0.02)
                task = task.refresh()
            elapsed = time.perf_counter() - began
            assert task.recovered == letters, task
            assert sorted(stop()[0]) == sorted(dead), "not every letter was handled exactly once"
    return letters / elapsed


def guard(runs: int) -> None:
    for backend in harness.BACKENDS:
        pairs = [[recover(backend, guarded=on) for on in (True, False)] for _ in range(runs)]
        guarded, unguarded = map(median, zip(*pairs, strict=True))
        show(f"{backend}: guarded; unguarded, flat out", f"{guarded:,.0f}/s; {unguarded:,.0f}/s")
        show(f"{backend}: time that the guard adds", f"{unguarded / guarded - 1:.0%}")


def causes(runs: int) -> None:
    letters = 5_000
    layouts: dict[str, Cause] = {
        "one cause": lambda number: 0,
        "50 causes, mixed": lambda number: number % 50,
        "50 causes, one after another": lambda number: number // (letters // 50),
        "a cause for each letter": lambda number: number,
    }
    for backend in harness.BACKENDS:
        rounds = [
            [recover(backend, guarded=True, letters=letters, cause_of=c) for c in layouts.values()]
            for _ in range(runs)
        ]
        rates = [median(of_layout) for of_layout in zip(*rounds, strict=True)]
        for name, rate in zip(layouts, rates, strict=True):
            show(f"{backend}: {name}", f"{letters / rate:.2f} s; {rates[0] / rate:.2f}x")


def mixed(runs: int) -> None:
    tidy = {"cause_of": lambda number: 0}
    untidy = {"cause_of": lambda number: number % 12, "queues": [f"q{n}" for n in range(5)]}
    for backend in harness.BACKENDS:
        pairs = [
            [recover(backend, guarded=True, **how) for how in (tidy, untidy)] for _ in range(runs)
        ]
        one, many = map(median, zip(*pairs, strict=True))
        figures = f"{one:,.0f}/s; {many:,.0f}/s; {many / one:.2f}"
        show(f"{backend}: one cause; 12 in each of 5 queues", figures)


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

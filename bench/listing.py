"""Lists that must grow no faster than what they hold."""

from bench import backlog, harness
from bench.harness import QUEUE, median_ms, show
from redrive.client import Pace

GROUPS = (5_000, 20_000)
TASKS, LETTERS = 30, (10_000, 200_000)


def paging_ms(backend: str, groups: int) -> float:
    with harness.migrated(backend) as (url, database):
        harness.bury(database, groups, lambda number: number)
        with harness.serving(url) as server:
            backlog.wait_until_counted(database)
            harness.settle_down(database)
            every_group = server.client.dead_letters.groups
            assert len({group.fingerprint for group in every_group()}) == groups
            return median_ms(lambda: list(every_group()), 5)


def tasks_ms(backend: str, letters: int) -> float:
    with harness.migrated(backend) as (url, database):
        harness.bury(database, letters)
        with harness.serving(url) as server:
            slowly = Pace(batch_size=1, batch_pause=60)
            for _ in range(TASKS):
                server.client.dead_letters.redrive(queue=QUEUE, pace=slowly).cancel()
            backlog.wait_until_counted(database)
            tasks = list(server.client.redrives.list())
            assert len(tasks) == TASKS and all(t.remaining >= letters - TASKS for t in tasks)
            return median_ms(lambda: list(server.client.redrives.list()), 7)


def run(runs: int) -> None:
    for backend in harness.BACKENDS:
        for label, measure, sizes in (
            ("every group, of", paging_ms, GROUPS),
            (f"{TASKS} cancelled tasks over", tasks_ms, LETTERS),
        ):
            few, many = (measure(backend, size) for size in sizes)
            figures = f"{few:.0f} ms; {many:.0f} ms; {many / few:.1f}x"
            show(f"{backend}: {label} {sizes[0]:,}; {sizes[1]:,}", figures)

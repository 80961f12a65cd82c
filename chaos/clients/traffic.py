"""The producers and operators: `python -m chaos.clients.traffic FOLDER`. Ends when all is done."""

import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path

from chaos.clients.caller import in_thread
from chaos.clients.operators import LetterOperator, Observer, StreamOperator, TaskOperator
from chaos.clients.producer import Producer
from chaos.clients.ruled import Ruled
from chaos.journal import Journal
from chaos.plan import CALM, PRODUCERS, Plan


def main(folder: Path) -> None:
    plan = Plan.load(folder)
    journal, producers_journal = Journal(folder, "operators"), Journal(folder, "producers")
    streams = StreamOperator("streams", plan, journal)
    tasks = TaskOperator("tasks", plan, journal)
    letters = LetterOperator("letters", plan, journal)
    observer = Observer("observer", plan, journal)
    ruled = Ruled("ruled", plan, journal)
    streams.set_up()

    produced = threading.Event()

    def repeat(step: Callable[[], None], pause: float) -> None:
        while not produced.wait(pause):
            step()

    def step_ruled() -> None:
        if tasks.has_met_the_incident:  # That redrive takes every letter there is.
            ruled.step()

    pauses = {streams.step: 0.2, tasks.step: 0.2, letters.step: 0.2, observer.step: 1.0}
    pauses[step_ruled] = 0.5
    operators = [in_thread(repeat, step, pause) for step, pause in pauses.items()]
    producers = [Producer(number, plan, producers_journal, folder) for number in range(PRODUCERS)]
    for thread in [in_thread(producer.run) for producer in producers]:
        thread.join()
    while not (folder / CALM).exists():
        time.sleep(0.02)
    produced.set()
    for thread in operators:
        thread.join()

    while not ruled.has_recovered_any:
        ruled.step()
        time.sleep(0.5)
    # Queues are read last: once no task is left, nothing can make an item pending again.
    while not all([tasks.wind_down(), streams.wind_down(), observer.read_queues()]):
        time.sleep(0.1)
    while not observer.read_everything():
        time.sleep(0.1)


if __name__ == "__main__":
    main(Path(sys.argv[1]))

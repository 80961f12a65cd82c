"""The console at a million dead letters: its first page, and what open tabs cost a redrive."""

import json
import threading
import time
from contextlib import nullcontext
from multiprocessing.connection import Connection
from statistics import median

import urllib3

from bench import backlog, harness
from bench.harness import CALLER, QUEUE, show
from redrive.client import Client
from redrive.server.access import Identity, Role
from redrive.store import tokens
from tests.support.web import Visitor

LETTERS = 1_000_000
# All are in view, as a hidden tab asks for nothing. Each has a token of its own.
TABS = [""] * 25 + ["redrive"] * 10 + ["redrives"] * 10 + ["queues"] * 5
SECONDS_BETWEEN_REFRESHES = 3


def keep_tabs_open(pipe: Connection, address: str, base: str, secrets: list[str]) -> None:
    """Asks as the console's script does. A redrive's tabs open once there is a redrive."""
    statuses: list[int] = []
    updates: list[str] = []

    def keep_open(cookie: str, page: str) -> None:
        headers, pool = {"cookie": cookie, "redrive-refresh": "0"}, urllib3.PoolManager()
        while True:
            response = pool.request("GET", base + page, headers=headers, preload_content=False)
            statuses.append(response.status)
            for line in response:
                updates.append(json.loads(line)["at"])
                headers["redrive-refresh"] = updates[-1]
            time.sleep(SECONDS_BETWEEN_REFRESHES)

    def open_tabs(pages: dict[str, str]) -> None:
        for cookie, page in zip(cookies, TABS, strict=True):
            if page in pages:
                threading.Thread(target=keep_open, args=(cookie, pages[page]), daemon=True).start()

    cookies = [Visitor(base).sign_in(secret).cookie for secret in secrets]
    open_tabs({page: page for page in TABS if page != "redrive"})
    pipe.send(None)
    with Client(address, token=secrets[0]) as client:
        while not (task := next(client.redrives.list(), None)):
            time.sleep(0.5)
    open_tabs({"redrive": f"redrive?id={task.id}"})
    pipe.recv()
    pipe.send((set(statuses), len(updates)))


def recover(backend: str, *, with_tabs: bool) -> tuple[float, list[float], int]:
    """The redrive's seconds, those of five loads of the first page, and the tabs' updates."""
    with harness.migrated(backend) as (url, database):
        harness.bury(database, LETTERS)
        secrets = [
            tokens.create(database, CALLER, Identity(f"tab {number}", Role.OPERATOR))
            for number in range(len(TABS))
        ]
        with harness.serving(url, "--http-listen", "127.0.0.1:0") as server:
            backlog.wait_until_counted(database)  # As it would have while they died.
            address, token = server.process.address, server.process.token
            base = server.client.caller.create_sign_in_link().url.partition("sign-in")[0]
            visitor = Visitor(base).sign_in(token)
            loads = [harness.seconds_for(lambda: visitor.get("")) for _ in range(5)]
            assert f"{LETTERS:,}" in visitor.get("").text
            tabs = harness.in_process(keep_tabs_open, address, base, secrets)
            with (
                harness.in_process(harness.run_worker, address, token),
                tabs if with_tabs else nullcontext(lambda: (set(), 0)) as close_tabs,
            ):
                began = time.perf_counter()
                task = server.client.dead_letters.redrive(queue=QUEUE).wait()
                elapsed = time.perf_counter() - began
                statuses, updates = close_tabs()
            assert task.recovered == LETTERS and statuses <= {200, 204}, (task, statuses)
    return elapsed, loads, updates


def run(runs: int) -> None:
    for backend in harness.BACKENDS:
        pairs = [[recover(backend, with_tabs=on) for on in (False, True)] for _ in range(runs)]
        loads = [load * 1000 for pair in pairs for each in pair for load in each[1]]
        alone, watched = (median(each[0] for each in side) for side in zip(*pairs, strict=True))
        show(f"{backend}: first page, median; slowest", f"{median(loads):.0f}; {max(loads):.0f} ms")
        show(
            f"{backend}: a redrive alone; with {len(TABS)} tabs",
            f"{alone:.1f} s; {watched:.1f} s; {watched / alone:.2f}x ({pairs[0][1][2]:,} updates)",
        )

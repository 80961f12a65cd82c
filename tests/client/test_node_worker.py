"""examples/node-worker, with its packages installed in a temporary folder."""

import json
import os
import shutil
import signal
import subprocess
from datetime import timedelta
from pathlib import Path

import pytest

from redrive.client import settlements
from tests.support.databases import ONLY_ON_SQLITE
from tests.support.processes import clean_environment
from tests.support.waiting import eventually

ROOT = Path(__file__).parents[2]
# For a test that comes between the worker and the server.
PRELUDE = """
    import { connect, work } from "./worker.js";
    const call = connect(process.env.REDRIVE_ADDRESS, process.env.REDRIVE_TOKEN);
    const stop = new AbortController();
    const options = { leaseSeconds: Number(process.env.LEASE_SECONDS), stop: stop.signal };
"""
pytestmark = ONLY_ON_SQLITE


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    if not (shutil.which("node") and shutil.which("npm")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("node and npm are not installed")
    root = tmp_path_factory.mktemp("node")
    shutil.copytree(
        ROOT / "proto", root / "proto", ignore=shutil.ignore_patterns("*.py*", "*.binpb")
    )
    folder = root / "examples/node-worker"
    shutil.copytree(ROOT / "examples/node-worker", folder)
    install = ["npm", "install", "--ignore-scripts", "--no-audit", "--no-fund", "--prefer-offline"]
    subprocess.run(install, cwd=folder, check=True)
    return folder


@pytest.fixture
def start_worker(example, server, tmp_path):
    started = []

    def start_worker(lease=30, token=None, code=None):
        environment = clean_environment(
            REDRIVE_ADDRESS=server.address,
            REDRIVE_TOKEN=token or server.create_token("node", "worker", ["invoices"]),
            LEASE_SECONDS=lease,
        )
        log = tmp_path / "worker.log"
        program = ["--input-type=module", "--eval", PRELUDE + code] if code else ["main.js"]
        with log.open("w") as output:
            process = subprocess.Popen(
                ["node", *program], cwd=example, env=environment, stdout=output, stderr=output
            )
        started.append(process)
        return process, log.read_text

    yield start_worker
    for process in started:
        process.kill()
        process.wait()


def invoice(seconds=0):
    return json.dumps({"email": "billing@example.com", "seconds": seconds})


def counts(client):
    return client.queues.get("invoices").counts


def test_it_settles_items_and_events_and_takes_a_mended_letter(client, server, start_worker):
    client.queues.update("invoices", max_attempts=2)
    _, no_address, broken = client.enqueue_many("invoices", [invoice(), "{}", "{"])
    client.streams.subscribe("ann", source="ann", queue="invoices")
    client.append("ann", [invoice(), invoice(), "{}"])
    start_worker()
    server.drain()
    letters = [client.dead_letters.get(id) for id in (no_address, broken)]
    assert [(each.error.type, each.attempts) for each in letters] == [
        ("NonRetryableError", 1),
        ("SyntaxError", 2),
    ]
    assert [each.blocked_position for each in client.streams.blocked()] == [3]
    client.dead_letters.retry(no_address, payload=invoice())
    eventually(lambda: counts(client).done == 2)


def test_it_keeps_a_lease_and_finishes_its_work_after_sigterm(client, start_worker):
    id = client.enqueue("invoices", invoice(seconds=3))
    worker, log = start_worker(lease=2)
    eventually(lambda: counts(client).processing)
    worker.terminate()
    assert worker.wait() == 0
    assert (log(), counts(client).done) == (f"sent {id}\n", 1)


def test_it_gives_up_work_that_has_gone_to_another(client, server, start_worker):
    id = client.enqueue("invoices", invoice(seconds=600))
    worker, log = start_worker(lease=2)
    eventually(lambda: counts(client).processing)
    worker.send_signal(signal.SIGSTOP)
    server.advance(timedelta(minutes=1))
    server.advance(timedelta(minutes=1))
    [delivery] = client.claim("invoices")
    worker.send_signal(signal.SIGCONT)
    eventually(lambda: f"lost the lease on {id}" in log())
    assert client.settle(settlements.done(delivery)) == []


def test_it_settles_once_the_server_is_back(client, server, start_worker):
    id = client.enqueue("invoices", invoice(seconds=1))
    _, log = start_worker()
    eventually(lambda: counts(client).processing)
    server.stop()
    eventually(lambda: "will try again" in log())
    server.start()
    eventually(lambda: counts(client).done)
    assert log().count(f"sent {id}") == 1


def test_it_renews_until_its_settlement_is_answered(client, start_worker):
    code = """
        let renewed = false;
        const flaky = async (method, ...rest) => {
          if (method === "Settle" && !renewed) throw { code: 14, message: "unavailable" };
          renewed ||= method === "Extend";
          return call(method, ...rest);
        };
        await work(flaky, "invoices", () => stop.abort(), options);
    """
    client.enqueue("invoices", invoice())
    assert start_worker(lease=2, code=code)[0].wait(60) == 0
    assert counts(client).done == 1


def test_unanswered_renewals_stop_the_handler_and_report_no_failure(client, start_worker):
    code = """
        const deaf = async (method, ...rest) => {
          console.log(method);
          if (method === "Extend") throw { code: 14 };
          return call(method, ...rest);
        };
        const handler = (_, lost) => {
          stop.abort();
          return new Promise((_, reject) => lost.addEventListener("abort", reject));
        };
        await work(deaf, "invoices", handler, options);
    """
    id = client.enqueue("invoices", invoice())
    worker, log = start_worker(lease=1, code=code)
    assert worker.wait(60) == 0
    assert f"lost the lease on {id}" in log()
    assert "Settle" not in log()


def test_it_releases_what_a_claim_brings_after_the_stop(client, start_worker):
    code = """
        const stopping = (...request) => (stop.abort(), call(...request));
        await work(stopping, "invoices", () => {}, options);
    """
    client.enqueue("invoices", invoice())
    assert start_worker(code=code)[0].wait(60) == 0
    assert [each.attempt for each in client.claim("invoices")] == [1]


def test_a_wrong_token_ends_it(start_worker):
    worker, log = start_worker(token="wrong")
    assert worker.wait() == 1
    assert "UNAUTHENTICATED" in log()

import json
import re
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import urllib3
from prometheus_client.parser import text_string_to_metric_families

from redrive.server.testing import ThrowawayServer
from tests.support.api import COMPLETED, EFFECT, Api
from tests.support.waiting import eventually

ROOT = Path(__file__).parents[2]
ODD_QUEUE = 'a"b\\c'
LOG_ONE_LINE = """
import logging, sys
from redrive.server import logs
logs.configure(logs.LogFormat(sys.argv[1]))
logging.getLogger("redrive.server").warning("call refused", extra={"identity": sys.argv[2]})
"""


def scrape(server):
    with urllib3.PoolManager() as http:
        text = http.request("GET", f"http://{server.server.metrics_address}/metrics").data.decode()
    return {
        (sample.name, *(value for _, value in sorted(sample.labels.items()))): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }


def test_a_scrape_shows_the_backlog_the_results_and_the_calls(database_url):
    with (
        ThrowawayServer(database_url, metrics_listen="127.0.0.1:0") as server,
        Api(server.address, server.token) as api,
        Api(server.address, None) as stranger,
    ):
        api.bury(3, queue=ODD_QUEUE, kind=EFFECT)
        server.advance(timedelta(hours=1))
        api.subscribe(events=1)
        api.fail(api.claim(), non_retryable=True)
        api.bury(3)
        task = api.task_when(api.start(), moved=3).id
        api.finish(api.claim(2))
        api.fail(api.claim(), non_retryable=True)
        api.task_when(task, state=COMPLETED)
        stranger.code_of("Retry")
        # The totals take in a task's last results at its next step.
        eventually(lambda: scrape(server)["redrive_results_total", "failed_again"])
        samples = scrape(server)
    wanted = {
        ("redrive_dead_letters", "effect", ODD_QUEUE): 3,
        ("redrive_dead_letters", "message", "q"): 1,
        ("redrive_blocked_streams", "q"): 1,
        ("redrive_tasks", "completed"): 1,
        ("redrive_tasks", "paused"): 0,
        ("redrive_moved_total",): 3,
        ("redrive_results_total", "recovered"): 2,
        ("redrive_results_total", "failed_again"): 1,
        ("redrive_refusals_total", "Retry", "unauthenticated"): 1,
        ("redrive_rpc_duration_seconds_count", "OK", "Report"): 2,
        ("redrive_database_up",): 1,
    }
    assert {key: samples[key] for key in wanted} == wanted
    assert 3600 <= samples["redrive_oldest_dead_letter_age_seconds", "effect", ODD_QUEUE] < 7200

    served = {name.removesuffix("_count") for name, *_ in samples}
    for page in ("examples/alerts.yml", "docs/monitoring.md"):
        assert set(re.findall(r"redrive_\w+", (ROOT / page).read_text())) <= served


def test_a_scrape_shows_work_that_is_stuck(database_url):
    hour = timedelta(hours=1)
    with (
        ThrowawayServer(database_url, metrics_listen="127.0.0.1:0") as server,
        Api(server.address, server.token) as api,
    ):
        api.enqueue(3, "hung")
        api.claim(1, "hung", lease=10 * hour)
        api.enqueue(1, "later", delay=10 * hour)
        api.enqueue(1, "paused")
        api.UpdateQueue(name="paused", paused=True)
        api.subscribe(queue="forgotten", events=1)
        server.advance(hour)
        samples = scrape(server)

    def by_queue(name, unit=1):
        found = {key[1]: value // unit for key, value in samples.items() if key[0] == name}
        return {queue: value for queue, value in found.items() if value}

    assert by_queue("redrive_pending_items") == {"hung": 2, "later": 1, "paused": 1}
    assert by_queue("redrive_due_items") == {"hung": 2, "paused": 1}
    assert by_queue("redrive_processing_items") == {"hung": 1}
    assert by_queue("redrive_longest_run_seconds", 3600) == {"hung": 1}
    waits = by_queue("redrive_longest_wait_seconds", 3600)
    assert waits == {"hung": 1, "paused": 1, "forgotten": 1}
    assert by_queue("redrive_queue_unclaimed") == {"forgotten": 1}
    assert by_queue("redrive_queue_paused") == {"paused": 1}


def test_a_callers_text_stays_text_in_either_log_format():
    identity = "eve\n\x1b[2J"

    def logged_as(format):
        # In a process of its own: here, other tests' servers write to the same log.
        command = [sys.executable, "-c", LOG_ONE_LINE, format, identity]
        [line] = subprocess.run(command, capture_output=True, check=True).stderr.splitlines()
        return line.decode()

    assert json.loads(logged_as("json"))["identity"] == identity
    assert repr(identity) in logged_as("text")

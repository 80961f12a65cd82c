"""One process with several sources, and what it tells of its health."""

import re
import signal

from redrive.client.bridges.core.bridge import Bridge
from redrive.client.bridges.core.settings import Settings
from tests.bridges.processes import bridge_process
from tests.bridges.watching import (
    PAST_THE_WATCH,
    bodies,
    finishes,
    observed,
    reaches,
    redrive_all,
    says,
    watches_start,
)
from tests.support import web
from tests.support.waiting import eventually


def test_the_command_drains_every_source_and_serves_its_figures(rabbit, server, client, tmp_path):
    def get(path):
        return web.request("GET", address + path)

    second, log = rabbit.declare("second", dead_letter_to=None), tmp_path / "log"
    rabbit.kill(bodies(2))
    rabbit.publish(b"from nowhere", second)
    arguments = [*rabbit.arguments(), "--from", second, "--metrics-listen", "127.0.0.1:0"]
    with bridge_process(server, log, *arguments) as bridge:
        reaches(client, dead=3)
        redrive_all(client)
        address = re.search(r"http://127.0.0.1:\d+", log.read_text())[0]
        figures = [
            f'redrive_bridge_received_total{{outcome="stored",source="{rabbit.dlq}"}} 2.0',
            f'redrive_bridge_received_total{{outcome="stored",source="{second}"}} 1.0',
            f'redrive_bridge_received_total{{outcome="refused",source="{second}"}} 0.0',
            'redrive_bridge_sent_total{outcome="forwarded"} 2.0',
            'redrive_bridge_sent_total{outcome="failed"} 1.0',
            'redrive_bridge_up{part="send"} 1.0',
        ]
        eventually(lambda: set(figures) <= set(get("/metrics").data.decode().splitlines()))
        eventually(lambda: get("/health").status == 200)
        assert get("/other").status == 404
        bridge.send_signal(signal.SIGTERM)
        assert bridge.wait() == 0


def test_a_source_that_cannot_be_read_fails_health_and_holds_every_watch(
    rabbit, server, client, bridging, monkeypatch
):
    monkeypatch.setattr("redrive.client.bridges.core.health._DOWN_AFTER", 1)
    second = rabbit.declare("second", dead_letter_to=None)
    rabbit.kill(bodies(1))
    with bridging(rabbit.broker(rabbit.dlq, second)) as bridge, rabbit.consumer(prefetch=1):
        reaches(client, dead=1)
        task = client.dead_letters.redrive(queue="q")
        reaches(client, forwarded=1)
        watches_start(client)
        eventually(lambda: not bridge.status.parts_down())

        rabbit.channel.queue_delete(second)
        says(task, second)
        eventually(lambda: bridge.status.parts_down() == [f"take {second}"])
        server.advance(PAST_THE_WATCH)
        observed(client)
        assert task.refresh().forwarded == 0

        rabbit.declare("second", dead_letter_to=None)
        finishes(server, client, lambda: task.refresh().forwarded == 1)
        eventually(lambda: not bridge.status.parts_down())


def test_a_bridge_that_has_not_connected_is_not_healthy(rabbit, client):
    status = Bridge(client, rabbit.broker(), Settings(queue="q")).status
    with status.served_on("127.0.0.1:0") as address:
        answer = web.request("GET", f"{address}/health")
    assert (answer.status, answer.json()) == (503, {"down": [f"take {rabbit.dlq}", "send"]})

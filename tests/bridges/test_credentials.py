import json

import pytest

from redrive.client.cli.app import run
from tests.bridges.rabbit_site import RabbitSite
from tests.bridges.sqs_site import text
from tests.bridges.watching import reaches, redrive_all

NAMES = ["Authorization", "proxy-authorization", "COOKIE", "set-cookie", "X-Api-Key"]
HEADERS = dict.fromkeys(NAMES, "secret") | {"tenant": "acme"}


def publish(site):
    if isinstance(site, RabbitSite):
        site.publish(b"body", headers=HEADERS)
    else:
        site.publish("body", MessageAttributes={name: text(each) for name, each in HEADERS.items()})


def headers_received(site):
    [message] = site.receive(1)
    if isinstance(site, RabbitSite):
        return message[1].headers
    return {name: each["StringValue"] for name, each in message["MessageAttributes"].items()}


@pytest.mark.parametrize("site", ["classic", "standard"], indirect=True)
@pytest.mark.parametrize("origin", ["broker", "file"])
def test_credentials_reach_the_broker_but_not_the_letters_headers(
    site, origin, server, client, bridging, tmp_path, monkeypatch
):
    if origin == "broker":
        publish(site)
        site.fail(1)
    else:
        file = tmp_path / "letters.jsonl"
        file.write_text(json.dumps({"queue": "q", "payload": "body", "headers": HEADERS}))
        monkeypatch.setenv("REDRIVE_TOKEN", server.token)
        assert run(["import", str(file), "--address", server.address]) == 0
    with bridging(site.broker(), to=site.work):
        reaches(client, dead=1)
        [letter] = client.dead_letters.export()
        assert letter.headers["tenant"] == "acme" and "secret" not in letter.headers.values()
        redrive_all(client)
        reaches(client, forwarded=1)
    assert HEADERS.items() <= headers_received(site).items()

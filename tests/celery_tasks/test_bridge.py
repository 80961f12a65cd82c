"""The bridge's own settings and faults, with no worker."""

import json
import ssl
from urllib.parse import urlsplit

import pytest
import trustme

from redrive.client import Letter
from redrive.client.bridges.broker import BrokerOutage
from redrive.client.bridges.celery import CeleryBroker
from redrive.client.cli.app import run
from tests.bridges.watching import (
    PAST_THE_WATCH,
    bodies,
    count,
    dead_letters,
    observed,
    reaches,
    redrive_all,
)
from tests.celery_tasks.deployment import on_one_broker
from tests.support.proxy import Proxy
from tests.support.waiting import eventually


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--broker", "sqs://"], "--broker must be a URL that starts with one of redis"),
        (["--broker", "redis://:hunter2@127.0.0.1:port"], "--broker is not a valid URL"),
        (["--broker", "redis://:hunter2@127.0.0.1/orders"], "--broker must end in a database's"),
        (["--transport-options", "{"], "--transport-options is not JSON"),
        (["--transport-options", "[]"], "--transport-options must be an object"),
        (["--key", "hunter2"], "--key must have at least 32 characters"),
        (["--to", "redrive.spool"], "--to is the dead-letter queue itself"),
    ],
)
def test_a_bad_setting_is_named(server, monkeypatch, capsys, arguments, words):
    monkeypatch.setenv("REDRIVE_ADDRESS", server.address)
    monkeypatch.setenv("REDRIVE_TOKEN", server.token)
    monkeypatch.setenv("CELERY_BROKER_URL", "redis+socket:///nowhere")
    assert run(["bridge", "celery", "--queue", "q", *arguments]) == 2
    said = " ".join(capsys.readouterr().err.split())
    assert words in said and "hunter2" not in said


def test_what_no_worker_wrote_in_the_spool_is_kept_and_never_sent(idle_shop, client, bridging):
    shop = idle_shop
    with bridging(shop.broker(), to=shop.work):
        with shop.broker().open_receiver(shop.spool):
            pass
        shop.publish(shop.spool, b"stray", content_type="text/plain")
        shop.publish(shop.spool, b"[]\n", content_type="application/x-redrive-record")
        assert {each.error.type for each in dead_letters(client, 2)} == {"NotARecord"}
        assert client.dead_letters.redrive(queue="q").wait().failed_again == 2
    assert {each.error.type for each in dead_letters(client, 2)} == {"NotATask"}


@on_one_broker
def test_an_item_from_elsewhere_runs_as_the_task_that_it_names(running_shop, client, bridging):
    shop = running_shop
    shop.reset()
    client.report("q", Letter("[[7], {}, {}]", "boom", name="fine"))
    with bridging(shop.broker(), to=shop.work):
        assert client.dead_letters.redrive(queue="q").wait().recovered == 1
    assert [run["args"] for run in shop.runs("passed")] == ["[7]"]


@pytest.mark.parametrize("site", ["celery-redis"], indirect=True)
def test_a_task_that_is_never_heard_of_does_not_pass_and_can_be_sent_again(
    site, server, client, bridging, monkeypatch, capsys
):
    monkeypatch.setenv("REDRIVE_ADDRESS", server.address)
    monkeypatch.setenv("REDRIVE_TOKEN", server.create_token("ann", "operator"))
    site.kill(bodies(3))
    with bridging(site.broker()):
        reaches(client, dead=3)
        task = client.dead_letters.redrive(queue="q")
        handled = site.consume(1)
        site.lose(2)
        reaches(client, done=1, forwarded=2)
        for _ in range(2):
            server.advance(PAST_THE_WATCH)
            observed(client, 4)
        assert (task.refresh().in_flight, task.refresh().forwarded) == (2, 0)
        [group] = task.refresh().to_message().groups
        assert "`redrive lost TASK`" in group.detail and "--trust-watch" not in group.detail
        assert client.observe_broker("q", needs_confirmation=True).destinations == [site.work]

        assert run(["lost", task.id]) == 2  # There is no terminal to ask on.
        first = next(iter(task.outcomes(result="in_flight")))
        assert not run(["lost", "--letter", first.id, "--yes"])
        reaches(client, dead=1, forwarded=1)
        assert not run(["lost", task.id, "--yes"])
        assert (task.wait().recovered, task.wait().failed_again) == (1, 2)
        assert {each.error.type for each in dead_letters(client, 2)} == {"Lost"}
        redrive_all(client)
        assert sorted(handled + site.consume(2)) == bodies(3)
        reaches(client, done=3)
    assert run(["lost", "--letter", first.id, "--yes"]) == 8
    assert "No such letter" in capsys.readouterr().out and count(client, "done") == 3


@pytest.mark.parametrize("idle_shop", ["redis"], indirect=True)
def test_a_running_bridge_puts_back_a_key_that_redis_has_lost(idle_shop, bridging):
    keys = idle_shop.connection.default_channel.client
    name = f"{idle_shop.prefix}{idle_shop.spool}.key"
    with bridging(idle_shop.broker()):
        key = eventually(lambda: keys.getdel(name))
        assert eventually(lambda: keys.getdel(name)) == key


@pytest.mark.parametrize("idle_shop", ["rabbitmq"], indirect=True)
def test_what_rabbitmq_cannot_take_fails_alone(idle_shop, client, bridging):
    shop = idle_shop
    shop.app.amqp.queues[shop.work](shop.connection.default_channel).declare()

    def letter(headers=(), **changes):
        envelope = {
            "broker": "celery",
            "headers": {"task": "fine", "id": "1", **dict(headers)},
            "formats": [{"task": "fine", "digest": ""}],
            "queue": shop.work,
            "properties": {},
            "redis": {},
            "revoked": False,
        }
        return Letter("[[], {}, {}]", "boom", envelope=json.dumps(envelope | changes).encode())

    bad = [
        letter(queue=shop.mail),
        letter({"large": "x" * 200_000}),
        letter({"number": 2**70}),
        letter(properties={"priority": 256}),
    ]
    client.report("q", [*bad, letter()])
    with bridging(shop.broker()):
        redrive_all(client)
        reaches(client, forwarded=1)
    errors = [each.error.type for each in dead_letters(client, 4)]
    assert errors == ["Unroutable", "TooLarge", "BadEnvelope", "BadEnvelope"]
    assert shop.depth(shop.work) == 1


class TlsProxy(Proxy):
    def get_request(self):
        connection, address = super().get_request()
        return self.context.wrap_socket(connection, server_side=True), address


def test_a_certificate_is_checked_unless_the_url_says_otherwise(idle_shop, tmp_path):
    shop, authority = idle_shop, trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    trusting = f"ssl_ca_certs={tmp_path / 'ca.pem'}"

    def connects(certified_name, query):
        proxy = TlsProxy(*shop.proxy.target)
        proxy.context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        authority.issue_cert(certified_name).configure_cert(proxy.context)
        url = urlsplit(shop.proxied_url.replace(f":{shop.proxy.port}", f":{proxy.port}"))
        url = url._replace(scheme=f"{url.scheme}s", query=query).geturl()
        try:
            with proxy, CeleryBroker(url).open_sender() as sender:
                sender.check_connection()
        except BrokerOutage as outage:
            assert "CERTIFICATE_VERIFY_FAILED" in str(outage)
            return False
        return True

    assert connects("127.0.0.1", trusting)
    assert connects("other.test", "ssl_cert_reqs=none")
    assert not connects("127.0.0.1", "")
    assert not connects("other.test", trusting)

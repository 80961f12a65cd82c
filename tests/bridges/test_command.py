import json
import signal
import ssl
import subprocess
import sys

import pytest
import trustme

from redrive.client.cli.app import run
from redrive.v1.common_pb2 import KIND_EFFECT
from tests.bridges.processes import bridge_process
from tests.bridges.watching import dead_letters, reaches, redrive_all, watch_lasts
from tests.support.proxy import Proxy


@pytest.fixture
def fails(server, capsys, monkeypatch):
    """Runs a bridge that must end at once. Returns its exit code and its last line."""
    monkeypatch.setenv("REDRIVE_ADDRESS", server.address)
    monkeypatch.setenv("REDRIVE_TOKEN", server.token)

    def fails(*arguments):
        code = run(["bridge", *arguments, "--queue", "q"])
        printed = capsys.readouterr().err
        assert "hunter2" not in printed and "Traceback" not in printed
        return code, printed.splitlines()[-1]

    return fails


class TlsProxy(Proxy):
    def __init__(self, target, certificate):
        super().__init__(*target)
        self.context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        certificate.configure_cert(self.context)

    def get_request(self):
        connection, address = super().get_request()
        return self.context.wrap_socket(connection, server_side=True), address


@pytest.fixture
def authority(tmp_path, monkeypatch):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    return authority


def amqps(rabbit, proxy):
    return rabbit.url_at(f"127.0.0.1:{proxy.port}").replace("amqp://", "amqps://")


def test_the_command_bridges_over_tls_with_a_worker_token_and_stops_cleanly(
    rabbit, server, client, authority, tmp_path
):
    rabbit.kill([b"card 4242"])
    token = server.create_token("bridge", "worker", queues=["q"], kinds=["effect"])
    options = ["--from", rabbit.dlq, "--kind", "effect", "--watch-for", "2h", "--json"]
    options.append("--trust-watch")
    with TlsProxy(rabbit.proxy.target, authority.issue_cert("127.0.0.1")) as proxy:
        environment = {"REDRIVE_RABBITMQ_URL": amqps(rabbit, proxy), "REDRIVE_TOKEN": token}
        with bridge_process(
            server, tmp_path / "log", "rabbitmq", *options, **environment
        ) as bridge:
            assert dead_letters(client, 1)[0].kind == KIND_EFFECT
            task = redrive_all(client)
            reaches(client, forwarded=1)
            bridge.send_signal(signal.SIGTERM)
            assert bridge.wait() == 0
    watch_lasts(server, task, 7200)
    events = [json.loads(line)["event"] for line in (tmp_path / "log").read_text().splitlines()]
    assert events == [f"taking dead letters from {rabbit.dlq!r} into 'q'", "stopped"]


@pytest.mark.parametrize("fault", ["issuer", "name"])
def test_amqps_verifies_the_certificate(rabbit, fails, authority, fault):
    issuer, name = (trustme.CA(), "127.0.0.1") if fault == "issuer" else (authority, "other.test")
    with TlsProxy(rabbit.proxy.target, issuer.issue_cert(name)) as proxy:
        code, line = fails("rabbitmq", "--url", amqps(rabbit, proxy), "--from", rabbit.dlq)
    assert code == 1 and "certificate is not trusted" in line


def test_a_wrong_password_ends_the_command(rabbit, fails):
    url = f"amqp://nobody:hunter2@127.0.0.1:{rabbit.proxy.port}"
    code, line = fails("rabbitmq", "--url", url, "--from", rabbit.dlq)
    assert code == 1 and "ACCESS_REFUSED" in line


def test_a_missing_queue_ends_the_command(rabbit, sqs, fails):
    code, line = fails("rabbitmq", "--url", rabbit.url, "--from", rabbit.prefix + "\x1b[2J")
    assert code == 1 and "NOT_FOUND" in line and line.isprintable()
    code, line = fails("sqs", "--from", sqs.dlq + "-typo", "--endpoint-url", sqs.endpoint)
    assert code == 1 and "NonExistentQueue" in line


def test_a_bad_token_ends_the_command(sqs, fails, monkeypatch):
    monkeypatch.setenv("REDRIVE_TOKEN", "hunter2")
    code, line = fails(*sqs.arguments())
    assert code == 1 and "REDRIVE_TOKEN" in line


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("rabbitmq --url amqp://me:hunter2/x@127.0.0.1:1 --from d", "percent-encoded"),
        ("rabbitmq --url amqp://127.0.0.1:hunter2 --from d", "percent-encoded"),
        ("rabbitmq --url me:hunter2@127.0.0.1:1 --from d", "amqp[s]://"),
        ("rabbitmq --url amqp://127.0.0.1:1 --from d --to d", "itself"),
        ("rabbitmq --url amqp://127.0.0.1:1 --from d --watch-for soon", "not a span"),
        ("rabbitmq --url amqp://127.0.0.1:1 --from d --watch-for 15d", "14 days"),
        ("rabbitmq --url amqp://127.0.0.1:1 --from d --metrics-listen 9465", "HOST:PORT"),
        ("sqs --from orders-dlq --endpoint-url http://127.0.0.1:1", "URL"),
        ("sqs --from http://127.0.0.1:1/1/d --endpoint-url hunter2", "--endpoint-url"),
    ],
)
def test_usage_errors(fails, arguments, words):
    code, line = fails(*arguments.split())
    assert code == 2 and words in line


def python(program):
    return subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)


def test_help_loads_no_broker_library():
    loaded = python(
        "import sys; from redrive.client.cli.app import run; run(['bridge', 'sqs', '--help']);"
        "sys.exit(', '.join({'grpc', 'pika', 'boto3'} & sys.modules.keys()) or 0)"
    )
    assert (loaded.returncode, loaded.stderr) == (0, "") and "--endpoint-url" in loaded.stdout


def test_a_missing_extra_is_one_line():
    ended = python(
        "import sys; sys.modules['pika'] = None; from redrive.client.cli.app import run;"
        "sys.exit(run('bridge rabbitmq --url amqp://127.0.0.1:1 --from d --queue q'.split()))"
    )
    assert ended.stderr == "redrive: pika is not installed; add Redrive's [rabbitmq] extra\n"

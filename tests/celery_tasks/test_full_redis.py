"""A Redis of the test's own, which is full or refuses a command."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace

import kombu
import pytest
import redis

from redrive.client.bridges.celery import CeleryBroker
from redrive.client.integrations.celery.capture import Capture
from redrive.client.integrations.celery.spool import Spool
from redrive.v1.common_pb2 import Error
from tests.bridges.watching import dead_letters, reaches
from tests.support.waiting import eventually


@pytest.fixture
def socket_path():
    if not (shutil.which("redis-server") or os.environ.get("CI")):
        pytest.skip("redis-server is not installed")
    with tempfile.TemporaryDirectory() as folder:  # A socket's path must be short.
        path = f"{folder}/socket"
        command = ["redis-server", "--port", "0", "--unixsocket", path, "--save", ""]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            try:
                eventually(lambda: Path(path).exists())
                yield path
            finally:
                process.kill()


def spool_failures(url, bodies):
    spool = Spool(lambda: kombu.Connection(url), "redrive.spool")
    capture = Capture(SimpleNamespace(hostname="test", app=SimpleNamespace(tasks={})), spool)
    for content_type, body in bodies:
        message = kombu.Message(body, content_type=content_type, headers={"task": "t", "id": "1"})
        capture.failed(message, lambda: Error(type="ValueError"))
    spool.close()


def test_a_spool_that_has_filled_redis_is_emptied(socket_path, client, bridging, caplog):
    url, json = f"redis+socket://{socket_path}", "application/json"
    # The first needs a key to be stored, and the second has to be moved.
    needs_room = [("application/x-python-serialize", b"pickle"), (json, b"x" * 2**21)]
    spool_failures(url, [*needs_room, (json, b"[[], {}, {}]")])
    with redis.Redis(unix_socket_path=socket_path) as own:
        own.config_set("maxmemory", 1)
        with bridging(CeleryBroker(url)):
            reaches(client, dead=1)
            eventually(lambda: "maxmemory" in caplog.text and own.llen("redrive.spool") == 2)
            own.config_set("maxmemory", 0)
            eventually(lambda: own.llen("redrive.spool") == 0)
        assert own.llen("redrive.spool.refused") == 1
    assert dead_letters(client, 2)[1].payload == b"pickle"
    assert "redrive.spool.key" not in caplog.text


def test_an_error_from_redis_puts_no_record_in_the_log(socket_path, bridging, caplog):
    url = f"redis+socket://{socket_path}"
    spool_failures(url, [("application/json", b"[[], {}, {}]")])
    with redis.Redis(unix_socket_path=socket_path) as own:
        own.execute_command("ACL", "SETUSER", "default", "-lrem")
    with bridging(CeleryBroker(url)):
        eventually(lambda: "no permissions" in caplog.text)
    assert "body" not in caplog.text

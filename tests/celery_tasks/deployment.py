"""The shop's app on a real broker, under names of its own, with real workers."""

import json
import os
import secrets
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import kombu
import pytest
import redis

from redrive.client.bridges.celery import CeleryBroker
from tests.celery_tasks.shop import make_app
from tests.support.databases import service_url
from tests.support.processes import clean_environment
from tests.support.proxy import Proxy
from tests.support.waiting import eventually

BROKERS = ["redis", "rabbitmq"]
# For what does not depend on the broker.
on_one_broker = pytest.mark.parametrize(
    "running_shop",
    ["redis", pytest.param("rabbitmq", marks=pytest.mark.full_size)],
    indirect=True,
    scope="session",
)


class Names:
    """A prefix on one broker, and a proxy to that broker."""

    def __init__(self, kind):
        self.is_redis = kind == "redis"
        self.url = service_url(f"REDRIVE_TEST_{kind.upper()}_URL")
        self.prefix = f"redrive-test-{secrets.token_hex(6)}."
        self.work, self.mail, self.spool = (self.prefix + n for n in ("work", "mail", "spool"))
        self.options = {}

    def __enter__(self):
        parts = urlsplit(self.url)
        port = parts.port or (6379 if self.is_redis else 5672)
        self.proxy = Proxy(parts.hostname, port).__enter__()
        user = "".join(parts.netloc.rpartition("@")[:2])
        self.proxied_url = parts._replace(netloc=f"{user}127.0.0.1:{self.proxy.port}").geturl()
        self.connection = kombu.Connection(self.url, transport_options=self.options)
        return self

    def __exit__(self, *exception):
        self.proxy.__exit__()
        if self.is_redis:
            with redis.Redis.from_url(self.url) as client:
                for key in client.scan_iter(f"{self.prefix}*", count=1000):
                    client.delete(key)
        else:
            with self.connection.channel() as channel:
                for name in ("work", "mail", "spool", "spool.key", "spool.refused"):
                    channel.queue_delete(self.prefix + name)
                for name in ("work", "topics", "control.pidbox"):
                    channel.exchange_delete(self.prefix + name)
                channel.exchange_delete(f"reply.{self.prefix}control.pidbox")
        self.connection.release()

    def broker(self, *spools, key=None):
        spools = spools or [self.spool]
        return CeleryBroker(self.proxied_url, spools, transport_options=self.options, key=key)

    def arguments(self):
        return [
            *("celery", "--broker", self.proxied_url, "--from", self.spool),
            *("--transport-options", json.dumps(self.options)),
        ]

    def depth(self, queue):
        if self.is_redis:
            return self.connection.default_channel._size(queue)
        with self.connection.channel() as channel, suppress(*self.connection.channel_errors):
            return channel.queue_declare(queue, passive=True).message_count
        return 0

    def publish(self, queue, body, **properties):
        kombu.Producer(self.connection.default_channel).publish(body, queue, **properties)


class Shop(Names):
    def __init__(self, kind, folder, **settings):
        super().__init__(kind)
        self.folder = folder
        # The usual recipe for ten priorities. The bridge is not told of it.
        layout = {"priority_steps": list(range(10)), "sep": ":"}
        # Kombu would share one pool among apps that have the same settings.
        own = layout if self.is_redis else {"client_properties": {"connection_name": self.prefix}}
        if self.is_redis:
            self.options = {"global_keyprefix": self.prefix}
        (folder / "results").mkdir()
        self.settings = {
            "broker_url": self.url,
            "broker_transport_options": self.options | own,
            "result_backend": self.url if self.is_redis else f"file://{folder}/results",
            "result_backend_transport_options": self.options,
        } | settings

    def __enter__(self):
        self.app = make_app(self.folder, self.prefix, self.settings)
        self.reset()
        return super().__enter__()

    def __exit__(self, *exception):
        self.app.pool.force_close_all()
        self.app.close()
        super().__exit__(*exception)

    def __getitem__(self, task):
        return self.app.tasks[task]

    @contextmanager
    def worker(self, pool="prefork", **settings):
        described = {"folder": str(self.folder), "prefix": self.prefix}
        log = self.folder / f"{secrets.token_hex(4)}.log"
        with log.open("w") as output:
            process = subprocess.Popen(
                [
                    *(sys.executable, "-m", "celery", "-A", "tests.celery_tasks.shop", "worker"),
                    *("--pool", pool, "--concurrency", "2", "--loglevel", "INFO"),
                    *("--without-mingle", "--without-gossip", "--without-heartbeat"),
                    *("--hostname", f"{self.prefix}{log.stem}@test"),
                ],
                cwd=Path(__file__).parents[2],
                env=clean_environment(
                    SHOP=json.dumps(described | {"settings": self.settings | settings}),
                    C_FORCE_ROOT=1,
                ),
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        process.log = log
        try:
            eventually(lambda: " ready." in log.read_text() or process.poll() is not None, 60)
            assert process.poll() is None, log.read_text()
            yield process
        finally:
            kill(process)

    def reset(self):
        (self.folder / "runs").write_text("")
        for flag in self.folder.glob("*.mended"):
            flag.unlink()

    def mend(self, *tasks):
        for task in tasks:
            (self.folder / f"{task}.mended").touch()

    def runs(self, event, task=None):
        lines = (self.folder / "runs").read_text().split("\n")[:-1]
        found = [run for run in map(json.loads, lines) if run["event"] == event]
        return [run for run in found if task in (None, run.get("task"))]


def kill(worker):
    """The worker and its children, which are a process group of their own."""
    if worker.returncode is None:
        with suppress(ProcessLookupError):
            os.killpg(worker.pid, signal.SIGKILL)
    worker.wait()

"""`redrive bridge` in a process of its own."""

import multiprocessing
import os
import pkgutil
import signal
import sys
from contextlib import contextmanager

from redrive.client import Client, bridges
from redrive.client.bridges.core.settings import Settings
from redrive.client.cli.app import run
from tests.support.processes import clean_environment

DEFAULT_SETTINGS = Settings.__init__.__kwdefaults__

# Forked from a clean process that has done the imports, which would take a second each time.
_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    ["pytest", __name__, f"{bridges.__name__}.core.bridge"]
    + [each.name for each in pkgutil.iter_modules(bridges.__path__, f"{bridges.__name__}.")]
)


def meddle(client, when, method, action):
    """Runs `action` once, "before" or "after" the first call of the method that has work in it."""
    real, pending = getattr(client, method), [action]

    def call(*arguments, **options):
        if pending and when == "before" and isinstance(arguments[-1], list):
            pending.pop()()
        result = real(*arguments, **options)
        if pending and when == "after" and any(each.id for each in result):
            pending.pop()()
        return result

    setattr(client, method, call)


class _Process(_FORKS.Process):
    def wait(self):
        self.join()
        return self.exitcode

    def send_signal(self, number):
        os.kill(self.pid, number)


def _run(arguments, environment, log_path, dies, settings):
    DEFAULT_SETTINGS.update(settings)
    os.environ.clear()
    os.environ.update(environment)
    log = os.open(log_path, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    for stream in (1, 2):
        os.dup2(log, stream)
    if dies:
        meddle(Client, *dies.split(), lambda: os.kill(os.getpid(), signal.SIGKILL))
    sys.exit(run(arguments))


@contextmanager
def bridge_process(server, log_path, *arguments, dies=None, **environment):
    """With `dies`, such as "before report", it SIGKILLs itself at that point."""
    environment = {"REDRIVE_ADDRESS": server.address, "REDRIVE_TOKEN": server.token} | environment
    queue = [] if "--queue" in arguments else ["--queue", "q"]
    command, environment = ["bridge", *arguments, *queue], clean_environment(**environment)
    process = _Process(target=_run, args=(command, environment, log_path, dies, DEFAULT_SETTINGS))
    process.start()
    try:
        yield process
    finally:
        process.kill()
        process.join()
        process.close()

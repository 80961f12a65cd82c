"""`redrive bridge` in a process of its own."""

import subprocess
import sys
from contextlib import contextmanager

from tests.support.processes import BIN, clean_environment

# The real command, which SIGKILLs itself on one side of the first call that carries real work.
_DYING = """
import os, signal, sys
from redrive.client import Client
from redrive.client.cli.app import run

when, name = sys.argv[1].split()
real = getattr(Client, name)

def call(client, *arguments, **options):
    if when == "before" and isinstance(arguments[-1], list):
        os.kill(os.getpid(), signal.SIGKILL)
    result = real(client, *arguments, **options)
    if when == "after" and any(getattr(each, "id", "") for each in result):
        os.kill(os.getpid(), signal.SIGKILL)
    return result

setattr(Client, name, call)
sys.exit(run(sys.argv[2:]))
"""


@contextmanager
def bridge_process(server, log_path, *arguments, dies=None, **environment):
    """`dies` is "before" or "after", and the name of a client method."""
    program = [sys.executable, "-c", _DYING, dies] if dies else [BIN / "redrive"]
    environment = {"REDRIVE_ADDRESS": server.address, "REDRIVE_TOKEN": server.token} | environment
    with log_path.open("a") as log:
        process = subprocess.Popen(
            [*program, "bridge", *arguments, "--queue", "q"],
            env=clean_environment(**environment),
            stdout=log,
            stderr=log,
        )
    try:
        yield process
    finally:
        process.kill()
        process.wait()

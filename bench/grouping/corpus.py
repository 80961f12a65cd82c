"""Provokes every cause, and labels each error with the cause that was provoked."""

import logging
import os
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, chdir
from dataclasses import astuple
from pathlib import Path
from types import ModuleType
from typing import Any
from unittest import mock

import boto3
import httpx
import psycopg
import requests
import sqlalchemy as sa
from botocore.config import Config
from moto.server import ThreadedMotoServer

from bench.grouping import servers
from bench.grouping.data import Causes, Services, samples
from redrive.client.values.error_text import describe
from redrive.store.values import Error

ERRORS_PER_CAUSE = 25
Labelled = tuple[str, Error]
_HERE = Path(__file__).resolve().parent
_NO_AWS_ACCOUNT = {
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    "AWS_EC2_METADATA_DISABLED": "true",
}


def generate(part: ModuleType) -> list[Labelled]:
    """A part is a package with `causes(services)`, and causes.js and Causes.java beside it."""
    source = Path(part.__file__).resolve().parent
    with ExitStack() as stack:
        services = _start(stack)
        errors = [
            each
            for library, causes in part.causes(services).items()
            for each in _in_python(library, causes)
        ]
        subprocess.run(
            ["javac", "-d", "classes", _HERE / "Provoke.java", source / "Causes.java"], check=True
        )
        arguments = [str(each) for each in (services.folder, services.port, services.closed)]
        errors += _in_program(["node", f"{_HERE}/provoke.js", f"{source}/causes.js", *arguments])
        errors += _in_program(["java", "-cp", "classes", "Provoke", *arguments])
    return [(f"{source.name}, {cause}", error) for cause, error in errors]


def _start(stack: ExitStack) -> Services:
    enter = stack.enter_context
    enter(servers.loopback_names())
    enter(mock.patch.dict(os.environ, _NO_AWS_ACCOUNT))
    # Relative, since everything under /tmp is blanked and would test nothing.
    enter(chdir(enter(tempfile.TemporaryDirectory())))
    folder = Path("data")
    folder.mkdir()
    session = enter(requests.Session())
    session.trust_env, session.max_redirects = False, 2
    socket_folder = enter(servers.postgres())
    postgres = sa.create_engine(f"postgresql+psycopg://postgres@/postgres?host={socket_folder}")
    stack.callback(postgres.dispose)
    return Services(
        folder=folder,
        port=enter(servers.web()),
        closed=enter(servers.closed_port()),
        httpx=enter(httpx.Client(trust_env=False)),
        requests=session,
        aws=_moto(stack),
        psycopg=enter(psycopg.connect(host=socket_folder, user="postgres", autocommit=True)),
        postgres=postgres,
        sqlite=sa.create_engine("sqlite://"),
    )


def _moto(stack: ExitStack) -> Callable[..., Any]:
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    stack.callback(server.stop)
    moto = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    session = boto3.Session("dummy", "dummy", region_name="us-east-1")
    config = Config(retries={"total_max_attempts": 1}, proxies={}, s3={"addressing_style": "path"})
    return lambda service, url=moto: session.client(service, endpoint_url=url, config=config)


def _in_python(library: str, causes: Causes) -> Iterator[Labelled]:
    for name, provoke in causes.items():
        cause = f"{library}: {name}"
        for data in samples(cause, ERRORS_PER_CAUSE):
            try:
                provoke(data)
            except Exception as error:
                said = describe(error)
                yield cause, Error(said.type, said.message, said.trace)
            else:
                raise AssertionError(f"{cause} did not fail")


def _in_program(command: list[str]) -> Iterator[Labelled]:
    def run(lines: list[str]) -> list[str]:
        text = "\n".join(lines)
        done = subprocess.run(
            command, input=text, stdout=subprocess.PIPE, encoding="utf-8", check=True, timeout=600
        )
        return done.stdout.splitlines()

    orders = [
        "\t".join(map(str, (name, *astuple(data))))
        for name in run([])
        for data in samples(f"{command[0]}: {name}", ERRORS_PER_CAUSE)
    ]
    failures = run(orders)
    assert len(failures) == len(orders), f"a cause in {command[0]} did not fail"
    for line in failures:
        name, *parts = (bytes.fromhex(part).decode() for part in line.split(" "))
        yield f"{command[0]}: {name}", Error(*parts)

"""Provokes every cause, and labels each error with the cause that was provoked."""

import logging
import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, chdir
from dataclasses import astuple
from pathlib import Path
from unittest import mock

import psycopg
import sqlalchemy as sa
from moto.server import ThreadedMotoServer

from bench.grouping import (
    database_causes,
    further_causes,
    held_out_causes,
    network_causes,
    parsing_causes,
    servers,
)
from bench.grouping.data import HELD_OUT, Causes, held_out, samples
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


def is_held_out(cause: str) -> bool:
    return HELD_OUT in cause


def generate() -> list[Labelled]:
    with ExitStack() as stack:
        enter = stack.enter_context
        enter(servers.loopback_names())
        enter(mock.patch.dict(os.environ, _NO_AWS_ACCOUNT))
        # Relative, since everything under /tmp is blanked and would test nothing.
        enter(chdir(enter(tempfile.TemporaryDirectory())))
        folder = Path("data")
        folder.mkdir()
        port, closed = enter(servers.web()), enter(servers.closed_port())
        libraries = {
            "pydantic": parsing_causes.validation()
            | further_causes.of_pydantic()
            | held_out(held_out_causes.of_pydantic()),
            "json": parsing_causes.documents()
            | further_causes.of_json(folder)
            | held_out(held_out_causes.of_json(folder)),
            "python": parsing_causes.standard(folder),
            "httpx": network_causes.of_httpx(port, closed),
            "requests": network_causes.of_requests(port, closed),
            "boto3": network_causes.of_boto3(_moto(stack), closed),
            **_databases(stack, closed),
        }
        arguments = [str(each) for each in (folder, port, closed)]
        return [
            *(each for name, causes in libraries.items() for each in _in_python(name, causes)),
            *_in_program(["node", str(_HERE / "causes.js"), *arguments]),
            *_in_program(["java", str(_HERE / "Causes.java"), *arguments]),
        ]


def _moto(stack: ExitStack) -> int:
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    stack.callback(server.stop)
    return server.get_host_and_port()[1]


def _databases(stack: ExitStack, closed: int) -> dict[str, Causes]:
    folder = stack.enter_context(servers.postgres())
    connection = stack.enter_context(psycopg.connect(host=folder, user="postgres", autocommit=True))
    connection.execute(database_causes.SCHEMA)
    postgres = sa.create_engine(f"postgresql+psycopg://postgres@/postgres?host={folder}")
    stack.callback(postgres.dispose)
    sqlite = sa.create_engine("sqlite://")
    with sqlite.begin() as tables:
        for statement in database_causes.SCHEMA.split(";")[1:]:
            tables.exec_driver_sql(statement)
    return {
        "psycopg": database_causes.of_psycopg(connection, folder, closed),
        "sqlalchemy": database_causes.of_sqlalchemy(postgres),
        "sqlalchemy-sqlite": database_causes.of_sqlalchemy(sqlite),
    }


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

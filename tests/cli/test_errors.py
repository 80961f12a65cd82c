import shlex
import socket
import subprocess
import sys

import pytest


def assert_one_line(result, code, advice):
    assert (result.code, result.out) == (code, "")
    [line] = result.err.splitlines()
    assert line.startswith("redrive: ")
    assert advice in line


@pytest.mark.parametrize(
    ("line", "code", "advice"),
    [
        ("grups", 2, "'groups'"),
        ("groups --token abc", 2, "--token-file"),
        ("show", 2, "See `redrive show --help`"),
        ("list --kind efect", 2, "effect"),
        ("list --limit 0", 2, "from 1 to"),
        ("list --header tenant", 2, "tenant=acme"),
        ("list --since 01/02/2026", 2, "2026-01-02 or 2026-02-01"),
        ("list --since 1h --until 2h", 2, "must be before --until"),
        ("list --since 0h", 2, "--since "),
        ("start --yes", 2, "or --all"),
        ("start --all --queue '' --yes", 2, "--queue is empty"),
        ("start --all --until ' ' --yes", 2, "--until is empty"),
        ("start --all --rate 0 --yes", 2, "--rate "),
        ("discard '' --all --yes", 2, "is empty"),
        ("discard 1-abc --all", 2, "not both"),
        ("streams unblock ''", 2, "is empty"),
        ("streams unblock --pattern '('", 2, "--pattern "),
        ("streams reset --yes", 2, "or --all"),
        ("--address '' groups", 2, "--address is empty"),
        ("pace 1-abc", 2, "give --rate"),
        ("groups --queue jbos", 1, "queue 'jbos' was not found; `redrive queues`"),
        ("groups --queue jbos --json", 1, "was not found"),
        ("list --queue jbos", 1, "was not found"),
        ("start --queue jbos", 1, "was not found"),
        ("restore --queue jbos", 1, "was not found"),
        ("streams blocked --queue jbos", 1, "was not found"),
        ("streams unblock nope", 1, "`redrive streams list`"),
        ("discard nope", 1, "`redrive list`"),
        ("watch nope", 1, "`redrive tasks`"),
        ("groups --token-file /no/such/file", 1, "/no/such/file: No such file"),
    ],
)
def test_a_mistake_is_one_helpful_line_and_changes_nothing(
    line, code, advice, redrive, client, bury
):
    bury()
    assert_one_line(redrive(*shlex.split(line)), code, advice)
    assert not list(client.redrives.list())
    assert client.dead_letters.summary().count == 1


@pytest.mark.parametrize("token", ["wrong-secret", ""])
def test_a_bad_token(token, redrive, monkeypatch):
    monkeypatch.setenv("REDRIVE_TOKEN", token)
    result = redrive("status")
    assert_one_line(result, 1, "set REDRIVE_TOKEN")
    assert "wrong-secret" not in result.err


def test_a_missing_server(redrive):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{not_listening.getsockname()[1]}"
        assert_one_line(redrive("groups", "--address", address), 1, f"server at {address}")


@pytest.mark.parametrize("line", ["{} streams list", "streams {} list", "streams list {}"])
def test_shared_flags_go_anywhere(line, redrive, server, client, monkeypatch):
    client.streams.subscribe("a", source="a", queue="a")
    monkeypatch.setenv("REDRIVE_ADDRESS", "127.0.0.1:0")
    result = redrive(*line.format(f"--address {server.address} --json").split())
    assert [each["name"] for each in result.records] == ["a"]


@pytest.mark.parametrize("flags", [["--json"], []])
def test_a_closed_pipe_is_quiet(flags, bury, spawn):
    bury(3)
    process = spawn("list", *flags)
    process.stdout.close()
    assert (process.stderr.read(), process.wait()) == ("", 141)


def test_help_loads_neither_grpc_nor_sqlalchemy():
    program = """
import sys, typer
from redrive.client.cli.app import app, run

def visit(command, path):
    assert run([*path, "--help"]) == 0
    for name, subcommand in getattr(command, "commands", {}).items():
        visit(subcommand, [*path, name])

visit(typer.main.get_command(app), [])
sys.exit(", ".join({"grpc", "sqlalchemy", "google.protobuf"} & set(sys.modules)) or None)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert "Usage: redrive streams unblock" in done.stdout

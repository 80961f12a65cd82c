"""A flag that takes one value never keeps the last of two in silence."""

import pytest
import typer

from redrive.client.cli import app as client_cli
from redrive.client.cli.flags.connection import Connection
from redrive.server import cli as server_cli


@pytest.fixture
def offline(monkeypatch):
    monkeypatch.setattr(Connection, "open", lambda _: pytest.fail("the command ran"))


def single_flags(command, words=()):
    for flag in command.params:
        if flag.param_type_name == "option" and not (flag.multiple or flag.is_flag):
            yield [*words], flag.opts[0]
    for name, subcommand in getattr(command, "commands", {}).items():
        yield from single_flags(subcommand, (*words, name))


def test_every_flag_of_redrive_refuses_a_second_value(capsys, offline):
    flags = list(single_flags(typer.main.get_command(client_cli.app)))
    assert len(flags) > 100
    for words, flag in flags:
        assert client_cli.run([*words, flag, "hunter2", f"{flag}=2"]) == 2
        printed = capsys.readouterr().err
        assert f"{flag} takes one value" in printed and "hunter2" not in printed


def test_every_flag_of_redrive_server_refuses_a_second_value(capsys, monkeypatch, tmp_path):
    monkeypatch.setenv("REDRIVE_HOME", str(tmp_path))
    flags = list(single_flags(typer.main.get_command(server_cli.app)))
    assert len(flags) > 10
    for words, flag in flags:
        # The stray word would end the command too, if the repeat were let through.
        monkeypatch.setattr("sys.argv", ["", *words, flag, "1", flag, "2", "stray", "stray"])
        with pytest.raises(SystemExit, match="2"):
            server_cli.main()
        assert f"{flag} takes one value" in " ".join(capsys.readouterr().err.split())


def test_a_flag_before_the_command_is_not_overridden_after_it(capsys, offline):
    assert client_cli.run(["--address", "127.0.0.1:1", "status", "--address", "127.0.0.1:2"]) == 2
    assert "--address takes one value" in capsys.readouterr().err


def test_a_switch_and_its_opposite_are_refused(capsys, offline):
    assert client_cli.run(["queues", "jobs", "--pause", "--resume"]) == 2
    assert "--pause/--resume takes one value" in capsys.readouterr().err


def test_a_repeated_switch_drops_nothing(server, monkeypatch):
    monkeypatch.setenv("REDRIVE_TOKEN", server.token)
    assert (
        client_cli.run(["--json", "status", "--json", "--json", "--address", server.address]) == 0
    )

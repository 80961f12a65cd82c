"""`redrive` and `redrive-server` read a span the same way."""

from datetime import timedelta

import pytest

from redrive.client.cli.exits import UsageError
from redrive.client.cli.flags import times
from redrive.server.cli import options
from redrive.store.errors import InvalidArgument


@pytest.mark.parametrize(
    ("text", "milliseconds"),
    [
        ("0", 0),
        ("0s", 0),
        ("50ms", 50),
        ("1.5s", 1_500),
        (" 30 s ", 30_000),
        ("1h30m", 5_400_000),
        ("1 hour 30 mins", 5_400_000),
        ("an hour", 3_600_000),
        ("7d", 604_800_000),
        ("1w", 604_800_000),
        ("999999999999ms", 999_999_999_999),
    ],
)
def test_both_commands_accept(text, milliseconds):
    assert times.parse_span(text, "--flag") == timedelta(milliseconds=milliseconds)
    assert options.parse_span("flag", text) == milliseconds * 1_000


@pytest.mark.parametrize("text", ["", "6", "-6h", "1h30", "6M", "1y", "1e3s", ".5s", "ah", "soon"])
def test_both_commands_refuse(text):
    with pytest.raises(UsageError, match="--flag"):
        times.parse_span(text, "--flag")
    with pytest.raises(InvalidArgument, match="flag"):
        options.parse_span("flag", text)


def test_only_the_server_takes_more_than_a_century():
    assert options.parse_span("keep-finished", "99999d") == 99_999 * 86_400_000_000
    with pytest.raises(UsageError):
        times.parse_span("99999d", "--flag")

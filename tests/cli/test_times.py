import time
from datetime import datetime, timedelta

import pytest

from redrive.client.cli.exits import UsageError
from redrive.client.cli.flags.times import parse_when

NOW = datetime.fromisoformat("2027-01-02T03:00")  # A Saturday.


@pytest.fixture(autouse=True)
def in_new_york(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "EST5EDT,M3.2.0,M11.1.0")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize(
    ("text", "minutes"),
    [
        ("6h", 360),
        ("1h30m", 90),
        ("1.5H", 90),
        ("2 hours ago", 120),
        ("an hour ago", 60),
        ("2d", 2_880),
    ],
)
def test_spans(text, minutes):
    assert parse_when(text, "--since", NOW) == timedelta(minutes=minutes)


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("2026-12-30", "2026-12-30T00:00-05:00"),
        ("2026-07-01 14:30", "2026-07-01T14:30-04:00"),
        ("2026-12-30T14:30:05Z", "2026-12-30T14:30:05Z"),
        ("2026-12-30T14:30+05:30", "2026-12-30T14:30+05:30"),
        ("2026-01-02 14:30 UTC", "2026-01-02T14:30Z"),
        ("2026-12-30 14:30 UTC+2", "2026-12-30T14:30+02:00"),
        ("2026/01/02", "2026-01-02T00:00-05:00"),
        ("2026-12", "2026-12-01T00:00-05:00"),
        ("30/12/2026", "2026-12-30T00:00-05:00"),
        ("12/30/2026 2pm", "2026-12-30T14:00-05:00"),
        ("Wed, 30 Dec 2026 14:30:00 GMT", "2026-12-30T14:30Z"),
        ("today", "2027-01-02T00:00-05:00"),
        ("Yesterday", "2027-01-01T00:00-05:00"),
        ("yesterday at 14:30", "2027-01-01T14:30-05:00"),
        ("02:30", "2027-01-02T02:30-05:00"),
        ("14:30", "2027-01-01T14:30-05:00"),
        ("2pm", "2027-01-01T14:00-05:00"),
        ("07:30 UTC", "2027-01-02T07:30Z"),
        ("14:30 +09:00", "2027-01-02T14:30+09:00"),
        ("monday", "2026-12-28T00:00-05:00"),
        ("Dec 30", "2026-12-30T00:00-05:00"),
        ("30 December 14:30", "2026-12-30T14:30-05:00"),
        ("Jan 1st", "2027-01-01T00:00-05:00"),
    ],
)
def test_moments_are_local_unless_zoned_and_lean_to_the_past(text, meant):
    assert parse_when(text, "--since", NOW) == datetime.fromisoformat(meant)


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("01/02/2026", "2026-01-02 or 2026-02-01"),
        ("1.2.2026 14:30", "2026-01-02 or 2026-02-01"),
        ("3/4", "2027-03-04 or 2027-04-03"),
        ("25/12/26", "YYYY-MM-DD"),
        ("14:30 CST", "an offset"),
        ("6", "try 6h"),
        ("0", "try 6h"),
        ("-6h", "try 6h"),
        ("1h30", "try 6h"),
        ("1y", "try 6h"),
        ("3 months ago", "try 6h"),
        ("yesterday 5", "try 6h"),
        ("2026-02-30", "try 6h"),
        ("999999999w", "try 6h"),
        ("soon", "try 6h"),
    ],
)
def test_what_could_be_misread_is_refused_with_the_fix(text, advice):
    with pytest.raises(UsageError, match=advice):
        parse_when(text, "--since", NOW)

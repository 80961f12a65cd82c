import json
from datetime import UTC, datetime

import pytest

from redrive.client.transfer import json_records
from tests.support.api import EFFECT


@pytest.mark.parametrize(
    ("given", "payload"),
    [
        (r'"payload": "caf\u00e9\r\n"', "café\r\n".encode()),
        ('"payload": "a\u2028b\x85"', "a\u2028b\x85".encode()),
        ('"payload": ""', b""),
        ('"payload": null', b"null"),
        ('"payload": [1.10, 1e400, -0, 1E+2, true]', b"[1.10,1e400,-0,1E+2,true]"),
        ('"payload": {"z": "é b", "a": {}}', '{"z":"é b","a":{}}'.encode()),
        pytest.param(f'"payload": {"9" * 5000}', b"9" * 5000, id="big integer"),
        (r'"payload": ["\ud800"]', rb'["\ud800"]'),
        (r'"payload_base64": "AP8A\n/w==", "payload": null', b"\0\xff\0\xff"),
    ],
)
def test_a_payload_is_text_or_json_records_or_base64(load, stored, given, payload):
    assert load(f'{{"queue": "q", {given}}}').code == 0
    assert [letter.payload for letter in stored()] == [payload]


def test_every_field_is_stored(load, stored, line):
    error = {"type": "Timeout", "message": "late \ud800", "trace": "a\nb"}
    headers = {"a": "b", "retries": 3, "urgent": True}
    load(line(error=error, kind="Effect", name="charge", headers=headers, attempts=4) + line())
    full, bare = stored()
    assert (full.error.type, full.error.message) == ("Timeout", r"late \ud800")
    assert (full.error.trace, full.kind, full.name, full.attempts) == ("a\nb", EFFECT, "charge", 4)
    assert dict(full.headers) == {"a": "b", "retries": "3", "urgent": "true"}
    assert (bare.error.type, bare.error.message) == ("", "boom")


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ('"paylaod": "SECRET"', "--map payload=paylaod"),
        ('"payload": 1, "error": {"code": 5}', 'unknown field "error.code"'),
        ('"payload": "SECRET", "payload": 2', '"payload" is given twice'),
        ('"payload": {"SECRET": 1, "SECRET": 2}', "the same key twice"),
        ('"payload": "SECRET", "payload_base64": ""', "both payload and payload_base64"),
        ('"payload_base64": "SECRET!"', "standard, padded base64"),
        (r'"payload": "SECRET\ud800"', "give its bytes as payload_base64"),
        ('"payload": [NaN]', "not valid JSON: it has no NaN"),
        ('"payload": "SECRET', "not valid JSON: Unterminated string"),
        ('"error": "boom"', "there is no payload"),
        ('"payload": 1, "error": ["boom"]', "error must be a string"),
        ('"payload": 1, "kind": "efect"', "one of message, effect, broadcast"),
        ('"payload": 1, "state": "done"', "--map headers.state=state"),
        ('"payload": 1, "attempts": 1.5', "must be a whole number"),
        ('"payload": 1, "attempts": true', "attempts must be a whole number"),
        ('"payload": 1, "attempts": NaN', "attempts must be a whole number"),
        ('"payload": 1, "failures_omitted": {}', "failures_omitted must be a whole number"),
        ('"payload": 1, "stream": "s", "position": [1]', "position must be a whole number"),
        (
            '"payload": 1, "earlier_failures": [{"attempt": false}]',
            "attempt must be a whole number",
        ),
        ('"payload": 1, "attempts": 2147483648', "must be a whole number"),
        ('"payload": 1, "headers": {"a": null}', 'headers["a"] must be a string'),
        (r'"payload": 1, "name": "\ud800"', "name has half of a surrogate pair"),
        ('"payload": 1, "failed_at": "2020-03-01 09:30"', "pass --timezone"),
        ('"payload": 1, "failed_at": 1583055000', "pass --epoch-unit"),
        ('"payload": 1, "failed_at": 46082.39', "looks like a spreadsheet's day number"),
        ('"payload": 1, "failed_at": "01/03/2020"', "not an ISO 8601 time"),
        ('"payload": 1, "earlier_failures": [{}]', 'needs a "failed_at"'),
        pytest.param('"payload": ' + "[" * 9000 + "]" * 9000, "nested too deeply", id="deep"),
        pytest.param(f'"payload": "{"x" * (2**20 + 1)}"', "payload: is 1,048,577", id="large"),
    ],
)
def test_a_bad_record_is_refused_alone_with_the_fix(load, line, fields, reason):
    result = load(f'{line()}{{"queue": "q", {fields}}}\n{line()}')
    assert (result.code, result.counts) == (1, (2, 0, 1))
    assert reason in result.refusals[2]
    assert "SECRET" not in result.out + result.err


def test_a_record_over_the_size_limit_is_refused_by_line(load, line):
    result = load(line("x" * json_records.MAX_RECORD_CHARACTERS) + line())
    assert result.counts == (1, 0, 1)
    assert "over 25,000,000 characters" in result.refusals[1]


@pytest.mark.parametrize(
    ("given", "options"),
    [
        ("2020-03-01T10:30:00.25+01:00", []),
        ("2020-03-01 09:30:00.25 UTC", []),
        ("2020-03-01t09:30:00.250000000z", ["--timezone", "Asia/Tokyo"]),
        ("2020-03-01 10:30:00.25", ["--timezone", "Europe/Paris"]),
        (1583055000.25, ["--epoch-unit", "s"]),
        ("1583055000250", ["--epoch-unit", "ms"]),
        (1583055000250000, ["--epoch-unit", "us"]),
        (1583055000250000000, ["--epoch-unit", "ns"]),
    ],
)
def test_a_time_takes_a_missing_zone_or_unit_from_an_option(load, stored, line, given, options):
    load(line(failed_at=given), *options)
    assert stored()[0].failed_at.ToDatetime(UTC) == datetime(2020, 3, 1, 9, 30, 0, 250_000, UTC)


@pytest.mark.parametrize("given", ["1970-01-01T00:00:00Z", "1969-12-31T23:59:58.999999Z"])
def test_a_time_at_or_before_1970_is_kept(load, stored, line, given):
    load(line(failed_at=given))
    assert stored()[0].failed_at.ToJsonString() == given


def test_a_time_that_an_option_does_not_settle_is_refused(load, line):
    times = ["2020-10-25 02:30", "2020-03-29 02:30", 1583055000250]
    content = "".join(line(failed_at=each) for each in times)
    refusals = load(content, "--timezone", "Europe/Paris", "--epoch-unit", "s").refusals
    assert "clock change" in refusals[1] and "clock change" in refusals[2]
    assert "outside the years" in refusals[3]


def test_the_queue_option_fills_in_and_never_overrides(load, stored, line):
    content = line() + json.dumps({"payload": "p"})
    assert "pass --queue" in load(content).refusals[2]
    assert load(content, "--queue", "given").counts == (1, 1, 0)
    assert [letter.queue for letter in stored()] == ["q", "given"]


def test_fields_are_dropped_only_when_named(load, stored, line):
    content = line(host="a", error={"message": "boom", "code": 5})
    ignoring = [
        word for name in ("host", "error.code", "queue") for word in ("--ignore-field", name)
    ]
    assert load(content, *ignoring[:2]).counts == (0, 0, 1)
    assert load(content, *ignoring, "--queue", "other").counts == (1, 0, 0)
    assert stored()[0].queue == "other"

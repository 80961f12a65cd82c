"""Other tools' dumps, --map, CSV and --dry-run."""

import base64
import csv
import io
import json
import shlex
import zlib
from datetime import UTC, datetime

import pytest

from redrive.client import Letter

NOON = datetime(2026, 2, 3, 12, tzinfo=UTC)
SECONDS = int(NOON.timestamp())
PHP_TRACE = "App\\NoInk: no ink in tray 2 in /app/Print.php:9\nStack trace:\n#0 {main}"


def table(*rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def sqs(dump=1):
    message = {
        "MessageId": "m-1",
        "ReceiptHandle": f"handle {dump}",
        "Body": "one",
        "Attributes": {"ApproximateReceiveCount": str(dump + 2), "SentTimestamp": f"{SECONDS}000"},
        "MessageAttributes": {
            "shop": {"DataType": "String", "StringValue": "east"},
            "Authorization": {"DataType": "String", "StringValue": "secret"},
        },
    }
    pages = [[message], [], [{"MessageId": "m-2", "Body": "two"}]]
    return "\n".join(json.dumps({"Messages": each}, indent=4) for each in pages)


def rabbitmq(dump=1, **changes):
    death = {"count": 3, "queue": "work", "reason": "rejected", "time": SECONDS}
    headers = {"shop": "east", "cookie": "secret", "x-death": [death], "x-delivery-count": dump}
    common = {"redelivered": dump > 1, "message_count": dump, "payload_bytes": 3}
    first = {"properties": {"headers": headers}, "payload": "one", "payload_encoding": "string"}
    second = {"properties": [], "payload": "gP8A", "payload_encoding": "base64"}
    return json.dumps([common | first | changes, common | second])


def kcat(dump=1):
    headers = ["shop", "east", "cookie", "secret"]
    headers += ["kafka_dlt-exception-fqcn", "ListenerExecutionFailedException"]
    headers += ["kafka_dlt-exception-cause-fqcn", "NoInk", "kafka_dlt-original-offset", "\0\udc99"]
    common = {"topic": "t", "partition": 0, "ts": SECONDS * 1000, "broker": dump, "key": None}
    messages = [{"offset": 1, "headers": headers, "payload": "one"}]
    messages += [{"offset": 2, "payload": "\udc80\udcff\0"}, {"offset": 3, "payload": None}]
    lines = (json.dumps(common | each, ensure_ascii=False) + "\n" for each in messages)
    return "".join(lines).encode(errors="surrogateescape")


def laravel(dump=1):
    row = {"id": 7, "connection": "redis", "queue": "q", "payload": '{"displayName": "Print"}'}
    row |= {"exception": PHP_TRACE, "failed_at": "2026-02-03 12:00:00"}
    return table(row, row.values()) if dump == 1 else json.dumps([row])


def sidekiq(dump=1):
    trace = base64.b64encode(zlib.compress(b'["a.rb:1", "b.rb:2"]')).decode()
    job = {"class": "Wrapper", "wrapped": "Print", "args": [1], "queue": "q", "jid": "j1"}
    job |= {"error_class": "NoInk", "error_message": "tray 2", "error_backtrace": trace}
    new = job | {"retry_count": 2, "failed_at": 1000, "retried_at": SECONDS * 1000}
    old = job | {"jid": "j2", "failed_at": float(SECONDS), "error_backtrace": ["a.rb:1"]}
    return f"{json.dumps(new)}\n{json.dumps(old)}\n"


@pytest.mark.parametrize(
    ("dump", "payloads", "error_type", "attempts"),
    [
        (sqs, [b"one", b"two"], "maxReceiveCount", 3),
        (rabbitmq, [b"one", b"\x80\xff\0"], "rejected", 3),
        (kcat, [b"one", b"\x80\xff\0", b""], "NoInk", 1),
        (laravel, [b'{"displayName": "Print"}'], "App\\NoInk", 0),
        (
            sidekiq,
            sidekiq().replace(": ", ":").replace(", ", ",").encode().splitlines(),
            "NoInk",
            3,
        ),
    ],
)
def test_a_dump_is_named_with_a_command_that_reads_it_and_a_later_dump_adds_nothing(
    redrive, load, stored, tmp_path, dump, payloads, error_type, attempts
):
    refused = load(dump())
    assert (refused.code, refused.counts) == (1, (0, 0, 0))
    command = shlex.split(refused.err.replace("\\\n", "").splitlines()[1])
    assert command[3:5] == ["--format", dump.__name__]
    result = redrive(*command[1:])
    assert result.code == 0 and ("leaves its messages" in result.err or "stay in" in result.err)
    letters = stored()
    assert [each.payload for each in letters] == payloads
    first = letters[0]
    assert (first.error.type, first.attempts) == (error_type, attempts)
    assert first.failed_at.ToDatetime(UTC) == NOON
    if dump in (sqs, rabbitmq, kcat):
        assert first.headers["shop"] == "east" and "secret" not in first.headers.values()
    assert load(dump(2), *command[3:]).counts == (0, len(payloads), 0)


def test_jobs_get_their_names_and_traces(load, stored):
    load(laravel(), "--format", "laravel", "--timezone", "Europe/Paris")
    load(sidekiq(), "--format", "sidekiq", "--ignore-field", "queue", "--queue", "other")
    php, new, old = stored()
    assert (php.name, php.error.message, php.error.trace) == (
        "Print",
        "no ink in tray 2",
        PHP_TRACE,
    )
    assert (php.failed_at.ToDatetime().hour, php.headers) == (
        11,
        {"id": "7", "connection": "redis"},
    )
    assert (new.name, new.error.trace, old.error.trace) == ("Print", "a.rb:1\nb.rb:2", "a.rb:1")
    assert old.failed_at == new.failed_at
    assert (new.queue, json.loads(new.payload)["queue"]) == ("other", "q")


@pytest.mark.parametrize(
    ("changes", "reason"),
    [({"payload_bytes": 9}, '"truncate"'), ({"properties": {"SECRET": 1}}, "malformed")],
)
def test_a_cut_or_malformed_message_is_refused_alone(load, changes, reason):
    result = load(rabbitmq(**changes), "--format", "rabbitmq", "--queue", "q")
    assert result.counts == (1, 0, 1) and reason in result.refusals[1]


def test_map_takes_paths_and_keeps_the_rest_as_headers(load, stored):
    record = {"job": {"args": {"n": "NUMBER"}, "host": "h"}, "tries": [{"why": "boom"}], "id": 4}
    record |= {"state": "failed", "name": "n", "password": "secret", "noise": 1}
    maps = ["records=items", "payload=job.args", "error=tries.0.why", "headers.state=state"]
    flags = [word for each in maps for word in ("--map", each)]
    content = json.dumps({"items": [record]}).replace('"NUMBER"', "1.10")
    assert load(content, *flags, "--queue", "q", "--ignore-field", "noise").code == 0
    [letter] = stored()
    assert (letter.payload, letter.error.message, letter.name) == (b'{"n":1.10}', "boom", "n")
    kept = {"job.host": "h", "state": "failed", "id": "4"}
    assert letter.headers == kept


@pytest.mark.parametrize(
    "record",
    [
        {"queue": "q", "payload": "v1", "host": "v2", "error": {"message": "v3", "code": "v4"}},
        {"body": "v1", "exception": "v2", "a b": "v3", "$(x)": {"deep": "v4"}},
        {"what": "v1", "why": "v2", "more": ["v3", "v4"]},
    ],
)
def test_the_advice_on_unknown_fields_works_and_loses_nothing(load, stored, record):
    content = json.dumps(record)
    names, _, flags = load(content).refusals[1].partition("--dry-run with ")
    assert all(f'"{name}"' in names for name in record.keys() - {"queue", "payload", "error"})
    assert load(content, *shlex.split(flags)).counts == (1, 0, 0)
    assert all(f"v{number}" in str(stored()[0]) for number in range(1, 5))


def test_a_wrong_map_or_encoding_is_a_usage_error(redrive):
    for flag, value in (("--map", "body=x"), ("--map", "payload"), ("--encoding", "hex")):
        result = redrive("import", "-", flag, value)
        assert result.code == 2 and f"{flag} {value} " in result.err


def test_letters_without_an_error_get_a_warning(load, line):
    assert "without an error: 1." in load(line() + line(error=None)).err


HEADER = ["queue", "payload", "error", "failed_at"]
ROWS = [["q", 'a,"b";\r\n{c}', "é", "2026-02-03 12:00:00+00"], ["q", "", "boom", ""]]
TABLES = {
    "semicolons": table(HEADER, *ROWS, delimiter=";"),
    "tabs": table(HEADER, *ROWS, delimiter="\t"),
    "marked and quoted": "\ufeff" + table(HEADER, *ROWS, quoting=csv.QUOTE_ALL),
    "titled": table(["Failed, by queue", "", ""], [], HEADER, [], ROWS[0], [""] * 4, ROWS[1]),
    "another case": table(["Queue", " PAYLOAD", "Error", "Failed At"], *ROWS),
    "padded": table(HEADER, *ROWS, delimiter="|").replace("|", ", "),
    "joined": table(HEADER, ROWS[0], HEADER, ROWS[1]),
}


@pytest.mark.parametrize("form", TABLES)
def test_a_table_reads_alike_however_it_was_saved(load, form):
    assert load(json.dumps([dict(zip(HEADER, row, strict=True)) for row in ROWS])).code == 0
    assert load(TABLES[form]).counts == (0, 2, 0)


@pytest.mark.parametrize("text", ["Access denied\n", "Sorry, no such queue\n"])
def test_a_line_of_prose_is_not_an_empty_table(load, text):
    assert load(text).counts == (0, 0, 1)


def test_a_table_takes_large_cells_and_names_bad_rows(load, stored):
    header = ["Payload", "Error.Type", "headers.shop"]
    content = (
        table(header, ["x\n" * 2**19, "E", "east"], ["short"], ["p", "E", ""]) + ',,Total\n"open'
    )
    result = load(content, "--queue", "q")
    assert result.counts == (2, 0, 2) and "has 1 cell and" in result.refusals[2**19 + 3]
    assert f"line {2**19 + 6}: not valid CSV" in result.err
    large, _ = stored()
    assert (len(large.payload), large.error.type, large.headers) == (2**20, "E", {"shop": "east"})


def test_a_dry_run_shows_what_an_import_then_stores(redrive, client, stored, line, tmp_path):
    path = tmp_path / "letters.jsonl"
    errors = ["disk 1 is full", "disk 2 is full", "no\x1b[2J answer", "disk 3 is full"]
    path.write_text("".join(line(error=each) for each in errors) + line(name="n" * 256))
    shown = redrive("import", path, "--dry-run")
    assert shown.code == 1 and "line 5: name: is 256 bytes" in shown.err
    assert r"no\x1b[2J answer" in shown.out and "nothing was stored" in shown.out
    events = redrive("import", path, "--dry-run", "--json").records
    assert not list(client.queues.list())
    redrive("import", path)
    groups = [(each["fingerprint"], each["count"]) for each in events if each["event"] == "group"]
    assert groups == [(stored()[0].fingerprint, 3), (stored()[2].fingerprint, 1)]
    assert client.check_report("q", Letter("p", errors[0]))[0].fingerprint == groups[0][0]


def test_a_dotted_name_and_a_nested_one_are_both_kept(load, stored):
    record = {"payload": "p", "log.level": "high", "log": {"level": "low"}}
    assert load(json.dumps(record), "--map", "queue=queue", "--queue", "q").code == 0
    assert stored()[0].headers == {"log.level": "high", "record.log.level": "low"}


def test_advice_does_not_take_an_orders_lines_for_the_records(load):
    order = {"order": 7, "lines": [{"sku": "a"}]}
    assert load(json.dumps(order), "--queue", "q").refusals[1].endswith("--map payload=.")


def test_advice_names_what_lies_outside_the_records(load):
    page = {"items": [{"body": "p"}], "region": "north"}
    advice = load(json.dumps(page), "--queue", "q").refusals[1]
    assert '"region"' in advice and advice.endswith("--map records=items")

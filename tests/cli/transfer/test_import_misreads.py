"""Files and advice that could lose, double or alter a record in silence."""

import json
import shlex

import pytest


@pytest.mark.parametrize(
    "odd", [{"payload": "2", "reason": "boom"}, {"paylaod": "2", "error": "boom"}]
)
def test_the_advice_on_a_mixed_file_adds_only_what_was_refused(load, line, odd):
    content = line() + json.dumps({"queue": "q", **odd})
    flags = load(content).refusals[2].partition("--dry-run with ")[2]
    assert load(content, *shlex.split(flags)).counts == (1, 1, 0)


@pytest.mark.parametrize("cut", ['ad": "x"}', 's":["a","name","b"]}'])
def test_json_after_a_cut_first_line_is_not_taken_for_a_header(load, cut):
    record = '{"queue":"q","payload":["a","name","b"],"error":"boom"}'
    assert load(f"{cut}\n{record}\n").counts == (1, 0, 1)


def test_a_line_inside_a_cell_is_not_taken_for_a_header(load, stored):
    cell = "rows\nid,name,payload,error\n1,a,b,c\n"
    assert load(f'payload,error\nfirst,e\n"{cell}",e\n', "--queue", "q").code == 0
    assert [each.payload for each in stored()] == [b"first", cell.encode()]


def test_a_table_with_mysqls_escapes_is_refused(load):
    row = [r'{"job":"App\\\\Print"}', r"E: no in /a.php:1\nStack trace:\n#0 {main}", "redis", "q"]
    content = "payload\texception\tconnection\tqueue\n" + "\t".join(row)
    result = load(content, "--format", "laravel")
    assert result.counts == (0, 0, 1) and "as CSV or JSON" in result.refusals[2]


@pytest.mark.parametrize(
    "fields",
    [
        {"payload": "v1", "topic": "v2", "partition": 0, "offset": 4},
        {"order": "v1", "items": [{"sku": "v2"}]},
    ],
)
def test_a_record_with_an_error_gets_no_advice_that_drops_it(load, stored, fields):
    content = json.dumps({"queue": "q", "error": "boom", **fields})
    flags = load(content).refusals[1].partition("--dry-run with ")[2]
    assert load(content, *shlex.split(flags)).counts == (1, 0, 0)
    [letter] = stored()
    assert (letter.queue, letter.error.message) == ("q", "boom")
    assert "v1" in str(letter) and "v2" in str(letter)


def test_a_column_is_ignored_as_the_header_spells_it(load, stored):
    content = "Queue,Body,Error,Card Number\nq,p,boom,4111\n"
    assert load(content, "--map", "payload=Body", "--ignore-field", "Card Number").code == 0
    assert not stored()[0].headers


def test_a_string_of_json_leaves_no_payload_or_credential_in_the_headers(load, stored):
    job = json.dumps({"args": "private", "password": "secret", "host": "h"})
    record = {"queue": "q", "job": job, "jo": '{"a": 1}'}
    assert load(json.dumps(record), "--map", "payload=job.args").code == 0
    assert stored()[0].headers == {"job.host": "h", "jo": '{"a": 1}'}


def test_a_field_and_a_header_of_the_same_name_are_both_kept(load, stored):
    message = {"topic": "t", "partition": 0, "offset": 1, "key": "k", "payload": "p"}
    message["headers"] = ["key", "other", "topic", "t"]
    assert load(json.dumps(message), "--format", "kcat", "--queue", "q").code == 0
    kept = {"kafka.source": "t[0]@1", "kafka.key": "k", "key": "other", "topic": "t"}
    assert stored()[0].headers == kept


def test_the_advice_on_a_record_that_is_not_text_spares_the_others(load, line):
    content = line("PAYLOAD").encode()
    result = load(content.replace(b"PAYLOAD", "é".encode()) + content.replace(b"PAYLOAD", b"\xe9"))
    assert result.counts == (1, 0, 1) and "if the whole file" in result.refusals[2]


def test_kcat_reads_the_errors_of_spring_cloud_stream(load, stored):
    message = {"topic": "t", "partition": 0, "offset": 1, "payload": "p"}
    message["headers"] = ["x-exception-fqcn", "E", "x-exception-message", "boom"]
    message["headers"] += ["x-exception-stacktrace", "at a"]
    load(json.dumps(message), "--format", "kcat", "--queue", "q")
    error = stored()[0].error
    assert (error.type, error.message, error.trace) == ("E", "boom", "at a")


def test_a_credential_in_a_list_of_headers_stays_out_of_the_headers(load, stored):
    listed = [{"key": "Authorization", "value": "Bearer x"}, {"key": "tenant", "value": "t"}]
    record = json.dumps({"body": "b", "error": "e", "headers": listed})
    assert load(record, "--queue", "q", "--map", "payload=body").code == 0
    assert [dict(each.headers) for each in stored()] == [{"tenant": "t"}]


@pytest.mark.parametrize(
    ("fields", "maps", "headers"),
    [
        ({"args": ["private", "b"]}, ["payload=args.0"], {"args": '[null,"b"]'}),
        ({"args": ["private"]}, ["payload=args.0"], {}),
        ({"args": '[{"a": "private", "b": 1}]'}, ["payload=args.0.a"], {"args": '[{"b":1}]'}),
        ({"job": '{"Args": "private", "b": 1}'}, ["payload=Job.Args"], {"job.b": "1"}),
        ({"error": {"message": "m", "body": "private"}}, ["payload=error.body"], {}),
        ({"err": {"message": "m", "body": "private"}}, ["payload=err.body", "error=err"], {}),
        ({"meta": {"a": "b", "c": "private"}}, ["payload=meta.c", "headers=meta"], {"a": "b"}),
        (
            {"meta": [{"key": "body", "value": "private"}, {"key": "cookie", "value": "secret"}]},
            ["payload=meta.0.value"],
            {"meta.body": ""},
        ),
    ],
)
def test_a_mapped_payload_does_not_stay_in_a_header(load, stored, fields, maps, headers):
    flags = [word for each in maps for word in ("--map", each)]
    assert load(json.dumps(fields), "--queue", "q", *flags).code == 0
    assert [(each.payload, each.headers) for each in stored()] == [(b"private", headers)]


@pytest.mark.parametrize(
    "fields",
    [
        {"payload": "v1", "error": "boom", "log": "é" * 33_000},
        {"body": "v1", "error": {"message": "boom", "response": "x" * 66_000}},
        {"payload": "v1", "error": "boom", "context": {f"k{n}": n for n in range(101)}},
    ],
    ids=range(3),
)
def test_the_advice_on_fields_too_large_for_headers_keeps_them(load, stored, fields):
    content = json.dumps(fields)
    flags = load(content).refusals[1].partition("--dry-run with ")[2]
    assert load(content, *shlex.split(flags)).counts == (1, 0, 0)
    [letter] = stored()
    assert (json.loads(letter.payload), letter.error.message) == (fields, "boom")


def test_a_field_too_large_for_any_letter_gets_no_advice_to_map_it(load, line):
    reason = load(line(log="x" * 2**20)).refusals[1]
    assert "--map" not in reason and "1 MiB" in reason


@pytest.mark.parametrize(
    ("header", "maps"),
    [("Body,Error", ["payload=Body"]), ("payload,why", ["error=why"])],
)
def test_an_empty_cell_is_an_empty_payload_under_a_map_too(load, stored, header, maps):
    flags = [word for each in maps for word in ("--map", each)]
    result = load(f"{header},note\n,boom,\n,,Total\np,,\n", "--queue", "q", *flags)
    assert [(each.payload, each.error.message) for each in stored()] == [(b"", "boom"), (b"p", "")]
    assert "neither a payload nor an error" in result.refusals[3]


def test_a_map_to_a_column_that_is_not_there_makes_no_empty_payloads(load):
    result = load("body,error\nb,boom\n", "--queue", "q", "--map", "payload=bdoy")
    assert result.counts == (0, 0, 1)


@pytest.mark.parametrize(
    ("fields", "error"), [({}, "boom"), ({"reason": "rejected"}, "rejected")], ids=range(2)
)
def test_body_is_advised_as_the_payload_before_message(load, stored, fields, error):
    content = json.dumps({"message": "boom", "body": "b", **fields})
    flags = load(content).refusals[1].partition("--dry-run with ")[2]
    assert load(content, *shlex.split(flags)).code == 0
    assert [(each.payload, each.error.message) for each in stored()] == [(b"b", error)]

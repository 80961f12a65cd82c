"""A number that could be someone's is neither hashed nor shown. Model-labelled."""

import pytest

from redrive.store.items.fingerprint import codes_in, fingerprint
from redrive.store.values import Error


def groups(template, details):
    return len({fingerprint(Error("E", template.replace("@@", each))) for each in details})


@pytest.mark.parametrize(
    "template",
    [
        "wrong PIN code @@",
        "wrong PIN code=@@",
        "login code @@ was not accepted",
        "security code @@ does not match",
        "cannot sign in with code @@",
        "bad door_code: @@",
        "bad accessCode=@@",
        "wrong passcode @@",
        "cannot decode @@",
        "blood test result: @@ is out of range",
        "the blood test returned @@",
        "the pupil answered @@",
        "no tax for home state @@",
        "absence reason @@ is unknown",
        "bad reading Sensor(signal=-@@)",
        "bad row: signal: @@",
    ],
)
def test_a_number_that_no_listed_word_marks_as_a_code_is_not_hashed(template):
    assert groups(template, ("87", "187", "737", "4821", "48213")) == 1


def test_a_cards_code_is_not_hashed_where_it_looks_like_a_status():
    assert groups("security code @@ does not match", ("187", "404", "503", "737")) == 1


@pytest.mark.parametrize(
    "template",
    [
        "code @@",
        "no reply (code @@)",
        "no reply, state: @@",
        "no reply; result=@@",
        '{"code": @@}',
        "op=send code=@@",
        "request failed code=@@",
        "the call failed with code @@",
        "socket closed with code @@",
        "bad response code @@",
        "got rpc code @@",
        "got httpResponseCode=@@",
        "card has decline_code @@",
        "got SQL state @@",
        "connect() returned @@",
        "killed by signal @@",
    ],
)
def test_a_code_behind_a_listed_word_or_at_a_clauses_start_is_hashed(template):
    assert groups(template, ("3", "7", "14")) == 3


@pytest.mark.parametrize(
    "message",
    [
        "bad reading Sensor(signal=-87)",
        "weak signal 12",
        "bad row: signal: 90210",
        "amount too low: got 412",
        "payment failed with 412, not 500",
        "401, Baker Street is not deliverable",
        "cannot ship to 404 Service Road",
        "cannot ship to 404 Gateway Drive",
        "cannot ship to 410 Forbidden Lane",
        "customer returned 404 parcels",
        "wrong answer, response: 417",
        "the pupil answered 404",
        "rounding error 412",
        "patient PLS-48213 unknown",
        "patient: PLS-48213: unknown",
        "order ORA-12345 not found",
        "exit code 48213 is wrong",
        "errno 1ABCD",
        "status 404.50",
    ],
)
def test_what_may_be_data_is_not_shown(message):
    assert codes_in(message) == []


@pytest.mark.parametrize(
    ("message", "code"),
    [
        ("HTTP 503", "503"),
        ("HTTP/1.1 502", "502"),
        ("HTTP Error 429: slow down", "429"),
        ("Request failed with status code 404.", "404"),
        ('{"statusCode":500}', "500"),
        ("Server returned HTTP response code: 403 for URL", "403"),
        ("upstream returned 503", "503"),
        ("https://a.example/pay answered 503", "503"),
        ("Client error '404 Not Found' for url", "404"),
        ("Redirect response '301 Moved Permanently'", "301"),
        ("too many 503 error responses", "503"),
        ("[Errno -2] Name or service not known", "-2"),
        ("[WinError 10061] refused", "10061"),
        ("SQLSTATE 42P01", "42P01"),
        ("returned non-zero exit status 137.", "137"),
        ("killed by signal 9", "9"),
        ("ORA-00001: unique constraint violated", "ORA-00001"),
        ("line 1, column 7:\nPLS-00201: identifier must be declared", "PLS-00201"),
    ],
)
def test_what_is_surely_a_code_is_shown(message, code):
    assert codes_in(message) == [code]

"""Kinds of data in a message, each beside a cause that looks like it. Model-labelled."""

import pytest

from redrive.store.items.fingerprint import fingerprint
from redrive.store.values import Error

PEOPLE = ("Rosa Quist", "Sean O'Hara", "Émile Saint-Just", "Jan van Dijk", "Łucja McCoy")
PLACES = ("Ghent", "Malmö", "Buenos Aires", "Évora")
WORDS = ("acorn", "tulip-fern")
REFUSED = "Pool(host='a.example'): Max retries exceeded with url: {} (Caused by {})"
FLUSH = (
    "This Session's transaction has been rolled back. " * 6
    + 'Key (a, b)=(@@) is not present in table "c".\n[SQL: INSERT INTO d ('
    + "column, " * 30
    + "e) VALUES (?)]\n[parameters: {'a': '@@', 'b': '"
    + "text " * 40
    + "'}]"
)


def groups(template, details):
    return len({fingerprint(Error("E", template.replace("@@", each))) for each in details})


@pytest.mark.parametrize(
    "template",
    [
        "scoring @@ failed with HTTP 401",
        "Claim 17 by @@ declined: policy_lapsed",
        "@@ has no account",
        "Patient @@ is not insured",
        "cannot reach @@'s bank",
        "duplicate key: @@",
        'column "@@" does not exist\nLINE 1: SELECT 1 WHERE memo = "@@"\n     ^',
        "check failed for Party[name=@@, iban=NO17]",
        "cannot bill Guest(name='@@', nights=2)",
        "refused user=ada name=@@ reason=blocked",
        "Command failed: lp -t @@ in/a.pdf",
        "No such file: 'data/slips/@@ (2).pdf'",
    ],
)
def test_a_person_is_a_detail(template):
    assert groups(template, PEOPLE) == 1


@pytest.mark.parametrize(
    "template",
    [
        "No adjuster available near @@",
        "Warehouse @@ is closed",
        "the @@ depot is full",
        "unknown city: @@",
        "no courier for Rosa Quist, @@",
        "parcel of Rosa Quist (@@) is too heavy",
        "'@@' not found in ['a']",
        'cannot ship {"city":"@@","tag":"@@"}',
        'The input currency code: "@@" must have a length of 3 characters',
        "cannot ship to Address{street='Elm 4', area=@@}",
        "refused: {'city': '@@', 'error': 'closed'}",
    ],
)
def test_a_place_is_a_detail(template):
    assert groups(template, PLACES) == 1


@pytest.mark.parametrize(
    ("template", "details"),
    [
        (FLUSH, ("-1, a", "-279930, Rosa Quist")),
        ("[SQL: INSERT INTO a (b) SELECT p0::TEXT FROM (VALUES @@)]", ("(?, 0)", "(?, 0), ... 9")),
        ("503 for url 'http://a.example/cities/@@'", ("Ghent", "Malm%C3%B6", "Le%20Mans")),
        ("403 for url: http://a.example/@@/a.jpg", WORDS),
        ("301\nRedirect location: '/@@/a.pdf'", WORDS),
        ("No adapters for 's3://evidence/@@/a.jpg'", WORDS),
        ("EEXIST: open 'data/lock-@@-8844'", WORDS),
        ("No such file: 'data/print/@@/cover.pdf'", PEOPLE[:3]),
        ("not empty: data/work/@@", WORDS),
        (REFUSED.format("/print/@@", "NewConnectionError('refused')"), WORDS),
        (REFUSED.format("http://@@.example/a", "ProxyError('no proxy')"), WORDS),
        ('Could not connect to the endpoint URL: "http://s3.example/@@"', WORDS),
        ("specific reasons [@@]", ("None, Failed", "Failed, None, None", "None, Failed, Failed")),
        ("cannot add [@@]", ("str", "str, str, str")),
        ("cannot ship Parcel[label=@@, weight=3]", (*WORDS, "two words")),
        ("Command failed: gzip -t @@\ngzip: @@: not in gzip format", WORDS),
        ("Command '['git', 'checkout', '@@']' returned non-zero exit status 1.", WORDS),
        ("equal:\n@@", ("\n'a' !== 'paid'\n", "+ actual - expected\n\n+ 'abc'\n- 'paid'\n   ^\n")),
        ("'@@' != 'paid'\n- @@\n+ paid\n", WORDS),
        ("Command 'ls in/@@' returned non-zero exit status 2.", WORDS),
        ("""Unexpected token 'N', "{"@@":NaN}" is not valid JSON""", WORDS),
        ("expected: <paid> but was: <@@>", WORDS),
    ],
)
def test_other_data_is_a_detail(template, details):
    assert groups(template, details) == 1


@pytest.mark.parametrize(
    ("template", "one", "other"),
    [
        (REFUSED.format("/a", "ResponseError('too many @@ error responses')"), "500", "503"),
        (REFUSED.format("/@@", "ResponseError('too many 503 error responses')"), "pay", "mail"),
        ('DETAIL:  Token "@@" is invalid.', "NaN", "'"),
        ("""Unexpected token 'N', "{"a":@@}" is not valid JSON""", "NaN", "None"),
        ("refused for Rosa Quist (@@)", "Expired", "Blocked"),
        ('failed: {"name":"@@"}', "Timeout", "Conflict"),
        ("Unrecognized token '@@': was expecting", "None", "NaN"),
        ("Text '2026-03-01 10:00' could not be parsed at index @@", "10", "16"),
        ("no answer from @@", "Stripe", "Adyen"),
        ("timed out waiting for @@", "Worldpay", "Nexi"),
        ("payment declined by @@", "Worldpay", "Nexi"),
        ("no handler for @@", "Dunning", "Chargeback"),
        ("no serializer found for @@", "Voyage", "Berth"),
        ("1 validation error for @@", "Voyage", "Berth"),
        ("No @@ matches the given query.", "Voyage", "Berth"),
        ("failure in the @@ service", "Tariff", "Berth"),
        ("cannot move from @@ to Shipped", "Pending", "Cancelled"),
        ("card declined: @@", "Insufficient Funds", "Stolen Card"),
        ("card declined: @@", "Pickup Counterfeit", "Velocity Breach"),
        ("refused: User @@", "Frozen", "Dormant"),
        ("upstream said 418 @@", "Teapot Mode", "Enhance Calm"),
        ("upload to @@ failed", "Google Drive", "Azure Blob"),
        ("'@@'", "Unit Price", "Net Weight"),
        ("no bill; caused by KeyError: '@@'", "Hull Colour", "Keel Depth"),
        ("'@@'", "Contents", "Plaintext"),
        ("missing column '@@'", "Hull Colour", "Keel Depth"),
        ("Fehler: @@", "Ungültige Größe", "Falsche Adresse"),
        ("404 for url: https://a.example/fhir/@@/17", "Specimen", "Goal"),
        ("404 for url: https://a.example/@@/17.pdf", "invoices", "labels"),
        ("404 for url: https://a.example/@@/17.pdf", "waybills", "permits"),
        ("507 for url: https://a.example/remote/@@/ada.pdf", "waybills", "permits"),
        ("""Unexpected token '@@', "[1,@@" is not valid JSON""", "]", "a"),
        ("403 for s3://@@/a/b.csv", "evidence", "ledger"),
        ("503 from https://a.example/@@/jobs", "us-east-1", "eu-west-1"),
        ("cannot write /srv/out/@@/a.csv", "invoices", "labels"),
        ("Cannot find module '/app/out/@@'", "mailer.js", "biller.js"),
        ("failed: Reply[reason=@@, name=Ida]", "expired", "stolen"),
        ("failed: Violation(loc=@@, n=2)", "zip", "city"),
        ("failed: Party[name=Ida, iban=@@]", "null", "abc"),
        ("job failed queue=@@", "billing", "mail"),
        ("invalid: {'email': '@@'}", "is required", "already in use"),
        ("invalid: {'email': '@@'}", "bad format", "already in use"),
        ("Command failed: git @@ origin", "push", "fetch"),
        ("Command failed: @@ a.pdf", "pdftotext", "qpdf"),
        ("Command '['python', '@@', 'a']' returned non-zero exit status 1.", "bill.py", "mail.py"),
        ("Command '['sh', '-c', '@@']' returned non-zero exit status 1.", "backup", "restore"),
        ("specific reasons [None, @@]", "ConditionalCheckFailed", "TransactionConflict"),
        ("expected: <PAID> but was: <@@>", "OPEN", "VOID"),
    ],
)
def test_what_looks_like_data_and_names_a_cause_is_kept(template, one, other):
    assert groups(template, (one, other)) == 2

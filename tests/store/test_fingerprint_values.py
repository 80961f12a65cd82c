"""Values that look like words, and names that look like values. The grouping is model-labelled."""

import pytest

from redrive.store.items.fingerprint import fingerprint
from redrive.store.values import Error


def groups(template, *details, type="E"):
    return len({fingerprint(Error(type, template.replace("@@", each))) for each in details})


def complaint(field, said, echo, kind="value_error"):
    return (
        f"1 validation error for A\n{field}\n  {said} [type={kind}, input_value={echo},"
        " input_type=str]"
    )


@pytest.mark.parametrize(
    "template",
    [
        complaint("carrier", "Value error, no contract with '@@'", "'@@'"),
        complaint("town", "Value error, we do not deliver to @@", "{'town': '@@'}"),
        complaint("bio", "Value error, ab @@ cd @@ is rude", "'ab @@...cd @@'"),
        complaint("scores.@@.[key]", "Input should be a valid integer", "'@@'", "int_parsing"),
        "Invalid literal for Fraction: '@@'",
        complaint("code", "Value error, @@ has run out", "' @@ '"),
        "Value @@ out of range for Date.prototype.toLocaleString options property dateStyle",
        "404 for url: https://a.example/users/by-name/@@",
        "404 for url: https://a.example/orders/a7-?by=@@",
        "Invalid port: '@@'",
        "unconverted data remains: @@",
        "Timeout value connect was @@, but it must be an int",
        "Header part (@@) from ('A', @@) must be of type str",
        'invalid value for parameter "statement_timeout": "@@"',
        'date/time field value out of range: "@@"',
        'extra data\nCONTEXT:  COPY users, line 1: "@@"',
        'DETAIL:  Token ""@@" is invalid.',
        "near \"@@\": syntax error\n[SQL: SELECT 1 WHERE name = 'O'@@']",
        "'@@' is not among the defined enum values",
        "expected a column, got {'city': '@@'}.",
        "cannot ship Order(id=7, city=@@)",
        "no stock of product '@@'",
        "Invalid currency code : @@ City",
        'Headers.append: "@@" is an invalid header name.',
        "Invalid ID for ZoneOffset, invalid format: @@",
        "404 for url: https://a.example/repos/ada/@@/issues",
        "404 for url: https://a.example/company/@@/contact/7#@@",
        "404 for url: https://a.example/find?name=O'@@",
        "403 for url: https://a.example/objects/a/@@.json",
        "cannot read data/in/@@ Berg.zip",
    ],
)
def test_an_echoed_value_is_a_detail(template):
    assert groups(template, "Oslo", "Lima") == 1


@pytest.mark.parametrize(
    ("template", "one", "other"),
    [
        ("block @@ is lost", "MGRJXbuyekuwshBP", "OvdqIQHNLskiiFEH"),
        ("Task FutureTask@@ rejected", "@6ad5c04e", "@ea6d14e"),
        ("read tcp 10.0.3.17:@@: reset", "51234", "40112"),
        ("[Errno 2] No such file: @@", "'in/Ida Berg.zip'", '"in/Bob O\'Neil.zip"'),
        ("failed\n[parameters: ('@@',)]", "a1_bc", "RS256"),
    ],
)
def test_data_that_looks_like_a_name_is_a_detail(template, one, other):
    assert groups(template, one, other) == 1


def test_a_message_that_is_only_the_input_is_a_detail():
    assert groups("@@", "ember", "falcon", type="java.io.UnsupportedEncodingException") == 1


@pytest.mark.parametrize(
    ("template", "one", "other"),
    [
        ("algorithm @@ is not allowed", "RS256", "HS256"),
        ("@@ MessageDigest not available", "SHA-256", "SHA-512"),
        ("too large for an @@", "Int32", "Int64"),
        ("'@@'", "s3_bucket", "s3_region"),
        ("@@ is not set", "S3_BUCKET", "S3_REGION"),
        ("no bean @@", "S3Client", "S3Signer"),
        ('refused: {"code": "@@"}', "P2002", "P2025"),
        ("dial tcp 10.0.3.17:@@: i/o timeout", "5432", "6379"),
        ("connect ECONNREFUSED ::1:@@", "5432", "27017"),
        ("410 from https://a.example/@@/parcels", "v1", "v2"),
        ("500 from https://a.example/reports/@@", "daily", "weekly"),
        ("500 from https://a.example/user/@@", "profile", "orders"),
        ("500 from https://a.example/orders/@@", "_search", "_bulk"),
        ("400 Client Error: Bad Request for url: https://@@.example/a", "pay", "mail"),
        ("520 Server Error: Unknown Error for url: https://@@.example/a", "pay", "mail"),
        ("cannot read '/etc/shop/@@.json'", "rates", "zones"),
        ('password authentication failed for user "@@"', "billing", "mailer"),
        ("Field '@@' is too long", "name", "city"),
        ("Missing value '@@'", "name", "city"),
        ("Invalid email: '@@'", "must not be empty", "is too long"),
        ("Invalid email: @@", "blocked", "taken"),
        ("Unexpected token @@ is not valid JSON", "'<', \"<html>\"", "'a', \"abc\""),
        ("refused: {'id': 7, 'error': '@@'}", "expired", "stolen"),
        ("got {'@@': 'is required'}", "name", "city"),
        ('syntax error at or near "@@"', "FORM", "WERE"),
        (complaint("a", "Value error, @@ is missing", "{'@@': 'x'}"), "name", "city"),
        (complaint("a", "Value error, @@", "'ed'"), "closed", "expired"),
    ],
)
def test_what_names_a_cause_is_kept(template, one, other):
    assert groups(template, one, other) == 2

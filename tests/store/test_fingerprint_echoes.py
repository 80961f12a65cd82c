"""Data that libraries echo, and members of collections, beside causes alike. Model-labelled."""

import pytest

from redrive.store.items.fingerprint import fingerprint
from redrive.store.values import Error

WORDS = ("acorn", "tulip-fern", "prices")
PLACES = ("Ghent", "Malmö", "Buenos Aires")
INTEGERS = ("smallint", "integer", "bigint")
MOVED = "Redirect response '308 Moved' for url 'http://a.example{}'\nRedirect location: '{}'"
UPLOAD = "Failed to upload a.pdf to {}: An error occurred ({}) when calling the PutObject operation"


def groups(template, details):
    return len({fingerprint(Error("E", template.replace("@@", each))) for each in details})


def complaint(field, kind="int_type"):
    return f"1 validation error for A\n{field}\n  No [type={kind}, input_value=1, input_type=int]"


@pytest.mark.parametrize(
    "template",
    [
        "Request URL has an unsupported protocol 'webcal://'. (webcal://@@.example)",
        "No connection adapters were found for 'webcal://@@.example/@@'",
        "No connection adapters were found for '@@.example:80/a'",
        "Failed to parse: http://@@.example:99999/@@",
        "Failed to parse: Host '@@ x.example' contains invalid character ' '",
        "Invalid IDNA hostname: '@@_é'; caused by A: U+005F at position 7 of '@@_é' not allowed",
        "Invalid IPv6 address: '[@@]'; caused by A: At least 3 parts expected in '@@'",
        "Invalid type for url.  Expected str or httpx.URL, got <class 'dict'>: {'@@': 1}",
        MOVED.format("/@@/feed", "/@@/feed"),
        MOVED.format("/@@", "https://www.a.example/@@"),
        UPLOAD.format("mail/@@/7.pdf", "NoSuchBucket"),
        "An error occurred (A) when calling the CreateUser operation: User @@ already exists",
        "An error occurred (A) when calling the SendMessageBatch operation: Id @@ repeated.",
        """Unsupported type "<class 'set'>" for value "{7, "@@"}\"""",
        "DETAIL:  Partition key of the failing row contains (k) = (@@).",
        'malformed array literal: "{"a b",{@@}}"\nDETAIL:  Unexpected "{" character.',
        "invalid XML content\nDETAIL:  line 1: xmlParseEntityRef: no name\n<a>@@ &</a>\n   ^",
        "invalid XML content\nDETAIL:  line 1: Premature end of data in tag @@ line 1\n<@@>\n ^",
        'invalid symbol "@@" found while decoding base64 sequence',
        "Expected `int` - serialized value may not be as expected [input_value={'@@': 1}, input_",
        complaint("stock_by_shop.@@"),
        "Property description must be an object: @@",
        "Symbol(@@) could not be cloned.",
        "Invalid currency code : @@ by night",
        "Request cannot be constructed from a URL that includes credentials: http://u:p@a.io/@@",
        "Expected \"actual\" to be strictly unequal to:\n\n'@@'",
        "Illegal character in path at index 35: https://@@.example/a b",
        "unsupported URI http://@@_a.example/@@",
        'The entity "@@" was referenced, but not declared.',
        'The element type "@@" must be terminated by the matching end-tag "</@@>".',
        'Open quote is expected for attribute "@@" associated with an  element type  "@@".',
        'Attribute "@@" was already specified for element "@@".',
        'Error at index 0 in: "@@"',
        'not a hexadecimal digit: "@@" = 110',
        'The input currency code: "@@" must have a length of 3 characters',
        "Ill-formed region: @@ [at index 0]",
        "No group with name {@@}",
        "improperly specified input name: @@",
        "ENOENT: open 'data/albums/@@/front.jpg'",
        "ENOENT: open '/srv/albums/@@/index.json'",
        "cannot list data/albums/@@",
        "404 for https://a.example/albums/@@/sleeve/7.jpg",
        "404 for https://a.example/albums/@@/sleeve",
        "No such file: 'data/pending/@@.xml'",
    ],
)
def test_echoed_words_are_details(template):
    assert groups(template, WORDS) == 1


@pytest.mark.parametrize(
    ("template", "details"),
    [
        ("404 for https://a.example/albums/@@/7", ("acorn", "tulip-fern", "summary", "9")),
        ("502 for https://a.example/zones/@@/quote", ("Ghent", "Malm%C3%B6", "Lille")),
        ("No such file: 'data/slips/Ida Berg (@@).pdf'", ("7", "75213319")),
        ("No courier available in @@", PLACES),
        ("the buyer lives in @@", PLACES),
        ("held by the @@ customs office", PLACES),
        (complaint("prices.@@"), ("Buenos Aires", "USD", "DE")),
        (complaint("towns.@@"), PLACES),
        (complaint("price_per_city.@@"), PLACES),
        (complaint("captions.@@.url", "missing"), ("en", "de", "pt-BR", "zh_CN")),
        (
            "'ascii' codec can't encode @@: no",
            ("character '\\xe9' in position 3", "characters in position 0-1"),
        ),
        ("'utf-8' codec can't decode @@: no", ("byte 0xe2 in position 3", "bytes in position 7-8")),
        ("An invalid XML character (Unicode: @@) was found", ("0x5", "0x1b", "0xc")),
        ("Conversion = '@@'", ("w", "q")),
        ("operator does not exist: text = @@", INTEGERS),
        ("function lpad(@@, @@) does not exist", INTEGERS),
        ('column "u" is of type uuid but expression is of type @@', INTEGERS),
        ("cannot cast type @@ to jsonb", INTEGERS),
    ],
)
def test_what_follows_from_the_data_is_a_detail(template, details):
    assert groups(template, details) == 1


@pytest.mark.parametrize(
    ("template", "details"),
    [
        ("Request URL has an unsupported protocol '@@://'. (@@://a.example)", ("ftp", "webcal")),
        ("No connection adapters were found for '@@:a'", ("tel", "mailto")),
        ("Illegal character in @@ at index 9: https://a.example/a b", ("path", "query")),
        ("Failed to parse: @@", ("amount", "created_at")),
        (MOVED.format("/a", "/@@"), ("login", "maintenance", "a")),
        (MOVED.format("/@@", "/login"), ("orders", "stock")),
        (MOVED.format("/a", "https://@@.example/a"), ("eu", "us")),
        (UPLOAD.format("@@/a/7.pdf", "NoSuchBucket"), ("mail", "scans")),
        (UPLOAD.format("@@/a/7.pdf", "AccessDenied"), ("mail", "scans")),
        (UPLOAD.format("claim-scans/@@/7.pdf", "AccessDenied"), ("invoices", "labels")),
        ("User @@ already exists", ("email", "phone")),
        ("operator does not exist: text = @@", ("integer", "uuid", "numeric")),
        ('column "u" is of type @@ but expression is of type text', INTEGERS),
        ("@@ out of range", INTEGERS),
        ('Invalid content was found starting with element type "@@".', ("price", "title")),
        (complaint("prices.@@"), ("net", "gross", "id", "to", "Total", "Amount")),
        (complaint("titles.@@", "missing"), ("en", "de", "USD", "Colour")),
        (complaint("address.@@"), ("Street", "Borough", "ZIP")),
        (complaint("headers.@@"), ("Etag", "Cookie")),
        ("503 for https://a.example/albums/@@/7", ("tracks", "genres", "search")),
        ("503 for https://a.example/albums/@@", ("trending", "featured")),
        ("503 for https://a.example/albums/@@/latest", ("trending", "featured")),
        ("503 for https://a.example/payments/@@/7", ("sepa", "ach", "captures")),
        ("503 for https://a.example/analytics/@@/run", ("funnel", "cohort")),
        ("503 for https://a.example/integrations/@@/7", ("Braze", "Klaviyo")),
        ("cannot read /srv/plugins/@@/index.json", ("mailer", "biller")),
        ("cannot read /srv/prompts/@@/system.txt", ("triage", "digest")),
        ("cannot read /srv/templates/mails/@@/body.html", ("welcome", "dunning")),
        ("cannot write /srv/exports/@@/7.csv", ("payroll", "ledger")),
        ("cannot write /var/backups/@@/7.gz", ("payroll", "ledger")),
        ("cannot read data/albums/acorn/@@.json", ("index", "rights")),
        ("cannot list data/albums/@@", ("incoming", "archive")),
        (MOVED.format("/@@", "/@@/"), ("orders", "stock")),
        ("No connection adapters were found for '@@/a'", ("s3://b", "b.example:80")),
        ("cannot read /srv/images/@@/7.png", ("small", "large")),
        ("cannot read data/albums/prices/@@/7.png", ("sleeve", "inlay")),
        ("@@ requires city", ("Braze", "Klaviyo")),
        ("export is not available in @@", ("Braze", "Klaviyo")),
        ("No template available in @@", ("Braze", "Klaviyo")),
        ("refused by the @@ data warehouse", ("Teradata", "Vertica")),
    ],
)
def test_causes_that_look_alike_stay_apart(template, details):
    assert groups(template, details) == len(details)

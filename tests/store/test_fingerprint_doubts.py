"""Words and numbers that could be data or a cause. In doubt they split. Model-labelled."""

import pytest

from redrive.store.items.fingerprint import codes_in, fingerprint
from redrive.store.values import Error


def groups(template, details):
    return len({fingerprint(Error("E", template.replace("@@", each))) for each in details})


@pytest.mark.parametrize(
    "template",
    [
        "Upload to @@ failed",
        "send to @@",
        "no contract for @@",
        "contact not found in @@",
        "rejected by the @@ sandbox",
        "destination @@ is disabled",
        "sync: orders -> @@",
        "cannot import from '@@'",
    ],
)
def test_products_stay_apart(template):
    products = ("S3", "EC2", "R2", "B2", "Auth0", "Route53", "Neo4j", "Braze", "Klaviyo")
    assert groups(template, products) == len(products)


@pytest.mark.parametrize("template", ["Upload to @@ failed", "timeout from @@", "sync with @@"])
def test_products_of_two_words_stay_apart(template):
    assert groups(template, ("Sage Intacct", "Blue Yonder")) == 2


@pytest.mark.parametrize(
    "template",
    [
        "rpc error: code = @@",
        "rpc error: code = @@ desc = no",
        "Kafka error @@",
        "Kafka error @@ while producing",
        "KafkaError @@",
        "failed, error: @@",
        "Error #@@: refused",
        "error number @@",
        "err=@@",
        "status @@",
        "error @@ occurs",
        "grpc-status: @@",
        '{"grpc_status":@@}',
        '{"status": "@@"}',
        "responseCode=@@",
        "SQLCODE=-@@, SQLERRMC=x",
        "declined with reason @@",
        "code @@ was the answer",
        "the driver returned @@",
        "550 5.1.@@ rejected",
    ],
)
def test_small_codes_stay_apart_and_are_not_shown(template):
    assert groups(template, ("3", "7", "14", "29")) == 4
    assert codes_in(template.replace("@@", "14")) == []


@pytest.mark.parametrize(
    "template",
    [
        "Error: @@ rows were refused",
        "error: @@ row was refused",
        "error @@ of 90",
        "the query returned @@ rows",
        "no bill; caused by KeyError: @@",
        "unknown zip code @@",
        "error at line @@",
        "unknown barcode @@",
        "[SQL: INSERT INTO a (b) VALUES (%(b@@)s)]",
        "status @@ ms late",
        "invalid literal for int() with base 10: 'a@@'",
        "no such user ada@@",
        "seat A@@ is taken",
        "404 for https://a.example/users/ada@@",
        "no mailbox ada@@@a.example",
    ],
)
def test_other_small_numbers_are_details(template):
    assert groups(template, ("3", "7", "14", "29")) == 1


@pytest.mark.parametrize("noun", ["value", "number", "date", "id", "string", "address", "URL"])
def test_a_bare_word_that_is_invalid_may_be_a_field(noun):
    fields = ("quantity", "price", "Price", "unit_price", "unitPrice", "line.price")
    fields += ("Unit Price", "items[0].qty", "items[0].sku", "line1", "city2", "ship-to")
    assert groups(f"Invalid {noun}: @@", fields) == len(fields)


@pytest.mark.parametrize(
    ("template", "details"),
    [
        ("404 for /v1/accounts/@@", ("balance", "limits", "holdings", "kyc")),
        ("404 for https://a.example/v1/accounts/@@/history", ("balance", "limits")),
        ("404 for https://a.example/reports/@@", ("sales", "churn", "cohort", "netRevenue")),
        ("404 for https://a.example/reports/@@/17", ("churn", "cohort")),
        ("404 for https://a.example/users/@@", ("preferences", "followers", "devices", "email")),
        ("503 from https://a.example/integrations/@@", ("Braze", "Klaviyo", "braze", "klaviyo")),
        ("missing templates/@@.html", ("welcome", "invoice")),
        ("No such file: '/app/templates/@@.html'", ("welcome", "invoice", "hi_v2", "bye_v2")),
        ("404 for https://a.example/users/@@", ("payment-methods", "api-keys")),
        ("No such file: '/app/templates/mail/@@.txt'", ("welcome", "invoice")),
        ("No such file: 'assets/@@.png'", ("logo", "stamp")),
        ("cannot read queries/@@.sql", ("dunning", "churn")),
        ("cannot read C:\\shop\\@@.xslt", ("dunning", "churn")),
        ("cannot read /srv/shop/@@.json", ("rates", "zones")),
        ("cannot take /srv/@@", ("lock-7", "claim-8", "mutex-7", "lease-8")),
        ("no price for @@", ("plan2", "plan3")),
        ("dial tcp @@:5432: i/o timeout", ("10.0.3.17", "10.0.3.18")),
    ],
)
def test_routes_files_and_servers_stay_apart(template, details):
    assert groups(template, details) == len(details)


@pytest.mark.parametrize(
    "template", ["not found: [@@]", "not found: (@@)", "not found: {@@}", "no orders @@ here"]
)
@pytest.mark.parametrize("item", ["ord_{}", "'ord_{}'", '"ORD-{}"', "in/{}.csv"])
@pytest.mark.parametrize("comma", [", ", ",", " ", " and "])
def test_a_list_of_ids_is_a_detail_whatever_its_length(template, item, comma):
    ids = [item.format(id) for id in ("1a2b", "3c4d", "9f00", "77e1")]
    assert groups(template, [comma.join(ids[:length]) for length in (1, 2, 4)]) == 1


@pytest.mark.parametrize(
    ("template", "details"),
    [
        ("404 for /v1/accounts/@@", ("17", "acct_1a2b")),
        ("404 for /hotels/@@/rooms/4", ("ritz", "savoy")),
        ("404 for /products/@@", ("red-shoes", "blue-socks", "teapot")),
        ("cannot read /srv/uploads/@@.html", ("welcome", "invoice")),
        ("cannot read /srv/shop/@@.json", ("17", "9f3a")),
        ("Invalid value: @@", ("-3", "12abc", "ORD-17")),
        ("connect ECONNREFUSED @@:6379", ("127.0.0.1", "::1")),
    ],
)
def test_what_cannot_be_the_programs_own_is_a_detail(template, details):
    assert groups(template, details) == 1


def test_lists_of_different_things_stay_apart():
    assert groups("not found: [@@]", ("ord_1, ord_2", "inv_1, inv_2", "ord_1, inv_2")) == 3


def test_a_range_is_no_list():
    assert groups("digits must be @@", ("1 and 100", "100")) == 2


@pytest.mark.parametrize(
    ("parent", "fields"),
    [
        ("created_by_user", ("email", "age")),
        ("paid_by_customer", ("email", "age")),
        ("price_per_unit", ("amount", "currency")),
        ("limits_per_user", ("daily", "burst")),
        ("dimensions", ("Height", "Depth", "kg", "cm", "KG", "CM")),
        ("coordinates", ("Latitude", "Longitude")),
        ("totals", ("VAT", "NET", "GST")),
    ],
)
def test_a_models_fields_stay_apart(parent, fields):
    template = (
        f"1 validation error for Order\n{parent}.@@\n  Input should be a valid number"
        " [type=float_type, input_value=None, input_type=NoneType]"
    )
    assert groups(template, fields) == len(fields)


@pytest.mark.parametrize(
    "template",
    [
        "Error 111 connecting to @@:6379. Connection refused.",
        "timeout on @@:5432",
        'connection to server at "@@" (10.0.0.1), port 5432 failed',
        "Can't connect to MySQL server on '@@' (111)",
        "Unknown MySQL server host '@@' (-2)",
        "Failed to connect to @@ port 5432",
        "Failed to resolve '@@'",
        "no route; caused by java.net.UnknownHostException: @@",
        "broker @@ is down",
    ],
)
@pytest.mark.parametrize("host", ["db{}", "pg-{}", "redis-main-0{}", "shop_db_{}"])
def test_numbered_hosts_stay_apart(template, host):
    assert groups(template, (host.format(1), host.format(2))) == 2


@pytest.mark.parametrize(
    ("template", "details"),
    [
        ("Charge(amount=5, failure=@@)", ("insufficient_funds", "stolen_card", "fraud", "lost")),
        ("Charge(amount=5, why_not=@@)", ("insufficient_funds", "stolen_card")),
        ("Response(id=17, outcome=@@)", ("THROTTLED", "FORBIDDEN", "slow", "shut")),
        ("Response(id=17, answer=@@)", ("THROTTLED", "FORBIDDEN")),
        ("provider said {'id': 'a1', 'advice': '@@'}", ("try_later", "stolen_card")),
        ("task failed name=@@", ("send_mail", "resize_image", "cleanup", "dunning")),
        ("failed: Job(id=17, name='@@')", ("cleanup", "dunning", "SendMail", "ResizeImage")),
        ("Stripe returned @@", ("200", "302", "429", "503")),
        ("gave up name=@@", ("send_mail", "resize_image")),
        ("Command '['alembic', '@@']' returned non-zero exit status 1.", ("upgrade", "check")),
        ("Command failed: celery @@", ("purge", "inspect")),
        ("Command failed: celery -A shop @@", ("purge", "inspect")),
        ("Command failed: python -m celery @@", ("purge", "inspect")),
        ("Command failed: /opt/bin/inhouse @@ a.csv", ("load", "check")),
        ("Command failed: env A=1 git @@", ("push", "fetch")),
        ("Command failed: timeout 30 celery @@", ("purge", "inspect")),
        ("Command failed: docker compose @@", ("up", "down")),
        ("Command failed: aws s3 @@ a.csv", ("cp", "rm")),
        ("Cannot find module '/srv/app/routes/@@'", ("billing", "shipping")),
        ("Cannot find module '/srv/app/hotels/@@'", ("billing", "shipping")),
        ("500 for https://a.example/carriers/@@/rates", ("dhl", "ups")),
        ("500 for https://a.example/carriers/@@/label", ("dhl", "ups")),
        ("503 for https://a.example/workflows/@@/trigger", ("billing", "shipping")),
        ("503 for https://a.example/topics/@@/records", ("billing", "shipping")),
        ("503 for https://a.example/pipelines/@@/runs", ("billing", "shipping")),
    ],
)
def test_outcomes_tasks_subcommands_and_parts_stay_apart(template, details):
    assert groups(template, details) == len(details)


@pytest.mark.parametrize(
    ("template", "details"),
    [
        ("no route to @@", ("100::f1e4:ef8b:6440:0", "ab12:3456::1", "1::abc2:3456", "10.0.0.1")),
        ("cannot lock order-@@:2026", ("17", "18")),
        ("Response(id=17, answer=THROTTLED, label=@@)", ("acorn", "tulip")),
        ("Guest(id=17, surname=@@)", ("BERG", "QUIST")),
        ("refused name=@@", ("ada_berg", "rosa_quist")),
        ("task failed name=@@", ("Ida Berg", "Rosa Quist")),
        ("Command failed: mkdir @@", ("acorn", "tulip")),
        ("Command failed: alembic upgrade @@", ("acorn", "tulip")),
    ],
)
def test_data_beside_those_is_still_a_detail(template, details):
    assert groups(template, details) == 1

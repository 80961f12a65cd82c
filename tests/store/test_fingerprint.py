"""Each list is one cause, written as its runtime words it. The grouping is model-labelled."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from redrive.store.items.fingerprint import fingerprint
from redrive.store.values import Error


def worded(type, template, *details):
    return [Error(type, template.format(*each.split("|"))) for each in details]


HTTP = "{} for url: https://api.example.com/v1/charges/{}"
ORDERS = ("ch_3MmlLrLkdIwHu7ix0snN0B15?expand=a", "ch_NffrFeUfNVHibQx")
POOL = (
    "HTTPSConnectionPool(host='{}', port={{}}): Max retries exceeded with url: /orders/{{}}"
    " (Caused by NewConnectionError('<urllib3.connection.HTTPSConnection object at {{}}>:"
    " Failed to establish a new connection: [Errno 111] Connection refused'))"
)
UNIQUE = (
    'duplicate key value violates unique constraint "{}"\nDETAIL:  Key ({})=({{}}) already exists.'
)
TRACEBACK = "Traceback (most recent call last):\n" + '  File "a.py", line 1, in f\n    g()\n' * 30
CAUSES = [
    # Python
    worded("KeyError", "'amount'", ""),
    worded("KeyError", "'currency'", ""),
    worded("KeyError", "'address_line1'", ""),
    worded("KeyError", "{}", "1041", "'4f9c2e7a-1b3d-4c5e-8f90-abcdefabcdef'"),
    worded("ValueError", "invalid literal for int() with base 10: '{}'", "abc", "12.5", ""),
    worded("ValueError", "time data '{}' does not match format '%Y-%m-%d'", "soon", "31/12/26"),
    worded("TypeError", "charge() missing 1 required positional argument: 'cents'", ""),
    worded("TypeError", "charge() missing 1 required positional argument: 'card'", ""),
    worded("JSONDecodeError", "Expecting value: line {} column {} (char {})", "1|1|0", "9|40|1812"),
    worded("Declined", "card of {} declined for {}", "a@b.co|$1,200.50", "x.y+z@mail.org|$3"),
    worded("Stale", "quote expired at {}", "2026-03-01T10:00:00Z", "2026-12-31 23:59:01.25+01:00"),
    worded(
        "Stale", "not before {}", "Mon, 02 Jan 2026 15:04:05 GMT", "Fri, 9 Oct 2026 01:00:00 GMT"
    ),
    worded("Missing", "{} not found: {}", "1 item|[7]", "3 items|[12, 99, 1000]"),
    worded("OSError", "[Errno 28] No space left on device: '/tmp/{}'", "tmpabcdwxyz", "tmp9_k2"),
    worded("ConnectionError", POOL.format("pay.internal"), "443|17|0x7f3a2c1d", "8443|9|0xffffab"),
    worded("ConnectionError", POOL.format("mail.internal"), "443|17|0x7f3a2c1d"),
    worded("UniqueViolation", UNIQUE.format("users_email_key", "email"), "a@b.co", "no body"),
    worded("UniqueViolation", UNIQUE.format("orders_pkey", "id"), "1", "77"),
    worded("OperationalError", "({}, 'Lost connection')", "2013"),
    worded("OperationalError", "({}, 'Lost connection')", "2006"),
    *(worded("ImportError", "No module named '{}'", name) for name in ("boto3", "psycopg2")),
    *(worded("ValueError", "Invalid '{}'", field) for field in ("amount", "currency")),
    worded("ValueError", "'{}' is not a valid Currency", "abc", "xyz"),
    worded("ValueError", "expected 200 items, got {}", "150", "173"),
    worded("LookupError", "Employee {} not found", "E10234", "E10567"),
    *(worded("Task", TRACEBACK + "{}", cause) for cause in ("KeyError: 'a'", "TimeoutError: late")),
    *(worded("Dao", "[" + "column, " * 900 + "]; {}", why) for why in ("deadlock", "not null")),
    *(
        [Error(trace=f"java.{cause}\n\tat a.B.c(B.java:{line})") for line in (1, 2)]
        for cause in ("lang.NullPointerException", "sql.SQLException: closed")
    ),
    # HTTP clients
    *(
        worded("Http", form, status)
        for form in (
            "{}, message='x'",
            "[{}] during [POST]",
            "failed with {}",
            "GET http://a/b: {}",
        )
        for status in ("503", "401")
    ),
    *(worded("Smtp", "SMTP {} rejected", code) for code in ("550", "451")),
    *(worded("Sms", "Twilio error {}", code) for code in ("21211", "20429")),
    *(
        worded("HTTPError", HTTP, *(f"{status}|{order}" for order in ORDERS))
        for status in ("503 Server Error: ", "502 Server Error: ", "404 Client Error: ")
    ),
    *(worded("AxiosError", "Request failed with status code {}", code) for code in ("500", "429")),
    *(worded("WebhookError", "the receiver answered {}", code) for code in ("400", "410")),
    *(worded("Upstream", "HTTP {} after {}", f"{c}|200 ms", f"{c}|1.5s") for c in (500, 503)),
    worded("Upstream", "got {} rows, wanted {}", "404|3", "200|17", "7|500"),
    worded("ClientError", "SlowDown (RequestId: {})", "QWERTYASDFGH", "4442587FB7D0A2F9"),
    # Java
    worded(
        "java.sql.SQLTransientConnectionException",
        "HikariPool-{} - Connection is not available, request timed out after {}ms.",
        "1|30000",
        "2|30012",
    ),
    worded("java.lang.NumberFormatException", 'For input string: "{}"', "N/A", "12,5"),
    worded(
        "java.lang.IllegalStateException",
        "closed: com.shop.Cart@{}\n\tat com.shop.{}.run(X.java:{})",
        "1b6d3586|Billing|12",
        "deadbeef|Mailer|900",
    ),
    worded(
        "java.lang.NullPointerException", 'Cannot invoke "Order.total()" as "order" is null', ""
    ),
    worded("java.lang.NullPointerException", 'Cannot invoke "User.name()" as "user" is null', ""),
    *(worded("SQLException", "ORA-{}: failed", code) for code in ("00001", "01722")),
    # Go
    worded("", "dial tcp {}: connect: connection refused", "10.0.3.17:5432", "[fe80::1c2a:ab]:80"),
    worded("", "dial tcp {}: i/o timeout", "10.0.3.17:5432", "192.168.1.1:6379"),
    worded(
        "", "pod {}: deadline exceeded after {}", "api-7d9f8c6b5-xkqzp|1m30s", "api-5c4-b2n|250µs"
    ),
    worded("", "pod {}: deadline exceeded after {}", "worker-7d9f8b-xkqzp|2s"),
    worded("", 'strconv.Atoi: parsing "{}": invalid syntax', "abc", "1e3"),
    worded("", "index out of range [{}] with length {}", "5|3", "-1|0"),
    *(worded("", "exit status {}", code) for code in ("1", "137")),
    # Node
    worded("TypeError", "Cannot read properties of undefined (reading 'id')", ""),
    worded("TypeError", "Cannot read properties of undefined (reading 'map')", ""),
    worded("Error", "connect ECONNREFUSED {}", "127.0.0.1:6379", "::1:6379"),
    worded("Error", "connect ETIMEDOUT {}", "127.0.0.1:6379"),
    worded("MongoError", "E11000 duplicate key: {{ _id: {} }}", "507f1f77bcf86cd799439011", "9"),
    worded("SyntaxError", "Unexpected token '{}', \"{}\" is not valid JSON", "a|abc", "h|hi you"),
    worded("MongoError", 'dup key: {{ name: "{}" }}', "bob", "alice"),
    worded("Error", "ENOENT: no such file, open '/uploads/{}.pdf'", "report", "invoice"),
    worded("Error", "job {} stalled", "01ARZ3NDEKTSV4RRFFQ69G5FAV", "V1StGXR8_Z5jdHi6B-myT"),
]


@pytest.mark.parametrize("cause", [each for each in CAUSES if len(each) > 1], ids=str)
def test_details_do_not_split_a_cause(cause):
    assert len({fingerprint(error) for error in cause}) == 1


def test_different_causes_stay_apart():
    seen = {}
    for first, *_ in CAUSES:
        assert seen.setdefault(fingerprint(first), first) == first


@given(st.uuids(), st.integers(0), st.ip_addresses(), st.datetimes())
def test_any_id_count_address_or_time_is_a_detail(id, count, address, time):
    error = Error("E", f"order {id} after {count} tries via {address} at {time} failed")
    assert fingerprint(error) == fingerprint(Error("E", "order 1 after 2 tries via 3 at 4 failed"))

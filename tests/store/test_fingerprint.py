"""Each list is one cause, written as its runtime words it. The grouping is model-labelled."""

import itertools
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from redrive.store.items import fingerprint as module
from redrive.store.items.echoes import blank_echoes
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
INVALID = (
    "{}\n  {} [type={}, input_value={}, input_type=dict]\n"
    "    For further information visit https://errors.pydantic.dev/2.14/v/missing"
)
RECORDS = ({"name": "Ida", "city": "Oslo"}, {"name": "O'Neil ]", "tags": ["status 404"] * 9}, {})
IDS = (
    *("blk_-4411", "blk_7723"),
    *("GkjLqQWDUiYHqVLS", "vmqcnfjzxljsqzxjhbwk", "QWKRTYXSDFGHZMPB", "cus_nmyuanxxbnubHm"),
    *("-Xk_pQz-3jdHi6BmyTqLw", "q1+Zk/9xWm3Lr0Tb+Qw8Hg==", "ЖД4411"),
)


def invalid(*fields, record=RECORDS[0], said="Field required", kind="missing"):
    problems = "\n".join(INVALID.format(field, said, kind, record) for field in fields)
    count = "1 validation error" if len(fields) == 1 else f"{len(fields)} validation errors"
    return Error("ValidationError", f"{count} for Order\n{problems}")


def wrapped(trace, *roots):
    return [Error("Wrapper", "Job failed", trace.format(root)) for root in roots]


CHAINS = (
    "W: Job failed\n\tat a.B.c(B.java:1)\nCaused by: M: m\nCaused by: {}\n\t... 3 more\n",
    "W: Job failed\n    at f (a.js:1:2) {{\n  [cause]: Node{}\n      at g (b.js:3:4)\n}}",
    "W: Job failed\n ---> System.{}\n   at A.B()\n   --- End of inner exception stack trace ---",
    TRACEBACK + "py.{}\n\nDuring handling of the above exception, another exception occurred:\n\nW",
    TRACEBACK
    + "my.{}\n\nThe above exception was the direct cause of the following exception:\n\nW",
)
CAUSES = [
    # Echoed input
    *(
        [invalid(*fields.split(), record=record) for record in RECORDS]
        for fields in ("zip", "line1", "line2", "a b c d e f g", "a b c x e f g")
    ),
    [invalid("lines.0.sku"), invalid("lines.3.sku", "lines.12.sku")],
    *([invalid("zip", said=said, kind="value_error")] for said in ("too far", "closed")),
    [invalid("id", said=f"Not a UUID, {why}", kind="uuid_parsing") for why in ("short", "a `z`")],
    worded("Param", "Invalid Body, value: {}, type: <class 'dict'>", "{'a': 'b'}", "{'c': [1]}"),
    worded("Api", "[{{'loc': ['zip'], 'input': {}}}]", "{'a': {'b': 'c'}}", "['d']", "'e'"),
    *(worded("Api", 'refused: {{"error": "{}"}}', why) for why in ("expired", "stolen")),
    worded("Value", "{} is not in list", "'Oslo'", '"O\'Neil"'),
    worded("Parse", "Text '{}' could not be parsed at index 0", "Ida Berg", "Bob O'Neil"),
    worded("Value", "Invalid currency code: {}", "abc", "xyz"),
    *(worded("Value", "Unknown column: {}", name) for name in ("city", "zip")),
    *(worded("Value", "Invalid date: {}", why) for why in ("too early", "too late")),
    worded("Type", "must be a number. Received type string ('{}')", "Oslo", "Lima"),
    worded(
        "Sql", "no nickname\nLINE 1: ...city = '{0}'\n   ^\n[SQL: city = '{0}']", "Oslo", "Lima"
    ),
    worded("Sql", "locked\n[SQL: DELETE FROM a WHERE id IN ({})]", "?", "?, ?, ?"),
    *(
        worded("Echo", form, "Oslo", "Lima")
        for form in (
            "Invalid URL '{0}': No scheme supplied. Perhaps you meant https://{0}?",
            'Invalid bucket name "{}": must match',
            'malformed array literal: "{}"',
            "bad json\nCONTEXT:  JSON data, line 1: {}...",
            "Cannot create property 'seen' on string '{}'",
            "expected 'paid', got '{}'",
            "not equal:\n+ actual - expected\n\n+ '{}'\n- 'paid'",
            "Duplicate key {0} (attempted merging values {0} and b)",
            "Input tag '{}' found using 'kind' does not match",
            "Cannot use 'in' operator to search for 'id' in {}",
            "Invalid regular expression: /[{}/: Unterminated character class",
            'Unparseable date: "{}"',
            "cannot parse '{}' as a date",
            "504 from https://a.example/17/{}.webp",
            "422 from https://a.example/pages/O'{}",
            "Unclosed group near index 5\n({}",
        )
    ),
    *(worded("Type", "expected a list, got '{}'", name) for name in ("NoneType", "str")),
    *(worded("Sql", "Invalid column name '{}'", name) for name in ("city", "zip")),
    # Ids
    worded("Lost", "block {} is lost", *IDS[:2]),
    worded("Lost", "block {} is lost", *IDS[2:]),
    worded("Lost", "no account with id {}, user_id={}", "abc|ada", "xyz|bob"),
    *(
        worded("Lost", "block {} is lost", name)
        for name in ("XMLHttpRequest", "getUserByIdOrNull", "ERR_HTTP_HEADERS_SENT", "ETIMEDOUT")
    ),
    *(worded("Lost", f"订单{{}}{why}", "17", "204") for why in ("不存在", "已取消")),
    # Paths and hosts
    *(
        worded("Http", f"503 from https://{url}", "ada", "bob", "17", "new%20york")
        for url in (
            *("a.example/users/{}/inbox", "a.example/users/{}/bills", "b.example/users/{}/inbox"),
            *("a.example/api/v2/user/{}", "a.example/~{}", "db1.example/a/{}.png"),
            "db2.example/a/{}.png",
        )
    ),
    *(worded("Http", "503 from https://a.example/v1/{}", end) for end in ("charges", "refunds")),
    *(
        worded("Load", f"cannot load {path}: no such file", "prices", "stock.v2", "größe-17")
        for path in ("/srv/in/{}.csv", "/srv/out/{}.csv", "/srv/in/{}.xml", "in/{}.csv", "{}.csv")
    ),
    worded("Load", "cannot load C:\\in\\{}.json", "prices", "stock"),
    *(worded("Load", "cannot load /app/jobs/{}", name) for name in ("Mail.php", "Bill.php")),
    *(worded("Dns", "getaddrinfo ENOTFOUND {}", host) for host in ("redis-1", "redis-2")),
    worded("Dns", "no route to {}.ec2.internal", "ip-10-0-3-17", "ip-10-0-9-4"),
    worded("Mail", "no mailbox {}", "a@mx1.example.com", "b@mx2.example.com"),
    *(
        worded("Http", form, name)
        for form in (
            *("no https://{}.com", "no 'https://{}.io'", "via proxy/{}.com"),
            *("https://a.example/v1/{}.json", "https://a.example/api/{}.list"),
            *("no /app/node_modules/{}", "Invalid payload: {{'{}': ['required']}}"),
        )
        for name in ("pay", "mail")
    ),
    *(worded("Http", "503 from /payments/{}", action) for action in ("refund", "capture")),
    *(worded("Value", "Invalid email: {}", why) for why in ("missing", "duplicate")),
    *(worded("Lost", "no visit_{}", name) for name in ("EmptyStatement", "IdentifierType")),
    # Codes and numbered names
    *(
        worded("Child", f"child {{}} left early: {form}{code}", "17", "4012")
        for form in ("exitcode ", "exit_code=", "returncode: ", "rc=", "exited with ", "errcode ")
        for code in (0, 137, -9)
    ),
    *(worded("Sql", 'violates constraint "{}"', name) for name in ("a_line1_key", "a_line2_key")),
    # Wrappers
    *(wrapped(chain, "Late: after 3 s", "Late: after 12 s") for chain in CHAINS),
    *(wrapped(chain, "Late: no reply") for chain in CHAINS),
    *(
        [Error("ExceptionGroup", "failed (1 sub-exception)", f"  +-+--- 1 ---\n    | {root}\n")]
        for root in ("KeyError: 'a'", "KeyError: 'b'")
    ),
    worded("Php", "no paper\nStack trace:{}\n#9 {{main}}", "", "\n#0 /a/B.php(36): B->run()"),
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
    worded("", "dial tcp {}: connect: connection refused", "10.0.3.17:443", "[fe80::1c2a:ab]:80"),
    worded("", "dial tcp {}: i/o timeout", "10.0.3.17:443", "192.168.1.1:443"),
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


def test_a_missing_field_is_one_group_whatever_the_record():
    records = [{"name": name} for name in map("".join, itertools.product("abcdef", repeat=3))]
    assert len({fingerprint(invalid("zip", record=record)) for record in records}) == 1


@pytest.mark.parametrize("chain", CHAINS)
def test_the_trace_is_ignored_when_the_message_names_the_root_cause(chain):
    error = Error("E", "cannot bill: no reply")
    assert fingerprint(replace(error, trace=chain.format("Late: no reply"))) == fingerprint(error)


@pytest.mark.parametrize(
    ("type", "message", "released"),
    [
        (
            "ValidationError",
            "1 validation error for A\nn\n  I"
            "nput should be a valid integer [type=int_type, input_value='x', input_type=str]",
            "bd6cf7a08fbf",
        ),
        ("KeyError", "'address_line1'", "673eb34a5671"),
        ("OSError", "[Errno 111] Connection refused", "db2f6ff9ab1f"),
        ("", "exit status 137", "eb006b2dfcd0"),
        (
            "HTTPError",
            "503 Server Error: for url: https://pay.example/v1/charges/17?a=b",
            "3bf35dd6f93c",
        ),
        ("Error", "ENOENT: no such file, open '/uploads/report.pdf'", "b8ee43ea1818"),
        ("Declined", "card of a@b.co declined for $3 at 2026-03-01T10:00:00Z", "38bc7e6dc334"),
        ("Lost", "block blk_7723 is lost", "983bdfe04114"),
        ("RuntimeError", "no bill; caused by KeyError: 'iban'", "6e68378a78ef"),
        (
            "Sql",
            "locked\n[SQL: INSERT INTO a (b, c) VALUES (?, ?)]\n[parameters: (1, 2)]",
            "22496943c994",
        ),
        ("", "dial tcp 10.0.3.17:443: i/o timeout", "7e32bfcfca4a"),
    ],
)
def test_fingerprints_of_the_first_release_stay(type, message, released):
    assert fingerprint(Error(type, message, TRACEBACK + type)) == released


@pytest.mark.parametrize(
    "unit",
    [
        *(
            "a",
            "aB",
            "a.",
            "a1-",
            "/a",
            "\\",
            "'",
            "a'",
            " ",
            "\n ",
            "1:",
            "://a",
            "value: [",
            "(?), ",
        ),
        *(" [type=a, input_value=", "\na\n  b [type=a, input_value=", "\nCaused by: ", "\n    | a"),
    ],
)
def test_the_rules_read_a_bounded_part_of_hostile_text(unit, monkeypatch):
    read = []
    monkeypatch.setattr(
        module, "blank_echoes", lambda text: read.append(len(text)) or blank_echoes(text)
    )
    text = unit * (16_384 // len(unit))
    fingerprint(Error("E", f"1 validation error for A (1 sub-exception){text}", text))
    fingerprint(Error("E", trace=text))
    assert 0 < max(read) <= 801
    assert sum(read) <= 2 * len(text)


@pytest.mark.parametrize(
    ("template", "one", "other"),
    [
        (r"App\Jobs\{} has been attempted too many times.", "SendInvoice", "PrintLabel"),
        (r"No query results for model [\App\Models\{}].", "User", "Order"),
        ("cannot read /run/secrets/{}", "db_password", "stripe_key"),
        ("503 from https://a.example/services/{}", "billing", "shipping"),
        ("503 from https://a.example/payments/{}", "authorize", "void"),
        ("expected 'approved', got '{}'", "insufficient_funds", "service_unavailable"),
        ("Failed to parse '{}'", "amount", "created_at"),
        ("expected 'paid' but was '{}'", "refunded", "pending"),
        ('refused: payload={{"code":"{}"}}', "card_declined", "rate_limited"),
        ("Error 111 connecting to {}:6379.", "redis1", "cache2"),
    ],
)
def test_a_name_of_the_programs_own_tells_causes_apart(template, one, other):
    assert len({fingerprint(Error("E", template.format(name))) for name in (one, other)}) == 2

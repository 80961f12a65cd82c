from datetime import UTC, datetime, timedelta

from tests.support.api import EFFECT
from tests.support.databases import ONLY_ON_SQLITE

pytestmark = ONLY_ON_SQLITE

MOMENT, DAY = datetime(2020, 1, 2, 3, 4, 5, 678_901, UTC), timedelta(days=1)


def test_a_rule_is_made_changed_and_deleted(api, admin, signed_in_as):
    api.bury(2)
    form = admin.get("put-rule?queue=q&error=broke")
    assert "2 dead letters" in form.text
    shown = admin.confirm(form, new_name="mine")
    assert "Every 5m, at most 3 tries each" in shown.text
    assert "exists" in admin.confirm(admin.get("put-rule?all=1"), new_name="mine").text

    seen = signed_in_as("viewer").get("rule?rule=mine")
    assert "(hidden)" in seen.text and "error broke" not in seen.text and "Delete" not in seen.text

    admin.confirm(admin.get(shown.links["Change…"]), every="1h")
    [rule] = api.ListRules().rules
    assert (rule.filter.error_contains, rule.every.seconds) == ("broke", 3_600)
    assert "No rules yet" in admin.confirm(admin.get(shown.links["Delete…"])).text


def test_no_address_makes_a_rule_wider_than_it_says(api, admin):
    api.bury()
    for query in ("", "of=streams", "of=streams&queue=q&error=x", "queue=q&pattern=x"):
        assert admin.get(f"put-rule?{query}").status == 400, query


FIT_AN_ADDRESS = [
    {"filter": {"all": True}},
    {"filter": {"kind": EFFECT, "name": "pay", "fingerprint": "f", "idempotency_key": "k"}},
    {"filter": {"ids": ["1", "2"], "headers": {"a": "b=c"}, "payload_fields": {"d.e": "f"}}},
    {"filter": {"failed_after": MOMENT, "failed_before": MOMENT + DAY}},
    {"filter": {"failed_within": DAY, "payload_contains": " x y"}},
    {"stream_filter": {"source": "s", "source_pattern": "^s", "stream_pattern": "^a"}},
]
DO_NOT_FIT = [
    {"filter": {"failed_after": MOMENT, "failed_within": DAY}},
    {"filter": {"headers": {"a=b": "c"}}},
    {"stream_filter": {"queue": "q", "stream": "a"}},
]


def test_changing_a_rule_keeps_its_filter_or_is_not_offered(api, admin):
    api.bury()
    for terms in FIT_AN_ADDRESS:
        before = api.PutRule(name="r", **terms).rule
        admin.confirm(admin.get(admin.get("rule?rule=r").links["Change…"]), every="1h")
        [after] = api.ListRules().rules
        assert (after.filter, after.stream_filter) == (before.filter, before.stream_filter)
        assert after.every.seconds == 3_600
    for terms in DO_NOT_FIT:
        api.PutRule(name="r", **terms)
        assert "Change…" not in admin.get("rule?rule=r").links, terms

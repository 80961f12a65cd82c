from tests.support.databases import ONLY_ON_SQLITE

pytestmark = ONLY_ON_SQLITE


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

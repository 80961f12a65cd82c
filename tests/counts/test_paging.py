"""A long list of groups is ranked once, not for each page."""

import pytest

from redrive.store.letters import groups, rankings


def bury_causes(api, count):
    letters = [
        {"fingerprint": f"c{number:02}", "error": {"message": "m"}}
        for number in range(count)
        for _ in range(count - number)
    ]
    api.Report(queue="q", letters=letters)
    return [f"c{number:02}" for number in range(count)]


@pytest.mark.parametrize(("most", "rankings_made"), [(100, 1), (7, 3)])
def test_later_pages_share_a_ranking(api, monkeypatch, most, rankings_made):
    monkeypatch.setattr(rankings, "MOST_RANKS", most)
    made, ranking = [], groups._ranking
    monkeypatch.setattr(groups, "_ranking", lambda *each: made.append(1) or ranking(*each))
    causes = bury_causes(api, 20)
    assert [each.fingerprint for each in api.all_of("GroupDeadLetters", page_size=3)] == causes
    assert len(made) == rankings_made


def test_later_pages_count_anew_and_pass_over_a_group_that_has_gone(api):
    causes = bury_causes(api, 8)
    page = api.GroupDeadLetters(page_size=2)
    page = api.GroupDeadLetters(page_size=2, page_token=page.next_page_token)
    api.Discard(filter={"fingerprint": causes[4]})
    api.bury(50, fingerprint=causes[5])
    page = api.GroupDeadLetters(page_size=2, page_token=page.next_page_token)
    assert [(each.fingerprint, each.count) for each in page.groups] == [(causes[5], 53)]
    assert page.count == 36
    page = api.GroupDeadLetters(page_size=2, page_token=page.next_page_token)
    assert ([each.fingerprint for each in page.groups], page.next_page_token) == (causes[6:], "")


def test_a_token_tells_nothing_of_another_filters_groups(api):
    bury_causes(api, 8)
    api.bury(1, "other")
    token = api.GroupDeadLetters(page_size=2).next_page_token
    assert api.GroupDeadLetters(page_size=2, page_token=token).count == 37
    page = api.GroupDeadLetters(filter={"queue": "other"}, page_size=2, page_token=token)
    assert not page.groups and not page.next_page_token and page.count <= 1

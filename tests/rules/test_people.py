"""A rule never undoes what a person did, and does only what its maker still may."""

from datetime import timedelta
from types import SimpleNamespace

import pytest

from redrive.server.access import Action, Identity, Role, role_policy
from redrive.server.background import rule_chores
from redrive.server.testing import ThrowawayServer
from redrive.store import tokens
from redrive.store.callers import SUPERVISOR
from redrive.store.letters import counting
from redrive.store.redrives import off_limits, preparing
from tests.rules.world import DAY, HOUR, MINUTE
from tests.support.api import CANCELLED, COMPLETED, PAUSED, Api, invalid, one_batch_of, refused


@pytest.fixture
def ana(server):
    with Api(server.address, server.create_token("ana", "operator", queues=["q"])) as ana:
        yield ana


def is_left_alone(world, ids):
    """Later letters of the same cause recover, while these are never delivered."""
    world.is_down, world.calls = False, []
    later = world.bury(3)
    world.wait(2 * DAY, step=DAY)
    return sorted(world.tries) == sorted(later) and set(ids) <= set(world.api.dead_ids())


@pytest.mark.parametrize("unguarded", [False, True])
def test_a_persons_pause_and_cancel_hold(world, api, unguarded):
    ids = world.bury(6)
    world.put()
    task = api.start(pace=one_batch_of(3), unguarded=unguarded)
    api.task_when(task, moved=3)
    api.fail(api.claim(3 if unguarded else 1), non_retryable=True)
    api.PauseRedrive(id=task)
    assert is_left_alone(world, ids)
    api.Cancel(id=task)
    assert is_left_alone(world, ids)
    world.tidy()
    assert is_left_alone(world, ids)
    assert world.rule.left_alone == 6

    api.Retry(ids=ids[:1])
    api.fail(api.claim(), non_retryable=True)
    world.wait(10 * MINUTE)
    assert sorted(api.dead_ids()) == sorted(ids[1:])


@pytest.mark.parametrize("person_pauses_too", [False, True])
def test_a_task_that_only_its_guard_paused_keeps_no_rule_off(world, api, person_pauses_too):
    world.bury(30)
    task = api.start()
    api.task_when(task, moved=20)
    world.work()
    api.task_when(task, state=PAUSED)
    if person_pauses_too:
        api.PauseRedrive(id=task)
    world.put()
    world.is_down = False
    world.wait(10 * MINUTE)
    assert api.counts().done == (0 if person_pauses_too else 10)


def test_a_persons_pause_and_cancel_of_the_rules_own_task_hold(world, api):
    ids = world.bury(30)
    world.put()
    task = world.probe_passes()
    left = set(ids) - set(world.tries)
    api.task_when(task, moved=20)
    api.PauseRedrive(id=task)
    world.wait(DAY, step=DAY)
    assert (api.task(task).state, api.counts().done) == (PAUSED, 1)
    assert "A person paused" in world.rule.detail
    api.Cancel(id=task)
    world.tidy()
    assert is_left_alone(world, left)


def test_a_cancel_that_comes_just_after_the_rule_ended_its_task_holds(world, api):
    ids = world.bury(40)
    world.put()
    task = world.probe_passes()
    left = set(ids) - set(world.tries)
    api.task_when(task, moved=20)
    api.fail(api.claim(11))
    api.task_when(task, state=CANCELLED, in_flight=0)
    for _ in range(2):
        api.Cancel(id=task, reason="not now")
    reasons = [row.reason for row in api.audit("redrive.cancel")]
    assert reasons == ["Its letters still fail.", "not now"]
    assert is_left_alone(world, left)


def test_a_cancel_outlasts_the_tasks_outcomes(world, api):
    ids = world.bury(4)
    task = api.start(pace=one_batch_of(2), unguarded=True)
    api.task_when(task, moved=2)
    api.fail(api.claim(), non_retryable=True)
    api.Cancel(id=task)
    api.task_when(task, in_flight=0)
    world.skip(31 * DAY)
    world.delete_old_outcomes()
    world.put()
    assert is_left_alone(world, ids)


def test_tasks_that_completed_while_paused_do_not_shut_rules_out(world, api, monkeypatch):
    monkeypatch.setattr(off_limits, "_MOST_CONDITIONS", 0)
    ids = world.bury(20)
    task = api.start()
    api.task_when(task, moved=20)
    world.work()
    api.task_when(task, state=PAUSED)
    api.PauseRedrive(id=task)
    api.Discard(ids=ids)
    api.task_when(task, state=COMPLETED)
    world.put()
    world.tidy()
    assert is_left_alone(world, [])


def test_deleting_a_rule_does_not_take_back_a_probe_that_a_person_retried(world, api, monkeypatch):
    monkeypatch.setattr(rule_chores, "letters", SimpleNamespace(tidy=lambda _: None))
    ids = world.bury()
    world.put()
    world.skip(5 * MINUTE)
    api.settle(api.claim(), release={})
    api.Retry(ids=ids)
    api.DeleteRule(name="r")
    assert api.counts().pending == 1


def test_a_pause_stops_a_rules_task_that_began_before_the_persons(world, api):
    world.bury(60)
    world.put()
    its_task = world.probe_passes()
    api.task_when(its_task, moved=20)
    theirs = api.start(pace=one_batch_of(1))
    api.task_when(theirs, moved=1)
    api.PauseRedrive(id=theirs)
    world.wait(10 * MINUTE)
    assert api.counts().done == 21


def test_discarded_letters_and_parked_events_stay(world, api):
    api.Discard(ids=world.bury(2))
    api.subscribe(events=1)
    api.fail(api.claim(), non_retryable=True)
    parked = api.Skip(name="s", position=1).dead_letter_id
    world.put()
    assert is_left_alone(world, [parked])
    assert api.counts().discarded == 2


def test_a_revoked_token_stops_the_rule_and_its_task_until_another_takes_over(world, api, ana):
    world.bury(30)
    world.put(by=ana)
    task = world.probe_passes()
    tokens.revoke(world.server.database, SUPERVISOR, "ana")
    world.server.create_token("ana", "operator")
    assert (world.rule.stopped, "'ana' was revoked" in world.rule.detail) == (True, True)
    world.skip(MINUTE)
    assert api.task(task).state == CANCELLED
    world.wait(2 * HOUR, step=HOUR)
    assert (api.counts().done, len(api.audit("rule.stop"))) == (1, 1)
    [told] = [each for each in world.notices() if each.type == "rule.stopped"]
    assert (told.rules, told.queue) == (["r"], "q") and "'r' in queue 'q' stopped" in told.text
    assert not world.put().stopped
    world.wait(10 * MINUTE)
    assert api.counts().done == 30


def test_an_expired_token_stops_the_rule(world, server):
    world.bury(2)
    brief = Identity("brief", Role.OPERATOR)
    token = tokens.create(server.database, SUPERVISOR, brief, lifetime=120_000_000)
    with Api(server.address, token) as maker:
        world.put(by=maker)
    world.wait(HOUR, step=HOUR)
    assert (world.calls, "has expired" in world.rule.detail) == ([], True)


def test_the_policy_is_asked_at_every_run(world):
    world.bury(2)
    world.put()
    world.policy = lambda asked: asked.action is not Action.REDRIVE and role_policy(asked)
    world.wait(HOUR, step=HOUR)
    assert (world.calls, "no longer lets" in world.rule.detail) == ([], True)
    world.policy = role_policy
    world.wait(5 * MINUTE)
    assert (len(world.calls), world.rule.stopped) == (1, False)


def test_a_maker_needs_a_token_and_the_right_to_do_it_by_hand():
    def identify(credentials):
        return Identity("sso", Role.ADMIN) if credentials.token == "from-sso" else None

    def policy(asked):
        return asked.action is not Action.UNBLOCK and role_policy(asked)

    with ThrowawayServer(identify=identify, policy=policy) as server:
        with Api(server.address, "from-sso") as sso, refused("FAILED_PRECONDITION", saying="token"):
            sso.PutRule(name="r", filter={"all": True})
        with (
            Api(server.address, server.token) as api,
            refused("PERMISSION_DENIED", saying="unblock"),
        ):
            api.PutRule(name="r", stream_filter={"all": True})


def test_rules_are_confined_and_keep_searched_values_from_viewers(world, api, server, ana):
    world.bury()
    world.put("wide", filter={"all": True})
    world.put("secret", filter={"queue": "q", "error_contains": "ana@example.com"})
    assert [rule.name for rule in ana.ListRules().rules] == ["secret"]
    with refused("NOT_FOUND"):
        ana.DeleteRule(name="wide")
    with refused("ALREADY_EXISTS"):
        world.put("wide", by=ana)
    with refused("PERMISSION_DENIED"):
        world.put("mine", by=ana, filter={"all": True})
    assert "example.com" in str(ana.ListRules())
    with Api(server.address, server.create_token("vi", "viewer")) as viewer:
        assert "example.com" not in str(viewer.ListRules()) + str(api.audit())
        assert viewer.ListRules(name="secret").rules[0].filter_hidden


def test_a_rule_names_its_causes_as_a_viewer_may_see_them(world, api):
    world.bury(error={"type": "Declined", "message": "HTTP 502 for ana@example.com"})
    api.subscribe(events=1)
    api.fail(api.claim(), "HTTP 503 for ana@example.com", non_retryable=True)
    world.put("a")
    world.put("b", stream_filter={"all": True})
    world.run_rules()
    [letters], [streams] = (rule.causes for rule in api.ListRules().rules)
    assert letters.error == f"Declined 502 (cause {letters.fingerprint})"
    assert streams.error == f"Boom 503 (cause {streams.fingerprint})"


def test_bad_rules_are_refused(api):
    everything = {"filter": {"all": True}}
    for field, request in [
        ("filter", {}),
        ("filter", {"filter": {}}),
        ("filter", everything | {"stream_filter": {"all": True}}),
        ("filter.discarded", {"filter": {"all": True, "discarded": True}}),
        ("stream_filter", {"stream_filter": {"blocked": True}}),
        ("stream_filter.stream_pattern", {"stream_filter": {"stream_pattern": "("}}),
        ("every", everything | {"every": timedelta(0)}),
        ("max_tries", everything | {"max_tries": 0}),
        ("name", everything | {"name": "x" * 251}),
    ]:
        with invalid(field):
            api.PutRule(**{"name": "r", **request})
    with refused("NOT_FOUND"):
        api.PutRule(name="r", filter={"queue": "mistyped"})
    assert api.ListRules().rules == []


def test_a_cancel_during_a_search_holds_for_its_letters_and_no_others(world, api, monkeypatch):
    monkeypatch.setattr(counting, "_QUICK_SCAN", 0)
    ids, others = world.bury(3, payload=b"wanted"), world.bury(3)
    with monkeypatch.context() as patch:
        patch.setattr(preparing, "step", lambda *_: False)
        task = api.Cancel(id=api.start(filter={"payload_contains": "wanted"})).task.id
        world.put()
        world.tidy()
        world.is_down = False
        world.wait(2 * DAY, step=DAY)
        assert not world.tries
    api.task_when(task, remaining_known=True)
    world.tidy()
    world.wait(2 * DAY, step=DAY)
    assert (sorted(world.tries), api.dead_ids()) == (sorted(others), ids)

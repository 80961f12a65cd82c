"""Which notices are made, and which are not."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from sqlalchemy import event, update

from redrive.store.callers import SUPERVISOR, Scope
from redrive.store.db import schema
from redrive.store.notices import causes, facts, making
from redrive.store.streams import sources
from redrive.store.values import Content, Error
from redrive.store.work import reports
from tests.support.api import COMPLETED, FAST, PAUSED
from tests.support.notices import SOURCE, look, make_due, told
from tests.support.waiting import eventually

MINUTE, HOUR = timedelta(minutes=1), timedelta(hours=1)
DECLINED = {"type": "Declined", "message": "HTTP 502 for ana@example.com"}


@pytest.fixture
def news(server, api):
    """Returns the notices that have become due since the last call."""
    seen = []

    def news(after=None):
        look(server, after)
        make_due(server)
        seen.extend(fresh := told(api, seen[-1].position if seen else 0))
        return fresh

    return news


def types(notices):
    return [notice.type for notice in notices]


def block(api, names, queue="q"):
    api.Subscribe(streams=[{"name": name, "source": name, "queue": queue} for name in names])
    for name in names:
        api.append(2, name)
    api.fail([each for each in api.claim(queue=queue) if each.position == 1], non_retryable=True)


def test_a_new_cause_is_told_once_and_without_its_text(api, news):
    [id] = api.bury(error=DECLINED)
    cause = api.letter(id).fingerprint
    [notice] = news()
    sentence = f"Letters in queue 'q' are dying of a new cause: Declined 502 (cause {cause})."
    assert (notice.type, notice.text, notice.queue) == ("cause.new", sentence, "q")
    stored = api.GetEvent(source=SOURCE, position=notice.position).event
    assert json.loads(stored.payload) == {
        "type": "cause.new",
        "text": sentence,
        "queue": "q",
        "counts": {"causes": 1},
        "queues": ["q"],
        "fingerprints": [cause],
        "mrkdwn": False,
        **{name: [] for name in ("task_ids", "streams", "letter_ids", "rules")},
    }
    for _ in range(3):
        api.bury(5, error=DECLINED)
        assert news(after=2 * HOUR) == []
    api.bury(queue="other", error=DECLINED)
    assert [each.queue for each in news()] == ["other"]


def test_a_cause_returns_once_it_was_dealt_with_or_after_a_quiet_day(server, api, news):
    ids = api.bury()
    assert types(news()) == ["cause.new"]
    api.Discard(ids=ids)
    server.advance(HOUR)
    api.Restore(ids=ids)
    assert news() == []
    api.Discard(ids=ids)
    for quiet in (HOUR, 25 * HOUR):
        server.advance(quiet)
        api.bury()
        assert types(news()) == ["cause.returned"]


def test_a_redrive_tells_of_its_hold_and_its_end_and_not_of_its_failures(api, news):
    api.bury(30)
    news()
    task = api.start(pace=FAST)
    api.task_when(task, moved=20)
    api.fail(api.claim(), "quite another thing", non_retryable=True)
    api.task_when(task, state=PAUSED)
    [held] = news()
    assert (held.type, held.task_ids) == ("redrive.held", [task])
    assert held.text.endswith("in queue 'q', because letters fail again.")
    api.ResumeRedrive(id=task)
    left = 30
    while left:
        api.finish(claimed := api.claim(wait=MINUTE))
        left -= len(claimed)
    api.task_when(task, state=COMPLETED)
    [ended] = news()
    assert ended.text == f"Redrive '{task}' in queue 'q' ended: 30 recovered."


def test_a_pause_by_a_person_is_no_news_and_a_cancel_is(api, news):
    api.bury()
    news()
    api.PauseRedrive(id=(task := api.start()))
    assert news() == []
    api.Cancel(id=task)
    assert ["was cancelled" in each.text for each in news()] == [True]


def test_a_rules_task_is_told_of_only_if_it_recovers_letters(server, api, news):
    def by_a_rule():
        task = api.start(pace=FAST)
        mark = update(schema.redrives).where(schema.redrives.c.id == task).values(rule="r")
        server.database.run(lambda tx: tx.execute(mark), write=True)
        return api.task_when(task, moved=3).id

    api.bury(3)
    news()
    task = by_a_rule()
    api.fail(api.claim(), non_retryable=True)
    api.task_when(task, state=COMPLETED, in_flight=0)
    assert news() == []
    task = by_a_rule()
    api.finish(api.claim())
    api.task_when(task, state=COMPLETED)
    assert [each.text for each in news()] == [
        f"Redrive '{task}' of rule 'r' in queue 'q' ended: 3 recovered."
    ]


def test_what_a_rule_gives_up_on_is_added_up(server, news):
    def give_up(tx):
        for batch in ("ab", "cd"):
            facts.rule_gave_up(tx, "r", Scope("q"), letter_ids=[*batch] * 15)
        facts.rule_gave_up(tx, "r", Scope("q"), streams=["s"])

    server.database.run(give_up, write=True)
    [notice] = news()
    assert notice.text == "Rule 'r' gave up on 60 dead letters and stream 's' in queue 'q'."
    assert (notice.letter_ids, notice.rules) == ([*"abcd"], ["r"])


def test_200_streams_that_block_over_six_hours_are_a_few_notices(server, api):
    for batch in range(20):
        block(api, [f"s{batch}-{number}" for number in range(10)])
        make_due(server)
        look(server, after=18 * MINUTE)
    look(server, after=2 * HOUR)
    notices = told(api)
    assert {*types(notices)} == {"stream.blocked"} and len(notices) <= 6
    assert sum(each.counts["streams"] for each in notices) == 200


def test_a_stream_is_told_of_once_for_each_event_that_blocks_it(api, news):
    block(api, ["s"])
    assert [each.streams for each in news()] == [["s"]]
    for _ in range(3):
        api.Unblock(names=["s"])
        api.fail(api.claim(1), non_retryable=True)
        assert news(after=HOUR) == []
    api.Unblock(names=["s"])
    api.finish(api.claim(1))
    api.fail(api.claim(1), non_retryable=True)
    assert types(news()) == ["stream.blocked"]


def test_a_storm_of_causes_is_counted_in_full_and_holds_back_no_other_queue(
    server, api, news, monkeypatch
):
    monkeypatch.setattr(causes, "_MOST_DEATHS_IN_A_LOOK", 40)
    for batch in range(12):
        letters = [{"error": DECLINED, "fingerprint": f"{batch}-{n}"} for n in range(100)]
        api.Report(queue="q", letters=letters)
        news(after=2 * MINUTE)
    assert len(told(api)) <= 4
    api.bury(queue="calm")
    look(server)
    assert "calm" in news(after=5 * MINUTE)[-1].queues
    assert sum(each.counts["causes"] for each in told(api)) == 1201


def test_a_queue_with_no_worker_is_told_of_once_until_one_comes(api, news):
    for queue in ("q", "paused", "busy"):
        api.enqueue(3, queue)
    api.enqueue(queue="later", delay=24 * HOUR)
    api.subscribe(queue="streams", events=1)
    api.UpdateQueue(name="paused", paused=True)
    api.claim(1, "busy", lease=12 * HOUR)
    assert news(after=6 * MINUTE) == []  # Workers get a moment to reconnect.
    [notice] = news(after=MINUTE)
    assert (notice.type, notice.queues) == ("queue.unattended", ["q", "streams"])
    assert news(after=HOUR) == news(after=MINUTE) == []
    api.finish(api.claim(1))
    news(after=6 * MINUTE)
    assert [each.queue for each in news(after=MINUTE)] == ["q"]


@pytest.mark.parametrize("policy", ["BLOCK", "PARK", "nobody claims"])
def test_trouble_with_the_notices_own_stream_makes_no_notice(api, news, policy):
    api.subscribe("chat", SOURCE, "chat")
    if policy == "PARK":
        api.UpdateQueue(name="chat", stream_failure="STREAM_FAILURE_PARK")
    api.bury()
    assert types(news()) == ["cause.new"]
    if policy != "nobody claims":
        api.fail(api.claim(queue="chat"), non_retryable=True)
        counts = api.counts("chat")
        assert counts.dead if policy == "PARK" else counts.blocked_streams
    assert news(after=HOUR) == news(after=HOUR) == []


def test_servers_that_look_at_once_make_each_notice_once(server, api):
    api.bury()
    block(api, ["s"])
    look(server)
    server.stop()
    database = server.settings.open_database()
    database.clock_offset = 60_000_000
    plans = [making._plan(database) for _ in range(4)]
    with ThreadPoolExecutor() as threads:
        assert sum(threads.map(lambda plan: making._carry_out(database, plan), plans)) == 1
    database.close()
    server.start()
    eventually(api.is_up)
    assert types(told(api)) == ["cause.new", "stream.blocked"]


@pytest.mark.parametrize("backend", ["postgres"], indirect=True)
def test_a_death_that_commits_after_later_ones_is_not_missed(server, api, news):
    api.enqueue(queue="slow", delay=HOUR)

    class LateCommit:
        def run(self, operation, *, write):
            def slowly(tx):
                result = operation(tx)
                api.bury(queue="quick")
                assert [each.queue for each in news()] == ["quick"]
                return result

            return server.database.run(slowly if write else operation, write=write)

    letter = reports.ReportedLetter(Content(), Error("Boom"))
    reports.report(LateCommit(), SUPERVISOR, "slow", [letter])
    assert [each.queue for each in news()] == ["slow"]


@pytest.mark.parametrize("backend", ["postgres"], indirect=True)
def test_work_goes_on_while_the_source_is_locked(server, api, news):
    def work(tx):
        sources.lock(tx, [SOURCE])
        api.bury()
        task = api.start()
        api.finish(api.claim(wait=MINUTE))
        api.task_when(task, state=COMPLETED)

    server.database.run(work, write=True)
    assert "redrive.finished" in types(news())


def test_a_look_that_finds_nothing_writes_nothing(server, api, news):
    api.bury()
    block(api, ["s"])
    news()
    statements, engine = [], server.database.backend.engine

    def note(connection, cursor, statement, *_):
        statements.append(statement)

    def only_reads():
        statements.clear()
        look(server)
        return statements and not [each for each in statements if each.startswith(("INS", "UPD"))]

    event.listen(engine, "before_cursor_execute", note)
    try:
        # On PostgreSQL it first notes the end of transactions that were open, in any database.
        eventually(only_reads)
    finally:
        event.remove(engine, "before_cursor_execute", note)

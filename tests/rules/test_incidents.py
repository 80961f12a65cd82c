"""Whole outages, with nobody awake."""

from collections import Counter, defaultdict

import pytest

from tests.rules.world import BAD, DAY, DOWN, HOUR, MINUTE

FULL = pytest.mark.full_size


@pytest.fixture
def world(world):
    world.makes_notices = True
    return world


def come_back(world, is_recovered):
    """The dependency returns at the worst moment, just after a failed probe."""
    before = len(world.calls)
    while len(world.calls) == before:
        world.wait(5 * MINUTE)
    probes, back_at, world.is_down = len(world.calls), world.elapsed, False
    assert probes < 100
    world.wait(29 * MINUTE, step=29 * MINUTE)
    while not is_recovered():
        world.wait(MINUTE / 6, step=MINUTE / 6)
        assert world.elapsed - back_at <= 35 * MINUTE
    return probes, world.elapsed - back_at


@pytest.mark.parametrize(
    ("good", "poison", "hours", "poison_error"),
    [
        (300, 3, 1, BAD),
        pytest.param(9_950, 50, 6, BAD, marks=FULL, id="poison-throughout"),
        pytest.param(9_950, 50, 6, DOWN, marks=FULL, id="poison-first-and-alike"),
    ],
)
def test_an_outage_ends_by_itself(world, api, good, poison, hours, poison_error):
    api.UpdateQueue(name="q")
    world.put()
    world.poison_error, bad, parts = poison_error, [], 12 * hours
    for part in range(parts):
        share = poison * (part == 0) if poison_error is DOWN else len(range(part, poison, parts))
        bad += world.bury(share, payload=b"poison") if share else []
        world.bury(len(range(part, good, parts)))
        world.wait(5 * MINUTE)

    probes, took = come_back(world, lambda: api.counts().done == good)

    step = 10 * MINUTE if poison > 3 else DAY / 2
    while world.rule.given_up < poison:
        world.wait(step, step=step)
        assert world.elapsed < 7 * DAY
    world.wait(2 * DAY, step=DAY)
    assert sorted(api.dead_ids()) == sorted(bad)
    assert max(world.tries.values()) == 3
    assert {task.started_by for task in world.tasks()} == {"rule:r"}
    assert len(world.tasks()) < 6 and len(api.audit()) < 25
    story = world.notices()
    print(f"{probes} probes; recovered in {took}", *(each.text for each in story), sep="\n")
    assert len(story) < 10
    assert {"cause.new", "redrive.finished", "rule.gave_up"} == {each.type for each in story}
    assert (story[0].type, story[-1].type) == ("cause.new", "rule.gave_up")
    told = sum((Counter(each.counts) for each in story), Counter())
    # A probe that passes belongs to no redrive.
    assert told["letters"] == poison and good - 5 < told["recovered"] < good


@pytest.mark.parametrize(("count", "hours"), [(12, 1), pytest.param(200, 6, marks=FULL)])
def test_webhook_streams_go_on_in_order_and_poison_is_reported_once(world, api, count, hours):
    api.UpdateQueue(name="q", max_attempts=2)
    names = [f"hook-{number}" for number in range(count)]
    api.Subscribe(streams=[{"name": name, "source": name, "queue": "q"} for name in names])
    for name in names:
        first = b"poison" if name == "hook-0" else b"event"
        api.Append(source=name, events=[{"payload": first}, {"payload": b"2"}, {"payload": b"3"}])
    handled = defaultdict(list)

    def work():
        """As a worker does, it stops at a stream's first failure."""
        deliveries, failed = api.claim(lease=HOUR), set()
        settlements = []
        for each in (each for each in deliveries if each.stream not in failed):
            world.calls.append(each)
            settlements.append({"receipt": each.receipt, **world.outcome_of(each)})
            if "done" in settlements[-1]:
                handled[each.stream].append(each.position)
            else:
                failed.add(each.stream)
        api.Settle(settlements=settlements)
        return len(deliveries)

    world.work = work
    world.wait(10 * MINUTE)
    assert len(api.all_of("ListBlocked")) == count
    world.calls.clear()
    world.put(stream_filter={"queue": "q"})
    world.wait(hours * HOUR)
    probes, took = come_back(world, lambda: len(handled) == count - 1)
    assert handled == {name: [1, 2, 3] for name in names[1:]}
    for _ in range(6):
        world.wait(DAY / 2, step=DAY / 2)
    story = world.notices()
    print(f"{probes} probes; went on in {took}", *(each.text for each in story), sep="\n")
    assert [stream.name for stream in api.all_of("ListBlocked")] == ["hook-0"]
    assert Counter(call.stream for call in world.calls)["hook-0"] == 3
    assert [each.type for each in story] == ["stream.blocked", "rule.gave_up"]
    assert story[1].streams == ["hook-0"]

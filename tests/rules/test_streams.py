"""What a rule does about blocked streams."""

from datetime import timedelta

from tests.rules.world import DAY, MINUTE

SECONDS = timedelta(seconds=15)


def block(api, names, **failure):
    for name in names:
        api.subscribe(name, events=1)
    api.fail(api.claim(), **(failure or {"non_retryable": True}))


def test_a_skip_or_a_reset_is_not_taken_for_a_passed_probe(world, api):
    block(api, "abc")
    world.put(stream_filter={"queue": "q"})
    for change in (
        lambda name: api.Skip(name=name, position=1),
        lambda name: (api.Reset(names=[name]), api.finish(api.claim())),
    ):
        world.skip(30 * MINUTE)
        [probe] = api.claim()
        api.fail([probe])
        assert api.stream(probe.stream).blocked
        change(probe.stream)
        world.skip(SECONDS)
    assert (len(api.ListBlocked().streams), api.audit("stream.unblock")) == (1, [])


def test_a_stream_whose_handler_may_still_run_is_left_to_a_person(world, api):
    block(api, "a", still_running=True)
    world.put(stream_filter={"all": True})
    world.wait(2 * DAY, step=DAY)
    assert (world.calls, world.rule.left_alone) == ([], 1)


def test_each_event_has_its_own_tries(world, api):
    block(api, "a")
    world.put(stream_filter={"stream_pattern": "^a"}, max_tries=2)
    world.is_down = False
    for position in (1, 2, 3):
        world.wait(10 * MINUTE)
        assert api.stream("a").watermark == position
        api.append(1, "a")
        api.fail(api.claim(), non_retryable=True)

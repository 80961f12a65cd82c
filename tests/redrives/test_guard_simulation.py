import random
from collections import Counter

import pytest

from redrive.store.redrives.guard import verdicts
from redrive.store.redrives.guard.allowance import MAX_AWAITING
from redrive.store.redrives.guard.state import QueueGuard, Tally, new_group
from redrive.store.redrives.guard.verdicts import FIRST_WORKER_WAIT, SILENCE, Attendance
from redrive.store.redrives.guard.window import CANARY, Window
from tests.redrives.simulation import Simulation, letters_of

SEEDS = range(20)


def always(*_):
    return True


def never(*_):
    return False


def causes(count, size, queue="q"):
    return {(queue, f"c{number}"): size for number in range(count)}


@pytest.mark.parametrize(("count", "size"), [(1, 5_000), (2, 300), (50, 100), (3_000, 1), (9, 7)])
def test_a_broken_handler_sees_twenty_however_many_causes_it_has(count, size):
    for seed in range(5):
        run = Simulation(letters_of(causes(count, size), seed), always, seed).run()
        assert run.seen_in("q") <= CANARY and not run.queues["q"].is_active
        assert len(run.seen) == min(count, CANARY) or size <= CANARY, "dealt one to each in turn"
        run.fails = never
        assert len(run.resume().recovered) == count * size


def test_a_resume_deals_to_untried_groups_first():
    run = Simulation(letters_of(causes(50, 30)), always).run()
    tried = set(run.seen)
    assert len(tried | set(run.resume().seen)) == 40
    assert len(set(run.resume().seen)) == 20 and all(group.tried for group in run.groups["q"])


@pytest.mark.parametrize("seed", range(40))
def test_in_a_random_mixed_incident_broken_parts_see_twenty_and_the_rest_recovers(seed):
    chance = random.Random(seed)
    sizes = {
        (f"q{queue}", f"c{cause}"): chance.choice([21, 40, 200, 900])
        for queue in range(5)
        for cause in chance.sample(range(12), chance.randint(1, 4))
    }
    sizes |= {("q1", f"rare{number}"): 1 for number in range(chance.choice([0, 30, 1_000]))}
    broken = {pair for pair in sizes if pair[0] == "q0" or pair[1] in ("c0", "c1", "c2")}
    slow = {f"c{chance.randrange(12)}": 15}
    letters = letters_of(sizes, chance.choice([seed, None]))
    run = Simulation(
        letters, lambda each, _: (each.queue, each.cause) in broken, seed, ["q4"], slow
    )
    run.run()

    assert run.seen_in("q0") <= CANARY and all(run.seen[pair] <= CANARY for pair in broken)
    healthy = {pair: size for pair, size in sizes.items() if pair not in broken and pair[0] != "q4"}
    assert Counter((each.queue, each.cause) for each in run.recovered) == healthy
    assert len(run.pending["q4"]) <= CANARY

    run.fails, run.absent = never, set()
    assert sorted(each.place for each in run.resume().recovered) == list(range(len(letters)))
    for group in (group for groups in run.groups.values() for group in groups):
        assert (group.moved, group.recovered, group.held) == (group.size, group.size, 0)


@pytest.mark.parametrize(("count", "size"), [(50, 100), (5_000, 1)])
@pytest.mark.parametrize("order", [None, 1])
def test_many_healthy_causes_need_few_more_rounds_than_one(count, size, order):
    def ticks(sizes):
        run = Simulation(letters_of(sizes, order), never)
        run.lump = 5_000
        assert len(run.run().recovered) == 5_000
        return run.ticks

    assert ticks(causes(count, size)) <= 1.5 * ticks(causes(1, 5_000))


def test_a_slow_queue_does_not_starve_a_quick_one():
    sizes = causes(3, 6_000, "slow") | {("quick", "other"): 18_000}
    finished_at = {}

    def note(letter, _):
        finished_at[letter.queue] = run.ticks

    run = Simulation(
        letters_of(sizes), lambda *a: bool(note(*a)), slow=dict.fromkeys(["c0", "c1", "c2"], 40)
    )
    run.run()
    assert finished_at["quick"] < finished_at["slow"] / 4


@pytest.mark.parametrize("poison", [0, 0.1, 0.2])
def test_some_poison_does_not_stop_a_recovery(poison):
    for seed in SEEDS:
        letters = letters_of(causes(2, 1_000), seed)
        run = Simulation(letters, lambda _, chance: chance.random() < poison, seed).run()
        assert len(run.recovered) + len(run.failed_again) == run.seen.total() == 2_000, seed


def test_a_handler_that_mostly_fails_is_stopped_early():
    for seed in SEEDS:
        letters = letters_of(causes(1, 2_000))
        run = Simulation(letters, lambda _, chance: chance.random() < 0.75, seed).run()
        assert run.seen.total() <= 200, seed


@pytest.mark.parametrize("count", [1, 8, 40])
def test_a_break_halfway_costs_at_most_5000_and_a_resume_starts_with_a_canary(count):
    for seed in range(3):
        letters = letters_of(causes(count, 60_000 // count), seed)
        run = Simulation(letters, lambda *_: len(run.recovered) >= 30_000, seed)  # noqa: B023
        assert run.run().seen.total() <= 30_000 + MAX_AWAITING, seed
        assert run.resume().seen.total() <= CANARY
        run.fails = never
        assert len(run.resume().recovered) + len(run.failed_again) == 60_000


def test_a_break_among_canaries_costs_at_most_5000_too():
    for seed in range(6):
        letters = letters_of(causes(600, 25), seed)
        run = Simulation(letters, lambda *_: len(run.recovered) >= CANARY, seed)  # noqa: B023
        assert run.run().seen.total() <= CANARY + MAX_AWAITING, seed


def test_poison_among_the_oldest_letters_does_not_fail_every_canary():
    run = Simulation(letters_of(causes(1, 500)), lambda letter, _: letter.place < CANARY).run()
    assert run.recovered == [] and len(run.resume().recovered) == 480


def test_late_returns_are_not_paid_off_by_later_passes():
    window = Window().after_moving(20).after_hearing(20, 0, (), 0).after_moving(80)
    window = window.after_hearing(0, 0, (), returned_late=11)
    assert window.after_hearing(80, 0, (), 0).failing_even_if(under_way=1_000)
    assert not window.after_hearing(200, 0, (), 0).failing


def test_silence_counts_only_while_something_is_awaited():
    queue, group = QueueGuard("q", 0), new_group(0, "q", "c", 50)
    queue.count_in(group)

    def stalled(at, attendance=None, others_answered=False):
        attendance = attendance or Attendance()
        return verdicts.is_stalled(queue, attendance, at, others_answered=others_answered)

    assert not stalled(5 * SILENCE)
    queue.record_move(group, "unmoved", 2, now=5 * SILENCE)
    assert not stalled(6 * SILENCE - 1) and stalled(6 * SILENCE)
    assert not stalled(6 * SILENCE, Attendance(bridge_progress_at=5 * SILENCE + 1))
    soon, deserted = 5 * SILENCE + FIRST_WORKER_WAIT, Attendance(no_worker=True)
    assert stalled(soon, deserted, others_answered=True) and not stalled(soon, deserted)
    queue.hear(group, Tally(1, passed=1, recovered=1), round=1)
    assert not stalled(soon, deserted, others_answered=True), "a worker that was there may be back"

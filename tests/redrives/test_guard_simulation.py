"""The guard against simulated workers, whose results come late, shuffled and in lumps."""

import random
from dataclasses import dataclass

import pytest

from redrive.store.redrives.guard import CANARY, MAX_AWAITING, SILENCE, AttemptTally, Guard

SEEDS = range(30)


@dataclass
class Run:
    guard: Guard
    moved: int = 0
    passed: int = 0


def simulate(seed, letters, fails, guard=None):
    """Ends when the guard says stop, or all letters have a result."""
    chance = random.Random(seed)
    run, unheard = Run(guard or Guard(0)), []
    largest_lump = chance.choice([1, 8, 100, 1000] if letters <= 10_000 else [100, 1000])
    while not run.guard.failing and (unheard or run.moved < letters):
        count = min(run.guard.allowance, letters - run.moved, 1000)
        assert count or unheard, "stalled: nothing may move, and nothing more will be heard"
        run.guard = run.guard.after_moving(count, 0)
        unheard += [fails(run.moved + index, chance) for index in range(count)]
        run.moved += count
        assert len(unheard) <= run.guard.awaiting_in_all_rounds <= MAX_AWAITING
        start = chance.randrange(min(len(unheard), 8))
        lump = unheard[start : start + chance.randint(1, largest_lump)]
        del unheard[start : start + len(lump)]
        failed = sum(lump)
        news = AttemptTally(run.guard.round, len(lump) - failed, failed, 0, [("f", "Boom", failed)])
        run.guard, run.passed = run.guard.after_hearing(news), run.passed + news.passed
    return run


@pytest.mark.parametrize("seed", SEEDS)
def test_a_broken_handler_sees_only_the_canary(seed):
    run = simulate(seed, 10_000, lambda *_: True)
    assert run.guard.failing and run.moved == CANARY
    assert run.guard.describe_failures().endswith("most often with: Boom")


@pytest.mark.parametrize("poison", [0, 0.1, 0.2])
def test_some_poison_does_not_stop_a_recovery(poison):
    for seed in SEEDS:
        run = simulate(seed, 3_000, lambda _, chance: chance.random() < poison)
        assert (run.guard.failing, run.moved) == (False, 3_000), seed


def test_a_handler_that_mostly_fails_is_stopped_early():
    for seed in SEEDS:
        run = simulate(seed, 10_000, lambda _, chance: chance.random() < 0.75)
        assert run.guard.failing and run.moved <= 200, seed


def test_a_break_halfway_costs_at_most_5000_and_a_resume_starts_with_a_canary():
    for seed in SEEDS:
        run = simulate(seed, 100_000, lambda letter, _: letter >= 50_000)
        assert run.guard.failing and run.moved <= 55_000, seed
        resumed = run.guard.after_resuming(0)
        stragglers = AttemptTally(run.guard.round, 0, resumed.awaiting_in_all_rounds, 0)
        resumed = resumed.after_hearing(stragglers)
        assert (resumed.failing, resumed.allowance) == (False, CANARY)
        assert simulate(seed, 20_000, lambda *_: False, resumed).passed == 20_000


def test_resuming_again_and_again_never_passes_the_ceiling():
    guard = Guard(0, awaiting_in_all_rounds=MAX_AWAITING - 30)
    for allowed in (20, 10, 0):
        guard = guard.after_resuming(0)
        assert guard.allowance == allowed
        guard = guard.after_moving(allowed, 0)


def test_silence_counts_only_while_something_is_awaited():
    idle = Guard(0)
    assert not idle.is_silent(5 * SILENCE)
    waiting = idle.after_moving(1, 5 * SILENCE)
    assert not waiting.is_silent(6 * SILENCE - 1) and waiting.is_silent(6 * SILENCE)

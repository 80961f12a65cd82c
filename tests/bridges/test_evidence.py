"""The accounting of depths, against a queue whose contents the test knows."""

from collections import deque
from datetime import UTC, datetime, timedelta

from hypothesis import given
from hypothesis import strategies as st

from redrive.client.bridges.broker import Depth, Position
from redrive.client.bridges.core.evidence import Evidence

MINUTE = timedelta(minutes=1)


def at(seconds):
    return datetime(2030, 1, 1, tzinfo=UTC) + timedelta(seconds=seconds)


def after(readings, lag=timedelta(0)):
    """Readings are (messages, consumers), by second."""
    evidence = Evidence(MINUTE)
    for second, counts in readings.items():
        evidence.add(at(second), Depth(*counts, lag))
    return evidence


@given(
    st.lists(
        st.tuples(
            st.integers(0, 9), st.integers(0, 9), st.sampled_from([0, 1, 2, 2, 3]), st.booleans()
        ),
        min_size=10,
        max_size=60,
    )
)
def test_no_message_that_still_waits_is_ever_vouched_for(steps):
    evidence, waiting, in_hand, consumers = Evidence(MINUTE), deque(), [], 1
    for second, (sent, taken, staying, leaderless) in enumerate(steps):
        vouched = evidence.consumed_through
        if staying < consumers:
            # What had been vouched for cannot be taken back; `watches_may_end_by` deals with that.
            waiting.extendleft(each for each in reversed(in_hand) if not vouched or each > vouched)
        consumers = staying
        waiting.extend([at(second - 0.5)] * sent)
        in_hand = [waiting.popleft() for _ in range(min(taken, len(waiting)) if consumers else 0)]
        if leaderless:
            evidence.add(at(second - 0.25), Depth(0, 0))
        evidence.add(at(second), Depth(len(waiting), consumers))

        through = evidence.consumed_through
        assert not (through and waiting and waiting[0] < through)
        assert evidence.unattended == bool(waiting and not consumers)
        assert evidence.backlog <= len(waiting)
        if consumers and not waiting:
            assert through == at(second)


@given(st.lists(st.integers(0, 90), min_size=20, max_size=60), st.lists(st.integers(0, 30)))
def test_lagging_counts_vouch_for_no_message_that_still_waits(staleness, takes):
    evidence, waiting, depths = Evidence(MINUTE), deque(), [0] * 7
    for step, stale in enumerate(staleness):
        now = at(step * 10)
        waiting.extend([now - timedelta(seconds=1)] * (40 if step % 9 == 0 else 0))
        for _ in range(min(takes[step] if step < len(takes) else 0, len(waiting))):
            waiting.popleft()
        depths.append(len(waiting))
        evidence.add(now, Depth(depths[-1 - stale % 7], 1, MINUTE))
        through = evidence.consumed_through
        assert not (through and waiting and waiting[0] < through)


def test_falls_add_up_though_the_queue_never_empties():
    readings = {0: (10, 1), 1: (4, 1), 2: (30, 1)}
    assert (after(readings).consumed_through, after(readings).backlog) == (None, 4)
    assert after(readings | {3: (26, 1)}).consumed_through == at(1)


def test_what_a_departing_consumer_gives_back_must_be_taken_again():
    assert after({0: (10, 2), 1: (4, 2), 2: (10, 1), 3: (4, 1)}).consumed_through is None


def test_zeros_with_no_consumer_count_only_once_they_have_lasted():
    assert after({0: (5, 1), 1: (0, 0), 60: (0, 0)}).consumed_through is None
    assert after({0: (5, 1), 1: (0, 0), 61: (0, 0)}).consumed_through == at(1)


def test_a_lagging_zero_says_nothing_of_the_last_minute():
    assert after({100: (0, 3)}, MINUTE).consumed_through == at(40)


def test_a_lagging_count_that_wavers_is_no_progress():
    wavering = {second: (20 - second % 2 * 10, 1) for second in range(100)}
    assert after(wavering, MINUTE).consumed_through is None


def test_lagging_counts_must_show_no_consumer_for_as_long_as_they_lag():
    assert not after({0: (5, 0), 59: (5, 0)}, MINUTE).unattended
    assert after({0: (5, 0), 60: (5, 0)}, MINUTE).unattended


def test_no_watch_ends_until_consumers_that_stopped_have_been_back_for_a_watch():
    readings = {0: (0, 1), 1: (20, 0)}
    assert after({0: (0, 1)}).watches_may_end_by(at(0))
    assert not after(readings).watches_may_end_by(at(999))
    assert not after(readings | {2: (10, 1)}).watches_may_end_by(at(999))
    back = after(readings | {2: (10, 1), 3: (0, 1)})
    assert (back.watches_may_end_by(at(62)), back.watches_may_end_by(at(63))) == (None, at(63))


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(-3, 9), st.booleans()), min_size=10))
def test_a_position_vouches_for_no_message_beyond_it(steps):
    evidence, written, reached = Evidence(MINUTE), [], 0
    for second, (sent, taken, restarted) in enumerate(steps):
        evidence = Evidence(MINUTE) if restarted else evidence
        written += [at(second - 0.5)] * sent
        reached = min(max(reached + taken, 0), len(written))
        evidence.add(at(second), Position(reached, len(written), consumers=0))

        through = evidence.consumed_through
        assert not any(through and each < through for each in written[reached:])
        assert evidence.unattended == (reached < len(written))
        assert evidence.unattended or through == at(second)


def test_a_position_shows_progress_through_a_level_backlog():
    evidence = Evidence(MINUTE)
    for second in range(11):
        evidence.add(at(second), Position(1_000 + second * 10, 1_100 + second * 10))
    assert (evidence.consumed_through, evidence.backlog) == (at(0), 10)


def test_messages_in_hand_hold_watches_until_they_have_gone_or_for_an_hour():
    evidence = Evidence(MINUTE)
    for second in range(0, 4_000, 100):
        evidence.add(at(second), Depth(0, 20, MINUTE, in_hand=20))
    assert evidence.consumed_through == at(3_840)
    assert evidence.watches_may_end_by(at(3_900)) == at(300)
    evidence.add(at(4_000), Depth(0, 0, MINUTE, in_hand=0))
    assert evidence.watches_may_end_by(at(4_000)) == at(3_940)

from hypothesis import given
from hypothesis import strategies as st

from redrive.store.limits import clip
from redrive.store.queues.retry_policy import Failed, RetryPolicy
from redrive.store.values import DAY, SECOND, Error

FAILED = Failed(Error())


def test_backoff_doubles_with_jitter_up_to_its_ceiling():
    for attempt, seconds in {1: 1, 2: 2, 3: 4, 6: 32, 7: 60, 40_000: 60, 2**62: 60}.items():
        delays = {RetryPolicy().delay(attempt, FAILED) for _ in range(50)}
        assert len(delays) > 1
        assert seconds * SECOND / 2 <= min(delays) <= max(delays) <= seconds * SECOND


@given(st.integers())
def test_retry_after_is_held_within_a_day(wait):
    assert 0 <= RetryPolicy().delay(1, Failed(Error(), retry_after=wait)) <= DAY


@given(st.text(), st.integers(20, 60))
def test_clipped_text_fits_and_says_that_it_was_cut(text, most):
    clipped = clip(text, most)
    assert len(clipped.encode()) <= most
    assert clipped == text if len(text.encode()) <= most else "[... cut ...]" in clipped

from redrive.client.worker.jobs import cut_into_jobs
from redrive.client.worker.prefetch import PrefetchSizer
from redrive.v1.work_pb2 import Delivery


def after(seconds_each, rounds=20):
    sizer, sizes = PrefetchSizer(slots=8, batch_size=1), []
    for _ in range(rounds):
        sizes.append(sizer.claim_size(0, 0))
        sizer.record_handled(sizes[-1], sizes[-1] * seconds_each)
    return sizer, sizes


def test_claims_start_small_and_grow_for_a_fast_handler():
    sizer, sizes = after(1e-6)
    assert sizes[:5] == [8, 40, 200, 1_000, 1_000]
    assert sizer.claim_size(1_000, 1_000) == 1_000, "the next claim overlaps with handling"
    assert sizer.claim_size(2_000, 2_000) == 0


def test_a_slow_handler_holds_only_what_it_runs():
    sizer, sizes = after(1.0)
    assert set(sizes) == {8}
    assert [sizer.claim_size(held, held) for held in (7, 8)] == [1, 0]


def test_a_middling_handler_holds_a_few_milliseconds_of_work():
    _, sizes = after(0.001)
    assert 80 <= sizes[-1] <= 88


def test_a_distant_server_is_covered_by_holding_more_up_to_a_point():
    def size_at(round_trip):
        sizer, _ = after(0.001)
        for _ in range(50):
            sizer.record_round_trip(round_trip)
            sizer.record_handled(100, 0.1)
        return sizer.claim_size(0, 0)

    assert [round(size_at(seconds), -1) for seconds in (0.001, 0.015, 9)] == [50, 250, 410]


def test_a_stall_or_an_isolated_item_ends_claiming_ahead():
    stalled, _ = after(1e-6)
    stalled.record_stall()
    isolating, _ = after(1e-6)
    isolating.record_claim(cut_into_jobs([Delivery(isolated=True)], 1, 0, 30), 1)
    assert stalled.claim_size(0, 0) == isolating.claim_size(0, 0) == 8


def test_one_long_stream_does_not_keep_other_slots_idle():
    sizer, _ = after(1.0)
    assert sizer.claim_size(1, 500) == 7


def test_a_batch_handler_on_short_streams_does_not_claim_hundreds_of_them():
    sizer = PrefetchSizer(slots=8, batch_size=100)
    claim = [Delivery(stream=f"s{number}") for number in range(800)]
    sizer.record_claim(cut_into_jobs(claim, 100, 0, 30), 800)
    assert sizer.claim_size(7, 7) == 2

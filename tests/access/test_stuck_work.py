from tests.support.api import EFFECT, PENDING, refused


def test_a_token_sees_only_its_own_unfinished_work(api, holder_of):
    api.enqueue(2)
    api.subscribe(events=1)
    api.claim()
    api.enqueue(2)
    effects = api.enqueue(kind=EFFECT)
    viewer = holder_of("viewer", queues=["q"], kinds=["effect"])
    for beyond in ({}, {"queue": "q"}, {"queue": "other", "kind": EFFECT}):
        with refused("PERMISSION_DENIED"):
            viewer.ListDeadLetters(state=PENDING, filter=beyond)
    own = viewer.ListDeadLetters(state=PENDING, filter={"queue": "q", "kind": EFFECT})
    assert [each.id for each in own.dead_letters] == effects
    queue = viewer.GetQueue(name="q").queue
    assert queue.counts.due == 1
    assert not queue.HasField("longest_item_run") and not queue.HasField("longest_stream_run")

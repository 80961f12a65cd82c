"""Plans do no I/O, so they can be shown answers that a healthy server rarely gives."""

from redrive.client import Client
from redrive.client.calls.operations import pages
from redrive.client.calls.plans import Emit
from redrive.v1.queues_pb2 import ListQueuesRequest, ListQueuesResponse, Queue


def test_an_empty_page_with_a_token_is_not_the_end():
    answers = {
        "": ListQueuesResponse(next_page_token="second"),
        "second": ListQueuesResponse(queues=[Queue(name="jobs")]),
    }
    with Client(token="") as client:
        plan = pages(client._transport, None, ListQueuesRequest(), lambda page: page.queues)
    step, names = next(plan), []
    while step:
        if isinstance(step, Emit):
            names += [queue.name for queue in step.entries]
            step = next(plan, None)
        else:
            step = plan.send(answers[step.request.page_token])
    assert names == ["jobs"]

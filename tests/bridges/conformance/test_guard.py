"""The guard through a bridge: a letter passes only on evidence or a confirmation."""

import pytest

from tests.bridges.watching import (
    bodies,
    canary_of,
    drained,
    finishes,
    reaches,
    says,
    stays_at_the_canary,
)


@pytest.mark.parametrize(
    "large", [False, pytest.param(True, marks=[pytest.mark.full_size, pytest.mark.timeout(900)])]
)
def test_an_incident_from_end_to_end(site, server, client, bridging, large):
    size = site.full_size if large else 22
    site.kill(bodies(size))
    with bridging(site.broker()):
        task = canary_of(client, size)
        stays_at_the_canary(server, client, task)
        if site.sees_consumers:
            says(task, "Nobody is consuming")
        site.fail(20)
        reaches(client, dead=size)
        paused = task.wait()
        assert (paused.pause_cause, paused.moved, paused.to_message().held) == ("failing", 20, 20)
        assert site.waiting() == 0

        task.resume()
        reaches(client, forwarded=20)

    arrived = []

    def all_handled():
        arrived.extend(site.consume(site.waiting()))
        return task.refresh().finished

    # Another bridge finishes what the first one sent.
    with bridging(site.broker()):
        finishes(server, client, all_handled, timeout=600 if large else 30)
    done = task.wait()
    assert sorted(arrived) == sorted(bodies(size))
    assert (done.state, done.failed_again) == ("completed", 0)
    assert (done.recovered, done.forwarded) == ((size, 0) if site.confirms else (0, size))
    drained(site)

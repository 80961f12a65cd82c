"""Workers that stop, and a spool that cannot be written."""

import signal
import time

import pytest

from tests.bridges.watching import dead_letters, reaches
from tests.celery_tasks.deployment import kill
from tests.support.waiting import eventually


def test_failures_wait_in_a_worker_that_cannot_reach_its_spool(idle_shop, client, bridging):
    shop = idle_shop
    with shop.worker(
        "solo", broker_write_url=shop.proxied_url, worker_enable_remote_control=False
    ) as worker:
        shop["plain"].delay(0)
        # The next task shows that the worker has the broker's answer, and will not write again.
        shop["fine"].delay()
        eventually(lambda: shop.runs("passed"))
        eventually(lambda: shop.depth(shop.spool) == 1)
        shop.proxy.go_down()
        for number in (1, 2):
            shop["late"].delay(number)
        shop["fine"].delay()
        eventually(lambda: len(shop.runs("passed")) == 2)
        assert worker.log.read_text().count("Failures wait in memory") == 1
        shop.proxy.come_back()
        eventually(lambda: shop.depth(shop.spool) == 3)
    with bridging(shop.broker()):
        assert sorted(each.payload[:4] for each in dead_letters(client, 3)) == [
            b"[[0]",
            b"[[1]",
            b"[[2]",
        ]


@pytest.mark.full_size
@pytest.mark.parametrize("late", [False, True])
@pytest.mark.parametrize("how", ["cold shutdown", "killed"])
def test_what_acks_late_adds(idle_shop, client, bridging, how, late):
    shop = idle_shop
    options = shop.settings["broker_transport_options"] | {"visibility_timeout": 3}
    settings = {"task_acks_late": late, "broker_transport_options": options}
    with shop.worker(**settings) as worker:
        shop["sleeps"].delay()
        eventually(lambda: shop.runs("failed"))
        time.sleep(2)  # For the acknowledgement, if there is one.
        if how == "killed":
            kill(worker)
        else:
            worker.send_signal(signal.SIGQUIT)
            worker.wait(60)
    shop.mend("sleeps")
    time.sleep(3)
    with shop.worker(**settings), bridging(shop.broker()):
        shop["plain"].delay()
        is_letter = how == "cold shutdown" and not late
        letters = dead_letters(client, 1 + is_letter)
        assert [each.error.type for each in letters] == ["Terminated"] * is_letter + ["ValueError"]
        eventually(lambda: len(shop.runs("passed")) == late)


@pytest.mark.full_size
@pytest.mark.parametrize("idle_shop", ["rabbitmq"], indirect=True)
def test_a_late_acknowledgement_waits_for_the_spool(idle_shop):
    shop = idle_shop
    with shop.worker(broker_write_url=shop.proxied_url, worker_enable_remote_control=False):
        shop["late"].delay()
        eventually(lambda: shop.depth(shop.spool) == 1)
        shop["fine"].delay()
        eventually(lambda: shop.runs("passed"))
        shop.proxy.silence()
        shop["late"].delay()
        eventually(lambda: len(shop.runs("failed")) == 2)
        time.sleep(2)  # Time enough to acknowledge, and less than a worker waits for its spool.
    eventually(lambda: shop.depth(shop.work) == 1)


@pytest.mark.full_size
def test_a_redriven_task_that_dies_with_its_worker_can_be_sent_again(idle_shop, client, bridging):
    shop = idle_shop
    with bridging(shop.broker()):
        with shop.worker():
            shop["sleeps"].apply_async(expires=-1)
            [letter] = dead_letters(client, 1)
            task = client.dead_letters.redrive(queue="q")
            eventually(lambda: shop.runs("failed"))
            time.sleep(2)  # For the acknowledgement.
        reaches(client, forwarded=1)
        assert client.dead_letters.mark_lost(letter.id) == [letter.id]
        assert task.wait().failed_again == 1
        shop.mend("sleeps")
        with shop.worker():
            assert client.dead_letters.redrive(queue="q").wait().recovered == 1
    assert len(shop.runs("passed")) == 1

"""What is particular to Kafka. The conformance suite has the rest."""

import json
import signal
from collections import defaultdict
from contextlib import closing
from datetime import timedelta

import pytest
from confluent_kafka import Consumer, KafkaError, TopicPartition

from redrive.client import Client, Letter
from redrive.client.bridges import stamps
from redrive.client.bridges.broker import BrokerOutage, Outgoing
from redrive.client.bridges.kafka import originals
from redrive.client.bridges.kafka.cluster import Clients, Cluster, record_of
from redrive.client.cli.app import run
from tests.bridges.kafka_mock import OFFSET_COMMIT, OFFSET_FETCH, PRODUCE
from tests.bridges.kafka_site import spring_headers
from tests.bridges.processes import bridge_process
from tests.bridges.watching import (
    bodies,
    bodies_in,
    count,
    dead_letters,
    drained,
    finishes,
    reaches,
    redrive_all,
    says,
)
from tests.support.waiting import eventually


@pytest.fixture
def site(open_site):
    return open_site("kafka")


def bury(site, number, keys, topic=None):
    """Dead records 0, 1, 2 and so on, which take the keys in turn."""
    for each in range(number):
        headers = {"redrive-error-queue": topic or site.work}
        key = each % keys
        site.producer.produce(site.source, b"%d" % each, b"key %d" % key, key % 3, headers=headers)
    site.producer.flush()


def by_key(records):
    found = defaultdict(list)
    for each in records:
        found[each.key()].append(int(each.value()))
    return found


def in_order(number, keys):
    return {b"key %d" % key: list(range(key, number, keys)) for key in range(keys)}


def streams_headers(message, group):
    place = {"topic": message.topic(), "partition": message.partition(), "offset": message.offset()}
    return [(f"__streams.errors.{name}", str(value)) for name, value in place.items()]


def test_nulls_and_repeated_headers_go_back_to_their_own_partition(site, client, bridging):
    headers = [("hop", b"1"), ("nothing", None), ("hop", b"2"), ("", b""), ("é", b"\xff\0")]
    sent = [(None, None), (b"", b""), (b"\xff\0", None), (None, b"\x80\0")]
    for key, value in sent:
        site.write(site.work, value, key, headers, partition=2)
    site.fail(4, lambda *each: [*spring_headers(*each), ("retry_topic-attempts", b"\0\0\0\4")])
    with bridging(site.broker()):
        letters = dead_letters(client, 4)
        redrive_all(client)
        arrived = site.receive(4)
    assert ["kafka.tombstone" in each.headers for each in letters] == [True, False, True, False]
    assert [(each.key(), each.value()) for each in arrived] == sent
    for each, letter in zip(arrived, letters, strict=True):
        assert (each.partition(), each.headers()[:-1]) == (2, headers)
        assert stamps.from_kafka(site.work, each.headers(), each.key(), each.value()) == letter.id


def test_another_topic_is_partitioned_as_java_does(site, client, bridging):
    # Kafka's own tests give these values of murmur2.
    hashes = {b"21": -973932308, b"foobar": -790332482, b"abc": 479470107}
    hashes[b"a-little-bit-long-string"] = -985981536
    other = site.topic("other", 7)
    site.kill(list(hashes))
    with bridging(site.broker(), to=other):
        reaches(client, dead=4)
        redrive_all(client)
        reaches(client, forwarded=4)
    placed = {each.key(): each.partition() for each in site.records(other)}
    assert placed == {key: (number & 0x7FFFFFFF) % 7 for key, number in hashes.items()}


def test_a_keys_letters_keep_their_order_through_failed_sends(site, client, bridging):
    bury(site, 30, keys=3)
    with bridging(site.broker()):
        reaches(client, dead=30)
        retried, given_up = KafkaError.NOT_ENOUGH_REPLICAS, KafkaError.UNKNOWN
        site.cluster.answer(PRODUCE, 0, 0, retried, 0, 0, given_up, 0, 0, 0, given_up)
        redrive_all(client)
        reaches(client, forwarded=30)
    assert by_key(site.records(site.work)) == in_order(30, 3)


def test_a_refused_letter_stops_its_own_key_until_it_is_redriven(site, client, bridging):
    bury(site, 3, keys=1)
    with bridging(site.broker()):
        reaches(client, dead=3)
        site.write(site.source, b"9", b"other", [("redrive-error-queue", site.work)])
        *ids, other = (each.id for each in dead_letters(client, 4))
        site.cluster.answer(PRODUCE, KafkaError.MSG_SIZE_TOO_LARGE)
        client.dead_letters.retry_many(ids[:2])
        dead_letters(client, 4)
        client.dead_letters.retry_many([ids[2], other])
        reaches(client, forwarded=1)
        errors = [each.error.type for each in dead_letters(client, 3)]
        assert errors == ["RecordTooLarge", "EarlierLetterFailed", "EarlierLetterFailed"]
        redrive_all(client)
        reaches(client, forwarded=4)
    assert by_key(site.records(site.work)) == {b"other": [9]} | in_order(3, 1)


def test_a_letter_is_not_blamed_for_the_batch_that_it_was_in(site, client, bridging):
    bury(site, 3, keys=3)
    with bridging(site.broker()):
        reaches(client, dead=3)
        site.cluster.answer(PRODUCE, KafkaError.INVALID_RECORD)
        client.dead_letters.retry_many([each.id for each in dead_letters(client, 3)])
        reaches(client, forwarded=3)


def test_several_bridges_share_the_reading_and_hand_over_the_sending(
    site, server, client, bridging
):
    bury(site, 200, keys=2)
    with Client(server.address, token=server.token) as second, bridging(site.broker(), second):
        with bridging(site.broker()):
            reaches(client, dead=200)
            drained(site)
            client.queues.update("q", paused=True)
            redrive_all(client).wait()
            client.queues.update("q", paused=False)
            eventually(lambda: count(client, "forwarded") >= 40)
        reaches(client, forwarded=200)
    assert by_key(site.records(site.work)) == in_order(200, 2)


def test_a_login_that_fails_is_not_blamed_on_the_letters(site):
    site.properties |= {"security.protocol": "SASL_PLAINTEXT", "sasl.mechanism": "PLAIN"}
    site.properties |= {"sasl.username": "ann", "sasl.password": "revoked"}
    with site.broker().open_sender() as sender, pytest.raises(BrokerOutage, match="SASL"):
        next(sender.send([Outgoing(None, None, site.work, "")]))


def test_reading_goes_on_after_the_groups_offsets_could_not_be_fetched(
    site, client, bridging, caplog
):
    site.kill(bodies(1))
    site.cluster.answer(OFFSET_FETCH, KafkaError.GROUP_AUTHORIZATION_FAILED)
    with bridging(site.broker()):
        reaches(client, dead=1)
    assert "the offsets of group" in caplog.text


def test_a_commit_that_meets_a_rebalance_loses_and_doubles_nothing(site, client, bridging):
    site.kill(bodies(3))
    site.cluster.answer(OFFSET_COMMIT, KafkaError.ILLEGAL_GENERATION)
    with bridging(site.broker()):
        drained(site)
    assert bodies_in(dead_letters(client, 3)) == bodies(3)


def test_returns_count_as_reported_only_when_every_partition_is_committed(site):
    site.write(site.source, b"order 0", partition=1)
    with site.broker().open_receiver(site.source) as receiver:
        assert receiver.unread() is None
        taken = eventually(lambda: receiver.take(0.05))
        site.write(site.source, b"order 1", partition=2)
        assert receiver.unread() is None
        receiver.acknowledge(taken)
        # This speaks of the first asking. The second record came after it.
        earlier = receiver.unread()
        assert earlier.messages == 0 and earlier.lag > timedelta(0)
        assert receiver.unread() is None


def test_an_aborted_record_is_no_letter(site, client, bridging):
    if not site.is_real:
        pytest.skip("the mock cluster gives aborted records to every reader")
    producer = site.new_producer(**{"transactional.id": site.prefix})
    producer.init_transactions()
    ends = (producer.abort_transaction, producer.commit_transaction)
    for body, end in zip(bodies(2), ends, strict=True):
        producer.begin_transaction()
        producer.produce(site.source, body, partition=0)
        producer.flush()
        end()
    with bridging(site.broker()):
        drained(site)
    assert bodies_in(dead_letters(client, 1)) == [b"order 1"]


def test_a_topic_that_is_made_again_is_read_from_its_start(site, client, bridging):
    def write(values):
        for value in values:
            site.write(site.source, value, partition=0)

    write(bodies(2))
    with site.broker().open_receiver(site.source) as receiver:
        taken = []
        eventually(lambda: taken.extend(receiver.take(0.05)) or len(taken) == 2)
        site.cluster.delete(site.source)
        site.cluster.create(site.source, 3)
        with pytest.raises(BrokerOutage, match="made again"):
            receiver.acknowledge(taken)
    client.report(
        "q", [Letter(m.body, "old", idempotency_key=f"kafka:{m.unique_id}") for m in taken]
    )
    write(bodies(3))
    # As if a commit for the old topic had landed just after the new one was made.
    site.bridge_group += "-2"
    settings = {"bootstrap.servers": site.cluster.address, "group.id": site.bridge_group}
    with closing(Consumer(settings)) as late:
        stale = [TopicPartition(site.source, 0, 2, "redrive topic old")]
        late.commit(offsets=stale, asynchronous=False)
    with bridging(site.broker()):
        assert bodies_in(dead_letters(client, 5)) == sorted(bodies(2) + bodies(3))


def test_a_record_that_cannot_be_set_aside_holds_back_only_its_commit(
    site, server, client, bridging, caplog
):
    aside, large = f"{site.source}.refused", [b"x" * 2**21, b"y" * 2**21]
    for value in large:
        site.write(site.source, value, b"k", [("why", None)], partition=0)
    site.write(
        site.source, b"order 0", headers={"redrive-error-queue": site.work}.items(), partition=0
    )
    site.cluster.refuse(aside, KafkaError.TOPIC_AUTHORIZATION_FAILED)
    with bridging(site.broker(consumer_group=site.group)):
        reaches(client, dead=1)
        task = client.dead_letters.redrive(queue="q")
        site.receive(1)
        finishes(server, client, lambda: task.refresh().forwarded == 1)
        assert repr(aside) in caplog.text and site.unread() == 3
        site.cluster.refuse(aside, 0)
        drained(site)
    kept = [(each.key(), large.index(each.value()), each.headers()) for each in site.records(aside)]
    assert kept == [(b"k", number, [("why", None)]) for number in (0, 1)]
    assert count(client, "dead") == 0


def test_a_letter_whose_topic_was_missing_is_not_overtaken(site, client, bridging):
    bury(site, 2, keys=1, topic=site.prefix + "late")
    with bridging(site.broker()):
        first, second = dead_letters(client, 2)
        client.dead_letters.retry(first.id)
        reaches(client, dead=2)
        late = site.topic("late")
        client.dead_letters.retry(second.id)
        eventually(lambda: count(client, "dead") + count(client, "forwarded") == 2)
        assert count(client, "forwarded") == 0
        redrive_all(client)
        reaches(client, forwarded=2)
    assert by_key(site.records(late)) == in_order(2, 1)


def test_a_header_cannot_send_a_record_to_an_unsafe_topic(site, client, bridging, monkeypatch):
    changelog, compacted = site.topic("store-changelog"), site.topic("prices")
    monkeypatch.setattr(Cluster, "is_compacted", lambda _, topic: topic == compacted)
    unsafe = [changelog, compacted, "__consumer_offsets", "_schemas", "docker-connect-configs"]
    expected = dict.fromkeys(unsafe, "UnsafeDestination")
    expected |= {site.prefix + "connection-status": "TopicRefused", site.source: "NoDestination"}
    for topic in expected:
        headers = [("kafka_dlt-original-topic", topic), ("kafka.topic", site.work)]
        site.write(site.source, b"x", headers=headers)
    with bridging(site.broker()):
        reaches(client, dead=7)
        task = redrive_all(client)
        eventually(lambda: task.refresh().failed_again == 7)
    letters = dead_letters(client, 7)
    assert {each.headers["kafka.topic"]: each.error.type for each in letters} == expected
    assert site.records(changelog) == site.records(compacted) == []
    with bridging(site.broker(named_topic=compacted), to=compacted):
        redrive_all(client)
        reaches(client, forwarded=7)


def test_a_record_whose_headers_streams_dropped_is_known_after_a_restart(site, client, bridging):
    site.produce([b"order 1"])
    site.fail(1, streams_headers)
    with bridging(site.broker()):
        [first] = dead_letters(client, 1)
        redrive_all(client)
        reaches(client, forwarded=1)
    [sent] = site.receive(1)
    assert dict(sent.headers())["tenant"] == b"acme"
    # The first names our record's offset but is another record. The second names none that exists.
    beyond = [*streams_headers(sent, "")[:2], ("__streams.errors.offset", "99")]
    for value, headers in ((b"order 2", streams_headers(sent, "")), (b"order 3", beyond)):
        site.write(site.source, value, sent.key(), headers, partition=0)
    site.write(site.source, sent.value(), sent.key(), streams_headers(sent, ""), partition=0)
    with bridging(site.broker()):
        *others, again = dead_letters(client, 3)
    assert (again.id, len(again.failures)) == (first.id, 2)
    assert not any("tenant" in each.headers for each in others)


def test_an_original_is_found_beyond_an_end_that_was_fetched_earlier(site):
    clients = Clients(site.properties)
    with clients.consumer(site.bridge_group, originals.SETTINGS) as reader:
        finder = originals.Originals(clients, Cluster(clients), reader)
        for offset, body in enumerate(bodies(2)):
            site.write(site.work, body, partition=0)
            site.fail(1, streams_headers)
            assert finder.find(record_of(site.records(site.source)[offset])).offset == offset


def test_a_value_that_the_framework_serialized_again_is_still_its_letter(site, client, bridging):
    site.kill([b'{"n": 1}'])
    with bridging(site.broker()):
        [first] = dead_letters(client, 1)
        redrive_all(client)
        [sent] = site.receive(1)
        site.write(site.source, b'{"n":1}', sent.key(), spring_headers(sent, site.group))
        assert [each.id for each in dead_letters(client, 1)] == [first.id]


def test_without_a_group_in_its_headers_a_letter_waits_for_the_flag(site, server, client, bridging):
    bury(site, 1, keys=1)
    with bridging(site.broker()):
        reaches(client, dead=1)
        task = client.dead_letters.redrive(queue="q")
        says(task, "--consumer-group")
    with bridging(site.broker(consumer_group=site.group)):
        says(task, site.work)
        assert site.waiting() == 1
        site.receive(1)
        finishes(server, client, lambda: task.refresh().forwarded == 1)


def test_an_imported_dump_goes_back_and_the_bridge_adds_no_copy(
    site, server, client, bridging, tmp_path, monkeypatch
):
    site.write(site.work, None, b"\xff", [("hop", b"1"), ("hop", None)], partition=1)
    site.fail(1)
    [dead] = site.records(site.source)
    text = lambda value: value and value.decode(errors="surrogateescape")  # noqa: E731
    dumped = {"topic": site.source, "partition": 1, "offset": 0, "ts": dead.timestamp()[1]}
    dumped |= {"key": text(dead.key()), "payload": None}
    dumped["headers"] = [each for name, value in dead.headers() for each in (name, text(value))]
    dump = tmp_path / "dump.json"
    dump.write_text(json.dumps(dumped, ensure_ascii=False), errors="surrogateescape")
    monkeypatch.setenv("REDRIVE_TOKEN", server.token)
    monkeypatch.setenv("REDRIVE_ADDRESS", server.address)
    assert not run(["import", str(dump), "--format", "kcat", "--queue", "q"])
    with bridging(site.broker()):
        drained(site)
        assert dead_letters(client, 1)[0].error.type == "com.acme.OutOfStockException"
        redrive_all(client)
        [sent] = site.receive(1)
    assert (sent.key(), sent.value(), sent.partition()) == (b"\xff", None, 1)
    assert sent.headers()[:-1] == [("hop", b"1"), ("hop", None)]


def test_a_letter_that_a_dead_bridge_had_claimed_alone_still_goes_first(
    site, server, client, bridging
):
    bury(site, 2, keys=1)
    with bridging(site.broker(), lease=30):
        first, second = dead_letters(client, 2)
        client.settle = lambda *_, **__: []  # As if it died with the first in hand.
        client.dead_letters.retry(first.id)
        site.receive(1)
    del client.settle
    client.dead_letters.retry(second.id)
    server.advance(timedelta(seconds=45))
    with bridging(site.broker()):
        assert [each.value() for each in site.receive(2)] == [b"0", b"1"]


@pytest.mark.full_size
@pytest.mark.timeout(900)
def test_a_bridge_that_is_killed_both_ways_loses_nothing_and_keeps_order(
    site, server, client, tmp_path
):
    def killed(step):
        with bridge_process(server, tmp_path / "log", *site.arguments(), dies=step) as dying:
            assert dying.wait() == -signal.SIGKILL, (tmp_path / "log").read_text()

    size = 10_000
    bury(site, size, keys=6)
    killed("after report")
    with bridge_process(server, tmp_path / "log", *site.arguments()):
        reaches(client, 300, dead=size)
    redrive_all(client).wait()
    killed("before settle")
    # By default Kafka waits 45 s for a dead member, which outlasts the member's leases.
    server.advance(timedelta(seconds=45))
    with bridge_process(server, tmp_path / "log", *site.arguments()):
        reaches(client, 300, forwarded=size, dead=0)
    arrived = by_key(site.records(site.work))
    assert {key: list(dict.fromkeys(each)) for key, each in arrived.items()} == in_order(size, 6)
    assert all(each[-1] == max(each) for each in arrived.values())

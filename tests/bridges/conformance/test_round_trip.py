"""What comes in, what goes back, and which letter a return is."""

import pytest

from redrive.client import Letter
from tests.bridges.sites import HEADERS
from tests.bridges.watching import (
    bodies,
    bodies_in,
    count,
    dead_letters,
    drained,
    reaches,
    redrive_all,
)
from tests.support.waiting import eventually

CREDENTIALS = dict.fromkeys(["Authorization", "COOKIE", "set-cookie", "X-Api-Key"], "hunter2")


def test_messages_go_back_as_they_were_and_look_alikes_stay_apart(site, client, bridging, caplog):
    caplog.set_level("DEBUG", "redrive.bridge")
    sent = [b"order 1", b"order 1", b"order 2"]
    site.kill(sent, HEADERS | CREDENTIALS)
    with bridging(site.broker()):
        letters = dead_letters(client, 3)
        redrive_all(client)
        reaches(client, forwarded=3)
        assert sorted(site.consume(3, HEADERS | CREDENTIALS)) == sent
        reaches(client, forwarded=0 if site.confirms else 3)
    assert bodies_in(letters) == sent
    for letter in letters:
        assert letter.headers["tenant"] == "acme" and "hunter2" not in str(letter.headers)
    assert site.waiting() == 0
    drained(site)
    assert "hunter2" not in caplog.text and "order 1" not in caplog.text


def test_three_rounds_are_one_letter_with_three_deaths(site, client, bridging):
    site.kill([b"order 1"])
    with bridging(site.broker()):
        [first] = dead_letters(client, 1)
        for payload in (None, first.payload.replace(b"order 1", b"order 2")):
            client.dead_letters.retry(first.id, payload=payload)
            reaches(client, forwarded=1)
            site.fail(1)
            [letter] = dead_letters(client, 1)
        client.dead_letters.retry(first.id)
        assert site.consume(1) == [b"order 2"]
    assert (letter.id, len(letter.failures)) == (first.id, 3)
    assert len({failure.attempt for failure in letter.failures}) == 1


def test_a_stamp_copied_onto_another_message_makes_a_new_letter(site, client, bridging):
    site.kill([b"order 1"])
    with bridging(site.broker()):
        [first] = dead_letters(client, 1)
        redrive_all(client)
        [(_, headers)] = site.take(1)
        site.kill([b"order 2"], {"redrive-stamp": headers["redrive-stamp"]})
        [letter] = dead_letters(client, 1)
    assert letter.id != first.id and bodies_in([letter]) == [b"order 2"]


def test_any_consumer_can_pass_its_real_error(plain_site, client, bridging):
    site, error = plain_site, ("KeyError", "'zoë'", "Traceback:\n  line 7\n" * 50)
    names = ("redrive-error-type", "redrive-error-message", "redrive-error-trace")
    headers = HEADERS | dict(zip(names, error, strict=True)) | {"redrive-error-queue": site.work}
    site.put(b"order 1", headers, site.source)
    with bridging(site.broker()):
        [letter] = dead_letters(client, 1)
        redrive_all(client)
        [(_, arrived)] = site.take(1)
        # A consumer that fails it again passes the stamp on with the other headers.
        site.put(b"order 1", arrived | headers, site.source)
        [again] = dead_letters(client, 1)
    assert (letter.error.type, letter.error.message, letter.error.trace) == error
    assert not any(name.startswith("redrive-error-") for name in [*letter.headers, *arrived])
    assert (again.id, len(again.failures)) == (letter.id, 2)


def test_a_letter_goes_only_where_the_bridge_was_told(site, client, bridging):
    site.kill([b"order 1"])
    with bridging(site.broker(), to_original=False):
        reaches(client, dead=1)
        task = redrive_all(client)
        eventually(lambda: task.refresh().failed_again)
    [letter] = dead_letters(client, 1)
    assert (letter.error.type, site.waiting()) == ("NoDestination", 0)
    with bridging(site.broker(), to_original=False, to=site.work):
        redrive_all(client)
        reaches(client, forwarded=1)
        site.fail(1)
        assert [each.id for each in dead_letters(client, 1)] == [letter.id]


def test_a_foreign_envelope_fails_only_its_letter(plain_site, client, bridging):
    broker = plain_site.broker()
    ours = b'{"broker":"%s"}' % broker.name.encode()
    envelopes = [b"\xff", b"[]", b"[" * 100_000, b'{"broker":"other"}', ours]
    client.report("q", [Letter("bad", "boom", envelope=each) for each in envelopes])
    client.report("q", Letter("order 1", "boom", headers=HEADERS))
    with bridging(broker, to=plain_site.work):
        redrive_all(client)
        assert plain_site.consume(1) == [b"order 1"]
        reaches(client, forwarded=1)
        assert {each.error.type for each in dead_letters(client, 5)} == {"BadEnvelope"}


@pytest.mark.also_on("fifo", "celery-rabbitmq")
def test_a_refused_message_is_kept_and_the_rest_flow(site, client, bridging):
    site.kill([b"order 0"])
    site.kill_oversize()
    site.kill([b"order 1"])
    with bridging(site.broker()):
        assert bodies_in(dead_letters(client, 2)) == bodies(2)
        eventually(lambda: site.refused() == 1)


def test_one_bridge_serves_several_sources(site, kind, open_site, client, bridging):
    other = open_site(kind)
    site.kill([b"order 0"])
    other.kill([b"order 1"])
    with bridging(site.broker(site.source, other.source)):
        ids = {letter.id for letter in dead_letters(client, 2)}
        redrive_all(client)
        reaches(client, forwarded=2)
        assert site.consume(1) == [b"order 0"]
        other.fail(1)
        [letter] = dead_letters(client, 1)
    assert letter.id in ids and bodies_in([letter]) == [b"order 1"]
    assert count(client, "pending") == 0

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import pytest
from sqlalchemy import MetaData, event, make_url, select

from redrive.client import UnauthenticatedError
from redrive.client.integrations.sqlalchemy import Outbox
from redrive.client.relay import relay as relay_module
from redrive.client.relay.database import DatabaseOutage
from redrive.client.relay.rows import Rows
from tests.support.outbox import (
    assert_exactly_the_committed_arrived,
    drained,
    events,
    on_sqlite,
    outbox,
    payloads,
    place_orders,
)
from tests.support.proxy import Proxy
from tests.support.waiting import eventually

with_several_writers = pytest.mark.parametrize("app", ["postgres", "mariadb"], indirect=True)


class Killed(BaseException):
    pass


def kill():
    raise Killed


@pytest.fixture
def interrupt(monkeypatch):
    """Calls `action` once, when a relay has next finished this step, or is about to start it."""

    def interrupt(step, action, *, before=False):
        original = getattr(Rows, step)

        def once(*arguments):
            monkeypatch.setattr(Rows, step, original)
            if before:
                action()
            result = original(*arguments)
            if not before:
                action()
            return result

        monkeypatch.setattr(Rows, step, once)

    return interrupt


@pytest.fixture
def wait_a_minute(monkeypatch):
    def wait_a_minute():
        clock = relay_module.now
        for module in ("relay", "rows"):
            monkeypatch.setattr(f"redrive.client.relay.{module}.now", lambda: clock() + 60_000_000)

    return wait_a_minute


@contextmanager
def running(relay):
    with ThreadPoolExecutor(1) as pool:
        run = pool.submit(relay.run)
        try:
            yield
        finally:
            relay.stop()
            run.result()


def test_three_relays_keep_up_with_concurrent_orders(app, new_relay, client):
    with ExitStack() as relays:
        for _ in range(3):
            relays.enter_context(running(new_relay()))
        place_orders(app, 60, threads=4)
        drained(app)
    assert 20 < assert_exactly_the_committed_arrived(app, client) < 60


@pytest.mark.parametrize("step", ["read", "delete"])
def test_a_killed_relays_rows_go_once_when_its_lease_ends(
    app, new_relay, client, interrupt, wait_a_minute, step
):
    app.enqueue("jobs", "1")
    app.append("ann", ["1", "2"])
    interrupt(step, kill, before=True)
    with pytest.raises(Killed):
        new_relay().step()
    app.append("ann", "3")
    other = new_relay()
    other.step()
    assert other.moved == 0
    wait_a_minute()
    other.step()
    assert (payloads(client, "jobs"), events(client, "ann")) == (["1"], ["1", "2", "3"])


def test_of_two_relays_that_read_at_once_one_takes_the_rows(app, new_relay, interrupt):
    app.enqueue("jobs", "1")
    slow, quick = new_relay(), new_relay()

    def take_and_die():
        interrupt("take", kill)
        with pytest.raises(Killed):
            quick.step()

    interrupt("new", take_and_die)
    slow.step()
    assert slow.moved == 0


def test_a_relay_that_wakes_after_the_keys_are_forgotten_sends_nothing(
    app, new_relay, client, interrupt, wait_a_minute
):
    def freeze():
        wait_a_minute()
        new_relay().run_until_idle()
        assert events(client, "ann") == ["1"]
        client.streams.trim("ann", 1)

    app.append("ann", "1")
    interrupt("read", freeze)
    with pytest.raises(DatabaseOutage, match="lease ended"):
        new_relay().step()
    assert events(client, "ann") == []


@on_sqlite
def test_a_row_that_two_relays_send_is_counted_once(app, new_relay, interrupt, wait_a_minute):
    app.enqueue("jobs", "1")
    slow, quick = new_relay(), new_relay()
    interrupt("delete", lambda: wait_a_minute() or quick.step(), before=True)
    slow.step()
    assert (slow.moved, quick.moved) == (0, 1)


def test_a_recreated_table_shares_neither_keys_nor_rows_with_the_old(
    app, new_relay, client, interrupt
):
    def recreate(payload):
        outbox.table.drop(app.engine)
        outbox.table.create(app.engine)
        app.enqueue("jobs", payload)

    recreate("old")
    interrupt("delete", lambda: recreate("new"), before=True)
    new_relay().run_until_idle()
    assert payloads(client, "jobs") == ["old", "new"]


@with_several_writers
def test_an_open_transaction_holds_up_nothing_and_is_not_passed_over(app, new_relay, client):
    relay = new_relay()
    app.append("ann", ["1", "2"])
    with app.begin() as late:
        outbox.append(late, "ann", "late")
        app.append("ann", [str(number) for number in range(3, 40)])
        outbox.append(late, "ann", "later")
        relay.run_until_idle()
        assert events(client, "ann") == [str(number) for number in range(1, 40)]
    relay.run_until_idle()
    assert events(client, "ann") == ["late", "later"]


@pytest.mark.parametrize("step", ["new", "take", "read", "delete"])
def test_the_application_writes_wherever_a_relay_stands_still(app, new_relay, interrupt, step):
    app.enqueue("jobs", "1")
    interrupt(step, lambda: app.enqueue("jobs", "2"))
    relay = new_relay()
    relay.run_until_idle()
    assert relay.moved == 2


def test_refused_rows_stay_and_hold_up_only_their_own_source(app, new_relay, client, server):
    token = server.create_token("shop", "worker", ["jobs"], ["ann"], ["message"])
    for source in ("Ann", "ann ", "änn"):
        app.append(source, "1")
    app.append("Ann", [str(number) for number in range(2, 600)])
    app.enqueue("Jobs", "another queue")
    app.enqueue("jobs", "another kind", kind="effect")
    limited = new_relay(token=token)
    assert limited.run_until_idle() == 5
    app.enqueue("jobs", "allowed")
    app.append("ann", "allowed")
    app.append("Ann", "600")
    assert limited.run_until_idle() == 5
    assert payloads(client, "jobs") == events(client, "ann") == ["allowed"]
    with app.begin() as db:
        assert db.scalar(select(outbox.table.c.refusal).order_by("id")).startswith("PERMISSION")

    assert new_relay().run_until_idle() == 0
    assert events(client, "Ann") == [str(number) for number in range(1, 601)]
    assert payloads(client, "Jobs") + payloads(client, "jobs") == ["another queue", "another kind"]


@on_sqlite
def test_a_read_does_not_pass_over_the_events_behind_a_refusal(app, new_relay, server):
    def steps_of_a_read(backlog):
        app.append("bob", ["waits"] * backlog)
        relay.run_until_idle()
        steps.clear()
        relay.step()
        return len(steps)

    def count_steps(connection, _):
        connection.set_progress_handler(lambda: steps.append(1), 10)

    steps = []
    relay = new_relay(token=server.create_token("shop", "worker", ["jobs"], ["ann"]))
    event.listen(relay._rows._database._link._engine, "connect", count_steps)
    steps_of_a_read(1)
    few = steps_of_a_read(600)
    assert 0 < steps_of_a_read(3_000) < 2 * few


def test_events_keep_their_order_when_the_refused_one_is_deleted(
    app, new_relay, client, server, monkeypatch
):
    monkeypatch.setattr("redrive.client.relay.rows._BATCH_ROWS", 3)
    for source in ("ann", "bob", "cy"):
        app.append(source, list("12345"))
    assert new_relay(token=server.create_token("shop", "worker", ["jobs"])).run_until_idle() == 3
    with app.begin() as db:
        c = outbox.table.c
        db.execute(outbox.table.delete().where(c.refusal.is_not(None), c.source != "ann"))
        outbox.append(db, "cy", "6")
    relay = new_relay(token=server.create_token("more", "worker", ["jobs"], ["bob", "cy"]))
    while relay.step():
        pass
    assert (events(client, "bob"), events(client, "cy")) == (list("2345"), list("23456"))
    assert app.count() == 5


@on_sqlite
def test_a_bad_row_is_found_in_its_batch_and_tried_again_later(
    app, new_relay, client, wait_a_minute, caplog
):
    with app.begin() as db:
        outbox.enqueue_many(db, "jobs", ["1", "bad", "3", "4"])
        outbox.append(db, "ann", ["1", "bad", "3", "4"])
        message = outbox.table.c.message
        db.execute(outbox.table.update().where(message == b"\n\x03bad").values(message=b"\xff"))
    relay = new_relay()
    relay.step()
    wait_a_minute()
    relay.step()
    assert (payloads(client, "jobs"), events(client, "ann")) == (["1", "3", "4"], ["1"])
    assert caplog.text.count("stays in the outbox") == 2
    with app.begin() as db:
        db.execute(outbox.table.update().where(message == b"\xff").values(message=b"\n\x012"))
    assert not relay.step()
    wait_a_minute()
    assert relay.step()
    relay.step()
    assert (payloads(client, "jobs"), events(client, "ann")) == (["2"], ["2", "3", "4"])


@on_sqlite
def test_a_relay_waits_for_redrive(app, new_relay, client, server, caplog):
    app.enqueue("jobs", "1")
    server.stop()
    with running(new_relay()):
        eventually(lambda: "UNAVAILABLE" in caplog.text)
        server.start()
        drained(app)
    assert payloads(client, "jobs") == ["1"]


@on_sqlite
def test_a_bad_token_stops_the_relay_and_leaves_the_rows_free(app, new_relay):
    app.enqueue("jobs", "1")
    with pytest.raises(UnauthenticatedError):
        new_relay(token="wrong").run()
    relay = new_relay()
    relay.step()
    assert relay.moved == 1


@with_several_writers
@pytest.mark.parametrize("driver", ["url", "async_url"])
def test_a_database_that_goes_away_or_silent_causes_no_second_send(
    app, new_relay, client, interrupt, monkeypatch, caplog, driver
):
    url = make_url(getattr(app, driver))
    port = url.port or {"postgres": 5432, "mariadb": 3306}[app.database]
    with Proxy(url.host, port) as proxy:
        relay = new_relay(url.set(host="127.0.0.1", port=proxy.port).render_as_string(False))
        app.append("ann", "1")
        interrupt("delete", proxy.go_down, before=True)
        with running(relay):
            eventually(lambda: "relaying failed" in caplog.text)
            assert events(client, "ann") == ["1"]
            client.streams.trim("ann", 1)
            proxy.come_back()
            drained(app)

            monkeypatch.setattr("redrive.client.relay.database._TIMEOUT", 0.3)
            interrupt("delete", proxy.silence, before=True)
            app.append("ann", "2")
            drained(app)
    assert "no answer in" in caplog.text
    assert events(client, "ann") == ["2"]


@pytest.mark.parametrize("app", ["postgres"], indirect=True)
def test_a_table_of_another_name_and_schema(app, new_relay, client):
    other = Outbox(MetaData(schema="Billing"), name="order")
    with app.begin() as db:
        db.exec_driver_sql('CREATE SCHEMA "Billing"')
        other.table.create(db)
        other.enqueue(db, "jobs", "1")
    new_relay(table="Billing.order").run_until_idle()
    assert payloads(client, "jobs") == ["1"]

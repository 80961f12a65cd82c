from datetime import timedelta

import pytest

from redrive.server.access import Identity, Role
from redrive.server.console import routes
from redrive.server.testing import ThrowawayServer
from redrive.store import tokens
from redrive.store.callers import SUPERVISOR
from tests.support import web
from tests.support.api import Api, one_batch_of, refused
from tests.support.marked import tables_holding
from tests.support.web import Visitor


def test_an_address_survives_signing_in(server, api, stranger):
    api.bury(queue="a&b")
    asked = stranger.get("letters?queue=a%26b")
    assert asked.status == 401
    page = stranger.post("sign-in", asked.forms[0] | {"token": f" {server.token}\n"})
    assert (page.url, page.status) == (asked.url, 200)
    assert "1 letter" in page.text
    assert {"HttpOnly", "SameSite=lax"} <= {*stranger.cookie_as_set.split("; ")}


@pytest.mark.parametrize("then", ["//elsewhere.example", "https://elsewhere.example", "./../x"])
def test_signing_in_never_leads_elsewhere(server, stranger, then):
    assert stranger.post("sign-in", {"token": server.token, "then": then}).url == stranger.base


def test_a_token_that_cannot_read_is_told_why(server, stranger):
    for token, why in ((server.create_token("w", "worker"), "may not read"), ("x", "unknown")):
        assert why in stranger.post("sign-in", {"token": token}).text
    assert not stranger.cookie


def test_a_link_works_once_and_only_when_its_button_is_pressed(server, client, stranger):
    url = client.caller.create_sign_in_link().url
    form = stranger.get(url).forms[0]
    assert not stranger.cookie
    assert stranger.post("sign-in", form).status == 200
    assert "already used" in Visitor(stranger.base).post("sign-in", form).text


def test_a_link_and_a_sign_in_cannot_stand_in_for_each_other_or_a_token(server, client, admin):
    name, _, secret = admin.cookie.partition("=")
    assert web.post(server, "ListQueues", token=secret).status == 401
    assert Visitor(admin.base).post("sign-in", {"link": secret}).status == 401
    admin.cookie = f"{name}={client.caller.create_sign_in_link().url.partition('=')[2]}"
    assert admin.get("").status == 401


def test_links_and_sign_ins_expire(server, client, admin, stranger):
    form = stranger.get(client.caller.create_sign_in_link().url).forms[0]
    server.advance(timedelta(minutes=21))
    assert (stranger.post("sign-in", form).status, admin.get("").status) == (401, 200)
    server.advance(timedelta(hours=12))
    assert admin.get("").status == 401


def test_a_sign_in_ends_with_its_token_or_on_signing_out(server, admin, signed_in_as):
    viewer, cookie = signed_in_as("viewer"), admin.cookie
    tokens.revoke(server.database, SUPERVISOR, "viewer")
    server.advance(timedelta(0))
    admin.post("sign-out", {})
    admin.cookie = cookie
    assert (viewer.get("").status, admin.get("").status) == (401, 401)


def test_the_database_holds_neither_the_secret_nor_the_token(server, admin):
    for secret in (server.token, admin.cookie.partition("=")[2]):
        assert tables_holding(server, secret) == set()


def test_an_identity_function_is_asked_on_every_page():
    roles = {"sso-ticket": Role.OPERATOR}

    def identify(call):
        role = roles.get(call.token or call.metadata.get("x-user"))
        return role and Identity("on call", role)

    with ThrowawayServer(identify=identify, http_listen="127.0.0.1:0") as server:
        visitor = Visitor(server.settings.console_url)
        assert "on call · operator" in visitor.get("", {"x-user": "sso-ticket"}).text
        assert "on call · operator" in visitor.sign_in("sso-ticket").get("").text
        roles.clear()
        assert visitor.get("").status == 401


def test_a_proxy_may_leave_its_prefix_on():
    public = "https://ops.example/tools/redrive"
    with ThrowawayServer(http_listen="127.0.0.1:0", console_url=public) as server:
        with Api(server.address, server.token) as api:
            assert api.CreateSignInLink().url.startswith(f"{public}/sign-in?link=")
        visitor = Visitor(f"http://{server.settings.http_listen}/tools/redrive/")
        page = visitor.sign_in(server.token).get("")
        assert page.links["Queues"] == f"{visitor.base}queues"
        assert visitor.get(visitor.base.rstrip("/")).url == visitor.base


def test_without_a_console_there_is_no_link():
    with (
        ThrowawayServer() as server,
        Api(server.address, server.token) as api,
        refused("FAILED_PRECONDITION", saying="--http-listen"),
    ):
        api.CreateSignInLink()


def test_signing_out_ends_a_live_page(api, admin, monkeypatch):
    monkeypatch.setattr(routes, "_SECONDS_BETWEEN_SIGN_IN_CHECKS", 0)
    api.bury(2)
    task = api.start(pace=one_batch_of(1))
    headers = {"cookie": admin.cookie, "redrive-refresh": "0"}
    address = f"{admin.base}redrive?id={task}"
    with web.request("GET", address, headers=headers, preload_content=False) as live:
        admin.post("sign-out", {})
        api.Cancel(id=task)
        assert b"Cancelled" not in live.read()

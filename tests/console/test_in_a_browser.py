"""The console in real Chromium."""

import http.server
import re
import shlex
import threading
from contextlib import contextmanager
from datetime import timedelta
from urllib.parse import urlencode

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from examples.demo import incident
from redrive.server.console.visit import SCREENS
from redrive.store import tokens
from redrive.store.callers import SUPERVISOR
from tests.support import notices, web
from tests.support.api import COMPLETED, PAUSED, one_batch_of
from tests.support.databases import ONLY_ON_SQLITE
from tests.support.waiting import eventually

pytestmark = ONLY_ON_SQLITE

MARKUP = "</textarea></title>'\"><img src=x id=live><script>alert(1)</script>\u202e"


@pytest.fixture
def page(chromium):
    with chromium.new_context(timezone_id="Asia/Tokyo") as context:
        page, faults = context.new_page(), []
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("console", lambda said: "Security Policy" in said.text and faults.append(said.text))
        page.clock.install()
        yield page
        assert faults == []


def sign_in(page, address, token):
    page.goto(address)
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()


def follow(page, *links):
    for name in links:
        page.get_by_role("link", name=name).first.click()
        page.wait_for_load_state()


def confirm(page):
    page.get_by_label("Why?").fill("it is fixed")
    page.locator("#confirm button").dblclick()
    expect(page.locator("main > .notice[role=status]")).to_be_visible()
    page.wait_for_load_state()


def soon(page, locator):
    """Skips the script's rests until this shows."""
    for _ in range(300):
        if locator.count():
            return
        page.clock.run_for(1000)
        page.wait_for_timeout(50)
    expect(locator).to_be_visible()


@contextmanager
def serving(answer):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            status, headers, body = answer(self)
            self.send_response(status)
            for header in headers:
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body)

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as site:
        threading.Thread(target=site.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://127.0.0.1:{site.server_port}"
        site.shutdown()


def test_the_practice_incident_is_recovered(page, monkeypatch):
    monkeypatch.setattr(incident, "_SECONDS_PER_CALL", 0)
    with incident.shop_in_trouble("127.0.0.1:0") as shop:
        shop.fix_all_but_the_gateway()
        page.goto(shop.client.caller.create_sign_in_link().url)
        page.get_by_role("button", name="Sign in").click()
        expect(page.locator(".causes time").first).to_contain_text("GMT+9")
        follow(page, "Redrive all 1,265")
        confirm(page)
        expect(page.get_by_text("The guard paused it")).to_be_visible()
        expect(page.get_by_role("row", name="held")).to_contain_text("card gateway")
        shop.outage.unlink()
        follow(page, "Resume")
        confirm(page)
        expect(page.get_by_role("heading", name="All recovered: 1,265 letters")).to_be_visible()
        follow(page, "Back to What broke", "ledger-eu", "Unblock")
        confirm(page)
        page.reload()
        follow(page, "What broke")
        expect(page.get_by_text("Nothing is dead or blocked")).to_be_visible()
        mine = [each.action for each in shop.client.audit.list() if each.reason == "it is fixed"]
        assert mine == ["stream.unblock", "redrive.resume", "redrive.start"]


def test_a_filter_survives_back_and_a_selection_is_just_what_was_ticked(page, server, api):
    api.bury(30, error={"type": "Timeout"})
    api.bury(5, error={"type": "Declined"})
    sign_in(page, f"{server.settings.console_url}letters", server.token)
    page.get_by_label("Error contains").fill("Timeout")
    page.keyboard.press("Enter")
    expect(page).to_have_url(re.compile(r"/letters\?error=Timeout$"))
    expect(page.get_by_role("button", name="Discard selected")).to_be_disabled()
    page.get_by_label("Select these 25").check()
    page.get_by_role("button", name="Discard 25 selected").click()
    confirm(page)
    expect(page.get_by_text("Discarded 25 letters.")).to_be_visible()
    follow(page, "Audit")
    page.go_back()
    expect(page.get_by_label("Error contains")).to_have_value("Timeout")
    expect(page.get_by_role("link", name="Redrive all 5 matching")).to_be_visible()


def test_the_command_follows_the_form_and_back_repeats_no_change(page, server, api):
    api.bury(30)
    sign_in(page, f"{server.settings.console_url}start?queue=q&limit=10", server.token)
    page.get_by_text("Pace and guard").click()
    page.get_by_label("Turn the guard off").check()
    page.get_by_label("Why?").fill("it's $& fixed")
    words = shlex.split(page.locator("#command").text_content())
    assert words[-5:] == ["--limit", "10", "--unguarded", "--reason", "it's $& fixed"]
    confirm(page)
    api.task_when(api.ListRedrives().tasks[0].id, state=COMPLETED)
    page.go_back()
    expect(page.get_by_label("Turn the guard off")).not_to_be_checked()
    confirm(page)
    expect(page.get_by_text("That form was already sent")).to_be_visible()
    assert len(api.dead_ids()) == 20


def test_an_edit_changes_only_what_was_typed(page, server, api):
    sign_in(page, server.settings.console_url, server.token)
    for payload, typed, added in (
        (b'\n{"n": 1.10,\n"e": "\xc3\xa9&amp;"}', "\n7", b"\n7"),
        (b"a\r\nb", "\nc", b"\r\nc"),
        (b"a\r\nb\n\0\xff", " 0a", b"\n"),
    ):
        [id] = api.bury(payload=payload)
        page.goto(f"{server.settings.console_url}edit?id={id}")
        page.get_by_label("Payload").press("Control+End")
        page.keyboard.type(typed)
        page.get_by_role("button", name="Review").click()
        expect(page.locator("ins").first).to_be_visible()
        confirm(page)
        assert api.letter(id).payload == payload + added
    page.go_back()
    expect(page.get_by_role("heading", name="Edit the payload")).to_be_visible()


def test_markup_in_every_stored_field_stays_text_and_every_page_is_accessible(page, server, api):
    error, long = dict.fromkeys(("type", "message", "trace"), MARKUP), "w" * 255
    content = {"payload": MARKUP.encode(), "name": MARKUP, "headers": {MARKUP: MARKUP, long: long}}
    ids = api.bury(30, MARKUP, error=error, fingerprint=MARKUP, **content)
    [id] = api.bury(1, MARKUP, error=error, idempotency_key=MARKUP, **content)
    api.Discard(ids=ids[:1], reason=MARKUP)
    api.SetGroupNote(fingerprint=MARKUP, note=MARKUP)
    task = api.start(filter={"queue": MARKUP, "fingerprint": MARKUP, "name": MARKUP}, reason=MARKUP)
    api.task_when(task, moved=20)
    api.settle(api.claim(queue=MARKUP), failure={"error": error})
    api.task_when(task, state=PAUSED)
    api.subscribe(MARKUP, queue=long)
    api.Append(source=MARKUP, events=[content | {"idempotency_key": MARKUP}])
    api.settle(api.claim(queue=long), failure={"error": error, "non_retryable": True})
    notices.make_due(server)
    api.PutRule(name=MARKUP, filter={"queue": MARKUP, "name": MARKUP}, reason=MARKUP)
    eventually(lambda: api.ListRules().rules[0].causes)
    addresses = {
        **{path: {} for path in ("", "redrives", "streams", "queues", "notices", "audit")},
        **{path: {"id": id} for path in ("letter", "retry", "edit", "revert")},
        **{path: {"id": task} for path in ("redrive", "outcomes", "receipt")},
        **{path: {"id": task} for path in ("pause", "resume", "pace", "cancel", "lost")},
        **{path: {"name": MARKUP} for path in ("stream", "unblock", "reset")},
        **{path: {"queue": MARKUP} for path in ("queue", "policy", "start", "start-options")},
        **{path: {"error": MARKUP} for path in ("letters", "discard", "restore", "erase")},
        "skip": {"name": MARKUP, "position": 1},
        "note": {"group": MARKUP},
        **{path: {} for path in ("rules", "new-rule")},
        **{path: {"rule": MARKUP} for path in ("rule", "delete-rule")},
        "put-rule": {"rule": MARKUP, "queue": MARKUP},
    }
    assert {*addresses, "payload"} == {*SCREENS}
    sign_in(page, server.settings.console_url, server.create_token(MARKUP, "admin"))
    axe = Axe()
    for number, (path, query) in enumerate(addresses.items()):
        # Each page is light or dark, and wide or narrow, in turn.
        page.emulate_media(color_scheme=("light", "dark")[number % 2])
        page.set_viewport_size({"width": (1280, 360, 360)[number % 3], "height": 700})
        encoded = urlencode(query)
        assert page.goto(f"{server.settings.console_url}{path}?{encoded}").status == 200, path
        text = page.locator("body").text_content()
        assert ("<img src=x id=live>" in text and "\u202e" not in text) or path == "edit", path
        assert page.evaluate("document.querySelectorAll('#live, body script').length") == 0, path
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), path
        found = axe.run(page)
        assert not found.violations_count, f"{path}: {found.generate_report()}"


def test_a_page_on_another_port_cannot_post_or_frame(page, server, api):
    ids, console = api.bury(), server.settings.console_url
    sign_in(page, console, server.token)
    attack = (
        f'<form method=post action="{console}retry?id={ids[0]}">'
        f'<input name=once value=1><button>Win</button></form><iframe src="{console}"></iframe>'
    )
    with serving(lambda _: (200, [("content-type", "text/html")], attack.encode())) as elsewhere:
        other = page.context.new_page()
        other.goto(elsewhere)
        assert not other.frame_locator("iframe").get_by_text("What broke").count()
        other.get_by_role("button").click()
        expect(other.get_by_role("alert")).to_contain_text("not sent from the console's own pages")
    assert api.dead_ids() == ids


def test_it_works_behind_a_proxy_that_strips_a_prefix(page, server, api):
    def forward(request):
        if not request.path.startswith("/tools/redrive/"):
            return 404, [], b""
        answer = web.request(
            request.command,
            server.settings.console_url + request.path.removeprefix("/tools/redrive/"),
            body=request.rfile.read(int(request.headers.get("content-length", 0))),
            headers={name: value for name, value in request.headers.items() if name != "Host"},
        )
        return answer.status, answer.headers.items(), answer.data

    api.bury(2)
    with serving(forward) as proxy:
        sign_in(page, f"{proxy}/tools/redrive/letters?queue=q", server.token)
        follow(page, "Discard all 2")
        confirm(page)
        expect(page).to_have_url(f"{proxy}/tools/redrive/letters?queue=q")
    assert api.dead_ids() == []
    assert [cookie["path"] for cookie in page.context.cookies()] == ["/tools/redrive"]


def test_a_refresh_keeps_typing_focus_and_selection_and_says_when_it_is_stale(page, server, api):
    api.subscribe("first")
    token = server.create_token("on call", "operator")
    sign_in(page, f"{server.settings.console_url}streams", token)
    box = page.get_by_label("Name matches")
    box.press_sequentially("half typ")
    api.subscribe("a second", events=1)
    api.fail(api.claim(), non_retryable=True)
    soon(page, page.get_by_role("link", name="Unblock all"))
    expect(box).to_be_focused()
    expect(box).to_have_value("half typ")

    page.get_by_role("heading", name="Streams").select_text()
    api.subscribe("third")
    soon(page, page.get_by_text("Updates wait while text is selected"))
    assert page.evaluate("getSelection().toString()") == "Streams"
    assert not page.get_by_role("link", name="third").count()
    page.evaluate("getSelection().removeAllRanges()")
    soon(page, page.get_by_role("link", name="third"))

    tokens.revoke(server.database, SUPERVISOR, "on call")
    server.advance(timedelta(0))
    soon(page, page.get_by_text("Your sign-in has ended. This page is as of"))
    follow(page, "Reload")
    expect(page.get_by_label("Token")).to_be_visible()


def test_a_live_redrive_rides_out_a_restart(page, server, api):
    api.bury(2)
    task = api.start(pace=one_batch_of(1))
    api.task_when(task, moved=1)
    sign_in(page, f"{server.settings.console_url}redrive?id={task}", server.token)
    api.finish(api.claim())
    soon(page, page.get_by_role("img", name="1 recovered, 1 not moved"))
    server.stop()
    soon(page, page.get_by_text("The server does not answer"))
    server.start()
    server.advance(timedelta(hours=1))
    eventually(api.is_up)
    api.finish(api.claim(wait=timedelta(seconds=30)))
    api.task_when(task, state=COMPLETED)
    soon(page, page.get_by_role("heading", name="All recovered: 2 letters"))
    expect(page.locator("#stale")).to_be_empty()

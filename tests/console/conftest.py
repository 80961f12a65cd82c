import os
import shutil

import pytest

from redrive.server.console import refreshing
from redrive.server.console.pages import redrives
from tests.support.web import Visitor


@pytest.fixture(autouse=True)
def eager_refreshes(monkeypatch):
    monkeypatch.setattr(refreshing, "_SHORTEST_REST", 0)
    monkeypatch.setattr(refreshing, "_REST_PER_SECOND_SPENT", 0)
    monkeypatch.setattr(redrives, "_SECONDS_BETWEEN_UPDATES", 0.05)


@pytest.fixture
def stranger(server):
    return Visitor(server.settings.console_url)


@pytest.fixture
def admin(server):
    return Visitor(server.settings.console_url).sign_in(server.token)


@pytest.fixture
def signed_in_as(server):
    def sign_in(role, name=None, **limits):
        token = server.create_token(name or role, role, **limits)
        return Visitor(server.settings.console_url).sign_in(token)

    return sign_in


@pytest.fixture(scope="module")
def chromium():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)

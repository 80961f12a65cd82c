"""One suite for every bridge. Each test runs on each kind of each `Site`."""

import pytest

from tests.bridges.sites import all_sites

KINDS = [kind for site in all_sites() for kind in site.kinds] + [
    pytest.param(kind, marks=pytest.mark.full_size)
    for site in all_sites()
    for kind in site.full_size_kinds
]


@pytest.fixture(params=KINDS)
def kind(request):
    return request.param


@pytest.fixture
def site(kind, open_site):
    return open_site(kind)


@pytest.fixture
def plain_site(site):
    if not site.takes_plain_messages:
        pytest.skip("this bridge carries only its own framework's messages")
    return site

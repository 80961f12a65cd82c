"""One suite for every bridge. Each test runs on each kind of each `Site`."""

import pytest

from tests.bridges.sites import all_sites


def pytest_generate_tests(metafunc):
    named = [kind for mark in metafunc.definition.iter_markers("also_on") for kind in mark.args]
    kinds = [kind for site in all_sites() for kind in site.kinds] + [
        kind if kind in named else pytest.param(kind, marks=pytest.mark.full_size)
        for site in all_sites()
        for kind in site.variants
    ]
    metafunc.parametrize("kind", kinds)


@pytest.fixture
def site(kind, open_site):
    return open_site(kind)


@pytest.fixture
def plain_site(site):
    if not site.takes_plain_messages:
        pytest.skip("this bridge carries only its own framework's messages")
    return site

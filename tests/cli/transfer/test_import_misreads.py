"""Files and advice that could lose, double or alter a record in silence."""

import json
import shlex

import pytest


@pytest.mark.parametrize(
    "odd", [{"payload": "2", "reason": "boom"}, {"paylaod": "2", "error": "boom"}]
)
def test_the_advice_on_a_mixed_file_adds_only_what_was_refused(load, line, odd):
    content = line() + json.dumps({"queue": "q", **odd})
    flags = load(content).refusals[2].partition("--dry-run with ")[2]
    assert load(content, *shlex.split(flags)).counts == (1, 1, 0)

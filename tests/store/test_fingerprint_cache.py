"""Errors that differ only in digits share the rules' work, which must change no result."""

import random
import re

import pytest

from redrive.store.items import fingerprint as module
from redrive.store.items.fingerprint import fingerprint
from redrive.store.values import Error

PHRASES = (
    *("order @ failed", "hit error @", "10.0.0.@:@ refused", "exit code @", "ORA-@: no row"),
    *("could not be parsed at index @", "(@, 'Duplicate entry @')", "as windows-@", "ISO-@-@"),
    *("['sku-@', 'sku-@']", "@ Client Error", "got @,", "https://db@.example/v@/users/@"),
    *("größe @ for RS@", "Upload to S@", "code = @", "'line@'", "value 'a@'", "with id @"),
)
NUMBERS = (0, 1, 2, 15, 80, 256, 404, 443, 503, 999, 1252, 5432, 8859, 27017, 48213, 20261231)


def errors(seed):
    """Few wordings and many numbers, so that the cache is often hit."""
    draw = random.Random(seed)
    wordings = [" ".join(draw.sample(PHRASES, draw.randint(1, 2))) for _ in range(15)]
    for wording in draw.choices(wordings, k=400):
        yield Error("E", re.sub("@", lambda _: str(draw.choice(NUMBERS)), wording))


@pytest.mark.parametrize("seed", range(5))
def test_sharing_the_work_changes_no_result(seed, monkeypatch):
    module._apply_rules.cache_clear()
    shared = {error: fingerprint(error) for error in errors(seed)}
    assert module._apply_rules.cache_info().hits > 100
    # With no cache, and with rules that see the real digits.
    monkeypatch.setattr(module, "_apply_rules", module._apply_rules.__wrapped__)
    monkeypatch.setattr(module, "_ZEROS", None)
    assert {error: fingerprint(error) for error in shared} == shared


@pytest.mark.parametrize(
    ("template", "kept", "blanked"),
    [
        ("read tcp localhost:{}: reset", (5432, 6379, 11211, 27017), (80, 443, 27018, 51234)),
        ("got {}, and stopped", (404, 503), (200, 499, 7)),
        ("größe: no key for RS{}", (256, 512), (100, 257)),
    ],
)
def test_a_number_is_kept_by_its_own_value(template, kept, blanked):
    def groups(numbers):
        return len({fingerprint(Error("E", template.format(each))) for each in numbers})

    assert groups(blanked) == 1
    assert groups(blanked + kept) == 1 + len(kept)


def test_the_name_of_a_recording_is_a_detail_although_its_extension_holds_a_digit():
    assert fingerprint(Error("E", "no intro.mp3")) == fingerprint(Error("E", "no outro.mp3"))

"""Letters in a file that are not plain, whole dead letters. Both commands count them."""

from collections import Counter
from itertools import compress
from typing import Any

_WARNINGS = {
    "discarded": "Discarded letters: {:,}. They import as discarded.",
    "parked": "Parked events: {:,}. They import as parked, so a redrive needs --include-parked.",
    "shortened_history": "Letters whose history was too long to export whole: {:,}. "
    "Their older failures are not in the file.",
    "without_error": "Letters without an error: {:,}. They all fall in one group; "
    "if the file has their errors, --map error=PATH says where.",
}
ALWAYS_COUNTED = ("discarded", "parked", "shortened_history")


def caveats_of(record: dict[str, Any]) -> list[str]:
    facts = record.get("state") == "discarded", record.get("stream"), record.get("failures_omitted")
    return [*compress(ALWAYS_COUNTED, facts)] if any(facts) else []


def caveat_warnings(caveats: Counter[str]) -> list[str]:
    return [text.format(caveats[name]) for name, text in _WARNINGS.items() if caveats[name]]

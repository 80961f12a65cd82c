"""Scores Redrive's grouping and its rivals' against the causes that were provoked."""

import random
import statistics
import subprocess
import time
import types
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator

from drain3 import TemplateMiner
from drain3.masking import MaskingInstruction
from drain3.template_miner_config import TemplateMinerConfig

from bench.grouping import corpus, held_out, tuning
from bench.grouping.tuning import carrier, insurer, podcasts
from bench.harness import show
from redrive.store.items.fingerprint import fingerprint
from redrive.store.values import Error

Grouper = Callable[[Error], Hashable]
_RELEASED = "7114564:store/redrive/store/work/fingerprint.py"
# The kinds of value that drain3's example configuration masks.
_MASKS = [
    ("ID", r"[0-9a-f]{2,}(?::[0-9a-f]{2,}){3,}"),
    ("IP", r"\d{1,3}(?:\.\d{1,3}){3}"),
    ("SEQ", r"(?:[0-9a-f]{6,} ?){3,}|(?:[0-9A-F]{4} ?){4,}"),
    ("HEX", r"0x[0-9a-fA-F]+"),
    ("NUM", r"[-+]?\d+"),
]


def run(runs: int) -> None:
    parts = (tuning, insurer, carrier, podcasts)
    tuned = [each for part in parts for each in corpus.generate(part)]
    unseen = corpus.generate(held_out)
    errors = tuned + unseen
    for part in (tuned, unseen, errors):
        random.Random(0).shuffle(part)
    groupers: dict[str, Callable[[], Grouper]] = {
        "Redrive": lambda: fingerprint,
        "Redrive 0.1.0": _released,
        "drain3, defaults": lambda: _drain(masked=False),
        "drain3, with masks": lambda: _drain(masked=True),
    }
    for title, scored, grouped in (
        ("Tuning part", tuned, tuned),
        ("Held-out part", unseen, unseen),
        ("Held-out part, grouped among all errors", unseen, errors),
    ):
        causes = {cause for cause, _ in scored}
        show(title, f"{len(scored):,} errors of {len(causes)} causes")
        for name, make in groupers.items():
            right, merged = score(make(), grouped, causes)
            show(f"  {name}", f"{right:.1%} in exactly the right group, {merged:.1%} merged")
        if grouped is scored:
            for cause, what in misses(fingerprint, scored):
                show("  Missed by Redrive", f"{cause}: {what}")
    for name in ("Redrive", "Redrive 0.1.0"):
        costs = [_seconds_each(groupers[name](), errors) for _ in range(runs)]
        show(f"CPU time for an error, {name}", f"{statistics.median(costs) * 1e6:.0f} µs")


def score(group: Grouper, errors: list[corpus.Labelled], scored: set[str]) -> tuple[float, float]:
    """The shares of errors whose group is all of their cause and no more, and holds another."""
    placed = [(cause, group(error)) for cause, error in errors]
    causes_in, groups_of = _index(placed)
    verdicts = [
        (len(causes_in[key]) == len(groups_of[cause]) == 1, len(causes_in[key]) > 1)
        for cause, key in placed
        if cause in scored
    ]
    right, merged = map(statistics.mean, zip(*verdicts, strict=True))
    return right, merged


def misses(group: Grouper, errors: list[corpus.Labelled]) -> Iterator[tuple[str, str]]:
    """Each cause that is split or merged, and how."""
    causes_in, groups_of = _index([(cause, group(error)) for cause, error in errors])
    for cause, keys in sorted(groups_of.items()):
        others = {other for key in keys for other in causes_in[key]} - {cause}
        faults = [f"split in {len(keys)}"] if len(keys) > 1 else []
        faults += [f"merged with {other}" for other in sorted(others)]
        if faults:
            yield cause, "; ".join(faults)


def _index(
    placed: list[tuple[str, Hashable]],
) -> tuple[dict[Hashable, set[str]], dict[str, set[Hashable]]]:
    causes_in, groups_of = defaultdict(set), defaultdict(set)
    for cause, key in placed:
        causes_in[key].add(cause)
        groups_of[cause].add(key)
    return causes_in, groups_of


def _seconds_each(group: Grouper, errors: list[corpus.Labelled]) -> float:
    began = time.process_time()
    for _, error in errors:
        group(error)
    return (time.process_time() - began) / len(errors)


def _released() -> Grouper:
    module = types.ModuleType("released")
    exec(subprocess.check_output(["git", "show", _RELEASED]), vars(module))
    return module.fingerprint


def _drain(masked: bool) -> Grouper:
    config = TemplateMinerConfig()
    if masked:
        config.drain_extra_delimiters = ["_"]
        config.masking_instructions = [
            MaskingInstruction(rf"(?<![^\W_])(?:{pattern})(?![^\W_])", name)
            for name, pattern in _MASKS
        ]
    add = TemplateMiner(config=config).add_log_message
    return lambda error: add(f"{error.type}: {error.message or error.trace}")["cluster_id"]

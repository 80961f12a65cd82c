"""Remembers the order of a long list of groups between its pages, so that each is ranked once.

It only saves work: a server that has not got the ranking, or no longer, makes it anew.
"""

import threading
from collections import OrderedDict
from collections.abc import Sequence
from typing import NamedTuple

from redrive.store.values import MINUTE, Micros

MOST_RANKS = 50_000
_MOST_KEPT = 4
_KEPT_FOR = MINUTE


class Ranking(NamedTuple):
    made_at: Micros
    letters: int
    """In all groups, at that moment."""
    skipped: int
    fingerprints: Sequence[str]

    def next(self, after: int, count: int) -> Sequence[str]:
        return self.fingerprints[after - self.skipped : after - self.skipped + count]


_kept: OrderedDict[object, Ranking] = OrderedDict()
_lock = threading.Lock()


def keep(key: object, ranking: Ranking) -> None:
    with _lock:
        _kept.pop(key, None)
        _kept[key] = ranking
        if len(_kept) > _MOST_KEPT:
            _kept.popitem(last=False)


def find(key: object, now: Micros, after: int, count: int) -> Ranking | None:
    """If it has so many ranks after that one, or all that there are."""
    if (kept := _kept.get(key)) is None or not 0 <= now - kept.made_at < _KEPT_FOR:
        return None
    is_cut_short = len(kept.fingerprints) == MOST_RANKS and len(kept.next(after, count)) < count
    return None if after < kept.skipped or is_cut_short else kept

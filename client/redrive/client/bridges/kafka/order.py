"""Keeps a key's letters from passing an earlier one that could not be sent. It does no I/O."""

from collections.abc import Iterator, Sequence

from redrive.client.bridges.broker import Outgoing, Undeliverable

_MOST_KEYS = 10_000

_Key = tuple[str, bytes]


def rounds(items: Sequence[Outgoing]) -> Iterator[list[Outgoing]]:
    """Cuts where a key comes again, so that a letter leaves only when the one before has landed."""
    together: list[Outgoing] = []
    keys: set[_Key | None] = set()
    for item in items:
        if (key := _key(item)) and key in keys:
            yield together
            together, keys = [], set()
        together.append(item)
        keys.add(key)
    if together:
        yield together


class StuckKeys:
    """A key is stuck from a refusal until one of the letters that it stopped is redriven again."""

    def __init__(self) -> None:
        self._stopped: dict[_Key, tuple[str, set[str]]] = {}

    def refused(self, item: Outgoing) -> None:
        if (key := _key(item)) is None:
            return
        if key not in self._stopped or item.delivery.id in self._stopped[key][1]:
            self._stopped[key] = item.delivery.id, set()
        self._stopped[key][1].add(item.delivery.id)
        if len(self._stopped) > _MOST_KEYS:
            del self._stopped[next(iter(self._stopped))]

    def check(self, item: Outgoing) -> None:
        """Raises Undeliverable."""
        if (key := _key(item)) not in self._stopped or key is None:
            return
        first, stopped = self._stopped[key]
        if item.delivery.id in stopped:
            del self._stopped[key]
            return
        stopped.add(item.delivery.id)
        reason = f"letter {first} has the same key and could not be sent; mend or discard it first"
        raise Undeliverable("EarlierLetterFailed", reason)


def _key(item: Outgoing) -> _Key | None:
    key = item.content.record.key
    return None if key is None else (item.destination, key)

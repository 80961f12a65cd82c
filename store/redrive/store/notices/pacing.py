"""When a notice may be made. Each one in a row rests longer, so a storm becomes a few."""

from collections.abc import Collection, Mapping

from redrive.store.notices.facts import NoticeType
from redrive.store.notices.memory import Memory
from redrive.store.values import HOUR, MINUTE, SECOND, Micros

# What happens together is told together.
GATHER = 5 * SECOND
# With no notice for this long after a rest, the next is the first in a row again.
_CALM_AFTER = HOUR

# A name that no queue can have.
_ALL_QUEUES = "\n"
_ACROSS_QUEUES = (0, 10 * SECOND, MINUTE, 2 * MINUTE, 5 * MINUTE, 15 * MINUTE)
_USUAL = (MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR)
# People start several redrives in one incident, and wait to hear of each.
_OF_REDRIVES = (0, 0, MINUTE, MINUTE, *_USUAL)
_IN_ONE_QUEUE = {
    NoticeType.STREAM_BLOCKED: (MINUTE, 10 * MINUTE, HOUR, 2 * HOUR),
    NoticeType.REDRIVE_HELD: _OF_REDRIVES,
    NoticeType.REDRIVE_FINISHED: _OF_REDRIVES,
}


def is_due(memory: Memory, type: NoticeType, waiting: Mapping[str, Micros], now: Micros) -> bool:
    """`waiting` says since when each queue has had news. One queue's turn is a turn for all."""
    resting = {name for name, (_, until) in memory.rests.get(type, {}).items() if until > now}
    return _ALL_QUEUES not in resting and any(
        since + GATHER <= now and queue not in resting for queue, since in waiting.items()
    )


def begin_rest(memory: Memory, type: NoticeType, queues: Collection[str], now: Micros) -> None:
    before = memory.rests.get(type, {})
    rests = {name: rest for name, rest in before.items() if rest[1] + _CALM_AFTER > now}
    for name in (_ALL_QUEUES, *queues):
        spans = _ACROSS_QUEUES if name == _ALL_QUEUES else _IN_ONE_QUEUE.get(type, _USUAL)
        in_a_row, _ = rests.get(name, (0, 0))
        rests[name] = (in_a_row + 1, now + spans[min(in_a_row, len(spans) - 1)])
    memory.rests[type] = rests

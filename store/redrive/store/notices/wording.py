"""Turns facts into a notice: its one sentence, and the JSON that its event carries."""

import html
import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from redrive.store.audit import only
from redrive.store.callers import Scope
from redrive.store.errors import quoted
from redrive.store.notices import unattended
from redrive.store.notices.facts import Fact, NoticeType, added_up, first_few
from redrive.store.values import MINUTE, Micros

_NAMED = 3
# Escaping stops `<!here>`, but chats also find links and mentions in bare text: a.com, @here.
_STARTS_A_LINK = re.compile(r"[.:@#\u3002\uff0e\uff61](?=\S)")
_ID_FIELDS = ("fingerprints", "task_ids", "streams", "letter_ids", "rules")
_RESULTS = {
    "recovered": "recovered",
    "forwarded": "forwarded",
    "still_dead": "still dead",
    "in_flight": "in flight",
}


@dataclass(frozen=True, slots=True)
class Notice:
    position: int
    type: NoticeType
    made_at: Micros
    text: str
    queue: str
    """Empty unless it is about just one."""
    counts: Mapping[str, int]
    ids: Mapping[str, Sequence[str]]

    @classmethod
    def of(cls, position: int, type: NoticeType, made_at: Micros, facts: list[Fact]) -> "Notice":
        whole = added_up(facts, Scope())
        queues = {fact.scope.queue or "" for fact in facts}
        names = sorted(filter(None, queues))
        where = "" if "" in queues else _some("queue", names, len(names))
        ids = {"queues": first_few(names), **{name: whole.ids.get(name, []) for name in _ID_FIELDS}}
        counts = +Counter(whole.counts)
        text = _sentence(type, counts, ids, where, whole.error)
        return cls(position, type, made_at, text, only(queues) or "", counts, ids)

    @property
    def payload(self) -> bytes:
        """A chat's incoming webhook can be sent it as it is."""
        text = _STARTS_A_LINK.sub("\\g<0>\N{ZERO WIDTH SPACE}", html.escape(self.text, quote=False))
        fields = {"type": self.type, "text": text, "queue": self.queue, "counts": self.counts}
        return json.dumps({**fields, **self.ids, "mrkdwn": False}).encode()


def _sentence(
    type: NoticeType, counts: Counter[str], ids: Mapping[str, Sequence[str]], where: str, error: str
) -> str:
    in_queues = f" in {where}" if where else ""
    causes, streams, tasks = counts["causes"], counts["streams"], counts["redrives"]
    match type:
        case NoticeType.CAUSE_NEW:
            what = "a new cause:" if causes == 1 else f"{causes:,} new causes, such as"
            text = f"letters{in_queues} are dying of {what} {error}"
        case NoticeType.CAUSE_RETURNED:
            what = "a cause is" if causes == 1 else f"{causes:,} causes are"
            text = f"{what} back{in_queues}{':' if causes == 1 else ', such as'} {error}"
        case NoticeType.STREAM_BLOCKED:
            how = " by" if streams == 1 else " by errors such as"
            text = f"{_some('stream', ids['streams'], streams)} got blocked{in_queues}{how} {error}"
        case NoticeType.QUEUE_UNATTENDED:
            minutes = unattended.AFTER // MINUTE
            text = f"work has waited over {minutes} minutes{in_queues}, and no worker is claiming"
        case NoticeType.REDRIVE_HELD:
            why = " or ".join(
                f"letters {what}"
                for name, what in (("failing", "fail again"), ("silent", "get no attempts"))
                if counts[name]
            )
            which = _some("redrive", ids["task_ids"], tasks)
            text = f"the guard paused {which}{in_queues}, because {why}"
        case NoticeType.REDRIVE_FINISHED:
            how = "was cancelled" if counts["cancelled"] == tasks == 1 else "ended"
            results = [
                f"{counts[name]:,} {said}" for name, said in _RESULTS.items() if counts[name]
            ]
            by = f" of {_some('rule', ids['rules'])}" if counts["by_rules"] == tasks else ""
            text = f"{_some('redrive', ids['task_ids'], tasks)}{by}{in_queues} {how}"
            text += f": {', '.join(results) or 'nothing recovered'}"
        case NoticeType.RULE_GAVE_UP:
            letters = counts["letters"]
            left = [f"{letters:,} dead letter{'s' * (letters != 1)}"] if letters else []
            left += [_some("stream", ids["streams"], streams)] if streams else []
            text = f"{_some('rule', ids['rules'])} gave up on {' and '.join(left)}{in_queues}"
        case NoticeType.RULE_STOPPED:
            which = _some("rule", ids["rules"], counts["rules"])
            text = f"{which}{in_queues} stopped, because the maker's token or rights ended"
    return f"{text[0].upper()}{text[1:]}."


def _some(noun: str, names: Sequence[str], count: int = 1) -> str:
    """As in `queue 'a'`, or `5 queues ('a', 'b', 'c' and more)`."""
    count, listed = max(count, len(names)), ", ".join(map(quoted, names[:_NAMED]))
    if count == 1:
        return f"{noun} {listed}"
    return f"{count:,} {noun}s ({listed}{' and more' * (count > _NAMED)})"

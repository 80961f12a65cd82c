"""Trouble stays where it is: queues that a fault does not touch keep flowing.

Time is counted in beats, which stop when the machine or the database does.
"""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from chaos.evidence import Evidence, grouped
from chaos.plan import BEAT_SECONDS, FaultKind
from chaos.records import Beat, Flowed, Injected, Role, Serving

LONGEST_STALL: dict[Role, float] = {
    # A round takes about a second. Waiting behind a frozen server takes 20 or more.
    "probe": 10,
    # It fails for some seconds when the server's own check meets a frozen backend.
    "health check": 15,
    # It has to notice that its server is gone, and the next may be hit in turn.
    "worker": 20,
}
PROMISED_RECOVERY = 30
_RECONNECTING = 1
_LONGEST_SILENT_TRANSACTION = PROMISED_RECOVERY + 10


class Stall(NamedTuple):
    seconds: float
    role: Role
    name: str
    since: float


def check(evidence: Evidence) -> Iterator[str]:
    for seconds, role, name, since in stalls(evidence):
        if seconds > LONGEST_STALL[role]:
            yield f"the {role} of {name} stalled for {seconds:g} s, from time {since:.1f}"
    for earlier, beat in pairwise([Beat(0), *evidence.journals[Beat]]):
        if earlier.longest_silence <= _LONGEST_SILENT_TRANSACTION < beat.longest_silence:
            silence = beat.longest_silence
            yield f"a transaction was silent for {silence:.0f} s after {beat.statement!r}"


def stalls(evidence: Evidence) -> Iterator[Stall]:
    """Each bystander's waits, less the time in which it had no sound server to use."""
    flows = grouped(evidence.journals[Flowed], lambda each: (each.role, each.name))
    beats, hurt = [beat.at for beat in evidence.journals[Beat]], _hurt(evidence)
    sound = {
        server: {at for at in beats if not any(start <= at <= end for start, end in hurt[server])}
        for role, server in flows
        if role != "worker"
    }
    for (role, name), records in flows.items():
        counted = sorted(set().union(*sound.values()) if role == "worker" else sound[name])
        for since, until in pairwise([*(each.at for each in records), math.inf]):
            missed = bisect_left(counted, until) - bisect_left(counted, since)
            yield Stall(missed * BEAT_SECONDS, role, name, since)


def _hurt(evidence: Evidence) -> defaultdict[str, list[tuple[float, float]]]:
    """By target, the spans in which a fault was its own."""
    starts = grouped(evidence.journals[Serving], lambda each: each.server)
    hurt = defaultdict(list)
    for fault in evidence.journals[Injected]:
        end = fault.at + fault.seconds
        if fault.kind == FaultKind.KILL_SERVER:
            end = next((each.at for each in starts[fault.target] if each.at > fault.at), math.inf)
        elif fault.kind == FaultKind.SILENCE_DATABASE:
            # New connections work, so the server must not wait for the old ones.
            end = min(end, fault.at + PROMISED_RECOVERY)
        hurt[fault.target].append((fault.at, end + _RECONNECTING))
    return hurt

"""The one question that access control asks, and the built-in answer to it."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from fnmatch import fnmatchcase
from typing import TypeAlias

from redrive.store.tokens import Identity, Role
from redrive.store.values import NOTICES_SOURCE, Kind


class Resource(StrEnum):
    MESSAGE_DEAD_LETTERS = "message_dead_letters"
    EFFECT_DEAD_LETTERS = "effect_dead_letters"
    BROADCAST_DEAD_LETTERS = "broadcast_dead_letters"
    REDRIVES = "redrives"
    STREAMS = "streams"
    SOURCES = "sources"
    QUEUES = "queues"
    WORK = "work"
    AUDIT = "audit"
    RULES = "rules"
    NOTICES = "notices"


class Action(StrEnum):
    READ = "read"
    READ_PAYLOAD = "read_payload"
    READ_ERRORS = "read_errors"
    RETRY = "retry"
    DISCARD = "discard"
    RESTORE = "restore"
    ERASE = "erase"
    NOTE = "note"
    REDRIVE = "redrive"
    CANCEL = "cancel"
    PAUSE = "pause"
    RESUME = "resume"
    UPDATE = "update"
    UNBLOCK = "unblock"
    RESET = "reset"
    PRIORITIZE = "prioritize"
    SKIP = "skip"
    TRIM = "trim"
    ENQUEUE = "enqueue"
    REPORT = "report"
    APPEND = "append"
    SUBSCRIBE = "subscribe"
    UNSUBSCRIBE = "unsubscribe"
    CLAIM = "claim"
    EXTEND = "extend"
    SETTLE = "settle"
    CONFIRM = "confirm"


@dataclass(frozen=True, slots=True)
class AccessRequest:
    """May this identity do this? A `queue`, `source` or `kind` of None means all of them."""

    identity: Identity
    action: Action
    resource: Resource
    queue: str | None = None
    source: str | None = None
    kind: Kind | None = None


Policy: TypeAlias = Callable[[AccessRequest], bool]

_WORKER_ACTIONS = frozenset(
    {
        *(Action.ENQUEUE, Action.REPORT, Action.CLAIM, Action.EXTEND, Action.SETTLE),
        *(Action.APPEND, Action.SUBSCRIBE, Action.UNSUBSCRIBE, Action.CONFIRM),
    }
)
_OPERATOR_ACTIONS = frozenset(
    {
        *(Action.READ, Action.READ_PAYLOAD, Action.RETRY, Action.DISCARD, Action.RESTORE),
        *(Action.REDRIVE, Action.CANCEL, Action.PAUSE, Action.RESUME, Action.UPDATE),
        *(Action.UNBLOCK, Action.RESET, Action.PRIORITIZE, Action.SKIP, Action.TRIM),
        *(Action.READ_ERRORS, Action.NOTE),
    }
)
ROLE_ACTIONS: dict[Role | None, frozenset[Action]] = {
    None: frozenset(),
    Role.VIEWER: frozenset({Action.READ}),
    Role.OPERATOR: _OPERATOR_ACTIONS,
    Role.WORKER: _WORKER_ACTIONS,
    Role.ADMIN: frozenset(Action),
}


def role_policy(request: AccessRequest) -> bool:
    """The role gives the actions. An identity with any queue or source glob has only those."""
    identity = request.identity
    granted = request.action is Action.READ_ERRORS and identity.see_errors
    if request.action not in ROLE_ACTIONS[identity.role] and not granted:
        return False
    if identity.kinds and request.kind not in identity.kinds:
        return False
    if not identity.queues and not identity.sources:
        return True
    has_queue = _matches(request.queue, identity.queues)
    has_source = _matches(request.source, identity.sources)
    if request.resource is Resource.SOURCES:
        # The notices tell of every queue.
        return has_source and (request.source != NOTICES_SOURCE or "*" in identity.queues)
    if request.resource is Resource.STREAMS or request.source is not None:
        # Subscribing puts work into a queue, so a right to the source alone is not enough.
        needs_queue = identity.queues or request.action in _WORKER_ACTIONS
        return (has_queue or not needs_queue) and (has_source or not identity.sources)
    return has_queue


def _matches(name: str | None, globs: tuple[str, ...]) -> bool:
    return "*" in globs if name is None else any(fnmatchcase(name, glob) for glob in globs)

"""Every table. Times are microseconds since the Unix epoch, by the database's clock.

There are no foreign keys: checking one locks the parent row, and workers must never wait on a
queue's or a task's lock.
"""

from redrive.store.db.schema.columns import metadata
from redrive.store.db.schema.counts import block_counts, changed_blocks, finished_counts
from redrive.store.db.schema.notices import (
    known_blocks,
    known_causes,
    notice_facts,
    notice_memory,
    notices,
)
from redrive.store.db.schema.ordered import events, sources, stream_is, streams, trimmed_keys
from redrive.store.db.schema.records import (
    audit_events,
    installation,
    sign_ins,
    submissions,
    tokens,
)
from redrive.store.db.schema.rules import rule_causes, rules
from redrive.store.db.schema.tasks import (
    GROUP_IS_OPEN,
    OUTCOME_IS_FAILURE,
    TASK_HAS_OUTCOMES,
    TASK_IS_RUNNING,
    TASK_KEEPS_RULES_OFF,
    TASK_MET_LOCK,
    handovers,
    outcomes,
    passes,
    redrive_requests,
    redrives,
    tallies,
    task_groups,
    task_letters,
    task_queues,
)
from redrive.store.db.schema.work import (
    ITEM_IS_DIVERTED,
    ITEM_IS_FINISHED,
    ITEM_IS_RESERVED,
    ITEM_IS_WATCHED,
    contents,
    edits,
    failures,
    item_is,
    item_keys,
    items,
    notes,
    queues,
    spent_keys,
)

__all__ = [
    "GROUP_IS_OPEN",
    "ITEM_IS_DIVERTED",
    "ITEM_IS_FINISHED",
    "ITEM_IS_RESERVED",
    "ITEM_IS_WATCHED",
    "OUTCOME_IS_FAILURE",
    "TASK_HAS_OUTCOMES",
    "TASK_IS_RUNNING",
    "TASK_KEEPS_RULES_OFF",
    "TASK_MET_LOCK",
    "audit_events",
    "block_counts",
    "changed_blocks",
    "contents",
    "edits",
    "events",
    "failures",
    "finished_counts",
    "handovers",
    "installation",
    "item_is",
    "item_keys",
    "items",
    "known_blocks",
    "known_causes",
    "metadata",
    "notes",
    "notice_facts",
    "notice_memory",
    "notices",
    "outcomes",
    "passes",
    "queues",
    "redrive_requests",
    "redrives",
    "rule_causes",
    "rules",
    "sign_ins",
    "sources",
    "spent_keys",
    "stream_is",
    "streams",
    "submissions",
    "tallies",
    "task_groups",
    "task_letters",
    "task_queues",
    "tokens",
    "trimmed_keys",
]

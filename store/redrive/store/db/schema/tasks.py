"""Redrive tasks, their guard and their results."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Integer,
    SmallInteger,
    Table,
    Text,
    false,
)

from redrive.store.db.schema.columns import counts, index, key, metadata, required
from redrive.store.db.sql import AnyText, Name, Number, constant
from redrive.store.values import OutcomesState, RedriveResult, RedriveState

redrives = Table(
    "redrive_tasks",
    metadata,
    key("number"),
    required("id", Name),
    # The digest of the filter and limit; NULL once the task ends, so another can take its place.
    Column("active_scope", Name, key="active_digest"),
    required("scope", Name, key="selection_digest"),
    required("state", SmallInteger),
    required("selection", JSON),
    required("previewed", Boolean),
    required("unguarded", Boolean),
    required("pace", JSON),
    required("parked_left_out", BigInteger),
    required("started_by", AnyText),
    required("reason", AnyText),
    required("started_at", BigInteger),
    Column("finished_at", BigInteger),
    Column("pause_cause", SmallInteger),
    required("pause_detail", AnyText),
    # It has nothing left to move up to this death number.
    required("cursor", BigInteger),
    required("next_batch_at", BigInteger),
    required("moved", BigInteger),
    required("recovered", BigInteger),
    required("forwarded", BigInteger),
    required("failed_again", BigInteger),
    required("queues", JSON),
    required("speed", JSON),
    *counts("held", "taken_back", "returned_late", "held_left_out", server_default="0"),
    # Each start or resume of a guarded task begins a round. It is 0 until the groups are stored.
    required("round", Integer, server_default="0"),
    # Its last change passed over letters that another transaction had locked.
    required("met_lock", Boolean, server_default=false()),
    # The name of the rule that started it.
    Column("rule", Name),
    # A person paused it, or cancelled it and its letters are not all marked `left_alone` yet.
    required("keeps_rules_off", Boolean, server_default=false()),
    required("outcomes_state", SmallInteger, server_default="0"),
    # What its receipt says of its failed outcomes, kept from when they began to be deleted.
    Column("leading_failure", JSON(none_as_null=True)),
    # Until its letters are found and sorted: the death number that its search has reached.
    Column("searched_through", BigInteger),
)
TASK_HAS_OUTCOMES = redrives.c.outcomes_state < constant(OutcomesState.DELETED)
index(
    "tasks_with_outcomes",
    *(redrives.c.outcomes_state, redrives.c.finished_at),
    where=TASK_HAS_OUTCOMES,
)
TASK_KEEPS_RULES_OFF = redrives.c.keeps_rules_off.is_(True)
index("tasks_keeping_rules_off", redrives.c.number, where=TASK_KEEPS_RULES_OFF)
TASK_IS_UNPREPARED = redrives.c.searched_through.is_not(None)
index("tasks_unprepared", redrives.c.number, where=TASK_IS_UNPREPARED)
TASK_MET_LOCK = redrives.c.met_lock.is_(True)
index("tasks_met_lock", redrives.c.number, where=TASK_MET_LOCK)
TASK_IS_RUNNING = redrives.c.state == constant(RedriveState.RUNNING)
index("tasks_by_active_scope", redrives.c.active_digest, unique=True)
index("tasks_running", redrives.c.number, where=TASK_IS_RUNNING)

# The guard's state. The classes in `redrives/guard/state.py` explain the columns.
task_queues = Table(
    "redrive_task_queues",
    metadata,
    key("redrive"),
    key("queue", Name),
    *counts("heard_at", "served_at", "active_groups", "stopped_groups", "awaiting", "alive"),
    required("stopped", Boolean),
    required("has_room", Boolean),
    required("overall", JSON),
    required("shared", JSON),
)

task_groups = Table(
    "redrive_task_groups",
    metadata,
    key("redrive"),
    key("number", Integer),
    required("queue", Name),
    required("fingerprint", Name),
    Column("sample", BigInteger),
    *counts("size", "cursor", "untried", "unmoved", "to_retry", "dealt", "tried", "awaiting"),
    *counts("moved", "recovered", "forwarded", "failed_again", "held", "returned_late"),
    required("stopped", Boolean),
    required("open", Boolean),
    required("own", JSON),
)
_g = task_groups.c
GROUP_IS_OPEN = _g.open.is_(True)
index("task_groups_by_cause", _g.redrive, _g.queue, _g.fingerprint, unique=True)
index("task_groups_open", _g.redrive, _g.queue, _g.number, where=GROUP_IS_OPEN)

# Letters that one settlement forwarded to one destination, while they await a bridge's evidence.
handovers = Table(
    "redrive_handovers",
    metadata,
    key("number"),
    required("queue", Name),
    required("destination", AnyText),
    required("forwarded_at", BigInteger),
    required("watch_for", BigInteger),
    # Set once consumers have got as far as these letters.
    Column("watch_ends_at", BigInteger),
)
index("handovers_by_queue", handovers.c.queue, handovers.c.destination, handovers.c.forwarded_at)

# What a task's search found, so that the task needs neither to search again nor to keep the values.
task_letters = Table(
    "redrive_task_letters",
    metadata,
    key("redrive"),
    key("death"),
    sqlite_with_rowid=False,
)

redrive_requests = Table(
    "redrive_task_requests",
    metadata,
    key("request_id", AnyText),
    required("redrive", BigInteger),
)

# Workers add a row here in place of updating the task, and the supervisor adds it to the task.
tallies = Table(
    "redrive_tallies",
    metadata,
    Column("number", Number, primary_key=True),
    required("redrive", BigInteger),
    required("recovered", Integer),
    required("forwarded", Integer),
    required("failed_again", Integer),
    Column("round", Integer),
    required("passed", Integer),
    required("failed", Integer),
    required("heard_at", BigInteger),
    required("errors", JSON),
    Column("queue", Name),
    Column("task_group", Integer),
    *counts("held", "taken_back", "returned_late", "recalled", server_default="0"),
    *counts("to_move_again", server_default="0"),
)
index("tallies_by_task", tallies.c.redrive, tallies.c.number)

# Letters that were recovered or forwarded. `ids` has a space between each two.
passes = Table(
    "redrive_passes",
    metadata,
    key("redrive"),
    key("first_item"),
    required("decided_at", BigInteger),
    required("result", SmallInteger),
    required("letters", Integer),
    required("numbers", JSON),
    required("ids", Text),
)

# Letters that failed again, and any from before revision 0011. Like a pass, it is written once,
# when the result is decided. Until then the item itself names the task.
outcomes = Table(
    "redrive_outcomes",
    metadata,
    key("redrive"),
    key("item"),
    required("decided_at", BigInteger),
    required("result", SmallInteger),
    required("item_id", Name),
    Column("fingerprint", Name),
    Column("error_type", AnyText),
    # The rest of the error lasts only as long as the letter does.
    Column("failure", BigInteger),
    sqlite_with_rowid=False,
)
OUTCOME_IS_FAILURE = outcomes.c.result == constant(RedriveResult.FAILED_AGAIN)
index(
    "outcomes_failed",
    *(outcomes.c.redrive, outcomes.c.fingerprint, outcomes.c.item),
    where=OUTCOME_IS_FAILURE,
)

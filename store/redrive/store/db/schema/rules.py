"""Rules, and what each knows of its causes. `rules/state.py` explains the columns."""

from sqlalchemy import JSON, BigInteger, Boolean, Column, Integer, SmallInteger, Table

from redrive.store.db.schema.columns import counts, key, metadata, required
from redrive.store.db.sql import AnyText, Name

rules = Table(
    "redrive_rules",
    metadata,
    key("name", Name),
    required("of_streams", Boolean),
    required("filter", JSON),
    required("every", BigInteger),
    required("max_tries", Integer),
    required("made_by", AnyText),
    required("maker_digest", Name),
    required("reason", AnyText),
    *counts("made_at", "turn", "due_at", "look_at", "told_at", "told_through"),
    required("stopped", AnyText),
    Column("probed_at", BigInteger),
    Column("result", SmallInteger),
    required("probe_log", JSON),
)

rule_causes = Table(
    "redrive_rule_causes",
    metadata,
    key("rule", Name),
    key("queue", Name),
    key("fingerprint", Name),
    *counts("to_try", "given_up", "left_alone", "failures", "holds", "not_before", "passed_at"),
    Column("ready_at", BigInteger),
    required("step", SmallInteger),
    required("probe", JSON),
    Column("probed_at", BigInteger),
    Column("result", SmallInteger),
    required("became", JSON),
    Column("task_id", Name),
    required("error", AnyText),
)

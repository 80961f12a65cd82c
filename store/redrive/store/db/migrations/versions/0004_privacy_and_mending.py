"""Edits, notes and erasure, and no error text or searched value in records that are kept."""

import hashlib
import json
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"
# They would copy error text into outcomes, and run a task's search without its list of letters.
shuts_out_older_servers = True

NUMBER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
HIDDEN = "(hidden)"
BEFORE_ERROR_TEXT = ", most often with: "


def upgrade() -> None:
    op.add_column("redrive_contents", sa.Column("edited_at", sa.BigInteger()))
    op.add_column("redrive_items", sa.Column("revived_in", NAME))
    op.add_column(
        "redrive_tokens",
        sa.Column("see_errors", sa.Boolean(), nullable=False, server_default=sa.false()),
    )
    _create_tables()
    _point_outcomes_at_failures()
    _clean_tasks()
    _clean_audit_rows()
    op.execute("UPDATE redrive_tallies SET errors = '[]'")


def _key(name: str, type: Any = NUMBER) -> sa.Column[Any]:
    return sa.Column(name, type, primary_key=True, autoincrement=False)


def _create_tables() -> None:
    op.create_table(
        "redrive_edits",
        *(_key("item"), _key("number")),
        sa.Column("repair", NAME, nullable=False, server_default="import"),
        sa.Column("payload", sa.LargeBinary(), nullable=False),
    )
    op.create_table(
        "redrive_spent_keys", _key("digest", NAME), sa.Column("item_id", NAME, nullable=False)
    )
    op.create_table(
        "redrive_notes",
        *(_key("fingerprint", NAME), _key("queue", NAME)),
        sa.Column("text", sa.LargeBinary(), nullable=False),
        sa.Column("identity", sa.LargeBinary(), nullable=False),
        sa.Column("noted_at", sa.BigInteger(), nullable=False),
    )
    op.create_table("redrive_task_letters", _key("redrive"), _key("death"), sqlite_with_rowid=False)


def _point_outcomes_at_failures() -> None:
    op.add_column("redrive_outcomes", sa.Column("failure", sa.BigInteger()))
    op.execute("""
        UPDATE redrive_outcomes SET error_message = NULL, failure = (
            SELECT max(f.number) FROM redrive_failures f
            WHERE f.item = redrive_outcomes.item AND f.error_type = redrive_outcomes.error_type
                AND f.error_message = redrive_outcomes.error_message
        ) WHERE result = 4
    """)
    op.execute("ALTER TABLE redrive_outcomes DROP COLUMN error_message")


def _hide_searches(filter: dict[str, Any]) -> dict[str, Any]:
    hidden: dict[str, Any] = dict.fromkeys(("error_contains", "idempotency_key"), HIDDEN)
    hidden["headers"] = dict.fromkeys(filter.get("headers", ()), HIDDEN)
    return {name: hidden.get(name, value) for name, value in filter.items()}


def _without_error_text(sentence: str) -> str:
    start, found, _ = sentence.partition(BEFORE_ERROR_TEXT)
    return f"{start}." if found else sentence


def _clean_tasks() -> None:
    tasks = sa.table(
        "redrive_tasks",
        *map(sa.column, ("number", "finished_at", "scope")),
        *(sa.column("selection", sa.JSON()), sa.column("pause_detail", sa.LargeBinary())),
    )
    connection = op.get_bind()
    for number, finished_at, _, selection, detail in connection.execute(sa.select(tasks)).all():
        cleaned: dict[str, Any] = {}
        if (shorter := _without_error_text(detail.decode()).encode()) != detail:
            cleaned["pause_detail"] = shorter
        filter = _hide_searches(selection["filter"])
        if finished_at is not None and filter != selection["filter"]:
            cleaned["selection"] = selection | {"filter": filter, "listed_for": number}
            narrowing = {name: value for name, value in filter.items() if name != "all"}
            canonical = [narrowing, selection["limit"], selection["include_parked"]]
            cleaned["scope"] = hashlib.sha256(
                json.dumps(canonical, sort_keys=True).encode()
            ).hexdigest()
        if cleaned:
            connection.execute(tasks.update().where(tasks.c.number == number).values(cleaned))


def _clean_audit_rows() -> None:
    events = sa.table("redrive_audit_events", *map(sa.column, ("number", "filter", "detail")))
    searches = (f'"{name}"' for name in ("error_contains", "idempotency_key", "headers"))
    suspects = sa.select(events).where(
        sa.or_(
            events.c.detail.contains(BEFORE_ERROR_TEXT),
            *(events.c.filter.contains(name) for name in searches),
        )
    )
    connection = op.get_bind()
    for number, filter, detail in connection.execute(suspects).all():
        facts = json.loads(detail or "{}")
        cleaned = {"filter": _hide_searches(json.loads(filter))} if filter else {}
        if "detail" in facts:
            cleaned["detail"] = facts | {"detail": _without_error_text(facts["detail"])}
        if cleaned:
            stored = {name: json.dumps(each, ensure_ascii=False) for name, each in cleaned.items()}
            connection.execute(events.update().where(events.c.number == number).values(stored))

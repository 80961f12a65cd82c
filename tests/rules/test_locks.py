"""A row that another transaction has locked stops only what needs that row."""

import pytest
from sqlalchemy import select

from redrive.store.db import schema
from tests.rules.world import MINUTE
from tests.support.api import CANCELLED

pytestmark = pytest.mark.parametrize("backend", ["postgres"], indirect=True)


def while_locked(world, query, meanwhile):
    world.server.database.run(
        lambda tx: (tx.execute(query.with_for_update()), meanwhile()), write=True
    )


def test_a_locked_rule_or_letter_holds_up_no_other_rule(world, api, backend):
    for queue in "abc":
        world.bury(queue=queue)
        world.put(queue, filter={"queue": queue})
    rules, items = schema.rules, schema.items
    both = select(rules.c.name, items.c.id).join(items, items.c.queue == "b")
    while_locked(world, both.where(rules.c.name == "a"), lambda: world.skip(5 * MINUTE))
    assert [api.counts(queue).pending for queue in "abc"] == [0, 0, 1]
    world.skip(5 * MINUTE)
    assert [api.counts(queue).pending for queue in "abc"] == [1, 1, 1]


def test_a_locked_letter_does_not_keep_a_deleted_rules_task_going(world, api, backend):
    world.bury(30)
    world.put()
    task = world.probe_passes()
    api.task_when(task, moved=20)
    moved = select(schema.items.c.id).where(schema.items.c.redrive > 0).limit(1)
    while_locked(world, moved, lambda: api.DeleteRule(name="r"))
    api.task_when(task, state=CANCELLED, taken_back=19)

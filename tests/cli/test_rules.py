import re

from tests.support.waiting import eventually


def test_rules_are_put_shown_and_deleted(redrive, client, bury, block):
    bury(3)
    block("ledger-eu")
    assert "There are no rules" in redrive("rules").out
    assert redrive("rules", "put", "wide", "--yes").code == 2
    assert redrive("rules", "put", "jobs", "--queue", "jobs").code == 2
    assert list(client.rules.list()) == []

    made = redrive("rules", "put", "jobs", "--queue", "jobs", "--every", "1h", "--yes")
    assert "3 dead letters" in made.out and "every 1h, at most 3 tries" in made.out
    streams = redrive("rules", "put-streams", "hooks", "--all", "--max-tries", 5, "--yes", "--json")
    assert (streams.records[0]["max_tries"], streams.records[0]["every"]) == (5, 300)
    eventually(lambda: all(rule.causes for rule in client.rules.list()))
    assert [each["to_try"] for each in redrive("rules", "--json").records] == [1, 3]
    listed = redrive("rules")
    assert "letters --queue jobs" in listed.out and "in 1h" in listed.out
    assert re.search(r"ledger\n.+\(cause \w+\)", redrive(*listed.suggestions[0]).out)
    assert "It replaces the rule" in redrive("rules", "put", "jobs", "--all", "--yes").out

    assert redrive("rules", "delete", "jobs").code == 0
    assert "was not found" in redrive("rules", "show", "jobs").err

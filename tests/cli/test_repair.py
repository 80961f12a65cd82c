import pytest

from redrive.client import Letter
from redrive.client.cli.views.diffs import diff


@pytest.fixture
def plant(client):
    return lambda *payloads: [
        each.id for each in client.report("jobs", [Letter(each, "boom") for each in payloads])
    ]


@pytest.fixture
def payloads(client):
    return lambda: [each.payload for each in client.dead_letters.export()]


def test_it_shows_a_diff_and_edits_only_what_it_showed(redrive, client, plant, payloads, answering):
    _, edited, retried = plant(*['{"id": 1, "sum": {"unit": "eur"}}'] * 3)

    def meanwhile():
        client.dead_letters.edit({edited: "theirs"})
        client.dead_letters.retry(retried)
        plant("late")

    line = ["repair", "--queue", "jobs", "--", "jq", "-c", '.sum.unit = "EUR"']
    answering("n\n")
    declined = redrive(*line)
    assert declined.code == 7 and '- sum.unit: "eur"\n+ sum.unit: "EUR"\n\n' in declined.err
    answering("y\n", meanwhile)
    result = redrive(*line)
    assert result.code == 1 and "Edit 3 letters?" in result.err and "Edited 1 letter" in result.out
    assert f"{edited} is left alone" in result.err and f"{retried} is left alone" in result.err
    assert payloads() == [b'{"id":1,"sum":{"unit":"EUR"}}', b"theirs", b"late"]
    assert ["repair", "--queue", "jobs", "--undo"] in result.suggestions


def test_a_command_that_goes_wrong_leaves_that_letter_alone(redrive, plant, payloads):
    scripts = {
        "echo half; echo why >&2; exit 3": "exited with 3: why",
        "echo": "printed nothing",
        "echo half; sleep 20 & wait": "did not finish in 1s",
        "head -c 3000000 /dev/zero": "over 1 MiB",
    }
    plant(*scripts, "echo mended")
    result = redrive("repair", "--all", "--yes", "--json", "--timeout", "1s", "--", "sh")
    *problems, summary = result.records
    assert all(why in each["reason"] for why, each in zip(scripts.values(), problems, strict=True))
    assert (result.code, summary["failed"], summary["edited"]) == (1, 4, 1)
    assert payloads() == [*map(str.encode, scripts), b"mended"]


def test_only_a_newline_added_to_text_is_dropped(redrive, plant, payloads):
    plant(b"a b", b"a b\n", b"\xff b", b"\0 b")
    assert redrive("repair", "--all", "--yes", "--", "tr", "-d", " ").code == 0
    assert redrive("repair", "--all", "--yes", "--", "tr", "b", "\n").code == 0
    assert payloads() == [b"a", b"a\n\n", b"\xff\n", b"\0\n"]


@pytest.mark.parametrize(
    "line",
    [
        ["--yes", "--", "rev"],
        ["--all", "--yes"],
        ["--all", "--yes", "--undo", "--", "rev"],
        ["--all", "--yes", "--", "rev | rev"],
        ["--all", "--", "rev"],
    ],
)
def test_a_wrong_command_line_changes_nothing(redrive, plant, payloads, line):
    plant("ab")
    result = redrive("repair", *line)
    assert (result.code, payloads()) == (2, [b"ab"]) and "No such command" not in result.err


def test_a_search_that_the_repair_has_outdated_is_not_suggested(redrive, plant, payloads):
    plant("old\x1b[2J")
    line = ["--payload", "old", "--", "sed", "s/old/new/"]
    assert "+ new\\x1b[2J" in redrive("repair", "--dry-run", *line).out
    result = redrive("repair", "--yes", *line)
    assert "now matches 0 of the 1" in result.out and not result.suggestions
    assert redrive("repair", "--yes", *line).code == 8


def test_an_undo_takes_back_the_latest_repair_alone(redrive, client, plant, payloads, answering):
    first, second = plant("a", "b")
    client.dead_letters.repair(bytes.upper, all=True)
    client.dead_letters.repair(lambda payload: payload.replace(b"A", b"bad"), all=True)
    answering("y\n", lambda: client.dead_letters.edit({second: "theirs"}))
    assert redrive("repair", "--all", "--undo").code == 0
    assert [client.dead_letters.get(id).payload for id in (first, second)] == [b"A", b"theirs"]


def test_a_bare_null_is_taken_for_a_wrong_path(redrive, client, plant):
    [id] = plant("{}")
    assert redrive("repair", "--all", "--yes", "--", "echo", "null").code == 1
    assert client.dead_letters.get(id).payload == b"{}"


@pytest.mark.parametrize(
    ("before", "after", "shown"),
    [
        (b'{"n": 1.10}', b'{"n":1.1}', ["- n: 1.10", "+ n: 1.1"]),
        (b'{"n": 1}', b'{"n":1}', ["  Only the JSON's layout changes."]),
        (b"\xff\x01", b"\xff\x02", ["- ff 01", "+ ff 02"]),
        (b"x" * 720_000 + b"a", b"x" * 720_000 + b"b", ["- a", "+ b"]),
    ],
    ids=["rounded", "layout", "binary", "long"],
)
def test_a_diff_shows_the_change(before, after, shown):
    assert [each.plain for each in diff("id", before, after).renderables[1:]] == shown

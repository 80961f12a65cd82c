import subprocess

import pytest
from markdown_it import MarkdownIt

from redrive.client import Letter, settlements
from redrive.text import shell_word
from redrive.v1.common_pb2 import Error
from tests.support.waiting import eventually

NAME = "[/b]:smile:\u202e<i>`x`"
TEXT = f"{NAME}\x1b[2J\x9b\x07\r\n# ``` <script> [a](b) @all\n  redrive discard --all --yes"


@pytest.fixture
def task(server, client):
    """Every field that others can write holds something awkward."""
    error = Error(type=NAME, message=TEXT, trace=TEXT)
    letter = Letter(TEXT, error, name=NAME, headers={NAME: TEXT}, fingerprint=NAME)
    client.report(NAME, [letter] * 2)
    task = client.dead_letters.redrive(queue=NAME, error_contains=TEXT, limit=1, reason=TEXT)
    client.streams.subscribe(NAME, source=NAME, queue=NAME)
    client.append(NAME, TEXT)
    eventually(lambda: task.refresh().moved)
    while deliveries := client.claim(NAME, max_deliveries=9):
        client.settle(settlements.failure(each, error, non_retryable=True) for each in deliveries)
    return task.wait()


def test_no_command_passes_on_controls_or_reads_markup(redrive, client, task):
    letter = next(client.dead_letters.list())
    for line in (
        ["status"],
        ["groups"],
        ["list"],
        ["show", letter.id],
        ["start", "--queue", NAME, "--dry-run"],
        ["watch", task.id],
        ["tasks"],
        ["receipt", task.id],
        ["audit"],
        ["queues", NAME],
        ["streams", "list"],
        ["streams", "blocked", NAME],
        ["streams", "unblock", "--dry-run"],
        ["show", NAME],
    ):
        result, as_json = redrive(*line), redrive(*line, "--json")
        printed = result.out + result.err
        assert "[/b]:smile:\\" in printed, (line, printed)
        assert (printed + as_json.out).replace("\n", "").isprintable(), line
        assert "\n  redrive discard" not in printed, line
    assert redrive("show", letter.id, "--json").records[0]["payload_text"] == TEXT


def test_a_receipt_holds_stored_text_only_in_code_spans(redrive, task):
    blocks = MarkdownIt("commonmark").enable("table").parse(redrive("receipt", task.id).out)
    tokens = [token for block in blocks for token in (block, *(block.children or ()))]
    holders = [each.type for each in tokens if "<script>" in each.content and not each.children]
    # The reason, the error, the group's cause and the timeline. The filter's text is hidden.
    assert holders == ["code_inline"] * 4


@pytest.mark.parametrize("word", [TEXT, "it's $(date) *", "é\\\t'!f"])
def test_a_shell_reads_a_quoted_word_back_unchanged(word):
    assert shell_word(word).isprintable()
    echoed = subprocess.check_output(["bash", "-c", f"printf %s {shell_word(word)}"])
    assert echoed.decode() == word

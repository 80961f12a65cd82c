"""A redrive: its line in a list, its heading, and its progress."""

from collections.abc import Sequence

import htpy as h
from htpy import Node

from redrive.server.console.address import link
from redrive.server.console.views import charts
from redrive.server.console.views.parts import (
    ago,
    badge,
    button,
    command,
    error_line,
    facts,
    heading,
    notice,
    section,
    stored,
    table,
    tabs,
    time,
)
from redrive.text import counted, span_text
from redrive.text.flags import scope_text
from redrive.text.records import choice
from redrive.text.tasks import counts_of, ending, pace_text, shortfalls
from redrive.v1 import redrives_pb2 as pb

_SHOWN_AT_ZERO = ("recovered", "failed again", "in flight", "not moved")
_TABS = {"redrive": "Progress", "outcomes": "Outcomes", "receipt": "Receipt"}
_WHY_PAUSED = {
    "failing": "The guard paused it, because a fault is still there. Fix the fault, then resume.",
    "silence": "Nobody is working on the queues that are left. Start their workers, then resume.",
    "operator": "Someone paused it. The audit trail says who, and why.",
}


def is_finished(task: pb.RedriveTask) -> bool:
    return task.HasField("finished_at")


def task_list(tasks: Sequence[pb.RedriveTask]) -> Node:
    return h.ol(".card.tasks")[
        (
            h.li(data_key=task.id)[
                _state(task),
                h.div(".what")[
                    h.a(href=link("redrive", id=task.id))[h.strong[_summary(task)]],
                    h.p(".quiet")[
                        _scope(task),
                        " · by ",
                        stored(task.started_by),
                        f", {ago(task.started_at)}",
                        task.reason and [" · ", stored(task.reason)],
                    ],
                ],
                charts.progress(counts_of(task)),
            ]
            for task in tasks
        )
    ]


def task_heading(task: pb.RedriveTask, page: str) -> Node:
    paused = task.state == pb.REDRIVE_STATE_PAUSED
    controls = [
        ("resume", "Resume…", "resume", "primary") if paused else ("pause", "Pause…", "pause", ""),
        ("update", "Change pace…", "pace", ""),
        ("cancel", "Cancel redrive…", "cancel", ""),
    ]
    actions = [
        button(text, link(path, id=task.id), style)
        for action, text, path, style in controls
        if action in task.allowed_actions and not is_finished(task)
    ]
    return [
        heading(
            _summary(task),
            *(actions or [is_finished(task) and button("Back to What broke", link(""))]),
            above=[_state(task), " Redrive ", h.code[task.id]],
            below=_WHY_PAUSED.get(choice(task, "pause_cause")),
        ),
        tabs(
            "This redrive",
            ((text, link(each, id=task.id), each == page) for each, text in _TABS.items()),
        ),
    ]


def task_progress(task: pb.RedriveTask) -> Node:
    counts, in_flight = counts_of(task), link("outcomes", id=task.id, result="in_flight")
    legend = (
        h.div(".figure", data_key=place)[
            h.span(class_=["amount", not counts[place] and "quiet"])[f"{counts[place]:,}"],
            h.span(class_=["label", "key", style])[
                h.a(href=in_flight)[place] if place == "in flight" and counts[place] else place
            ],
        ]
        for place, style in charts.PLACES.items()
        if counts[place] or (place in _SHOWN_AT_ZERO and place in counts)
    )
    return [
        task_heading(task, "redrive"),
        h.div("#progress.card.padded")[
            charts.progress(counts), h.div(".legend")[legend, _speed(task)]
        ],
        h.div("#remarks")[_remarks(task)],
        bool(task.groups) and section("groups", "By cause", _groups(task)),
        section("about", "About this redrive", h.div(".card.padded")[_about(task)]),
        command("watch", task.id),
    ]


def _state(task: pb.RedriveTask) -> Node:
    fell_short = task.state == pb.REDRIVE_STATE_COMPLETED and (shortfalls(task) or task.in_flight)
    return badge(choice(task, "state"), "warn" if fell_short else None)


def _scope(task: pb.RedriveTask) -> Node:
    return "All dead letters" if (text := scope_text(task)) == "--all" else h.code[text]


def _summary(task: pb.RedriveTask) -> str:
    if task.state == pb.REDRIVE_STATE_RUNNING:
        letters = counted(counts_of(task).total(), "letter")
        return (
            f"Redriving {letters if task.remaining_known else 'letters that are not counted yet'}"
        )
    return ending(task).removesuffix(".")


def _speed(task: pb.RedriveTask) -> Node:
    if task.state != pb.REDRIVE_STATE_RUNNING or not task.rate:
        return None
    left = task.HasField("time_left") and f"about {span_text(task.time_left.ToTimedelta())} left"
    return h.div(".figure.speed", data_key="speed")[
        h.span(".amount")[f"{task.rate:,.{0 if task.rate >= 10 else 1}f}/s"], h.span(".label")[left]
    ]


def _remarks(task: pb.RedriveTask) -> Node:
    failed = link("outcomes", id=task.id, result="failed_again")
    return [
        task.detail
        and not any(group.detail for group in task.groups)
        and notice(stored(task.detail)),
        bool(task.held)
        and notice(
            f"Held letters are dead for now, and kept for this redrive. A resume tries all"
            f" {task.held:,} again, so they do not count as failed yet.",
            "plain",
        ),
        bool(task.failed_again)
        and notice(
            [
                h.a(href=failed)[f"{counted(task.failed_again, 'letter')} failed again"],
                task.HasField("leading_error")
                and [", most often with ", error_line(task.leading_error)],
            ],
            "bad",
        ),
        bool(task.parked_left_out)
        and notice(f"It leaves out {counted(task.parked_left_out, 'parked event')}.", "plain"),
    ]


def _groups(task: pb.RedriveTask) -> Node:
    def cells(group: pb.RedriveGroup) -> list[Node]:
        counts = counts_of(group)
        done = counts["recovered"] + counts["forwarded"]
        failed = counts["failed again"] + counts["returned late"]
        cause: Node = "The smallest causes"
        if group.fingerprint:
            cause = (
                error_line(group.sample_error)
                if group.HasField("sample_error")
                else stored(group.fingerprint)
            )
        state = choice(group, "state")
        if group.fingerprint and counts.total() > done:
            cause = h.a(href=link("letters", queue=group.queue, group=group.fingerprint))[cause]
        fell_short = state == "finished" and (failed or group.failing)
        return [
            badge(state, "bad" if fell_short else None),
            h.div(".what")[
                cause,
                h.p(".quiet")[stored(group.queue)],
                group.detail and h.p(".note")[stored(group.detail)],
            ],
            charts.progress(counts),
            done,
            failed,
            counts.total() - done - failed,
        ]

    more = task.group_count - len(task.groups)
    return [
        table(
            "Results by cause",
            ["State", "Cause", "Progress", "#Done", "#Failed", "#Left"],
            ((f"{each.fingerprint} {each.queue}", cells(each)) for each in task.groups),
        ),
        bool(more) and h.p(".quiet")[f"And {counted(more, 'more cause')}. ", stored(task.detail)],
    ]


def _about(task: pb.RedriveTask) -> Node:
    return facts(
        ("Letters", _scope(task)),
        ("Why", task.reason and stored(task.reason)),
        ("Started by", stored(task.started_by)),
        ("Started", time(task.started_at)),
        ("Ended", is_finished(task) and time(task.finished_at)),
        ("Guard", "Off" if task.unguarded else "On"),
        ("Pace", pace_text(task).capitalize()),
    )

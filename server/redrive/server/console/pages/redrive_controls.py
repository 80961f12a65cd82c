"""Pause, resume, pace and cancel."""

from htpy import Node

from redrive.server.access import Action
from redrive.server.console.address import Fields, link
from redrive.server.console.filters import span_of
from redrive.server.console.pages.redrives import get_task
from redrive.server.console.views import forms
from redrive.server.console.views.parts import heading
from redrive.server.console.views.tasks import task_list
from redrive.server.console.visit import Done, Page, Visit, require, screen
from redrive.store.errors import InvalidArgument, quoted
from redrive.text.records import choice
from redrive.text.tasks import pace_text
from redrive.v1 import redrives_pb2 as pb


@screen("pause", "redrives", ["id"])
async def pause(visit: Visit) -> Page:
    task = await get_task(visit)
    held = (
        "Letters that have moved are still delivered."
        if task.unguarded
        else "Letters that have moved and are not in a worker's hands are held."
    )
    return _confirm(
        visit, task, Action.PAUSE, "Pause", f"It moves nothing until it is resumed. {held}"
    )


@pause.on_submit
async def _pause(visit: Visit) -> Done:
    request = pb.PauseRedriveRequest(id=visit.query["id"], reason=visit.form["reason"])
    was_paused = (await get_task(visit)).state == pb.REDRIVE_STATE_PAUSED
    task = (await visit.recovery.PauseRedrive(request)).task
    return _done(task, "It was already paused." if was_paused else "You paused it.")


@screen("resume", "redrives", ["id"])
async def resume(visit: Visit) -> Page:
    task = await get_task(visit)
    effect = (
        "It goes on without the guard."
        if task.unguarded
        else "Each cause is tried on a few letters again. One that still fails is held again."
    )
    return _confirm(visit, task, Action.RESUME, "Resume", effect)


@resume.on_submit
async def _resume(visit: Visit) -> Done:
    request = pb.ResumeRedriveRequest(id=visit.query["id"], reason=visit.form["reason"])
    was_running = (await get_task(visit)).state == pb.REDRIVE_STATE_RUNNING
    task = (await visit.recovery.ResumeRedrive(request)).task
    return _done(task, "It was already running." if was_running else "You resumed it.")


@screen("cancel", "redrives", ["id"])
async def cancel(visit: Visit) -> Page:
    effect = (
        "It stops for good. Letters that are held or have not moved stay dead."
        " Others that have moved are still delivered."
    )
    return _confirm(visit, await get_task(visit), Action.CANCEL, "Cancel", effect)


@cancel.on_submit
async def _cancel(visit: Visit) -> Done:
    request = pb.CancelRequest(id=visit.query["id"], reason=visit.form["reason"])
    task = (await visit.recovery.Cancel(request)).task
    if task.state != pb.REDRIVE_STATE_CANCELLED:
        return _done(task, f"Not cancelled: it had already {choice(task, 'state')}.", in_full=False)
    return _done(task, "You cancelled it.")


@screen("pace", "redrives", ["id"])
async def pace(visit: Visit) -> Page:
    task, form = await get_task(visit), visit.form
    now = Fields().changed(rate=f"{task.pace.max_rate:.15g}" if task.pace.max_rate else None)
    fields = [
        forms.as_shown(form, now),
        rate_box(form if form.pairs else now, data_if_emptied="--unlimited"),
        forms.box(
            "batch_size",
            "Letters in a batch",
            form["batch_size"],
            example="Unchanged",
            data_words="--batch-size {}",
        ),
        forms.box(
            "batch_pause",
            "Rest between batches",
            form["batch_pause"],
            "Such as 50ms or 2s.",
            "Unchanged",
            data_words="--batch-pause {}",
        ),
    ]
    return _confirm(
        visit,
        task,
        Action.UPDATE,
        "Change the pace of",
        f"The pace is now: {pace_text(task)}.",
        fields,
    )


@pace.on_submit
async def _pace(visit: Visit) -> Done:
    form = visit.form
    request = pb.UpdateRedriveRequest(
        id=visit.query["id"],
        pace=pace_of(form if form.edited("rate") else form.changed(rate=None)),
        clear_max_rate=form.edited("rate") and "rate" not in form,
        reason=form["reason"],
    )
    task = (await visit.recovery.UpdateRedrive(request)).task
    return _done(task, f"The pace is now: {pace_text(task)}.")


def rate_box(values: Fields, **attributes: str) -> Node:
    label = "At most this many letters a second"
    return forms.box(
        "rate", label, values["rate"], "", "No limit", data_words="--rate {}", **attributes
    )


def pace_of(form: Fields) -> pb.Pace:
    try:
        rate = float(form["rate"]) if "rate" in form else None
    except ValueError:
        raise InvalidArgument(
            "rate", f"is {quoted(form['rate'])}; give a number such as 1500 or 0.5"
        ) from None
    return pb.Pace(
        max_rate=rate,
        batch_size=form.number("batch_size"),
        batch_pause=span_of(form, "batch_pause"),
    )


def _confirm(
    visit: Visit, task: pb.RedriveTask, action: Action, verb: str, effect: str, fields: Node = None
) -> Page:
    require(action in task.allowed_actions, action)
    words = ["pace" if action is Action.UPDATE else action, task.id]
    title = f"{verb} this redrive"
    return Page(
        title,
        lambda: [
            heading(f"{title}?", below=effect),
            task_list([task]),
            forms.confirmation(
                visit,
                title,
                link("redrive", id=task.id),
                fields,
                words=words,
                danger=action is Action.CANCEL,
                # Stopping harm must not wait for typing.
                needs_reason=action is not Action.PAUSE,
            ),
        ],
    )


def _done(task: pb.RedriveTask, text: str, *, in_full: bool = True) -> Done:
    return Done(text, "redrive", {"id": task.id}, in_full)

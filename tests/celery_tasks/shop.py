"""A Celery app as a shop would write it. Its tasks fail until a file says that they are mended."""

import json
import os
import signal
import sys
import time
import uuid
from pathlib import Path

from celery import Celery, Task
from celery.backends.filesystem import FilesystemBackend
from celery.exceptions import Ignore, Reject
from celery.worker.request import Request
from kombu import Exchange, Queue

from redrive.client.integrations import celery as redrive_celery


class CardDeclined(Exception):
    """Like many a library's error, it does not survive pickling."""

    def __init__(self, card, *, code):
        super().__init__(f"declined with {code}")


def _store_whole(backend, key, value):
    """Celery's own lets a retry and its next run write one file at once, which garbles it."""
    path = Path(os.fsdecode(backend._filename(key)))
    draft = path.with_name(f"draft-{uuid.uuid4()}")
    draft.write_bytes(value.encode() if isinstance(value, str) else value)
    draft.replace(path)


FilesystemBackend.set = _store_whole


def make_app(folder, prefix, settings):
    folder = Path(folder)
    app = Celery("shop", set_as_current=False)
    topics = Exchange(f"{prefix}topics", "topic")
    app.conf.update(
        task_queues=[
            Queue(f"{prefix}work", Exchange(f"{prefix}work"), f"{prefix}work"),
            Queue(f"{prefix}mail", topics, "mail.#", queue_arguments={"x-max-priority": 9}),
        ],
        task_default_queue=f"{prefix}work",
        control_exchange=f"{prefix}control",
        accept_content=["json", "pickle"],
        worker_lost_wait=0.1,
        result_chord_retry_interval=0.05,
        **settings,
    )

    def note(event, **fields):
        with (folder / "runs").open("a") as runs:
            runs.write(json.dumps({"event": event, **fields}) + "\n")

    def broken(task):
        """Notes this run."""
        request = task.request
        is_broken = not (folder / f"{task.name}.mended").exists()
        note(
            "failed" if is_broken else "passed",
            task=task.name,
            id=request.id,
            args=repr(list(request.args)),
            kwargs=repr(request.kwargs),
            retries=request.retries,
            priority=request.delivery_info["priority"],
            headers=request.headers,
        )
        return is_broken

    def task(function=None, **options):
        if function is None:
            return lambda function: task(function, **options)
        return app.task(function, name=function.__name__, bind=True, shared=False, **options)

    @task
    def plain(self, *args, **kwargs):
        if broken(self):
            for each in args:
                if isinstance(each, list):
                    each.clear()
            raise ValueError("no such customer")
        return args[0] if args else None

    redrive_celery.install(app, spool=f"{prefix}spool")

    @task(autoretry_for=(ConnectionError,), max_retries=2, default_retry_delay=0)
    def autoretried(self, *args, **kwargs):
        if broken(self):
            raise ConnectionError("the warehouse is away")

    @task(max_retries=1)
    def retried(self, *args, queue=None):
        try:
            if broken(self):
                raise TimeoutError("the bank is slow")
        except TimeoutError:
            self.retry(countdown=0, queue=queue)

    @task(max_retries=0)
    def polls(self, *args):
        if broken(self):
            self.retry(countdown=0)

    @task(max_retries=0)
    def gives_up(self, *args):
        try:
            self.retry()
        except self.MaxRetriesExceededError as error:
            raise LookupError("it never came") from error

    @task(max_retries=1)
    def passes_second_time(self):
        broken(self)
        if not self.request.retries:
            self.retry(countdown=0)

    @task
    def declined(self, *args):
        if broken(self):
            raise CardDeclined("4242", code="do_not_honor")

    @task
    def sleeps(self, *args):
        if broken(self):
            time.sleep(60)

    @task
    def killed(self):
        if broken(self):
            os.kill(os.getpid(), signal.SIGKILL)

    @task
    def exits(self):
        if broken(self):
            sys.exit(3)

    @task
    def rejects(self, requeue=False):
        if broken(self):
            raise Reject("out of stock", requeue=requeue)

    @task
    def ignores(self):
        if broken(self):
            raise KeyError("sku")
        raise Ignore

    @task
    def replaces(self):
        if broken(self):
            raise KeyError("sku")
        return self.replace(fine.s())

    @task
    def fine(self, *args):
        note("passed", task=self.name, id=self.request.id, args=repr(list(args)))
        return args[0] if args else None

    @task(redrive=False)
    def private(self):
        if broken(self):
            raise ValueError("nobody's business")

    @task(acks_late=True, reject_on_worker_lost=True)
    def requeued(self, how):
        """Fails once, in a way that has the broker deliver it again."""
        broken(self)
        if not self.request.delivery_info["redelivered"]:
            if how == "killed":
                os.kill(os.getpid(), signal.SIGKILL)
            raise Reject("later", requeue=True)

    @task(acks_late=True)
    def late(self, *args):
        if broken(self):
            raise ValueError("late and wrong")

    class OwnRequest(Request):
        def on_failure(self, exc_info, send_failed_event=True, return_ok=False):
            note("own request")
            super().on_failure(exc_info, send_failed_event=send_failed_event, return_ok=return_ok)

    class OwnBase(Task):
        Request = OwnRequest

        def on_failure(self, *args):
            note("own base")

    @task(base=OwnBase)
    def customized(self):
        if broken(self):
            raise LookupError("no price")

    class BrokenBase(Task):
        def on_failure(self, *args):
            raise OSError("the pager is down")

    @task(base=BrokenBase)
    def has_broken_hook(self):
        if broken(self):
            raise LookupError("no price")

    return app


if described := os.environ.get("SHOP"):
    app = make_app(**json.loads(described))

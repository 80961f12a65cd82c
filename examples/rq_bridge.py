"""A bridge to RQ: reports failed jobs, requeues redriven ones, and confirms those that succeed.

    python examples/rq_bridge.py mail --redis redis://127.0.0.1:6379/0

RQ's queue and Redrive's have the same name. Run one of these for each queue. A job stays in Redis,
and its letter only points at it, so nothing here unpickles a job or can change what it runs.
"""

import argparse
import re
import time
from typing import Any, cast

import redis
from rq import Queue, Worker
from rq.exceptions import NoSuchJobError
from rq.job import Job, JobStatus

from redrive.client import (
    Client,
    DeadlineExceededError,
    Delivery,
    Letter,
    UnavailableError,
    settlements,
)
from redrive.v1.common_pb2 import Error
from redrive.v1.work_pb2 import REPORT_OUTCOME_REFUSED, Observation, Settlement

FAILED = (JobStatus.FAILED, JobStatus.STOPPED)
# RQ forgets a success after 500 s, or at once. This program may be away for longer.
KEEP_SUCCESS_FOR = 7 * 24 * 3600
GONE = Error(type="JobGone", message="the job has expired, or was cancelled or deleted in RQ")


class KeepBytes:
    """In place of RQ's serializer, which would unpickle each job's `meta` and result."""

    @staticmethod
    def loads(data: bytes) -> Any:
        return data

    dumps = loads


class RqBridge:
    def __init__(self, client: Client, connection: redis.Redis, name: str) -> None:
        self.client, self.redis, self.name = client, connection, name
        self.queue = Queue(name, connection=connection, serializer=KeepBytes)
        self.failed = self.queue.failed_job_registry
        # The letter of each job that is being tried again. It outlives this process.
        self.sent = f"redrive:rq:sent:{name}"

    def step(self, wait: float = 0) -> None:
        self.report_failures()
        self.confirm_successes()
        for delivery in self.client.claim(self.name, max_deliveries=100, wait=wait):
            self.client.settle(self.requeue(delivery))
        # With no `consumed_through`, this only tells a task's progress why its letters wait.
        waiting = self.queue.count
        nobody = waiting > 0 and Worker.count(queue=self.queue) == 0
        seen = Observation(destination=self.name, unattended=nobody, backlog=waiting)
        self.client.observe_broker(self.name, [seen], needs_confirmation=True)

    def report_failures(self) -> None:
        for job_id in self.failed.get_job_ids(0, 999):
            if job := self.fetch(job_id):
                [result] = self.client.report(self.name, self.letter_for(job))
                if result.outcome == REPORT_OUTCOME_REFUSED:
                    print(f"Job {job_id!r} stays in RQ: {result.refusal}")
                    continue
            # Only now, and together: a crash before this repeats the Report, which adds nothing.
            with self.redis.pipeline() as both:
                both.zrem(self.failed.key, job_id)
                if job:
                    both.hdel(self.sent, job_id)
                both.execute()

    def letter_for(self, job: Job) -> Letter:
        result = job.latest_result()
        function = re.match(r"[\w.]{1,200}(?=\()", job.description or "", re.ASCII)
        return Letter(
            job.description or "",
            error_in(result.exc_string or result.type.name) if result else "RQ kept no error",
            name=function[0] if function else "",
            envelope=job.id.encode(),
            idempotency_key=f"rq:{job.id}:{result.id if result else job.ended_at}",
            failed_at=job.ended_at,
            id=cast(bytes, self.redis.hget(self.sent, job.id) or b"").decode(),
        )

    def requeue(self, delivery: Delivery) -> Settlement:
        job = self.fetch(delivery.envelope.decode())
        if job is None:
            return settlements.failure(delivery, GONE, non_retryable=True)
        if delivery.text != (job.description or ""):
            why = "RQ would run the job's own arguments, not the edited ones; undo the edit"
            return settlements.failure(delivery, ValueError(why), non_retryable=True)
        self.redis.hset(self.sent, job.id, delivery.id)
        # In any other state it has been requeued already: by hand, or just before a crash.
        if job.get_status(refresh=False) in FAILED:
            if job.result_ttl != -1:
                job.result_ttl = max(job.result_ttl or 0, KEEP_SUCCESS_FOR)
            self.queue.enqueue_job(job)
        # Never `done`: the job has not run. With a destination, the clock cannot pass it either.
        return settlements.forwarded(delivery, destination=self.name)

    def confirm_successes(self) -> None:
        for job_id, letter_id in self.redis.hscan_iter(self.sent):
            job = self.fetch(job_id.decode())
            if job is None:
                self.client.report(self.name, Letter("", GONE, id=letter_id.decode()))
            elif job.get_status(refresh=False) == JobStatus.FINISHED:
                self.client.confirm(self.name, letter_id.decode())
            else:
                continue
            self.redis.hdel(self.sent, job_id)

    def fetch(self, job_id: str) -> Job | None:
        try:
            job = Job.fetch(job_id, connection=self.redis, serializer=KeepBytes)
        except NoSuchJobError:
            return None
        runnable = job.origin == self.name and job.get_status(refresh=False) != JobStatus.CANCELED
        return job if runnable else None


def error_in(trace: str) -> Error:
    """The last exception is the first line without an indent after the last heading."""
    _, heading, frames = trace.rpartition("Traceback (most recent call last):\n")
    if heading and (raised := re.search(r"^([\w.<>]+)(?:: |$)(.*)", frames, re.M | re.S)):
        return Error(type=raised[1], message=raised[2].strip(), trace=trace)
    return Error(message=trace)


def main() -> None:
    parser = argparse.ArgumentParser(description="Bridge an RQ queue's failed jobs to Redrive.")
    parser.add_argument("queue")
    parser.add_argument("--redis", default="redis://127.0.0.1:6379/0", metavar="URL")
    parser.add_argument("--once", action="store_true", help="make one round and stop")
    arguments = parser.parse_args()
    with Client() as client, redis.Redis.from_url(arguments.redis) as connection:
        bridge = RqBridge(client, connection, arguments.queue)
        if arguments.once:
            return bridge.step()
        while True:
            try:
                bridge.step(wait=1)
            except (UnavailableError, DeadlineExceededError, redis.ConnectionError) as error:
                print(f"{type(error).__name__}; the jobs will keep.")
                time.sleep(1)


if __name__ == "__main__":
    main()

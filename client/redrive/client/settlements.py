"""The four ways a delivery can end, for `Client.settle`."""

from redrive.client.values.delivery import Delivery
from redrive.client.values.error_text import describe
from redrive.client.values.fields import Span, duration
from redrive.v1.common_pb2 import Error
from redrive.v1.work_pb2 import Settlement


def done(delivery: Delivery) -> Settlement:
    """The work is handled."""
    return Settlement(receipt=delivery.receipt, done=Settlement.Done())


def failure(
    delivery: Delivery,
    error: BaseException | Error | str,
    *,
    non_retryable: bool = False,
    retry_after: Span | None = None,
) -> Settlement:
    """The attempt failed. On a stream this voids the later events of the claim."""
    return Settlement(
        receipt=delivery.receipt,
        failure=Settlement.Failure(
            error=describe(error),
            non_retryable=non_retryable,
            retry_after=duration(retry_after, "retry_after"),
        ),
    )


def release(delivery: Delivery, *, isolate: bool = False) -> Settlement:
    """Gives the work and its attempt back. With `isolate` it is delivered alone from now on."""
    return Settlement(receipt=delivery.receipt, release=Settlement.Release(isolate=isolate))


def forwarded(
    delivery: Delivery, *, watch_for: Span | None = None, destination: str = ""
) -> Settlement:
    """A broker has confirmed that it holds the message.

    With a `destination`, the watch starts and ends only on evidence from `Client.observe_broker`.
    """
    return Settlement(
        receipt=delivery.receipt,
        forwarded=Settlement.Forwarded(
            watch_for=duration(watch_for, "watch_for"), destination=destination
        ),
    )

"""Signs a delivery, posts it, and says what the answer means."""

import base64
import os
import re
import ssl
import string
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from http.client import responses as status_phrases
from typing import Self
from urllib.parse import quote

import standardwebhooks
import urllib3

from redrive.client.errors import InvalidArgumentError, NonRetryableError, RetryableError
from redrive.client.values.delivery import Delivery
from redrive.client.values.fields import Names, Span, name_list, positive_seconds
from redrive.client.webhooks.endpoint import Endpoint

_HEADER_NAME = re.compile(r"[!#$%&'*+.^_`|~0-9a-z-]+")
# These route, frame or sign the request, so neither settings nor items may supply them.
_RESERVED_HEADER = re.compile(
    r"host|content-length|transfer-encoding|connection|upgrade|expect|te|trailer"
    r"|idempotency-key|webhook-.*|redrive-.*"
)
_HEADER_SAFE = string.punctuation + " "
_LONGEST_RETRY_AFTER = 86_400
_RETRY_AFTER = urllib3.Retry()
# Newer versions of urllib3 would stop at 6 hours, and older ones do not take this as an argument.
_RETRY_AFTER.retry_after_max = _LONGEST_RETRY_AFTER


class WebhookError(RetryableError):
    """The receiver may do better later. `status` is None when no answer came."""

    # A receiver must not be able to use up the attempts in a moment.
    keep_backoff = True

    def __init__(
        self, message: str, *, status: int | None = None, retry_after: Span | None = None
    ) -> None:
        super().__init__(message, retry_after=retry_after)
        self.status = status


class NonRetryableWebhookError(NonRetryableError):
    """The receiver refused the request, or redirected it."""

    def __init__(self, message: str, *, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class Webhook:
    """The handler that `webhook` returns. Threads may share one."""

    def __init__(
        self,
        endpoint: Endpoint,
        signers: list[standardwebhooks.Webhook],
        headers: dict[str, str],
        forwarded: frozenset[str],
    ) -> None:
        self._endpoint = endpoint
        self._signers = signers
        self._headers = headers
        self._forwarded = forwarded

    def __call__(self, delivery: Delivery) -> None:
        try:
            response = self._endpoint.post(delivery.payload, self._headers_for(delivery))
        except urllib3.exceptions.HTTPError as error:
            problem = _network_problem(error)
        else:
            return _judge(response)
        # Raised out here so that the stored trace leaves out urllib3's text, which names the host.
        raise WebhookError(problem)

    def close(self) -> None:
        """Closes the idle connections."""
        self._endpoint.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _headers_for(self, delivery: Delivery) -> dict[str, str]:
        now = datetime.now(UTC)
        headers = {"content-type": "application/json", "user-agent": "redrive"}
        for name, value in delivery.headers.items():
            if name.lower() in self._forwarded:
                headers[name.lower()] = _header_text(value)
        headers |= self._headers
        headers["webhook-id"] = headers["idempotency-key"] = delivery.id
        headers["webhook-timestamp"] = str(int(now.timestamp()))
        if self._signers:
            headers["webhook-signature"] = " ".join(
                signer.sign(delivery.id, now, delivery.payload) for signer in self._signers
            )
        headers["redrive-attempt"] = str(delivery.attempt)
        if delivery.name:
            headers["redrive-name"] = _header_text(delivery.name)
        if delivery.stream:
            headers["redrive-stream"] = _header_text(delivery.stream)
            headers["redrive-position"] = str(delivery.position)
        return headers


def webhook(
    url: str,
    *,
    secret: Names | None = None,
    headers: Mapping[str, str] | None = None,
    forward_headers: Names = ("content-type", "traceparent", "tracestate"),
    timeout: Span = 15,
    ca_file: str | os.PathLike[str] | None = None,
) -> Webhook:
    """Makes a handler that POSTs each delivery's payload to `url`.

    Args:
        secret: A Standard Webhooks secret ("whsec_..."), or several while rotating.
        headers: Sent with every request. They outrank forwarded ones.
        forward_headers: The names of the delivery's own headers to pass on.
        timeout: The answer is due this long after the start, however slowly it arrives.
        ca_file: Certificates to trust in place of the system's.
    """
    fixed = {_header_name(name, "headers"): value for name, value in (headers or {}).items()}
    if not all(value.isascii() and value.isprintable() for value in fixed.values()):
        raise InvalidArgumentError("header values must be printable ASCII", field="headers")
    forwarded = name_list(forward_headers, "forward_headers")
    return Webhook(
        Endpoint(
            url, positive_seconds(timeout, "timeout"), os.fspath(ca_file) if ca_file else None
        ),
        [] if secret is None else _signers(secret),
        fixed,
        frozenset(_header_name(name, "forward_headers") for name in forwarded),
    )


def _signers(secrets: Names) -> list[standardwebhooks.Webhook]:
    return [standardwebhooks.Webhook(_key(each)) for each in name_list(secrets, "secret") or [""]]


def _key(secret: str) -> bytes:
    """The library drops whatever is not base64, and would sign with a key that nobody has."""
    text = "".join(secret.split()).removeprefix("whsec_").rstrip("=")
    if text.startswith(("whsk_", "whpk_")):
        problem = "secret is an asymmetric key; only shared secrets (whsec_...) are supported"
        raise InvalidArgumentError(problem, field="secret")
    with suppress(ValueError):
        if key := base64.b64decode(text + "=" * (-len(text) % 4), validate=True):
            return key
    raise InvalidArgumentError("secret must be base64, as in whsec_...", field="secret")


def _header_name(name: str, field: str) -> str:
    name = name.lower()
    if not _HEADER_NAME.fullmatch(name):
        raise InvalidArgumentError(f"{field} holds an invalid header name", field=field)
    if _RESERVED_HEADER.fullmatch(name):
        raise InvalidArgumentError(f"the {name} header is set by the webhook itself", field=field)
    return name


def _header_text(text: str) -> str:
    """Percent-encodes line breaks and whatever else is not printable ASCII."""
    return quote(text, safe=_HEADER_SAFE)


def _judge(response: urllib3.BaseHTTPResponse) -> None:
    status = response.status
    if 200 <= status < 300:
        return
    # Nothing the receiver wrote is kept: error pages echo URLs and payloads.
    message = f"the receiver answered HTTP {status} {status_phrases.get(status, '')}".rstrip()
    if 300 <= status < 400:
        raise NonRetryableWebhookError(f"{message}; redirects are not followed", status=status)
    retry_after = _retry_after(response)
    # A 413 says that it is temporary by giving a Retry-After.
    temporary = status in (408, 421, 425, 429) or (status == 413 and retry_after is not None)
    if 400 <= status < 500 and not temporary:
        raise NonRetryableWebhookError(message, status=status)
    raise WebhookError(message, status=status, retry_after=retry_after)


def _retry_after(response: urllib3.BaseHTTPResponse) -> timedelta | None:
    with suppress(urllib3.exceptions.InvalidHeader, KeyError, ValueError, OverflowError):
        wait = _RETRY_AFTER.parse_retry_after(response.headers["retry-after"])
        return timedelta(seconds=min(wait, _LONGEST_RETRY_AFTER))
    return None


def _network_problem(error: urllib3.exceptions.HTTPError) -> str:
    cause = error.__cause__ or error.__context__ or error
    if isinstance(cause, TimeoutError):
        return "the receiver did not answer in time"
    if isinstance(cause, ssl.SSLError):
        return f"TLS with the receiver failed: {cause.reason}"
    detail = cause.strerror if isinstance(cause, OSError) else None
    return f"the request did not get through: {detail or type(cause).__name__}"

"""Makes the SQS client, and tells an outage from the refusal of one request."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError, NoRegionError

from redrive.client.bridges.broker import BrokerOutage, BrokerRefusal, Undeliverable

if TYPE_CHECKING:
    from types_boto3_sqs import SQSClient

_REGION = re.compile(
    r"https://(?:[\w-]+\.)?sqs(?:-fips)?\.([a-z0-9-]+)\.(?:vpce\.)?(?:amazonaws|api)\."
)
_BUSY = re.compile(r"Throttl|OverLimit|Timeout|Internal|Unavailable")
_BAD_CREDENTIALS = re.compile(r"Expired|Token|Signature|Security|UnrecognizedClient|AccessKey|Skew")
_SQS_OPERATION = re.compile(r"Message|Queue")
_NO_REFRESH = "the AWS credentials could not be refreshed"
# The bridge backs off by itself, and says that it is doing so.
CONFIG = Config(connect_timeout=5, read_timeout=30, retries={"total_max_attempts": 1})


def region_in(queue_url: str) -> str | None:
    return named[1] if (named := _REGION.match(queue_url)) else None


def client_for(queue_url: str, endpoint_url: str | None = None) -> "SQSClient":
    """Credentials come from the usual AWS sources. Raises ValueError for bad settings."""
    try:
        return boto3.Session().client(
            "sqs", region_in(queue_url), endpoint_url=endpoint_url, config=CONFIG
        )
    except NoRegionError:
        raise ValueError("--from names no region; set AWS_DEFAULT_REGION") from None
    except BotoCoreError as error:
        raise ValueError(str(error)) from None
    except ValueError:
        raise ValueError("--endpoint-url is not a valid URL") from None


def is_aws(endpoint_url: str) -> bool:
    return region_in(endpoint_url) is not None


@contextmanager
def connected(client: "SQSClient", queue_url: str) -> Iterator[None]:
    with outages():
        client.get_queue_attributes(QueueUrl=queue_url, AttributeNames=["QueueArn"])
        yield


@contextmanager
def outages() -> Iterator[None]:
    """Only codes are passed on: the text of a signature error quotes the session token."""
    try:
        yield
    except ClientError as error:
        outage = BrokerOutage if _is_busy(error) else BrokerRefusal
        answer = f"answered {error.operation_name} with {_code(error)}"
        if _is_about_credentials(error):
            raise outage(f"{_NO_REFRESH}: AWS {answer}") from error
        raise outage(f"SQS {answer}") from error
    except RuntimeError as error:
        # botocore has no class of its own for this.
        if "credentials" not in str(error).lower():
            raise
        raise BrokerOutage(f"{_NO_REFRESH}: the new ones have expired too") from error
    except NoCredentialsError as error:
        raise BrokerRefusal("no AWS credentials were found") from error
    except BotoCoreError as error:
        raise BrokerOutage(f"SQS is out of reach: {type(error).__name__}") from error


@contextmanager
def refusals() -> Iterator[None]:
    """Raises Undeliverable when the fault is with the message or its queue."""
    try:
        yield
    except ClientError as error:
        if _is_busy(error) or _is_about_credentials(error) or _BAD_CREDENTIALS.search(_code(error)):
            raise
        raise Undeliverable(_code(error), error.response["Error"].get("Message", "")) from None


def is_busy(code: str) -> bool:
    return bool(_BUSY.search(code))


def _is_busy(error: ClientError) -> bool:
    status = error.response["ResponseMetadata"]["HTTPStatusCode"]
    # A bare status for a code means that the answer came from a proxy.
    return status >= 500 or status == 429 or is_busy(_code(error)) or _code(error).isdigit()


def _is_about_credentials(error: ClientError) -> bool:
    """botocore refreshes them in the middle of a call, and lets STS's or SSO's error through."""
    return not _SQS_OPERATION.search(error.operation_name)


def _code(error: ClientError) -> str:
    return error.response["Error"].get("Code") or "UnknownError"

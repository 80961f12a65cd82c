"""What both directions know about SQS messages."""

import base64
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from types_boto3_sqs.type_defs import MessageAttributeValueTypeDef

    Attributes = dict[str, MessageAttributeValueTypeDef]


def queue_name(url_or_arn: str) -> str:
    return url_or_arn.replace(":", "/").rpartition("/")[2]


def require_url(flag: str, url: str) -> None:
    if not (url.startswith(("http://", "https://")) and queue_name(url)):
        raise ValueError(f"{flag} must be a queue's URL, not its name or ARN")


def is_fifo(url: str) -> bool:
    return url.endswith(".fifo")


def pack_attributes(attributes: Mapping[str, Mapping[str, Any]]) -> dict[str, list[str]]:
    """Each as its type and its value, with a binary value in base64."""
    return {
        name: [
            value["DataType"],
            base64.b64encode(value["BinaryValue"]).decode()
            if value["DataType"].startswith("Binary")
            else value["StringValue"],
        ]
        for name, value in attributes.items()
    }


def unpack_attributes(packed: Mapping[str, list[str]]) -> "Attributes":
    return {
        name: {"DataType": type, "BinaryValue": base64.b64decode(value)}
        if type.startswith("Binary")
        else {"DataType": type, "StringValue": value}
        for name, (type, value) in packed.items()
    }

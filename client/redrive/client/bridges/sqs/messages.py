"""What both directions know about SQS messages."""

import base64
import threading
from collections import OrderedDict
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from types_boto3_sqs.type_defs import MessageAttributeValueTypeDef

    Attributes = dict[str, MessageAttributeValueTypeDef]

_REMEMBERED = 100_000


def queue_name(url_or_arn: str) -> str:
    return url_or_arn.replace(":", "/").rpartition("/")[2]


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


class OmittedStamps:
    """The stamps of messages that had no room for one, by the id that SQS gave each.

    A message keeps that id when SQS moves it to a dead-letter queue.
    """

    def __init__(self) -> None:
        self._stamps: OrderedDict[str, str] = OrderedDict()
        self._lock = threading.Lock()

    def remember(self, message_id: str, stamp: str) -> None:
        with self._lock:
            self._stamps[message_id] = stamp
            if len(self._stamps) > _REMEMBERED:
                self._stamps.popitem(last=False)

    def stamp_of(self, message_id: str) -> str:
        with self._lock:
            return self._stamps.get(message_id, "")

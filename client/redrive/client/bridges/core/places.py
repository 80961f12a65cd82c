"""A forwarded letter's `destination`: its place in the broker, and what can prove that it passed.

Redrive keeps this text, so a restarted bridge knows both.
"""

from redrive.client.bridges.broker import Sent

_NEEDS_CONFIRMATION = " (to be confirmed)"


def destination_of(sent: Sent) -> str:
    return sent.place + _NEEDS_CONFIRMATION * sent.needs_confirmation


def place_in(destination: str) -> str:
    return destination.removesuffix(_NEEDS_CONFIRMATION)


def needs_confirmation(destination: str) -> bool:
    return destination.endswith(_NEEDS_CONFIRMATION)

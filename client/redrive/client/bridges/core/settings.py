"""What a bridge is told, beside its broker."""

from dataclasses import dataclass
from datetime import timedelta

from redrive.client.values.fields import Kind

BASE_WATCH = timedelta(seconds=60)
"""How long to watch a message, on top of any retries that the broker reports."""
LONGEST_WATCH = timedelta(days=14)


@dataclass(frozen=True, kw_only=True)
class Settings:
    queue: str
    """The Redrive queue."""
    to: str | None = None
    """Where every letter goes."""
    to_original: bool = True
    """Without `to`, each letter goes to the queue where it failed. If not, it goes nowhere."""
    kind: Kind | None = None
    """The kind of its letters. By default a new one is a message, and a return is of any kind."""
    watch_for: timedelta | None = None
    """How long a return counts against its redrive. By default the broker says."""
    trust_watch: bool = False
    """Run each watch by the clock from the send, with no evidence."""
    lease: float = 30
    """Seconds for which claimed letters stay held if the bridge dies."""
    poll: float = 2
    """Seconds that each wait for work lasts, and so how soon a stop is noticed."""

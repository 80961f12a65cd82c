"""What a running bridge tells of itself: its health, and counts for Prometheus."""

from prometheus_client import Counter

from redrive.client.bridges.core.health import Health


class Status(Health):
    def __init__(self, sources: list[str]) -> None:
        super().__init__("bridge", [*(f"take {each}" for each in sources), "send"])
        self.received = Counter(
            "redrive_bridge_received",
            "Messages taken from the broker, by what became of them.",
            ["source", "outcome"],
            registry=self.registry,
        )
        self.sent = Counter(
            "redrive_bridge_sent",
            "Letters that the bridge tried to send, by what became of them.",
            ["outcome"],
            registry=self.registry,
        )
        # An alert on an increase would miss the first in a series that starts at one.
        for source in sources:
            self.received.labels(source, "refused")
        self.sent.labels("failed")

    def took_from(self, source: str) -> None:
        self.worked(f"take {source}")

    def could_send(self) -> None:
        self.worked("send")

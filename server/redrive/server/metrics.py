"""What a server counts."""

from prometheus_client import CollectorRegistry, Counter, Histogram


class Metrics:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        self.refusals = Counter(
            "redrive_refusals",
            "Calls refused for want of a valid token or of rights.",
            ["method", "reason"],
            registry=self.registry,
        )
        self.rpc_seconds = Histogram(
            "redrive_rpc_duration_seconds",
            "How long calls took. Claim includes its wait, and a stream its whole life.",
            ["method", "code"],
            buckets=(0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60),
            registry=self.registry,
        )

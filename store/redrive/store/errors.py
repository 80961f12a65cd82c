"""What the store can refuse. Messages are safe to show: they hold no SQL, payload or secret."""


class StoreError(Exception):
    """`reason` and `metadata` are for programs; the message is for people."""

    def __init__(self, reason: str, message: str, **metadata: str) -> None:
        super().__init__(message)
        self.reason = reason
        self.metadata = metadata


class InvalidArgument(StoreError):
    def __init__(self, field: str, problem: str) -> None:
        super().__init__("INVALID_FIELD", f"{field}: {problem}", field=field)
        self.field = field
        self.problem = problem


class NotFound(StoreError):
    """What the caller may not touch looks missing too."""

    def __init__(self, what: str, name: str) -> None:
        reason = f"{what.upper().replace(' ', '_')}_NOT_FOUND"
        super().__init__(reason, f"{what} {quoted(name)} was not found")


class AlreadyExists(StoreError):
    pass


class FailedPrecondition(StoreError):
    pass


class DatabaseUnavailable(StoreError):
    """The database is away, full or too busy. A commit in progress may or may not have landed."""


class RowLocked(DatabaseUnavailable):
    def __init__(self) -> None:
        super().__init__(
            "DATABASE_LOCKED",
            "another database transaction holds a lock that this call needs; try again, and if it"
            " goes on, look for a transaction that was left open",
        )


class DatabaseFault(StoreError):
    """The database rejected a statement, and the transaction was rolled back."""


class Contention(Exception):
    """A rival transaction got in the way; running the operation again will settle it."""


class NeedsSearchThread(Exception):
    """The job would keep its thread for long, and must start over on one that is meant for that."""


def quoted(text: str) -> str:
    """A caller's text for a message: escaped, and short enough for a gRPC trailer."""
    return repr(text if len(text) <= 80 else text[:80] + "...")

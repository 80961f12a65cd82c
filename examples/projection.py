"""A projection: keeps account balances in SQLite from one source of events per account.

    python examples/projection.py balances.db

Give it an account and an event:

    client.streams.subscribe("balance-ann", source="ann", queue="balances")
    client.append("ann", '{"cents": 500}')

A malformed event blocks that account's stream and no other.
"""

import argparse
import sqlite3
from contextlib import closing
from functools import partial

from redrive.client import Client, Delivery, NonRetryableError, Worker

SCHEMA = """
CREATE TABLE IF NOT EXISTS balances (
    account TEXT PRIMARY KEY, cents INTEGER NOT NULL, position INTEGER NOT NULL
)
"""

# Delivery is at least once. Storing the position with the balance makes a repeat do nothing.
APPLY = """
INSERT INTO balances VALUES (:account, :cents, :position)
ON CONFLICT (account) DO UPDATE SET cents = cents + :cents, position = :position
WHERE position < :position
"""


def project(path: str, events: list[Delivery]) -> None:
    """Applies some of one account's events, in order, in one transaction."""
    with closing(sqlite3.connect(path)) as database, database:
        for event in events:
            if event.parked:
                raise NonRetryableError("a skipped event cannot be applied out of order")
            account = event.stream.removeprefix("balance-")
            change = {"account": account, "cents": read_cents(event), "position": event.position}
            database.execute(APPLY, change)


def read_cents(event: Delivery) -> int:
    try:
        return int(event.json()["cents"])
    except (ValueError, TypeError, KeyError):
        raise NonRetryableError('expected an event like {"cents": 500}') from None


def main() -> None:
    parser = argparse.ArgumentParser(description="Keep account balances from their events.")
    parser.add_argument("database")
    parser.add_argument("--once", action="store_true", help="stop when nothing is due")
    arguments = parser.parse_args()
    with closing(sqlite3.connect(arguments.database)) as database:
        database.execute(SCHEMA)
    with Client() as client:
        worker = Worker(client, "balances", partial(project, arguments.database), batch_size=100)
        worker.run(until_idle=arguments.once)


if __name__ == "__main__":
    main()

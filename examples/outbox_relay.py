"""An outbox relay: moves rows from an application's own table to Redrive's sources.

    python examples/outbox_relay.py app.db

The application inserts a row in the same transaction as the change that it announces:

    INSERT INTO outbox (source, name, payload) VALUES ('ann', 'Paid', '{"cents": 500}')

A row is deleted only after Redrive holds it, and its id is the idempotency key, so a relay that
dies in between loses nothing and doubles nothing. Run one relay per table, to keep the order.
"""

import argparse
import sqlite3
import time
from collections import defaultdict
from contextlib import closing

from redrive.client import Client, DeadlineExceededError, Event, UnavailableError

# Without AUTOINCREMENT, SQLite reuses the ids of deleted rows, and new events would be dropped
# as repeats of old ones.
SCHEMA = """
CREATE TABLE IF NOT EXISTS outbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    source TEXT NOT NULL, name TEXT NOT NULL, payload BLOB NOT NULL
)
"""


def relay(database: sqlite3.Connection, client: Client) -> int:
    """Moves the oldest rows, and returns how many there were."""
    query = "SELECT id, source, name, payload FROM outbox ORDER BY id LIMIT 1000"
    rows = database.execute(query).fetchall()
    by_source = defaultdict(list)
    for id, source, name, payload in rows:
        by_source[source].append(Event(payload, name=name, idempotency_key=f"outbox-{id}"))
    for source, events in by_source.items():
        client.append(source, events)
    with database:
        database.executemany("DELETE FROM outbox WHERE id = ?", [row[:1] for row in rows])
    return len(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description="Relay an outbox table to Redrive.")
    parser.add_argument("database")
    parser.add_argument("--once", action="store_true", help="stop when the outbox is empty")
    arguments = parser.parse_args()
    with closing(sqlite3.connect(arguments.database)) as database, Client() as client:
        database.execute(SCHEMA)
        while True:
            try:
                if relay(database, client):
                    continue
                if arguments.once:
                    return
            except (UnavailableError, DeadlineExceededError) as error:
                print(f"Redrive is away ({error.code}); the rows will keep.")
            time.sleep(0.2)


if __name__ == "__main__":
    main()

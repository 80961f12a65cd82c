"""Work that commits with an application's own data. `redrive relay` moves it to Redrive."""

from redrive.client.integrations.sqlalchemy.outbox import Outbox

__all__ = ["Outbox"]

"""Run by Alembic, inside the transaction that `migrate.upgrade` opened."""

from alembic import context

from redrive.store.db.migrate import CONTEXT_OPTIONS

context.configure(connection=context.config.attributes["connection"], **CONTEXT_OPTIONS)
context.run_migrations()

"""What Alembic runs to migrate."""

from alembic import context

from prevalent.drift.tables import REVISION_TABLE

# Alembic loads this file under a name of its own; a plain import must do nothing.
if not __name__.startswith("prevalent."):
    context.configure(connection=context.config.attributes["connection"], version_table=REVISION_TABLE)
    context.run_migrations()

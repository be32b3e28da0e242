"""Bring a database up to the schema of this release."""

import threading

from sqlalchemy import Connection, inspect, text

from ridgeserve_store.errors import Unavailable

# Stated here so that opening a current store does not have to import Alembic.
HEAD = "0002"
MIGRATIONS = "ridgeserve_store.database:migrations"

# Alembic keeps the migration in progress in module globals.
_one_upgrade_at_a_time = threading.Lock()


def stored_revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    return connection.scalar(text("SELECT version_num FROM alembic_version"))


def upgrade(connection: Connection, to: str = HEAD) -> None:
    """Run the missing migrations inside the caller's transaction, so that they apply wholly or not at all."""
    from alembic import command
    from alembic.config import Config
    from alembic.script import ScriptDirectory

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", MIGRATIONS)
    with _one_upgrade_at_a_time:
        known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
        found = stored_revision(connection) or to
        if found not in known:
            raise Unavailable(
                "store_too_new",
                f"This store or backup was written by a newer release of ridgeserve, or by another program (schema "
                f"{found}; this release knows up to {HEAD}). Upgrade ridgeserve, or use another store.",
            )
        command.upgrade(config, to)

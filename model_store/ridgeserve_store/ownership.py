"""Blobs belong to one catalogue. To any other they would look unused, and be swept away."""

from sqlalchemy import Connection, select

from ridgeserve_store.blobs import OWNER, Blobs
from ridgeserve_store.database import Database
from ridgeserve_store.errors import Unavailable
from ridgeserve_store.tables import identity, versions


def catalog_id(connection: Connection) -> str:
    return connection.execute(select(identity.c.id)).scalar_one()


def claim_blobs(database: Database, blobs: Blobs, embedded: bool) -> None:
    """Refuse a database and blobs that do not go together, as when one of their two flags was left out."""
    with database.reading() as connection:
        own = catalog_id(connection)
        some_key = connection.scalar(select(versions.c.blob_key).limit(1))
    owner = blobs.owner()
    if owner == own:
        return
    if owner is not None:
        raise Unavailable(
            "store_mismatch",
            f"The files in {blobs.place} belong to another database than {database.place}. Give the --database "
            f"that goes with them, or another {'--home' if embedded else '--blobs'}. If their database is lost for "
            f"good, delete their file {OWNER}; those that this one does not use will then be deleted too.",
        )
    # An embedded store that has lost its files must still open, or its versions could not even be deleted.
    if some_key is not None and not embedded and some_key not in blobs.listing():
        raise Unavailable(
            "store_mismatch",
            f"The models of {database.place} are not in {blobs.place}. Give the --blobs that goes with this "
            "database. To move an embedded store, use `ridgeserve copy-store`.",
        )
    blobs.set_owner(own)

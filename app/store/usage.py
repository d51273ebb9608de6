"""How many bytes each owner stores, and their quota.

A transaction changes an owner's total as its last step, so that it holds that row briefly and cannot deadlock over it.
"""

from collections.abc import Collection, Mapping

from sqlalchemy import Connection, text

from app.errors import Problem
from app.store.db.schema import sizes

_IDS_AT_ONCE = 500
_ADD = text(
    "INSERT INTO fitline_owners (owner, bytes) VALUES (:owner, :bytes) "
    "ON CONFLICT (owner) DO UPDATE SET bytes = fitline_owners.bytes + excluded.bytes RETURNING bytes"
)
_INSERT_SIZE = sizes.insert()


def charge(connection: Connection, owner: str, stored: Mapping[str, int], quota: int | None) -> None:
    """Records the size of each new thing, by its id. Raises if that takes the owner past the quota."""
    connection.execute(_INSERT_SIZE, [{"id": key, "bytes": size} for key, size in stored.items()])
    added = sum(stored.values())
    total = connection.execute(_ADD, {"owner": owner, "bytes": added}).scalar_one()
    if quota is not None and total > quota:
        detail = (
            f"You store {total - added:,} bytes, and {added:,} more would pass the limit of {quota:,} "
            "(FITLINE_MAX_OWNER_BYTES). Nothing was changed. Delete models, data sets or jobs."
        )
        raise Problem("store_full", detail)


def refund(connection: Connection, owner: str, ids: Collection[str]) -> None:
    """Forgets the sizes of these things."""
    remaining, freed = list(ids), 0
    while some := remaining[:_IDS_AT_ONCE]:
        freed += sum(connection.scalars(sizes.delete().where(sizes.c.id.in_(some)).returning(sizes.c.bytes)))
        del remaining[:_IDS_AT_ONCE]
    connection.execute(_ADD, {"owner": owner, "bytes": -freed}).close()

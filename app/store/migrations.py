"""Creating the tables, or bringing those of an earlier release up to date.

All of it happens in one transaction under a lock, so a crash changes nothing and a second replica finds it done.
Models' records are not rewritten: each says its own format, and is upgraded as it is read.
"""

from collections.abc import Callable

from sqlalchemy import Connection, inspect, select

from app.store import schema


def stored_version(connection: Connection) -> int | None:
    """The format of the database's tables; None if it has none."""
    if not inspect(connection).has_table(schema.version.name):
        return None
    return int(connection.execute(select(schema.version.c.version)).scalar_one())


def migrate(connection: Connection, found: int | None) -> None:
    """From the format `found` to today's, in the open transaction."""
    if found is None:
        schema.metadata.create_all(connection)
        connection.execute(schema.version.insert(), {"version": schema.FORMAT_VERSION})
        return
    for version in range(found, schema.FORMAT_VERSION):
        _STEPS[version](connection)
    connection.execute(schema.version.update().values(version=schema.FORMAT_VERSION))


def _from_1(connection: Connection) -> None:
    # The default also suits what a replica of the earlier release writes before it is stopped.
    connection.exec_driver_sql("ALTER TABLE fitline_models ADD COLUMN record_format INTEGER NOT NULL DEFAULT 1")


def _from_2(connection: Connection) -> None:
    connection.exec_driver_sql("ALTER TABLE fitline_models ADD COLUMN job_id VARCHAR")
    connection.exec_driver_sql("ALTER TABLE fitline_aliases ADD COLUMN previous_model_id VARCHAR")
    schema.metadata.create_all(connection)


def _from_3(connection: Connection) -> None:
    """Only the models' records changed."""


_STEPS: dict[int, Callable[[Connection], None]] = {1: _from_1, 2: _from_2, 3: _from_3}

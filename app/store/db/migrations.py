"""Creating the tables, or bringing those of an earlier release up to date.

All of it happens in one transaction under a lock, so a crash changes nothing and a second replica finds it done.
Models' records are not rewritten: each says its own format, and is upgraded as it is read.
"""

from collections.abc import Callable

from pydantic_core import from_json
from sqlalchemy import Connection, inspect, literal, select

from app.store.db import schema
from app.version import FORMAT


def stored_version(connection: Connection) -> int | None:
    """The format of the database's tables; None if it has none."""
    if not inspect(connection).has_table(schema.version.name):
        return None
    return int(connection.execute(select(schema.version.c.version)).scalar_one())


def migrate(connection: Connection, found: int | None) -> None:
    """Brings the tables from the format `found` to today's, in the open transaction."""
    if found is None:
        schema.metadata.create_all(connection)
        connection.execute(schema.version.insert(), {"version": FORMAT})
        return
    for version in range(found, FORMAT):
        _STEPS[version](connection)
    connection.execute(schema.version.update().values(version=FORMAT))


def _from_1(connection: Connection) -> None:
    # The default also suits what a replica of the earlier release writes before it is stopped.
    connection.exec_driver_sql("ALTER TABLE fitline_models ADD COLUMN record_format INTEGER NOT NULL DEFAULT 1")


def _from_2(connection: Connection) -> None:
    connection.exec_driver_sql("ALTER TABLE fitline_models ADD COLUMN job_id VARCHAR")
    connection.exec_driver_sql("ALTER TABLE fitline_aliases ADD COLUMN previous_model_id VARCHAR")
    schema.metadata.create_all(connection)


def _from_3(connection: Connection) -> None:
    # Tables that an earlier step has just made have today's columns already.
    if "job_id" not in {column["name"] for column in inspect(connection).get_columns(schema.datasets.name)}:
        connection.exec_driver_sql("ALTER TABLE fitline_datasets ADD COLUMN job_id VARCHAR")
        connection.exec_driver_sql("ALTER TABLE fitline_jobs ADD COLUMN description VARCHAR")
        # The new name also makes a replica of the earlier release unready, and keeps it from taking jobs.
        connection.exec_driver_sql("ALTER TABLE fitline_jobs RENAME COLUMN free_at TO free_from")
    schema.metadata.create_all(connection)
    for index in schema.sibling_indexes:
        index.create(connection)
    _hold_datasets(connection)
    _count_bytes(connection)


def _hold_datasets(connection: Connection) -> None:
    inputs, datasets = schema.job_inputs, schema.datasets
    for job_id in connection.scalars(select(inputs.c.job_id).where(inputs.c.position == 0)).all():
        fields = connection.scalar(select(inputs.c.data).where(inputs.c.job_id == job_id, inputs.c.position == 0))
        dataset_id = from_json(fields or b"")["request"].get("dataset_id")
        needed = select(literal(job_id), datasets.c.id).where(datasets.c.id == dataset_id)
        connection.execute(schema.holds.insert().from_select(["job_id", "dataset_id"], needed))


def _count_bytes(connection: Connection) -> None:
    each = " UNION ALL ".join(
        f"SELECT id, owner, {own} + COALESCE((SELECT SUM(LENGTH(data)) FROM fitline_{pieces} WHERE {link} = id), 0) "
        f"AS bytes FROM fitline_{table}"
        for table, own, pieces, link in [
            ("models", "LENGTH(header) + LENGTH(record)", "chunks", "model_id"),
            ("datasets", "LENGTH(header) + LENGTH(record)", "cells", "dataset_id"),
            ("jobs", "COALESCE(LENGTH(result), 0)", "job_inputs", "job_id"),
        ]
    )
    connection.exec_driver_sql(f"INSERT INTO fitline_sizes (id, bytes) SELECT id, bytes FROM ({each}) AS things")
    connection.exec_driver_sql(
        f"INSERT INTO fitline_owners (owner, bytes) SELECT owner, SUM(bytes) FROM ({each}) AS things GROUP BY owner"
    )


_STEPS: dict[int, Callable[[Connection], None]] = {1: _from_1, 2: _from_2, 3: _from_3}

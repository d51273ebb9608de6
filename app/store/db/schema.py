"""The tables. A change here, or a new format of records, needs a new version and a migration."""

from typing import Any

from sqlalchemy import BigInteger, Column, Float, ForeignKey, Index, Integer, LargeBinary, MetaData, String, Table

metadata = MetaData()

version = Table("fitline_format", metadata, Column("version", Integer, primary_key=True, autoincrement=False))


def _record_columns() -> list[Column[Any]]:
    """The columns that models and data sets share. Times are microseconds since 1970-01-01 UTC."""
    return [
        Column("id", String, primary_key=True),
        Column("owner", String, nullable=False),
        Column("name", String),
        Column("created_at", BigInteger, nullable=False),
        Column("expires_at", BigInteger, index=True),
        Column("request_key", String),
        Column("header", LargeBinary, nullable=False),
        # After those that look-ups need, so that SQLite need not page through it to reach them.
        Column("record", LargeBinary, nullable=False),
    ]


datasets = Table(
    "fitline_datasets",
    metadata,
    *_record_columns(),
    Column("job_id", String),  # The job whose result holds its summary.
    Index("fitline_datasets_by_age", "owner", "created_at", "id"),
)
cells = Table(
    "fitline_cells",
    metadata,
    Column("dataset_id", ForeignKey(datasets.c.id, ondelete="CASCADE"), primary_key=True),
    Column("array_name", String, primary_key=True),
    Column("first_row", Integer, primary_key=True),
    Column("end_row", Integer, nullable=False),
    Column("data", LargeBinary, nullable=False),
)
models = Table(
    "fitline_models",
    metadata,
    *_record_columns(),
    Column("record_format", Integer, nullable=False, server_default="1"),
    Column("job_id", String),  # The job whose result holds its summary.
    Index("fitline_models_by_age", "owner", "created_at", "id"),
    Index("fitline_models_by_name", "owner", "name", "created_at", "id"),
)
# The models of one request share its answer and its job.
sibling_indexes = [
    Index(f"fitline_models_by_{own.name}", own, sqlite_where=own.is_not(None), postgresql_where=own.is_not(None))
    for own in (models.c.request_key, models.c.job_id)
]

chunks = Table(
    "fitline_chunks",
    metadata,
    Column("model_id", ForeignKey(models.c.id, ondelete="CASCADE"), primary_key=True),
    Column("first_row", Integer, primary_key=True),
    Column("data", LargeBinary, nullable=False),
)

# Which data set holds a model's rows.
uses = Table(
    "fitline_uses",
    metadata,
    Column("model_id", ForeignKey(models.c.id, ondelete="CASCADE"), primary_key=True),
    Column("dataset_id", ForeignKey(datasets.c.id), nullable=False, index=True),
)
aliases = Table(
    "fitline_aliases",
    metadata,
    Column("owner", String, primary_key=True),
    Column("alias", String, primary_key=True),
    Column("model_id", ForeignKey(models.c.id), nullable=False, index=True),
    Column("previous_model_id", String),
)
jobs = Table(
    "fitline_jobs",
    metadata,
    Column("id", String, primary_key=True),
    Column("owner", String, nullable=False),
    Column("kind", String, nullable=False),
    Column("description", String),
    Column("status", String, nullable=False, index=True),
    Column("progress", Float, nullable=False),
    Column("created_at", BigInteger, nullable=False),
    Column("expires_at", BigInteger, index=True),
    Column("request_key", String),
    Column("attempts", Integer, nullable=False),
    # Which worker has it, and from when another may take it, by the database's clock.
    Column("lease", String),
    Column("free_from", BigInteger, nullable=False),
    Column("error", LargeBinary),
    Column("result", LargeBinary),
    Index("fitline_jobs_by_age", "owner", "created_at", "id"),
)
# What a job was asked, until it ends: the request's fields first, then the pieces of any file.
job_inputs = Table(
    "fitline_job_inputs",
    metadata,
    Column("job_id", ForeignKey(jobs.c.id, ondelete="CASCADE"), primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("data", LargeBinary, nullable=False),
)
# Which data set an unfinished job needs.
holds = Table(
    "fitline_holds",
    metadata,
    Column("job_id", ForeignKey(jobs.c.id, ondelete="CASCADE"), primary_key=True),
    Column("dataset_id", ForeignKey(datasets.c.id), nullable=False, index=True),
)
# The bytes that each model, data set and job takes.
sizes = Table(
    "fitline_sizes",
    metadata,
    Column("id", String, primary_key=True),
    Column("bytes", BigInteger, nullable=False),
)
# Each owner's sum of those, and the number of their last turn to have a job begin.
owners = Table(
    "fitline_owners",
    metadata,
    Column("owner", String, primary_key=True),
    Column("bytes", BigInteger, nullable=False),
    Column("last_turn", BigInteger, nullable=False, server_default="0"),
)
# The first answer to each Idempotency-Key. It holds summaries, so it goes with the last thing that it stored.
answers = Table(
    "fitline_answers",
    metadata,
    Column("owner", String, primary_key=True),
    Column("request_key", String, primary_key=True),
    Column("fingerprint", String, nullable=False),
    Column("body", LargeBinary, nullable=False),
)

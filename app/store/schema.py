"""The tables. A change here, or a new format of records, needs a new version and a migration."""

from sqlalchemy import BigInteger, Column, ForeignKey, Index, Integer, LargeBinary, MetaData, String, Table

FORMAT_VERSION = 2

metadata = MetaData()

version = Table("fitline_format", metadata, Column("version", Integer, primary_key=True, autoincrement=False))

# Times are microseconds since 1970-01-01 UTC.
models = Table(
    "fitline_models",
    metadata,
    Column("id", String, primary_key=True),
    Column("owner", String, nullable=False),
    Column("name", String),
    Column("created_at", BigInteger, nullable=False),
    Column("expires_at", BigInteger, index=True),
    Column("request_key", String),
    Column("header", LargeBinary, nullable=False),
    # After those that look-ups need, so that SQLite need not page through it to reach them.
    Column("record", LargeBinary, nullable=False),
    Column("record_format", Integer, nullable=False, server_default="1"),
    Index("fitline_models_by_age", "owner", "created_at", "id"),
    Index("fitline_models_by_name", "owner", "name", "created_at", "id"),
)

chunks = Table(
    "fitline_chunks",
    metadata,
    Column("model_id", ForeignKey(models.c.id, ondelete="CASCADE"), primary_key=True),
    Column("first_row", Integer, primary_key=True),
    Column("data", LargeBinary, nullable=False),
)

aliases = Table(
    "fitline_aliases",
    metadata,
    Column("owner", String, primary_key=True),
    Column("alias", String, primary_key=True),
    Column("model_id", ForeignKey(models.c.id), nullable=False, index=True),
)

# The first answer to each Idempotency-Key. It holds a summary, so it goes when its model goes.
answers = Table(
    "fitline_answers",
    metadata,
    Column("owner", String, primary_key=True),
    Column("request_key", String, primary_key=True),
    Column("fingerprint", String, nullable=False),
    Column("body", LargeBinary, nullable=False),
)

"""The id, name and lifetime of a model or a data set."""

import secrets
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta


@dataclass(frozen=True)
class Identity:
    id: str | None  # None for a model that is not stored.
    name: str | None
    created_at: datetime
    expires_at: datetime | None


def new_identity(name: str | None, ttl_seconds: int | None, *, prefix: str = "m", is_stored: bool = True) -> Identity:
    now = datetime.now(UTC)
    expiry = now + timedelta(seconds=ttl_seconds) if ttl_seconds else None
    return Identity(f"{prefix}_{secrets.token_hex(16)}" if is_stored else None, name, now, expiry)

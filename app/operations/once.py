"""Storing something once for each Idempotency-Key."""

import hashlib
from collections.abc import Callable

from pydantic import BaseModel

from app.errors import invalid_field
from app.operations.context import Context
from app.operations.results import Answer
from app.store.answers import Attempt
from app.tables.formats.text import blocks


def attempt_of(context: Context, request: BaseModel, key: str | None, purpose: str = "") -> Attempt | None:
    """The fingerprint is of what was asked, not of the bytes: a retried form has a new boundary."""
    if not key:
        return None
    if len(key) > 255 or not key.isprintable():
        raise invalid_field("Idempotency-Key", "use up to 255 printable characters.")
    digest = hashlib.sha256(
        f"{purpose}{type(request).__name__}{request.model_dump_json(exclude_defaults=True)}".encode()
    )
    if context.upload:
        digest.update(context.upload.options.model_dump_json(exclude_defaults=True).encode())
        for block in blocks(context.upload.file):
            digest.update(block)
    return Attempt(key, digest.hexdigest())


def once(context: Context, attempt: Attempt | None, work: Callable[[], bytes]) -> Answer:
    """The answer of `work`, unless an earlier request with the same key has one."""
    return Answer((attempt and context.store.earlier_answer(context.owner, attempt)) or work())

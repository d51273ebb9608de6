"""Storing something once for each Idempotency-Key."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass

from pydantic import BaseModel

from app.errors import invalid_field
from app.lazy import lazy
from app.operations.context import Context
from app.operations.results import Answer
from app.store.answers import Attempt, Receipt
from app.tables.formats.text import blocks


@dataclass(frozen=True)
class Once:
    context: Context
    request: BaseModel
    key: str | None
    purpose: str = ""

    def __post_init__(self) -> None:
        if self.key and (len(self.key) > 255 or not self.key.isprintable()):
            raise invalid_field("Idempotency-Key", "use up to 255 printable characters.")

    def answer(self, work: Callable[[], bytes]) -> Answer:
        """The answer of `work`, unless an earlier request with the same key has one."""
        store, owner = self.context.store, self.context.owner
        # A new key needs no fingerprint yet, so the work can begin before all of its file has arrived.
        attempt = self._attempt if self.key and store.knows_key(owner, self.key) else None
        return Answer((attempt and store.earlier_answer(owner, attempt)) or work())

    def receipt(self, answer: bytes) -> Receipt:
        return Receipt(self.context.owner, answer, self._attempt)

    @lazy
    def _attempt(self) -> Attempt | None:
        """The fingerprint is of what was asked, not of the bytes: a retried form has a new boundary."""
        if not self.key:
            return None
        asked = self.request.model_dump_json(exclude_defaults=True)
        digest = hashlib.sha256(f"{self.purpose}{type(self.request).__name__}{asked}".encode())
        if upload := self.context.upload:
            digest.update(upload.options.model_dump_json(exclude_defaults=True).encode())
            for block in blocks(upload.file):
                digest.update(block)
        return Attempt(self.key, digest.hexdigest())

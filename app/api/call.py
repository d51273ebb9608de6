"""What an endpoint is given: the service, who is calling, and the table that they sent."""

import hashlib
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Path, Request
from pydantic import BaseModel

from app.analysis.model import Fitted, Model
from app.api.parsing import Upload
from app.errors import Problem, invalid_field
from app.schemas.correlation import PairRequest
from app.schemas.table import TableRequest
from app.settings import Settings
from app.store.models import Attempt
from app.store.store import Store
from app.tables.inline import InlineTable
from app.tables.table import Table
from app.tables.text import blocks
from app.tables.upload import open_upload


@dataclass(frozen=True)
class Context:
    request: Request
    settings: Settings
    store: Store
    upload: Upload | None = None
    on_loop: bool = False

    @property
    def owner(self) -> str:
        return str(self.request.scope["owner"])

    def table(self, body: TableRequest) -> Table:
        if self.upload:
            return open_upload(self.upload.file, self.upload.options, body, self.settings)
        if body.data is None:
            raise invalid_field("data", "send a table: `data` in JSON, or `file` in a form.")
        return InlineTable(body.data, body, self.settings)

    def table_if_sent(self, body: TableRequest) -> Table | None:
        if self.upload or body.data is not None:
            return self.table(body)
        if idle := [name for name in TableRequest.model_fields if getattr(body, name) is not None]:
            raise invalid_field(idle[0], "it has no meaning without a table.")
        return None

    def pair(self, body: PairRequest) -> tuple[Table, str, str]:
        """The table and the names of x and y, which come as two names beside a table or as two arrays."""
        if isinstance(body.x, str) and isinstance(body.y, str):
            return self.table(body), body.x, body.y
        if isinstance(body.x, str) or isinstance(body.y, str) or body.data is not None:
            raise invalid_field("x", "send x and y as two arrays, or as two column names beside a table.")
        return InlineTable({"x": body.x, "y": body.y}, body, self.settings), "x", "y"

    def model(self, reference: str) -> Model:
        if self.on_loop and (model := self.store.models.at_hand(self.owner, reference)):
            return model
        self.leave_loop()
        return self.store.models.get(self.owner, reference)

    def leave_loop(self) -> None:
        """Call before work that may block or run long. An instant endpoint then starts again on a thread."""
        if self.on_loop:
            raise Problem("limit_exceeded", "This work needs a thread.")

    def with_rows(self, model: Model) -> Fitted:
        return Fitted(model, self.store.models.sample(model), self.settings)

    def fitted(self, reference: str) -> Fitted:
        return self.with_rows(self.model(reference))

    def attempt(self, body: BaseModel) -> Attempt | None:
        """The fingerprint is of what was asked, not of the bytes: a retried form has a new boundary."""
        if not (key := self.request.headers.get("idempotency-key")):
            return None
        self.leave_loop()
        if len(key) > 255 or not key.isprintable():
            raise invalid_field("Idempotency-Key", "use up to 255 printable characters.")
        digest = hashlib.sha256(f"{type(body).__name__}{body.model_dump_json(exclude_defaults=True)}".encode())
        if self.upload:
            digest.update(self.upload.options.model_dump_json(exclude_defaults=True).encode())
            for block in blocks(self.upload.file):
                digest.update(block)
        return Attempt(key, digest.hexdigest())


# `Route` supplies the context. Depends only keeps it out of the OpenAPI document.
Call = Annotated[Context, Depends(lambda: None)]
ModelId = Annotated[str, Path(description="A model's id or alias.")]

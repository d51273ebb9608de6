"""What every operation is given: who is calling, their store, and the limits."""

from dataclasses import dataclass

from app.engine.stream import Whole
from app.models.fitted import Fitted
from app.models.model import Model
from app.schemas.table import TableRequest
from app.settings import Limits
from app.store.store import Store
from app.tables.formats.upload import Upload
from app.tables.source import TableSource


@dataclass(frozen=True)
class Context:
    owner: str
    store: Store
    limits: Limits
    upload: Upload | None = None

    def source(self, request: TableRequest) -> TableSource:
        """The request's table, in whatever way it was sent."""
        return TableSource(request, self.limits, self.upload)

    def model(self, reference: str) -> Model:
        """The caller's model with this id or alias."""
        return self.store.models.get(self.owner, reference)

    def with_rows(self, model: Model) -> Fitted:
        return Fitted(model, lambda: Whole(self.store.models.sample(model)), self.limits)

    def fitted(self, reference: str) -> Fitted:
        return self.with_rows(self.model(reference))

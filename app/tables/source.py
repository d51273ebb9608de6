"""A table as a request sent it, not yet opened."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from app.errors import idle_field, invalid_field
from app.schemas.table import Data, TableRequest
from app.settings import Limits
from app.tables.formats.json import JsonGrid
from app.tables.formats.upload import Upload, open_upload
from app.tables.layout.header import folded
from app.tables.table import Table


@dataclass(frozen=True)
class TableSource:
    request: TableRequest
    limits: Limits
    upload: Upload | None = None
    stored: Callable[[], Table] | None = None  # Opens the data set that the request names.
    expects_comma: bool = False  # Whether the table is for a model whose own table had a decimal comma.

    def __post_init__(self) -> None:
        if self.stored and (self.upload or self.request.data is not None):
            raise invalid_field("dataset_id", "send either this or a table, not both.")

    @property
    def was_sent(self) -> bool:
        """Whether there is a table. Raises if there are only options for reading one."""
        if self.upload or self.stored or self.request.data is not None:
            return True
        if idle := [name for name in TableRequest.model_fields if getattr(self.request, name) is not None]:
            raise idle_field(idle[0], "it has no meaning without a table.")
        return False

    def open(self, names: Iterable[str]) -> Table:
        """`names` are columns that the request mentions. In a file, the line that has them is the header."""
        if self.stored:
            return self.stored()
        if self.upload:
            wanted = {folded(name) for name in names}
            grid = open_upload(self.upload, self.request, wanted, self.limits)
            return Table(grid, self.request, expects_comma=self.expects_comma)
        if self.request.data is None:
            raise invalid_field("data", "send a table: `data` in JSON, `file` in a form, or a `dataset_id`.")
        return self.inline(self.request.data)

    def inline(self, data: Data) -> Table:
        """A table of JSON values, read with the request's options."""
        return Table(JsonGrid(data, self.limits), self.request)

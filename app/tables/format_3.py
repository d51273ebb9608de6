"""The mark of a table that is read again for a model of format 3 or earlier."""

from app.schemas.table import TableRequest


class AsInFormat3(TableRequest):
    """Under these options every number for a date counts from 1970, and a float32 is its exact value."""

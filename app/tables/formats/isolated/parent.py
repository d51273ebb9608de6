"""Running a reader, and taking in what it wrote."""

import re
from collections.abc import Iterator
from tempfile import TemporaryFile
from typing import IO, Any

import jiter
import numpy as np

from app.engine.supervision import checkpoint
from app.errors import Problem, invalid_field
from app.settings import MIB, Limits
from app.tables.formats.isolated.child import OUT_OF_MEMORY
from app.tables.formats.isolated.processes import run_reader

_OVERHEAD = 128 * MIB

# What the native readers say when they give up on a size.
_TOO_LARGE = re.compile(b"memory allocation|capacity overflow|limit exceeded")


def read_isolated(reader: str, file: IO[bytes], size: int, limits: Limits, **options: object) -> Iterator[Any]:
    """What the reader, a module of this package, says of the table; then each column, as a list or an array.

    `size` is the file's once unpacked. Values in memory take up to a dozen times that.
    """
    settings = options | {
        "memory": _OVERHEAD + 12 * size + limits.max_unzipped_bytes + 32 * limits.max_workbook_cells,
        "limits": limits.model_dump(include={"max_cells", "max_workbook_cells", "max_unzipped_bytes"}),
    }
    with TemporaryFile() as output:
        status, complaint = run_reader(reader, settings, file, output)
        if status == OUT_OF_MEMORY or _TOO_LARGE.search(complaint):
            detail = (
                "Unpacked, the file is far larger than the limits allow (FITLINE_MAX_WORKBOOK_CELLS, "
                "FITLINE_MAX_UNZIPPED_BYTES). Look for a stray cell far from the table, or a long text in many cells."
            )
            raise Problem("limit_exceeded", detail)
        if b"No space left" in complaint:
            raise Problem("store_full", "The disk for temporary files is full, and nothing was done. Add space.")
        if status:
            raise Problem("invalid_table", "The file is damaged, encrypted or cut short. Save it again.")
        output.seek(0)
        match about := jiter.from_json(output.readline()):
            case {"limit": setting, "amount": amount, "what": what}:
                limits.check(setting, amount, what, "Send fewer rows or columns.")
            case {"field": field, "fault": fault}:
                raise invalid_field(field, fault)
        yield about
        for line in output:
            checkpoint()
            said = jiter.from_json(line)
            if isinstance(said, int):
                output.readinto((said := np.empty(said)).data)
            yield said

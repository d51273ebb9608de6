"""Making a data set of Parquet files where they lie."""

from app.datasets.dataset import Dataset, reading_options
from app.datasets.parts import find_parts
from app.datasets.parts_table import PartsTable
from app.datasets.profile import read_leniently
from app.datasets.roots import Roots
from app.engine.stream import Runner
from app.errors import Problem, invalid_field
from app.model.identity import Identity
from app.schemas.datasets import ColumnProfile
from app.schemas.problem import ProblemDetails
from app.schemas.table import TableRequest
from app.settings import Limits
from app.tables.column import Column


def register(uri: str, options: TableRequest, identity: Identity, roots: Roots, limits: Limits, run: Runner) -> Dataset:
    """Only the files' footers and the first rows are read."""
    if settled := reading_options(options).keys() & {"skip_rows", "totals"}:
        raise invalid_field(min(settled), "every row at a `uri` is data. Choose among them with `subset`.")
    parts, warnings = find_parts(uri, roots, run)
    table = PartsTable(parts, options, limits, run)
    profiles = {name: _profile(name, None, parts.conflict(name)) for name in parts.conflicts}
    readable = [name for name in table.header if name not in profiles]
    for name, first_rows in table.first_rows_of_each(readable) if readable else ():
        profiles[name] = _profile(name, *read_leniently(first_rows, name))
    columns = [profiles[name] for name in table.header]
    return Dataset(identity, reading_options(options), parts.rows, columns, table.source, warnings, [], parts=parts)


def _profile(name: str, column: Column | None, problem: Problem | None) -> ColumnProfile:
    return ColumnProfile(
        name=name, type=column.kind if column else None, problem=problem and ProblemDetails.of(problem)
    )

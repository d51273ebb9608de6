"""The rows of a correlation, with what each stands for: a count of observations, or a share of a population."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from app.arrays import Floats
from app.engine.stream import Stream, Whole
from app.errors import Problem, quote, suggest
from app.formula.evaluate import Scope, learn_ahead
from app.formula.operators import number
from app.formula.references import columns_of
from app.formula.selection import Selection, as_values, column_or_expression, select
from app.formula.syntax import Node
from app.observations.weights import repeats, weights_of
from app.schemas.correlation import CountedRows
from app.tables.amounts import check_amounts, numbers_in
from app.tables.cells.missing_codes import Tails
from app.tables.cells.value_labels import has_codes
from app.tables.column import Frame
from app.tables.table import Table

# The key of the sampling weights in a frame, which is no column's name.
WEIGHTS = "\0weights"


@dataclass(frozen=True)
class CorrelationRows:
    selections: Stream[Selection]
    names: list[str]  # The columns to correlate.
    sample_size: int | None = None  # With sampling weights: the rows of the survey, those left out included.


def read_rows(
    table: Table, names: Sequence[str] | None, subset: str | None, method: str, request: CountedRows
) -> CorrelationRows:
    """By default the columns are all the numeric ones that are not counts or weights."""
    text, frequency, limits = request.sampling_weights, request.frequency, table.limits
    weights = None if text is None else column_or_expression(table.has, text, limits)
    own = [*columns_of(filter(None, [weights]), table.header), *filter(None, [frequency])]
    taken = set(map(table.position, own))
    wanted = [name for name in table.variables if table.position(name) not in taken] if own and not names else names
    uses = as_values([*(table.variables if wanted is None else wanted), *own])
    selections = select(table, uses, subset, numeric_only=names is None, design_columns=own)
    found = list(names or (name for name in selections.first().frame.columns if name not in own))
    selections = checked_amounts(table, selections, found, subset, method)
    if not own:
        return CorrelationRows(selections, found)

    def counted(selection: Selection) -> Selection:
        if frequency:
            selection = selection.take(repeats(frequency, selection.frame, limits))
        return replace(selection, undecided=selection.undecided | ~selection.frame.complete(own))

    def sampled(selection: Selection) -> int:
        rows = selection.sample.take(selection.sample.complete(own))
        return int(rows.columns[frequency].values.sum()) if frequency else len(rows)

    selections = selections.mapped(counted)
    if weights is None:
        return CorrelationRows(selections, found)
    return CorrelationRows(_with_weights(selections, weights, table), found, selections.total(sampled))


def checked_amounts(
    table: Table, selections: Stream[Selection], names: list[str], subset: str | None, method: str = "pearson"
) -> Stream[Selection]:
    """The selections, with ordered categories as numbers for a rank correlation. Raises at a code for a gap."""
    uses, first = as_values(names), selections.first().frame
    categories = {name: column for name in names if (column := first.columns[name]).kind == "category"}
    for name, column in categories.items():
        if has_codes(column) and not (method != "pearson" and column.sent.is_ordered):
            detail = (
                f"{quote(name)} holds labelled categories ({quote(*column.levels[:3])}). "
                "To correlate its codes, declare it a number in `types`."
            )
            codes = suggest(f"Use the codes of {name}", types={**(table.request.types or {}), name: "number"})
            raise Problem("non_numeric_column", detail, column=name, suggestions=[codes])
    tails = None
    if not isinstance(selections, Whole):
        found = selections.sum(lambda own: tuple(map(Tails.of, numbers_in(own.frame, uses).values())))
        tails = dict(zip(numbers_in(first, uses), found, strict=True))
    table.warnings += check_amounts(table, first, uses, names, subset, tails)
    ranks = {
        name: number(own.values + 1) for name, own in categories.items() if method != "pearson" and own.sent.is_ordered
    }
    return Whole(replace(selections.whole(), frame=Frame(first.rows, first.columns | ranks))) if ranks else selections


def as_numbers(frame: Frame, names: Sequence[str]) -> list[Floats]:
    """The values of the named columns, followed by any sampling weights."""
    return [frame.columns[name].numbers(name) for name in [*names, *({WEIGHTS} & frame.columns.keys())]]


def refuse_with_sampling_weights(request: CountedRows, method: str, **options: object) -> None:
    """Raises if the request has sampling weights, and another method than Pearson's or any of these options."""
    if request.sampling_weights is None:
        return
    if method != "pearson":
        detail = "Sampling weights work with Pearson's correlation alone. Leave out `method`."
        raise Problem("not_supported", detail, suggestions=[suggest("Use Pearson's correlation", method=None)])
    for field in (field for field, value in options.items() if value):
        detail = f"`{field}` does not work with sampling weights. Leave it out, or fit a model."
        raise Problem("not_supported", detail, suggestions=[suggest(f"Leave out {field}", **{field: None})])


def _with_weights(selections: Stream[Selection], node: Node, table: Table) -> Stream[Selection]:
    """Each frame gains the column `WEIGHTS`, and loses the rows of weight zero."""
    limits = table.limits
    learnt = learn_ahead([node], selections.mapped(lambda own: own.frame), limits)

    def weighted(selection: Selection) -> Selection:
        frame = selection.frame
        weights = weights_of(node, Scope(frame, learnt, limits)) if len(frame) else np.zeros(0)
        frame = Frame(frame.rows, frame.columns | {WEIGHTS: number(weights)})
        return replace(selection, frame=frame).take(weights != 0)

    return selections.mapped(weighted)

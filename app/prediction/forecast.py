"""What a model says about new rows: their fit, its intervals, and whether to trust them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import nan

import numpy as np

from app.arrays import Floats, Mask
from app.engine.supervision import checkpoint
from app.errors import Problem, quote
from app.formula.evaluate import Scope
from app.formula.references import columns_of
from app.formula.selection import group_labels
from app.model.model import Model
from app.model.predictor import NewRows
from app.notices import about_rows
from app.prediction.usable import usable_rows
from app.schemas.base import Notice
from app.settings import Limits
from app.stats.linalg.blocks import Block, Blocks
from app.stats.tests.tails import t_critical
from app.tables.column import ColumnType, Frame
from app.tables.data_cells import DataCells
from app.tables.source import TableSource
from app.tables.table import Table, needing_text


@dataclass(frozen=True)
class Forecast:
    """One entry for each row; NaN where there is no answer."""

    level: float
    numbers: dict[str, Floats]  # fit, std_error, conf_low, conf_high, pred_low, pred_high
    eta: Floats  # The fit on the link's scale.
    usable: Mask  # The rows that have a prediction.
    extrapolation: Mask
    rows: NewRows
    warnings: list[Notice]
    probabilities: dict[str, Floats]  # By outcome; empty if the model predicts one mean.


def _probabilities(model: Model, rows: NewRows, usable: Mask) -> dict[str, Floats]:
    if (names := model.outcome_map.names)[0] is None:
        return {}
    offset = np.broadcast_to(model.design.offset(rows.variables), len(usable))

    def chances(block: Block) -> Floats:
        return np.array([outcome.values for outcome in model.outcome_map.at(block.x, offset[block.rows])])

    return dict(zip(map(str, names), np.where(usable, rows.matrix.stack(chances), nan), strict=True))


def open_new_rows(
    model: Model, source: TableSource, required: Sequence[str] = (), optional: Iterable[str] = ()
) -> tuple[Table, dict[str, ColumnType]]:
    """The table, and the columns of it that the model needs, with the types that it knows them by.

    The columns of its weights, and the `optional` ones, count if the table has them. The `required` must be there.
    """
    names = list(dict.fromkeys([*(variable.name for variable in model.variables), *required]))
    table = source.open(names)
    if absent := [name for name in names if not table.has(name)]:
        needed = ", ".join(map(quote, names[:100]))
        detail = f"The table lacks {quote(*absent)}. The model needs {needed}; the table has {quote(*table.header)}."
        raise Problem("unknown_column", detail, column=absent[0])
    weights = columns_of([model.weights], model.columns) if model.weights else []
    names += [name for name in (*weights, *model.grouping_columns, *optional) if table.has(name)]
    return table, {name: model.columns[name] for name in names}


def load_new_rows(
    source: TableSource, table: Table, types: dict[str, ColumnType], keep: Sequence[str] = ()
) -> DataCells:
    # A program that sends rows in JSON expects a prediction for each, and no row can spoil another's.
    is_json = source.request.data is not None
    return table.load([*types, *keep], labels=[*needing_text(types), *keep], keep_totals=is_json)


def forecast(
    model: Model,
    frame: Frame,
    level: float,
    limits: Limits,
    *,
    refuse_unknown: bool = True,
    refuse_non_finite: bool = True,
) -> Forecast:
    design, predictor, width = model.design, model.predictor, len(model.design.names)
    limits.check_design_work(len(frame), width, "Send fewer rows at a time.")
    checkpoint(cells=len(frame) * max(width, 10))
    scope = Scope(frame, design.learnt, limits, refuses_non_finite=refuse_non_finite)
    variables = design.evaluate(scope)
    encoded = design.encode(variables)
    variables |= {text: group_labels(design.nodes[text], scope) for text in design.groupings}
    usable, warnings = usable_rows(model, frame, variables, encoded, refuse_unknown=refuse_unknown)
    matrix = Blocks.built(
        len(frame), width, lambda rows, count: Block(rows, design.matrix(encoded, rows, count), np.empty(0))
    )
    found = predictor.predict(rows := NewRows(scope, variables, matrix))
    warnings += about_rows(
        "not_estimable", frame.rows[usable & ~np.asarray(found.estimable)], predictor.why_not_estimable
    )
    usable &= found.estimable
    eta, std_errors = np.where(usable, found.values, nan), np.where(usable, found.std_errors, nan)
    numbers, doubts = model.kind.intervals(model, rows, eta, std_errors, t_critical(level, found.df))
    warnings += doubts
    extrapolation = _extrapolation(model, frame, found.leverage, usable, warnings)
    return Forecast(level, numbers, eta, usable, extrapolation, rows, warnings, _probabilities(model, rows, usable))


def _extrapolation(model: Model, frame: Frame, leverage: Floats | float, usable: Mask, warnings: list[Notice]) -> Mask:
    outside, names = usable & (leverage > model.kind.largest_leverage(model)), []
    for variable in model.variables:
        if variable.levels is None and variable.name not in model.exposures:
            values = frame.columns[variable.name].values
            if (
                np.count_nonzero(beyond := (values < variable.min) | (values > variable.max))
                and (beyond & usable).any()
            ):
                outside |= beyond & usable
                names.append(variable.name)
    if outside.any():
        what = (
            f"{quote(*names)} lies outside the range fitted" if names else "this combination is unlike any row fitted"
        )
        message = f"{what}, so the prediction assumes that the model holds where it was not checked."
        warnings += about_rows("extrapolation", frame.rows[outside], message, next(iter(names), None))
    return outside

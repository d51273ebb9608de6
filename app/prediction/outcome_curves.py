"""The picture of the fit for models that predict no single mean: chances along a variable, or survival over time."""

import numpy as np

from app.arrays import Floats
from app.errors import Problem, quote
from app.model.charts import MOST_PANELS, Chart, Line, Panel
from app.model.fitted import Fitted
from app.model.variables import find_variable
from app.numerals import show
from app.prediction.curves import held_value, lay_out
from app.prediction.forecast import forecast
from app.schemas.summary import Variable
from app.tables.column import Frame, date_texts

_TIMES = 300


def chances_along(fitted: Fitted, x_name: str | None, low: str | None, high: str | None) -> Chart:
    """A panel for each group, with a line for each outcome."""
    layout = lay_out(fitted, x_name, low, high)
    chances, panels = layout.forecast(fitted).probabilities, []
    for at, (level, x) in enumerate(zip(layout.groups.levels, layout.positions, strict=True)):
        lines = [Line(x, own.reshape(layout.positions.shape)[at], name=name) for name, own in chances.items()]
        title = f"{layout.group_name} = {level}" if level else ""
        panels.append(Panel(layout.x_name, "Chance", lines, title=title, x_column=layout.x, y_range=(0, 1)))
    return Chart(panels, f"Each line is the chance of one outcome. {_held_in_words(layout.held)}")


def survival_over_time(fitted: Fitted, x_name: str | None) -> Chart:
    """A curve for each level of one category, or for a low, a middle and a high value of one number."""
    model, spans = fitted.model, fitted.rows.whole.response.spans
    assert spans is not None
    few = [own for own in model.variables if 1 < len(own.levels or ()) <= MOST_PANELS]
    split = find_variable(model.variables, x_name) if x_name else next(iter([*few, *model.variables]), None)
    values, names = _compared(fitted, split)
    others = {own.name: held_value(fitted.typical[own.name], own) for own in model.variables if own is not split}
    columns = {name: np.full(len(names), value) for name, (value, _) in others.items()}
    columns |= {split.name: values} if split else {}
    frame = Frame(
        np.arange(1, len(names) + 1), {name: model.columns[name].holding(own) for name, own in columns.items()}
    )
    found, times = (
        forecast(model, frame, model.spec.conf_level, fitted.limits, refuse_unknown=False),
        _times(fitted, spans),
    )
    curves = model.kind.survival(model, found.rows, found.usable, times, found.level)[0]
    lines = [
        Line(times, own, (low, high) if len(names) <= 4 else None, name, is_stepped=True)
        for name, own, low, high in zip(names, *curves.values(), strict=True)
    ]
    bands = f"Bands are {100 * found.level:g}% confidence intervals. " if len(names) <= 4 else ""
    held = _held_in_words([f"{name} = {label}" for name, (_, label) in others.items()])
    return Chart([Panel("Time", "Chance of no event yet", lines, y_range=(0, 1))], bands + held)


def _compared(fitted: Fitted, split: Variable | None) -> tuple[Floats, list[str]]:
    if split is None:
        return np.zeros(1), [""]
    if split.levels is not None:
        if not 0 < len(split.levels) <= 40:
            raise Problem("not_supported", f"{quote(split.name)} has too many levels to draw. Name another as `x`.")
        typical = fitted.typical[split.name]
        return np.array(typical.stored), [f"{split.name} = {level}" for level in typical.levels]
    values = np.unique(np.nanquantile(fitted.frame.columns[split.name].values, [0.1, 0.5, 0.9], method="nearest"))
    labels = date_texts(values) if split.type == "date" else map(show, values)
    return values, [f"{split.name} = {label}" for label in labels]


def _times(fitted: Fitted, spans: Floats) -> Floats:
    events = np.unique(spans[fitted.observed == 1, 1])
    shown = events[np.linspace(0, len(events) - 1, min(len(events), _TIMES)).astype(int)]
    return np.unique([max(spans[:, 0].min(), 0), *shown, spans[:, 1].max()])


def _held_in_words(held: list[str]) -> str:
    return f"Held fixed: {'; '.join(held)}." if held else ""

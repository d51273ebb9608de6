"""A mixed model's random effects in order of size, with their intervals."""

from collections import defaultdict

import numpy as np
from matplotlib.axes import Axes
from scipy.special import ndtri

from app.errors import Problem
from app.model.model import Model
from app.plots.canvas import BLUE, FAINT, Canvas
from app.plots.coefficients import draw_forest
from app.schemas.questions import RandomEffect

_MOST_PANELS, _MOST_NAMED, _MOST_DRAWN = 8, 30, 300


def draw_random_effects(canvas: Canvas, model: Model) -> None:
    panels: dict[str, list[RandomEffect]] = defaultdict(list)
    for effect in model.kind.random_effects(model):
        panels[f"{effect.term} by {effect.group}"].append(effect)
    if len(panels) > _MOST_PANELS:
        raise Problem("not_supported", f"{len(panels)} random terms are too many to draw. The most is {_MOST_PANELS}.")
    heights = [0.9 + 0.2 * len(own) if len(own) <= _MOST_NAMED else 3.0 for own in panels.values()]
    canvas.resize(7.5, sum(heights))
    grid = canvas.figure.subplots(len(panels), squeeze=False, height_ratios=heights)
    level = model.spec.conf_level
    for axes, (title, effects) in zip(grid.flat, panels.items(), strict=True):
        axes.set_title(title)
        axes.axvline(0, color=FAINT, linestyle="--", linewidth=1)
        _draw_panel(canvas, axes, sorted(effects, key=lambda own: -own.estimate), float(ndtri((1 + level) / 2)))
    canvas.note(f"Each point is a level's departure from the fixed coefficient, with its {100 * level:g}% interval.")


def _draw_panel(canvas: Canvas, axes: Axes, effects: list[RandomEffect], critical: float) -> None:
    ranks = np.linspace(0, len(effects) - 1, min(len(effects), _MOST_DRAWN)).round().astype(int)
    centers, errors = np.array([[effects[at].estimate, effects[at].std_error] for at in ranks]).T
    lows, highs = centers - critical * errors, centers + critical * errors
    if len(effects) <= _MOST_NAMED:
        draw_forest(canvas, axes, [own.level for own in effects], centers.tolist(), lows.tolist(), highs.tolist())
        return
    axes.hlines(ranks + 1, lows, highs, color=BLUE, linewidth=0.6, alpha=0.5)
    axes.plot(centers, ranks + 1, ".", color=BLUE, markersize=3)
    axes.set_ylabel("Rank")
    axes.invert_yaxis()
    if len(ranks) < len(effects):
        canvas.note(f"Of more than {_MOST_DRAWN} levels, that many are drawn, at evenly spaced ranks.")

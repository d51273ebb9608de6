"""The coefficients with their intervals."""

import numpy as np

from app.errors import Problem
from app.formula.design import INTERCEPT
from app.models.text import show
from app.plots.canvas import BLUE, FAINT, Canvas, distinct_labels
from app.schemas.fit import Summary

_MOST = 100


def draw_coefficients(canvas: Canvas, summary: Summary) -> None:
    rows = [row for row in summary.coefficients if row.term != INTERCEPT] or summary.coefficients
    if len(rows) > _MOST:
        raise Problem("not_supported", f"{len(rows):,} coefficients are too many to draw. The most is {_MOST}.")
    canvas.resize(7.5, 1.8 + len(rows) * (0.36 if len(rows) < 15 else 0.22))
    axes, places = canvas.figure.subplots(), np.arange(len(rows))
    axes.axvline(0, color=FAINT, linestyle="--", linewidth=1)
    axes.hlines(places, [row.conf_low for row in rows], [row.conf_high for row in rows], color=BLUE, linewidth=2)
    axes.plot([row.estimate for row in rows], places, "o", color=BLUE, markersize=7, markeredgecolor="white")
    axes.set_yticks(places, distinct_labels([row.term for row in rows], 34))
    axes.set(ylim=(len(rows) - 0.4, -0.6), xlabel="Estimate")
    axes.locator_params(axis="x", nbins=5)
    values = ["aliased" if np.isnan(row.estimate) else show(row.estimate, 3) for row in rows]
    margin = axes.secondary_yaxis("right")
    margin.set_ticks(places, values)
    margin.spines["right"].set_visible(False)
    canvas.note(
        f"Lines are {100 * summary.conf_level:g}% confidence intervals. Each estimate is in its own term's units."
    )
    if len(rows) < len(summary.coefficients):
        canvas.note("The intercept is not drawn.")

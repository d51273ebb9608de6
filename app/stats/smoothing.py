"""Lines through a cloud of points, and fewer points to stand for a large one."""

import numpy as np

from app.arrays import Floats, Ints
from app.stats.correlation.pair import pearson
from app.stats.moments import centred
from app.stats.tests.tails import t_critical

_SMOOTHED_ROWS = 5_000
_SAMPLED_ROWS = 10_000
_GRID = 150
_ROWS_AT_ONCE = 2**16


def lowess(x: Floats, y: Floats, *, robust: bool = True) -> tuple[Floats, Floats]:
    """Cleveland's (1979) smoother with a span of 2/3 and three robust passes, at up to 100 points.

    Counts are skewed by nature, and robust passes would pull their smooth below their mean.
    """
    if len(x) > _SMOOTHED_ROWS:
        rows = _sample(len(x), _SMOOTHED_ROWS)
        x, y = x[rows], y[rows]
    at = np.unique(x)
    at = at if len(at) <= 100 else np.linspace(at[0], at[-1], 100)
    offsets = (x - at[:, None]) / (np.ptp(x) or 1)
    nearest = min(len(x), max(2, 2 * len(x) // 3)) - 1
    radius = np.partition(np.abs(offsets), nearest, axis=1)[:, nearest, None]
    closeness = (1 - np.minimum(np.abs(offsets) / np.maximum(radius, 1e-12), 1) ** 3) ** 3
    trust = np.ones(len(x))
    for _ in range(4 if robust else 1):
        weights = closeness * np.maximum(trust, 1e-12)
        weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1e-300)
        middle = (weights * offsets).sum(axis=1)
        spread = (weights * (offsets - middle[:, None]) ** 2).sum(axis=1)
        slope = (weights * (offsets - middle[:, None])) @ y / np.where(spread > 1e-6, spread, np.inf)
        smooth = weights @ y - slope * middle
        misses = np.abs(y - np.interp(x, at, smooth))
        trust = (1 - np.minimum(misses / (6 * np.median(misses) or np.inf), 1) ** 2) ** 2
    return at, smooth


def straight_line(x: Floats, y: Floats, level: float) -> tuple[Floats, Floats, Floats]:
    """Points along the least-squares line, and half the width of its confidence band."""
    (_, mean_x, size_x), (_, mean_y, size_y), pair = centred(x), centred(y), pearson(x, y)
    at = np.linspace(x.min(), x.max(), 50)
    steps = (at - mean_x) / (size_x or np.nan)
    sigma = size_y * pair.unexplained / (len(x) - 2) ** 0.5
    return at, mean_y + pair.r * size_y * steps, t_critical(level, len(x) - 2) * sigma * np.hypot(len(x) ** -0.5, steps)


def thin(x: Floats, y: Floats, groups: Floats | None = None) -> Ints:
    """The points to draw: a random sample for the density, and one from every cell of a fine grid that holds any.

    So each point left out has a drawn one, of its group, within a marker's width: no extreme row is lost.
    """
    drawable = np.isfinite(x) & np.isfinite(y) & (True if groups is None else ~np.isnan(groups))
    if np.count_nonzero(drawable) <= 2 * _SAMPLED_ROWS:
        return np.flatnonzero(drawable)
    spans = [(own.min(where=drawable, initial=np.inf), own.max(where=drawable, initial=-np.inf)) for own in (x, y)]
    holders = np.full((1 if groups is None else int(np.nanmax(groups)) + 1) * (_GRID + 1) ** 2, -1)
    for start in range(0, len(x), _ROWS_AT_ONCE):
        rows = start + np.flatnonzero(drawable[start : start + _ROWS_AT_ONCE])
        cells = 0 if groups is None else groups[rows].astype(np.intp)
        for values, (low, high) in zip((x, y), spans, strict=True):
            cells = cells * (_GRID + 1) + ((values[rows] - low) / (high - low or 1) * _GRID).astype(np.intp)
        holders[cells] = rows
    ends = [(drawable & (values == end)).argmax() for values, span in zip((x, y), spans, strict=True) for end in span]
    sample = _sample(len(x), _SAMPLED_ROWS)
    return np.unique(np.concatenate([sample[drawable[sample]], holders[holders >= 0], ends]))


def _sample(rows: int, size: int) -> Ints:
    """Always the same, so that a picture is too."""
    return np.random.default_rng(0).choice(rows, size, replace=False)

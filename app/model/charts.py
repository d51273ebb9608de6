"""A picture that is one kind's own, as numbers. `plots` draws it."""

from collections.abc import Sequence
from dataclasses import dataclass

from app.arrays import Floats
from app.tables.column import Column

MOST_PANELS = 12


@dataclass(frozen=True)
class Line:
    x: Floats
    y: Floats
    band: tuple[Floats, Floats] | None = None
    name: str = ""  # For the legend.
    is_stepped: bool = False


@dataclass(frozen=True)
class Panel:
    x_name: str
    y_name: str
    lines: Sequence[Line] = ()
    points: tuple[Floats, Floats] | None = None
    has_smooth: bool = False  # Whether a lowess smooth runs through the points.
    title: str = ""
    x_mark: float | None = None  # Each mark is a dashed line across the panel.
    y_mark: float | None = None
    has_log_x: bool = False
    x_column: Column | None = None  # If x is a date, or the codes of a category.
    y_range: tuple[float, float] | None = None


@dataclass(frozen=True)
class Chart:
    panels: Sequence[Panel]
    caption: str

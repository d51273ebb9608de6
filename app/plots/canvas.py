"""One style for every picture, and the way from a drawing to its bytes."""

import io
import warnings
from collections.abc import Callable, Sequence
from math import inf
from threading import Lock
from typing import Any, Literal

import matplotlib as mpl
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.legend import Legend
from matplotlib.text import Text
from matplotlib.transforms import Affine2D

from app.engine.supervision import checkpoint, declare_heavy
from app.errors import Problem
from app.plots.axes import fit_names, number_axes
from app.plots.lettering import NAMES, POINTS_AN_INCH, TICKS, Lettering, font_names, has_glyph

Format = Literal["png", "svg"]

INK, MUTED, FAINT = "#222222", "#666666", "#9a9a9a"
# Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, RED = "#0072B2", "#D55E00"
_PALETTE = (BLUE, RED, "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999933")

_PIXELS_AN_INCH = 96
_MARGIN = 7
_TITLE, _SUBTITLE, _CAPTION = Lettering(12, "bold"), Lettering(10.5), Lettering(8.5)
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # A $ in a label is a dollar.
    "text.hinting": "no_hinting",  # So that letters are as wide as they were measured to be.
    "svg.fonttype": "none",
    "svg.hashsalt": "fitline",
    "font.size": NAMES.size,
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.titlesize": _SUBTITLE.size,
    "axes.titlelocation": "left",
    "axes.grid": True,
    "axes.axisbelow": True,
    "figure.constrained_layout.w_pad": 0.1,
    "figure.constrained_layout.h_pad": 0.08,
    "grid.color": "#e8e8e8",
    "legend.frameon": False,
    "legend.fontsize": TICKS.size,
    "legend.borderpad": 0,
    "legend.borderaxespad": 0,
    "legend.columnspacing": 1,
    **{f"axes.spines.{side}": False for side in ("left", "right", "top", "bottom")},
    **{
        f"{axis}tick.{key}": value
        for axis in "xy"
        for key, value in (("major.size", 0), ("labelcolor", MUTED), ("labelsize", TICKS.size))
    },
}
# matplotlib's style is global, and its text layout is not safe across threads.
_DRAWING = Lock()

warnings.filterwarnings("ignore", "Glyph .* missing from font")  # The picture's own note says so.


class Canvas:
    """A figure whose given size is that of its plots. The title, the legend and the caption add what they are measured
    to need.
    """

    def __init__(self, most_inches: float) -> None:
        self.figure = Figure(dpi=130)
        self.layout = ConstrainedLayoutEngine()
        self._most_inches, self._title = most_inches, ""
        self._notes: dict[str, None] = {}
        self._legend: tuple[Sequence[tuple[Artist, str]], str] | None = None
        self.figure.set_layout_engine(self.layout)
        self.resize(7.5, 3.2 if self.is_narrow else 4.3)

    @property
    def is_narrow(self) -> bool:
        return self._most_inches < 6

    @property
    def width(self) -> float:
        """The figure's width in points."""
        return self.figure.get_figwidth() * POINTS_AN_INCH

    def resize(self, width: float, height: float) -> None:
        self.figure.set_size_inches(min(width, self._most_inches), height)

    def title(self, text: str) -> None:
        self._title = text

    def note(self, text: str) -> None:
        """A sentence for the caption."""
        self._notes[_CAPTION.shorten(text, 1200)] = None

    def legend(self, entries: Sequence[tuple[Artist, str]], title: str) -> None:
        self._legend = entries, title

    def finish(self, format: Format) -> bytes:
        self._add_margins(format)
        plots = self.figure.axes
        for axes in plots:
            axes.set_title(_wrap_title(axes, self.width))
            number_axes(axes)
        self.layout.execute(self.figure)
        self.figure.set_layout_engine(None)
        for axes in plots:  # Only now is their room known.
            fit_names(axes)
        anonymous = dict.fromkeys(("Creator", "Date", "Format", "Type") if format == "svg" else ("Software",))
        self.figure.savefig(buffer := io.BytesIO(), format=format, metadata=anonymous)
        return buffer.getvalue()

    def _add_margins(self, format: Format) -> None:
        """The title goes above the plots, and the legend and then the caption below them."""
        figure, room = self.figure, self.width - 2 * _MARGIN
        in_points = Affine2D().scale(1 / POINTS_AN_INCH) + figure.dpi_scale_trans
        title = figure.text(0, 0, _TITLE.wrap(self._title, room, 3), size=_TITLE.size, weight=_TITLE.weight)
        legend = self._legend and _draw_legend(figure, *self._legend, room)
        if format == "png" and _lacks_glyphs(figure):
            self.note("The server has no font for some characters; format=svg shows them.")
        caption = figure.text(0, 0, _CAPTION.wrap(" ".join(self._notes), room), size=_CAPTION.size, color=MUTED)
        above, under_legend = _height(title), _height(caption)
        below, plots = under_legend + (_height(legend) if legend else 0), figure.get_figheight() * POINTS_AN_INCH
        height = above + plots + below
        figure.set_figheight(height / POINTS_AN_INCH)
        self.layout.set(rect=(0, below / height, 1, plots / height))
        title.set(position=(_MARGIN, height - _MARGIN), transform=in_points, va="top")
        caption.set(position=(_MARGIN, _MARGIN), transform=in_points, va="bottom")
        if legend:
            legend.set_bbox_to_anchor((_MARGIN, under_legend + _MARGIN), in_points)


def render(draw: Callable[[Canvas], None], format: Format, most_pixels: int | None = None) -> bytes:
    """`most_pixels` is the width that it must be legible in."""
    declare_heavy()
    with _DRAWING, mpl.rc_context(_STYLE | {"font.family": [*font_names(), "sans-serif"]}):
        canvas = Canvas((most_pixels or inf) / _PIXELS_AN_INCH)
        try:
            draw(canvas)
            checkpoint()
            return canvas.finish(format)
        except OverflowError:
            raise Problem("not_supported", "The values are too large to draw. Rescale the columns.") from None
        finally:
            canvas.figure.clear()


def colours(count: int) -> list[Any]:
    return list(_PALETTE[:count] if count <= len(_PALETTE) else mpl.colormaps["viridis"](np.linspace(0, 0.92, count)))


def _draw_legend(figure: Figure, entries: Sequence[tuple[Artist, str]], title: str, room: float) -> Legend:
    """Draws the legend in as many columns as fit."""
    beside_name = 4 * TICKS.size  # The key, and the gaps.
    fewest_columns = 1 if len(entries) <= 8 else 2
    names = TICKS.shorten_all([name for _, name in entries], room / fewest_columns - beside_name)
    columns = max(fewest_columns, int(room // (max(map(TICKS.width, names)) + beside_name)))
    handles, title = [handle for handle, _ in entries], NAMES.shorten(title, room)
    return figure.legend(handles, names, title=title, loc="lower left", ncols=columns, alignment="left")


def _height(artist: Text | Legend) -> float:
    """The artist's height with its margin, in points."""
    pixels = artist.get_window_extent().height
    return pixels and pixels / artist.figure.dpi * POINTS_AN_INCH + _MARGIN + 2


def _wrap_title(axes: Axes, width: float) -> str:
    place = axes.get_subplotspec()
    columns = place.get_geometry()[1] if place else 1
    return _SUBTITLE.wrap(axes.get_title("left"), width / columns - 0.95 * POINTS_AN_INCH, 3)


def _lacks_glyphs(figure: Figure) -> bool:
    characters = {c for text in figure.findobj(Text) for c in text.get_text() if c.isprintable() and not c.isascii()}
    return not all(map(has_glyph, characters))

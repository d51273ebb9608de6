"""One style for every picture, and the way from a drawing to its bytes."""

import io
import textwrap
import unicodedata
import warnings
from collections.abc import Callable, Sequence
from functools import cache
from threading import Lock
from typing import Any, Literal

import matplotlib as mpl
import numpy as np
from matplotlib import dates, font_manager
from matplotlib.artist import Artist
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.text import Text

from app.engine.supervision import checkpoint, declare_heavy
from app.errors import Problem
from app.tables.column import Column, ColumnType

Format = Literal["png", "svg"]

INK, MUTED, FAINT = "#222222", "#666666", "#9a9a9a"
# Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, RED = "#0072B2", "#D55E00"
_PALETTE = (BLUE, RED, "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999933")
_OTHER_SCRIPTS = (
    "Noto Sans CJK JP",
    "WenQuanYi Micro Hei",
    "Noto Sans Devanagari",
    "Noto Sans Thai",
    "Arial Unicode MS",
    "Microsoft YaHei",
)
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # A $ in a label is a dollar.
    "svg.fonttype": "none",
    "svg.hashsalt": "fitline",
    "font.size": 10,
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.titlesize": 11,
    "axes.titlelocation": "left",
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.limits": (-5, 8),
    "axes.formatter.offset_threshold": 6,
    "figure.constrained_layout.w_pad": 0.1,
    "figure.constrained_layout.h_pad": 0.08,
    "grid.color": "#e8e8e8",
    "legend.frameon": False,
    "legend.fontsize": 9,
    **{f"axes.spines.{side}": False for side in ("left", "right", "top", "bottom")},
    **{
        f"{axis}tick.{key}": value
        for axis in "xy"
        for key, value in (("major.size", 0), ("labelcolor", MUTED), ("labelsize", 9))
    },
}
# matplotlib's style is global, and its text layout is not safe across threads.
_DRAWING = Lock()

warnings.filterwarnings("ignore", "Glyph .* missing from font")  # The picture's own note says so.


class Canvas:
    def __init__(self) -> None:
        self.figure = Figure(figsize=(7.5, 5), layout="constrained")
        self._notes: dict[str, None] = {}

    def resize(self, width: float, height: float) -> None:
        self.figure.set_size_inches(width, height)

    def title(self, text: str) -> None:
        columns = int(self.figure.get_figwidth() * 9)
        self.figure.suptitle(
            _wrap(label(text, 2 * columns - 20), columns), x=0.012, ha="left", fontsize=12, weight="bold"
        )

    def note(self, text: str) -> None:
        """A sentence for the caption."""
        self._notes[label(text, 260)] = None

    def legend(self, entries: Sequence[tuple[Artist, str]], title: str) -> None:
        columns = 1 + len(entries) // 21
        names = distinct_labels([name for _, name in entries], 32 if columns == 1 else 18)
        self.resize(self.figure.get_figwidth() + columns, self.figure.get_figheight())
        handles = [handle for handle, _ in entries]
        self.figure.legend(
            handles, names, title=label(title, 28), loc="outside right center", ncols=columns, alignment="left"
        )

    def finish(self, format: Format) -> bytes:
        if format == "png" and _lacks_glyphs(self.figure):
            self.note("The server has no font for some characters; format=svg shows them.")
        if self._notes:
            caption = _wrap(" ".join(self._notes), int(self.figure.get_figwidth() * 14.5))
            self.figure.supxlabel(caption, x=0.012, ha="left", fontsize=8.5, color=MUTED)
        anonymous = dict.fromkeys(("Creator", "Date", "Format", "Type") if format == "svg" else ("Software",))
        self.figure.savefig(buffer := io.BytesIO(), format=format, dpi=130, metadata=anonymous)
        return buffer.getvalue()


def render(draw: Callable[[Canvas], None], format: Format) -> bytes:
    declare_heavy()
    with _DRAWING, mpl.rc_context(_STYLE | {"font.family": [*_fonts(), "sans-serif"]}):
        canvas = Canvas()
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


def name_axis(axis: Axis, name: str, column: Column | ColumnType | None = None, room: int = 50, ticks: int = 7) -> None:
    axis.set_label_text(label(name, room))
    # matplotlib counts days from 1970 too, and knows the years 1 to 9999.
    if column and column.kind == "date" and all(-719_000 < end < 2_932_000 for end in axis.get_view_interval()):
        locator = dates.AutoDateLocator(minticks=min(3, ticks - 2), maxticks=ticks)  # type: ignore[no-untyped-call]
        axis.set_major_locator(locator)
        axis.set_major_formatter(dates.ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]


def label(text: str, room: int = 40) -> str:
    """On one line and within `room` narrow characters. The end is kept too, as it often tells labels apart."""
    text = "".join(character if character.isprintable() else " " for character in text)
    keep = len(text) * room // max(_width(text), 1) - 1
    return text if _width(text) <= room else f"{text[: keep - keep // 3]}…{text[len(text) - keep // 3 :]}"


def distinct_labels(texts: Sequence[str], room: int) -> list[str]:
    """Numbered, if shortening has made any alike."""
    short = [label(text, room) for text in texts]
    return short if len(set(short)) == len(set(texts)) else [f"{at}. {text}" for at, text in enumerate(short, 1)]


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in text)


def _wrap(text: str, columns: int) -> str:
    return textwrap.fill(text, max(1, columns * len(text) // max(_width(text), 1)))


@cache
def _fonts() -> list[str]:
    installed = font_manager.get_font_names()
    return ["DejaVu Sans", *(name for name in _OTHER_SCRIPTS if name in installed)]


def _lacks_glyphs(figure: Figure) -> bool:
    characters = {ord(c) for text in figure.findobj(Text) for c in text.get_text() if not c.isascii()}
    fonts = [font_manager.get_font(font_manager.findfont(name)) for name in _fonts()] if characters else []
    return any(not any(font.get_char_index(code) for font in fonts) for code in characters)

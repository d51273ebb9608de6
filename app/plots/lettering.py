"""Fitting text into its room, by the widths of its letters. Rooms and sizes are in points."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import accumulate
from os.path import commonprefix

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font, LoadFlags

_OTHER_SCRIPTS = (
    "Noto Sans CJK JP",
    "WenQuanYi Micro Hei",
    "Noto Sans Devanagari",
    "Noto Sans Thai",
    "Arial Unicode MS",
    "Microsoft YaHei",
)
POINTS_AN_INCH = 72
_MOST_FORKS, _LONGEST_WORD = 3, 12


@dataclass(frozen=True)
class Lettering:
    size: float
    weight: str = "normal"

    def width(self, text: str) -> float:
        return self.size * sum(_advance(character, self.weight) for character in text)

    def shorten(self, text: str, room: float, forks: Sequence[int] = ()) -> str:
        """On one line. What stays is nearest to its start, its end, and the `forks` at which it differs from others."""
        text = _printable(text)
        if self.width(text) <= room:
            return text
        lengths = range(min(len(text), int(room)), 0, -1)
        at = bisect_left(lengths, True, key=lambda length: self.width(_excerpt(text, forks, length)) <= room)
        return _excerpt(text, forks, lengths[at] if at < len(lengths) else 1)

    def shorten_all(self, texts: Sequence[str], room: float) -> list[str]:
        """Each keeps what tells it from the others. If there is no room even for that, they are numbered."""
        forks = _forks(texts) if any(self.width(text) > room for text in texts) else {}
        short = [self.shorten(text, room, forks.get(text, ())) for text in texts]
        if len(set(short)) == len(set(texts)):
            return short
        return [self.shorten(f"{at}. {text}", room) for at, text in enumerate(texts, 1)]

    def wrap(self, text: str, room: float, most_lines: int = 20) -> str:
        """Lines break at blanks where they can. The last is shortened to hold the rest."""
        lines, rest = list[str](), _printable(text)
        while len(lines) < most_lines - 1 and self.width(rest) > room:
            fitting = max(1, sum(width <= room for width in accumulate(map(self.width, rest))))
            cut = max(rest.rfind(" ", fitting // 3, fitting + 1), rest.rfind("…", fitting // 3, fitting)) + 1 or fitting
            lines.append(rest[:cut].rstrip())
            rest = rest[cut:]
        return "\n".join([*lines, self.shorten(rest, room)])


TICKS, NAMES = Lettering(9), Lettering(10)


@cache
def font_names() -> list[str]:
    installed = font_manager.get_font_names()
    return ["DejaVu Sans", *(name for name in _OTHER_SCRIPTS if name in installed)]


def has_glyph(character: str) -> bool:
    return _font_with(character, "normal") is not None


def _font_with(character: str, weight: str) -> FT2Font | None:
    paths = (font_manager.findfont(font_manager.FontProperties(family=[name], weight=weight)) for name in font_names())
    return next((font for font in map(font_manager.get_font, paths) if font.get_char_index(ord(character))), None)


@lru_cache(10_000)
def _advance(character: str, weight: str) -> float:
    """A character's width in ems. The reader's own font may have a letter that ours lack, and it is then taken to be
    square.
    """
    if (font := _font_with(character, weight)) is None:
        return 1
    font.set_size(100, 72)
    return font.load_char(ord(character), LoadFlags.NO_HINTING).linearHoriAdvance / 65_536 / 100


def _printable(text: str) -> str:
    return text if text.isprintable() else "".join(character if character.isprintable() else " " for character in text)


def _forks(texts: Sequence[str]) -> dict[str, list[int]]:
    """The last few positions at which each text parts from some of the others."""
    ordered = sorted(set(texts))
    shared = [len(commonprefix(ordered[at : at + 2])) for at in range(len(ordered) - 1)]  # noqa: RUF071
    return {
        text: sorted({*accumulate(shared[at:], min), *accumulate(reversed(shared[:at]), min)})[-_MOST_FORKS:]
        for at, text in enumerate(ordered)
    }


def _excerpt(text: str, forks: Sequence[int], length: int) -> str:
    """About `length` characters from each fork's word; and from the start and the end, fewer if they are not forks."""
    head, tail = (length // 3, length // 4) if any(fork > length for fork in forks) else (length, length // 2)
    spans = [(0, head), (len(text) - tail, len(text))]
    for fork in forks:
        start = fork
        while start > max(0, fork - min(length, _LONGEST_WORD)) and text[start - 1].isalnum():
            start -= 1
        spans.append((start, max(fork + 1, start + length)))
    kept, end = "", 0
    for start, stop in sorted(_with_whole_numbers(text, *span) for span in spans):
        kept += f"…{text[start:stop]}" if start > end + 1 else text[end:stop]
        end = max(end, stop)
    return kept


def _with_whole_numbers(text: str, start: int, stop: int) -> tuple[int, int]:
    """Widens a span that would cut a number, since what is left of 11 reads as 1, which may be another level."""
    for found in re.finditer(r"\d+(?:[.,]\d+)*", text) if start < stop else ():
        if len(found[0]) <= _LONGEST_WORD and found.start() < stop and start < found.end():
            start, stop = min(start, found.start()), max(stop, found.end())
    return start, stop

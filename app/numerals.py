"""Numbers as people read them."""

from collections.abc import Iterable
from math import floor, isfinite, log10


def show(value: float, digits: int = 4) -> str:
    """Writes a number with four significant digits, a whole number in full, and NA for no value."""
    if not isfinite(value):
        return "NA"
    return f"{value:.0f}" if 10**digits <= abs(value) < 1e9 else f"{value:.{digits}g}"


def show_p(value: float) -> str:
    return "< 1e-300" if value < 1e-300 else show(value, 2 if value < 0.001 else 3)


def state_p(value: float) -> str:
    return f"p {'' if value < 1e-300 else '= '}{show_p(value)}"


def show_quartiles(quartiles: Iterable[tuple[str, float]]) -> str:
    return ", ".join(f"{name} {show(value)}" for name, value in quartiles)


def show_ratio(value: float, digits: int = 4) -> str:
    """Writes a ratio with enough digits to show two of its distance from 1."""
    zeros = -floor(log10(abs(value - 1))) if 0 < abs(value - 1) < 1 else 0
    return show(value, min(max(digits, zeros + 2), 16))

"""Dates and times as people write them, read as days since 1970-01-01 UTC."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.arrays import Floats, Mask
from app.errors import Problem, quote, suggest
from app.schemas.table import DateOrder, Source
from app.tables.cells.raw import NO_TEXT, floats, mask, matches
from app.tables.column import SECONDS_A_DAY

# The first day of the year 1, and the first of the year 10000.
FIRST_DAY, END_OF_DAYS = -719_162, 2_932_897
STATA_EPOCH, SPSS_EPOCH, WORKBOOK_EPOCH = -3653, -141_428, "1899-12-30"  # The first two are 1960-01-01 and 1582-10-14.
DATE_ORDERS = [suggest("The day comes first", date_order="dmy"), suggest("The month comes first", date_order="mdy")]

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = f"(?:{'|'.join(_MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
_GAP = "(?:[-/.]|[.,]? )"
_CLOCK = (
    "(?P<hour>[0-9]{1,2}):(?P<minute>[0-9]{2})(?::(?P<second>[0-9]{2}(?:[.][0-9]+)?))? ?(?P<half>am|pm)?"
    " ?(?P<utc>z|utc|gmt)?"
    "(?:(?P<side>[-+])(?P<zone_hours>[01][0-9]|2[0-3]):?(?P<zone_minutes>[0-5][0-9])?)?"
)
_MOMENT = (
    "(?i:(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    f"(?P<first>[0-9]{{4}}|[0-9]{{1,2}}|{_MONTH})(?:st|nd|rd|th)?{_GAP}"
    f"(?P<middle>[0-9]{{1,2}}|{_MONTH})(?:st|nd|rd|th)?{_GAP}"
    f"(?P<last>[0-9]{{4}}|[0-9]{{1,2}})(?:(?:t|,? +){_CLOCK})?)"
)
# As SAS and Stata write them: 01JAN2024, or 01JAN24:10:30:00.
_PACKED = f"([0-9]{{1,2}})((?i:{'|'.join(_MONTHS)}))([0-9]{{4}}|[0-9]{{2}})"
TIME_OF_DAY = "(?i:" + re.sub(r"\?P<\w+>", "?:", _CLOCK) + ")"
DATE = re.sub(r"\?P<\w+>", "?:", _MOMENT) + f"|{_PACKED}(?:[: ]{TIME_OF_DAY})?"


@dataclass(frozen=True)
class Dates:
    days: Floats  # NaN where a text is no date.
    order: DateOrder | None  # The order of day and month, if the texts needed one.
    zones: tuple[str, ...]  # The offsets from UTC that they name.


def read_dates(name: str, text: pa.Array, order: DateOrder | None) -> Dates:
    """The texts as dates. `name` is the column's, for a refusal."""
    spaced = pc.replace_substring_regex(pc.ascii_lower(text), f"^{_PACKED}(?:[: ]|$)", r"\1-\2-\3 ")
    parts = pc.extract_regex(pc.ascii_rtrim_whitespace(spaced), f"^{_MOMENT}$")
    first, middle, last = (pc.struct_field(parts, field) for field in ("first", "middle", "last"))
    a, b, c = _number(first), _number(middle), _number(last)
    year_first = mask(pc.equal(pc.utf8_length(first), 4)) & ~_is_word(first)
    numeric = ~year_first & ~_is_word(first) & ~_is_word(middle) & ~np.isnan(a)
    if not numeric.any():
        order = None
    elif order is None:
        order = _settle_order(name, text, a, b, numeric)
    month_first = _is_word(first) | (numeric & (order == "mdy"))
    year = np.where(
        year_first, a, _with_century(name, text, np.where(year_first, np.nan, floats(pc.utf8_length(last))), c)
    )
    month = np.where(month_first, a, b)
    day = np.where(year_first, c, np.where(month_first, b, a))
    offsets = _offsets(parts)
    days = _days(year, month, day) + (_seconds(parts) - 60 * np.nan_to_num(offsets)) / SECONDS_A_DAY
    days = np.where(
        matches(text, "(?i:[+]?infinity)"), np.inf, np.where(matches(text, "(?i:-infinity)"), -np.inf, days)
    )
    return Dates(days, order, tuple(map(_zone_name, np.unique(offsets[~np.isnan(offsets)]).tolist())))


def serials_as_days(serials: Floats, source: Source | None) -> Floats:
    """Numbers that stand for dates, as days since 1970. Each kind of file counts from an epoch of its own."""
    match source and source.format:
        case "stata":
            return serials + STATA_EPOCH
        case "spss":
            return serials / SECONDS_A_DAY + SPSS_EPOCH
        case "xlsx" | "xls" | "ods" if source:
            return serials + float(np.datetime64(source.epoch or WORKBOOK_EPOCH, "D").astype(int))
    return serials


def in_zone(wall_clocks: Floats, zone: str) -> Floats:
    """The moments, in days, at which the zone's clocks show these."""
    gaps = np.isnan(wall_clocks)
    naive = np.round(np.where(gaps, 0, wall_clocks) * SECONDS_A_DAY * 1000).astype(np.int64)
    moments = pc.assume_timezone(pa.array(naive, pa.timestamp("ms")), zone, ambiguous="earliest", nonexistent="latest")
    return np.where(gaps, np.nan, floats(moments.cast(pa.int64())) / 1000 / SECONDS_A_DAY)


def _is_word(part: pa.Array) -> Mask:
    return mask(pc.ascii_is_alpha(part))


def _number(part: pa.Array) -> Floats:
    """Digits or a month's name as a number; NaN for nothing."""
    months = floats(pc.index_in(pc.utf8_slice_codeunits(part, 0, 3), pa.array(_MONTHS))) + 1
    digits = floats(pc.if_else(pc.match_substring_regex(part, "^[0-9]"), part, NO_TEXT))
    return np.where(np.isnan(months), digits, months)


def _settle_order(name: str, text: pa.Array, first: Floats, middle: Floats, numeric: Mask) -> DateOrder:
    day_first, month_first = numeric & (first > 12), numeric & (middle > 12)
    if day_first.any() != month_first.any():
        return "dmy" if day_first.any() else "mdy"
    unclear = numeric & (first != middle)
    if not unclear.any():
        return "dmy"
    if day_first.any():
        why = f"mixes day-first and month-first dates, such as {_cell(text, day_first)} and {_cell(text, month_first)}"
    else:
        why = f"holds dates such as {_cell(text, unclear)}, which may have the day or the month first"
    raise Problem(
        "ambiguous_value",
        f"Column {quote(name)} {why}. Set `date_order` to dmy or mdy, or write ISO dates.",
        column=name,
        suggestions=[] if day_first.any() else DATE_ORDERS,
    )


def _with_century(name: str, text: pa.Array, digits: Floats, year: Floats) -> Floats:
    short = digits == 2
    # Spreadsheets and POSIX disagree on these years, and birth dates reach into them.
    if (unclear := short & (year >= 40) & (year < 69)).any():
        raise Problem(
            "ambiguous_value",
            f"The century of {_cell(text, unclear)} in column {quote(name)} is unclear. Write years with four digits.",
            column=name,
        )
    return np.where(short, year + np.where(year < 69, 2000, 1900), np.where(digits == 4, year, np.nan))


def _days(year: Floats, month: Floats, day: Floats) -> Floats:
    months = np.nan_to_num((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    start, end = (edge.astype("datetime64[D]").astype(float) for edge in (months, months + np.timedelta64(1, "M")))
    real = (year > 0) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= end - start)
    return np.where(real, start + day - 1, np.nan)


def _seconds(parts: pa.StructArray) -> Floats:
    """Since midnight, by the clock."""
    hour, minute, second = (_or_zero(parts, field) for field in ("hour", "minute", "second"))
    half = pc.struct_field(parts, "half")
    twelve_hour = mask(pc.not_equal(half, ""))
    real = (hour <= np.where(twelve_hour, 12, 24)) & (minute < 60) & (second < 61)
    hour = np.where(twelve_hour, hour % 12 + 12 * mask(pc.equal(half, "pm")), hour)
    return np.where(real, (hour * 60 + minute) * 60 + second, np.nan)


def _offsets(parts: pa.StructArray) -> Floats:
    """Minutes ahead of UTC; NaN where no zone is named."""
    side = pc.struct_field(parts, "side")
    minutes = _or_zero(parts, "zone_hours") * 60 + _or_zero(parts, "zone_minutes")
    named = mask(pc.not_equal(side, "")) | mask(pc.not_equal(pc.struct_field(parts, "utc"), ""))
    return np.where(named, np.where(mask(pc.equal(side, "-")), -minutes, minutes), np.nan)


def _or_zero(parts: pa.StructArray, field: str) -> Floats:
    return np.nan_to_num(_number(pc.struct_field(parts, field)))


def _zone_name(minutes: float) -> str:
    return "{}{:02}:{:02}".format("-" if minutes < 0 else "+", *divmod(abs(int(minutes)), 60))


def _cell(text: pa.Array, where: Mask) -> str:
    return quote(text[int(where.argmax())].as_py())

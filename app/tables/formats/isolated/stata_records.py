"""The numbers of a Stata file, taken straight from its records, whose layout StataCorp publishes in `help dta`.

The library makes a Python object of each cell, which takes ten times as long.
"""

import re
import struct
from typing import NamedTuple

import numpy as np

from app.arrays import Floats

# Each numeric type with the greatest value that it can hold. Those above stand for missing values.
_GREATEST = {"i1": 100, "i2": 32_740, "i4": 2_147_483_620, "f4": 2.0**127 - 2.0**103, "f8": 2.0**1023 - 2.0**970}
# The codes of the types up to Stata 12, and from Stata 13. Any other code is the length of a text.
_OLD_TYPES = dict(zip(range(251, 256), _GREATEST, strict=True))
_NEW_TYPES = dict(zip(range(65_530, 65_525, -1), _GREATEST, strict=True)) | {32_768: "V8"}
_NEW_HEADER = re.compile(
    rb"<stata_dta><header><release>11[789]</release><byteorder>([ML])SF.{,400}</header><map>", re.S
)


class _Layout(NamedTuple):
    start: int  # Where the first record begins.
    byte_order: str
    types: list[str]


def read_numbers(raw: bytes, rows: int, width: int, positions: list[int]) -> list[Floats] | None:
    """These numeric columns, with NaN for a missing value. None if the file is older than Stata 8, or is cut short."""
    if (layout := _new_layout(raw, width) or _old_layout(raw, width)) is None:
        return None
    record = np.dtype([("", layout.byte_order + kind) for kind in layout.types])
    end = layout.start + rows * record.itemsize
    if end > len(raw) or (raw.startswith(b"<") and not raw.startswith(b"</data>", end)):
        return None
    records, columns = np.frombuffer(raw, record, rows, layout.start), []
    for at in positions:
        columns.append(values := records[f"f{at}"].astype(float))
        values[values > _GREATEST[layout.types[at]]] = np.nan
    return columns


def _new_layout(raw: bytes, width: int) -> _Layout | None:
    """From Stata 13 on, a map after the header tells where each section begins."""
    if not (header := _NEW_HEADER.match(raw)):
        return None
    order = ">" if header[1] == b"M" else "<"
    sections = struct.unpack_from(f"{order}14Q", raw, header.end())
    if not (raw.startswith(b"<variable_types>", sections[2]) and raw.startswith(b"<data>", sections[9])):
        return None
    codes = struct.unpack_from(f"{order}{width}H", raw, sections[2] + len(b"<variable_types>"))
    return _Layout(sections[9] + len(b"<data>"), order, [_NEW_TYPES.get(code, f"V{code}") for code in codes])


def _old_layout(raw: bytes, width: int) -> _Layout | None:
    """Before that, the header is followed by each variable's descriptors, and by notes that end with an empty one."""
    if raw[0] not in (113, 114, 115):
        return None
    order, header_size, display_size = ">" if raw[1] == 1 else "<", 109, 12 if raw[0] == 113 else 49
    # A variable has a type, a name, a place in the sort order, a display, a set of value labels, and a label.
    start, is_note = header_size + width * (1 + 33 + 2 + display_size + 33 + 81) + 2, True
    while is_note:
        is_note, size = struct.unpack_from(f"{order}?I", raw, start)
        start += 5 + size
    return _Layout(start, order, [_OLD_TYPES.get(code, f"V{code}") for code in raw[header_size : header_size + width]])

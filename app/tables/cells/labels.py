"""Text as categories. Arrow does the work, as a column of identifiers has as many labels as rows."""

import unicodedata
from collections.abc import Callable
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.arrays import Floats
from app.tables.cells.raw import floats, mask
from app.tables.column import AsSent, Column


def categories(text: pa.Array, values: Floats | None = None) -> Column:
    """The text as a category. Levels sort by their `values` if given, then by case-folded text, then by code point."""
    labels = _beyond_ascii(text, partial(unicodedata.normalize, "NFC"))
    keys = {"folded": _folded(labels), "label": labels}
    keys = keys if values is None else {"value": values} | keys
    order = pc.sort_indices(pa.table(keys), [(key, "ascending") for key in keys])
    encoded = labels.take(order).dictionary_encode()
    codes = np.empty(len(labels))
    codes[order] = floats(encoded.indices)
    differs = pc.not_equal(labels, text).fill_null(False)
    spellings = dict.fromkeys(zip(labels.filter(differs).to_pylist(), text.filter(differs).to_pylist(), strict=True))
    return Column("category", codes, tuple(encoded.dictionary.to_pylist()), sent=AsSent(spellings=tuple(spellings)))


def differing_in_case(levels: tuple[str, ...]) -> tuple[str, str] | None:
    """Two of these sorted levels that differ only in letter case, if there are any."""
    folded = _folded(pa.array(levels, pa.string()))
    alike = np.flatnonzero(mask(pc.equal(folded[1:], folded[:-1])))
    return (levels[alike[0]], levels[alike[0] + 1]) if len(alike) else None


def lower_case(column: Column) -> Column:
    """The category with the labels that differ only in case merged."""
    lowered = categories(pa.array([level.lower() for level in column.levels], pa.string()))
    return Column("category", column.look_up(lowered.values), lowered.levels)


def _folded(text: pa.Array) -> pa.Array:
    return _beyond_ascii(pc.ascii_lower(text), str.casefold)


def _beyond_ascii(text: pa.Array, change: Callable[[str], str]) -> pa.Array:
    others = pc.invert(pc.string_is_ascii(text)).fill_null(False)
    return pc.replace_with_mask(text, others, pa.array(map(change, text.filter(others).to_pylist()), pa.string()))

"""Text as categories. Arrow does the work, as a column of identifiers has as many labels as rows."""

import unicodedata
from collections.abc import Callable
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.tables.cells import floats, mask
from app.tables.column import Column


def categories(text: pa.Array) -> tuple[Column, tuple[str, str] | None]:
    """The column, its levels sorted by case-folded text and then code point; and two that differ only in case."""
    encoded = text.dictionary_encode()
    labels = _beyond_ascii(encoded.dictionary, partial(unicodedata.normalize, "NFC"))
    keys = _beyond_ascii(pc.ascii_lower(labels), str.casefold)
    order = pc.sort_indices(pa.table({"key": keys, "label": labels}), [("key", "ascending"), ("label", "ascending")])
    labels, keys = labels.take(order), keys.take(order)
    is_new = np.ones(len(labels), dtype=bool)
    is_new[1:] = mask(pc.not_equal(labels[1:], labels[:-1]))
    codes = np.empty(len(labels))
    codes[order] = np.cumsum(is_new) - 1
    twins = np.flatnonzero(is_new[1:] & mask(pc.equal(keys[1:], keys[:-1])))
    column = Column("category", floats(pa.array(codes).take(encoded.indices)), tuple(labels.filter(is_new).to_pylist()))
    return column, (labels[twins[0]].as_py(), labels[twins[0] + 1].as_py()) if len(twins) else None


def lower_case(column: Column) -> Column:
    lowered, _ = categories(pa.array([level.lower() for level in column.levels], pa.string()))
    return Column("category", column.look_up(lowered.values.tolist()), lowered.levels)


def _beyond_ascii(text: pa.Array, change: Callable[[str], str]) -> pa.Array:
    others = pc.invert(pc.string_is_ascii(text))
    return pc.replace_with_mask(text, others, pa.array(map(change, text.filter(others).to_pylist()), pa.string()))

import unicodedata

import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from app.tables.labels import categories


@given(st.lists(st.none() | st.text("aAbsSß_1éÉe\u0301İ語😀", max_size=3), max_size=12))
def test_levels_sort_by_folded_text_then_code_point(cells):
    column, twins = categories(pa.array(cells, pa.string()))
    labels = [cell and unicodedata.normalize("NFC", cell) for cell in cells]
    levels = sorted({label for label in labels if label is not None}, key=lambda label: (label.casefold(), label))
    assert (list(column.levels), column.cells()) == (levels, labels)
    assert bool(twins) == (len({level.casefold() for level in levels}) < len(levels))

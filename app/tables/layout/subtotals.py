"""Telling subtotals from data that only has the word in a label, as "total hip replacement" does.

Among many rows and columns some numbers equal the sum of those above by chance. So a column is believed only if it
holds the sums of most runs of rows.
"""

from collections.abc import Sequence

import numpy as np

from app.arrays import Floats, Ints, Mask
from app.engine.supervision import checkpoint
from app.tables.layout.sums import ALONE, LABELLED, match_sums


def find_subtotals(rows: Ints, says_total: Mask, columns: Sequence[Floats]) -> Ints:
    """Finds the labelled rows that sum the run of unlabelled ones just before them."""
    labelled = says_total[rows]
    ends = np.flatnonzero(labelled[1:] & ~labelled[:-1]) + 1
    if not len(ends):
        return ends
    columns = [values for values in columns if not (np.diff(values) == 1).all()]  # Row numbers say nothing.
    starts = np.append(0, ends[:-1])
    is_single = np.add.reduceat(~labelled[: ends[-1]], starts, dtype=int) == 1
    # Neighbouring rows often share a year or an id, so a run of one row is evidence only if whole rows are repeated.
    is_evidence = ~is_single | _are_copies(rows[ends[is_single]], rows[ends[is_single] - 1], columns)
    believed, least_chance = [], np.ones(len(ends))
    for values in columns:
        checkpoint()
        totals = values[rows[ends]]
        match = match_sums(totals, np.where(labelled, 0, values[rows])[: ends[-1]], starts, labelled=True)
        least_chance = np.minimum(least_chance, np.where(is_evidence, match.chance, 1))
        tried = is_evidence & (np.abs(totals) > 0)
        if 2 * match.agrees[tried].sum() > tried.sum():
            believed.append(match)
    agrees = np.any([match.agrees for match in believed], axis=0)
    if 2 * agrees.sum() > len(ends) and np.prod([match.chance[is_evidence] for match in believed]) < LABELLED:
        is_subtotal: Mask = agrees | np.all([match.is_zero for match in believed], axis=0)
    else:  # The label is mostly data, so a row must agree too closely for any of so many to do so by chance.
        is_subtotal = least_chance * len(ends) < ALONE
    return rows[ends[is_subtotal]]


def _are_copies(rows: Ints, originals: Ints, columns: Sequence[Floats]) -> bool:
    """Whether each number in these rows is the same in its original."""
    return all(((values[rows] == values[originals]) | np.isnan(values[rows])).all() for values in columns)

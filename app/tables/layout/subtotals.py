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
    is_copy = is_single & _are_copies(rows[ends[is_single]], rows[ends[is_single] - 1], columns)
    believed, joint_chance = [], 1.0
    is_borne_out, least_chance = np.zeros(len(ends), dtype=bool), np.ones(len(ends))
    for values in columns:
        checkpoint()
        totals, parts = values[rows[ends]], np.where(labelled, np.nan, values[rows])[: ends[-1]]
        match = match_sums(totals, parts, starts, labelled=True)
        # Neighbouring rows often share a year or an id, so one number is evidence only if whole rows are repeated.
        is_evidence = (is_copy | (np.add.reduceat(np.isfinite(parts), starts, dtype=int) > 1)) & (np.abs(totals) > 0)
        chance = np.where(is_evidence, match.chance, 1)
        least_chance = np.minimum(least_chance, chance)
        if 2 * match.agrees[is_evidence].sum() > is_evidence.sum():
            believed.append(match)
            joint_chance *= chance.prod()
            is_borne_out |= match.agrees & is_evidence
    if 2 * is_borne_out.sum() > len(ends) and joint_chance < LABELLED:
        agrees = np.any([match.agrees for match in believed], axis=0)
        is_subtotal: Mask = agrees | np.all([match.is_zero for match in believed], axis=0)
    else:  # The label is mostly data, so a row must agree too closely for any of so many to do so by chance.
        is_subtotal = least_chance * len(ends) < ALONE
    return rows[ends[is_subtotal]]


def _are_copies(rows: Ints, originals: Ints, columns: Sequence[Floats]) -> bool:
    """Whether each number in these rows is the same in its original."""
    return all(((values[rows] == values[originals]) | np.isnan(values[rows])).all() for values in columns)

"""Harrell's concordance: of the pairs in which one row fails while the other is at risk, how many are in order."""

from math import inf

import numpy as np

from app.arrays import Floats, Ints, Mask
from app.engine.supervision import checkpoint
from app.stats.survival.risk_sets import RiskSets


def concordant_pairs(risk_sets: RiskSets, risks: Floats, weights: Floats) -> tuple[float, float]:
    """The weight of the pairs in which the row that fails has the higher risk, a tie counting half, and that of all."""
    # An event at time t is compared with the rows that leave after t, less those that have not entered by then.
    failing, leaving = np.zeros(len(risks)), risk_sets.last.copy()
    failing[risk_sets.events] = weights[risk_sets.events]
    leaving[risk_sets.events] -= 1
    late = np.flatnonzero(risk_sets.first)
    places, counted = np.append(leaving, risk_sets.first[late]), np.append(weights, -weights[late])
    failing, risks = np.pad(failing, (0, len(late))), np.append(risks, risks[late]).round(12)
    after = np.append(np.cumsum(np.bincount(places, counted)[:0:-1])[::-1], 0)
    pairs = float(failing @ after[places])
    order = np.argsort(np.unique(risks, return_inverse=True)[1] * (int(places.max()) + 1) + places)
    places, counted, failing, risks = places[order], counted[order], failing[order], risks[order]
    return _earlier_with_later_place(places, counted, failing) + _tied(risks, places, counted, failing) / 2, pairs


def _earlier_with_later_place(places: Ints, counted: Floats, failing: Floats) -> float:
    """Sums failing[i] * counted[j] over each earlier j with a greater place, by the first bit in which they differ."""
    total = 0.0
    for bit in reversed(range(int(places.max()).bit_length())):
        checkpoint()
        is_set = (places >> bit & 1).astype(bool)
        starts = np.flatnonzero(np.diff(places >> bit + 1, prepend=-1))
        before, asking = np.cumsum(counted * is_set), failing * ~is_set
        total += asking @ before - np.add.reduceat(asking, starts)[1:] @ before[starts[1:] - 1]
        order = np.concatenate([np.flatnonzero(~is_set), np.flatnonzero(is_set)])
        places, counted, failing = places[order], counted[order], failing[order]
    return float(total)


def _tied(risks: Floats, places: Ints, counted: Floats, failing: Floats) -> float:
    """Sums the weights over each j that has an equal risk and a greater place."""
    running, new_risk = np.cumsum(counted), np.diff(risks, append=inf) != 0

    def at_end_of_run(is_last: Mask) -> Floats:
        return running[is_last][np.cumsum(is_last) - is_last]

    return float(failing @ (at_end_of_run(new_risk) - at_end_of_run(new_risk | (np.diff(places, append=-1) != 0))))

"""Whether a number sums up others, and how likely it would be to do so by chance."""

from dataclasses import dataclass

import numpy as np

from app.arrays import Floats, Ints, Mask

# How unlikely by chance an agreement must be: with a label; with none, where each number is the sum and stands out;
# and in one column, whatever the others say.
LABELLED, PLAIN, ALONE = 1e-2, 1e-3, 1e-6


@dataclass(frozen=True)
class Match:
    """One entry for each total that was tried."""

    agrees: Mask
    # Roughly the probability that a row of data would come this close; 1 where it does not agree.
    chance: Floats
    stands_out: Mask  # Whether it is well above its largest part, as a sum of several positive parts is.
    is_zero: Mask  # Whether it and the sum are both zero, which proves nothing and so does not count as agreeing.


def match_sums(totals: Floats, parts: Floats, starts: Ints, *, labelled: bool) -> Match:
    """Each total against its run of `parts`. Run i is from `starts[i]` up to the next start, and is not empty."""
    parts = np.where(np.isfinite(parts), parts, 0)
    sizes, step = np.abs(parts), _step(parts)
    sums, bulk = np.add.reduceat(parts, starts), np.add.reduceat(sizes, starts)
    count, largest = np.add.reduceat(sizes > 0, starts, dtype=float), np.maximum.reduceat(sizes, starts)
    gap, size = np.abs(totals - sums), np.abs(totals)
    # The parts may have been rounded after they were added up, and a labelled total to a whole number.
    rounding = (max(step, 0.5) if labelled else step) * np.sqrt(count)
    is_close = gap <= np.minimum(rounding, 0.01 * bulk) + 1e-12 * bulk
    agrees = is_close & (size > 0)
    chance = np.maximum(step, 2 * gap) / size * np.minimum(largest / size, 1)
    return Match(agrees, np.where(agrees, np.minimum(chance, 1), 1), size > 1.5 * largest, is_close & (size == 0))


def match_sum(total: float, parts: Floats, *, labelled: bool) -> Match:
    """One total against all the parts."""
    return match_sums(np.array([total]), parts, np.array([0]), labelled=labelled)


def is_mean(mean: float, parts: Floats) -> bool:
    """Whether the number is the parts' mean, to as many decimals as it shows."""
    parts = parts[~np.isnan(parts)]
    decimals = next((count for count in range(10) if round(mean, count) == mean), 9)
    return len(parts) > 1 and bool(abs(parts.mean() - mean) <= 0.501 * 10.0**-decimals + 1e-12 * abs(mean))


def _step(values: Floats) -> float:
    """The grid that the values lie on, such as 0.01 for prices or 25 for doses."""
    first = values[values != 0][:1000]
    for scale in 10.0 ** np.arange(7):
        scaled = first * scale
        if np.abs(scaled).max(initial=0) < 1e15 and np.allclose(scaled, np.rint(scaled), rtol=1e-13, atol=0):
            return float(np.gcd.reduce(np.rint(scaled).astype(np.int64)) / scale)
    return float(1e-7 * np.abs(first).max())

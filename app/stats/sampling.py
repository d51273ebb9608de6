"""Random draws."""

import secrets
from collections.abc import Callable

import numpy as np

from app.arrays import Floats, Ints
from app.engine.supervision import checkpoint


def generator(seed: int | None) -> tuple[np.random.Generator, int]:
    """A generator, and the seed that repeats it."""
    seed = secrets.randbits(31) if seed is None else seed
    return np.random.default_rng(seed), seed


def resample(statistic: Callable[[Ints], float], rows: int, resamples: int, random: np.random.Generator) -> Floats:
    """The statistic of each of `resamples` draws of rows, with replacement (Efron 1979)."""
    values = np.empty(resamples)
    for at in range(resamples):
        checkpoint()
        values[at] = statistic(random.integers(rows, size=rows))
    return values


def correlation_root(correlation: Floats) -> Floats | None:
    """The symmetric root, which is unique, so that a seed draws the same anywhere. None if there is no root."""
    values, vectors = np.linalg.eigh(correlation)
    if values.min() < -1e-10 * len(values):
        return None
    return np.asarray(vectors * np.sqrt(np.where(values > 1e-14, values, 0)) @ vectors.T)


def scrambled(keys: Ints) -> Floats:
    """A number from 0 to 1 for each key, as if drawn at random: the mixing function of SplitMix64."""
    bits = keys.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    return np.asarray((bits ^ (bits >> np.uint64(31))) / 2.0**64)

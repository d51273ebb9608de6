"""Firth's (1993) estimates, which have no first-order bias and are finite even under separation."""

from dataclasses import replace

import numpy as np

from app.arrays import Floats
from app.stats.blocks import Block
from app.stats.glm.irls import Likelihood, Maximum, NotConverged

_MOST_STEPS = 1000
_LONGEST_STEP = 2  # In any row's eta.
_SETTLED = 1e-20  # A squared step, in standard errors.


def reduce_bias(likelihood: Likelihood, start: Floats, y: Floats, weights: Floats | None) -> Maximum:
    """Scoring on the adjusted equations of Kosmidis and Firth (2009). Raises `NotConverged`."""
    family, centred, step, caution = likelihood.family, start, np.zeros(len(start)), 1.0
    for iteration in range(1, _MOST_STEPS):
        mean = family.link.at(likelihood.eta(centred))
        if not family.allows(mean.value):
            break
        working = family.working_weights(mean, weights)
        likelihood = replace(likelihood, basis=likelihood.basis_at(working))
        scores = working * family.working_residuals(y, mean)
        move, leverage = _adjusted_score(likelihood, working, scores, np.broadcast_to(mean.bend, len(y)))
        if (size := float(move @ move)) < _SETTLED * max(1, working.sum()):
            return Maximum(centred, step, family.deviance(y, mean, weights), iteration)
        # The adjustment adds up to a row's leverage to its information. A step that undoes the last was too long.
        last = np.linalg.solve(likelihood.basis.whitening, step)
        caution *= 2 if move @ last < -0.9 * (1 + leverage) * caution * (last @ last) else 1
        step = likelihood.basis.whitening @ move / ((1 + leverage) * caution)
        if size > 1e-6 and not family.link.is_power:
            step /= max(1, np.abs(likelihood.change(step)).max() / _LONGEST_STEP)
        centred = centred + step
    raise NotConverged


def _adjusted_score(likelihood: Likelihood, working: Floats, scores: Floats, bends: Floats) -> tuple[Floats, float]:
    """The score in the basis's coordinates, and the largest leverage."""

    def part(block: Block) -> tuple[Floats, float]:
        rows = likelihood.basis.whiten(block.x)
        leverages = np.einsum("ij,ij->i", rows, rows) * working[block.rows]
        return (scores[block.rows] + leverages * bends[block.rows] / 2) @ rows, leverages.max()

    parts = list(likelihood.blocks.map(part))
    return np.sum([score for score, _ in parts], axis=0), float(max(leverage for _, leverage in parts))

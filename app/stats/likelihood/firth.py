"""Firth's (1993) estimates, which have no first-order bias and are finite even under separation."""

from dataclasses import replace
from functools import partial
from math import isfinite

import numpy as np

from app.arrays import Floats
from app.stats.likelihood.irls import Likelihood
from app.stats.likelihood.newton import Maximum, NotConverged
from app.stats.linalg.blocks import Block
from app.stats.moments import Range

_MOST_STEPS = 1000
_LONGEST_STEP = 2  # In any row's eta.
_SETTLED = 1e-20  # A squared step, in standard errors.


def reduce_bias(likelihood: Likelihood, start: Floats) -> Maximum:
    """Scoring on the adjusted equations of Kosmidis and Firth (2009). Raises `NotConverged`."""
    family, centred, step, caution = likelihood.family, start, np.zeros(len(start)), 1.0
    for iteration in range(1, _MOST_STEPS):
        likelihood = replace(likelihood, basis=likelihood.basis_at(centred))
        move, information, deviance, leverages = likelihood.blocks.sum(partial(_sums, likelihood, centred))
        if not isfinite(deviance):
            break
        if (size := float(move @ move)) < _SETTLED * max(1, information):
            return Maximum(centred, step, deviance, iteration)
        leverage = leverages.high
        # The adjustment adds up to a row's leverage to its information. A step that undoes the last was too long.
        last = np.linalg.solve(likelihood.basis.whitening, step)
        caution *= 2 if move @ last < -0.9 * (1 + leverage) * caution * (last @ last) else 1
        step = likelihood.basis.whitening @ move / ((1 + leverage) * caution)
        if size > 1e-6 and not family.link.is_power:
            step /= max(1, likelihood.largest_change(step) / _LONGEST_STEP)
        centred = centred + step
    raise NotConverged


def _sums(likelihood: Likelihood, centred: Floats, block: Block) -> tuple[Floats, float, float, Range]:
    """The adjusted score in the basis's coordinates; the working weights' sum; the deviance; and the leverages."""
    family, mean, rows = likelihood.family, likelihood.mean(block, centred), likelihood.basis.whiten(block.x)
    working = family.working_weights(mean, block.weights)
    leverages = np.einsum("ij,ij->i", rows, rows) * working
    scores = working * family.working_residuals(block.y, mean) + leverages * mean.bend / 2
    return scores @ rows, float(working.sum()), family.deviance(block.y, mean, block.weights), Range.of(leverages)

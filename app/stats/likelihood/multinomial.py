"""The multinomial logit: each outcome's log odds against the first is a linear predictor.

A point holds the coefficients of the second outcome, then of the third, and so on. A block's y is each row's outcome.
"""

import numpy as np
import scipy.linalg
from scipy import special

from app.arrays import Floats
from app.stats.likelihood.concave import Derivatives
from app.stats.linalg.blocks import Block


def derivatives(point: Floats, block: Block) -> Derivatives:
    logs, weights = _log_chances(point, block), 1.0 if block.weights is None else block.weights
    chances, observed = np.exp(logs[1:]), block.y.astype(np.intp)
    # The information is a block for each outcome, less the products of all the outcomes' weighted columns.
    columns = block.weighted(chances)[:, None] * block.x.T
    products = columns.reshape(len(point), -1)
    return Derivatives(
        float(np.sum(weights * logs[observed, np.arange(len(observed))])),
        (_residuals(chances, block) @ block.x).ravel(),
        scipy.linalg.block_diag(*(block.weighted(own) @ block.x for own in columns)) - products @ products.T,
    )


def scores(point: Floats, block: Block) -> Floats:
    """Each row's gradient. Shape (rows, parameters)."""
    residuals = _residuals(np.exp(_log_chances(point, block)[1:]), block)
    return np.asarray((residuals[:, None] * block.x.T).reshape(len(point), -1).T)


def log_chances_of(predictors: Floats) -> Floats:
    """From the log odds, (outcomes - 1, rows), to each outcome's log chance, (outcomes, rows)."""
    return np.asarray(special.log_softmax(np.pad(predictors, ((1, 0), (0, 0))), axis=0))


def _log_chances(point: Floats, block: Block) -> Floats:
    return log_chances_of(point.reshape(-1, block.x.shape[1]) @ block.x.T)


def _residuals(chances: Floats, block: Block) -> Floats:
    residuals: Floats = (block.y == np.arange(1, len(chances) + 1)[:, None]) - chances
    return residuals if block.weights is None else residuals * block.weights

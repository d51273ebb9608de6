"""From a likelihood's maximum, or its limit, to the estimates of its parameters."""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf, nan

import numpy as np
import scipy.linalg

from app.arrays import Floats, Ints
from app.kinds.likelihood.design import WhiteDesign
from app.model.estimates import Covariance, Estimates
from app.stats.likelihood.concave import Derivatives, Limit
from app.stats.linalg.basis import basis_of_root
from app.stats.linalg.blocks import Blocks
from app.stats.linalg.qr import factorise_array
from app.stats.moments import norms


@dataclass(frozen=True)
class Objective:
    """A log-likelihood in well-scaled coordinates."""

    derivatives: Callable[[Floats], Derivatives]
    start: Floats  # The maximum for a model with no terms and no offset.
    coordinates: Floats  # (k, p) From the parameters to the coordinates.
    kept: Ints  # The parameters that the design's earlier columns do not determine.
    design: WhiteDesign
    # At a point, blocks with each row's gradient as their matrix. None if the likelihood is no sum over rows.
    scores: Callable[[Floats], Blocks] | None = None


def estimates_at(limit: Limit, objective: Objective) -> tuple[Estimates, Floats]:
    """The estimates, and the parameters where the search ended, in which any infinite ones are merely large."""
    columns, point = limit.standardising @ objective.coordinates, limit.standardising @ limit.point
    kept, reached = _informed(columns, objective), np.zeros(columns.shape[1])
    to_parameters: Floats = np.asarray(np.linalg.inv(columns[:, kept]))
    reached[kept] = to_parameters @ point
    loadings = to_parameters @ limit.flat / norms(to_parameters, axis=1)[:, None]
    infinite = kept[np.abs(loadings).max(axis=1, initial=0) > 1e-5]
    if len(infinite):  # In the limit, each flat direction makes one more parameter follow from the others.
        kept = np.delete(kept, scipy.linalg.qr(loadings.T, mode="r", pivoting=True)[1][: limit.flat.shape[1]])
    basis, rotation = basis_of_root(limit.root @ columns, kept, norms(columns, axis=0))
    whitened, coefficients = rotation @ (limit.root @ point), np.full(len(reached), nan)
    coefficients[kept] = centred = basis.whitening @ whitened
    coefficients[infinite] = nan
    covariance = Covariance(1.0, None, inf)
    return Estimates(basis, coefficients, centred, 0.0, whitened, covariance, 0.0, tuple(infinite.tolist())), reached


def _informed(columns: Floats, objective: Objective) -> Ints:
    """The parameters that the likelihood depends on. A column may vary only among rows that it never compares."""
    if len(columns) == len(kept := objective.kept):
        return kept
    matters = norms(columns, axis=0) > 1e-9 * norms(objective.coordinates, axis=0)
    kept = kept[matters[kept]]
    return kept[factorise_array(columns[:, kept]).basis.kept][: len(columns)]

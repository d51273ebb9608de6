"""The errors of a mixed model's linear predictor, from Henderson's (1975) equations."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import nan
from typing import Any

import numpy as np
from scipy import sparse

from app.arrays import Floats, Mask
from app.errors import quote
from app.kinds.random.effects import Membership, RandomPart
from app.kinds.random.solution import MixedDetails
from app.model.model import Model
from app.model.predictor import NewRows
from app.notices import about_rows
from app.schemas.base import Notice
from app.stats.linalg.blocks import Block


@dataclass(frozen=True)
class PredictorErrors:
    """Each row's error has two independent parts: one from the coefficients, and one from its known groups' effects."""

    model: Model[MixedDetails]
    fixed: Floats  # (rows, rank), in the model's coordinates.
    random: Any  # Sparse (rows, effects), over the columns of the equations.

    @classmethod
    def of(cls, model: Model[MixedDetails], fixed: Floats, memberships: Iterable[Membership]) -> "PredictorErrors":
        width = model.details.equations.width
        random = sparse.csr_array((len(fixed), width))
        for own in memberships:
            z = np.where(own.is_known[:, None], np.nan_to_num(own.z), 0)
            # A known group's mode takes back part of any error in the coefficients.
            fixed = fixed - np.einsum("ij,ijk->ik", z, own.of_known(own.effects.sensitivities))
            random += own.effects.spherical(z, own.of_known(own.effects.columns), width)
        return cls(model, fixed, random)

    @classmethod
    def of_fitted(cls, model: Model[MixedDetails], block: Block) -> "PredictorErrors":
        memberships = RandomPart(model.design, model.details.blocks).fitted_memberships(block)
        return cls.of(model, model.estimates.linear_combination(block.x).coordinates, memberships)

    @property
    def variances(self) -> Floats:
        of_effects = self.model.details.equations.factor.inverse_forms([self.random])[:, 0, 0]
        return np.asarray(self.model.estimates.covariance.std_errors(self.fixed) ** 2 + of_effects)


def prediction_errors(model: Model[MixedDetails], rows: NewRows, usable: Mask) -> tuple[Floats, Floats, list[Notice]]:
    """The standard error of each row's linear predictor, the variance of its new groups' effects, and any warning."""
    fixed = rows.matrix.stack(lambda block: model.estimates.linear_combination(block.x).coordinates.T).T
    memberships = list(RandomPart(model.design, model.details.blocks).memberships(rows))
    of_new_groups, warnings = np.zeros(len(usable)), {}
    for own in memberships:
        of_new_groups += np.square(own.z @ own.effects.root).sum(axis=1) * ~own.is_known
        is_sent = own.labels is not None
        why = f"{own.group} is missing or was not fitted" if is_sent else f"the table lacks {quote(own.group)}"
        message = f"{why}, so the prediction is that for a new group, whose effects are taken as zero."
        warnings[own.group] = about_rows("new_group", rows.frame.rows[usable & ~own.is_known], message)
    errors = np.where(usable, np.sqrt(PredictorErrors.of(model, fixed, memberships).variances), nan)
    return errors, of_new_groups, [warning for own in warnings.values() for warning in own]

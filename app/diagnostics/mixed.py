"""The checks that are a mixed model's own. The usual ones would take its rows for independent."""

from dataclasses import dataclass

import numpy as np

from app.arrays import Floats
from app.engine.stream import Whole
from app.errors import quote
from app.kinds.random.errors import PredictorErrors
from app.model.fitted import Fitted
from app.model.verdicts import SHAPE_THAT_MATTERS, SIGNIFICANT, Remedy, concern, not_available
from app.numerals import show, state_p
from app.schemas.diagnostics import Finding
from app.stats.linalg.blocks import Block
from app.stats.tests.residual_tests import ResidualTest, jarque_bera, shape_of, shapiro_wilk
from app.stats.tests.tails import f_p_value

_FEWEST_LEVELS = 8


def curvature_test(fitted: Fitted) -> ResidualTest | None:
    """The score test of the fixed predictor's square and cube, at the fitted variances."""
    model, blocks, rows = fitted.model, fitted.rows.blocks, fitted.each_row
    fixed = blocks.stack(lambda block: model.estimates.linear_predictor(block.matrix))
    if not (spread := fixed.std()) > 1e-9 * abs(fixed.mean()):
        return None
    unit = (fixed - fixed.mean()) / spread
    roots = np.sqrt(np.ones(len(unit)) if rows.weights is None else rows.weights)
    added = fitted.projection.residuals(np.array([unit**2, unit**3]) * roots)
    sizes, scale = np.linalg.norm(unit**2 * roots), model.kind.error_scale(model)

    def products(block: Block) -> tuple[Floats, Floats]:
        errors, weighted = PredictorErrors.of_fitted(model, block), (added * roots)[:, block.rows].T
        return errors.fixed.T @ weighted, errors.random.T @ weighted

    # The information in the added columns is what the coefficients and the effects cannot take up.
    of_coefficients, of_effects = blocks.sum(products)
    taken = np.vstack([of_coefficients, model.details.equations.factor.forward(of_effects) / scale])
    information, axes = np.linalg.eigh(added @ added.T - taken.T @ taken)
    if not (df := int(np.count_nonzero(kept := information > 1e-9 * sizes**2))):
        return None
    statistic, rest = (
        float(((added @ rows.residuals / scale @ axes)[kept] ** 2 / information[kept]).sum()),
        model.measures.df_residual,
    )
    # It is stated as an F, as RESET is for the other kinds.
    return ResidualTest(statistic / df, f_p_value(statistic / df, df, rest), statistic / rest, df, rest)


@dataclass(frozen=True)
class _Shape:
    """How normal one random term's effects look."""

    name: str
    p_value: float
    size: float
    furthest_level: str
    furthest: float  # In standard deviations.


def effects_finding(fitted: Fitted) -> Finding:
    if not (shapes := _shapes(fitted)):
        why = f"No random term has {_FEWEST_LEVELS} levels whose effects are known well enough to judge."
        return not_available("random_effects", fitted, why)
    worst = min(shapes, key=lambda own: own.p_value if own.size > SHAPE_THAT_MATTERS else 1 + own.p_value)
    p_value = min(1, worst.p_value * len(shapes))
    if p_value >= SIGNIFICANT or worst.size <= SHAPE_THAT_MATTERS:
        message = f"No evidence that the groups' effects are far from normal ({state_p(p_value)})."
        return Finding(check="random_effects", status="ok", message=message)
    message = (
        f"The effects of {worst.name} are not normal ({state_p(p_value)}). The furthest is that of "
        f"{quote(worst.furthest_level)}, at {show(worst.furthest, 2)} standard deviations. Intervals for new groups "
        "depend on normality; tests of the coefficients do so less as the groups grow in number."
    )
    words = "Check that group's rows, or add a fixed term that tells such groups from the others."
    return concern("random_effects", message, Remedy(words))


def _shapes(fitted: Fitted) -> list[_Shape]:
    """A mode is shrunk by as much as its group is small, so each is judged against its own standard deviation."""
    model, found = fitted.model, []
    # A generalised model's modes are near normal only in groups that show over half of their effect.
    least_share = 0.5 if model.kind.has_working_weights else 1e-6
    for design, effects in zip(model.design.random, model.details.blocks, strict=True):
        totals = np.square(effects.root).sum(axis=1)
        of_coefficients = np.square(effects.sensitivities * model.kind.error_scale(model)).sum(axis=2)
        variances = totals - effects.std_errors(model.details.equations) ** 2 - of_coefficients
        for term, modes, own, total in zip(design.columns.names, effects.modes.T, variances.T, totals, strict=True):
            if len(used := np.flatnonzero(own > least_share * total)) < max(_FEWEST_LEVELS, 0.9 * len(own)):
                continue
            scores = modes[used] / np.sqrt(own[used])
            if shape := jarque_bera(*shape_of(Whole(scores)), len(scores)):
                test, at = shapiro_wilk(Whole(scores), len(scores)) or shape, np.argmax(np.abs(scores))
                name = f"{term} by {design.group}"
                found.append(_Shape(name, test.p_value, shape.size, effects.levels[used[at]], float(scores[at])))
    return found

"""Ordinal regression with proportional odds, as `MASS::polr`."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from math import nan
from typing import Any

import numpy as np
from scipy.linalg import block_diag

from app.arrays import Floats
from app.formula.design import Design
from app.formula.equation import write_response
from app.kinds.likelihood.checks import (
    enough_information,
    no_departure,
    tests_by_term,
    why_no_score_test,
    worst_departure,
)
from app.kinds.likelihood.design import WhiteDesign
from app.kinds.likelihood.estimates import Objective
from app.kinds.likelihood.kind import ROW_OPTIONS, SANDWICHES, LikelihoodDetails
from app.kinds.likelihood.outcomes import Chances, WithOutcomes, outcome_counts, scores_over, summed_over
from app.model.equation import write_right_side
from app.model.fitted import Fitted
from app.model.kind import PER_UNIT, Fit
from app.model.model import Model
from app.model.verdicts import OwnChecks, Remedy, concern
from app.numerals import show, state_p
from app.observations.accepts import Accepts
from app.observations.advice import with_family
from app.observations.families import links_of
from app.observations.observations import Observations
from app.observations.spec import Spec
from app.schemas.diagnostics import Finding, TermTest
from app.schemas.summary import ChiSquaredTest, Summary
from app.settings import Limits
from app.spelling import option
from app.stats.likelihood import ordinal
from app.stats.likelihood.concave import Derivatives
from app.stats.likelihood.links import LINKS, Link
from app.stats.linalg.compact import Matrix

_DEPARTURE_THAT_MATTERS = 0.005  # In chi-square for each row.
_MOST_TESTED = 600  # Parameters of the model that the test of proportional odds looks toward.


class Ordinal(WithOutcomes):
    name, title = "ordinal", "Ordinal regression"
    accepts = Accepts(("maximum_likelihood",), links_of("ordinal"), SANDWICHES, ROW_OPTIONS, has_own_constant=True)

    def objective(self, rows: Observations, columns: list[int] | None = None) -> Objective:
        design, link, counts = WhiteDesign.within_groups(rows, columns), LINKS[rows.spec.link], outcome_counts(rows)
        (rank, width), cuts = design.coordinates.shape, len(counts) - 1
        start = link.apply(np.cumsum(counts)[:-1] / counts.sum()) + np.mean(rows.whole.offset)
        blocks, shifts = design.blocks(rank + cuts), -design.means.repeat(cuts, axis=0)
        return Objective(
            partial(summed_over, blocks, partial(ordinal.derivatives, link)),
            np.append(np.zeros(rank), start),
            np.block([[design.coordinates, np.zeros((rank, cuts))], [shifts, np.eye(cuts)]]),
            np.append(design.basis.kept, width + np.arange(cuts)),
            design,
            partial(scores_over, blocks, partial(ordinal.scores, link)),
        )

    def names_of(self, spec: Spec, design: Design) -> list[str]:
        return [*design.names, *map("|".join, pairwise(spec.outcomes))]

    def tables_of_estimates(
        self, model: Model[LikelihoodDetails], rows: list[dict[str, Any]]
    ) -> dict[str, list[dict[str, Any]]]:
        width, no_ratio = len(model.design.names), dict.fromkeys(("ratio", "ratio_low", "ratio_high"), nan)
        return {"coefficients": rows[:width], "thresholds": [row | no_ratio for row in rows[width:]]}

    def equation(self, spec: Spec, design: Design, found: Fit[LikelihoodDetails], limits: Limits) -> str:
        terms = write_right_side(self.predictor(design, found.estimates, found.details), found.digits, limits)
        return f"{spec.link}(P({write_response(design)} <= level)) = threshold(level) - ({terms})"

    def reading(self, model: Model[LikelihoodDetails]) -> str:
        levels = model.spec.outcomes
        order = " < ".join(levels if len(levels) < 8 else (levels[0], "…", levels[-1]))
        ratio = f" Each odds ratio multiplies the odds of being above any given level {PER_UNIT}."
        sign = f"A positive estimate makes higher levels more likely, in the order {order}."
        return sign + ratio if model.spec.link == "logit" else sign

    def text_lines(self, summary: Summary) -> Iterator[str]:
        for own in summary.thresholds:
            yield f"Threshold {own.term}: {show(own.estimate, 6)}, standard error {show(own.std_error)}"
        yield from super().text_lines(summary)

    def outcome_map(self, model: Model[LikelihoodDetails]) -> "_Cumulative":
        return _Cumulative(model.spec.outcomes, model.details.reached, model.family.link)

    def own_checks(self, fitted: Fitted) -> OwnChecks:
        model, counts = fitted.model, outcome_counts(fitted.rows)
        # Whitehead's (1993) count of the rows that would say as much about a continuous response.
        effective = counts.sum() * (1 - np.sum((counts / counts.sum()) ** 3))
        enough = enough_information(model, effective, "rows' worth of information")
        if why := why_no_score_test(model) or _why_too_many_cuts(model):
            return OwnChecks([Finding(check="proportional_odds", status="not_available", message=why), enough])
        overall, each = self._test_of_proportional_odds(fitted)
        if worst := worst_departure(overall, each, _DEPARTURE_THAT_MATTERS * len(fitted.rows)):
            message = (
                f"The effect of {worst.term} differs between the thresholds (score test {state_p(worst.p_value)}), "
                "so its one coefficient is an average that may suit none of them."
            )
            words = f"Send {option('family', 'multinomial')}, which gives each outcome its own coefficients."
            ways = [] if model.design.offsets else [with_family(model.spec, "multinomial")]
            finding = concern("proportional_odds", message, Remedy(words, ways))
        else:
            finding = no_departure("proportional_odds", "effects that differ between the thresholds", overall)
        return OwnChecks([finding, enough], {"proportional_odds": overall}, each)

    def _test_of_proportional_odds(self, fitted: Fitted) -> tuple[ChiSquaredTest, list[TermTest]]:
        model, objective = fitted.model, self.objective(fitted.rows)
        rank, cuts = objective.design.z.shape[1], len(model.spec.outcomes) - 1
        point, blocks = objective.coordinates @ model.details.reached, objective.design.blocks(cuts * (rank + 1))
        _, gradient, information = summed_over(
            blocks, partial(ordinal.unconstrained_derivatives, model.family.link), point
        )
        scales = np.tile(np.append(len(fitted.rows) ** -0.5, np.ones(rank)), cuts)  # Each constant gets the norm 1 too.
        derivatives = Derivatives(nan, gradient * scales, information * np.outer(scales, scales))
        constant, slopes = np.hsplit(np.eye(rank + 1), [1])
        shared = np.hstack([np.kron(np.eye(cuts), constant), np.tile(slopes, (cuts, 1))])
        return tests_by_term(objective.design, derivatives, shared, lambda own: block_diag(*[slopes @ own] * cuts))


def _why_too_many_cuts(model: Model) -> str | None:
    if (cuts := len(model.spec.outcomes) - 1) == 1:
        return "With two levels there is only one threshold."
    is_large = cuts * (len(model.design.names) + 1) > _MOST_TESTED
    return "The levels and terms are too many to test." if is_large else None


@dataclass(frozen=True)
class _Cumulative(Chances):
    link: Link

    def predictors(self, x: Matrix, offset: Floats | float, constant: float = 1) -> Floats:
        coefficients, thresholds = np.split(self.parameters, [x.shape[1]])
        return np.asarray(constant * thresholds[:, None] - (x @ coefficients + offset))

    def gradients(self, x: Matrix, weights: Floats, constant: float = 1) -> Floats:
        return np.hstack([-weights.sum(axis=0) @ x, constant * weights.sum(axis=2).T])

    def chances(self, predictors: Floats) -> Floats:
        return ordinal.chances_of(self.link, predictors)

    def jacobian(self, predictors: Floats, outcome: int) -> Floats:
        cuts = np.arange(len(predictors))[:, None]
        return np.asarray(((cuts == outcome) * 1.0 - (cuts == outcome - 1)) * self.link.at(predictors).slope)

    def jacobian_slope(self, predictors: Floats, change: Floats, outcome: int) -> Floats:
        return self.jacobian(predictors, outcome) * self.link.at(predictors).bend * change

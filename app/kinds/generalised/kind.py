"""What the kinds share whose mean is a link function of the terms, and whose variance follows from the mean."""

from collections.abc import Callable, Iterator
from math import nan
from typing import Any, ClassVar, TypeVar

import numpy as np

from app.arrays import Floats
from app.kinds.generalised.measures import GeneralisedDetails, deviance_fields, wald_test
from app.kinds.generalised.text import generalised_measures
from app.kinds.linear.solution import span_of_design
from app.kinds.standard_errors import undefined_errors
from app.model.fitted import Fitted
from app.model.kind import LINEAR_PICTURES, ROW_CHECKS, Kind, ResidualCheck
from app.model.linearised import Linearised, generalised_block, without_separated
from app.model.model import Model
from app.model.predictor import NewRows
from app.notices import about_rows
from app.schemas.base import Notice
from app.schemas.fit import Picture, Question
from app.schemas.summary import Summary
from app.stats.influence import Influence, deviance_influence
from app.stats.linalg.blocks import Block
from app.stats.linalg.projection import Projection

D = TypeVar("D", bound=GeneralisedDetails)


class Generalised(Kind[D]):
    questions_from_rows: ClassVar[tuple[Question, ...]] = (*Kind.questions_from_rows, "anova")
    residual_checks: ClassVar[tuple[ResidualCheck, ...]] = ("link_test", "quantile_residuals", *ROW_CHECKS)
    pictures: ClassVar[tuple[Picture, ...]] = (*LINEAR_PICTURES, "calibration", "roc")
    has_working_weights = True

    def is_consistent(self, model: Model[D]) -> bool:
        return not model.details.dispersion < 0

    def summary_fields(self, model: Model[D]) -> dict[str, Any]:
        details = model.details
        return deviance_fields(details) | {
            "dispersion": details.dispersion,
            "iterations": details.iterations,
            "wald_test": wald_test(model.estimates, model.term_parameters),
        }

    def text_lines(self, summary: Summary) -> Iterator[str]:
        return generalised_measures(summary)

    def intervals(
        self, model: Model[D], rows: NewRows, eta: Floats, std_errors: Floats, critical: Floats | float
    ) -> tuple[dict[str, Floats], list[Notice]]:
        numbers, usable = model.family.link.with_interval(eta, std_errors, critical * std_errors), ~np.isnan(eta)
        impossible, spec = usable & ~(numbers["fit"] >= model.family.distribution.lowest_mean), model.spec
        message = f"under the {spec.link} link the terms give no mean that a {spec.family} response can have."
        warnings = about_rows("undefined_statistic", rows.frame.rows[impossible], message)
        warnings += undefined_errors(rows.frame.rows[usable & ~impossible & ~np.isfinite(numbers["conf_high"])])
        return numbers | dict.fromkeys(("pred_low", "pred_high"), np.full(len(eta), nan)), warnings

    def span(self, fitted: Fitted) -> Projection:
        return span_of_design(fitted.rows)

    def improvement(self, small: Fitted, large: Fitted, largest: Model[D]) -> tuple[float, float]:
        if largest.spec.family == "negative_binomial":  # Each has its own theta, and so its own kind of deviance.
            return nan, max(2 * (large.model.measures.log_likelihood - small.model.measures.log_likelihood), 0)
        fall = max(small.model.details.deviance - large.model.details.deviance, 0)
        return nan, fall / (largest.estimates.covariance.scale or nan) ** 2

    def linearise(self, model: Model[D], block: Block) -> Linearised:
        eta = (
            model.estimates.linear_predictor(block.matrix) + model.predictor.fitted_group_effects(block) + block.offset
        )
        return generalised_block(model.family, without_separated(model.estimates, model.family, block), eta)

    def influence(
        self, model: Model[D], rows: Linearised, leverage: Floats, norm_without: Callable[[int], float] | None
    ) -> Influence:
        dispersion = model.details.dispersion if model.family.estimates_dispersion else None
        return deviance_influence(
            rows.residuals, rows.deviance_residuals, leverage, model.shape, model.details.deviance, dispersion
        )

    def has_residuals(self, model: Model[D]) -> bool:
        if model.family.estimates_dispersion:
            return super().has_residuals(model)
        return model.measures.df_residual > 0 and model.details.deviance > 1e-9

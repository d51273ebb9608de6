"""What the kinds with random effects share."""

from collections.abc import Iterator
from dataclasses import replace
from math import isnan, nan
from typing import Any, ClassVar

import numpy as np
from numpy.random import Generator

from app.arrays import Floats
from app.formula.design import Design, RandomDesign
from app.kinds.linear.solution import span_of_design
from app.kinds.random.effects import BlockEffects, RandomPart
from app.kinds.random.errors import PredictorErrors
from app.kinds.random.solution import MOST_DENSE_COLUMNS, MOST_PARAMETERS, MixedDetails
from app.model.estimates import Estimates
from app.model.fitted import Fitted
from app.model.kind import RESIDUAL_PICTURES, Kind
from app.model.model import Model
from app.model.predictor import NewRows, Predictor, Terms
from app.numerals import show
from app.schemas.fit import Picture
from app.schemas.questions import RandomEffect
from app.schemas.summary import RandomCovariance, Summary
from app.stats.influence import Influence
from app.stats.linalg.basis import Basis
from app.stats.linalg.blocks import Blocks
from app.stats.linalg.projection import Projection
from app.stats.linalg.qr import factorise
from app.stats.mixed.cholesky import Equations
from app.stats.moments import norms


class WithRandomEffects(Kind[MixedDetails]):
    details_type = MixedDetails
    questions = (
        *("predict", "evaluate", "simulate", "export", "sql"),
        *("test", "covariance", "means", "effects", "anova", "compare", "diagnostics", "report"),
        *("inverse", "random_effects"),
    )
    pictures: ClassVar[tuple[Picture, ...]] = (
        *("fit", "coefficients", *RESIDUAL_PICTURES),
        *("leverage", "calibration", "roc", "random-effects"),
    )
    tests_only_by_wald = compares_by_likelihood = True

    def is_consistent(self, model: Model[MixedDetails]) -> bool:
        designs, blocks = model.design.random, model.details.blocks
        sizes = (len(design.columns.names) for design in designs)
        return (
            len(designs) == len(blocks)
            and all(own.suits(size, model.estimates.rank) for own, size in zip(blocks, sizes, strict=True))
            and _suits(model.details.equations, blocks)
            and set(model.grouping_columns) <= model.columns.keys()
            and model.details.residual_variance > 0 <= min(model.details.fixed_variance, model.details.random_variance)
        )

    def summary_fields(self, model: Model[MixedDetails]) -> dict[str, Any]:
        details = model.details
        fixed, random, rest = details.fixed_variance, details.random_variance, details.residual_variance
        return {
            "sigma": details.sigma,
            "random": list(map(_covariance, model.design.random, details.blocks)),
            "icc": random / (random + rest),
            "marginal_r_squared": fixed / (fixed + random + rest),
            "conditional_r_squared": (fixed + random) / (fixed + random + rest),
        }

    def text_lines(self, summary: Summary) -> Iterator[str]:
        for block in summary.random:
            yield f"Random effects of {block.group}, with {block.levels:,} levels:"
            for at, (term, size) in enumerate(zip(block.terms, block.std_devs, strict=True)):
                correlations = f", correlations {' '.join(show(own, 3) for own in block.correlations[at][:at])}"
                yield f"  {term}: standard deviation {show(size)}{correlations if at else ''}"
        yield from [] if isnan(summary.sigma) else [f"Sigma: {show(summary.sigma)}"]
        marginal, conditional = show(summary.marginal_r_squared), show(summary.conditional_r_squared)
        yield f"R-squared: marginal {marginal}, conditional {conditional}"
        yield f"Intraclass correlation: {show(summary.icc)}"

    def predictor(self, design: Design, estimates: Estimates, details: MixedDetails) -> Predictor:
        return Predictor(Terms(design, estimates), (RandomPart(design, details.blocks),))

    def redrawn_effects(self, model: Model[MixedDetails], rows: NewRows, random: Generator) -> Floats:
        return RandomPart(model.design, model.details.blocks).redrawn(rows, random)

    def random_effects(self, model: Model[MixedDetails]) -> list[RandomEffect]:
        return [
            RandomEffect(group=design.group, level=level, term=term, estimate=mode, std_error=error)
            for design, own in zip(model.design.random, model.details.blocks, strict=True)
            for level, *row in zip(own.levels, own.modes, own.std_errors(model.details.equations), strict=True)
            for term, mode, error in zip(design.columns.names, *(part.tolist() for part in row), strict=True)
        ]

    def leverages(self, fitted: Fitted) -> Floats:
        """A row's pull on its own fitted value, through the coefficients and through its groups' effects."""
        variances = fitted.rows.blocks.stack(lambda block: PredictorErrors.of_fitted(fitted.model, block).variances)
        weights = 1.0 if fitted.each_row.weights is None else fitted.each_row.weights
        return np.asarray(np.minimum(weights * variances / self.error_scale(fitted.model) ** 2, 1 - 1e-9))

    def working_basis(self, fitted: Fitted, blocks: Blocks) -> Basis:
        return factorise(blocks, intercept=fitted.model.design.intercept, provenance=fitted.rows.provenance).basis

    def span(self, fitted: Fitted) -> Projection:
        return span_of_design(fitted.rows)


def among_all_effects(found: Influence, leverage: Floats, rank: int) -> Influence:
    """Cook's distance is per parameter, and the groups' effects count for as many as the leverages add up to."""
    return replace(found, cooks_distance=found.cooks_distance * rank / leverage.sum())


def _suits(equations: Equations, blocks: tuple[BlockEffects, ...]) -> bool:
    columns = np.sort(np.concatenate([own.columns.ravel() for own in blocks]))
    is_whole = len(columns) == equations.width and np.array_equal(columns, np.arange(len(columns)))
    return is_whole and equations.is_valid(MOST_PARAMETERS, MOST_DENSE_COLUMNS)


def _covariance(design: RandomDesign, effects: BlockEffects) -> RandomCovariance:
    sizes = norms(effects.root, axis=1)
    directions = effects.root / np.where(sizes > 0, sizes, nan)[:, None]
    correlations = np.clip(directions @ directions.T, -1, 1)
    np.fill_diagonal(correlations, 1)
    return RandomCovariance(
        group=design.group,
        levels=len(effects.levels),
        terms=design.columns.names,
        std_devs=sizes.tolist(),
        correlations=correlations.tolist(),
    )

"""Testing whether counts vary more than their family allows."""

from typing import Any

import numpy as np

from app.engine.stream import Stream
from app.errors import Suggestion, quote
from app.model.linearised import Linearised
from app.numerals import show, state_p
from app.observations.advice import with_family
from app.observations.observations import Observations
from app.observations.piece import piece_of, trials_of
from app.spelling import option
from app.stats.likelihood.dispersion import pearson_test
from app.stats.tests.residual_tests import ResidualTest

# Under this, standard errors are less than a tenth too small.
_DISPERSION_THAT_MATTERS = 1.2


def dispersion_test(rows: Observations, linearised: Stream[Linearised], df: int) -> ResidualTest | None:
    """Pearson's test, for Poisson counts and binomial groups. Single trials and survey weights leave it no meaning."""
    family, n = rows.spec.family, len(rows)
    if (
        df < 1
        or rows.spec.sample
        or not (family == "poisson" or (family == "binomial" and rows.totals.trials_a_row.high >= 2))
    ):
        return None

    def sums(own: Linearised) -> tuple[Any, ...]:
        trials, mean, weights = trials_of(own.block), own.fitted, piece_of(own.block).response.weights
        kurtoses = 1 / mean if trials is None else (1 / (mean * (1 - mean)) - 6) / trials
        copies = len(mean) if weights is None else np.sum(weights[own.block.rows] / (1 if trials is None else trials))
        # A row with next to no variance adds next to nothing to the sum, except once in a long while.
        return (
            own.residuals @ own.residuals,
            copies,
            np.minimum(kurtoses[own.takes_part], n).sum(),
            own.takes_part.sum(),
        )

    squares, copies, kurtoses, count = linearised.sum(sums)
    # Whatever the weights stand for, their unit says nothing about the scatter.
    return pearson_test(float(squares * n / copies), float(kurtoses / count), df)


def is_overdispersed(test: ResidualTest | None) -> bool:
    return test is not None and test.p_value < 0.01 and test.size > _DISPERSION_THAT_MATTERS


def explain_overdispersion(rows: Observations, test: ResidualTest) -> tuple[str, str, list[Suggestion]]:
    """What overdispersion means for this fit, and the remedy in words and as suggestions."""
    spec = rows.spec
    harm = (
        f"so the standard errors are about {show(test.size**0.5, 2)} times too small"
        if spec.std_errors == "classical"
        else "which the standard errors allow for, but AIC and simulations do not"
    )
    message = (
        f"{quote(rows.design.response)} varies {show(test.size, 3)} times as much as the {spec.family} family allows "
        f"(Pearson {state_p(test.p_value)}), {harm}."
    )
    if rows.design.random:
        return message, "Add a column that numbers the rows, and a random intercept for it.", []
    families = [f"quasi{spec.family}"]
    families += ["negative_binomial"] if spec.family == "poisson" and not rows.design.groupings else []
    without = " without `method`" if spec.method == "firth" else ""
    remedy = f"Send {', or '.join(option('family', family) for family in families)}{without}."
    return message, remedy, [with_family(spec, family) for family in families]

"""A generalised model's measures as lines of text."""

from collections.abc import Iterator

from app.numerals import show, show_quartiles, state_p
from app.schemas.summary import JointHypothesis, Summary


def generalised_measures(summary: Summary) -> Iterator[str]:
    yield f"Deviance residuals: {show_quartiles(summary.residuals)}"
    yield f"Deviance: {show(summary.deviance, 6)} on {summary.df_residual:,} degrees of freedom"
    yield f"Null deviance: {show(summary.null_deviance, 6)}, share explained {show(summary.deviance_explained)}"
    yield f"Theta: {show(summary.theta)}" if summary.theta > 0 else f"Dispersion: {show(summary.dispersion)}"
    yield from tests_of_all_terms(summary)


def tests_of_all_terms(summary: Summary) -> Iterator[str]:
    if test := summary.lr_test:
        yield f"Likelihood ratio: {show(test.statistic)} on {test.df} degrees of freedom, {state_p(test.p_value)}"
    if wald := summary.wald_test:
        yield f"Wald test: {state_wald(wald)}"


def state_wald(test: JointHypothesis) -> str:
    name, df = ("chi-square", test.df1) if test.df2 is None else ("F", f"{test.df1} and {test.df2:,}")
    return f"{name} = {show(test.statistic)} on {df} degrees of freedom, {state_p(test.p_value)}"

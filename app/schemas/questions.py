"""Questions to a fitted model: hypotheses, adjusted means and average effects."""

from math import nan
from typing import Annotated, Literal

from pydantic import Field

from app.schemas.base import Level, Number, Options, Result, Shape
from app.schemas.summary import JointHypothesis
from app.schemas.table import Cell

Adjustment = Literal["tukey", "holm", "bonferroni", "none"]


class Question(Options):
    conf_level: Level | None = None
    """The level of the intervals. By default the model's."""


class QuestionAnswer(Result):
    conf_level: float
    """The level of the intervals."""


class Estimate(Shape):
    estimate: Number
    """The estimate; null where the data cannot give one."""
    std_error: Number
    """The estimate's standard error, from the model's own covariance."""
    conf_low: Number
    """The lower end of the confidence interval."""
    conf_high: Number
    """The upper end of the confidence interval."""
    df: Number
    """The degrees of freedom of its t; null for z."""


class TestedEstimate(Estimate):
    statistic: Number
    """t or z, as the model's coefficients have it."""
    p_value: Number
    """The two-sided p-value of the test against zero."""


class Difference(TestedEstimate):
    ratio: Number = nan
    """The one over the other, where that has a meaning."""
    ratio_low: Number = nan
    """The lower end of its interval, which is found on the log scale."""
    ratio_high: Number = nan
    """The upper end of its interval."""


class CovarianceMatrix(Result):
    terms: list[str]
    """The coefficients' names, in the order of the matrix."""
    covariance: list[list[Number]]
    """A row for each; null for one without an estimate."""


class HypothesesRequest(Question):
    hypotheses: Annotated[list[str], Field(min_length=1, max_length=1000)]
    """Equations in the coefficients' names, such as `wt = hp`. A name with other signs goes in backticks."""


class _Named(Shape):
    hypothesis: str
    """As it was sent. The estimate is its left side less its right."""


class Hypothesis(TestedEstimate, _Named):
    pass


class Hypotheses(QuestionAnswer):
    hypotheses: list[Hypothesis]
    """The test of each hypothesis on its own."""
    joint: JointHypothesis
    """The test that all hold at once."""


class MeansRequest(Question):
    of: Annotated[list[str], Field(min_length=1)]
    """The variables whose means are wanted. A term that makes categories, such as `cut(age, 3)`, may be named too."""
    by: list[str] = Field(default_factory=list)
    """Variables within whose values the means are given, and compared."""
    at: dict[str, Annotated[list[Cell], Field(min_length=1)]] = Field(default_factory=dict)
    """Values to use for a variable, in place of all its levels or its mean."""
    compare: Literal["pairwise", "reference"] | None = None
    """Compare every two means, or each with the first."""
    adjust: Adjustment | None = None
    """For many comparisons. By default `tukey` for `pairwise`, and `holm` for `reference`."""


class _Placed(Shape):
    at: dict[str, Cell]
    """The values at which it is taken."""


class InOwnUnits(Shape):
    estimate: Number
    """The estimate taken back. Under a log it is a geometric mean."""
    conf_low: Number
    """The lower end of its interval."""
    conf_high: Number
    """The upper end of its interval."""
    mean: Number
    """The arithmetic mean, by Duan's smearing."""


class Mean(Estimate, _Placed):
    outcome: str | None = None
    """Where a model gives the chances of several outcomes, the one whose chance this is."""
    back_transformed: InOwnUnits | None = None
    """For a log or root response, the same in the column's own units."""


class _Contrasted(_Placed):
    contrast: str
    """The later level less the earlier, such as `M - L`; or `slope`."""


class MeansComparison(Difference, _Contrasted):
    """On the link's scale. Under a log or logit link, or for a log response, the ratio is that of means or of odds."""

    outcome: str | None = None
    """Where a model gives the chances of several outcomes, the one whose chances are compared, as a difference."""


class Means(QuestionAnswer):
    means: list[Mean]
    """On the response's scale. The first of `of` varies fastest, and `by` slowest."""
    comparisons: list[MeansComparison]
    """Within each value of `by`, with adjusted p-values and intervals."""
    adjust: Adjustment | None
    """The adjustment that was used."""
    held: dict[str, Cell]
    """The value of each variable that was held fixed, an exposure included."""


class EffectsRequest(Question):
    variables: Annotated[list[str], Field(min_length=1)] | None = None
    """The variables whose effects are wanted. By default they are all of the model's."""
    by: str | None = None
    """A category of the model, within whose levels to average."""


class _OfVariable(Shape):
    variable: str
    """The variable that changes."""


class Effect(Difference, _Contrasted, _OfVariable):
    """The ratio is that of the two average predictions, in the response column's own units: an experiment's lift."""

    outcome: str | None = None
    """Where a model gives the chances of several outcomes, the one whose chance changes."""
    units: str
    """What the estimate is measured in, such as `mpg per unit of wt`. P(…) is a chance, from 0 to 1."""


class Effects(QuestionAnswer):
    effects: list[Effect]
    """The average effects, on the response's scale."""


class RandomEffect(Shape):
    group: str
    """The grouping."""
    level: str
    """The group."""
    term: str
    """The column whose coefficient varies."""
    estimate: float
    """The group's departure from the fixed coefficient: its conditional mode."""
    std_error: float
    """The random effect's conditional standard deviation, given the data and the estimated parameters."""


class RandomEffects(Result):
    effects: list[RandomEffect]
    """The effects, in order of random term and then of level."""


class InverseRequest(Question):
    variable: str
    """The numeric variable to solve for, such as a concentration."""
    responses: Annotated[list[float | None], Field(min_length=1, max_length=2000)]
    """New single readings, in the response column's own units. For a generalised model, each is a mean or a chance."""
    at: dict[str, Cell] = Field(default_factory=dict)
    """The value of each of the model's other variables."""


class InverseEstimate(Shape):
    response: Number
    """The reading."""
    estimate: Number
    """The value of the variable whose prediction is the reading; null if there is none, or several."""
    conf_low: Number
    """The least value whose interval holds the reading; null if there is no bound."""
    conf_high: Number
    """The upper end of the solution's interval; null if it has none."""
    extrapolation: bool | None
    """Whether the estimate lies beyond the range fitted."""


class Inverse(QuestionAnswer):
    variable: str
    """The variable that was solved for."""
    estimates: list[InverseEstimate]
    """The solution for each reading, in order."""

"""The result of checking a model's assumptions."""

from typing import Literal

from pydantic import Field

from app.errors import Suggestion
from app.schemas.base import Number, Result, Shape
from app.schemas.summary import ChiSquaredTest, FTest
from app.schemas.table import Cell

Check = Literal[
    "linearity",
    "normality",
    "constant_variance",
    "dispersion",
    "distribution",
    "calibration",
    "random_effects",
    "independence",
    "influence",
    "collinearity",
    "proportional_odds",
    "proportional_hazards",
    "information",
    "instrument_strength",
    "instrument_agreement",
    "endogeneity",
    "penalty",
]
RowOrder = Literal["row", "abs_residual", "leverage", "cooks_distance"]


class RowDiagnostics(Shape):
    """One row of the table. An unused row holds nulls."""

    row: int
    """The position among the table's data rows, from 1."""
    observed: Number
    """The response."""
    fitted: Number
    """The model's fitted value for the row."""
    residual: Number
    """The observed value minus the fitted value."""
    leverage: Number
    """How unusual the row's predictors are, from 0 to 1."""
    standardized: Number
    """The residual over its standard error; for a robust fit, over the robust scale. A generalised model has deviance
    residuals here."""
    studentized: Number
    """The residual over a standard error estimated without this row."""
    cooks_distance: Number
    """How far all fitted values move when it is left out."""
    dffits: Number
    """How far its own fitted value moves, in standard errors."""
    weight: Number
    """The row's weight; for a robust fit, the final robust weight."""
    values: dict[str, Cell] | None
    """The row's value of each of the model's variables."""


class Test(Shape):
    statistic: Number
    """The test statistic."""
    p_value: Number
    """The test's p-value."""


class OutlierTest(Test):
    row: int
    """The row with the largest studentized residual."""


class Tests(Shape):
    """Each is null where it does not apply."""

    shapiro_wilk: Test | None = None
    """Normality, up to 5,000 rows. For a generalised model, that of its quantile residuals."""
    jarque_bera: ChiSquaredTest | None = None
    """Normality, from skewness and kurtosis."""
    breusch_pagan: ChiSquaredTest | None = None
    """Constant variance (Koenker's studentized form)."""
    durbin_watson: Test | None = None
    """Independence of neighbouring rows, two-sided."""
    reset: FTest | None = None
    """Linearity: Ramsey's test of the fitted values' squares and cubes."""
    dispersion: ChiSquaredTest | None = None
    """Pearson's test that counts vary no more than their family allows."""
    hosmer_lemeshow: ChiSquaredTest | None = None
    """That a binary response's events are as frequent as predicted."""
    proportional_odds: ChiSquaredTest | None = None
    """The score test that an ordinal model's coefficients are the same at every threshold."""
    proportional_hazards: ChiSquaredTest | None = None
    """The score test that a Cox model's hazard ratios do not change with time, as `cox.zph`."""
    lack_of_fit: FTest | None = None
    """For a curve fitted to replicates: that it misses their means by no more than they scatter."""
    outlier: OutlierTest | None = None
    """The most extreme row, with a Bonferroni p-value."""


class TermTest(ChiSquaredTest):
    term: str
    """The term."""


class Inflation(Shape):
    term: str
    """The term."""
    gvif: Number
    """The term's generalised variance inflation factor."""
    df: int
    """The number of coefficients that are estimated for the term."""


class Finding(Shape):
    check: Check
    """The assumption."""
    status: Literal["ok", "concern", "not_available"]
    """`ok` means no evidence of a departure that matters; it is never proof."""
    message: str
    """The verdict in plain words."""
    remedy: str | None = None
    """For a concern: the option to send or the formula to try."""
    suggestions: list[Suggestion] = Field(default_factory=list)
    """The remedy as changes to the request that fitted the model, the likeliest first."""


class Diagnostics(Result):
    model_id: str | None
    """The model's id."""
    findings: list[Finding]
    """A verdict on each of the model's assumptions."""
    tests: Tests
    """The tests behind the findings."""
    term_tests: list[TermTest]
    """The test of proportional odds or of proportional hazards, for each term."""
    auc: Number
    """For a binomial model: the chance that an event has a higher fitted value than a non-event."""
    vif: list[Inflation]
    """Variance inflation by term; empty for a single term."""
    condition_number: Number
    """The condition number of the design's estimated columns, each scaled to unit length."""
    influential: list[RowDiagnostics]
    """The rows with a Cook's distance over 4/n, largest first, 20 at most."""
    total_rows: int
    """The number of data rows in the table, used or not."""
    rows: list[RowDiagnostics]
    """The page of rows asked for."""

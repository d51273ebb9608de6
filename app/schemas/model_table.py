"""Several models side by side."""

from typing import Annotated, Literal

from pydantic import Field

from app.schemas.base import Level, Number, Options, Result, Shape


class ModelTableRequest(Options):
    model_ids: Annotated[list[str], Field(min_length=1, max_length=20)]
    """The models' ids or aliases, in the order of the columns."""
    ratios: bool = False
    """Show odds, rate or hazard ratios in place of the estimates, for each model that has them."""
    intervals: bool | None = None
    """Show confidence intervals in place of standard errors. By default only ratios have them."""
    conf_level: Level = 0.95
    """The level of the intervals."""


class ModelTableQuery(Options):
    format: Literal["json", "csv", "markdown", "latex", "html"] = "json"
    """`latex` needs the package booktabs, and `html` is a table to put in a page."""


class TabledModel(Shape):
    id: str | None
    """The model's id."""
    label: str
    """The heading of its column: its name, or else its number."""
    formula: str
    """The model's formula."""
    shows: str
    """What its figures are, such as `estimate` or `odds ratio`."""
    different_rows: bool
    """Whether it was fitted to other rows than the first model."""
    different_response: bool
    """Whether it has another response than the first model."""


class TabledEstimate(Shape):
    estimate: Number
    """The estimate, or its ratio."""
    std_error: Number
    """The standard error; null for a ratio."""
    conf_low: Number
    """The lower end of the confidence interval."""
    conf_high: Number
    """The upper end of the confidence interval."""
    p_value: Number
    """The two-sided p-value of the test of no effect."""


class TabledTerm(Shape):
    term: str
    """The coefficient."""
    cells: list[TabledEstimate | None]
    """One for each model; null where the model lacks the term."""


class TabledMeasure(Shape):
    measure: str
    """What the row shows, such as `n`, an absorbed effect, or the kind of standard errors."""
    cells: list[int | float | str | None]
    """The measure's value for each model."""


class ModelTable(Result):
    models: list[TabledModel]
    """The models, which are the table's columns."""
    terms: list[TabledTerm]
    """A row for each coefficient of any model."""
    measures: list[TabledMeasure]
    """The rows under the coefficients."""
    intervals: bool
    """Whether a written table shows intervals, and not standard errors."""
    notes: list[str]
    """The sentences that go under the table."""

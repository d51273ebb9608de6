"""The request and result of a prediction."""

from typing import Annotated, Literal

from pydantic import Field, with_config
from typing_extensions import TypedDict

from app.schemas.base import Level, Number
from app.schemas.table import SentCell, TableRequest, TableResult


class PredictRequest(TableRequest):
    model_id: str
    """A model's id or alias."""
    conf_level: Level | None = None
    """The level of the intervals. By default the model's."""
    on_unknown_level: Literal["error", "null"] = "error"
    """Whether a category that the model has not seen refuses the request or makes its row null."""
    on_non_finite: Literal["error", "null"] = "error"
    """Whether a row with no finite value for a term, such as the log of zero, is refused or gets a null prediction."""
    keep: Annotated[list[str], Field(max_length=1000)] | None = None
    """Columns to give back with each prediction, such as a key. A CSV answer has all of them by default."""
    times: Annotated[list[Annotated[float, Field(ge=0)]], Field(min_length=1, max_length=1000)] | None = None
    """For a Cox model: the times at which to give each row's chance of having had no event."""


# These are dicts: making 100,000 models would take five times as long as all the rest.
@with_config(use_attribute_docstrings=True)
class Survival(TypedDict):
    time: float
    """One of `times`."""
    estimate: Number
    """The chance of no event up to and including that time; null past the longest time that was followed."""
    conf_low: Number
    """The lower end of its confidence interval."""
    conf_high: Number
    """The upper end of its confidence interval."""


@with_config(use_attribute_docstrings=True)
class BackTransformed(TypedDict):
    fit: Number
    """The fit in the column's own units. It is the median if the errors are symmetric, and is not the mean."""
    pred_low: Number
    """The lower end of the prediction interval."""
    pred_high: Number
    """The upper end of the prediction interval."""
    mean: Number
    """The mean, by Duan's smearing. It assumes that the errors are alike in all rows."""


@with_config(use_attribute_docstrings=True)
class Prediction(TypedDict):
    row: int
    """The position among the table's data rows, from 1."""
    fit: Number
    """The expected response. A Cox or conditional logistic model gives a ratio to a reference row, and a model of
    several outcomes gives `probabilities` instead."""
    std_error: Number
    """The standard error of `fit`."""
    conf_low: Number
    """The lower end of the interval for the mean response."""
    conf_high: Number
    """The upper end of the interval for the mean response."""
    pred_low: Number
    """The lower end of the interval for one new observation; null in a generalised model."""
    pred_high: Number
    """The upper end of the interval for one new observation."""
    link_fit: Number
    """The fit on the link's scale, such as the log odds."""
    probabilities: dict[str, float] | None
    """Where a model has several outcomes, the chance of each."""
    most_likely: str | None
    """The outcome with the greatest chance."""
    survival: list[Survival] | None
    """For a Cox model, the survival at each of `times`."""
    extrapolation: bool | None
    """Whether the row lies outside the data fitted."""
    back_transformed: BackTransformed | None
    """For a log or square-root response, the prediction in the column's own units."""
    values: dict[str, SentCell] | None
    """The row's cells in the columns of `keep`."""


class Predictions(TableResult):
    model_id: str | None
    """The id of the model that answered."""
    response: str
    """What is predicted, such as `log(y)`."""
    conf_level: float
    """The level of the intervals."""
    predictions: list[Prediction]
    """The prediction for each row, in order."""

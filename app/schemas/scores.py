"""Scoring a model's predictions of rows that it was not fitted to."""

from math import nan
from typing import Annotated

from pydantic import Field

from app.schemas.base import Level, Number, Shape
from app.schemas.fit import FitRequest, Scheme
from app.schemas.table import TableRequest, TableResult


class EvaluationRequest(TableRequest):
    conf_level: Level | None = None
    """The level of the prediction intervals whose coverage is counted. By default the model's."""
    by: str | None = None
    """A column, within each of whose values the rows are scored too."""
    threshold: Annotated[float, Field(ge=0, le=1)] | None = None
    """For a binary response: count a row as a predicted event if its chance is at least this."""


class Classification(Shape):
    """What a threshold makes of a binary model's chances. Each count is of observations."""

    threshold: float
    """The least chance that counts as a predicted event."""
    true_positives: float
    """Events that were predicted."""
    false_positives: float
    """Non-events that were predicted as events."""
    false_negatives: float
    """Events that were missed."""
    true_negatives: float
    """Non-events that were predicted as such."""
    precision: Number
    """The share of the predicted events that happened."""
    recall: Number
    """The share of the events that were predicted."""


class Scores(Shape):
    """On the scale of the formula's response, with a row counting as its trials and its sampling weight say.

    Each is null where it does not apply.
    """

    n: int
    """The rows scored."""
    n_dropped: int
    """The rows without a response or without a prediction."""
    rmse: Number = nan
    """The root of the mean squared error."""
    mae: Number = nan
    """The mean absolute error."""
    r_squared: Number = nan
    """One less the squared errors over the squares about these rows' own mean. It can be negative."""
    coverage: Number = nan
    """The share of responses inside their prediction intervals."""
    log_loss: Number = nan
    """For a response in categories: minus the mean log of the chance given to what happened."""
    brier: Number = nan
    """For a response in categories: the mean squared error of the chances, summed over more than two outcomes."""
    auc: Number = nan
    """For a binary response: the chance that an event has a higher prediction than a non-event."""

    accuracy: Number = nan
    """For an ordinal or multinomial response: the share of rows whose most likely outcome happened."""
    concordance: Number = nan
    """For survival times and matched sets: the share of comparable pairs that the model puts in the right order."""
    quantile_loss: Number = nan
    """For a quantile regression: the mean of the loss that it minimises, also called the pinball loss."""
    share_below: Number = nan
    """For a quantile regression: the share of responses at or under their prediction. It should be near `tau`."""


class EvaluatedScores(Scores):
    classification: Classification | None = None
    """The counts at the `threshold`, if one was sent."""


class SegmentScores(EvaluatedScores):
    group: str
    """The value of `by`."""


class Evaluation(TableResult, EvaluatedScores):
    groups: list[SegmentScores] = Field(default_factory=list)
    """The scores within each value of `by`."""


class CrossValidationRequest(FitRequest):
    """The fields of a fit. `scheme`, `folds`, `seed` and `fold_by` make the folds."""


class FoldScores(Scores):
    fold: str
    """The fold's number, or its value of `fold_by`."""


class CrossValidation(TableResult, Scores):
    """The scores are over all the held-out predictions, pooled. The AUC compares only rows of the same fold."""

    scheme: Scheme | None
    """How the folds were made; null with `fold_by`."""

    seed: int | None
    """The seed that repeats the folds."""
    folds: list[FoldScores]
    """The scores of each fold."""

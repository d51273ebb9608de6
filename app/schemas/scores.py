"""Scoring a model's predictions of rows that it was not fitted to."""

from math import nan
from typing import Annotated, Literal

from pydantic import Field

from app.schemas.base import Level, Number, Seed, Shape
from app.schemas.fit import FitRequest
from app.schemas.table import TableRequest, TableResult

Scheme = Literal["random", "clusters", "forward"]


class EvaluationRequest(TableRequest):
    conf_level: Level | None = None
    """The level of the prediction intervals whose coverage is counted. By default the model's."""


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
    """For a binary response: minus the mean log of the chance given to what happened."""
    brier: Number = nan
    """For a binary response: the mean squared error of the chances."""
    auc: Number = nan
    """For a binary response: the chance that an event has a higher prediction than a non-event."""


class Evaluation(TableResult, Scores):
    pass


class CrossValidationRequest(FitRequest):
    scheme: Scheme | None = None
    """`clusters` keeps each cluster in one fold, and `forward` predicts each stretch of time from those before it. By
    default `clusters` with a `cluster`, `forward` with a `time`, and otherwise `random`."""
    folds: Annotated[int, Field(ge=2)] | None = None
    """How many folds: by default 10. As many as there are rows leaves one out at a time."""
    seed: Seed | None = None
    """Makes the folds repeatable."""
    fold_by: str | None = None
    """Instead of `folds`: a column, each of whose values is a fold."""


class FoldScores(Scores):
    fold: str
    """Its number, or its value of `fold_by`."""


class CrossValidation(TableResult, Scores):
    """The scores are over all the held-out predictions, pooled. The AUC compares only rows of the same fold."""

    scheme: Scheme | None
    """How the folds were made; null with `fold_by`."""

    seed: int | None
    """The seed that repeats the folds."""
    folds: list[FoldScores]
    """Each fold's own."""

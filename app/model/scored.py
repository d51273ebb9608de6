"""Rows whose predictions are to be scored."""

from dataclasses import dataclass

from app.arrays import Floats, Ints
from app.settings import Limits

# Each score as a sum and what it is divided by, so that the scores of several folds can be pooled.
OwnScores = dict[str, tuple[float, float]]


@dataclass(frozen=True)
class ScoredRows:
    """Each row has a response and a prediction."""

    y: Floats
    counts: Floats  # How many observations each row is.
    eta: Floats
    chances: Floats  # (outcomes, rows) For a model of several outcomes.
    spans: Floats | None  # For survival times.
    groups: Ints  # Each row's stratum or matched set.
    limits: Limits

"""Cutting a model's rows into the folds of a cross-validation, as what the rows stand for requires."""

from dataclasses import dataclass

import numpy as np

from app.arrays import Floats, Ints
from app.errors import Problem, idle_field, invalid_field, suggest
from app.model.fitted import Fitted
from app.schemas.scores import CrossValidationRequest, Scheme
from app.stats.sampling import generator
from app.tables.column import Column, rows_by_level

_FOLDS_BY_DEFAULT = 10
AT_RANDOM = suggest("Draw the folds at random, row by row", scheme="random")


@dataclass(frozen=True)
class Folds:
    labels: Column  # Each row's fold. It is missing for the earliest rows of `forward`, which are only fitted to.
    scheme: Scheme | None = None
    seed: int | None = None

    @property
    def members(self) -> dict[str, Ints]:
        return rows_by_level(self.labels)

    def rows_to_fit(self, held_out: Ints) -> Ints:
        """The rows from which a fold is predicted."""
        codes, own = self.labels.values, self.labels.values[held_out[0]]
        return np.flatnonzero(~(codes >= own) if self.scheme == "forward" else codes != own)


def make_folds(request: CrossValidationRequest, whole: Fitted) -> Folds:
    spec = whole.model.spec
    scheme = request.scheme or ("clusters" if spec.cluster else "forward" if spec.time else "random")
    if scheme == "forward":
        return _forward(request, whole)
    if scheme == "clusters":
        return _at_random(_clusters(whole), request, "clusters", 0)
    # The caller may have counted the table's rows, and not just those used.
    return _at_random(np.arange(len(whole.frame)), request, "random", whole.model.origin.total_rows)


def _at_random(units: Ints, request: CrossValidationRequest, scheme: Scheme, most_folds: int) -> Folds:
    """`units` numbers, from 0, what each row must stay together with."""
    total = int(units.max()) + 1
    if (request.folds or 0) > max(total, most_folds):
        what = "rows" if scheme == "random" else "clusters"
        why = f"there are only {total:,} {what} to use. That many leaves one out at a time."
        raise invalid_field("folds", why, *([suggest("Leave one out at a time", folds=total)] if total > 1 else []))
    if (count := min(request.folds or _FOLDS_BY_DEFAULT, total)) == total:
        return Folds(_numbered(units.astype(float), count), scheme)
    random, seed = generator(request.seed)
    return Folds(_numbered((random.permutation(total) % count).astype(float)[units], count), scheme, seed)


def _clusters(whole: Fitted) -> Ints:
    piece, text = whole.rows.whole, whole.model.spec.cluster
    if text is None:
        raise idle_field("scheme", "`clusters` needs the column `cluster`.")
    if len(piece.clusters) > 1:
        detail = "No folds can keep the clusters of both ways whole. Send `fold_by` with the one to predict across."
        ways = [
            suggest(f"Leave out one {way} at a time", fold_by=way, folds=None, seed=None, scheme=None)
            for way in map(str.strip, text.split("+"))
        ]
        raise Problem("ambiguous_value", detail, column=text, suggestions=[*ways, AT_RANDOM])
    (clusters, labels), (strata, _) = piece.clusters[0], piece.strata
    return np.unique(strata * len(labels) + clusters, return_inverse=True)[1]


def _forward(request: CrossValidationRequest, whole: Fitted) -> Folds:
    """The rows in time order, in runs of about equal length. Rows that share a time go to the run of their first."""
    if (time := whole.model.spec.time) is None:
        raise idle_field("scheme", "`forward` needs the column `time`.")
    if request.seed is not None:
        raise idle_field("seed", f"the folds follow the order of {time}, so nothing is drawn.", AT_RANDOM)
    times = whole.frame.columns[time].values
    if (request.folds or 0) >= len(times):
        why = f"in time order, {len(times):,} rows make {len(times) - 1:,} folds at most."
        raise idle_field("folds", why, AT_RANDOM)
    count = min(request.folds or _FOLDS_BY_DEFAULT, len(times) - 1)
    ends = np.cumsum([len(run) for run in np.array_split(times, count + 1)])
    runs = np.searchsorted(ends, np.searchsorted(np.sort(times), times), side="right")
    present, codes = np.unique(runs, return_inverse=True)
    if len(present) < 2:
        detail = f"Nearly all rows share one value of {time}, so none can be predicted from earlier ones."
        raise Problem("too_few_rows", detail, column=time, suggestions=[AT_RANDOM])
    return Folds(_numbered(np.where(codes, codes - 1, np.nan), len(present) - 1), "forward")


def _numbered(codes: Floats, count: int) -> Column:
    return Column("category", codes, tuple(str(at + 1) for at in range(count)))

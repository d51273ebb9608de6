"""Cutting a model's rows into the folds of a cross-validation, as what the rows stand for requires."""

from dataclasses import dataclass

import numpy as np

from app.arrays import Floats, Ints
from app.errors import Problem, idle_field, invalid_field, suggest
from app.formula.evaluate import Scope
from app.formula.selection import group_labels
from app.formula.syntax import Node
from app.observations.observations import Observations
from app.observations.spec import Spec
from app.schemas.fit import Scheme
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


def make_folds(rows: Observations, scheme: Scheme | None, count: int | None, seed: int | None, most: int = 0) -> Folds:
    """`count` may be as high as `most`, for a caller who has counted the table's rows and not just those used."""
    spec = rows.spec
    scheme = scheme or default_scheme(spec)
    if scheme == "forward":
        return _forward(rows, count, seed)
    units = _clusters(rows) if scheme == "clusters" else np.arange(len(rows))
    total = int(units.max()) + 1
    if (count or 0) > max(total, most if scheme == "random" else 0):
        what = "rows" if scheme == "random" else "clusters"
        why = f"there are only {total:,} {what} to use. That many leaves one out at a time."
        raise invalid_field("folds", why, *([suggest("Leave one out at a time", folds=total)] if total > 1 else []))
    if (count := min(count or _FOLDS_BY_DEFAULT, total)) == total:
        return Folds(_numbered(units.astype(float), count), scheme)
    random, seed = generator(seed)
    return Folds(_numbered((random.permutation(total) % count).astype(float)[units], count), scheme, seed)


def default_scheme(spec: Spec) -> Scheme:
    return "clusters" if spec.cluster or spec.accepts.has_matched_sets else "forward" if spec.time else "random"


def folds_by(node: Node, scope: Scope) -> Folds:
    labels = group_labels(node, scope)
    scope.limits.check("max_folds", len(labels.levels), "folds", "Choose a column with fewer values for `fold_by`.")
    if len(labels.levels) < 2:
        raise Problem("too_few_rows", "The column `fold_by` has only one value in the rows used.")
    return Folds(labels)


def _clusters(rows: Observations) -> Ints:
    """Numbers, from 0, what each row must stay together with."""
    piece, text = rows.whole, rows.spec.cluster
    if rows.spec.accepts.has_matched_sets:
        return piece.group_codes
    if text is None:
        raise idle_field("scheme", "`clusters` needs the column `cluster`.")
    if len(piece.clusters) > 1:
        detail = "No folds can keep two-way clusters whole. Send `fold_by` with the one to predict across."
        ways = [
            suggest(f"Leave out one {way} at a time", fold_by=way, folds=None, seed=None, scheme=None)
            for way in map(str.strip, text.split("+"))
        ]
        raise Problem("ambiguous_value", detail, column=text, suggestions=[*ways, AT_RANDOM])
    (clusters, labels), (strata, _) = piece.clusters[0], piece.strata
    return np.unique(strata * len(labels) + clusters, return_inverse=True)[1]


def _forward(rows: Observations, count: int | None, seed: int | None) -> Folds:
    """The rows in time order, in runs of about equal length. Rows that share a time go to the run of their first."""
    if (time := rows.spec.time) is None:
        raise idle_field("scheme", "`forward` needs the column `time`.")
    if seed is not None:
        raise idle_field("seed", f"the folds follow the order of {time}, so no seed is needed.", AT_RANDOM)
    times = rows.whole.frame.columns[time].values
    if (count or 0) >= len(times):
        why = f"in time order, {len(times):,} rows make {len(times) - 1:,} folds at most."
        raise idle_field("folds", why, AT_RANDOM)
    count = min(count or _FOLDS_BY_DEFAULT, len(times) - 1)
    ends = np.cumsum([len(run) for run in np.array_split(times, count + 1)])
    runs = np.searchsorted(ends, np.searchsorted(np.sort(times), times), side="right")
    present, codes = np.unique(runs, return_inverse=True)
    if len(present) < 2:
        detail = f"Nearly all rows share one value of {time}, so none can be predicted from earlier ones."
        raise Problem("too_few_rows", detail, column=time, suggestions=[AT_RANDOM])
    return Folds(_numbered(np.where(codes, codes - 1, np.nan), len(present) - 1), "forward")


def _numbered(codes: Floats, count: int) -> Column:
    return Column("category", codes, tuple(str(at + 1) for at in range(count)))

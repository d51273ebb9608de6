"""A generalised model's maximum, and what to say if it has none."""

from dataclasses import dataclass
from math import nan

import numpy as np

from app.engine.stream import Stream
from app.errors import Problem, Suggestion, first_rows, name_rows, quote
from app.lazy import lazy
from app.model.linearised import Linearised, generalised_block
from app.notices import FoundRows
from app.observations.advice import refit
from app.observations.observations import Observations
from app.observations.piece import Piece
from app.schemas.base import Notice
from app.spelling import option
from app.stats.likelihood.family import Family
from app.stats.likelihood.irls import Likelihood
from app.stats.likelihood.newton import Maximum
from app.stats.linalg.basis import Basis


@dataclass(frozen=True)
class Solved:
    rows: Observations
    likelihood: Likelihood
    maximum: Maximum
    theta: float = nan
    # The rows fitted exactly in the limit, which have no weight. They have no weight in the likelihood.
    separated: FoundRows | None = None
    full_basis: Basis | None = None  # With those rows.

    def linearised(self) -> Stream[Linearised]:
        likelihood, centred = self.likelihood, self.maximum.point
        return likelihood.blocks.mapped(lambda b: generalised_block(likelihood.family, b, likelihood.eta(b, centred)))

    @lazy
    def infinite(self) -> list[int]:
        """The columns whose coefficients all the rows determine, but those that are not separated do not."""
        if self.full_basis is None:
            return []
        basis, each = self.likelihood.basis, np.eye(len(self.full_basis.center))
        each -= each[:, :1] * basis.center
        departures = basis.departures(each, each[:, basis.kept] @ basis.whitening)
        lost = np.any(departures[:, np.isin(basis.aliased, self.full_basis.kept)], axis=1)
        return [column for column in self.full_basis.kept.tolist() if lost[column]]


def deviance_at(family: Family, constant: float, piece: Piece) -> float:
    """The deviance of a piece when its predictor is only a constant and any offset."""
    return family.deviance(
        piece.response.y, family.link.at(np.array([constant]) + piece.offset), piece.response.weights
    )


def not_converged(rows: Observations) -> Problem:
    link = rows.spec.link
    advice = (
        f"Under the {link} link the best fit may need a mean of zero or less. Send {option('link', 'log')}."
        if link in ("identity", "sqrt", "inverse")
        else "Look for extreme values, or a category whose responses cannot have a positive mean, or use fewer terms."
    )
    ways = [refit(rows.spec, "Use the log link", link="log")] if link in ("identity", "sqrt", "inverse") else []
    return Problem("not_converged", f"The fit did not converge, even with shorter steps. {advice}", suggestions=ways)


def separation_warnings(solved: Solved) -> list[Notice]:
    if solved.separated is None:
        return []
    rows, names = solved.separated.first, [solved.rows.design.names[at] for at in solved.infinite]
    advice, ways = firth_advice(solved.rows)
    message = (
        f"The terms predict {quote(solved.rows.design.response)} exactly in {name_rows(rows)}, so the estimates of "
        f"{quote(*names)} are infinite, and null here. The others are their limits. {advice}"
    )
    return [
        Notice(
            code="separation", message=message, term=next(iter(names), None), rows=first_rows(rows), suggestions=ways
        )
    ]


def firth_advice(rows: Observations) -> tuple[str, list[Suggestion]]:
    """What to do about separation, in words and as suggestions."""
    if rows.spec.sample:
        return "Merge rare categories, or drop the term.", []
    family = rows.spec.family.removeprefix("quasi").replace("negative_binomial", "poisson")
    changes = {"method": "firth"} | ({} if family == rows.spec.family else {"family": family})
    send = " with ".join(option(*change) for change in changes.items())
    words = f"For finite estimates, send {send}; or merge rare categories, or drop the term."
    return words, [refit(rows.spec, "Use Firth's method", **changes)]

"""From a model's rows to the structure of its random effects, and from a solution to what is kept of them."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from app.arrays import Floats
from app.engine.supervision import declare_heavy
from app.errors import Problem, quote
from app.formula.design import RandomDesign
from app.kinds.random.effects import BlockEffects
from app.observations.advice import formula_of, refit, terms_of
from app.observations.observations import Observations
from app.schemas.base import Notice
from app.spelling import snippet
from app.stats.likelihood.newton import NotConverged
from app.stats.mixed.cholesky import Equations
from app.stats.mixed.linear import Solution
from app.stats.mixed.search import SINGULAR, Optimum, best_optimum
from app.stats.mixed.structure import RandomBlock, Structure
from app.stats.moments import norms

MOST_DENSE_COLUMNS, MOST_PARAMETERS = 8000, 60


@dataclass(frozen=True)
class MixedDetails:
    sigma: float  # NaN in a generalised model.
    blocks: tuple[BlockEffects, ...]
    equations: Equations
    # The variances on the link's scale that are due to the fixed terms, the groups, and the rest.
    fixed_variance: float
    random_variance: float
    residual_variance: float


class RandomProblem:
    """Each block's columns are made orthonormal, so that their units and origins cannot trouble the search."""

    def __init__(self, rows: Observations, *, needs_replicates: bool) -> None:
        """With `needs_replicates`, a block that could fit every row exactly is refused."""
        self._rows, piece, blocks = rows, rows.whole, []
        self._scalings: list[Floats] = []  # From each block's orthonormal effects to those of its own columns.
        for design in rows.design.random:
            labels = piece.random_groups[design.group]
            z = design.columns.matrix(piece.encoded, slice(None), len(rows))
            _check_levels(design, len(labels.levels), len(rows) if needs_replicates else None)
            triangle = np.linalg.qr(z, mode="r") / len(z) ** 0.5
            if len(z) < z.shape[1] or (np.abs(np.diag(triangle)) <= 1e-9 * norms(triangle, axis=0)).any():
                detail = f"The columns of {design.text} determine each other on the rows used. Drop one of its terms."
                raise Problem("too_few_rows", detail, term=design.text)
            self._scalings.append(np.linalg.inv(triangle))
            blocks.append(RandomBlock(design.group, labels.values.astype(np.intp), z @ self._scalings[-1]))
        self.structure = Structure(blocks)
        for amount, most, what in [
            (len(self.structure.start), MOST_PARAMETERS, "variances and correlations"),
            (self.structure.dense_width, MOST_DENSE_COLUMNS, "effects that are crossed with the largest grouping"),
        ]:
            if amount > most:
                raise Problem(
                    "limit_exceeded", f"The random terms have {amount:,} {what}, where the limit is {most:,}."
                )

    def optimum(self, criterion: Callable[[Floats], float]) -> Optimum:
        declare_heavy()
        try:
            return best_optimum(criterion, self.structure.start, lambda theta: bool(self._singular_blocks(theta)))
        except NotConverged:
            detail = (
                "The mixed model did not converge. The groups may fit the response exactly. Use fewer random terms."
            )
            raise Problem("not_converged", detail) from None

    def slopes(self, optimum: Optimum, measure: Callable[[Floats], Floats], unit: Floats) -> list[Floats]:
        """The change in a measure as theta moves by a standard error along each axis that the data determine.

        Raises if the fixed coefficients' covariance, which is `unit` at the optimum, rests on any other axis.
        """
        found = []
        for axis, length in zip(optimum.axes, optimum.lengths, strict=True):
            change = (measure(optimum.theta + axis) - measure(optimum.theta - axis)) / 2
            if np.isfinite(length):
                found.append(length * change)
            elif np.abs(change).max() > 1e-5 * np.abs(unit).max():
                detail = (
                    "The data do not determine a variance of the random terms. A grouping may also be a fixed term, "
                    "or its groups may differ in nothing but the fixed terms. Keep it on one side only."
                )
                raise Problem("not_converged", detail)
        return found

    def effects(self, theta: Floats, solution: Solution, to_coordinates: Floats) -> tuple[BlockEffects, ...]:
        """`to_coordinates` turns a gradient in the solution's beta into one in the model's coordinates."""
        relative, found = sparse.csr_array(solution.covariance_factor), []
        solved = relative @ solution.factor.back(solution.half_solved)
        each = zip(
            self._rows.design.random, self.structure.columns, self.structure.factors(theta), self._scalings, strict=True
        )
        for design, columns, factor, scaling in each:
            own = scaling @ solved[columns]
            levels, root = self._rows.whole.random_groups[design.group].levels, solution.scale * scaling @ factor
            found.append(
                BlockEffects(levels, root, own[..., -1], columns.astype(float), own[..., :-1] @ to_coordinates)
            )
        return tuple(found)

    def random_variance(self, theta: Floats, scale: float) -> float:
        """The random effects' variance, averaged over the rows (Johnson 2014)."""
        return float(scale**2 * theta @ theta)

    def warnings(self, theta: Floats) -> list[Notice]:
        return [self._singular_warning(at, theta) for at in self._singular_blocks(theta)]

    def _singular_blocks(self, theta: Floats) -> list[int]:
        sizes = (np.linalg.svd(factor, compute_uv=False) for factor in self.structure.factors(theta))
        return [at for at, own in enumerate(sizes) if own.min() < SINGULAR * max(1, own.max())]

    def _singular_warning(self, at: int, theta: Floats) -> Notice:
        design, factor = self._rows.design.random[at], self.structure.factors(theta)[at]
        simpler: list[RandomDesign] = []
        if np.abs(factor).max() < SINGULAR:
            what = (
                f"The variance of {design.text} is estimated as zero: its groups differ no more than chance has them."
            )
        else:
            what = f"The effects in {design.text} are estimated to have a correlation of one, or a variance of zero."
            simpler = [replace(design, terms=design.terms[:-1])] if design.intercept or len(design.terms) > 1 else []
        whole = self._rows.design
        random = (*whole.random[:at], *simpler, *whole.random[at + 1 :])
        formula = formula_of(self._rows.spec, replace(whole, random=random), terms_of(whole))
        message = (
            f"{what} The estimates hold, but the data do not support so much. A simpler model is {snippet(formula)}."
        )
        fields = {"method": None} if self._rows.spec.method == "reml" and "|" not in formula else {}
        ways = [refit(self._rows.spec, f"Fit {formula}", formula=formula, **fields)]
        return Notice(code="singular_fit", message=message, term=design.text, suggestions=ways)


def _check_levels(design: RandomDesign, levels: int, rows: int | None) -> None:
    if levels < 2:
        detail = f"{quote(design.group)} has one level in the rows used, and so has no variance. Drop {design.text}."
        raise Problem("too_few_rows", detail, term=design.text)
    if rows is not None and (effects := levels * len(design.columns.names)) >= rows:
        detail = (
            f"{design.text} has {effects:,} effects for {rows:,} rows, so they cannot be told from the residuals. "
            "Each group needs more rows than it has effects. Drop the term, or its slopes."
        )
        raise Problem("too_few_rows", detail, term=design.text)

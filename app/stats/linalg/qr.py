"""The QR factorisation of the centred [X | y], in column order, by partitions: Householder's, or else Cholesky's."""

from dataclasses import dataclass
from functools import lru_cache, partial, reduce

import numpy as np
from scipy.linalg.lapack import dgeqrf, dtrtri

from app.arrays import Floats, Mask
from app.engine.supervision import checkpoint
from app.lazy import lazy
from app.stats.linalg import gram
from app.stats.linalg.basis import Basis, unit_basis
from app.stats.linalg.blocks import Block, Blocks
from app.stats.linalg.compact import CompactMatrix
from app.stats.linalg.gram import CrossProducts, center_of, centred_products, triangle_of
from app.stats.moments import ARITHMETIC_ROUNDING, DATA_ROUNDING, EPSILON, Moments, norm, norms

# R's cut-off, but of the spread about the mean. A copy in other units, rounded to 8 digits or more, falls below it.
PLAIN_TOLERANCE = 1e-7
_FLOAT32_ROUNDING = 2.0**-24


@dataclass(frozen=True)
class Provenance:
    """Where each column came from, which says how much of it may be rounding."""

    plain: Mask  # Sent as it is, and so perhaps rounded in a file; not computed here.
    float32: Mask  # Sent in single precision.
    centred: bool = False  # Whether all the columns are known to have a mean of zero.

    def columns(self, which: list[int]) -> "Provenance":
        return Provenance(self.plain[which], self.float32[which], self.centred)


@dataclass(frozen=True)
class Factorisation:
    basis: Basis
    triangle: Floats  # (k, k) The kept columns' coordinates.
    whitened: Floats  # (k,) What each kept column explains of y beyond the earlier ones, as a signed norm.
    remainder: float  # The norm of y's residual.
    y_center: float
    y_size: float  # The response's norm about zero.

    @lazy
    def y_spread(self) -> float:
        """The response's norm about the center."""
        return float(np.hypot(norm(self.whitened), self.remainder))

    @property
    def whitened_rounding(self) -> float:
        """An explained norm up to this is the factorisation's own rounding."""
        return 16 * EPSILON * self.y_spread


def factorise(
    blocks: Blocks, *, intercept: bool, provenance: Provenance | None = None, known: CrossProducts | None = None
) -> Factorisation:
    """The QR factorisation of the design. With `intercept`, the first column is all ones. Raises OverflowError if the
    design is not finite. `known` are the blocks' cross-products, if an earlier pass has summed them.
    """
    width, has_many_rows = blocks.width + 1, blocks.height > gram.MANY_ROWS
    if known and has_many_rows:
        center, triangle = known.center, triangle_of(known.products)
    else:
        center = center_of(first := blocks.first(), intercept=intercept)
        products = partial(centred_products, center)
        # A compact design's first block lacks some levels, and so cannot show whether the whole is well conditioned.
        is_compact = isinstance(first.matrix, CompactMatrix)
        is_promising = has_many_rows and (is_compact or triangle_of(products(first)) is not None)
        triangle = triangle_of(blocks.total(products)) if is_promising else None
    if triangle is None:
        triangle = reduce(_merge, blocks.fold(partial(np.zeros, (width, width)), partial(_take_in, center)))
    uncentred = triangle.copy()
    uncentred[0] += triangle[0, 0] * center
    sizes = norms(uncentred, axis=0)
    if not np.isfinite(sizes).all():
        raise OverflowError
    spreads = norms(triangle, axis=0)[:-1]
    if provenance is None or not provenance.plain.any():
        return _drop_aliased(triangle, center, sizes, spreads, None)
    is_known = intercept or provenance.centred
    about_mean = norms(triangle[int(intercept) :, :-1], axis=0) if is_known else spreads_about_means(blocks)
    return _drop_aliased(triangle, center, sizes, spreads, (provenance, about_mean))


def factorise_array(x: Floats, y: Floats | None = None) -> Factorisation:
    """The factorisation of columns in memory, as they are. A column goes if earlier ones leave under 1e-7 of it."""
    response, width = np.zeros(len(x)) if y is None else y, x.shape[1]
    if not width:
        return Factorisation(unit_basis(0), np.zeros((0, 0)), np.zeros(0), norm(response), 0.0, norm(response))
    blocks = Blocks.built(len(x), width, lambda rows, _: Block(rows, x[rows], response[rows]))
    provenance = Provenance(np.ones(width, dtype=bool), np.zeros(width, dtype=bool), centred=True)
    return factorise(blocks, intercept=False, provenance=provenance)


def _take_in(center: Floats, triangle: Floats, block: Block) -> Floats:
    stacked = np.empty((len(triangle) + len(block.y), len(center)), order="F")
    stacked[: len(triangle)], rows = triangle, stacked[len(triangle) :]
    np.subtract(block.x, center[:-1], out=rows[:, :-1])
    np.subtract(block.y, center[-1], out=rows[:, -1])
    if block.weights is not None:
        rows *= np.sqrt(block.weights)[:, None]
    return _triangle_of(stacked)


def _merge(one: Floats, other: Floats) -> Floats:
    return _triangle_of(np.vstack([one, other]))


def _triangle_of(rows: Floats) -> Floats:
    """The R factor of these rows. It calls dgeqrf, the only such routine that lets other threads run meanwhile."""
    width = rows.shape[1]
    reflected: Floats = dgeqrf(rows, lwork=64 * width, overwrite_a=1)[0]
    return np.where(_upper(width), reflected[:width], 0.0)


@lru_cache(16)
def _upper(width: int) -> Mask:
    return ~np.tri(width, k=-1, dtype=bool)


def spreads_about_means(blocks: Blocks) -> Floats:
    """Each column's weighted norm about its weighted mean."""
    return np.asarray(blocks.total(lambda block: Moments.of(block.x, block.weights)).size)


def _drop_aliased(
    triangle: Floats, center: Floats, sizes: Floats, spreads: Floats, sent: tuple[Provenance, Floats] | None
) -> Factorisation:
    """A column goes if what earlier ones leave of it is within the rounding of the combination that explains it.

    A fixed share of the column's own size would drop timestamps, or else keep a duration beside its start and end.
    `sent` has the columns' provenance, and their spreads about their means.
    """
    width = len(spreads)
    rounding = as_sent = DATA_ROUNDING * sizes[:-1] + ARITHMETIC_ROUNDING * spreads
    plain, floors = np.zeros(width, dtype=bool), np.zeros(width)
    if sent:
        plain, floors = sent[0].plain, PLAIN_TOLERANCE * sent[1]
        as_sent = np.where(sent[0].float32, _FLOAT32_ROUNDING * sizes[:-1], rounding)
    inverse, kept, tolerances, rank = np.zeros((width, width)), np.arange(width), [], 0
    if (whole := _inverse_if_clear(triangle[:-1, :-1], np.maximum(as_sent, floors))) is not None:
        inverse, rank = whole, width
    for column in range(rank, width):
        checkpoint()
        combination = inverse[:rank, :rank] @ triangle[:rank, column]
        rest, errors = triangle[rank : column + 1, column], as_sent if plain[column] else rounding
        tolerance = errors[column] + np.abs(combination) @ errors[kept[:rank]]
        if norm(rest) <= (max(tolerance, floors[column]) if plain[column] else tolerance):
            tolerances.append(max(tolerance, 10 * norm(rest)))
            rest[:] = 0
            continue
        if rank < column:
            _reflect(triangle[rank : column + 1, column:])
        inverse[:rank, rank], inverse[rank, rank] = combination / -rest[0], 1 / rest[0]
        kept[rank], rank = column, rank + 1
    kept, coordinates = kept[:rank], triangle[:rank, :-1]
    dependencies = np.delete(coordinates, kept, axis=1) if tolerances else coordinates[:, :0]
    basis = Basis(
        center[:-1], kept, inverse[:rank, :rank].copy(), dependencies, spreads, sizes[:-1], np.array(tolerances)
    )
    whitened, remainder = triangle[:rank, -1].copy(), norm(triangle[rank:, -1])
    return Factorisation(basis, coordinates[:, kept], whitened, remainder, float(center[-1]), float(sizes[-1]))


def _inverse_if_clear(triangle: Floats, errors: Floats) -> Floats | None:
    """The inverse, if every column passes the test above even with these, the largest errors that it may use."""
    inverse, singular = dtrtri(triangle)
    return np.asarray(inverse) if not singular and (errors @ np.abs(inverse) < 1).all() else None


def _reflect(block: Floats) -> None:
    """One Householder step in place, which clears the first column below its top."""
    normal = block[:, 0] / norm(block[:, 0])
    normal[0] += np.copysign(1, normal[0])
    block -= np.outer(normal / abs(normal[0]), normal @ block)
    block[1:, 0] = 0

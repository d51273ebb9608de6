"""The check for a curve that the model misses, for kinds that cannot use the usual RESET."""

from math import inf

import numpy as np

from app.arrays import Floats
from app.model.fitted import Fitted
from app.model.verdicts import (
    CURVATURE_THAT_MATTERS,
    OwnChecks,
    Remedy,
    concern,
    matters,
    missed_curve,
    not_available,
    ok,
)
from app.schemas.summary import FTest
from app.stats.linalg.qr import factorise_array
from app.stats.moments import norm
from app.stats.tests.residual_tests import ResidualTest
from app.stats.tests.tails import f_p_value


def curvature_test(x: Floats, added: Floats, residuals: Floats, df_residual: int) -> ResidualTest | None:
    """The F test of the `added` columns beside x. Each has the shape (rows, columns), and is weighted."""
    found = factorise_array(np.hstack([x, added]), residuals)
    gains = found.whitened[found.basis.kept >= x.shape[1]]
    df1, df2 = len(gains), df_residual - len(gains)
    if not df1 or df2 < 1 or not found.remainder > 0:
        return None
    f = (norm(gains) / found.remainder) ** 2 * df2 / df1
    return ResidualTest(f, f_p_value(f, df1, df2), (norm(gains) / found.y_spread) ** 2, df1, df2)


def powers_of(index: Floats, highest: int = 3) -> Floats:
    """The standardised index to the powers from 2 up. Shape (powers, rows)."""
    is_flat = not (spread := index.std()) > 1e-9 * abs(index.mean())
    return np.asarray(((index - index.mean()) / (inf if is_flat else spread)) ** np.arange(2, highest + 1)[:, None])


def linearity_checks(fitted: Fitted, test: ResidualTest | None, words: str, name: str = "reset") -> OwnChecks:
    """`words` are the remedy, and `name` is the test's among the diagnostics."""
    if test is None or fitted.model.spec.sample:
        return OwnChecks([not_available("linearity", fitted, "The fitted values are too few to show a curve.")])
    tests = {name: FTest(statistic=test.statistic, df1=test.df1, df2=test.df2, p_value=test.p_value)}
    title = "RESET" if name == "reset" else name.replace("_", " ")
    if not matters(test, CURVATURE_THAT_MATTERS):
        return OwnChecks([ok("linearity", "a curve that the model misses", title, test)], tests)
    return OwnChecks([concern("linearity", missed_curve(title, test), Remedy(words))], tests)

"""Accuracy against exact rational arithmetic, on problems made to be hard."""

from fractions import Fraction
from math import comb, sqrt

import numpy as np
import pytest

from tests.helpers import assert_matches


def exact_fit(columns, y, weights):
    """Gauss-Jordan on the normal equations, in fractions."""
    x = [[Fraction(value) for value in column] for column in columns]
    y, weights, p = list(map(Fraction, y)), list(map(Fraction, weights)), len(columns)

    def dot(a, b):
        return sum(w * u * v for w, u, v in zip(weights, a, b, strict=True))

    rows = [[dot(x[i], other) for other in [*x, y]] + [Fraction(i == j) for j in range(p)] for i in range(p)]
    for i in range(p):
        rows[i] = [value / rows[i][i] for value in rows[i]]
        for j in set(range(p)) - {i}:
            rows[j] = [a - rows[j][i] * b for a, b in zip(rows[j], rows[i], strict=True)]
    variance = (dot(y, y) - sum(row[p] * dot(column, y) for row, column in zip(rows, x, strict=True))) / (len(y) - p)
    return [{"estimate": float(row[p]), "std_error": sqrt(variance * row[p + 1 + i])} for i, row in enumerate(rows)]


def assert_digits(api, columns, y, digits=11, weights=None, intercept=True):
    columns, y = [np.asarray(column, float).tolist() for column in columns], np.asarray(y, float).tolist()
    table = {f"x{at}": column for at, column in enumerate(columns)} | {"y": y} | ({"w": weights} if weights else {})
    summary = api.fit("y ~ ." if intercept else "y ~ 0 + .", table, weights="w" if weights else None, store=False)
    want = exact_fit([[1] * len(y)] * intercept + columns, y, weights or [1] * len(y))
    assert_matches(summary["coefficients"], want, rel=10**-digits, tiny=0)


@pytest.mark.parametrize("noise", [1e-3, 1, 1e3, 1e6])
@pytest.mark.parametrize("weights", [None, [1, 4, 0.25] * 8])
def test_a_quintic_under_noise_that_it_cannot_see(api, noise, weights):
    x = np.arange(24)
    # Sixth differences are orthogonal to every quintic, so the noise dwarfs the coefficients without moving them.
    residuals = np.convolve(np.random.default_rng(1).integers(-9, 9, 18), [(-1) ** k * comb(6, k) for k in range(7)])
    powers = [x**power for power in range(1, 6)]
    assert_digits(api, powers, 1 + sum(powers) + noise * residuals / np.array(weights or 1), weights=weights)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("intercept", [True, False])
def test_nearly_collinear_columns_in_wild_units(api, seed, intercept):
    random = np.random.default_rng(seed)
    common = random.normal(size=30)
    columns = [(common + 1e-3 * random.normal(size=30)) * 10.0 ** random.integers(-40, 40) for _ in range(5)]
    assert_digits(api, columns, common + 10.0 ** random.integers(-9, 2) * random.normal(size=30), intercept=intercept)


@pytest.mark.parametrize("seed", range(4))
def test_large_offsets_and_a_small_intercept(api, seed):
    random = np.random.default_rng(seed)
    columns = [1.7e9 + random.uniform(0, 100, 25), 2000 + random.normal(size=25)]
    assert_digits(api, columns, 3 * columns[0] - columns[1] + 1e-2 * random.normal(size=25))


def test_a_tenth_degree_polynomial_keeps_every_term(api):
    random = np.random.default_rng(0)
    x = random.uniform(-9, -3, 80)
    y = np.tanh(x + 6) + 0.003 * random.normal(size=80)
    summary = api.fit("y ~ poly(x, 10, raw = TRUE)", {"x": x.tolist(), "y": y.tolist()})
    want = exact_fit([(x**power).tolist() for power in range(11)], y.tolist(), [1] * 80)
    assert_matches(summary["coefficients"], want, rel=1e-6, tiny=0)


def test_sorted_rows_over_several_blocks(api):
    x = np.arange(9000.0)
    assert_digits(api, [x, x**2], 5 + 1e-4 * x + np.random.default_rng(0).normal(size=9000))


@pytest.mark.parametrize("terms", [" + ".join(["x", *(f"I(x^{k})" for k in range(2, 11))]), "poly(x, 10, raw = TRUE)"])
def test_a_polynomial_is_that_of_the_exact_powers(api, terms):
    """As NIST's Filip, where the rounding of the powers alone would cost half the digits."""
    random = np.random.default_rng(3)
    x, y = random.uniform(-9, -3, 40).tolist(), random.normal(size=40).tolist()
    rows = [
        [Fraction(value) ** power for power in range(11)] + [Fraction(own)] for value, own in zip(x, y, strict=True)
    ]
    # Sweeping the cross-products leaves the estimates, the inverse and the residuals' sum of squares (Goodnight 1979).
    swept = np.array(rows).T @ np.array(rows)
    for at in range(11):
        column, row, pivot = swept[:, at].copy(), swept[at] / swept[at, at], swept[at, at]
        swept -= np.outer(column, row)
        swept[at], swept[:, at] = row, -column / pivot
        swept[at, at] = 1 / pivot
    found = api.fit(f"y ~ {terms}", {"x": x, "y": y})["coefficients"]
    assert [own["estimate"] for own in found] == pytest.approx(swept[:11, 11].astype(float), rel=1e-12, abs=0)
    errors = (np.diag(swept)[:11] * swept[11, 11] / 29).astype(float) ** 0.5
    assert [own["std_error"] for own in found] == pytest.approx(errors, rel=1e-11, abs=0)

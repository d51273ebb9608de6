"""Absorbed effects where the panel is awkward. A fit with a column for each level is the reference."""

import numpy as np
import pandas as pd
import pytest

from app.stats.linalg import absorb
from tests.helpers import answer, assert_matches, assert_refused, codes, estimates

# Firms a and b share years 1 and 2, and firms c and d share 3 and 4, so the two pairs are not linked.
APART = {
    "firm": list("aabbccdd"),
    "year": [1, 2, 1, 2, 3, 4, 3, 4],
    "x": [1, 2, 2, 5, 0, 4, 3, 3],
    "y": [1, 4, 2, 9, 0, 7, 5, 4],
}


def assert_as_with_columns(api, table, slopes, effects, **fields):
    absorbed = api.fit(f"y ~ {slopes} | {' + '.join(effects)}", table, **fields)
    full = api.fit(f"y ~ {slopes} + " + " + ".join(f"factor({name})" for name in effects), table, **fields)
    want = [
        {key: row[key] for key in ("estimate", "std_error")}
        for row in full["coefficients"][1 : 1 + len(absorbed["coefficients"])]
    ]
    assert_matches(
        absorbed, {"coefficients": want} | {key: full[key] for key in ("df_residual", "r_squared", "aic")}, 1e-7
    )
    return absorbed, full


def test_levels_that_are_not_linked_cannot_be_combined(api):
    model, _ = assert_as_with_columns(api, APART, "x", ["firm", "year"])
    found = api.predict(model, {"firm": ["a", "a"], "year": [2, 3], "x": [1, 1]})
    assert [row["fit"] is None for row in found["predictions"]] == [False, True]
    assert_refused(api.try_predict(model, {"firm": ["e"], "year": [1], "x": [1]}), "unknown_level", "'e'")


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_a_long_chain_of_firms(api, family):
    random, worker = np.random.default_rng(0), np.arange(1800) // 6
    firm, x = worker + np.arange(1800) % 2, random.normal(size=1800)
    y = random.poisson(np.exp(3 + 0.2 * x + np.sin(firm / 20)))
    table = {"worker": worker.tolist(), "firm": firm.tolist(), "x": (1e6 + x + firm / 10).tolist(), "y": y.tolist()}
    assert_as_with_columns(api, table, "x", ["worker", "firm"], family=family)


def test_a_slope_that_the_effects_determine_cannot_be_moved(api):
    table = APART | {"size": [10, 10, 20, 20, 5, 5, 7, 7]}
    model = api.fit("y ~ size + x | firm", table)
    assert (estimates(model)[0], codes(model)) == (None, ["aliased_terms"])
    found = api.predict(model, {"firm": ["a", "a"], "size": [10, 11], "x": [1.5, 1.5]})["predictions"]
    assert_matches([row["fit"] for row in found], [2.5, None])


def test_a_row_that_goes_may_leave_another_alone(api):
    more = {"firm": ["e", "e"], "year": [4, 5], "x": [9, 1], "y": [0, 50]}
    model = api.fit("y ~ x | firm + year", {name: APART[name] + more[name] for name in APART})
    assert (model["n"], model["n_dropped"], model["warnings"][0]["rows"]) == (8, 0, [9, 10])


def test_zeros_in_a_poisson_model(api):
    model = api.fit("y ~ x | firm", APART | {"y": [1, 4, 2, 9, 0, 0, 5, 4]}, family="poisson")
    assert (model["n"], codes(model)) == (6, ["separation"])
    assert_refused(api.try_fit("y ~ x + I(x == 0) | year", APART, family="poisson"), "separation", "row 5")


def test_comparisons_are_as_with_columns(api):
    small, large = (assert_as_with_columns(api, APART, "x", effects) for effects in (["firm"], ["firm", "year"]))
    absorbed, full = (
        answer(api.post("/fit/compare", json={"model_ids": [one["id"], other["id"]]}))["models"][1]
        for one, other in zip(small, large, strict=True)
    )
    assert_matches(absorbed, {key: full[key] for key in ("df", "statistic", "p_value")})


def test_absorbed_combinations_can_be_asked_about(api):
    # Within the four firms, the sum of products is 26 and that of squares 13.
    model = api.fit("y ~ x | firm:half", APART | {"half": list("uuuuvvvv")})
    assert_matches(api.about(model, "anova")["terms"][0]["sum_sq"], 26**2 / 13)


def test_what_needs_the_effects_uncertainty_is_refused(api):
    model = api.fit("y ~ x | firm", APART)
    for response in (
        api.post(f"/fit/{model['id']}/means", json={"of": ["x"]}),
        api.try_fit("y ~ x | firm", APART, std_errors="hc3"),
    ):
        assert_refused(response, "not_supported", "+ factor(firm)")


@pytest.mark.parametrize("options", [{}, {"family": "poisson"}, {"family": "quasipoisson"}, {"cluster": "k"}])
def test_more_levels_than_rows_leave_no_degrees_of_freedom_and_still_import(api, monkeypatch, options):
    monkeypatch.setattr(absorb, "_MOST_DENSE_LEVELS", 0)
    draw = np.random.default_rng(1)
    table = {"x": draw.normal(size=40).tolist(), "y": draw.integers(1, 9, 40).tolist()}
    table |= {name: draw.permutation(np.arange(40) // 2).tolist() for name in "ghk"}
    model = api.fit("y ~ x | g + h + k", table, **options)
    assert model["df_residual"] == 0
    assert api.post("/fit/import", json=api.about(model, "export")).status_code == 201


def test_the_residuals_are_those_of_a_column_for_each_level(api):
    table = {"y": [1, 3, 2, 5, 4, 9, 7, 8, 6], "x": [1, 2, 3, 4, 5, 7, 6, 9, 9], "g": list("abc") * 3}
    absorbed, spelled = (api.about(api.fit(own, table), "diagnostics")["rows"] for own in ("y ~ x | g", "y ~ x + g"))
    assert_matches([own["residual"] for own in absorbed], [own["residual"] for own in spelled])
    assert {own["leverage"] for own in absorbed} == {None}


def test_many_rows_of_whole_ids_give_the_slope_within_them(api):
    """Long tables take other paths: ids are counted, and columns are typed and solved for on threads."""
    random, count = np.random.default_rng(1), 300_000
    firm, year = np.divmod(np.arange(count), 5)
    x, noise = random.normal(size=(2, count))
    y = 2 * x + np.sin(firm) + year + noise
    table = pd.DataFrame({"y": y, "x": x, "firm": 3 * firm, "year": year}).to_csv(index=False)
    grids = [own.reshape(-1, 5) for own in (x, y)]
    within_x, within_y = (own - own.mean(0) - own.mean(1)[:, None] + own.mean() for own in grids)
    model = api.fit("y ~ x | firm + year", table)
    assert_matches(model["coefficients"][0]["estimate"], float((within_x * within_y).sum() / (within_x**2).sum()))
    assert [own["levels"] for own in model["absorbed"]] == [60_000, 5]

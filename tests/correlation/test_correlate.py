import math

import numpy as np
import pytest

from tests.helpers import LINE, MTCARS, TABLE, answer, assert_matches, assert_refused, codes, oracle, oracle_value

SQUARES = ("estimate", "n", "p_value", "conf_low", "conf_high", "covariance")


def correlate(api, table=None, **fields):
    return answer(api.send_table("/correlation", table, **fields))


def matrix(api, table, **fields):
    return answer(api.send_table("/correlation-matrix", table, **fields))


@pytest.mark.parametrize("case", oracle("correlations"), ids=lambda case: f"n={len(case['x'])}")
def test_every_method_and_side_is_cor_tests(api, case):
    for result in case["results"]:
        assert_matches(
            correlate(api, x=case["x"], y=case["y"], **result["request"]),
            result["expected"],
            path=str(result["request"]),
        )


@pytest.mark.parametrize(
    "case", oracle("matrices"), ids=lambda case: " ".join(map(str, list(case["request"].values())[1:]))
)
def test_matrices_are_rs(api, case):
    assert_matches(matrix(api, TABLE, **case["request"]), case["expected"], tiny=0)


@pytest.mark.parametrize(
    "options",
    [
        {"method": "pearson"},
        {"method": "spearman"},
        {"method": "kendall"},
        {"partial": True},
        {"partial": True, "method": "spearman"},
    ],
)
def test_each_cell_is_the_pairs_own_result(api, options):
    random = np.random.default_rng(5)
    values = random.normal(size=(4, 24))
    values[1] += 1e9 * (np.arange(24) < 12)  # Where c is missing, b sits far from its mean.
    values[2, :12] = values[3, 20:] = np.nan
    table = dict(zip("abcd", values.tolist(), strict=True))
    result = matrix(api, table, **options)
    for i, j in zip(*np.triu_indices(4, 1), strict=True):
        control = [name for at, name in enumerate("abcd") if at not in (i, j) and "partial" in options]
        pair = correlate(api, table, x="abcd"[i], y="abcd"[j], method=options.get("method", "pearson"), control=control)
        assert_matches({key: result[key][i][j] for key in SQUARES}, {key: pair[key] for key in SQUARES})


def test_a_partial_matrix_with_a_derived_column(api):
    a, b, c, d = np.random.default_rng(2).normal(size=(4, 20))
    table = {"a": a.tolist(), "twice": (-2 * a).tolist(), "b": b.tolist(), "c": c.tolist(), "d": d.tolist()}
    result = matrix(api, table, partial=True)
    pair = correlate(api, table, x="b", y="c", control=["a", "twice", "d"])
    assert_matches(
        [result["estimate"][0][1], result["estimate"][0][2], result["p_value"][2][3]], [-1, None, pair["p_value"]]
    )
    assert pair["df"] == 16
    assert codes(result) == ["constant_column"]


def test_degenerate_cells_are_null_and_told(api):
    result = matrix(api, LINE | {"flat": [0.1] * 5, "rare": [1, 2, None, None, None]})
    assert_matches(result["estimate"][0], [1, 0.8, None, None])
    assert set(codes(result)) == {"rows_dropped", "constant_column", "too_few_rows"}


def test_default_columns_pass_over_text_but_not_a_stray_word(api):
    assert matrix(api, "x,code,y,at\n1,NA,1,10:00\n2,DE,3,11:00\n3,FR,2,12:00\n")["columns"] == ["x", "y"]
    assert_refused(api.send_table("/correlation-matrix", LINE | {"z": [1, 2, "tree", 4, 5]}), "mixed_column", "tree")


def test_cluster_order_is_hclusts(api):
    assert matrix(api, MTCARS, order="cluster")["columns"] == oracle_value("cluster order")


@pytest.mark.parametrize(("origin", "unit"), [(1.7e12, 1), (0, 1e-200), (0, 1e200)])
def test_offsets_and_units(api, origin, unit):
    x = [origin + unit * value for value in LINE["x"]]
    assert correlate(api, x=x, y=LINE["y"])["estimate"] == pytest.approx(0.8, rel=1e-13)
    assert matrix(api, LINE | {"x": x})["estimate"][0][1] == pytest.approx(0.8, rel=1e-13)


def test_a_perfect_correlation_has_no_statistic_made_of_noise(api):
    result = correlate(api, x=[0.1, 0.2, 0.3, 0.7], y=[1.03, 1.06, 1.09, 1.21])
    assert (result["estimate"], result["statistic"], result["p_value"], codes(result)) == (1, None, 0, ["perfect_fit"])


@pytest.mark.parametrize("method", ["pearson", "spearman", "kendall"])
@pytest.mark.parametrize("x", [[2] * 5, [0.3, 0.1 + 0.2, 0.3, 0.3, 0.3]])
def test_a_constant_column(api, method, x):
    result = correlate(api, x=x, y=LINE["y"], method=method)
    assert (result["estimate"], result["p_value"], codes(result)) == (None, None, ["constant_column"])


def test_rank_intervals_follow_their_published_variances(api):
    for method, variance in (("spearman", lambda r: (1 + r * r / 2) / 127), ("kendall", lambda r: 0.437 / 126)):
        result = correlate(api, TABLE, x="x", y="y", method=method)
        r = result["estimate"]
        assert result["conf_high"] == pytest.approx(math.tanh(math.atanh(r) + 1.959964 * variance(r) ** 0.5))


def test_the_bootstrap_repeats_by_seed_and_agrees_with_theory(api):
    x, noise = np.random.default_rng(0).normal(size=(2, 500))
    pair = {"x": x.tolist(), "y": (x + noise).tolist(), "resamples": 2000}
    first = correlate(api, **pair, seed=1)
    assert first["bootstrap"]["std_error"] == pytest.approx((1 - first["estimate"] ** 2) / 500**0.5, rel=0.15)
    unseeded = correlate(api, **pair)["bootstrap"]
    assert correlate(api, **pair, seed=unseeded["seed"])["bootstrap"] == unseeded != first["bootstrap"]


def test_from_summary_equals_from_the_data(api):
    given = {"r": 0.8, "n": 5, "mean_x": 3, "mean_y": 3, "sd_x": 2.5**0.5, "sd_y": 2.5**0.5}
    pair = correlate(api, **LINE)
    want = {key: pair[key] for key in ("conf_low", "statistic", "df", "p_value")} | {"intercept": 0.6, "slope": 0.8}
    assert_matches(answer(api.post("/correlation/from-summary", json=given)), want)


def test_two_correlations(api):
    assert_matches(
        answer(api.send_table("/correlation/compare", TABLE, x="y", y1="x", y2="z")), oracle_value("williams")
    )
    result = answer(api.post("/correlation/compare", json={"r1": 0.3, "n1": 53, "r2": 0.5, "n2": 53}))
    assert result["statistic"] == pytest.approx((math.atanh(0.3) - math.atanh(0.5)) * 5)
    assert result["conf_low"] < -0.2 < 0 < result["conf_high"]


@pytest.mark.parametrize(
    ("path", "fields"),
    [
        ("/correlation", {"x": "x", "y": "y", "data": LINE, "seed": 1}),
        ("/correlation", {"x": "x", "y": "y", "data": LINE, "control": ["x"], "method": "kendall"}),
        ("/correlation", {"x": [1, 2, 3], "y": "y", "data": LINE}),
        ("/correlation-matrix", {"data": LINE, "partial": True, "missing": "pairwise"}),
        ("/correlation-matrix", {"data": LINE, "columns": ["x", "X"]}),
        ("/correlation/from-summary", {"r": 0.5, "n": 9, "mean_x": 1}),
        ("/correlation/compare", {"r1": 0.5, "n1": 9, "r2": 0.1, "n2": 9, "resamples": 99}),
        ("/correlation/compare", {"r1": 0.5, "n1": 9}),
    ],
)
def test_options_without_meaning_are_refused(api, path, fields):
    assert_refused(api.post(path, json=fields), "invalid_request")

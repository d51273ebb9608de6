import numpy as np
import pytest

from tests.helpers import LINE, TABLE, answer, assert_matches, assert_refused, codes, estimates


def draw(api, model, table=None, **fields):
    return answer(api.send_table(f"/fit/{model['id']}/simulate", table, **fields))


def test_a_large_sample_recovers_its_parameters(api):
    covariance = [[4, -0.003], [-0.003, 9e-6]]
    request = {"n": 50_000, "means": {"a": 10, "b": -1}, "covariance": covariance, "seed": 4}
    data = answer(api.post("/simulate", json=request))["data"]
    assert np.cov([data["a"], data["b"]]) == pytest.approx(np.array(covariance), rel=0.03)
    assert [np.mean(data["a"]), np.mean(data["b"])] == pytest.approx([10, -1], rel=0.003)
    assert np.mean(np.abs(np.subtract(data["a"], 10)) < 2 * 1.96) == pytest.approx(0.95, abs=0.004)
    assert answer(api.post("/simulate", json=request))["data"] == data


def test_a_singular_covariance_is_a_covariance(api):
    data = answer(
        api.post(
            "/simulate",
            json={"n": 5, "means": {"a": 0, "b": 0, "c": 7}, "covariance": [[1, 2, 0], [2, 4, 0], [0, 0, 0]]},
        )
    )["data"]
    assert_matches([data["b"], data["c"]], [[2 * a for a in data["a"]], [7] * 5])


@pytest.mark.parametrize(
    "matrix", [[[1, 2], [2, 1]], [[1, 0.5], [0.4, 1]], [[1]], [[-1, 0], [0, 1]], [[1e-20, 1e-9], [1e-9, 1]]]
)
def test_a_matrix_that_is_no_covariance(api, matrix):
    assert_refused(
        api.post("/simulate", json={"n": 5, "means": {"a": 0, "b": 0}, "covariance": matrix}), "invalid_matrix"
    )


def test_a_models_draw_fits_back_to_the_values_tried(api):
    model = api.fit("log(y) ~ x + flag + offset(z)", TABLE, weights="w")
    data = draw(api, model, coefficients={"(Intercept)": 1, "x": -0.5, "flagTRUE": 2}, sigma=0)["data"]
    assert len(data["y"]) == 130
    assert_matches(estimates(api.fit(model["formula"], data, weights="w")), [1, -0.5, 2])
    assert_refused(
        api.post(f"/fit/{model['id']}/simulate", json={"coefficients": {"flag": 1}}), "invalid_request", "flagTRUE"
    )


def test_noise_follows_the_weights(api):
    model = api.fit("y ~ x", LINE | {"w": [1] * 5}, weights="w")
    y = draw(api, model, {"x": [3] * 20_000, "w": [1, 100] * 10_000}, seed=1, sigma=2)["data"]["y"]
    assert [np.std(y[0::2]), np.std(y[1::2])] == pytest.approx([2, 0.2], rel=0.03)


def test_a_negative_root_is_null_not_squared(api):
    result = draw(api, api.fit("sqrt(y) ~ x"), coefficients={"(Intercept)": -2.5, "x": 1}, sigma=0)
    assert_matches(result["data"]["y"], [None, None, 0.25, 2.25, 6.25])
    assert codes(result) == ["undefined_statistic"]


def test_intervals_cover_95_times_in_100(api):
    truth = api.fit("y ~ x")
    repeats = 1000
    table = {"x": [1, 2, 3, 4, 5, 6, 7] * repeats}
    y = np.reshape(draw(api, truth, table, seed=8)["data"]["y"], (repeats, 7))
    groups = {
        "x": [1, 2, 3, 4, 5, 6] * repeats,
        "y": y[:, :6].ravel().tolist(),
        "g": np.repeat(range(repeats), 6).tolist(),
    }
    models = [
        group["model"] for group in answer(api.send_table("/fit/groups", groups, formula="y ~ x", by="g"))["groups"]
    ]
    rows = [api.predict(model, {"x": [7]})["predictions"][0] for model in models]
    slopes = [model["coefficients"][1] for model in models]
    # Three standard errors of a share of 0.95 in 1,000 are 0.021.
    assert np.mean([row["conf_low"] < 0.8 < row["conf_high"] for row in slopes]) == pytest.approx(0.95, abs=0.021)
    assert np.mean([row["conf_low"] < 6.2 < row["conf_high"] for row in rows]) == pytest.approx(0.95, abs=0.021)
    covered = [row["pred_low"] < new < row["pred_high"] for row, new in zip(rows, y[:, 6], strict=True)]
    assert np.mean(covered) == pytest.approx(0.95, abs=0.021)

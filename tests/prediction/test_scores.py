from math import log

import pytest

from tests.helpers import LINE, TABLE, answer, assert_matches, assert_refused, codes

GROUPS = {"y": ["no", "no", "no", "yes", "no", "yes", "yes", "yes"], "g": list("aaaabbbb")}


def validate(api, formula, table=LINE, **fields):
    return answer(api.send_table("/fit/cross-validate", table, formula=formula, **fields))


def test_scores_by_hand(api):
    # The line predicts 0.6 and 8.6.
    path = f"/fit/{api.fit('y ~ x')['id']}/evaluate"
    found = answer(api.send_table(path, {"x": [0, 10, 1, None], "y": [3.6, 48.6, None, 1]}))
    want = {"n": 2, "n_dropped": 2, "rmse": 804.5**0.5, "mae": 21.5, "r_squared": 1 - 1609 / 1012.5, "coverage": 0.5}
    assert_matches(found, want | {"auc": None})


def test_a_score_that_overflows_is_null(api):
    found = answer(api.send_table(f"/fit/{api.fit('y ~ x')['id']}/evaluate", {"x": [1, 1e300], "y": [1, 2]}))
    assert (found["r_squared"], codes(found)[-1]) == (None, "undefined_statistic")


def test_scores_of_chances_by_hand(api):
    path = f"/fit/{api.fit('y ~ g', GROUPS, family='binomial')['id']}/evaluate"
    found = answer(api.send_table(path, {"g": list("abb"), "y": ["no", "no", "yes"]}))
    assert_matches(found, {"log_loss": -log(0.75 * 0.25 * 0.75) / 3, "brier": 11 / 48, "auc": 0.75, "coverage": None})
    assert_refused(api.send_table(path, {"g": ["a"], "y": ["Yes"]}), "unknown_level", "'Yes'")


def test_leaving_one_out_of_a_mean(api):
    assert_matches(validate(api, "y ~ 1", folds=5), {"rmse": 1.25 * 2**0.5, "mae": 1.5, "r_squared": 1 - 1.25**2})
    assert_matches(validate(api, "y ~ 1", {"y": [*LINE["y"], None]}, folds=6), {"mae": 1.5, "n_dropped": 1})


@pytest.mark.parametrize("fields", [{}, {"weights": "z"}])
def test_the_closed_form_is_the_same_as_fitting_again(api, fields):
    # scale() learns from the rows, so the second is fitted again for each, and yet spans the same.
    closed, refitted = (
        validate(api, f"y ~ {x} + g + offset(z)", TABLE, folds=130, **fields) for x in ("x", "scale(x)")
    )
    assert_matches(closed, refitted)


def test_a_level_that_no_other_fold_has(api):
    found = validate(api, "y ~ g", LINE | {"g": list("aabbc")}, folds=5)
    assert_matches([found["n"], found["n_dropped"], found["mae"], found["warnings"][-1]["rows"]], [4, 1, 2.5, [5]])


def test_folds_follow_the_seed_and_nothing_is_stored(start):
    api = start()
    first, again, other = (validate(api, "y ~ cut(x, 3) + ns(z, 2)", TABLE, seed=seed) for seed in (1, 1, 2))
    assert first == again != other
    assert [fold["n"] + fold["n_dropped"] for fold in first["folds"]] == [13] * 10
    assert (codes(first), api.ids()) == (["unknown_level"], [])


def test_scores_by_segment_and_at_a_threshold(api):
    model = api.fit("y ~ g", {"g": list("aaaabbbb"), "y": [1, 0, 0, 0, 1, 1, 1, 0]}, family="binomial")
    table = {"g": list("aabbb"), "y": [1, 0, 1, 1, 0], "site": list("ppqqq")}
    scores = api.send_table(f"/fit/{model['id']}/evaluate", table, by="site", threshold=0.5).json()
    counts = {"true_positives": 2, "false_positives": 1, "false_negatives": 1, "true_negatives": 1}
    assert_matches(scores["classification"], counts | {"threshold": 0.5, "precision": 2 / 3, "recall": 2 / 3})
    assert_matches([[own["group"], own["brier"]] for own in scores["groups"]], [["p", 10 / 32], ["q", 11 / 48]])

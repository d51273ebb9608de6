"""Cross-validation's schemes, against least squares by hand."""

import numpy as np
import pytest

from tests.helpers import ORACLE, answer, assert_matches, assert_refused, codes

ANALYSIS = (ORACLE / "analysis.csv").read_bytes()
X, Y = np.array([3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5.0]), np.array([2, 7, 1, 8, 2, 8, 1, 8, 2, 8, 4.0])
TABLE = {"x": X.tolist(), "y": Y.tolist()}


def validate(api, table, formula="y ~ x", **fields):
    return api.send_table("/fit/cross-validate", table, formula=formula, **fields)


def rmse(splits):
    errors = [Y[held] - np.polyval(np.polyfit(X[kept], Y[kept], 1), X[held]) for kept, held in splits]
    return float(np.sqrt(np.mean(np.concatenate(errors) ** 2)))


@pytest.mark.parametrize(
    ("times", "ends"), [(range(11), [4, 8, 11]), ([0, 1, 2, 3, 3, 3, 4, 5, 5, 6, 7], [6, 9, 11])], ids=["apart", "tied"]
)
def test_forward_predicts_each_run_from_those_before(api, times, ends):
    backwards = {name: values[::-1] for name, values in (TABLE | {"t": list(times)}).items()}
    want = rmse((slice(start), slice(start, stop)) for start, stop in zip(ends, ends[1:], strict=False))  # noqa: RUF007
    assert_matches(
        answer(validate(api, backwards, time="t", folds=2)), {"scheme": "forward", "n": 11 - ends[0], "rmse": want}
    )


def test_clusters_stay_whole(api):
    groups = np.array(list("aabbbccdddd"))
    found = answer(validate(api, TABLE | {"g": groups.tolist()}, cluster="g"))
    want = rmse((groups != own, groups == own) for own in "abcd")
    assert_matches(found, {"scheme": "clusters", "seed": None, "rmse": want})
    sizes = [fold["n"] for fold in answer(validate(api, ANALYSIS, cluster="firm", folds=4, seed=3))["folds"]]
    assert sizes == [40] * 4  # Five whole firms of eight rows.


def test_the_default_scheme(api):
    assert answer(validate(api, ANALYSIS, "y ~ day"))["scheme"] == "forward"
    assert answer(validate(api, ANALYSIS, "y ~ day", scheme="random"))["scheme"] == "random"
    assert answer(validate(api, ANALYSIS, "y ~ day", cluster="firm"))["scheme"] == "clusters"
    assert answer(validate(api, ANALYSIS, "y ~ day", cluster="firm", fold_by="g"))["scheme"] is None


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({"scheme": "forward"}, "invalid_request"),
        ({"scheme": "clusters"}, "invalid_request"),
        ({"time": "day", "seed": 1}, "invalid_request"),
        ({"cluster": "region", "folds": 6}, "invalid_request"),
        ({"scheme": "random", "fold_by": "g"}, "invalid_request"),
        ({"cluster": "firm + period"}, "ambiguous_value"),
        ({"formula": "y ~ x | firm", "cluster": "firm"}, "too_few_rows"),
    ],
)
def test_refusals_suggest_a_way_on(api, fields, code):
    assert assert_refused(validate(api, ANALYSIS, **fields), code)["suggestions"]


def test_the_auc_compares_only_rows_of_one_fold(api):
    assert answer(validate(api, ANALYSIS, "event ~ 1", family="binomial", seed=1))["auc"] == 0.5
    alone = answer(validate(api, ANALYSIS, "event ~ x", family="binomial", subset="firm < 5", folds=160))
    assert (alone["auc"], codes(alone)) == (None, ["undefined_statistic"])


def test_no_row_that_counts_is_no_score(api):
    for field in ("frequency", "sampling_weights"):
        model = api.fit("y ~ x", TABLE | {"w": [2] * 11}, **{field: "w"})
        assert_refused(api.send_table(f"/fit/{model['id']}/evaluate", TABLE | {"w": [0] * 11}), "too_few_rows")
        assert answer(api.send_table(f"/fit/{model['id']}/evaluate", TABLE | {"w": [None] + [1] * 10}))["n"] == 10

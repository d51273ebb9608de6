"""What a row stands for is settled once, and every answer follows it."""

import io

import numpy as np
import pandas as pd
import pytest

from tests.helpers import MTCARS, ORACLE, answer, assert_matches, assert_refused, codes, oracle, replay

ANALYSIS = (ORACLE / "analysis.csv").read_bytes()
FRAME = pd.read_csv(io.BytesIO(ANALYSIS))
SCORES = ("rmse", "mae", "r_squared", "log_loss", "brier", "auc")


def csv(frame):
    return frame.to_csv(index=False)


def ask(api, model, what, **body):
    return answer(api.post(f"/fit/{model['id']}/{what}", json=body))


def answers(api, table, formula, **fields):
    """Everything that must not depend on how the observations were sent."""
    model = api.fit(formula, table, **fields)
    means = ask(api, model, "means", of=["h"], compare="pairwise")
    scores = answer(api.send_table(f"/fit/{model['id']}/evaluate", table))
    validation = answer(api.send_table("/fit/cross-validate", table, formula=formula, fold_by="fold", **fields))
    return {
        "coefficients": [[row["estimate"], row["std_error"], row["p_value"]] for row in model["coefficients"]],
        "effects": [
            row | {"units": None} for by in (None, "g") for row in ask(api, model, "effects", by=by)["effects"]
        ],
        "means": [means["means"], means["comparisons"], means["held"]],
        "scores": [own[name] for own in (scores, validation, *validation["folds"]) for name in SCORES],
        "auc": api.about(model, "diagnostics", limit=0)["auc"],
    }


@pytest.mark.parametrize("case", oracle("rows"), ids=lambda case: str(list(case["request"].values())))
def test_against_r(api, case):
    replay(api, case, ANALYSIS)


@pytest.mark.parametrize("seed", range(4))
def test_the_same_people_sent_five_ways(api, seed):
    random = np.random.default_rng(seed)
    cells = FRAME[["x", "g", "h"]].sample(40, random_state=seed).assign(fold=np.arange(40) % 3)
    cells["trials"] = np.ceil(np.exp(random.uniform(0, 4, 40))).astype(int)
    cells["yes"] = random.binomial(cells.trials, 1 / (1 + np.exp(2 - 0.15 * cells.x - 0.4 * (cells.h == "v"))))
    cells["no"], cells["share"] = cells.trials - cells.yes, cells.yes / cells.trials
    counted = pd.concat([cells.assign(y=1, people=cells.yes), cells.assign(y=0, people=cells.no)], ignore_index=True)
    singly = counted.loc[counted.index.repeat(counted.people)].sample(frac=1, random_state=seed)
    side, family = "~ h * x + g", {"family": "binomial", "link": ["logit", "probit"][seed % 2]}
    want = answers(api, csv(singly), f"y {side}", **family)
    for table, response, fields in [
        (counted, "y", {"frequency": "people"}),
        (counted, "y", {"weights": "people"}),
        (cells, "cbind(yes, no)", {}),
        (cells, "share", {"weights": "trials"}),
    ]:
        assert_matches(answers(api, csv(table), f"{response} {side}", **family, **fields), want, 1e-6, 1e-9)


@pytest.mark.parametrize(
    ("response", "fields"),
    [
        ("log(y)", {"sampling_weights": "pw", "strata": "region", "cluster": "firm", "subset": "k > 2"}),
        ("event", {"sampling_weights": "pw", "family": "binomial"}),
        ("k", {"sampling_weights": "pw", "family": "negative_binomial", "strata": "treated"}),
        ("count", {"cluster": "firm", "family": "poisson"}),
        ("y", {"std_errors": "newey_west", "time": "day"}),
    ],
)
def test_neither_the_order_of_rows_nor_the_unit_of_sampling_weights_matters(api, response, fields):
    frame = FRAME.assign(pw=FRAME.z, fold=FRAME.period % 3)
    want = answers(api, csv(frame), f"{response} ~ h * x + g", **fields)
    for seed, unit in enumerate([1e-9, 1e12]):
        other = frame.sample(frac=1, random_state=seed).assign(pw=frame.z * unit)
        assert_matches(answers(api, csv(other), f"{response} ~ h * x + g", **fields), want, 1e-6, 1e-9)


def test_gaps_and_groups_are_domains_of_the_design(api):
    design = {"sampling_weights": "z", "strata": "region", "cluster": "firm"}
    want = api.fit("y ~ x", ANALYSIS, subset="firm > 7", **design)["coefficients"]
    assert_matches(api.fit("y ~ x", csv(FRAME.assign(x=FRAME.x.where(FRAME.firm > 7))), **design)["coefficients"], want)
    groups = answer(api.send_table("/fit/groups", ANALYSIS, formula="y ~ x", by="I(firm > 7)", **design))["groups"]
    assert_matches(groups[1]["model"]["coefficients"], want)


def test_sampling_weights_count_in_smearing_and_standardised_estimates(api):
    sampled, repeated = (api.fit("log(y) ~ x", ANALYSIS, **{field: "w"}) for field in ("sampling_weights", "frequency"))
    assert_matches(sampled["coefficients"][1]["std_estimate"], repeated["coefficients"][1]["std_estimate"])
    means = [api.predict(one, {"x": [9]})["predictions"][0]["back_transformed"]["mean"] for one in (sampled, repeated)]
    assert_matches(*means)


def test_a_surveys_diagnostics_do_not_take_its_weights_for_precisions(api):
    model = api.fit("y ~ x + g", ANALYSIS, sampling_weights="z")
    found = api.about(model, "diagnostics")
    assert set(found["tests"].values()) == {None}
    assert [own["check"] for own in found["findings"] if own["status"] != "not_available"] == [
        "influence",
        "collinearity",
    ]
    assert "share of the population" in api.get(f"/fit/{model['id']}/report").text
    imported = answer(api.post("/fit/import", json=api.about(model, "export")))
    assert imported["coefficients"] == model["coefficients"]
    assert (
        codes(answer(api.send_table(f"/fit/{imported['id']}/evaluate", csv(FRAME.drop(columns="z")))))[-1]
        == "weights_needed"
    )


@pytest.mark.parametrize(
    ("formula", "fields", "code", "word"),
    [
        ("y ~ x", {"sampling_weights": "z", "strata": "firm", "cluster": "firm"}, "too_few_rows", "one sampling unit"),
        ("y ~ x", {"sampling_weights": "z", "std_errors": "hc3"}, "invalid_request", "design"),
        ("y ~ x", {"sampling_weights": "z", "cluster": "firm + period"}, "invalid_request", "first stage"),
        ("y ~ x", {"sampling_weights": "z", "strata": "cut(x, 2)"}, "invalid_request", "cut(x, 2)"),
        ("y ~ x", {"sampling_weights": "z", "method": "huber"}, "not_supported", "sampling_weights"),
        ("y ~ x", {"sampling_weights": "z - 5"}, "unknown_column", "z - 5"),
        ("y ~ x", {"sampling_weights": "I(z - 5)"}, "invalid_weights", "negative"),
        ("y ~ x | firm", {"sampling_weights": "z"}, "not_supported", "+ factor(firm)"),
        ("y ~ x", {"strata": "g"}, "invalid_request", "sampling_weights"),
        ("y ~ x", {"std_errors": "design"}, "invalid_request", "sampling_weights"),
        ("y ~ x", {"std_errors": "classical", "cluster": "firm"}, "invalid_request", "cluster"),
        ("event ~ x", {"family": "binomial", "weights": "z"}, "invalid_weights", "sampling_weights"),
        ("y ~ x | firm", {"std_errors": "newey_west", "time": "period"}, "ambiguous_value", "period"),
        ("y ~ x | z", {}, "ambiguous_value", "ivreg"),
        ("y ~ log(x) | log(z)", {}, "ambiguous_value", "factor(log(z))"),
        ("y ~ x + treated | k + treated", {}, "ambiguous_value", "both sides"),
    ],
)
def test_refusals(api, formula, fields, code, word):
    assert_refused(api.try_fit(formula, ANALYSIS, **fields), code, word)


def test_too_few_units_for_the_terms_leave_no_tests(api):
    model = api.fit("y ~ x + z + w + g", ANALYSIS, sampling_weights="k", cluster="region")
    assert (model["coefficients"][1]["p_value"], model["f_test"], codes(model)) == (None, None, ["no_residual_df"])


def test_binomial_weights_beside_single_outcomes_are_said_to_be_counts(api):
    (warning,) = api.fit("event ~ x", ANALYSIS, family="binomial", weights="w")["warnings"]
    assert (warning["code"], f"{FRAME.w.sum()} in all" in warning["message"]) == ("weights_as_counts", True)
    assert codes(api.fit("event ~ x", ANALYSIS, family="binomial", weights="z", std_errors="hc1")) == []


def test_matched_sets_are_not_advised_dummies(api):
    problem = assert_refused(
        api.try_fit("event ~ x | firm", ANALYSIS, family="binomial", link="probit"), "not_supported"
    )
    assert ("factor" in problem["detail"], problem["suggestions"]) == (False, [])


@pytest.mark.parametrize("fields", [{"time": "period"}, {"frequency": "w"}])
def test_rows_that_share_a_time_have_no_order(api, fields):
    found = api.about(api.fit("y ~ x", ANALYSIS, **fields), "diagnostics", limit=0)
    assert found["tests"]["durbin_watson"] is None
    assert next(own["status"] for own in found["findings"] if own["check"] == "independence") == "not_available"


@pytest.mark.parametrize("response", ["sqrt(y)", "I(y - 9)", "log(y + 1)", "log(1 / y)", "scale(y)", "day"])
def test_other_transformed_responses_have_no_lift(api, response):
    assert ask(api, api.fit(f"{response} ~ h", ANALYSIS), "effects")["effects"][0]["ratio"] is None


def test_an_exposure_is_held_and_is_never_an_extrapolation(api):
    model = api.fit("count ~ h + x + offset(log(z))", ANALYSIS, family="quasipoisson")
    found = ask(api, model, "means", of=["h"], at={"z": [1000]})
    assert_matches(found, {"held": {"z": 1000, "x": FRAME.x.mean()}, "warnings": []})
    assert api.predict(model, {"h": ["u"], "x": [10], "z": [1000]})["predictions"][0]["extrapolation"] is False


def test_nested_means_need_no_rows_and_crossed_ones_stay_null(api):
    table = {"a": list("pppppqq"), "b": list("rrsssrr"), "y": [1, 3, 5, 6, 7, 10, 12]}
    nested = api.fit("y ~ a / b", table)
    for model in (
        nested,
        api.fit("y ~ a / b", table, keep_rows=False),
        answer(api.post("/fit/import", json=api.about(nested, "export"))),
    ):
        assert_matches([mean["estimate"] for mean in ask(api, model, "means", of=["a"])["means"]], [4, 11])
    assert_matches(
        [mean["estimate"] for mean in ask(api, api.fit("y ~ a * b", table), "means", of=["a"])["means"]], [4, None]
    )


def test_a_name_that_is_also_arithmetic(api):
    table = {"y": [1, 3, 2, 6], "a": [2, 4, 5, 9], "b": [1, 1, 3, 2], "a-b": [1, 3, 2, 7], "a/b": [2, 4, 1, 5]}
    for formula in ("y ~ a-b", "a-b ~ y", "y ~ log(a/b)"):
        assert assert_refused(api.try_fit(formula, table), "ambiguous_value")["suggestions"]
    for formula in ("y ~ `a-b`", "y ~ I(a-b)", "y ~ a - b"):
        api.fit(formula, table)


@pytest.mark.parametrize(
    ("other", "fields", "words"),
    [
        ("k ~ x", {"family": "quasipoisson"}, "different responses"),
        ("count ~ x", {"family": "quasipoisson", "subset": "x > 9"}, "different rows"),
        ("count ~ x", {}, "cross-validate"),
        ("count ~ x", {"family": "poisson", "link": "sqrt"}, "`aic`"),
    ],
)
def test_aic_is_advised_only_where_it_compares(api, other, fields, words):
    ids = [api.fit("count ~ x", ANALYSIS, family="poisson")["id"], api.fit(other, ANALYSIS, **fields)["id"]]
    assert_refused(api.post("/fit/compare", json={"model_ids": ids}), "not_comparable", words)


def test_a_term_after_the_bar_learns_once(api):
    """R: predict(lm(mpg ~ wt + I(hp > 123), mtcars), data.frame(wt = 3, hp = c(300, 60)))."""
    model = api.fit("mpg ~ wt | I(hp > median(hp))", MTCARS)
    before = api.about(model, "export")
    for hp, fit in [(300, 19.2301), (60, 22.5544), (300, 19.2301)]:
        assert_matches(api.predict(model, {"wt": [3], "hp": [hp]})["predictions"][0]["fit"], fit, 1e-5)
    assert api.about(model, "export") == before
    assert api.post("/fit/import", json=before).status_code == 201


def test_a_loaded_model_cannot_learn(api):
    loaded = api.app.state.service.store.models.get("", api.fit("mpg ~ scale(wt)", MTCARS)["id"], lambda model: model)
    with pytest.raises(TypeError):
        loaded.design.learnt["mean(wt)"] = 0


def test_correlations_under_sampling_weights(api):
    want, fields = oracle("sampled_correlation"), {"sampling_weights": "z", "subset": "k > 2"}
    means, sds = want.pop("means"), want.pop("sds")
    assert_matches(answer(api.send_table("/correlation", ANALYSIS, x="x", y="y", **fields)), want)
    matrix = answer(api.send_table("/correlation-matrix", csv(FRAME[["x", "z", "y", "k"]]), **fields))
    assert matrix["columns"] == ["x", "y", "k"]
    assert_matches([matrix["means"][:2], matrix["sds"][:2]], [means, sds])
    assert_matches({name: matrix[name][1][0] for name in want if name != "df"} | {"df": want["df"]}, want)
    assert_refused(api.send_table("/correlation", ANALYSIS, x="x", y="y", method="kendall", **fields), "not_supported")


@pytest.mark.parametrize("method", ["pearson", "spearman", "kendall"])
def test_correlations_of_counted_rows(api, method):
    frame = FRAME[["x", "y", "w"]].assign(x=FRAME.x.where(FRAME.k > 2), w=FRAME.w - 1)
    repeated = csv(frame.loc[frame.index.repeat(frame.w), ["x", "y"]])
    for path, fields in {"/correlation": {"x": "x", "y": "y"}, "/correlation-matrix": {}}.items():
        want = answer(api.send_table(path, repeated, method=method, **fields))
        got = answer(api.send_table(path, csv(frame), method=method, frequency="w", **fields))
        assert_matches(got, {name: want[name] for name in ("n", "estimate", "p_value", "conf_low")})

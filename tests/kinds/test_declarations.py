"""Every kind, crossed with every option, question and form of table: it answers, or refuses as it has declared."""

from dataclasses import replace
from typing import get_args

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import block_diag
from scipy.stats import norm

from app.kinds import KINDS
from app.kinds.linear.kind import Linear
from app.kinds.linear.solution import LinearDetails, fit_linear
from app.model.estimates import NO_COVARIANCE
from app.model.outcomes import InverseLink, Outcome
from app.observations.accepts import Accepts
from app.schemas.fit import FamilyName, Question, StdErrors
from app.stats.likelihood.links import LINKS
from tests.helpers import answer, assert_matches, assert_refused

draw, N = np.random.default_rng(1), 60
ROWS = pd.DataFrame({"x": draw.normal(size=N), "g": np.resize(list("abc"), N), "t": np.arange(N)})
ROWS = ROWS.assign(firm=ROWS.t // 6, site=ROWS.t // 30, w=draw.integers(1, 4, N), flag=draw.integers(0, 2, N))
ROWS = ROWS.assign(y=1 + draw.negative_binomial(2, 0.2, N))
OPTIONS = {
    "subset": {"subset": "t > 1"},
    "weights": {"weights": "w"},
    "frequency": {"frequency": "w"},
    "sampling_weights": {"sampling_weights": "w"},
    "strata": {"strata": "site", "sampling_weights": "w"},
    "cluster": {"cluster": "firm"},
    "time": {"time": "t"},
    "lags": {"lags": 2, "std_errors": "newey_west"},
    "event": {"event": "0", "family": "binomial", "link": None},
}
NEEDED_BY = {"cluster": OPTIONS["cluster"], "design": OPTIONS["sampling_weights"]}
on_each_kind = pytest.mark.parametrize("name", list(KINDS))


@pytest.fixture
def service(start, tmp_path):
    ROWS.to_parquet(tmp_path / "t.parquet")
    return start(data_roots=tmp_path.as_uri())


def declared(api, name):
    return next(kind for kind in answer(api.get("/kinds"))["kinds"] if kind["kind"] == name)


def request_for(kind, **changes):
    family, links = next(iter(kind["families"].items()))
    fields = {"method": kind["methods"][0], "family": family, "link": links[0]} | changes
    formula = (
        ("flag" if fields["family"] in ("binomial", "quasibinomial") else "y")
        + " ~ x + g"
        + " | firm" * kind["fixed_effects"]
        + " + (1 | firm)" * kind["random_effects"]
    )
    return {"formula": formula, **{name: value for name, value in fields.items() if value is not None}}


def ask(api, model, question):
    path, file = f"/fit/{model['id']}", ROWS.to_parquet()
    match question:
        case "predict":
            return api.try_predict(model, file)
        case "evaluate" | "simulate":
            return api.send_table(f"{path}/{question}", file)
        case "test" | "means" | "effects":
            bodies = {"test": {"hypotheses": ["x = 0"]}, "means": {"of": ["g"]}, "effects": {}}
            return api.post(f"{path}/{question}", json=bodies[question])
        case "compare":
            return api.post("/fit/compare", json={"model_ids": [model["id"], model["id"]]})
        case "sql":
            return api.get(f"{path}/export?format=sql&dialect=sqlite")
    return api.get(f"{path}/{question.replace('_', '-')}")


def assert_keeps_its_word(api, model, kind, *, report=False):
    """The report is slow to draw, and adds nothing to the diagnostics but pictures."""
    assert model["kind"] == kind["kind"]
    assert set(model["supports"]) <= set(kind["supports"])
    for question in get_args(Question):
        if question not in model["supports"]:
            response = ask(api, model, question)
            assert (response.status_code, response.json()["code"]) in [(422, "not_supported"), (422, "rows_not_kept")]
        elif report or question != "report":
            assert (response := ask(api, model, question)).status_code == 200, (question, response.text)
    imported = answer(api.post("/fit/import", json=api.about(model, "export")))
    assert imported["coefficients"] == model["coefficients"]


@on_each_kind
def test_each_form_of_table(service, tmp_path, name):
    kind = declared(service, name)
    fields, file = request_for(kind), ROWS.to_parquet()
    model = service.fit(table=file, **fields)
    assert model["supports"] == kind["supports"]
    assert_keeps_its_word(service, model, kind, report=True)
    assert_keeps_its_word(service, service.fit(table=file, keep_rows=False, **fields), kind)
    assert_keeps_its_word(service, answer(service.post("/fit/import", json=service.about(model, "export"))), kind)
    stored = answer(service.send_table("/datasets", file))["id"]
    assert_keeps_its_word(service, service.fit(table=None, dataset_id=stored, **fields), kind)
    parts = answer(service.post("/datasets", json={"uri": tmp_path.as_uri()}))["id"]
    if kind["tables_in_parts"]:
        assert_keeps_its_word(service, service.fit(table=None, dataset_id=parts, **fields), kind, report=True)
    else:
        assert_refused(service.try_fit(table=None, dataset_id=parts, **fields), "not_supported")


@on_each_kind
def test_each_option(api, name):
    kind = declared(api, name)
    cases = [(changes, option in kind["options"]) for option, changes in OPTIONS.items()]
    cases += [({"std_errors": own} | NEEDED_BY.get(own, {}), own in kind["std_errors"]) for own in get_args(StdErrors)]
    cases += [({"method": method}, True) for method in kind["methods"]]
    for changes, is_declared in cases:
        response = api.try_fit(table=ROWS.to_parquet(), **request_for(kind, **changes))
        if is_declared:
            assert_keeps_its_word(api, answer(response), kind)
        else:
            assert response.status_code == 422 or response.json()["kind"] != name, changes


@on_each_kind
def test_each_family(api, name):
    kind = declared(api, name)
    for family in get_args(FamilyName):
        for link in kind["families"].get(family, [None]):
            response = api.try_fit(table=ROWS.to_parquet(), **request_for(kind, family=family, link=link))
            if link:
                assert_keeps_its_word(api, answer(response), kind)
            else:
                assert response.status_code == 422 or response.json()["kind"] != name, family


class Bare(Linear):
    """A kind that declares next to nothing, and has no covariance."""

    name, title, details_type = "bare", "A bare fit", LinearDetails
    accepts = Accepts(("huber",), {"gaussian": ("identity",)})
    questions = ("predict", "export")

    def fit(self, rows):
        return fit_linear(rows).finished(NO_COVARIANCE)


def test_a_new_kind_is_a_class_and_a_line_and_is_allowed_nothing_by_default(api, monkeypatch):
    monkeypatch.delitem(KINDS, "robust")
    monkeypatch.setitem(KINDS, "bare", Bare())
    kind = declared(api, "bare")
    model = api.fit(table=ROWS.to_parquet(), **request_for(kind))
    assert (model["supports"], model["coefficients"][1]["std_error"]) == (["predict", "export"], None)
    assert_keeps_its_word(api, model, kind)
    for changes in [*OPTIONS.values(), {"family": "binomial", "link": None}, {"std_errors": "hc1"}]:
        assert api.try_fit(table=ROWS.to_parquet(), **request_for(kind, **changes)).status_code == 422


class EitherSide:
    """The chances that a response lies under or over its mean of 5, given errors of a known spread."""

    names = ("under", "over")

    def __init__(self, estimates):
        self.mean = InverseLink(replace(estimates, origin=estimates.origin - 5), LINKS["probit"])

    def at(self, *rows):
        return self.both(self.mean.at(*rows)[0], 1)

    def slopes(self, *rows):
        return self.both(self.mean.slopes(*rows)[0], 0)

    def both(self, over, total):
        return [Outcome(total - over.values, lambda weights: -over.summed_gradients(weights)), over]


class TwoOutcomes(Bare):
    """A kind with two outcomes, and a parameter that is no column of the design: a known 7, give or take sigma."""

    questions = ("predict", "export", "effects", "test", "covariance")

    def fit(self, rows):
        linear = fit_linear(rows)
        found = linear.finished(linear.estimates.covariance)
        old, basis = found.estimates, found.estimates.basis
        longer = {name: np.append(getattr(basis, name), 1.0) for name in ("spreads", "sizes")}
        basis = replace(
            basis,
            center=np.append(basis.center, 0),
            kept=np.arange(basis.rank + 1),
            whitening=block_diag(basis.whitening, 1),
            dependencies=np.zeros((basis.rank + 1, 0)),
            **longer,
        )
        more = {name: np.append(getattr(old, name), 7) for name in ("coefficients", "centred", "whitened")}
        measures = replace(found.measures, df_residual=found.measures.df_residual - 1)
        return replace(found, estimates=replace(old, basis=basis, **more), measures=measures)

    def parameter_names(self, model):
        return [*model.design.names, "extra"]

    def coefficient_columns(self, model):
        return {}

    def outcome_map(self, model):
        return EitherSide(model.estimates)


def test_a_kind_may_have_several_outcomes_and_parameters_beyond_the_design(api, monkeypatch):
    monkeypatch.delitem(KINDS, "robust")
    monkeypatch.setitem(KINDS, "bare", TwoOutcomes())
    model = api.fit("y ~ x", ROWS.to_parquet(), method="huber")
    slope, intercept = np.polyfit(ROWS.x, ROWS.y, 1)
    assert_matches(model["coefficients"][2], {"term": "extra", "estimate": 7, "std_error": model["sigma"]})
    tested = answer(api.post(f"/fit/{model['id']}/test", json={"hypotheses": ["extra = x"]}))
    assert_matches(tested["hypotheses"][0]["estimate"], 7 - slope)
    over, row = norm.cdf(intercept + slope - 5), api.predict(model, {"x": [1]})["predictions"][0]
    assert_matches(row, {"probabilities": {"under": 1 - over, "over": over}, "most_likely": "over"})
    rise = slope * norm.pdf(intercept + slope * ROWS.x - 5).mean()
    effects = answer(api.post(f"/fit/{model['id']}/effects", json={}))["effects"]
    assert_matches(effects, [{"outcome": "under", "estimate": -rise}, {"outcome": "over", "estimate": rise}])
    assert_keeps_its_word(api, api.fit("y ~ x + g", ROWS.to_parquet(), method="huber"), declared(api, "bare"))

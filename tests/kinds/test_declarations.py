"""Every kind, crossed with every option, question and form of table: it answers, or refuses as it has declared."""

from typing import get_args

import numpy as np
import pandas as pd
import pytest

from app.kinds import KINDS
from app.kinds.linear.kind import Linear
from app.kinds.linear.solution import LinearDetails, fit_linear
from app.model.estimates import NO_COVARIANCE
from app.observations.accepts import Accepts
from app.schemas.fit import FamilyName, Picture, Question, StdErrors
from tests.helpers import answer, assert_refused

draw, N = np.random.default_rng(1), 60
ROWS = pd.DataFrame({"x": draw.normal(size=N), "g": np.resize(list("abc"), N), "t": np.arange(N)})
ROWS = ROWS.assign(firm=ROWS.t // 6, site=ROWS.t // 30, w=draw.integers(1, 4, N), flag=draw.integers(0, 2, N))
ROWS = ROWS.assign(
    y=1 + draw.negative_binomial(2, 0.2, N), z=ROWS.x + draw.normal(size=N), grade=draw.integers(1, 4, N)
)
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
    "tau": {"tau": 0.3},
    "alpha": {"alpha": 0.3, "method": "elastic_net"},
    "lambda": {"lambda": 0.1},
    "scheme": {"scheme": "random"},
    "folds": {"folds": 3},
    "seed": {"seed": 3},
    "fold_by": {"fold_by": "firm"},
}
NEEDED_BY = {"cluster": OPTIONS["cluster"], "design": OPTIONS["sampling_weights"]}
RESPONSES = {"cox": "Surv(y, flag)"} | dict.fromkeys(["binomial", "quasibinomial"], "flag")
RESPONSES |= dict.fromkeys(["ordinal", "multinomial"], "grade")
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
    terms = " ~ " + ("g" if kind["instruments"] else "x + g") + " | firm" * kind["fixed_effects"]
    terms += " + (1 | firm)" * kind["random_effects"] + " | x ~ z" * kind["instruments"]
    if fields["method"] == "nonlinear":
        terms, fields = ' ~ a * exp(b * x) + c * (g == "a")', {"start": {"a": 5, "b": 0, "c": 0}} | fields
    formula = RESPONSES.get(fields["family"], "y") + terms
    return {"formula": formula, **{name: value for name, value in fields.items() if value is not None}}


def ask(api, model, question):
    path, file = f"/fit/{model['id']}", ROWS.to_parquet()
    match question:
        case "predict":
            return api.try_predict(model, file)
        case "evaluate" | "simulate":
            return api.send_table(f"{path}/{question}", file)
        case "test" | "means" | "effects" | "inverse":
            last = model["coefficients"][-1]
            name = ":".join(filter(None, [last["outcome"], last["term"]]))
            bodies = {"test": {"hypotheses": [f"{name} = 0"]}, "means": {"of": ["g"]}, "effects": {}}
            bodies["inverse"] = {"variable": "x", "responses": [0.5, 9], "at": {"g": "a"}}
            return api.post(f"{path}/{question}", json=bodies[question])
        case "compare":
            return api.post("/fit/compare", json={"model_ids": [model["id"], model["id"]]})
        case "sql":
            return api.get(f"{path}/export?format=sql&dialect=sqlite")
    return api.get(f"{path}/{question.replace('_', '-')}")


SEEN_IN_THE_REPORT = ("residuals", "qq", "scale-location", "leverage", "order")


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
    for picture in get_args(Picture) if report else ():
        if picture not in model["pictures"] or picture not in ("diagnostics", *SEEN_IN_THE_REPORT):
            status = api.get(f"/fit/{model['id']}/plots/{picture}?format=svg").status_code
            assert status == (200 if picture in model["pictures"] else 422), picture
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
    options = OPTIONS | ({"event": {"event": "0"}} if name == "cox" else {})
    cases = [(changes, option in kind["options"]) for option, changes in options.items()]
    cases += [({"std_errors": own} | NEEDED_BY.get(own, {}), own in kind["std_errors"]) for own in get_args(StdErrors)]
    cases = [case for case in cases if case[0] != {"std_errors": "classical"}]  # That only spells out the default.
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
        response = api.try_fit(table=ROWS.to_parquet(), **request_for(kind, **changes))
        assert response.status_code == 422 or response.json()["kind"] != "bare"

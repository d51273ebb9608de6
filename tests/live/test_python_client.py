"""The Python client against a running service. Expected numbers are R's, or worked by hand."""

import inspect
import json
import re
import subprocess
import sys
import warnings
from typing import Literal, get_args, get_origin

import httpx
import numpy as np
import pandas as pd
import pytest
from fitline_client import Fitline, FitlineError, FitlineWarning, Model, connection
from fitline_client import predictions as predictions_module

from app.api.examples import FOLDER
from tests.datasets.parts import sample_table, write_parts
from tests.helpers import LINE, ROOT
from tests.servers import Server

CARS = pd.read_csv(FOLDER / "mtcars.csv")
pytestmark = pytest.mark.filterwarnings("ignore::fitline_client.FitlineWarning")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("client")
    settings = {"database_url": "memory", "api_keys": "ann:secret", "data_roots": f"ann={folder.as_uri()}"}
    server = Server(folder, [], settings)
    server.folder = folder
    yield server.ready()
    server.kill()


@pytest.fixture
def fitline(server):
    with Fitline(server.url, "secret") as client:
        yield client


def test_the_example_in_the_readme(server):
    example = re.search(r"```python\n(.*?)```", (ROOT / "client" / "README.md").read_text(), re.DOTALL)[1]
    example = example.replace('"http://127.0.0.1:8000", api_key=None', f'"{server.url}", "secret"')
    shown = subprocess.check_output(
        [sys.executable, "-c", f"{example}\nimport sys; assert 'app' not in sys.modules"], text=True
    )
    assert re.search(r"armdrug +3 ", shown)
    assert re.search(r"drug - placebo +3.0 ", shown)


def test_a_frame_a_path_and_a_data_set_are_alike(fitline):
    for table in (CARS, FOLDER / "mtcars.csv", str(FOLDER / "mtcars.csv"), fitline.upload(CARS)):
        model = fitline.fit(table, "mpg ~ wt + hp", conf_level=np.float32(0.5))
        assert model.coefficients["estimate"].to_dict() == pytest.approx(
            {"(Intercept)": 37.22727012, "wt": -3.87783074, "hp": -0.03177295}
        )
        assert model.predict(table)["fit"].iloc[0] == pytest.approx(23.57232940)


def test_categories_dates_and_gaps_arrive_as_they_are(fitline):
    frame = pd.DataFrame(
        {
            "y": pd.array([1, 2, 4, 7, 9, 10, None], "Int64"),
            "dose": pd.Categorical([20.0, 20, 5, 5, 0.5, 0.5, 5], [20, 5, 0.5]),
            "land": ["NA", "NA", "DE", "DE", None, "FR", "FR"],
            "day": pd.date_range("2024-03-30", periods=7, tz="Europe/Paris"),
            "month": pd.period_range("2024-01", periods=7, freq="M"),
            "junk": [1, "a", 2.5, None, [1], {}, 10**30],
            7: range(7),
        }
    )
    assert fitline.fit(frame, "y ~ dose").coefficients["estimate"].to_dict() == pytest.approx(
        {"(Intercept)": 1.5, "dose5": 4, "dose0.5": 8}
    )
    assert fitline.fit(frame, "y ~ land").variables["levels"][0] == ["DE", "FR", "NA"]
    assert fitline.fit(frame, "y ~ `7`", subset="month(day) == 4").n == 4
    assert fitline.upload(frame).columns["type"].tolist()[:5] == ["number", "category", "category", "date", "date"]


@pytest.mark.parametrize("most_in_json", [100, 1])
def test_predictions_have_the_frames_index(fitline, monkeypatch, most_in_json):
    monkeypatch.setattr(predictions_module, "_MOST_JSON_ROWS", most_in_json)
    new = pd.DataFrame({"x": [1, None, 2, 3], "label": ["a", "b", "c", "Total"]}, index=list("wwyz"))
    with pytest.warns(FitlineWarning, match="rows_dropped"):
        found = fitline.fit(pd.DataFrame(LINE), "y ~ x").predict(new)
    pd.testing.assert_series_equal(found["fit"], pd.Series([1.4, np.nan, 2.2, 3.0], list("wwyz"), name="fit"))


def test_errors_are_raised_and_warnings_point_at_the_caller(fitline, server):
    with pytest.raises(FitlineError, match="Did you mean 'wt'") as refused:
        fitline.fit(CARS, "mpg ~ wtt")
    assert (refused.value.code, refused.value.problem["column"]) == ("unknown_column", "wtt")
    with pytest.raises(FitlineError, match="unauthorized"):
        Fitline(server.url).models()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        fitline.fit(CARS, "mpg ~ 0 + wt")
    caught = [own for own in caught if own.category is FitlineWarning]
    assert [(own.message.code, own.filename) for own in caught] == [("no_intercept", __file__)]


@pytest.mark.parametrize("fault", ["503", "broken", "slow"])
def test_a_retry_stores_nothing_twice(fitline, monkeypatch, fault):
    real, lost = httpx.Client.request, []

    def losing_the_first_answers(*arguments, **options):
        response = real(*arguments, **options)
        if len(lost) == 2:
            return response
        lost.append(response.json()["id"])
        if fault != "503":
            raise httpx.ReadError("reset") if fault == "broken" else httpx.ConnectTimeout("timed out")
        return httpx.Response(503, headers={"Retry-After": "1"})

    monkeypatch.setattr(httpx.Client, "request", losing_the_first_answers)
    monkeypatch.setattr(connection.time, "sleep", lambda _: None)
    model = fitline.fit(FOLDER / "mtcars.csv", "mpg ~ wt", name=fault)
    assert lost == [model.id] * 2
    assert fitline.models(name=fault)["id"].tolist() == [model.id]


def test_a_model_shows_itself_with_its_labels_as_text(fitline):
    model = fitline.fit(pd.DataFrame(LINE | {"g": ["<b>", "<b>", "<i>", "<i>", "<i>"]}), "y ~ x + g", store=False)
    assert re.search(r"y ~ x \+ g.*g<i>.*r_squared 0.6933", str(model), re.DOTALL)
    assert "<table" in model._repr_html_()
    assert "<i>" not in model._repr_html_()


def test_a_job_is_waited_for_with_a_progress_bar(fitline, server, capsys):
    dataset = fitline.register(write_parts(sample_table(), server.folder / "parts").as_uri())
    assert fitline.fit(dataset, "y ~ x").n == dataset.rows == 2400
    assert "100% succeeded" in capsys.readouterr().err
    with pytest.raises(FitlineError, match="unknown_column"):
        fitline.fit(CARS, "mpg ~ absent", background=True)


def test_a_model_gives_its_rows_and_is_fitted_again_with_changes(fitline):
    frame = pd.DataFrame(
        {"x": [1, 2, None, 3, 4, 5], "y": [1, 3, 9, 2, 5, 4], "g": list("aabbab")}, index=list("uvwxyz")
    )
    model = fitline.fit(frame, "y ~ x", std_errors="hc1")
    np.testing.assert_allclose(model.fitted, [1.4, 2.2, np.nan, 3, 3.8, 4.6])
    pd.testing.assert_series_equal(model.residuals, frame.y - model.fitted, check_names=False)
    assert model.residual_quartiles.max == pytest.approx(1.2)
    assert model.predict({"x": 2})["fit"].tolist() == model.predict({"x": [2]})["fit"].tolist() == pytest.approx([2.2])
    absorbed = model.update(". ~ . | g")
    assert (absorbed.formula, absorbed.std_errors, "Absorbed: g" in str(absorbed)) == ("y ~ x | g", "hc1", True)
    changed = absorbed.update("log(y) ~ . + I(x^2)", without=["std_errors"], conf_level=0.9)
    assert (changed.formula, changed.std_errors, changed.conf_level) == ("log(y) ~ x + I(x^2) | g", "classical", 0.9)
    stored = fitline.model(fitline.fit(fitline.upload(frame), "y ~ x", subset="x > 1").id).update("~ . + g")
    assert (stored.n, stored.means("g").means["g"].tolist()) == (4, ["a", "b"])
    with pytest.raises(ValueError, match="knows the request"):
        fitline.model(model.id).update("~ 1")


def test_diagnostics_give_every_row(fitline):
    frame = pd.DataFrame({"x": np.arange(2500), "y": np.arange(2500) % 7})
    assert fitline.fit(frame, "y ~ x").diagnostics().rows["x"].tolist() == list(range(2500))


@pytest.mark.parametrize("most_in_json", [100, 0])
def test_chances_and_survival_have_the_same_columns_at_any_size(fitline, monkeypatch, most_in_json):
    monkeypatch.setattr(predictions_module, "_MOST_JSON_ROWS", most_in_json)
    shares = fitline.fit(CARS, "cyl ~ 1", family="multinomial")
    assert shares.predict({"wt": 3})["probability_8"][0] == pytest.approx(14 / 32)
    assert shares.coefficients.loc[("6", "(Intercept)"), "ratio"] == pytest.approx(7 / 11)
    survival = fitline.fit(pd.DataFrame({"t": [1, 2, 3, 4]}), "Surv(t) ~ 1").predict({"t": 0}, times=[1.5])
    assert survival["survival_1.5"][0] == pytest.approx(np.exp(-1 / 4))


CALLS = {
    "post /fit": [Fitline.fit, Model.update],
    "post /fit/groups": [Fitline.fit_groups],
    "post /fit/cross-validate": [Fitline.cross_validate],
    "post /fit/table": [Fitline.table],
    "post /correlation": [Fitline.correlation],
    "post /correlation/from-summary": [Fitline.correlation_from_summary],
    "post /correlation/compare": [Fitline.compare_correlations],
    "post /correlation/plot": [Fitline.plot_correlation],
    "post /correlation-matrix": [Fitline.correlation_matrix],
    "post /correlation-matrix/plot": [Fitline.plot_matrix],
    "post /simulate": [Fitline.simulate],
    "post /datasets": [Fitline.upload],
    "post /predict": [Model.predict],
    "get /fit/{id}/diagnostics": [Model.diagnostics],
    "get /fit/{id}/plots/{kind}": [Model.plot],
    **{f"post /fit/{{id}}/{name}": [getattr(Model, name)] for name in ("evaluate", "simulate", "test", "inverse")},
    **{f"post /fit/{{id}}/{name}": [getattr(Model, name)] for name in ("means", "effects")},
    **{f"post /fit/{{id}}/{name}/plot": [getattr(Model, f"plot_{name}")] for name in ("means", "effects")},
}
# The client fills these fields itself, and these keywords are its own.
FILLED = {"id", "data", "dataset_id", "file", "uri", "model_id", "model_ids", "response", "predictors"}
OWN = {"self", "table", "models", "background", "without"}


def test_the_keywords_are_those_of_the_openapi_document(server):
    document = server.get("/openapi.json").json()

    def resolved(schema):
        return document["components"]["schemas"][schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema

    def choices(schema):
        return {choice for own in schema.get("anyOf", [schema]) for choice in resolved(own).get("enum", [])}

    def literals(hint):
        return set(get_args(hint)) if get_origin(hint) is Literal else set().union(*map(literals, get_args(hint)))

    for name, calls in CALLS.items():
        method, path = name.split()
        operation = document["paths"][path][method]
        fields = {own["name"]: own["schema"] for own in operation.get("parameters", []) if own["in"] != "header"}
        for content in operation.get("requestBody", {}).get("content", {}).values():
            fields = resolved(content["schema"])["properties"] | fields
        for call in calls:
            keywords = {key.removesuffix("_"): own for key, own in inspect.signature(call).parameters.items()}
            assert keywords.keys() - OWN - {"format"} == fields.keys() - FILLED - {"format"}, call
            assert all(own.kind is not own.VAR_KEYWORD for own in keywords.values()), call
            for key in keywords.keys() & fields.keys() - {"format", "types"}:
                assert literals(keywords[key].annotation) == choices(fields[key]), (call, key)


def test_every_endpoint_is_covered(fitline, server, tmp_path):
    called = []
    fitline._connection.http.event_hooks["request"].append(
        lambda request: called.append(f"{request.method} {request.url.path}")
    )
    data = fitline.dataset(fitline.upload(CARS, name="cars").id)
    small, model = fitline.fit(data, "mpg ~ wt"), fitline.fit(data, "mpg ~ wt + hp")
    assert fitline.compare(small, model)["statistic"][1] == pytest.approx(12.38133, rel=1e-6)
    assert model.anova().loc["hp", "statistic"] == pytest.approx(12.38133, rel=1e-6)
    assert model.test("hp = 0").joint.statistic == pytest.approx(12.38133, rel=1e-6)
    assert model.covariance().loc["wt", "wt"] == pytest.approx(0.63273349**2)
    assert model.intervals(0.9).loc["wt", "conf_low"] == pytest.approx(-3.87783074 - 1.69912703 * 0.63273349)
    assert model.means(["wt"], at={"wt": np.array([2, 3])}).means["wt"].tolist() == [2, 3]
    assert model.effects().effects["estimate"][0] == pytest.approx(-3.87783074)
    assert len(model.predict(data)) == 32
    assert small.inverse("wt", 20)["estimate"][0] == pytest.approx((37.28512617 - 20) / 5.34447157)
    assert "| wt | -5.344 | -3.878 |" in fitline.table(small, model)
    assert fitline.fit(CARS, "mpg ~ wt + (1 | cyl)").random_effects()["level"].tolist() == ["4", "6", "8"]
    assert fitline.kinds().loc[model.kind, "supports"] == model.supports
    assert model.evaluate(CARS).r_squared == pytest.approx(0.82678545)
    assert model.diagnostics(limit=3).rows["mpg"].tolist() == [21, 21, 22.8]
    assert model.simulate(seed=1).shape == (32, 3)
    assert fitline.simulate(5, {"a": 0}, covariance=np.eye(1)).shape == (5, 1)
    assert fitline.correlation(data, "mpg", "wt").estimate == pytest.approx(-0.86765938)
    assert fitline.correlation_matrix(data, background=True).estimate.loc["mpg", "wt"] == pytest.approx(-0.86765938)
    assert fitline.correlation_from_summary(0.6, 18).statistic == pytest.approx(3)
    assert fitline.compare_correlations(r1=0.5, n1=20, r2=0.5, n2=30).p_value == 1
    assert list(fitline.fit_groups(CARS, "mpg ~ wt", by="cyl")) == ["4", "6", "8"]
    assert len(fitline.cross_validate(data, "mpg ~ wt", folds=4).folds) == 4
    assert data.describe(by="cyl").loc[("4", "mpg"), "mean"] == pytest.approx(26.663636)
    assert data.head(2)["mpg"].tolist() == [21, 21]
    assert "`wt`" in model.sql("sqlite")
    pictures = [
        model.plot(),
        model.plot_means(["wt"]),
        model.plot_effects(),
        fitline.plot_matrix(data),
        fitline.plot_correlation(data, "mpg", "wt"),
    ]
    assert {picture.media_type for picture in [*pictures, model.report()]} == {"image/png", "text/html"}
    (tmp_path / "model.json").write_text(json.dumps(model.export()))
    small.set_alias("live")
    fitline.import_model(tmp_path / "model.json", name="copy").set_alias("live", replaces=small)
    assert (fitline.model("live").name, fitline.aliases()["previous_model_id"][0]) == ("copy", small.id)
    (job := fitline.job(fitline.jobs()["id"][0])).cancel()
    assert job.status == "succeeded"
    fitline.delete_alias("live")
    for stored in (small, model, data):
        stored.delete()
    assert fitline.datasets(name="cars").empty
    assert not fitline.models().empty

    paths = server.get("/openapi.json").json()["paths"]
    wanted = [f"{method.upper()} {path}" for path, methods in paths.items() for method in methods]
    missed = [own for own in wanted if not any(re.fullmatch(re.sub(r"{\w+}", "[^/]+", own), call) for call in called)]
    assert sorted(missed) == ["GET /aliases/{alias}", "GET /health", "GET /metrics", "GET /ready"]

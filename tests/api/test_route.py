"""Slight work stays on the event loop; anything more goes to a thread, and gets the same answer."""

import threading

import pytest

from app.analysis import fit, predict
from tests.helpers import LINE, assert_matches, assert_refused, estimates


@pytest.fixture
def on_worker(monkeypatch):
    """For each fit or prediction that got as far as its numbers, whether a worker thread did it."""
    seen = []

    def watch(module, name):
        function = getattr(module, name)

        def watched(*arguments, **options):
            result = function(*arguments, **options)
            seen.append(threading.current_thread().name.startswith(("heavy", "quick")))
            return result

        monkeypatch.setattr(module, name, watched)

    watch(fit, "estimate")
    watch(predict, "forecast")
    return seen


@pytest.mark.parametrize(
    ("copies", "fields", "threaded"),
    [(1, {"store": False}, False), (1200, {"store": False}, True), (1, {}, True)],
)
def test_where_a_fit_runs(api, on_worker, copies, fields, threaded):
    model = api.fit("y ~ x", {name: values * copies for name, values in LINE.items()}, **fields)
    assert_matches(estimates(model), [0.6, 0.8])
    assert on_worker == [threaded]


def test_where_a_prediction_runs(start, tmp_path, on_worker):
    api = start(database_url=f"sqlite:///{tmp_path}/fitline.db")
    model = api.fit("y ~ x")
    for rows in (1, 1, 101):  # The first has the model to decode.
        assert_matches(api.predict(model, {"x": [3] * rows})["predictions"], [{"fit": 3}] * rows)
    assert on_worker == [True, True, False, True]


def test_a_decoded_model_is_still_looked_up_each_time(start, tmp_path):
    one, other = (start(database_url=f"sqlite:///{tmp_path}/fitline.db", api_keys="ann:a,bob:b") for _ in range(2))
    one.headers["Authorization"] = other.headers["Authorization"] = "Bearer a"
    models, alias = [one.fit(formula) for formula in ("y ~ x", "y ~ 1")], {"id": "live"}
    for model in models * 2:
        other.put("/aliases/live", json={"model_id": model["id"]})
        assert one.predict(alias, LINE)["model_id"] == model["id"]
    for reference in (alias, models[0]):
        assert_refused(one.try_predict(reference, LINE, headers={"Authorization": "Bearer b"}), "model_not_found")
    other.delete(f"/fit/{models[0]['id']}")
    assert_refused(one.try_predict(models[0], LINE), "model_not_found")

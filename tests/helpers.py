"""What the tests share: R's stored answers, a way to compare with them, and a client with short calls."""

import json
import math
import time
from pathlib import Path

from fastapi.testclient import TestClient

from tests.following import Follower

ROOT = Path(__file__).parents[1]
ORACLE = ROOT / "tests" / "oracle"
TABLE = (ORACLE / "table.csv").read_bytes()
MTCARS = (ROOT / "openapi-examples" / "mtcars.csv").read_bytes()
# By hand: the line through these is y = 0.6 + 0.8 x, with rss 3.6 and R squared 0.64.
LINE = {"x": [1, 2, 3, 4, 5], "y": [1, 3, 2, 5, 4]}


def oracle(name):
    return json.loads((ORACLE / f"{name}.json").read_bytes())


def oracle_value(name):
    return next(case["value"] for case in oracle("others") if case["name"] == name)


def assert_matches(got, want, rel=1e-8, tiny=1e-12, path=""):
    """Every field that `want` names, with numbers to a relative tolerance."""
    if isinstance(want, dict):
        assert isinstance(got, dict), f"{path}: {got}"
        for key, value in want.items():
            assert_matches(got[key], value, rel, tiny, f"{path}.{key}")
    elif isinstance(want, list):
        assert len(got) == len(want), f"{path}: {got} != {want}"
        for at, pair in enumerate(zip(got, want, strict=True)):
            assert_matches(*pair, rel, tiny, f"{path}[{at}]")
    elif isinstance(want, int | float) and not isinstance(want, bool) and got is not None:
        assert math.isclose(got, want, rel_tol=rel, abs_tol=tiny), f"{path}: {got} != {want}"
    else:
        assert got == want, f"{path}: {got} != {want}"


def replay(api, case, table, rel=1e-6):
    """Fits an oracle's case, and checks each of its answers: a GET, or a POST if it has a body."""
    model = answer(api.send_table("/fit", table, **case["request"]))
    assert_matches(model, case["summary"], rel, 1e-9, "summary")
    for ask in case["asks"]:
        path, body = ask["path"].replace("{id}", model["id"]), ask.get("body")
        if "smaller" in ask:
            smaller = answer(api.send_table("/fit", table, **case["request"] | {"formula": ask["smaller"]}))
            body = {"model_ids": [model["id"], smaller["id"]]}
        if path == "/predict":
            body = body | {"model_id": model["id"]}
        got = answer(api.get(path) if body is None else api.post(path, json=body or {}))
        assert_matches(got, ask["want"], ask.get("rel", rel), ask.get("tiny", 1e-9), ask["path"])


def codes(result):
    return [warning["code"] for warning in result["warnings"]]


def estimates(summary):
    return [row["estimate"] for row in summary["coefficients"]]


def answer(response):
    assert response.status_code in (200, 201), response.text
    return response.json()


def assert_refused(response, code, *words):
    assert response.headers["content-type"] == "application/problem+json", response.text[:300]
    problem = response.json()
    assert (problem["code"], problem["status"]) == (code, response.status_code), problem
    for word in words:
        assert word in problem["detail"]
    return problem


def eventually(condition):
    """The deadline only stops a hang; it measures nothing."""
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)


class Calls:
    """Mixed into an httpx client."""

    def send_table(self, path, table=None, headers=None, **fields):
        """Bytes or text go as a file, anything else as JSON."""
        if isinstance(table, str | bytes):
            form = {name: json.dumps(own) if isinstance(own, dict) else own for name, own in fields.items()}
            return self.post(path, data=form, files={"file": ("table", table)}, headers=headers)
        body = json.dumps(fields if table is None else {"data": table, **fields})
        return self.post(path, content=body, headers={"Content-Type": "application/json", **(headers or {})})

    def try_fit(self, formula, table=LINE, **fields):
        return self.send_table("/fit", table, formula=formula, **fields)

    def fit(self, formula, table=LINE, **fields):
        return answer(self.try_fit(formula, table, **fields))

    def try_predict(self, model, table, **fields):
        return self.send_table("/predict", table, model_id=model["id"], **fields)

    def predict(self, model, table, **fields):
        return answer(self.try_predict(model, table, **fields))

    def about(self, model, what, **query):
        return answer(self.get(f"/fit/{model['id']}/{what}", params=query))

    def submit(self, path, table, headers=None, **fields):
        response = self.send_table(path, table, {"Prefer": "respond-async", **(headers or {})}, **fields)
        assert (response.status_code, response.headers.get("Location")) == (202, f"/jobs/{response.json().get('id')}")
        return response.json()

    def finished(self, job):
        eventually(lambda: answer(self.get(f"/jobs/{job['id']}"))["status"] not in ("queued", "running"))
        return answer(self.get(f"/jobs/{job['id']}"))

    def ids(self):
        return [model["id"] for model in answer(self.get("/fit", params={"limit": 1000}))["models"]]


class Api(Calls, TestClient):
    """It follows every suggestion that it meets, and fails unless that gets past the cause."""

    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self.follower = Follower(super().request)

    def request(self, method, url, **options):
        response = super().request(method, url, **options)
        self.follower.follow_all(method, str(url), options, response)
        return response

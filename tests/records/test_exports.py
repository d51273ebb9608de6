"""Exports and imports. exports-3.json was written by release 0.2.0, and must never be written again."""

import copy
import json
import os
import random
from functools import reduce
from pathlib import Path

import pytest

from app.records.export import checksum
from tests.helpers import LINE, TABLE, answer, assert_matches, assert_refused, codes, oracle

FITS = [case["request"] for case in oracle("fits")[::4]] + [
    {
        "formula": "log(y) ~ ns(x, 3) * g + cut(z, 3) + poly(k, 2) + scale(z)",
        "std_errors": "cluster",
        "cluster": "site",
    },
    {"formula": "flag ~ x + relevel(g, ref = 'b')", "family": "binomial", "std_errors": "hc1"},
    {"formula": "I(k^2) ~ x + ordered(g)", "family": "negative_binomial"},
    {"formula": "y ~ x + z | g + h"},
]


def export_of(api, model):
    return answer(api.get(f"/fit/{model['id']}/export"))


@pytest.mark.parametrize("fields", FITS, ids=lambda fields: fields["formula"])
def test_another_service_predicts_the_same_bits(api, start, fields):
    model, other = api.fit(table=TABLE, **fields), start()
    # As a program in another language might pass it on.
    text = json.dumps(json.loads(json.dumps(export_of(api, model), allow_nan=False), parse_int=float), sort_keys=True)
    imported = answer(other.post("/fit/import", json=json.loads(text) | {"format": 4}))
    assert other.predict(imported, TABLE)["predictions"] == api.predict(model, TABLE)["predictions"]
    assert imported["coefficients"] == model["coefficients"]
    assert_refused(other.get(f"/fit/{imported['id']}/plots/residuals"), "rows_not_kept")


def test_a_rows_fit_does_not_depend_on_its_batch(api):
    table = {f"x{at}": [random.Random(at * 100 + row).random() for row in range(50)] for at in range(20)}
    model = api.fit("x0 ~ .", table)
    together = [row["fit"] for row in api.predict(model, table)["predictions"]]
    assert together == [
        api.predict(model, {name: values[at : at + 1] for name, values in table.items()})["predictions"][0]["fit"]
        for at in range(50)
    ]


@pytest.mark.parametrize("kept", json.loads(Path(__file__).with_name("exports-3.json").read_bytes()))
def test_an_export_of_an_earlier_release(api, kept):
    case = oracle("fits")[kept["case"]]
    model = answer(api.post("/fit/import", json=kept["export"]))
    assert_matches(model, case["summary"], rel=1e-7)
    predictions = api.predict(model, case["new"])["predictions"]
    assert_matches(predictions, case["predictions"], rel=1e-7)
    assert [row["fit"] for row in predictions] == kept["fit"]


def test_without_rows_a_model_answers_what_it_can_and_holds_no_labels_of_them(api):
    table = LINE | {"g": list("aabbb"), "who": ["ann", "ann", "bob", "cyd", "cyd"]}
    fields = {"formula": "y ~ x + g", "table": table, "std_errors": "cluster", "cluster": "who"}
    whole, bare = api.fit(**fields), api.fit(**fields, keep_rows=False)
    assert "cyd" not in json.dumps([export_of(api, whole), export_of(api, bare)])
    for method, path, body in [("POST", "means", {"of": ["g"]}), ("GET", "anova", None), ("GET", "covariance", None)]:
        got, want = (answer(api.request(method, f"/fit/{one['id']}/{path}", json=body)) for one in (bare, whole))
        assert got == want
    for method, path in [
        ("GET", "diagnostics"),
        ("GET", "report"),
        ("GET", "plots/fit"),
        ("POST", "effects"),
        ("POST", "simulate"),
    ]:
        assert_refused(api.request(method, f"/fit/{bare['id']}/{path}"), "rows_not_kept")


@pytest.mark.parametrize("body", [[], 3, {}, {"format": 2}, {"format": 99, "checksum": "", "model": {}}])
def test_what_is_no_export(api, body):
    assert_refused(api.post("/fit/import", json=body), "invalid_model")


def places(document, path=()):
    yield path
    if isinstance(document, dict | list):
        for key, value in document.items() if isinstance(document, dict) else enumerate(document):
            yield from places(value, (*path, key))


def damaged(export, seed):
    draw, export = random.Random(seed), copy.deepcopy(export)
    everywhere = list(places(export["model"]))[1:]

    def at(path):
        return reduce(lambda part, key: part[key], path, export["model"])

    *path, key = draw.choice(everywhere)
    odd = [None, 0, -1, 1, 2, 10**6, 10**30, 1e300, "NaN", "Infinity", "", "x", "g", "sd(x)", "\0", True, False, [], {}]
    if draw.random() < 0.15:
        del at(path)[key]
    else:
        at(path)[key] = draw.choice(odd) if draw.random() < 0.7 else copy.deepcopy(at(draw.choice(everywhere)))
    return export


@pytest.mark.parametrize("fields", FITS[-4:], ids=lambda fields: fields["formula"])
def test_a_hostile_import_is_refused_or_harmless(api, fields):
    export = export_of(api, api.fit(table=TABLE, **fields))
    for seed in range(int(os.environ.get("FUZZ_ROUNDS", 120))):
        hostile = damaged(export, seed)
        if checksum(hostile["model"]) != export["checksum"]:
            assert_refused(api.post("/fit/import", json=hostile), "invalid_model", "changed or damaged")
        response = api.post("/fit/import", json=hostile | {"checksum": checksum(hostile["model"])})
        if response.status_code != 201:
            assert_refused(response, "invalid_model")
            continue
        path = f"/fit/{response.json()['id']}"
        for used in [
            api.try_predict(response.json(), TABLE),
            api.send_table(f"{path}/evaluate", TABLE),
            api.send_table(f"{path}/simulate", TABLE),
            api.post(f"{path}/means", json={"of": ["g"], "compare": "pairwise"}),
            api.post(f"{path}/test", json={"hypotheses": ["`(Intercept)` = 0"]}),
            *(
                api.get(path + end)
                for end in ("?format=text", "/anova", "/covariance", "/export", "/export?format=sql&dialect=sqlite")
            ),
        ]:
            assert used.status_code in (200, 422), (seed, used.url, used.text)


def test_a_batch_keeps_its_keys_and_survives_a_bad_row(api):
    model = api.fit("y ~ log(x)")
    table = "id,code,x,when\n17,007,1,2024-01-31\n1234567890123456789,010,0,\n3,1,Inf,2024-02-01\n4,2,,2024-02-02\n"
    assert_refused(api.try_predict(model, table), "non_finite_value")
    found = api.predict(model, table, keep=["id", "code", "when"], on_non_finite="null")
    assert [row["fit"] is None for row in found["predictions"]] == [False, True, True, True]
    assert [(warning["code"], warning["rows"]) for warning in found["warnings"]] == [
        ("non_finite_value", [2, 3]),
        ("rows_dropped", [4]),
    ]
    assert found["predictions"][1]["values"] == {"id": "1234567890123456789", "code": "010", "when": None}
    sent = {
        "x": [1, 2, 3],
        "n": [7, 2.5, None],
        "text": ["12", "NA", None],
        "flag": [True, False, None],
        "mixed": [1, "a", "2"],
    }
    kept = api.try_predict(model, sent, keep=list(sent))
    assert [row["values"] for row in kept.json()["predictions"]] == [
        dict(zip(sent, row, strict=True)) for row in zip(*sent.values(), strict=True)
    ]
    assert '"n":7,' in kept.text


@pytest.mark.parametrize("database_url", ["sqlite", "postgresql"], indirect=True)
def test_an_alias_moves_only_from_where_it_was_seen(start, database_url):
    api = start(database_url=database_url)
    first, second, other = api.fit("y ~ x"), api.fit("y ~ x + I(x^2)"), api.fit("x ~ y")

    def put(model, tag=None):
        return api.put("/aliases/live", json={"model_id": model["id"]}, headers={"If-Match": tag} if tag else {})

    assert_refused(put(first, "*"), "precondition_failed")
    seen = put(first).headers["ETag"]
    assert api.get("/aliases/live").headers["ETag"] == seen
    moved = answer(put(second, f'"other", {seen}'))
    assert (moved["previous_model_id"], codes(moved)) == (first["id"], [])
    assert_refused(put(other, seen), "precondition_failed", second["id"])
    assert answer(put(second))["previous_model_id"] == first["id"]
    assert [answer(api.get(f"/fit/{model['id']}"))["aliases"] for model in (first, second)] == [[], ["live"]]
    assert codes(answer(put(other))) == ["signature_changed"]


def test_an_import_whose_labels_do_not_match_its_levels_is_refused(api):
    table = {"y": [1, 3, 2, 5, 4, 9], "g": [1, 2, 3] * 2}
    export = export_of(api, api.fit("y ~ factor(g, labels = c('p', 'q', 'r'))", table))
    (path,) = [own for own in places(export["model"]) if own[-1:] == ("labels",)]
    reduce(lambda part, key: part[key], path, export["model"]).append("s")
    assert_refused(api.post("/fit/import", json=export | {"checksum": checksum(export["model"])}), "invalid_model")

"""The client of the tests follows every suggestion that it meets. These check what the suggestions are."""

import pytest

from tests.helpers import LINE, MTCARS, answer

TABLE = LINE | {"net sales": [2, 1, 4, 3, 7], "g": list("aAbba"), "id": list("vwxyz"), "h": list("ppqqq")}
BY_NAMES = {"response": None, "predictors": None}


@pytest.mark.parametrize(
    ("path", "fields", "suggested"),
    [
        (
            "/fit",
            {"formula": "y ~ `net sale` + I(h == 'net sale')"},
            {"formula": "y ~ `net sales` + I(h == 'net sale')"},
        ),
        ("/fit", {"response": "y", "predictors": ["x", "net_sales"]}, {"predictors": ["x", "net sales"]}),
        ("/fit", {"formula": "y ~ x", "weights": "net sale"}, {"weights": "net sales"}),
        ("/fit", {"formula": "y ~ x", "types": {"net sale": "number"}}, {"types": {"net sales": "number"}}),
        ("/fit", {"formula": "y ~ x", "subset": "h == q"}, {"subset": 'h == "q"'}),
        ("/fit", {"formula": "y ~ x + x ^ 2"}, {"formula": "y ~ x + I(x^2)"}),
        ("/fit", {"formula": "y ~ g"}, {"formula": "y ~ tolower(g)"}),
        ("/fit", {"formula": "y ~ x", "cluster": "g"}, {"cluster": "tolower(g)"}),
        ("/fit", {"response": "y", "predictors": ["g"]}, {"formula": "y ~ tolower(g)"} | BY_NAMES),
        ("/fit", {"formula": "y ~ . - g | h"}, {"formula": "y ~ . - g - id | h"}),
        ("/fit", {"formula": "y ~ . - id"}, {"formula": "y ~ . - id - g + tolower(g)"}),
        ("/fit", {"formula": "h ~ x", "method": "huber"}, {"family": "binomial", "link": None, "method": None}),
        ("/fit", {"formula": "y ~ x", "lags": 1}, {"lags": None}),
        ("/correlation", {"x": "net sale", "y": "y"}, {"x": "net sales"}),
    ],
)
def test_the_first_suggestion(api, path, fields, suggested):
    assert api.send_table(path, TABLE, **fields).json()["suggestions"][0]["fields"] == suggested


def test_a_suggestion_keeps_what_the_request_has_declared(api):
    text = "y,x,z\n1,01,a\n3,02,b\n2,03,a\n5,<1,b\n4,05,a\n6,-,b\n7,07,a\n8,08,b\n9,09,x\n"
    first = api.try_fit("y ~ x", text.replace("<1", "lost")).json()["suggestions"][0]
    assert first["fields"] == {"na_values": ["lost", "NA", "-"]}
    ways = api.try_fit("y ~ x", text.replace("<1", "04"), types='{"z": "text"}').json()["suggestions"]
    assert ways[1]["fields"] == {"types": {"z": "text", "x": "number"}}


def test_a_suggestion_is_only_for_a_request_that_takes_it(api):
    model = api.fit("y ~ h", TABLE)
    assert api.try_predict(model, {"h": ["r"]}).json()["suggestions"][0]["fields"] == {"on_unknown_level": "null"}
    assert api.send_table(f"/fit/{model['id']}/simulate", {"h": ["r"]}).json()["suggestions"] == []


def test_jobs_groups_and_findings_have_them_too(api):
    job = api.finished(api.submit("/fit", MTCARS, formula="mpg ~ wtt"))
    assert job["error"]["suggestions"][0]["fields"] == {"formula": "mpg ~ wt"}
    groups = answer(
        api.send_table("/fit/groups", TABLE, formula="tolower(g) ~ x", by="h", family="binomial", event="c")
    )
    ways = groups["groups"][1]["error"]["suggestions"]
    assert [way["fields"] for way in ways] == [{"event": "b"}, {"event": "a"}]
    linearity = api.about(api.fit("mpg ~ hp", MTCARS), "diagnostics")["findings"][0]
    assert linearity["suggestions"][0]["fields"] == {"formula": "mpg ~ hp + I(hp^2)"} | BY_NAMES

import gc
import weakref

import pytest

from app.tables.column import Column
from app.tables.grid import Grid
from tests.helpers import TABLE, answer, assert_refused, eventually

# It has enough cells to be heavy work.
ROWS = 300_000
LARGE = {"y": [row % 7 + 0.5 for row in range(ROWS)], "x": [row % 11 for row in range(ROWS)]}


@pytest.mark.parametrize(
    "fields",
    [
        {"formula": "log(y) ~ ns(x, 2) * g"},
        {"formula": "flag ~ x + g", "family": "binomial", "std_errors": "hc1"},
        {"formula": "k ~ x + g | site + h", "family": "poisson"},
    ],
)
def test_no_cycle_keeps_a_requests_rows(api, fields):
    """The collector counts objects, not bytes, so a cycle could hold many large tables at once."""
    gc.collect()
    gc.set_debug(gc.DEBUG_SAVEALL)
    try:
        model = answer(api.send_table("/fit", TABLE, **fields))
        api.predict(model, TABLE)
        api.fit("y ~ x", "y,x\n1,1\n3,2\n4,3\n")
        api.about(model, "anova", type=3)
        answer(api.send_table("/fit/cross-validate", TABLE, folds=2, seed=1, **fields))
        if not model["absorbed"]:
            api.about(model, "diagnostics")
            answer(api.post(f"/fit/{model['id']}/effects"))
        gc.collect()
        assert [found for found in gc.garbage if isinstance(found, Column | Grid)] == []
    finally:
        gc.set_debug(0)
        gc.garbage.clear()


@pytest.fixture
def columns(monkeypatch, no_automatic_collection):
    """A weak reference to each column that is made."""
    made, initialise = [], Column.__init__

    def watched(column, *fields, **named):
        initialise(column, *fields, **named)
        made.append(weakref.ref(column))

    monkeypatch.setattr(Column, "__init__", watched)
    return made


def test_a_refused_request_lets_go_of_its_table(api, columns):
    assert_refused(api.try_fit("y ~ x", LARGE, family="binomial"), "invalid_response")
    eventually(lambda: columns and all(column() is None for column in columns))


def test_a_report_lets_go_of_its_rows(api, columns):
    assert api.get(f"/fit/{api.fit('y ~ x', LARGE)['id']}/report").status_code == 200
    eventually(lambda: columns and all(column() is None for column in columns))

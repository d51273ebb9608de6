import gc

import pytest

from app.tables.column import Column
from tests.helpers import TABLE, answer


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
        api.about(model, "anova", type=3)
        answer(api.send_table("/fit/cross-validate", TABLE, folds=2, seed=1, **fields))
        if not model["absorbed"]:
            api.about(model, "diagnostics")
            answer(api.post(f"/fit/{model['id']}/effects"))
        gc.collect()
        assert [found for found in gc.garbage if isinstance(found, Column)] == []
    finally:
        gc.set_debug(0)
        gc.garbage.clear()

"""However the rows are cut into partitions, the answers are R's."""

import pytest

from app.observations import observations
from app.stats.linalg import blocks
from tests.helpers import TABLE, answer, assert_matches, oracle

CASES = oracle("fits")[::2]


@pytest.mark.parametrize("case", CASES, ids=[case["request"]["formula"] for case in CASES])
def test_partitions_of_a_few_rows(api, monkeypatch, case):
    whole = api.about(answer(api.send_table("/fit", TABLE, **case["request"])), "diagnostics")
    for module in (blocks, observations):
        monkeypatch.setattr(module, "block_height", lambda *_, **__: 3)
    monkeypatch.setattr(blocks, "_PARTITION_CELLS", 1)
    model = answer(api.send_table("/fit", TABLE, **case["request"]))
    assert_matches(model, case["summary"], rel=1e-7)
    assert_matches(api.predict(model, case["new"])["predictions"], case["predictions"], rel=1e-7)
    parts = api.about(model, "diagnostics")
    assert_matches([parts["rows"], parts["tests"]], [whole["rows"], whole["tests"]], rel=1e-6, tiny=1e-9)

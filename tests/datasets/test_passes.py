"""Least squares reads a large table twice if its first piece shows the design, and gives the same answer either way."""

import pytest

from app.engine import stream
from app.engine.threads import map_partitions
from app.operations import context
from tests.datasets.parts import sample_table
from tests.helpers import answer, assert_matches

ROWS = 45_000


@pytest.fixture
def fit(start, tmp_path, monkeypatch):
    """Fits the table in three parts, checks the answer against the whole table's, and gives the count of passes."""
    table, passes = sample_table(ROWS), []
    for at in range(3):
        table[at * ROWS // 3 : (at + 1) * ROWS // 3].to_parquet(tmp_path / f"{at}.parquet", index=False)
    monkeypatch.setattr(context, "map_partitions", lambda *job: passes.append(1) or map_partitions(*job))
    api = start(data_roots=tmp_path.as_uri())
    dataset = answer(api.post("/datasets", json={"uri": tmp_path.as_uri()}))["id"]

    def fit(formula, **fields):
        whole = api.fit(formula, table.to_parquet(), **fields)
        monkeypatch.setattr(stream, "_FEW_ROWS", 5_000)
        passes.clear()
        model = api.fit(formula, None, dataset_id=dataset, **fields)
        for field in ("n", "coefficients", "r_squared", "sigma", "variables"):
            assert_matches(model[field], whole[field], rel=1e-9, tiny=1e-10)
        return len(passes)

    return fit


@pytest.mark.parametrize(
    ("formula", "fields"),
    [
        ("y ~ x + z + gappy", {}),
        ("y ~ x * answer", {"weights": "w"}),
        ("y ~ log(amount) + factor(k)", {"subset": "k > 1"}),
        ("y ~ z", {"frequency": "k"}),
    ],
)
def test_a_design_that_the_first_piece_shows_takes_two_passes(fit, formula, fields):
    assert fit(formula, **fields) == 2


@pytest.mark.parametrize("formula", ["y ~ scale(x) + z", "y ~ z + offset(x)", "y ~ 0 + x + z"])
def test_some_terms_take_a_pass_of_their_own(fit, formula):
    assert fit(formula) == 3


@pytest.mark.parametrize(
    ("formula", "fields"),
    [
        ("y ~ x + g", {}),  # The reference level is only in the last part.
        ("y ~ z + factor(floor(x))", {}),
        ("y ~ z + I(x > 2)", {}),
        ("y ~ z + cut(x, 3)", {}),
        ("y ~ z", {"subset": "x > 1.5"}),  # The first part has no such row.
        ("y ~ x + copy + z", {}),
        ("y ~ x + z", {"sampling_weights": "amount"}),
    ],
)
def test_later_pieces_may_be_unlike_the_first(fit, formula, fields):
    assert fit(formula, **fields) >= 2

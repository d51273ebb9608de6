"""A large file is parsed in parts, side by side. No row may be lost, doubled or moved at a seam."""

import io

import numpy as np
import pyarrow as pa
import pytest

from app.tables import text, text_rows
from app.tables.text_rows import TextRows
from tests.helpers import assert_refused

ROWS = 3000


@pytest.fixture
def small_parts(monkeypatch):
    monkeypatch.setattr(text, "BLOCK", 257)
    monkeypatch.setattr(text_rows, "_MOST_PARTS", 4)


@pytest.mark.usefixtures("small_parts")
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", "\n\n", "\r\n\r\n\r\n"])
@pytest.mark.parametrize("label", ["row {}", '"row\n{}"'])
@pytest.mark.parametrize("ended", [True, False])
def test_every_row_arrives_once_and_in_order(end, label, ended):
    body = end.join(f"{at},{label.format(at)}" for at in range(ROWS)) + end * ended
    columns = TextRows(io.BytesIO(f"x,g\n{body}".encode()), 4, ",", 2).parse({0: pa.int64(), 1: pa.string()})
    assert np.array_equal(columns[0].numbers, np.arange(ROWS))
    assert columns[1].text.to_pylist() == [label.strip('"').format(at) for at in range(ROWS)]


def test_a_row_too_long_to_be_one(api):
    table = "y,x\n" + "1,2\n" * 200 + "3," + "a" * 3 * 2**20 + "\n4,5\n"
    assert_refused(api.try_fit("y ~ x", table), "invalid_table", "too long")

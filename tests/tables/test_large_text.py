"""A text file that is parsed in parts, side by side, reads as it would whole."""

import pytest

from app.tables.formats import text, text_parts
from tests.helpers import answer, assert_refused

ROWS = 3000


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(text, "BLOCK", 4096)
    monkeypatch.setattr(text_parts, "BLOCK", 4096)
    monkeypatch.setattr(text_parts, "_BLOCKS_A_PART", 1)


def lines_of(width, note=lambda row: "a"):
    """y is 2.5 + 2 x0 exactly."""
    header = ",".join(["y", *(f"x{at}" for at in range(width)), "note"])
    cells = (
        [2 * row + 3, row + 0.25, *(row * at % 97 + 0.5 for at in range(1, width)), note(row)] for row in range(ROWS)
    )
    return [header, *(",".join(map(str, row)) for row in cells)]


@pytest.mark.parametrize(
    "note",
    [
        lambda row: '"a, ""b"""',
        lambda row: '"two\nlines"' if row > 200 else "a",
        lambda row: '5" disk' if row == 300 else '"two\nlines"' if 400 < row < 2990 else "a",
    ],
)
def test_no_part_begins_inside_quotes(api, note):
    model = api.fit("y ~ x0", "\n".join(lines_of(1, note)) + "\n")
    assert (model["n"], model["equation"]) == (ROWS, "y = 2.5 + 2 * x0")


def test_a_row_of_marks_counts_and_an_empty_one_does_not(api):
    lines = lines_of(1)
    lines[1000:1000] = [",,", "", "NA,NA,"]
    model = api.fit("y ~ x0", "\n".join(lines))
    assert (model["n"], model["n_dropped"], model["warnings"][0]["rows"]) == (ROWS, 1, [1000])


@pytest.mark.parametrize("width", [2, 9])
def test_columns_that_stop_being_plain_numbers_are_read_again(api, width):
    lines = lines_of(width)
    lines[2500] = ",".join(["7", "2.25", *["n/a"] * (width - 1), "a"])
    lines[2600] = ",".join(["2003", '"1,000.25"', *['"1,000.5"'] * (width - 1), "a"])
    model = answer(api.try_fit("y ~ . - note", "\n".join(lines)))
    assert (model["n"], model["coefficients"][1]["estimate"]) == (ROWS - 1, pytest.approx(2, rel=1e-12))
    lines[2700] = ",".join(["7", "soon", *["1.5"] * (width - 1), "a"])
    assert_refused(api.try_fit("y ~ . - note", "\n".join(lines)), "mixed_column", "row 2700")


def test_lines_may_end_in_several_ways(api):
    lines = lines_of(1)
    model = api.fit("y ~ x0", "".join(line + ("\r" if at % 50 else "\n") for at, line in enumerate(lines)))
    assert (model["n"], model["equation"]) == (ROWS, "y = 2.5 + 2 * x0")

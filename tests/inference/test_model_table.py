"""Models side by side."""

import csv
import io
import math

import pytest

from tests.helpers import answer, assert_matches, codes

ODD = "=a|b & <i>$1_%"
TABLE = {"y": [1, 3, 2, 5, 4, 9], "x": [1, 2, 3, 4, 5, 7], "g": ["!", ODD] * 3}


def side_by_side(api, models, format="json", **fields):
    return api.post(f"/fit/table?format={format}", json={"model_ids": [own["id"] for own in models], **fields})


def test_each_term_has_a_row_and_other_rows_are_marked(api):
    found = answer(side_by_side(api, [api.fit("y ~ x"), api.fit("y ~ 1"), api.fit("y ~ x", subset="x > 1")]))
    slopes = next(own["cells"] for own in found["terms"] if own["term"] == "x")
    assert_matches([slopes[0]["estimate"], slopes[0]["std_error"], slopes[1]], [0.8, math.sqrt(0.12), None])
    assert [own["different_rows"] for own in found["models"]] == [False, False, True]
    assert codes(found) == ["different_rows"]


@pytest.mark.parametrize(
    ("format", "written"),
    [("markdown", r"a\|b"), ("latex", r"\& "), ("latex", r"\$1\_\%"), ("html", "&lt;i&gt;")],
)
def test_names_stay_text(api, format, written):
    text = side_by_side(api, [api.fit("y ~ x + g", TABLE, name=ODD)], format).text
    assert (ODD in text, written in text) == (False, True)


def test_no_cell_is_a_spreadsheets_formula(api):
    text = side_by_side(api, [api.fit("y ~ x + g", TABLE, name=ODD)], "csv").text
    cells = [cell for row in csv.reader(io.StringIO(text)) for cell in row]
    assert any(ODD in cell for cell in cells)
    assert not any(cell.startswith("=") for cell in cells)


def test_a_ratio_near_1_has_the_digits_that_tell_it_from_1(api):
    model = api.fit("y ~ x", {"x": [0, 10**6], "y": [10**6, 2 * 10**6]}, family="poisson")
    assert "1.00000069" in side_by_side(api, [model], "markdown", ratios=True).text

"""The table that the sender meant. In every case here it is `LINE`, or differs from it as the test says."""

import io
import json
import re

import openpyxl
import pytest

from tests.helpers import LINE, answer, assert_matches, assert_refused, codes, estimates
from tests.tables.test_workbook import ROWS, workbook

PAIRS = list(zip(LINE["x"], LINE["y"], strict=True))
BODY = "".join(f"{x},{y}\n" for x, y in PAIRS)


def noted(*notes):
    return "x,y,note\n" + "".join(f"{x},{y},{note}\n" for (x, y), note in zip(PAIRS, notes, strict=True))


@pytest.mark.parametrize(
    ("file", "warnings"),
    [
        ("# y, then x\nx,y\n" + BODY, []),
        ("# x,y\n" + BODY, []),
        ("x,y\ncm,kg\n" + BODY, ["header_rows"]),
        ('x,y\nHow tall are you?,What do you weigh?\n"{""Id"":1}","{""Id"":2}"\n' + BODY, ["header_rows"]),
        (noted("a", '"two\nlines"', "average", "", "0x1F"), []),
        ("x,y\n" + BODY + "..,1\n***,2\n:,3\n\\N,4\n..,5\n..,6\n", ["rows_dropped"]),
        ("x,y\n" + BODY.translate(str.maketrans("12345", "１２３４５")), []),
        ('"x","y"\n' + "".join(f'"r{x}",{x},{y}\n' for x, y in PAIRS), []),
        ("g,x,y\na,1,1\na,2,3\na Total,3,4\nb,3,2\nb,4,5\nb,5,4\nb Total,12,11\nGrand Total,15,15\n", ["total_row"]),
    ],
)
def test_files_that_hold_the_line(api, file, warnings):
    model = api.fit("y ~ x", file)
    assert_matches([model["n"], estimates(model), codes(model)], [5, [0.6, 0.8], warnings])


@pytest.mark.parametrize("mark", [" ", ","])
def test_one_column_after_quoted_row_names(api, mark):
    file = '"y"\n' + "".join(f'"{x}"{mark}{100 * y}\n' for x, y in PAIRS)
    assert_matches(estimates(api.fit("y ~ 1", file)), [300])


@pytest.mark.parametrize(
    ("file", "code", "words"),
    [
        (noted("a", '"', "b", '"', "c"), "invalid_table", "line 3"),
        ("x,y\n<0.05,1\n<0.05,3\n<0.05,2\n<0.05,5\n0.2,4\n", "mixed_column", "<0.05"),
        ("x,y\n0x1F,1\n" + BODY, "mixed_column", "0x1F"),
        ("x,y\n" + "".join(f"0{x},{y}\n" for x, y in PAIRS), "ambiguous_value", "factor(x)"),
        (workbook(Data=[*ROWS, [1, "=1+1"]]), "invalid_table", "B7"),
    ],
)
def test_files_that_leave_a_doubt(api, file, code, words):
    assert_refused(api.try_fit("y ~ x", file), code, words)


def test_types_declare_a_column(api):
    table = {"y": [1, 3, 4, 6], "arm": ["placebo", "placebo", "drug", "drug"], "block": [1, 1, 7, 7]}
    assert_matches(estimates(api.fit("y ~ arm", table, types={"arm": ["placebo", "drug"]})), [2, 3])
    assert_matches(estimates(api.fit("y ~ block", table, types={"block": "category"})), [2, 3])
    assert_refused(api.try_fit("y ~ arm", table, types={"arm": ["placebo", "Drug 2"]}), "unknown_level", "drug")


def test_skip_rows(api):
    model = api.fit("y ~ x", "x,y\n9,9\n" + BODY + "word,1\n0,0\n", skip_rows=["1", "7-"])
    assert_matches(estimates(model), [0.6, 0.8])


def test_errors_are_missing_and_merged_cells_fill_their_range(api):
    sheet = (book := openpyxl.Workbook()).active
    for row in [["g", "y"], ["a", 1], [None, 3], ["b", 4], [None, 6], ["#N/A", 50]]:
        sheet.append(row)
    sheet.merge_cells("A2:A3")
    sheet.merge_cells("A4:A5")
    book.save(file := io.BytesIO())
    assert_matches(estimates(api.fit("y ~ g", file.getvalue())), [2, 3])


@pytest.mark.parametrize("slip", ["no.", "\uff4e\uff4f"])
def test_labels_that_are_nearly_the_same_are_suspect(api, slip):
    table = LINE | {"g": ["no", "no", slip, "yes", "yes"]}
    assert [codes(api.fit(formula, table)) for formula in ("y ~ g", "y ~ factor(g)")] == [["suspect_value"], []]


def test_a_csv_answer_repeats_cells_as_sent_and_passes_over_a_total(api):
    file = "id,x\n" + "".join(f"123456789012345678{x},{x}.50\n" for x in range(1, 6)) + "Total,17.50\n"
    lines = api.send_table("/predict?format=csv", file, model_id=api.fit("y ~ x")["id"]).text.splitlines()
    assert all(f"123456789012345678{x},{x}.50" in lines[x] for x in range(1, 6))


def test_rows_are_taken_in_order_of_time(api):
    rows = [{"day": f"2024-01-{day:02}", "y": day * day % 11} for day in range(1, 29)]
    ordered = api.fit("y ~ day", rows, std_errors="newey_west", lags=3)
    shuffled = api.fit("y ~ day", rows[1::2] + rows[::2], std_errors="newey_west", lags=3)
    assert_matches(shuffled["coefficients"], ordered["coefficients"])
    assert_matches(*(api.about(model, "diagnostics")["tests"]["durbin_watson"] for model in (shuffled, ordered)))


def test_relevel_by_position(api):
    table = {"y": [1, 3, 4, 6], "g": list("aabb"), "dose": [2, 2, 5, 5]}
    assert_matches(estimates(api.fit("y ~ relevel(g, ref = 2)", table)), [5, -3])
    assert_refused(api.try_fit("y ~ relevel(factor(dose), ref = 2)", table), "ambiguous_value")


@pytest.mark.parametrize("name", ["x", "2015 [YR2015]", "a`b", 'say "x"'])
def test_remedies_work_when_pasted(api, name):
    table = {"y": [1, 2, 4, 3, 7, 8], name: ["01", "01", "02", "02", "03", "03"]}
    detail = api.send_table("/fit", table, response="y", predictors=[name]).json()["detail"]
    term, types = (
        re.search(r"(factor\(.*?\))`", detail.replace(") `", ")`"))[1],
        re.search(r"types: (\{.*\})", detail)[1],
    )
    assert_matches(estimates(api.fit(f"y ~ {term}", table)), [1.5, 2, 6])
    assert answer(api.send_table("/fit", table, response="y", predictors=[name], types=json.loads(types)))["n"] == 6


@pytest.mark.parametrize("formula", ["y ~ poly(degree = 2, x = `the x`)", "y ~ `the x`", "log(y) ~ `the x` + z"])
def test_formulas_in_findings_can_be_fitted(api, formula):
    rows = [{"the x": x, "z": x * x % 7, "y": 1.3**x + x * x % 5} for x in range(1, 41)]
    remedies = " ".join(
        finding["remedy"] or "" for finding in api.about(api.fit(formula, rows), "diagnostics")["findings"]
    )
    suggested = [long or short for long, short in re.findall(r"`` (.+?) ``|`([^`]+)`", remedies) if "~" in long + short]
    assert suggested
    assert [api.fit(formula, rows)["n"] for formula in suggested] == [40] * len(suggested)

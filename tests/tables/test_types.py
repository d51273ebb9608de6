"""What a column's cells are taken to be."""

import pytest

from tests.helpers import LINE, assert_matches, assert_refused, codes, estimates

JANUARY_31 = 19_753  # 2024-01-31, in days since 1970-01-01.


def as_file(cells):
    return "y;v\n" + "".join(f"{at};{cell}\n" for at, cell in enumerate(cells))


def variable(api, cells, term="v", **options):
    return api.fit(f"y ~ {term}", as_file(cells), **options)["variables"][0]


@pytest.mark.parametrize(
    ("cell", "fraction"),
    [
        *(
            (cell, 0)
            for cell in [
                "2024-01-31",
                "2024/1/31",
                "31.01.2024",
                "1/31/2024",
                "31/01/24",
                "31 Jan 2024",
                "31-JAN-24",
                "January 31, 2024",
                "Wed, 31st January 2024",
            ]
        ),
        ("2024-01-31T06:00:00Z", 0.25),
        ("2024-01-31 06:00:00.000-06:00", 0.5),
        ("1/31/2024 6:00 PM", 0.75),
        ("1/31/2024 12:00 AM", 0),
    ],
)
def test_dates(api, cell, fraction):
    assert_matches(variable(api, [cell, "?", "2030-01-01"]), {"type": "date", "min": JANUARY_31 + fraction}, rel=1e-14)


@pytest.mark.parametrize(
    ("cells", "code", "word"),
    [
        (["03/04/2024", "05/06/2024"], "ambiguous_value", "date_order"),
        (["13/04/2024", "04/13/2024"], "ambiguous_value", "mixes"),
        (["31/01/55", "30/01/75"], "ambiguous_value", "century"),
        (["2024-01-31", "2023-02-29"], "mixed_column", "2023-02-29"),
        (["2024-01-31", "soon", "2024-01-30"], "mixed_column", "row 2"),
        (["10:30", "11:45", "10:30"], "ambiguous_value", "times of day"),
        (["$5", "€6", "$7"], "mixed_column", "€6"),
        (["M", "m", "F", "F"], "ambiguous_value", "tolower(v)"),
        (["Ann", "Bo", "Cy"], "identifier_column", "factor(v)"),
    ],
)
def test_a_doubtful_column_is_refused_until_factor_asks_for_it(api, cells, code, word):
    assert assert_refused(api.try_fit("y ~ v", as_file(cells)), code, word)["column"] == "v"
    assert len(variable(api, cells, "factor(v)")["levels"]) == len(set(cells))
    assert api.fit("y ~ 1", as_file(cells))["n"] == len(cells)


def test_date_order_is_taken_and_echoed(api):
    summary = api.fit("y ~ v", as_file(["01/02/2024", "01/03/2024"]), date_order="dmy")
    assert (summary["variables"][0]["min"], summary["source"]["date_order"]) == (JANUARY_31 + 1, "dmy")


def test_na_among_codes(api):
    cells = ["DE", "NA", "DE", "NA", "FR"]
    for term in ("v", "factor(v)"):
        assert_refused(api.try_fit(f"y ~ {term}", as_file(cells)), "ambiguous_value", "na_values")
    assert variable(api, cells, na_values=["?"])["levels"] == ["DE", "FR", "NA"]
    assert variable(api, cells, na_values=["NA"])["levels"] == ["DE", "FR"]
    assert api.fit("y ~ v", LINE | {"v": cells})["variables"][0]["levels"] == ["DE", "FR", "NA"]


def test_labels(api):
    assert variable(api, ["None", "null", "-", "None", "NA", ""])["levels"] == ["-", "None", "null"]
    assert variable(api, ["M", "m", "F"], "tolower(v)")["levels"] == ["f", "m"]
    assert variable(api, ["True", "FALSE", "true"])["type"] == "logical"
    assert variable(api, ["F", "F", "T"])["type"] == "category"


def test_labels_in_other_roles(api):
    table = LINE | {"g": ["a", "A", "b", "b", "c"], "code": [1, 1, 2, 2, "2a"]}
    assert_refused(api.try_fit("y ~ x", table, std_errors="cluster", cluster="g"), "ambiguous_value")
    assert api.fit("y ~ x", table, std_errors="cluster", cluster="tolower(g)")["f_test"]["df2"] == 2
    assert api.fit("y ~ x", table, std_errors="cluster", cluster="code")["f_test"]["df2"] == 2


def test_long_ids_are_not_merged(api):
    model = api.fit("y ~ factor(v)", as_file([2**60, 2**60 + 1, 2**60]))
    assert model["variables"][0]["levels"] == [str(2**60), str(2**60 + 1)]


def test_json_cells(api):
    records = [{"x": x, "y": y, "extra": {"a": 1}} for x, y in zip(["1", 2, 3.0, "4", 5], LINE["y"], strict=True)]
    summary = api.fit("y ~ x", [*records, {"y": 1}, {"x": float("nan"), "y": 1}, {"x": -999, "y": 1}], na_values=[-999])
    assert_matches([summary["n_dropped"], summary["source"], estimates(summary)], [3, None, [0.6, 0.8]])
    assert_refused(api.try_fit("y ~ x", LINE | {"x": list("12345")}), "ambiguous_value", "factor(x)", "types")
    assert set(codes(api.fit("y ~ x", {"x": list("12345"), "y": list("13254")}))) == {"numbers_as_text"}
    assert_matches(estimates(api.fit("y ~ 1", {"y": [True, False, True, True]})), [0.75])


@pytest.mark.parametrize(
    ("table", "code"),
    [
        (LINE | {"x": [1, 2, True, 4, 5]}, "mixed_column"),
        (LINE | {"x": [1, 2, [3], 4, 5]}, "invalid_table"),
        (LINE | {"x": [1, 2, 10**400, 4, 5]}, "non_finite_value"),
        (LINE | {"x": [1, 2]}, "invalid_table"),
        (LINE | {"x": [None] * 5}, "too_few_rows"),
        ({"y": LINE["y"], "X": LINE["x"], "x ": LINE["x"]}, "invalid_table"),
        ({"x": 1, "y": 2}, "invalid_table"),
        ([[1, 2]], "invalid_table"),
        ([], "invalid_table"),
    ],
)
def test_json_that_is_no_table(api, table, code):
    assert_refused(api.try_fit("y ~ x", table), code)


@pytest.mark.parametrize(
    "cells",
    [
        ["1,200.50", "(3.25)", "7"],
        [1200.5, "(3.25)", 7],
        ["$1,200.50", "($3.25)", "$7.00"],
        ["$ 1,200.50", "$ (3.25)", "$ 7"],
        ["1.200,50", "3,25-", "7"],
    ],
)
def test_accountants_negatives(api, cells):
    assert_matches(estimates(api.fit("y ~ 1", {"y": cells})), [(1200.5 - 3.25 + 7) / 3])


@pytest.mark.parametrize(
    "cells", [["-1", "(3)", "7"], [-1, "(3)", 7], ["(1)", "(3)", "(7)"], ["18-", "30-", "65-"], ["1", "(3", "7"]]
)
def test_brackets_and_dashes_that_may_not_be_negatives(api, cells):
    assert_refused(api.try_fit("y ~ x", {"y": [1, 2, 4], "x": cells}), "mixed_column")

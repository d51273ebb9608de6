import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.errors import Problem
from app.formula.parser import parse_expression
from app.settings import Limits
from tests.helpers import assert_refused

LIMITS = Limits()
TABLE = {
    "y": [1, 3, 2, 5, 4, 9],
    "x": [1, 2, 3, 4, 5, None],
    "g": list("aabbcc"),
    "b": [True, False] * 3,
    "d": ["2024-01-31", "2024-03-01"] * 3,
}
ATOMS = ["x", "y", "g", "b", "d", ".", "0", "1", "2", "1e308", "'a'", "TRUE", "T", "pi", "`x`", "c()", "nope"]
OPERATORS = ["+", "-", "*", "/", ":", "^", " %in% ", "==", "<", "&", "|", ",", "~"]
FUNCTIONS = [
    "",
    "-",
    "!",
    "I",
    "log",
    "sqrt",
    "poly",
    "scale",
    "mean",
    "sd",
    "factor",
    "relevel",
    "tolower",
    "offset",
    "c",
    "is.na",
]
expressions = st.recursive(
    st.sampled_from(ATOMS),
    lambda inner: (
        st.builds("{}{}{}".format, inner, st.sampled_from(OPERATORS), inner)
        | st.builds("{}({})".format, st.sampled_from(FUNCTIONS), inner)
        | st.builds("{}({}, {})".format, st.sampled_from(FUNCTIONS[3:]), inner, inner)
    ),
    max_leaves=6,
)


@pytest.mark.parametrize(
    ("formula", "code", "position"),
    [
        ("y ~ x +", "formula_syntax", 8),
        ("y ~ (x", "formula_syntax", 7),
        ("y ~ x $ z", "formula_syntax", 7),
        ("y ~ unit price", "formula_syntax", 10),
        ("y ~ x + x^2", "formula_syntax", 9),
        ("y ~ 2 * x", "formula_syntax", 5),
        ("y ~ x * (1 | g)", "formula_syntax", 10),
        ("y ~ log(x, bse = 2)", "formula_syntax", 5),
        ("y ~ x - offset(x)", "formula_syntax", 9),
        ("y ~ I(__import__('os'))", "unknown_function", 7),
    ],
)
def test_errors_give_the_position(api, formula, code, position):
    assert assert_refused(api.try_fit(formula), code)["position"] == position


def test_a_long_sum_is_not_deep(api):
    assert api.fit("y ~ I(" + "+".join(["x"] * 5000) + ")")["coefficients"][1]["estimate"] == pytest.approx(0.8 / 5000)


@given(st.text(max_size=30) | st.text("xy~+-*/^:()`'\"\\.,=1e%in ", max_size=20) | expressions)
def test_any_text_is_refused_or_prints_as_itself(text):
    try:
        printed = parse_expression(text, LIMITS).text
    except Problem:
        return
    assert parse_expression(printed, LIMITS).text == printed


@given(st.just("y") | expressions, expressions, st.none() | expressions)
def test_any_formula_gives_a_model_or_a_coded_error(api, response, terms, subset):
    fitted = api.try_fit(f"{response} ~ {terms}", TABLE, subset=subset)
    assert fitted.status_code in (201, 422), fitted.text
    if fitted.status_code == 201:
        assert api.about(fitted.json(), "diagnostics")["total_rows"] == 6
        assert api.try_predict(fitted.json(), TABLE, on_unknown_level="null").status_code in (200, 422)

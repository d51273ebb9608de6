"""Every kind of model is set up by clicking, and its page offers nothing that fails. The numbers are R's."""

import re

import pytest
from playwright.sync_api import expect

from app.api.examples import FOLDER
from tests.live.workbench import choose, press, row_of, run_as_copied, settle, shown_calls, tick

FAMILY = "Kind of model"
ABSORB = "Absorbed effects, or matched sets"
INSTRUMENT = ("An instrument", {"Endogenous predictor": "price", "Its instrument": "sales_tax"})
# A step is a name to tick, choices to make, or a term to add with its choices. Then come a term and its estimate.
CASES = {
    "interaction": ("mtcars", "mpg", [("An interaction", {"Between": "wt", "And": "hp"})], "wt:hp", "0.02785"),
    "spline": ("mtcars", "mpg", [("A spline", {"Of": "hp"})], "df = 3)2", "-26.48"),
    "exposure": (
        "mtcars",
        "cyl",
        ["hp", {FAMILY: "Poisson: counts"}, ("An exposure", {"Time or size at risk": "wt"})],
        "hp",
        "0.0005924",
    ),
    "robust": ("mtcars", "mpg", ["wt", {"Method": "Robust: Huber"}], "wt", "-5.25"),
    "quantile": ("mtcars", "mpg", ["wt", {"Method": "Quantile"}, {"Quantile": 0.25}], "wt", "-6.083"),
    "lasso": ("mtcars", "mpg", ["wt", "hp", {"Method": "Lasso"}, {"Penalty": 1}], "wt", "-3.252"),
    "absorbed": ("cigarettes", "packs", ["price", (ABSORB, {"Group": "state"})], "price", "-1.021"),
    "instruments": ("cigarettes", "packs", ["income", INSTRUMENT], "price", "-1.095"),
    "both": ("cigarettes", "packs", ["income", INSTRUMENT, (ABSORB, {"Group": "state"})], "price", "-0.7414"),
    "matched": ("infertility", "case", ["spontaneous", (ABSORB, {"Group": "set"})], "spontaneous", "1.177"),
    "multinomial": (
        "housing",
        "satisfaction",
        ["contact", {FAMILY: "Multinomial: choices"}, {"Row counts": "tenants"}],
        "mediumcontactlow",
        "-0.03979",
    ),
}


def start(page, table, response):
    page.get_by_label("Drop a file").set_input_files(FOLDER / f"{table}.csv")
    choose(page, Response=response)
    page.get_by_text("more options").click()


def take(page, step):
    if isinstance(step, str):
        return tick(page, step)
    if isinstance(step, tuple):
        take(page, {"Add a term": step[0]} | step[1])
        return press(page, "Add")
    for label, value in step.items():
        control = page.get_by_label(label, exact=True)
        if control.evaluate("own => own.tagName") == "SELECT":
            control.select_option(label=value)
        else:
            control.fill(str(value))
    return None


def fit(page, term, estimate):
    press(page, "Fit")
    expect(row_of(page, "Coefficients", term).first).to_contain_text(estimate)
    settle(page)
    expect(page.get_by_role("alert")).to_have_count(0)


@pytest.mark.parametrize("name", CASES)
def test_a_kind_is_set_up_by_clicking(serve, visit, name):
    table, response, steps, term, estimate = CASES[name]
    start(page := visit(serve().url, 390), table, response)
    for step in steps:
        take(page, step)
    fit(page, term, estimate)
    for picture in page.get_by_label("Picture", exact=True).get_by_role("option").all_inner_texts():
        choose(page, Picture=picture)
        expect(page.get_by_alt_text(picture)).to_be_visible()


def test_a_rating_is_put_in_order_and_keeps_it_when_the_model_is_changed(serve, visit):
    start(page := visit(serve().url), "housing", "satisfaction")
    take(page, {FAMILY: "Ordinal: ratings", "Row counts": "tenants"})
    tick(page, "contact")
    page.get_by_label("from lowest to highest").fill("low\nmedium\nhigh")
    fit(page, "contactlow", "-0.1651")
    page.get_by_role("link", name="Change it").click()
    fit(page, "contactlow", "-0.1651")
    expect(row_of(page, "Thresholds", "medium|high")).to_contain_text("0.348")
    press(page, "Predict")
    expect(page.get_by_role("columnheader", name="Chance of high")).to_be_visible()


def test_survival_is_predicted_within_a_stratum(serve, visit, tmp_path):
    start(page := visit(serve().url), "lung", "days")
    take(page, {FAMILY: "Cox: time to an event", "Status: did the event happen?": "died"})
    take(page, "age")
    take(page, ("A baseline hazard for each group", {"Group": "sex"}))
    fit(page, "age", "0.01621")
    take(page, {"age": 60, "sex": "male", "Survival at the times": 365})
    press(page, "Predict")
    expect(row_of(page, "Predictions", "0.3583")).to_be_visible()
    run_as_copied(shown_calls(page), tmp_path)


def test_a_standard_curve_is_read_backwards(serve, visit, tmp_path):
    start(page := visit(serve().url), "dnase", "density")
    take(page, {"Method": "Nonlinear curve"})
    take(page, ("A four-parameter logistic of a dose", {"Along": "conc"}))
    fit(page, "xmid", "1.507")
    page.get_by_text("Enter readings").click()
    take(page, {"Readings": "0,5"})
    press(page, "Solve")
    expect(page.get_by_label("Readings")).to_have_accessible_description(re.compile("0,5 is not a number"))
    take(page, {"Readings": "1, 2.2"})
    press(page, "Solve")
    expect(row_of(page, "Solutions", "3.24")).to_be_visible()
    run_as_copied(shown_calls(page), tmp_path)


def test_a_mixed_model_predicts_for_a_group(serve, visit):
    start(page := visit(serve().url), "growth", "distance")
    take(page, "age")
    take(page, ("A random intercept for groups", {"Group": "child"}))
    expect(page.get_by_label("Sampling weights")).to_be_hidden()
    expect(page.get_by_label("Method").get_by_role("option", name="Lasso")).to_have_count(0)
    fit(page, "age", "0.6602")
    take(page, {"age": 10, "child": "M01"})
    press(page, "Predict")
    expect(row_of(page, "Predictions", "26.71")).to_be_visible()


def test_each_group_gets_a_model_and_they_stand_side_by_side(serve, visit, tmp_path):
    start(page := visit(serve().url), "mtcars", "mpg")
    take(page, "wt")
    take(page, {"A model for each": "gearbox"})
    press(page, "Fit")
    page.get_by_role("link", name="side by side").click()
    expect(row_of(page, "Estimates", "wt")).to_contain_text("-9.084")
    run_as_copied(shown_calls(page), tmp_path)


def test_a_group_of_0_and_1_and_a_cut_number_have_adjusted_means(serve, visit):
    start(page := visit(serve().url), "births", "weight")
    for formula, mean in (("weight ~ low", "122.1"), ("weight ~ cut(age, c(10, 25, 50))", "139.3")):
        take(page, {"Formula": formula})
        press(page, "Fit")
        expect(row_of(page, "Means", mean)).to_be_visible()
        page.get_by_role("link", name="births.csv").click()

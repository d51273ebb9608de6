"""The workbench in a real browser. The numbers are R's, to the digits shown."""

import json
import re

import pytest
from playwright.sync_api import expect

from app.api.examples import FOLDER
from tests.datasets.parts import sample_table, write_parts
from tests.live.workbench import downloaded, drop, press, row_of, run_as_copied, settle, shown_calls

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.mark.parametrize(("has_keys", "width"), [(False, 1100), (True, 390)])
def test_an_analysis_from_start_to_finish(serve, visit, has_keys, width):
    server = serve(api_keys="ann:s3cret", path_prefix="/stats") if has_keys else serve()
    page = visit(server.url + ("/stats" if has_keys else ""), width)
    for key in ["wrong", "s3cret"] if has_keys else []:
        page.get_by_role("textbox", name="API key").fill(key)
        page.keyboard.press("Enter")
        expect(page.get_by_text("not accepted" if key == "wrong" else "Start with a table")).to_be_visible()
    page.get_by_label("Drop a file").set_input_files(FOLDER / "airquality.csv")
    expect(row_of(page, "Columns", "Ozone")).to_contain_text("37")
    page.get_by_role("button", name="Ozone and Wind: r = -0.602").click()
    expect(page.get_by_alt_text("A scatter plot of Ozone against Wind")).to_be_visible()
    page.get_by_label("Response").select_option("Ozone")
    for name in ("Temp", "Wind"):
        page.get_by_role("checkbox", name=name).check()
    page.reload()
    expect(page.get_by_label("Formula")).to_have_value("Ozone ~ Temp + Wind")
    settle(page)

    press(page, "Fit")
    expect(row_of(page, "Coefficients", "Wind")).to_contain_text("-3.055")
    expect(page.locator(".warning").first).to_contain_text("37")
    settle(page)
    assert page.get_by_alt_text("The fit").evaluate("img => img.naturalWidth <= img.width + 1")
    assert not re.search(r"POST /|GET /|std_errors", page.locator("main").inner_text())
    press(page, "Fit Ozone ~ Temp + Wind + I(Wind^2)")
    expect(row_of(page, "Coefficients", "I(Wind^2)")).to_be_visible()
    page.get_by_role("link", name="Compare the two").click()
    expect(row_of(page, "Tests", "Model 2")).to_contain_text("< 0.0001")
    settle(page)
    page.go_back()
    page.go_back()
    expect(page.get_by_role("heading", level=1)).to_have_text("Ozone ~ Temp + Wind")

    page.get_by_role("spinbutton", name="Temp").fill("85")
    page.get_by_role("spinbutton", name="Wind").fill("8")
    page.keyboard.press("Enter")
    expect(row_of(page, "Predictions", "60.94")).to_be_visible()
    page.get_by_label("Or predict each row").set_input_files(FOLDER / "airquality.csv")
    assert len(downloaded(page, "Download the predictions").splitlines()) == 154
    assert "What was fitted" in downloaded(page, "Download the report")
    assert json.loads(downloaded(page, "Download the export"))["format"] >= 3
    page.get_by_label("Alias").fill("smog")
    press(page, "Name it")
    expect(page.get_by_text("It is called smog")).to_be_visible()

    page.get_by_role("link", name="Tables and models").click()
    page.get_by_label("Find a model").fill("smog")
    expect(row_of(page, "models", "Ozone")).to_have_count(1)
    press(page, "Delete airquality.csv")
    expect(page.get_by_role("alert")).to_contain_text("Delete those models first")
    page.get_by_label("Find a model").fill("wind^2")
    page.get_by_role("button", name="Delete Ozone ~ Temp + Wind + I").click()
    expect(page.get_by_text("None is found")).to_be_visible()
    settle(page)


@pytest.mark.parametrize(("has_keys", "width"), [(False, 390), (True, 1100)])
def test_a_messy_file_is_mended_in_place_and_each_call_shown_works(serve, visit, tmp_path, has_keys, width):
    page = visit((serve(api_keys="ann:s3cret") if has_keys else serve()).url, width)
    if has_keys:
        page.get_by_role("textbox", name="API key").fill("s3cret")
        page.keyboard.press("Enter")
    labels = [MARKUP, "it's $(touch run) `touch run`"] * 4
    rows = zip([1, 3, 2, 5, 4, 9, 7, 8], [1, 2, 3, 4, 5, 7, 6, "soon"], labels, [1, 2] * 4, strict=True)
    text = f"y,x,{MARKUP},block\n" + "".join(",".join(map(str, row)) + "\n" for row in rows)
    (tmp_path / (name := "it's; mine.csv")).write_text(text)
    drop(page, name, text)
    expect(row_of(page, "Columns", "soon")).to_contain_text("not a number")
    page.get_by_label("Type of block").focus()
    page.keyboard.press("ArrowDown")
    expect(row_of(page, "Columns", "1 (4), 2 (4)")).to_be_visible()
    expect(page.get_by_label("Type of block")).to_be_focused()
    page.get_by_text("change how it is read").click()
    page.get_by_label("Missing marks").fill("soon")
    press(page, "Read again")
    expect(page.locator("main .problem")).to_have_count(0)
    page.get_by_role("button", name="y and x: r =").click()
    calls = shown_calls(page)

    page.get_by_label("Formula").fill("y ~ x +* 2")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Formula")).to_have_accessible_description(re.compile("At position 8"))
    page.get_by_label("Formula").fill("y ~ x")
    page.get_by_role("checkbox", name=MARKUP).check()
    page.get_by_text("more options").click()
    page.get_by_label("Only rows where").fill("block == two")
    press(page, "Fit")
    expect(page.get_by_label("Only rows where")).to_have_accessible_description(re.compile("needs quotes"))
    page.get_by_label("Only rows where").fill("")
    press(page, "Fit")
    expect(page.get_by_text("reference levels")).to_contain_text(f"`{MARKUP}` = {MARKUP}")
    page.get_by_role("spinbutton").fill("3")
    page.get_by_role("combobox", name=MARKUP).select_option(labels[1])
    press(page, "Predict")
    expect(page.get_by_role("table", name="Predictions")).to_be_visible()
    calls += shown_calls(page)

    assert len(calls) == 2 * 9
    assert "s3cret" not in "".join(calls)
    run_as_copied(calls, tmp_path)
    assert not (tmp_path / "run").exists()


def test_a_logistic_fit_by_keyboard_alone(serve, visit):
    page = visit(serve().url)

    def tab_to(target):
        target.wait_for()
        for _ in range(60):
            if target.evaluate("element => element === document.activeElement"):
                return
            page.keyboard.press("Tab")
        pytest.fail(f"The Tab key does not reach {target}")

    tab_to(page.get_by_role("button", name="Birth weight"))
    page.keyboard.press("Enter")
    tab_to(page.get_by_role("button", name="age and low"))
    for key in ("ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_alt_text("A scatter plot of weight against low")).to_be_visible()
    expect(page.get_by_text("logistic regression suits it")).to_be_visible()
    tab_to(page.get_by_label("Formula"))
    page.keyboard.press("Enter")
    expect(row_of(page, "Coefficients", "smokeyes")).to_contain_text("1.967")
    expect(row_of(page, "Effects", "yes - no")).to_contain_text("0.1431")
    expect(row_of(page, "Means", "smoke = yes")).to_be_visible()


def test_a_job_shows_its_progress_and_outlives_a_reload(serve, visit, tmp_path):
    uri = write_parts(sample_table(), tmp_path / "parts").as_uri()
    page = visit(serve(data_roots=uri, max_running_jobs=0).url)
    page.get_by_text("where they lie").click()
    page.get_by_label("Address").fill(uri)
    press(page, "Open")
    page.get_by_label("Formula").fill("y ~ x")
    press(page, "Fit")
    press(page, "Cancel")
    expect(page.get_by_role("alert")).to_contain_text("cancelled")
    press(page, "Fit")
    expect(page.get_by_role("progressbar")).to_be_visible()
    page.reload()
    expect(page.get_by_text("Waiting its turn")).to_be_visible()
    serve(data_roots=uri)
    expect(page.get_by_role("heading", level=1)).to_have_text("y ~ x")


def test_a_file_that_cannot_be_read_is_tried_again_with_options(serve, visit):
    page = visit(serve().url)
    drop(page, "bare.csv", "1,2\n3,5\n4,4\n")
    expect(page.get_by_role("alert")).to_contain_text("Line of the names")
    page.get_by_label("Line of the names").fill("0")
    press(page, "Read again")
    expect(row_of(page, "Columns", "V2")).to_contain_text("2 to 5")


def test_the_report_is_legible_on_a_phone(serve, visit):
    server = serve()
    model = server.fit(
        "y ~ x + treatment_group", {"y": [1, 3, 2, 5, 4, 9], "x": [1, 2, 3, 4, 5, 7], "treatment_group": ["a", "b"] * 3}
    )
    page = visit(f"{server.url}/fit/{model['id']}/report", 390)
    expect(page.get_by_text("reference levels")).to_contain_text("treatment_group = a")
    assert page.get_by_role("cell", name="treatment_groupb").bounding_box()["height"] < 40
    assert min(page.locator("img").evaluate_all("all => all.map(img => img.width / img.naturalWidth)")) > 0.8
    settle(page)

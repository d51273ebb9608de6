"""The workbench loses no choice and stores nothing twice, whatever the network does."""

import io
import re

import httpx
import pandas as pd
from playwright.sync_api import expect

from app.api.examples import FOLDER
from tests.datasets.parts import sample_table, write_parts
from tests.live.workbench import choose, downloaded, drop, press, row_of, run_as_copied, settle, shown_calls, tick

TABLE = "y,a,b,done\n1,1,1,0\n3,2,2,1\n2,3,1,0\n5,1,2,1\n4,2,1,1\n9,3,2,0\n7,1,1,1\n6,2,2,0\n"


def stored(server, path, key):
    return httpx.get(server.url + path, trust_env=False).json()[key]


def hold(page, pattern):
    """Keeps such requests back until the function that it returns is called."""
    held = []
    page.route(pattern, lambda route: held.append(route) if held != [None] else route.continue_())

    def release():
        waiting, held[:] = list(held), [None]
        for route in waiting:
            route.continue_()

    return release


def test_changes_and_a_fit_during_a_slow_reading_all_count(serve, visit):
    drop(page := visit((server := serve()).url), "t.csv", TABLE)
    page.get_by_label("Formula").fill("y ~ a + b")
    release = hold(page, "**/datasets")
    page.get_by_label("Type of a").select_option("category")
    page.get_by_label("Type of b").select_option("category")
    press(page, "Fit")
    release()
    expect(page.get_by_text("reference levels")).to_contain_text("a = 1; b = 1")
    assert len(stored(server, "/datasets", "datasets")) == 1


def test_after_a_reload_a_correction_leaves_no_copy_and_a_type_can_be_unset(serve, visit):
    drop(page := visit((server := serve()).url), "t.csv", TABLE)
    page.get_by_label("Type of a").select_option("category")
    expect(row_of(page, "Columns", "1 (3), 2 (3)")).to_be_visible()
    page.reload()
    page.get_by_label("Type of a").select_option(label="find out again")
    expect(row_of(page, "Columns", "1 to 3")).to_be_visible()
    assert len(stored(server, "/datasets", "datasets")) == 1


def test_a_workbook_chosen_again_stays_on_its_sheet(serve, visit):
    with pd.ExcelWriter(book := io.BytesIO()) as writer:
        for sheet in ("first", "second"):
            pd.DataFrame({sheet: [1, 2, 4], "x": [3, 1, 2]}).to_excel(writer, sheet_name=sheet, index=False)
    file = {"name": "book.xlsx", "mimeType": "application/zip", "buffer": book.getvalue()}
    (page := visit(serve().url)).get_by_label("Drop a file").set_input_files(file)
    page.get_by_text("change how it is read").click()
    choose(page, Sheet="second")
    press(page, "Read again")
    expect(row_of(page, "Columns", "second")).to_be_visible()
    page.reload()
    page.get_by_text("change how it is read").click()
    page.get_by_label("choose it again").set_input_files(file)
    page.get_by_label("Rows to skip").fill("1")
    press(page, "Read again")
    expect(row_of(page, "Columns", "second")).to_contain_text("2 to 4")


def test_a_chosen_family_stays_whatever_the_response(serve, visit):
    drop(page := visit(serve().url), "t.csv", TABLE)
    choose(page, Response="done")
    expect(page.get_by_label("Kind of model")).to_have_value("binomial")
    choose(page, Response="y", Kind_of_model="Poisson: counts")
    for response in ("done", "y"):
        choose(page, Response=response)
    expect(page.get_by_label("Kind of model")).to_have_value("poisson")


def test_a_missing_mark_may_hold_a_comma_and_joins_the_usual_ones(serve, visit):
    drop(page := visit(serve().url), "t.csv", "level;site\n5;a\n<0,05;b\n2,5;NA\n5;a\nNA;b\n")
    page.get_by_text("change how it is read").click()
    page.get_by_label("Missing marks").fill("<0,05")
    press(page, "Read again")
    expect(row_of(page, "Columns", "2.5 to 5").get_by_role("cell").nth(2)).to_have_text("2")
    expect(row_of(page, "Columns", "site").get_by_role("cell").nth(3)).to_have_text("a (2), b (2)")


def test_predictions_follow_their_inputs_and_the_habits_of_the_models_table(serve, visit, tmp_path):
    drop(page := visit(serve().url), "t.csv", "y;x;g\n1;0,5;a\n3;1,5;b\n5;2,5;a\n7;3,5;b\n9;4,5;a\n")
    page.get_by_label("Formula").fill("y ~ x + g")
    press(page, "Fit")
    page.get_by_role("spinbutton").fill("2")
    press(page, "Predict")
    expect(page.get_by_role("table", name="Predictions")).to_be_visible()
    page.get_by_role("spinbutton").fill("3")
    expect(page.get_by_role("table", name="Predictions")).to_have_count(0)
    for number, answer in (("1,250", "2.5"), ("1,750", "3.5")):
        (tmp_path / "new.csv").write_text(f"x\tg\n{number}\ta\n2\tunseen\n")
        page.get_by_label("Or predict each row").set_input_files(tmp_path / "new.csv")
        expect(row_of(page, "Predictions", answer)).to_be_visible()
    (tmp_path / "new.csv").write_text("x,g\n" + "1.5,a\n2.25,b\n" * 100_000)
    page.get_by_label("Or predict each row").set_input_files(tmp_path / "new.csv")
    assert len(downloaded(page, "Download the predictions").splitlines()) == 200_001
    run_as_copied(shown_calls(page), tmp_path)


def test_a_fit_whose_answer_is_lost_is_stored_once(serve, visit):
    drop(page := visit((server := serve()).url), "t.csv", TABLE)
    page.get_by_label("Formula").fill("y ~ a")
    page.route("**/fit", lambda route: (route.fetch(), route.abort()), times=1)
    press(page, "Fit")
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    press(page, "Fit")
    expect(page.get_by_role("heading", level=1)).to_have_text("y ~ a")
    assert len(stored(server, "/fit", "models")) == 1


def test_a_job_outlasts_an_outage_and_its_failure_is_told_on_another_page(serve, visit, tmp_path):
    uri = write_parts(sample_table(), tmp_path / "parts").as_uri()
    page = visit(serve(data_roots=uri, max_running_jobs=0).url)
    page.get_by_text("where they lie").click()
    page.get_by_label("Address").fill(uri)
    press(page, "Open")
    page.get_by_label("Formula").fill("y ~ absent")
    page.route("**/jobs/*", lambda route: route.abort(), times=4)
    press(page, "Fit")
    expect(page.get_by_text("The job goes on")).to_be_visible()
    expect(page.get_by_text("Waiting its turn")).to_be_visible()
    page.goto(page.url.split("?")[0] + "?x=x")
    serve(data_roots=uri)
    expect(page.get_by_role("status")).to_contain_text("A job has failed: Fit: y ~ absent")
    page.get_by_role("link", name="Tables and models").click()
    expect(page.get_by_role("region", name="Jobs")).to_contain_text("no column")


def test_a_stale_page_cannot_remove_another_models_alias(serve, visit):
    server = serve()
    old, new = (server.fit("y ~ x", {"y": [1, 3, 2, 5], "x": [1, 2, 3, last]})["id"] for last in (4, 5))
    page = visit(f"{server.url}/#/model/{old}")
    page.get_by_label("Alias").fill("live")
    press(page, "Name it")
    expect(page.get_by_text("It is called live")).to_be_visible()
    httpx.put(f"{server.url}/aliases/live", json={"model_id": new}, trust_env=False)
    press(page, "Remove the alias")
    expect(page.get_by_text("no longer stands for this model")).to_be_visible()
    assert stored(server, "/aliases/live", "model_id") == new


def test_a_key_for_predictions_predicts(serve, visit):
    server = serve(api_keys="ann:s3cret,ann:s3cret2:predict")
    fit = {"formula": "y ~ x", "data": {"y": [2, 4, 6, 8], "x": [1, 2, 3, 4]}}
    model = httpx.post(f"{server.url}/fit", json=fit, headers={"Authorization": "Bearer s3cret"}, trust_env=False)
    (page := visit(server.url)).get_by_role("textbox", name="API key").fill("s3cret2")
    page.keyboard.press("Enter")
    page.get_by_label("Alias or id").fill(model.json()["id"])
    press(page, "Open")
    page.get_by_role("spinbutton").fill("2.75")
    press(page, "Predict")
    expect(row_of(page, "Predictions", "5.5")).to_be_visible()
    expect(page.get_by_role("alert")).to_have_count(0)


def test_the_bar_leads_to_a_section_and_reload_and_back_return_to_it(serve, visit):
    (page := visit(serve().url)).get_by_label("Drop a file").set_input_files(FOLDER / "mtcars.csv")
    choose(page, Response="mpg")
    tick(page, "wt")
    press(page, "Fit")
    expect(page.get_by_role("table", name="Effects")).to_be_visible()
    settle(page)
    page.get_by_role("link", name="Keep and compare").click()
    page.wait_for_timeout(300)
    page.reload()
    expect(page.get_by_role("table", name="Effects")).to_be_visible()
    expect(page.get_by_label("Alias")).to_be_in_viewport()
    page.go_back()
    expect(page.get_by_label("Formula")).to_be_in_viewport()


def test_a_wide_heat_map_keeps_its_labels_and_shows_a_cells_plot(serve, visit):
    table = pd.DataFrame({f"v{at}": [(at + 2) * row**2 % 97 for row in range(30)] for at in range(60)})
    drop(page := visit(serve().url, 390), "wide.csv", table.to_csv(index=False))
    (cell := page.get_by_role("button", name=re.compile("^v38 and v37"))).scroll_into_view_if_needed()
    page.get_by_role("table", name="Heat map").evaluate("map => map.parentElement.scrollIntoView({block: 'center'})")
    expect(page.get_by_role("rowheader", name="v38")).to_be_in_viewport()
    expect(page.get_by_role("table", name="Heat map").get_by_role("columnheader", name="v37")).to_be_in_viewport()
    cell.click()
    expect(page.get_by_alt_text("A scatter plot of v38 against v37")).to_be_in_viewport()

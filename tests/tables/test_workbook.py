import datetime
import io

import openpyxl
import pytest

from tests.helpers import LINE, assert_matches, assert_refused, codes, estimates

ROWS = [["y", "x"], *map(list, zip(LINE["y"], LINE["x"], strict=True))]


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    "rows",
    [
        ROWS,
        [["Survey"], [], *ROWS[:3], [], *ROWS[3:], [], ["Source: us"]],
        [[], *([None, *row] for row in ROWS)],
        [[str(cell) for cell in row] for row in ROWS],
        [*ROWS[:2], ["3,0", 2], *ROWS[3:]],
    ],
)
def test_reads_as_the_clean_table(api, rows):
    assert_matches(
        api.fit("y ~ .", workbook(Data=rows)), {"n": 5, "n_dropped": 0, "rss": 3.6, "source": {"format": "xlsx"}}
    )


def test_the_first_sheet_with_a_table_or_the_one_named(api):
    notes = [["About"], ["Author", "The survey team"], ["Date", datetime.date(2024, 4, 1)], ["Units", "francs"]]
    file = workbook(Notes=notes, Data=ROWS, Short=ROWS[:4])
    assert api.fit("y ~ x", file)["source"]["sheet"] == "Data"
    assert api.fit("y ~ x", file, sheet="short")["n"] == api.fit("y ~ x", file, sheet=3)["n"] == 3
    assert_refused(api.try_fit("y ~ x", file, sheet="4"), "invalid_request", "Notes")


def test_dates_errors_and_totals(api):
    rows = [[y, datetime.datetime(1970, 1, 1 + x), "a"] for y, x in ROWS[1:]]
    summary = api.fit("y ~ day", workbook(Data=[["y", "day", "g"], *rows, ["#DIV/0!", None, "a"], [15, None, "Total"]]))
    assert_matches(estimates(summary), [0.6, 0.8])
    assert codes(summary) == ["total_row", "rows_dropped"]


def test_a_true_number_is_not_read_by_the_texts_mark(api):
    assert api.fit("y ~ 1", workbook(Data=[["y"], [1.234], ["0,766"]]))["coefficients"][0]["estimate"] == pytest.approx(
        1
    )


def test_late_text_is_not_lost(api):
    assert_refused(api.try_fit("y ~ x", workbook(Data=[*ROWS, *ROWS[1:] * 50, [1, "oops"]])), "mixed_column", "row 256")


def test_damaged_or_empty(api):
    assert_refused(api.try_fit("y ~ x", workbook(Data=ROWS)[:2000]), "invalid_table")
    assert_refused(api.try_fit("y ~ x", workbook(Data=[])), "invalid_table")
    assert_refused(api.try_fit("y ~ x", workbook(Data=ROWS), delimiter=","), "invalid_request")

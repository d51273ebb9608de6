"""Dates, single precision, stacked tables, sheets and headers, as their senders meant them."""

import io
import zipfile

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import pytest
import xlwt
from openpyxl.utils.datetime import CALENDAR_MAC_1904

from tests.helpers import LINE, answer, assert_matches, assert_refused, estimates

ROWS = list(zip(LINE["x"], LINE["y"], strict=True))
CSV = "x,y\n" + "".join(f"{x},{y}\n" for x, y in ROWS)


def workbook(sheets, merged=(), epoch=None):
    book = openpyxl.Workbook()
    book.remove(book.active)
    book.epoch = epoch or book.epoch
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    for cells in merged:
        sheet.merge_cells(cells)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


def xls_from_1904(serial):
    book = xlwt.Workbook()
    book.dates_1904, sheet = True, book.add_sheet("a")
    sheet.write(0, 0, "day")
    sheet.write(1, 0, serial)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


@pytest.mark.parametrize(
    "file",
    [
        workbook({"a": [["day"], [45_658]]}),
        workbook({"a": [["day"], [44_196]]}, epoch=CALENDAR_MAC_1904),
        xls_from_1904(44_196),
    ],
    ids=["1900", "1904", "xls"],
)
def test_a_serial_number_counts_from_its_workbooks_epoch(api, file):
    assert answer(api.send_table("/datasets", file, types='{"day": "date"}'))["columns"][0]["min"] == 20_089  # 2025


@pytest.mark.parametrize(("kind", "format"), [("DATE", "parquet"), ("TIMESTAMP", "parquet"), ("DATE", "csv")])
def test_an_infinite_date(api, tmp_path, kind, format):
    days = "VALUES ('2024-01-01', 1), ('2024-01-02', 3), ('2024-01-04', 2), ('infinity', 5)"
    duckdb.sql(f"COPY (SELECT d::{kind} AS d, y FROM ({days}) t(d, y)) TO '{(path := tmp_path / f't.{format}')}'")
    assert assert_refused(api.try_fit("y ~ d", path.read_bytes()), "non_finite_value")["rows"] == [4]
    stored = answer(api.send_table("/datasets", path.read_bytes()))["id"]
    assert answer(api.get(f"/datasets/{stored}/rows"))["rows"][3]["values"]["d"] == "infinity"


def test_a_float32_is_its_shortest_decimal(api):
    frame = pd.DataFrame({"dose": np.float32([0.1, 0.3, 0.7] * 2), "y": [1, 2, 4, 2, 3, 6]})
    for subset, n in {"dose <= 0.3": 4, "dose == 0.3": 2, "0.7 <= dose": 2, "dose %in% c(0.1, 0.7)": 4}.items():
        assert api.fit("y ~ 1", frame.to_parquet(), subset=subset)["n"] == n
    assert_matches(estimates(api.fit("y ~ cut(dose, c(0, 0.3, 1))", frame.to_parquet())), [2, 3])
    for fields in ({"formula": "y ~ factor(dose)"}, {"formula": "y ~ dose", "types": '{"dose": "category"}'}):
        model = api.fit(table=frame.to_parquet(), **fields)
        assert model["variables"][0]["levels"] == ["0.1", "0.3", "0.7"]
        for new in ({"dose": [0.3]}, frame[1:2].to_parquet()):
            assert_matches(api.predict(model, new)["predictions"][0]["fit"], 2.5)


@pytest.mark.parametrize("between", ["\nYearly\nx,y\n", "x,y\n", ",\nLater,\nx,y\n", "\nmass,height\n"], ids=repr)
@pytest.mark.parametrize("as_sheet", [False, True])
def test_a_second_table_is_never_pooled(api, between, as_sheet):
    file = CSV + between + "1,3\n2,5\n3,7\n4,9.5\n"
    cells = [
        [float(cell) if cell[:1].isdigit() else cell or None for cell in line.split(",")] for line in file.splitlines()
    ]
    file = workbook({"a": cells}) if as_sheet else file
    assert_refused(api.try_fit("y ~ x", file, na_values=["x", "y"]), "invalid_table", "second table")
    first, *others = assert_refused(api.try_fit("y ~ x", file), "invalid_table")["suggestions"]
    assert_matches(estimates(api.fit("y ~ x", file, **first["fields"])), [0.6, 0.8])
    assert [api.fit("y ~ x", file, **way["fields"])["n"] for way in others] == ([] if "mass" in between else [4, 9])


def test_a_column_on_another_sheet(api):
    file = workbook({"Totals": [["a", "b"], [1, 2], [3, 4]], "Data": [["x", "y"], *ROWS]})
    fields = assert_refused(api.try_fit("y ~ x", file), "unknown_column", "Data")["suggestions"][0]["fields"]
    assert api.fit("y ~ x", file, sheet=fields["sheet"])["source"]["sheets"] == ["Totals", "Data"]


def test_a_header_of_two_rows(api):
    head = [["id", "Before", None, "After", None], [None, "mass", "height", "mass", "height"]]
    file = workbook(
        {"a": [["A study"], *head, *([at, x, 7, y, 8] for at, (x, y) in enumerate(ROWS))]}, ["A2:A3", "B2:C2", "D2:E2"]
    )
    assert_matches(estimates(api.fit("`After mass` ~ `Before mass`", file)), [0.6, 0.8])
    names = [column["name"] for column in answer(api.send_table("/datasets", file))["columns"]]
    assert names == ["id", "Before mass", "Before height", "After mass", "After height"]
    distinct = workbook(
        {"a": [["A", None, "B", None], ["x", "p", "y", "q"], *([x, 7, y, 8] for x, y in ROWS)]}, ["A1:B1", "C1:D1"]
    )
    assert estimates(api.fit("y ~ x", distinct)) == estimates(api.fit("`B y` ~ `A x`", distinct))


def test_a_zip_whose_member_has_no_name(api):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive, archive.open(zipfile.ZipInfo(""), "w") as member:
        member.write(CSV.encode())
    assert api.fit("y ~ x", buffer.getvalue())["n"] == 5


def test_control_bytes_in_a_column_of_notes(api):
    assert api.fit("y ~ x", "x,y,note\n" + "".join(f"{x},{y},a\x01\x02\x1b\x00é\n" for x, y in ROWS))["n"] == 5


@pytest.mark.parametrize("line", ["Closing balance;12;EUR", "Closing balance;EUR"])
def test_a_statements_closing_line_is_skipped_as_suggested(api, line):
    file = CSV.replace(",", ";") + line + "\n"
    problem = api.try_fit("y ~ x", file).json()
    assert "skip_rows" in problem["detail"]
    assert api.fit("y ~ x", file, **problem["suggestions"][-1]["fields"])["n"] == 5


def test_each_of_two_columns_of_one_name_shows_its_own_cells(api):
    stored = answer(api.send_table("/datasets", "x,x,y\n1,2,3\n4,5,6\n"))
    assert [column["name"] for column in stored["columns"]] == ["x", "x (2)", "y"]
    assert answer(api.get(f"/datasets/{stored['id']}/rows"))["rows"][0]["values"] == {"x": 1, "x (2)": 2, "y": 3}

"""The quick ways to read Stata's numbers, a sheet's numbers and JSON Lines give what the file holds."""

import io
import json
import struct

import numpy as np
import pandas as pd
import pytest

from app.schemas.table import FileOptions, TableRequest
from app.settings import Limits
from app.tables.formats import json as json_format
from app.tables.formats import text
from app.tables.formats.isolated import processes
from app.tables.formats.isolated.stata_records import read_numbers
from app.tables.formats.json_lines import RegularLinesGrid
from app.tables.formats.shared_file import SharedFile
from app.tables.formats.upload import Upload, open_upload
from tests.helpers import assert_refused

# Each type's least and greatest value, from Stata's `help dta`.
EXTREMES = pd.DataFrame(
    {
        "byte": np.int8([-127, 100, 77]),
        "text": ["a", "longer", ""],
        "int": np.int16([-32_767, 32_740, 7777]),
        "long": np.int32([-2_147_483_647, 2_147_483_620, 777_777]),
        "note": ["x" * 200, "y", "z"],
        "float": np.float32([-1.5, 1.7e38, 77.75]),
        "double": [-1e300, 8.9e307, 77.875],
    }
)
# The last row's values, each with the code of .a, .z or a plain gap that takes its place.
MISSING = [
    ("b", 77, 101),
    ("h", 7777, 32_767),
    ("i", 777_777, 2_147_483_622),
    ("f", 77.75, 2.0**127),
    ("d", 77.875, 2.0**1023),
]


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("version", [114, 117, 118, 119])
def test_stata_numbers_of_each_type(version, order):
    long_texts = {} if version == 114 else {"convert_strl": ["note"]}
    EXTREMES.to_stata(file := io.BytesIO(), write_index=False, version=version, byteorder=order, **long_texts)
    raw, expected = file.getvalue(), EXTREMES.drop(columns=["text", "note"]).to_numpy(float).T
    np.testing.assert_array_equal(read_numbers(raw, 3, 7, [0, 2, 3, 5, 6]), expected)
    for kind, value, code in MISSING:
        start = raw.index(b"longer")
        raw = raw[:start] + raw[start:].replace(struct.pack(order + kind, value), struct.pack(order + kind, code), 1)
    expected[:, 2] = np.nan
    np.testing.assert_array_equal(read_numbers(raw, 3, 7, [0, 2, 3, 5, 6]), expected)


@pytest.mark.parametrize("version", [114, 118])
def test_a_stata_file_that_is_cut_short_is_refused(api, version):
    pd.DataFrame({"y": np.arange(500.0) ** 2, "x": np.arange(500.0)}).to_stata(file := io.BytesIO(), version=version)
    assert_refused(api.send_table("/fit", file.getvalue()[:-1000], formula="y ~ x"), "invalid_table")


def workbook(frame):
    frame.to_excel(file := io.BytesIO(), index=False)
    return file.getvalue()


@pytest.mark.parametrize("row", [3, 250])
@pytest.mark.parametrize("gap", [None, "NA"])
def test_a_long_sheet_may_have_a_gap_anywhere(api, row, gap):
    frame = pd.DataFrame({"y": np.arange(300) * 2 + 3.0, "x": np.arange(300) + 0.25}).astype(object)
    frame.loc[row, "x"], frame.loc[280, "x"] = gap, None
    model = api.fit("y ~ x", workbook(frame))
    assert (model["n"], model["equation"], model["warnings"][0]["rows"]) == (298, "y = 2.5 + 2 * x", [row + 1, 281])


def test_a_reader_that_died_while_it_waited_is_replaced(api):
    content = workbook(pd.DataFrame({"y": [1, 3, 5], "x": [0, 1, 2]}))
    api.fit("y ~ x", content)
    (waiting := processes._spares["sheets"]._child).kill()
    waiting.wait()
    assert api.fit("y ~ x", content)["equation"] == "y = 1 + 2 * x"


def lines(last):
    records = [{"y": 2 * row + 3, "x": row + 0.25, "day": "2024-01-02"} for row in range(300)]
    return "".join(f"{line}\n" for line in [*map(json.dumps, records), last]).encode()


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(text, "BLOCK", 2000)
    monkeypatch.setattr(json_format, "BLOCK", 2000)


@pytest.mark.parametrize(
    ("last", "is_regular"),
    [
        ('{"day": null, "x": 0.1, "y": 1e3}', True),
        ("{}", True),
        ("\r\n", True),
        ('{"x": "NA", "day": "é\\u00e9"}', False),
        ('{"x": 1, "new": 2}', False),
        ('{"x": true}', False),
        ('{"y": 9007199254740993}', False),
    ],
)
def test_json_lines_read_alike_whether_regular_or_not(small_blocks, last, is_regular):
    def read(content):
        upload = Upload(SharedFile(text.spooled([content])), FileOptions())
        grid = open_upload(upload, TableRequest(), [], Limits())
        return grid, {grid.names[at]: own.to_pylist() for at, own in grid.as_sent(range(len(grid.names))).items()}

    grid, columns = read(content := lines(last))
    assert isinstance(grid, RegularLinesGrid) == is_regular
    assert columns == read(json.dumps([json.loads(line) for line in content.splitlines() if line]).encode())[1]


@pytest.mark.parametrize(
    "last", ["null", "[1]", "7", '{"x": 1, "x": 2}', '{"x": 1', '{"x": [1]}', '{"day": "\\ud800"}']
)
@pytest.mark.parametrize("copies", [1, 1000])
def test_a_bad_line_far_down_is_refused(api, small_blocks, last, copies):
    content = lines("\n".join([last] * copies))
    assert_refused(api.send_table("/fit", content, formula="y ~ x"), "invalid_table")

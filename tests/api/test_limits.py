"""Each limit is a setting, and a request past it is refused and stores nothing."""

import gzip
import io
import zipfile

import pytest

from app.settings import Limits
from tests.helpers import LINE, TABLE, assert_refused
from tests.tables.test_parquet import parquet
from tests.tables.test_workbook import ROWS, workbook

WIDE = LINE | {"z": [3, 1, 4, 1, 5]}
FIT = {"formula": "y ~ x"}
PAIR = {"x": "x", "y": "y", "resamples": 100}
CASES = [
    ("max_file_bytes", 1000, "/fit", TABLE, FIT),
    ("max_json_bytes", 50, "/fit", LINE, FIT),
    ("max_cells", 9, "/fit", LINE, FIT),
    ("max_cells", 1000, "/fit", TABLE, FIT),
    ("max_cells", 9, "/fit", parquet(LINE), FIT),
    ("max_cells", 14, "/fit", LINE, {"formula": "y ~ x + log(x)", "method": "huber"}),
    ("max_design_work", 44, "/fit", LINE, {"formula": "y ~ x + log(x)"}),
    ("max_cells", 14, "/fit", LINE, {"formula": "y ~ poly(x, 3)"}),
    ("max_cells", 9, "/simulate", None, {"n": 10, "means": {"a": 0}, "covariance": [[1]]}),
    ("max_table_columns", 9, "/fit", TABLE, FIT),
    ("max_workbook_cells", 11, "/fit", workbook(Data=ROWS), FIT),
    ("max_unzipped_bytes", 1000, "/fit", workbook(Data=ROWS), FIT),
    ("max_unzipped_bytes", 10**5, "/fit", parquet({"y": range(200), "x": ["a" * 900, "b" * 900] * 100}), FIT),
    ("max_unzipped_bytes", 1000, "/fit", gzip.compress(TABLE), FIT),
    ("max_name_length", 3, "/fit", LINE | {"long": LINE["x"]}, {"formula": "y ~ long"}),
    ("max_name_length", 3, "/fit", LINE | {"x": ["long", "long", "a", "a", "a"]}, FIT),
    ("max_answer_bytes", 100, "/fit", LINE, FIT),
    ("max_request_seconds", 1e-9, "/fit", LINE, FIT),
    ("max_design_columns", 4, "/fit", LINE, {"formula": "y ~ factor(x)"}),
    ("max_design_columns", 2, "/correlation-matrix", WIDE, {}),
    ("max_pairs_plot_columns", 2, "/correlation-matrix/plot?kind=pairs", WIDE, {}),
    ("max_formula_length", 4, "/fit", LINE, FIT),
    ("max_formula_depth", 2, "/fit", LINE, {"formula": "y ~ I(((x)))"}),
    ("max_rank_work", 2004, "/correlation-matrix", LINE, {"method": "kendall"}),
    ("max_resamples", 99, "/correlation", LINE, PAIR),
    ("max_bootstrap_work", 499, "/correlation", LINE, PAIR),
    ("max_json_rows", 9, "/simulate", None, {"n": 10, "means": {"a": 0}, "covariance": [[1]]}),
    ("max_groups", 2, "/fit/groups", TABLE, FIT | {"by": "g"}),
    ("max_folds", 2, "/fit/cross-validate", LINE, FIT | {"folds": 3}),
    ("max_cells", 20, "/fit", LINE, FIT | {"frequency": "y"}),
    ("max_lags", 1, "/fit", LINE, FIT | {"std_errors": "newey_west", "lags": 2}),
]


@pytest.mark.parametrize(("setting", "limit", "path", "table", "fields"), CASES, ids=[case[0] for case in CASES])
def test_past_a_limit(api, start, setting, limit, path, table, fields):
    assert api.send_table(path, table, **fields).status_code in (200, 201)
    strict = start(**{setting: limit})
    code = "too_large" if setting in ("max_file_bytes", "max_json_bytes") else "limit_exceeded"
    assert_refused(strict.send_table(path, table, **fields), code, f"FITLINE_{setting.upper()}")
    assert strict.ids() == []


def test_every_limit_has_a_case():
    assert {case[0] for case in CASES} | {"max_robust_iterations", "max_grid_rows"} == set(Limits.model_fields)


def test_csv_has_no_row_limit(start):
    api = start(max_json_rows=4)
    model = api.fit("y ~ x")
    assert_refused(api.try_predict(model, LINE), "limit_exceeded", "format=csv")
    assert_refused(api.get(f"/fit/{model['id']}/diagnostics"), "limit_exceeded", "format=csv")
    assert api.send_table("/predict?format=csv", LINE, model_id=model["id"]).text.count("\n") == 6


def test_a_chunked_body_is_counted(start):
    response = start(max_json_bytes=100).post(
        "/fit", content=iter([b" " * 60] * 2), headers={"Content-Type": "application/json"}
    )
    assert_refused(response, "too_large")


@pytest.mark.parametrize(
    "formula",
    ["y ~ .^30", "y ~ " + "*".join(f"v{at}" for at in range(30)), "y ~ " + "-" * 5000 + "v1", "y ~ poly(v1, 1e9)"],
)
def test_formulas_that_explode(api, formula):
    assert_refused(
        api.try_fit(formula, {name: [1, 2, 3] for name in ["y", *(f"v{at}" for at in range(30))]}), "limit_exceeded"
    )


def test_a_sheet_with_one_far_cell(api):
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(workbook(Data=ROWS))) as source, zipfile.ZipFile(file, "w") as target:
        for name in source.namelist():
            far = b'<row r="1000000"><c r="XFD1000000"><v>1</v></c></row></sheetData>'
            target.writestr(name, source.read(name).replace(b"</sheetData>", far))
    assert_refused(api.try_fit("y ~ x", file.getvalue()), "limit_exceeded")

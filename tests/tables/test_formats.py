"""A random table, written by other programs in every format and dialect, comes back as the same columns."""

import csv
import gzip
import io
import zipfile

import duckdb
import numpy as np
import pandas as pd
import pyreadstat
import pytest
import xlwt

from app.schemas.table import FileOptions, TableRequest
from app.settings import Limits
from app.tables.cells.use import Use
from app.tables.formats.shared_file import SharedFile
from app.tables.formats.text import spooled
from app.tables.formats.upload import Upload
from app.tables.source import TableSource
from tests.helpers import assert_matches, estimates

WORDS = ["New York", "a,b", "semi;colon", 'say "hi"', "Zoë", "x|y", "plain", "it's"]


def random_table(seed):
    random = np.random.default_rng(seed)
    n = int(random.choice([12, 60, 700]))
    amount = np.round(random.normal(size=n) * 10.0 ** random.integers(0, 5) * 16 + 0.5) / 16
    amount[2:][random.random(n - 2) < 0.1] = np.nan
    columns = {
        "amount": amount,
        "count": random.integers(-50, 5000, n),
        "label": random.choice(WORDS, n).astype(object),
    }
    return pd.DataFrame({name: columns[name] for name in random.permutation(list(columns)).tolist()})


def through_file(write):
    def writer(frame, folder):
        write(frame, path := folder / "table")
        return path.read_bytes()

    return writer


def as_text(encoding="utf-8", **options):
    return lambda frame, _: frame.to_csv(**{"index": False} | options).encode(encoding)


def zipped(frame, path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("table.csv", frame.to_csv(index=False))


def xls(frame, path):
    sheet = (book := xlwt.Workbook()).add_sheet("Data")
    for row, cells in enumerate([list(frame), *frame.astype(object).to_numpy().tolist()]):
        for column, cell in enumerate(cells):
            sheet.write(row, column, None if pd.isna(cell) else cell)
    book.save(path)


def sheet(engine):
    def writer(frame, _):
        frame.to_excel(file := io.BytesIO(), index=False, engine=engine)
        return file.getvalue()

    return writer


WRITERS = {
    "comma": as_text(),
    "row names": as_text(index=True),
    "write.table": as_text(sep=" ", index=True, index_label=False, quoting=csv.QUOTE_NONNUMERIC),
    "semicolon": as_text("cp1252", sep=";", decimal=",", lineterminator="\r\n"),
    "tab": as_text("utf-16", sep="\t", na_rep="NA"),
    "bar": as_text("utf-8-sig", sep="|", lineterminator="\r"),
    "blank": as_text(sep=" ", na_rep="NA"),
    "gzip": lambda frame, _: gzip.compress(frame.to_csv(index=False).encode()),
    "zip": through_file(zipped),
    "json": lambda frame, _: frame.to_json().encode(),
    "json split": lambda frame, _: frame.to_json(orient="split").encode(),
    "json lines": lambda frame, _: frame.to_json(orient="records", lines=True).encode(),
    "parquet": through_file(pd.DataFrame.to_parquet),
    "duckdb": through_file(
        lambda f, path: duckdb.from_df(f).query("t", f"COPY t TO '{path}' (FORMAT parquet, PARQUET_VERSION v2)")
    ),
    "arrow": through_file(pd.DataFrame.to_feather),
    "xlsx": sheet("xlsxwriter"),
    "ods": sheet("odf"),
    "xls": through_file(xls),
    "stata": through_file(lambda frame, path: frame.to_stata(path, write_index=False, version=118)),
    "spss": through_file(lambda frame, path: pyreadstat.write_sav(frame, str(path))),
}


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("writer", WRITERS)
def test_the_same_columns_come_back(writer, seed, tmp_path):
    frame = random_table(seed)
    upload = Upload(SharedFile(spooled([WRITERS[writer](frame, tmp_path)])), FileOptions())
    table, uses = TableSource(TableRequest(), Limits(), upload).open([]), dict.fromkeys(frame, Use.VALUE)
    columns = table.load_for(uses).read(uses).columns
    assert (list(table.variables), table.warnings) == (list(frame), [])
    for name in ("amount", "count"):
        np.testing.assert_array_equal(columns[name].values, frame[name])
    assert [columns["label"].levels[int(at)] for at in columns["label"].values] == list(frame["label"])


@pytest.mark.parametrize("writer", ["parquet", "arrow", "stata"])
def test_a_declared_category_keeps_its_order(api, writer, tmp_path):
    arm = pd.Categorical(["2", "2", "10", "10", "1", "1"], ["unused", "2", "10", "1"])
    model = api.fit("y ~ arm", WRITERS[writer](pd.DataFrame({"y": [1, 3, 4, 6, 8, 10], "arm": arm}), tmp_path))
    assert [row["term"] for row in model["coefficients"]] == ["(Intercept)", "arm10", "arm1"]
    assert_matches(estimates(model), [2, 3, 7])


@pytest.mark.parametrize("rounded", [np.float32, lambda values: [float(f"{value:.10g}") for value in values]])
def test_a_rounded_copy_in_other_units_is_aliased(api, rounded, tmp_path):
    random = np.random.default_rng(0)
    cm = random.normal(170, 9, 50)
    frame = pd.DataFrame({"y": random.normal(size=50), "cm": cm, "inches": rounded(cm / 2.54)})
    model = api.fit("y ~ cm + inches", WRITERS["parquet"](frame, tmp_path))
    assert estimates(model)[2] is None
    assert "cm" in model["warnings"][0]["message"]

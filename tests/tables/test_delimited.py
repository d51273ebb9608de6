"""One table, as people save it. Small files and large ones take different readings, so most cases run as both."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.tables.formats import text as text_format
from tests.helpers import assert_matches, assert_refused, codes, estimates

# y = -10 + x / 500 + 3 (town is Zürich), exactly.
ROWS = [
    ("-8.099", "950.5", "Genève"),
    ("-4.5995", "1200.25", "Zürich"),
    ("-7", "1500", "Genève"),
    ("0.5", "3750", "Zürich"),
    ("-5.9", "2050", "Genève"),
]
TRUTH = [-10, 0.002, 3]
both_sizes = pytest.mark.parametrize("copies", [1, 400])


def text(copies=1, header="y,x,town", sep=",", cell=lambda value: value, end="\n", row_end=""):
    rows = [sep.join([cell(y), cell(x), town]) + row_end for y, x, town in ROWS] * copies
    return end.join([header.replace(",", sep), *rows, ""])


def grouped(thousands, decimal):
    return lambda value: f"{float(value):,}".translate({44: thousands, 46: decimal})


def with_row(copies, row):
    """The row comes late, past the lines that the dialect is told from."""
    return text(copies) + row + "\n" + text(header="").lstrip()


FORMS = {
    "plain": text,
    "no last line end": lambda n: text(n).rstrip(),
    "crlf and bom": lambda n: "\ufeff" + text(n, end="\r\n"),
    "cr": lambda n: text(n, end="\r"),
    "tab": lambda n: text(n, sep="\t"),
    "bar": lambda n: text(n, sep="|"),
    "aligned": lambda n: text(n, header="  y,x,town", sep="   ", row_end=" "),
    "blank after comma": lambda n: text(n, sep=", ").replace("Zürich", '"Zürich"'),
    "sep line": lambda n: "sep=;\n" + text(n, sep=";"),
    "utf-16": lambda n: text(n, sep="\t", end="\r\n").encode("utf-16"),
    "cp1252": lambda n: text(n).encode("cp1252"),
    "decomposed accents": lambda n: text(n).replace("ü", "u\u0308", 1),
    "invisible padding": lambda n: text(n).replace("Zürich", "Zürich\0", 1).replace("1500", "\u00a01500"),
    "header case and blanks": lambda n: text(n, header=" Y,X ,TOWN"),
    "decimal comma": lambda n: text(n, sep=";", cell=lambda value: value.replace(".", ",")),
    "german": lambda n: text(n, sep=";", cell=grouped(".", ",")),
    "french": lambda n: text(n, sep=";", cell=grouped("\u202f", ",")),
    "swiss": lambda n: text(n, sep=";", cell=grouped("'", ".")),
    "quoted thousands": lambda n: text(n, cell=lambda value: f'"{grouped(",", ".")(value)}"'),
    "unicode minus": lambda n: text(n).replace("-", "−"),
    "dollars": lambda n: text(n, cell=lambda value: f"${value}".replace("$-", "-$")),
    "euros": lambda n: text(n, sep=";", cell=lambda value: value.replace(".", ",") + " €"),
    "percent": lambda n: text(n, cell=lambda value: value + "%"),
    "titles": lambda n: "Rents, by town, 2024\n\nExported: 2024-04-01\nRows,5\n" + text(n),
    "titles with commas over semicolons": lambda n: (
        "Rents, spring\nby town, net\n" + text(n, sep=";", cell=grouped("", ","))
    ),
    "padded title": lambda n: "Rents,,\n,,\n" + text(n),
    "groups over the header": lambda n: "Money,,Place\n" + text(n),
    "empty rows": lambda n: text(n).replace("\n-7", "\n\n,,\n  \n,\n-7") + ",,\n\n",
    "trailing separator": lambda n: text(n, row_end=","),
    "trailing separator in the header too": lambda n: text(n, header="y,x,town,", row_end=","),
    "trailing separator in the header only": lambda n: text(n, header="y,x,town,"),
    "trailing tab": lambda n: text(n, sep="\t", row_end="\t"),
    "note": lambda n: text(n) + "\nSource: registers, revised\nProvisional\n",
    "padded note": lambda n: text(n) + "Provisional,,\n",
    "pandas index": lambda n: "".join(
        f"{at - 1 if at else ''},{line}\n" for at, line in enumerate(text(n).splitlines())
    ),
    "r row names": lambda n: "".join(
        f'"{at}" ' * (at > 0) + f"{line}\n" for at, line in enumerate(text(n, sep=" ").splitlines())
    ),
}


@both_sizes
@pytest.mark.parametrize("form", FORMS)
def test_reads_as_the_clean_file(api, form, copies):
    summary = api.fit("y ~ .", FORMS[form](copies), store=False)
    assert_matches([summary["n"], summary["n_dropped"], estimates(summary)], [5 * copies, 0, TRUTH])


@both_sizes
@pytest.mark.parametrize("row", ["?,1,Genève", "1,#N/A,Genève", " null ,-,Genève", "1,1,NA", ",,Genève", "1,#div/0!,"])
def test_missing_marks(api, row, copies):
    summary = api.fit("y ~ x + town", with_row(copies, row))
    assert_matches([estimates(summary), summary["warnings"][0]["rows"]], [TRUTH, [5 * copies + 1]])


@both_sizes
def test_a_row_is_a_row_if_any_column_fills_it(api, copies):
    assert api.fit("y ~ x", with_row(copies, ",,Genève\n,,"))["n_dropped"] == 1


@both_sizes
@pytest.mark.parametrize(
    ("row", "code"),
    [
        ("1,14o5,Genève", "mixed_column"),
        ("1,$5,Genève", "mixed_column"),
        ('1,"2,5",Genève', "mixed_column"),
        ('1,"12,34.5",Genève', "mixed_column"),
        ("1,5 (est.),Genève", "mixed_column"),
        ("1,-Inf,Genève", "non_finite_value"),
        ("1,1e999,Genève", "non_finite_value"),
        ("1,2", "invalid_table"),
        ("1,2,3,Genève", "invalid_table"),
        ("Subtotal", "invalid_table"),
        ('1,2,"Genève', "invalid_table"),
    ],
)
def test_a_bad_row_is_named(api, row, code, copies):
    assert_refused(api.try_fit("y ~ x", with_row(copies, row)), code, f"row {5 * copies + 1}")


@both_sizes
def test_a_total_row(api, copies):
    sums = [f"{sum(float(row[at]) for row in ROWS) * copies:.2f}" for at in (0, 1)]
    summary = api.fit("y ~ x", text(copies) + f"{sums[0]},{sums[1]},Total\nSource: us\n")
    assert (summary["n"], "total_row" in codes(summary)) == (5 * copies, True)
    assert_refused(api.try_fit("y ~ x", text(copies) + "1,2,Total\n"), "ambiguous_value", "totals")
    assert api.fit("y ~ x", text(copies) + "1,2,Total\n", totals="keep")["n"] == 5 * copies + 1


@both_sizes
def test_an_unclear_mark_is_settled_by_any_column_or_refused(api, copies):
    rows = "1;1;a\n2;2;a\n" * 70 * (copies > 1) + "1200;1.200;a\n2500;2.500;a\n7;7;a\n"
    assert_refused(api.try_fit("y ~ x", "y;x;z\n" + rows), "ambiguous_value", "decimal")
    assert_matches(estimates(api.fit("y ~ x", "y;x;z\n" + rows, decimal=",")), [0, 1])
    settled = api.fit("y ~ x", "y;x;z\n" + rows.replace("a", "3") + "1;1;0,5\n")
    assert_matches([estimates(settled), settled["source"]["decimal"]], [[0, 1], ","])


def test_source_echoes_each_choice_and_each_can_be_overridden(api):
    table = "Отчёт\n\n" + text(sep="!", cell=grouped("", ",")).replace("Genève", "Омск").replace("Zürich", "Тверь")
    options = {"encoding": "cp1251", "delimiter": "!", "header_row": 3, "decimal": ",", "na_values": ["-7,0"]}
    summary = api.fit("y ~ x + town", table.encode("cp1251"), **options)
    assert_matches(summary, {"n": 4, "source": options, "variables": [{}, {"levels": ["Омск", "Тверь"]}]})
    detected = api.fit("y ~ x", FORMS["titles with commas over semicolons"](1).encode("cp1252"))["source"]
    assert_matches(
        detected, {"format": "delimited", "encoding": "cp1252", "delimiter": ";", "header_row": 3, "decimal": ","}
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("label", ["€", "é", "Größe", "5 °C", "–x", "ÀÉÎÕÜ ±§"])
def test_a_lone_special_character_is_read_as_written(api, label, encoding):
    for padding in (0, 2000):  # The second puts it past the first megabyte.
        table = "y,g\n" + f"1,a{' ' * 600}\n2,a\n" * (1 + padding) + f"3,{label}\n"
        assert set(api.fit("y ~ g", table.encode(encoding), store=False)["variables"][0]["levels"]) == {"a", label}


def test_a_first_line_of_values(api):
    headless = text().partition("\n")[2]
    assert_refused(api.try_fit("V1 ~ V2", headless), "ambiguous_value", "header_row")
    assert_refused(api.try_fit("V1 ~ V2", "2019,2020\n1,2\n3,5\n"), "ambiguous_value", "header_row")
    assert_matches(estimates(api.fit("V1 ~ .", headless, header_row=0)), TRUTH)
    assert api.fit("`2020` ~ `2019`", "land,2019,2020\na,1,2\nb,3,5\nc,4,4\n")["n"] == 3


@pytest.mark.parametrize(
    "title",
    ["Rents by town, spring survey\n", "Report,Rents\n\n", "Exported:,today\n", "Rows,3\n\n", "Date,2024-04-01\n"],
)
def test_a_title_as_wide_as_the_table(api, title):
    assert api.fit("y ~ x", title + "y,x\n1,2\n3,5\n4,4\n")["n"] == 3


def test_a_wordy_title_over_a_narrow_table(api):
    assert api.fit("y ~ x", "Rents in all the towns of the canton\ny x\n1 2\n3 5\n4 4\n")["n"] == 3
    assert api.fit("y ~ g", "Rents, net, gross, by town, by year\nExported:,2024-04-01\ng,y\na,2\na,5\nb,4\n")["n"] == 3


def test_a_stray_word_in_the_first_row_is_not_the_header(api):
    assert codes(api.fit("y ~ x", "y,x\nkg,cm\n1,2\n3,5\n4,4\n")) == ["header_rows"]
    assert_refused(api.try_fit("y ~ x", "y,x\nlost,1\n1,2\n3,5\n4,4\n"), "mixed_column", "'lost' in row 1")
    assert api.fit("y ~ x", "y,x,g\n,,z\n1,2,a\n3,5,a\n4,4,b\n")["n_dropped"] == 1
    assert_refused(api.try_fit("y ~ g", "y,g\n<0.1,a\n2,a\n3,b\n5,b\n"), "mixed_column", "row 1")


def test_quoted_line_breaks_and_inch_marks(api):
    assert api.fit("y ~ x", 'y,x,note\n1,2,"two\nlines"\n3,5,"a ""b"""\n4,4,\n')["n"] == 3
    assert api.fit("y ~ x", 'y,x,note\n1,2,5" disk\n3,5,\n4,4,\n')["n"] == 3


@pytest.mark.parametrize(
    "table", [b"", b"\n\n", b"y,x\n", b"y,x", b"y,x\n,\n", b"\x1f\x8b\x08", b"\xd0\xcf\x11\xe0", b"y,x,x\n1,2,3\n"]
)
def test_what_is_no_table(api, table):
    assert_refused(api.try_fit("y ~ x", table), "invalid_table")


@pytest.mark.parametrize(
    "option", [{"sheet": "1"}, {"encoding": "rot13"}, {"encoding": "nope"}, {"header_row": 99}, {"delimiter": "ab"}]
)
def test_options_that_cannot_apply(api, option):
    assert_refused(api.try_fit("y ~ x", text(), **option), "invalid_request", *option)


PIECES = [
    *',;\t| "\n\n\r\0',
    "y",
    "x",
    "1",
    "2.5",
    "3,5",
    "1.200",
    "NA",
    "Total",
    "é",
    "2024-01-31",
    "sep=",
    "y,x\n",
    "1,2\n",
    "%",
    "-",
]


@given(
    st.binary(max_size=60) | st.lists(st.sampled_from(PIECES), max_size=30).map("".join),
    st.sampled_from([{}, {}, {"header_row": 0}, {"header_row": 2}, {"delimiter": " "}, {"encoding": "utf-16"}]),
)
def test_any_file_gives_a_result_or_a_coded_error(api, table, options):
    assert api.send_table("/correlation-matrix", table, **options).status_code in (200, 422)
    assert api.try_fit("y ~ .", table, store=False, **options).status_code in (200, 422)


@given(
    st.lists(st.tuples(st.integers(-(10**7), 10**7), st.integers(-99, 99)), min_size=2, max_size=8),
    st.sampled_from([(",", "."), (";", "."), (";", ","), ("\t", ","), ("|", "."), (" ", "."), (" ", ",")]),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["", "A title\n", "One, two; three\n\n"]),
)
def test_any_dialect_gives_back_the_numbers(api, rows, marks, end, title):
    delimiter, decimal = marks
    lines = [f"y{delimiter}x", *(f"{y}{delimiter}{x / 4:.2f}".replace(".", decimal) for y, x in rows)]
    file = (title + "\n".join(lines)).replace("\n", end)
    if (response := api.try_fit("y ~ x", file)).is_error:  # A few random numbers may look like codes for missing.
        assert_refused(response, "ambiguous_value", "may be a code")
        return
    model = response.json()
    assert [row["values"] for row in api.about(model, "diagnostics")["rows"]] == [{"y": y, "x": x / 4} for y, x in rows]


def test_a_month_beside_a_number_is_two_cells_and_not_a_date(api):
    assert api.fit("y ~ month", "month,y\n" + "2024-01,1\n2024-02,3\n2024-02,4\n")["n"] == 3


def test_utf_16_without_its_mark_is_named(api):
    file = text().encode("utf-16-le")
    assert_refused(api.try_fit("y ~ x", file), "invalid_table", "utf-16-le")
    assert api.fit("y ~ x", file, encoding="utf-16-le")["n"] == 5


@pytest.mark.parametrize("label", ["Total", "SUBTOTAL", "Итого"])
def test_a_total_far_inside_a_large_file_is_found_by_a_column_that_is_not_used(api, monkeypatch, label):
    monkeypatch.setattr(text_format, "BLOCK", 512)
    rows = [f"{at % 7}.5,{at % 5}.25,item {at},{at}" for at in range(900)]
    total = f"{sum(at % 7 + 0.5 for at in range(450))},{sum(at % 5 + 0.25 for at in range(450))},{label},{449 * 225}"
    lines = ["y,x,name,k", *rows[:450], total, *rows[450:600], ",,,", ",,only a name,9", *rows[600:]]
    model = api.fit("y ~ x", "\n".join(lines))
    assert (model["n"], model["n_dropped"], model["warnings"][0]["rows"]) == (900, 1, [451])


def test_ascii_is_reported_as_utf_8(api):
    assert api.fit("y ~ x", "y,x\n1,2\n2,3\n4,4\n")["source"]["encoding"] == "utf-8"


@pytest.mark.parametrize("blank", [" ", "\u00a0", "\u3000", "\t "])
def test_a_row_of_blanks_is_no_row_among_cells_with_blanks_inside(api, blank):
    rows = ["New York,1,1", "São Paulo,2,3", f"{blank},{blank},{blank}", "Å,3,2", " Oslo,4,5"]
    summary = api.fit("y ~ x", "\n".join(["city,x,y", *rows]))
    assert (summary["n"], summary["warnings"]) == (4, [])

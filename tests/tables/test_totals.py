import pytest

from tests.helpers import LINE, assert_matches, codes, estimates

BODY = "".join(f"item {x},{x},{y}\n" for x, y in zip(LINE["x"], LINE["y"], strict=True))


@pytest.mark.parametrize("copies", [1, 400])
@pytest.mark.parametrize(
    "layout",
    [
        "{body}Average,3,3.00\n",
        "{body}Total,{sum},{sum}\nMean,3,3\nSD,1.58,1.58\n\nSource: our own count\n",
        "{body}Max,5,5\nSum,,{sum}\n",
        "Total,{sum},{sum}\n{body}",
        "{body},{sum},{sum}\n",
        "{body}All shops,{sum},{sum}\n",
    ],
)
def test_rows_that_sum_up_the_others_are_left_out(api, layout, copies):
    summary = api.fit("y ~ x", "name,x,y\n" + layout.format(body=BODY * copies, sum=15 * copies))
    assert (summary["n"], codes(summary)) == (5 * copies, ["total_row"])
    assert_matches(estimates(summary), [0.6, 0.8])


@pytest.mark.parametrize(
    "rows",
    [
        BODY + "Average,3,4\n",
        "Average,3,3\n" + BODY + "Average,3,3\n",
        BODY + "item 6,15,14\n",
        BODY + "Max,5,5\n",
        "a,1,2\nb,2,4\nc,3,6\n",
    ],
)
def test_rows_that_only_look_so_are_data(api, rows):
    assert api.fit("y ~ x", "name,x,y\n" + rows)["n"] == rows.count("\n")


def test_data_just_above_a_total_is_kept_whatever_its_label(api):
    assert api.fit("y ~ x", "name,x,y\n" + BODY + "Max,0,9\nTotal,15,24\n")["n"] == 6


def test_bare_sums_with_thousands_marks(api):
    rows = "".join(f'"{x},000.00","{y},000.00"\n' for x, y in zip([*LINE["x"], 15], [*LINE["y"], 15], strict=True))
    assert_matches(estimates(api.fit("y ~ x", "x,y\n" + rows)), [600, 0.8])


def test_labels_are_not_summed(api):
    table = "id,y\n1234567890123456789,2\n1234567890123456788,3\n3,7\n4,6\n4,5\n"
    assert api.fit("y ~ factor(id)", table)["n"] == 5


@pytest.mark.parametrize("total", ["115,115", "15,15"])
def test_a_total_may_count_a_skipped_row_or_leave_it_out(api, total):
    summary = api.fit("y ~ x", f"name,x,y\n{BODY}odd,100,100\nTotal,{total}\n", skip_rows="6")
    assert (summary["n"], codes(summary)) == (5, ["total_row"])


@pytest.mark.parametrize("label", ["Sum", "SUMME", "Zwischensumme", "Insgesamt", "Totaal", "ИТОГО", "小計", "合计"])
def test_a_subtotal_is_found_whatever_cell_follows_its_label(api, label):
    summary = api.fit("y ~ x", "name,x,y\n" + f"{BODY}{label},15,15\n" * 2 + BODY)
    assert (summary["n"], codes(summary)) == (15, ["total_row"])
    assert_matches(estimates(summary), [0.6, 0.8])

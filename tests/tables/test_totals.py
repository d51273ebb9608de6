import numpy as np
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


def as_csv(columns):
    return "\n".join(",".join(map(str, row)) for row in [columns, *zip(*columns.values(), strict=True)])


def operations(rows):
    """Tables in which "total" is a kind of operation. Each has numbers that often equal the sum of those above."""
    random = np.random.default_rng(rows)
    kinds, in_turn = random.choice(["partial", "total hip", "none"], rows), ["partial", "total"] * (rows // 2)
    noise = {"x": random.normal(size=rows).round(3), "y": random.normal(size=rows).round(3)}
    patients = {"patient": 1000 + np.arange(rows) // 2, "kind": in_turn}
    return {
        "alike": {"kind": kinds} | {name: random.normal(50, 1, rows).round(3) for name in ["x", "y", *"abcdefghij"]},
        "patients": patients | noise,
        "events": patients | {name: (random.random(rows) < 0.1).astype(int) for name in "xy"},
        "year": {"kind": kinds, "year": [2024] * rows} | noise,
        "ratings": {"kind": ["a", "b", "total"] * (rows // 3)}
        | {name: random.integers(1, 6, rows) for name in ["x", "y", *(f"q{at}" for at in range(40))]},
    }


@pytest.mark.parametrize("rows", [60, 3000])
@pytest.mark.parametrize("name", operations(6))
def test_a_category_named_total_is_data_although_numbers_agree_by_chance(api, name, rows):
    columns = {column: [*own, own[0]] for column, own in operations(rows)[name].items()}
    assert api.fit("y ~ x", as_csv(columns))["n"] == rows + 1


@pytest.mark.parametrize("sizes", [[1] * 5, [1, 1, 1, 2], [3, 1, 4, 1, 5], [2] * 300])
def test_subtotals_are_found_for_groups_of_any_size(api, sizes):
    random, lines = np.random.default_rng(0), ["shop,year,x,y"]
    for shop, size in enumerate(sizes):
        sales = random.integers(1, 100, (size, 2))
        lines += [f"s{shop},2024,{x},{y}" for x, y in sales]
        lines.append("s{} Total,2024,{},{}".format(shop, *sales.sum(axis=0)))
    assert api.fit("y ~ x", "\n".join(lines))["n"] == sum(sizes)


def test_subtotals_of_zeros_go_with_the_others(api):
    rows = f"{BODY}Total,15,15\n" * 2 + "item,0,0\nitem,0,0\nTotal,0,0\n" + BODY
    assert api.fit("y ~ x", "name,x,y\n" + rows)["n"] == 17


def test_subtotals_of_single_rows_are_found_beside_row_numbers(api):
    rows = [f"{label},{x}.25,{x * x}.75" for x in range(1, 6) for label in (f"s{x}", f"s{x} Total")]
    assert api.fit("y ~ x", "row,shop,x,y\n" + "".join(f"{at},{row}\n" for at, row in enumerate(rows)))["n"] == 5


@pytest.mark.parametrize("odd_row", ["", "0,other,0,1,1\n", ",other,,1,1\n"])
def test_one_odd_row_does_not_turn_a_patients_second_row_into_a_subtotal(api, odd_row):
    rows = "".join(
        f"{500 + at // 2},{('sector', 'total')[at % 2]},{41 + at // 2},{at % 7},{at % 5}\n" for at in range(41)
    )
    assert api.fit("y ~ x", "patient,laser,age,x,y\n" + odd_row + rows)["n"] == 41 + bool(odd_row)

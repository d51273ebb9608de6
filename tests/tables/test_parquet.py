import datetime
import decimal
import io

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.helpers import LINE, assert_matches, assert_refused, estimates


def parquet(columns):
    pq.write_table(pa.table(columns), file := io.BytesIO(), row_group_size=3)
    return file.getvalue()


@pytest.mark.parametrize(
    "x",
    [
        pa.array(LINE["x"], pa.int8()),
        pa.array(LINE["x"], pa.float32()),
        [decimal.Decimal(x) for x in LINE["x"]],
        [f"{x}.0" for x in LINE["x"]],
        [datetime.date(1970, 1, 1 + x) for x in LINE["x"]],
        pa.array([86_400 * 10**9 * x for x in LINE["x"]], pa.timestamp("ns", "Asia/Tokyo")),
    ],
)
def test_each_type_of_column(api, x):
    assert_matches(
        estimates(api.fit("y ~ .", parquet({"y": LINE["y"], "x": x, "__index_level_0__": [9, 1, 7, 3, 3]}))), [0.6, 0.8]
    )


def test_categories_logicals_and_nested_columns(api):
    file = parquet(
        {
            "y": LINE["y"],
            "g": pa.array(["NA", "NA", "DE", "DE", None]).dictionary_encode(),
            "b": [True, False] * 2 + [None],
            "list": [[1]] * 5,
        }
    )
    assert [
        (variable["type"], variable["levels"]) for variable in api.fit("y ~ g + b", file, na_values=["?"])["variables"]
    ] == [
        ("category", ["NA", "DE"]),
        ("logical", ["FALSE", "TRUE"]),
    ]
    assert_refused(api.try_fit("y ~ list", file), "invalid_table", "list")


def test_damaged(api):
    assert_refused(api.try_fit("y ~ x", parquet(LINE)[:-20]), "invalid_table", "damaged")

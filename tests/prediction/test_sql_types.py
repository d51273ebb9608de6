"""Random typed tables, loaded into each database, give the values of /predict."""

import io
import math
import sqlite3
from contextlib import closing
from datetime import date

import duckdb
import numpy as np
import psycopg
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.helpers import assert_refused

TEXT = {"sqlite": "TEXT COLLATE NOCASE", "duckdb": "TEXT COLLATE NOCASE", "postgresql": "TEXT COLLATE blind"}
# Each kind of category: its values, its type in the file, and its type in the database.
CATEGORIES = [
    ([1.0, 2.0, 2.5, 1e-5, 1e15], pa.float64(), "DOUBLE PRECISION"),
    ([float(np.float32(dose)) for dose in (0.1, 0.3, 2)], pa.float32(), "REAL"),
    ([1, 20, 2**60, 2**60 + 1], pa.int64(), "BIGINT"),
    ([True, False], pa.bool_(), "BOOLEAN"),
    (["t", "f"], pa.string(), "BOOLEAN"),
    ([date(2024, 1, day) for day in (1, 2, 31)], pa.date32(), "DATE"),
    (["a", "A", "b ", "\tc\u00a0", "e\u0301", "\u00e9", "\u212b", "e"], pa.string(), TEXT),
    (["01", "1", "1.50", "x"], pa.string(), TEXT),
]
NUMBERS = [
    "x",
    "I(x / z)",
    "I(x * z)",
    "I(x^3) + scale(z)",
    "poly(x, 3) + I(x + z)",
    "bs(x, 4) + round(z, 1)",
    "x:z + atan(x)",
    "qlogis(plogis(z / 9)) + asin(x / 10) + tan(x / 9)",
]
EXTREMES = [math.inf, -math.inf, 1e300, 1e-300, 0.0, None]


@pytest.fixture(scope="module", params=["sqlite", "duckdb", "postgresql"])
def database(request):
    if (dialect := request.param) == "postgresql":
        connection = psycopg.connect(request.getfixturevalue("postgres").new_database(), autocommit=True)
        connection.execute("CREATE COLLATION blind (provider = icu, locale = 'und-u-ks-level1', deterministic = false)")
    else:
        connection = (sqlite3 if dialect == "sqlite" else duckdb).connect(":memory:")
    with closing(connection):
        yield dialect, connection


def as_parquet(columns):
    pq.write_table(
        pa.table({name: pa.array(values, kind) for name, (values, kind, _) in columns.items()}), file := io.BytesIO()
    )
    return file.getvalue()


def in_database(database, columns, sql):
    dialect, connection = database
    types = ", ".join(
        f'"{name}" {own[2] if isinstance(own[2], str) else own[2][dialect]}' for name, own in columns.items()
    )
    connection.execute("DROP TABLE IF EXISTS t")
    connection.execute(f"CREATE TABLE t (id INTEGER, {types})")
    marks = ", ".join(["%s" if dialect == "postgresql" else "?"] * (1 + len(columns)))
    for at, row in enumerate(zip(*(values for values, _, _ in columns.values()), strict=True)):
        connection.execute(
            f"INSERT INTO t VALUES ({marks})", [at, *(str(cell) if isinstance(cell, date) else cell for cell in row)]
        )
    return [row[0] for row in connection.execute(f"SELECT {sql} FROM t ORDER BY id").fetchall()]


def sql_of(api, model, dialect):
    return api.get(f"/fit/{model['id']}/export", params={"format": "sql", "dialect": dialect})


def doubles(values):
    return list(values), pa.float64(), "DOUBLE PRECISION"


@pytest.mark.parametrize("seed", range(24))
def test_random_tables(api, database, seed):
    random, (values, kind, column_type) = np.random.default_rng(seed), CATEGORIES[seed % len(CATEGORIES)]
    doses = np.float32(random.choice([0.1, 0.3, 0.7], 60)).tolist()
    columns = {name: doubles(random.uniform(1, 5, 60).tolist()) for name in ("y", "x", "z")}
    columns |= {
        "G": ([values[at % len(values)] for at in range(60)], kind, column_type),
        "dose": (doses, pa.float32(), "REAL"),
    }
    term = ["g", "x * g", "factor(g) + I(dose <= 0.3) + cut(dose, c(0, 0.1, 1))"][seed // len(CATEGORIES)]
    declared = {} if "factor" in term else {"types": '{"g": "category"}'}
    model = api.fit(f"y ~ {random.choice(NUMBERS)} + {term}", as_parquet(columns), **declared)
    for name in ("x", "z"):
        columns[name][0][:12] = random.choice(EXTREMES, 12).tolist()
    columns["G"][0][59] = None
    want = api.predict(model, as_parquet(columns), on_non_finite="null")["predictions"]
    got = in_database(database, columns, sql_of(api, model, database[0]).text)
    assert None not in got[12:59]
    for value, row in zip(got, want, strict=True):
        # An infinite cell is refused by default, and SQL gives NULL wherever any step is not finite.
        is_extreme = row["row"] <= 12 and value is None
        assert value == row["fit"] or is_extreme or math.isclose(value, row["fit"], rel_tol=1e-9), row["row"]


@pytest.mark.parametrize("formula", ["y ~ d + D", "y ~ D"])
def test_names_that_differ_only_in_case(api, database, formula):
    columns = {"d": doubles([1, 2, 3, 5.0]), "D": doubles([40, 10, 70, 20.0]), "y": doubles([1, 3, 2, 5.0])}
    model = api.fit(formula, as_parquet(columns))
    sql = sql_of(api, model, database[0])
    if database[0] == "postgresql":
        want = [row["fit"] for row in api.predict(model, as_parquet(columns))["predictions"]]
        assert in_database(database, columns, sql.text) == pytest.approx(want)
    else:
        assert_refused(sql, "not_supported", "letter case")

"""The SQL of a model, run in each database, against the service's own predictions, which other tests hold to R's."""

import math
import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import pandas as pd
import psycopg
import pytest

from tests.helpers import assert_refused

ODD = 'it\'s "a":b\\ `%s`'
LEVELS = ["plain", "o'clock", 'say "x"', "a:b", "back\\slash", "'); DROP TABLE t; --"]


def make_table(rows, seed):
    random = np.random.default_rng(seed)
    x = random.uniform(0.5, 9, rows).round(2)
    table = pd.DataFrame({"x": x, "z": random.normal(size=rows), "k": random.integers(1, 5, rows)})
    table[ODD], table["h"], table["on"] = (
        random.choice(LEVELS, rows),
        random.choice(["u", "v"], rows),
        random.random(rows) < 0.5,
    )
    table["day"] = (pd.Timestamp("2023-11-01") + pd.to_timedelta(random.integers(0, 400, rows), "D")).date
    table["stamp"], table["copy"] = 1.7e9 + random.uniform(0, 100, rows), 2 * x + 1
    table["y"], table["count"] = x + table["z"] + random.normal(size=rows), random.poisson(1 + x / 3)
    table["yes"] = (random.random(rows) < 1 / (1 + np.exp(-2 * table["z"]))).astype(int)
    return table


FITTED, NEW = make_table(400, 1), make_table(60, 2).astype(object)
for at, name in enumerate(NEW.columns):
    NEW.loc[at, name] = None
NEW.loc[20:27, "x"] = [0, -1, 1000, 8, 2.5, 0.15, 1e-9, 12]
NEW.loc[30:35, "z"] = [-1e4, -360, -20, 20, 360, 1e4]
NEW.loc[40, ODD], NEW.loc[41, "k"], NEW.loc[42, "copy"], NEW.loc[43, "h"] = "unseen", 9, 0.0, "U"
G = "`" + ODD.replace("\\", "\\\\").replace("`", "\\`") + "`"
CASES = [
    {"formula": f"y ~ x * {G} + on + offset(log(k))"},
    {"formula": f"y ~ 0 + {G}:h + ordered(k) * z"},
    {"formula": "y ~ ns(x, 4) * h + bs(z, df = 6) + poly(stamp, 3)"},
    {"formula": "y ~ poly(x, 9) + poly(z, 2, raw = TRUE):poly(k, 2) + scale(stamp)"},
    {"formula": "y ~ x + copy + z"},
    {"formula": "y ~ factor(k) * h", "subset": "k != 2 | h == 'u'"},
    {"formula": "y ~ stamp + day + factor(weekday(day)) + month(day) + year(day) + I(day >= '2024-03-01')"},
    {"formula": "y ~ log(x) + sqrt(x) + log1p(x) + I(x^1.5) + I(1 / x) + exp(-x) + log(x, 3) + I(k / 3)"},
    {"formula": "y ~ floor(log10(x)) + ceiling(log2(x)) + round(x, 1) + round(x)"},
    {"formula": "y ~ sign(z) + as.integer(z) + I(k %% 2) + I(x %/% 2)"},
    {"formula": "y ~ abs(z) + sin(x) + cos(x) + tanh(z) + asinh(z) + pmin(x, 5, k) + pmax(z, 0) + I(-(x - mean(x))^2)"},
    {"formula": "y ~ cut(x, c(0, 2.5, 8, Inf)) + cut(z, 3, labels = FALSE)"},
    {"formula": "y ~ ifelse(on & x > 2, 'a', h) + ifelse(z > 0, log(z), 0)"},
    {"formula": "y ~ is.na(x) + I(k %in% c(1, 3) | !on) + I(h != 'u') + as.numeric(on)"},
    {"formula": f"y ~ interaction({G}, h, sep = ':') + factor(k, levels = 1:4, labels = c('a', 'a', 'b', 'c'))"},
    {"formula": "y ~ tolower(h) + relevel(factor(k / 10), ref = '0.3') + as.character(on)"},
    {"formula": f"y ~ x + z | {G}:h + k"},
    {"formula": "count ~ x | h", "family": "poisson"},
    {"formula": "Surv(x, yes) ~ z + h + strata(k)"},
    {"formula": "yes ~ z + h | k", "family": "binomial"},
    {"formula": "y ~ h | x ~ copy:k + z"},
    {"formula": "y ~ x + z", "method": "quantile", "tau": 0.31},
    {"formula": "yes ~ x + z + h", "family": "binomial", "method": "lasso"},
    {"formula": "count ~ SSasymp(x, top, first, rate)"},
    {"formula": "y ~ a * x^b + c * (h == 'u')", "method": "nonlinear", "start": {"a": 1, "b": 1, "c": 0}},
    {"formula": "yes ~ z + h", "family": "binomial"},
    {"formula": "yes ~ z", "family": "binomial", "link": "cloglog"},
    {"formula": "I(yes * (k > 1)) ~ z + factor(k)", "family": "binomial"},
    {"formula": "count ~ x + z + offset(log(k))", "family": "poisson"},
    {"formula": "count ~ x", "family": "poisson", "link": "sqrt"},
    {"formula": "I(count + 1) ~ x", "family": "gamma"},
]


@pytest.fixture(scope="module", params=["sqlite", "duckdb", "postgresql"])
def database(request):
    dialect = request.param
    if dialect == "postgresql":
        connection = psycopg.connect(request.getfixturevalue("postgres").new_database(), autocommit=True)
    else:
        connection = (sqlite3 if dialect == "sqlite" else duckdb).connect(":memory:")
    types = {"k": "INTEGER", ODD: "TEXT", "h": "TEXT", "on": "BOOLEAN", "day": "DATE"}
    columns = ", ".join(f""""{name.replace('"', '""')}" {types.get(name, "DOUBLE PRECISION")}""" for name in NEW)
    with closing(connection):
        connection.execute(f"CREATE TABLE t (id INTEGER, {columns})")
        marks = ", ".join(["%s" if dialect == "postgresql" else "?"] * (1 + len(NEW.columns)))
        for at, row in NEW.iterrows():
            cells = [str(cell) if name == "day" and cell else cell for name, cell in row.items()]
            connection.execute(f"INSERT INTO t VALUES ({marks})", [at, *cells])
        yield dialect, connection


@pytest.mark.parametrize("fields", CASES, ids=lambda fields: fields["formula"][:60])
def test_sql_gives_the_fit(api, database, fields):
    dialect, connection = database
    model = api.fit(table=FITTED.to_parquet(), **fields)
    sql = api.get(f"/fit/{model['id']}/export", params={"format": "sql", "dialect": dialect})
    assert sql.headers["content-type"].startswith("text/plain"), sql.text
    predictions = api.predict(model, NEW.infer_objects().to_parquet(), on_unknown_level="null", on_non_finite="null")[
        "predictions"
    ]
    got = [row[0] for row in connection.execute(f"SELECT {sql.text} FROM t ORDER BY id").fetchall()]
    assert sum(value is not None for value in got) > 30
    for value, prediction in zip(got, predictions, strict=True):
        want = prediction["fit"]
        assert value == want or math.isclose(value, want, rel_tol=1e-9, abs_tol=1e-300), prediction["row"]


@pytest.mark.parametrize(
    "fields",
    [
        {"formula": "yes ~ z", "family": "binomial", "link": "probit"},
        {"formula": "y ~ I(x %% 0.1)"},
        {"formula": "y ~ tolower(ifelse(on, 'É', 'a'))"},
    ],
)
def test_what_sql_cannot_compute_exactly_is_refused(api, fields):
    model = api.fit(table=FITTED.to_parquet(), **fields)
    assert_refused(api.get(f"/fit/{model['id']}/export?format=sql&dialect=duckdb"), "not_supported", "exactly")


def test_in_sqlite_neither_text_nor_a_mistyped_name_passes_for_zero(api):
    sql = api.get(f"/fit/{api.fit('y ~ x')['id']}/export?format=sql&dialect=sqlite").text
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.executescript("CREATE TABLE t (x TEXT); INSERT INTO t VALUES ('2'), (''), ('NA')")
        assert [row[0] for row in connection.execute(f"SELECT {sql} FROM t")] == [pytest.approx(2.2), None, None]
        with pytest.raises(sqlite3.OperationalError, match="no such column"):
            connection.execute(f"SELECT {sql} FROM (SELECT 1 AS other)")

"""Seeded tables for the benchmarks."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import csv

Columns = dict[str, NDArray[Any]]


def regression(rows: int, predictors: int, mean: float = 0) -> Columns:
    """Half of the predictors have no effect. With a `mean` of zero, the intercept is zero too."""
    random = np.random.default_rng(0)
    x = random.normal(mean, size=(predictors, rows))
    y = mean + (np.arange(predictors) % 2 == 0) @ x + random.normal(size=rows)
    return {"y": y.round(6), **{f"x{at}": column.round(6) for at, column in enumerate(x, 1)}}


def logistic(rows: int, predictors: int) -> Columns:
    columns = regression(rows, predictors)
    return columns | {"y": (columns["y"] / 3 + np.random.default_rng(1).logistic(size=rows) > 0.7).astype(float)}


def panel(rows: int, workers: int, firms: int, *, well_linked: bool) -> Columns:
    """With ten slopes. In a poorly linked panel, workers move only to a neighbouring firm."""
    random, columns = np.random.default_rng(1), regression(rows, 10)
    worker = random.integers(workers, size=rows)
    nearby = np.minimum(worker * firms // workers + (random.random(rows) < 0.1), firms - 1)
    firm = random.integers(firms, size=rows) if well_linked else nearby
    effects = random.normal(size=workers)[worker] + random.normal(size=firms)[firm]
    shifted = {name: (columns[name] + effects).round(6) for name in ("y", "x1")}
    return columns | shifted | {"worker": worker.astype(float), "firm": firm.astype(float)}


def trial(rows: int) -> Columns:
    """A yes or no by 40 regions and 3 arms, with gaps, dates, notes and numbers that the model does not use."""
    random = np.random.default_rng(2)
    x, region, arm = random.normal(size=rows), random.integers(40, size=rows), random.integers(3, size=rows)
    return {
        "day": np.datetime_as_string(np.datetime64("2024-01-01") + random.integers(700, size=rows)),
        "region": np.char.add("region ", (10 + region).astype(str)),
        "arm": np.array(["control", "high dose", "low dose"])[arm],
        "x": np.where(random.random(rows) < 0.03, np.nan, x.round(4)),
        "y": (random.logistic(size=rows) < x / 2 + np.sin(region + arm) / 3).astype(float),
        "weight": random.normal(70, 9, rows).round(1),
        "notes": random.choice(["", "", "called twice, no answer", "moved away"], rows),
    }


def wide_trial(rows: int) -> Columns:
    """The trial with 15 more numbers. With its regions by arms, a model of it has 136 coefficients."""
    numbers = regression(rows, 15)
    return trial(rows) | {"amount": numbers.pop("y")} | numbers


def customers(rows: int) -> Columns:
    """A business's export: ids, dates, categories, free text, and 12 numbers with gaps."""
    random, numbers = np.random.default_rng(4), regression(rows, 12, mean=50)
    words = ["the", "consumer", "called,", "and", "was", "sent", "more", "this", "summer"]
    notes = [" ".join(random.choice(words, random.integers(2, 12))) for _ in range(5000)]
    return {
        "id": np.char.add("C", np.arange(rows).astype(str)),
        "day": np.datetime_as_string(np.datetime64("2020-01-01") + random.integers(1500, size=rows)),
        "state": random.choice(["Montana", "New Mexico", "Texas", "Utah", "Vermont"], rows),
        "plan": random.choice(["basic", "premium", "trial"], rows),
        "note": random.choice(notes, rows),
    } | {name: np.where(random.random(rows) < 0.02, np.nan, values.round(3)) for name, values in numbers.items()}


def with_cities(columns: Columns) -> Columns:
    """The table with a column of text that is not ASCII, and that holds a comma."""
    cities = ["Zürich", "Paris, Texas", "São Paulo", "Oslo"]
    return {"city": np.random.default_rng(3).choice(cities, len(columns["y"]))} | columns


def with_gaps(rows: int, columns: int) -> Columns:
    random = np.random.default_rng(0)
    values = (random.normal(size=(columns, rows)) + 0.3 * random.normal(size=rows)).round(6)
    values[random.random(values.shape) < 0.05] = np.nan
    return {f"v{at}": column for at, column in enumerate(values, 1)}


def formula(predictors: int) -> str:
    return "y ~ " + " + ".join(f"x{at}" for at in range(1, predictors + 1))


def listed(columns: Columns) -> dict[str, list[float]]:
    return {name: column.tolist() for name, column in columns.items()}


def write(columns: Columns, path: Path) -> Path:
    csv.write_csv(pa.table({name: pa.array(column, from_pandas=True) for name, column in columns.items()}), path)
    return path

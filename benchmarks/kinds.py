"""The other kinds of model, against R's package for each in plumber. Each answer has its table of coefficients."""

import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.special import expit

from benchmarks import tables
from benchmarks.race import fail_if_behind, print_head, print_line, race, uploading

TERMS = tables.formula(10).partition("~")[2]


def main() -> None:
    """Any arguments name the peers whose jobs to run."""
    print_head()
    with TemporaryDirectory() as folder:
        file = Path(folder, "table.csv")
        for title, peer, make, fields, target in jobs():
            if sys.argv[1:] and peer not in sys.argv[1:]:
                continue
            tables.write(make(), file)
            requests = uploading(file, peer, **fields)
            if "by" in fields:
                requests["Fitline"] = lambda service, fields=fields: service.upload("/fit/groups", file, **fields)
            costs, column = race(requests, warm=False).first, "fixest" if peer == "ivreg" else "R"
            print_line(f"{title}: first", {"Fitline": costs["Fitline"], column: costs[peer]}, target)
    fail_if_behind()


def jobs() -> Iterator[tuple]:
    lasso = {"formula": "y ~ .", "method": "lasso", "fold_by": "fold"}
    yield "Lasso, 10 folds, 100,000 by 200", "glmnet", sparse_effects, lasso, 4
    yield "Cox, 500,000 by 10, with ties", "survival", survival_times, {"formula": f"Surv(days, died) ~{TERMS}"}, 2
    for family, peer in (("ordinal", "ordinal"), ("multinomial", "nnet")):
        fields = {"formula": f"factor(grade) ~{TERMS}", "family": family}
        yield f"{family.capitalize()}, 200,000 by 10, 5 levels", peer, grades, fields, 2
    median = {"formula": f"y ~{TERMS}", "method": "quantile"}
    yield "Median, 200,000 by 10", "quantreg", lambda: tables.regression(200_000, 10), median, 2
    instrumented = {"formula": f"{tables.formula(9)} | price ~ x10 + z"}
    yield "Instruments, 1,000,000 by 10", "ivreg", endogenous_price, instrumented, 2
    curves = {"formula": "signal ~ SSfpl(log(dose), A, B, mid, scal)", "by": "plate"}
    yield "1,000 four-parameter curves of 16 rows", "nls", plates, curves, 3


def sparse_effects() -> tables.Columns:
    random, columns = np.random.default_rng(1), tables.regression(100_000, 200)
    y = sum(columns[f"x{at}"] / at for at in range(1, 21)) + 3 * random.normal(size=100_000)
    return columns | {"y": y.round(6), "fold": 1.0 + np.arange(100_000) % 10}


def survival_times() -> tables.Columns:
    random, columns = np.random.default_rng(1), tables.regression(500_000, 10)
    times, ends = random.exponential(900 * np.exp(-0.5 * _standard(columns.pop("y")))), random.uniform(1, 2500, 500_000)
    return columns | {"days": np.ceil(np.minimum(times, ends)), "died": (times < ends).astype(float)}


def grades() -> tables.Columns:
    random, columns = np.random.default_rng(1), tables.regression(200_000, 10)
    latent = _standard(columns.pop("y")) + random.logistic(size=200_000)
    return columns | {"grade": 1.0 + np.searchsorted([-2, -0.5, 0.5, 2], latent)}


def endogenous_price() -> tables.Columns:
    columns, (z, shock) = tables.regression(1_000_000, 10), np.random.default_rng(1).normal(size=(2, 1_000_000))
    price = columns["x10"] + z + shock
    return columns | {"z": z.round(6), "price": price.round(6), "y": (columns["y"] - price + shock).round(6)}


def plates() -> tables.Columns:
    random, plate, dose = np.random.default_rng(1), np.arange(16_000) // 16, np.tile(3.0 ** np.arange(-4, 4), 2000)
    top, middle, width = random.uniform([1.5, -1.5, 0.6], [2.5, 0.5, 1.2], (1000, 3))[plate].T
    signal = 0.1 + top * expit((np.log(dose) - middle) / width) + random.normal(0, 0.04, 16_000)
    return {"plate": plate.astype(float), "dose": dose.round(6), "signal": signal.round(6)}


def _standard(values: np.ndarray) -> np.ndarray:
    return (values - values.mean()) / values.std()


if __name__ == "__main__":
    main()

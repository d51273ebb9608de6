"""The other formats, interfaces and jobs, beside a peer where there is one."""

import io
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from fitline_client import Fitline

from benchmarks import tables
from benchmarks.race import RUNS, fail_if_behind, print_head, print_line, race, uploading
from benchmarks.services import Service, running, spread

FORMATS: dict[str, tuple[int, Callable[[pd.DataFrame, Path], None], list[str]]] = {
    "xlsx": (50_000, lambda frame, path: frame.to_excel(path, index=False), ["R"]),
    "parquet": (300_000, lambda frame, path: frame.to_parquet(path), ["statsmodels"]),
    "jsonl": (300_000, lambda frame, path: frame.to_json(path, orient="records", lines=True), ["statsmodels"]),
    "dta": (300_000, lambda frame, path: frame.to_stata(path, write_index=False), ["statsmodels"]),
}
BINOMIAL = {"family": "binomial"}


def main() -> None:
    with TemporaryDirectory() as name:
        print_head()
        formats(Path(name))
        beside_r(Path(name, "table.csv"))
        alone(Path(name, "table.csv"))
        questions(Path(name, "table.csv"))
        growth(Path(name, "table.csv"))
    fail_if_behind()


def formats(folder: Path) -> None:
    for suffix, (rows, write, peers) in FORMATS.items():
        write(pd.DataFrame(tables.regression(rows, 9)), file := folder / f"table.{suffix}")
        print_line(f"`/fit`, {suffix} of {rows:,} by 10", race(uploading(file, *peers, formula=tables.formula(9))).warm)
    body = {"formula": tables.formula(9), "data": tables.listed(tables.regression(300_000, 9))}
    requests = dict.fromkeys(("Fitline", "statsmodels"), lambda service: service.send("/fit", body))
    print_line("`/fit`, JSON of 300,000 by 10", race(requests).warm)


def beside_r(file: Path) -> None:
    tables.write(tables.regression(200_000, 3) | {"g": np.arange(200_000) % 1000.0}, file)
    requests = dict.fromkeys(
        ("Fitline", "R"), lambda own: own.upload("/fit/groups", file, formula=tables.formula(3), by="g")
    )
    print_line("1,000 groups in 200,000 rows", race(requests).warm)

    def predict(service: Service) -> tuple[float, list[float]]:
        model = service.post("/fit", {"formula": tables.formula(3), "data": tables.listed(tables.regression(200, 3))})
        path = "/predict?format=csv" if service.name == "fitline" else "/predict-file"
        seconds, answer = service.upload(path, file, read=bytes, model_id=model["id"])
        return seconds, pd.read_csv(io.BytesIO(answer))["pred_low"].tolist()

    print_line("`/predict`, 200,000 rows as CSV", race(dict.fromkeys(("Fitline", "R"), predict)).warm)
    tables.write(tables.regression(50_000, 1) | {"g": np.arange(50_000) % 500.0}, file)
    results = race(uploading(file, "R", formula="y ~ x1 + factor(g)"), warm=False)
    print_line("50,000 rows with a 500-level category, first", results.first)


def line(title: str, request: Callable[[], tuple[float, Any]]) -> Any:
    """Prints the times of a job that has no peer, and returns its answer."""
    seconds, answers = zip(*(request() for _ in range(RUNS)), strict=True)
    print(f"| {title} | {spread(list(seconds), 3)} |", flush=True)
    return answers[0]


def alone(file: Path) -> None:
    print("\n| Job | Seconds |\n|---|---|")
    with running("fitline") as service, Fitline(service.url) as client:
        small = {"formula": tables.formula(3), "data": tables.listed(tables.regression(200, 3))}
        line("`/fit`, 200 rows by 3, stored", lambda: (1 / service.rate("/fit", small), None))
        line("The same from the client", timed(lambda: client.fit(pd.DataFrame(small["data"]), small["formula"])))
        frame = pd.DataFrame(tables.regression(1_000_000, 20))
        line("`/fit`, a DataFrame of 1,000,000 by 20 from the client", timed(lambda: client.fit(frame, "y ~ .")))
        tables.write(tables.regression(1_000_000, 20), file)
        stored = {"dataset_id": line("`/datasets`, the same as CSV", lambda: service.upload("/datasets", file))["id"]}
        model = line("`/fit` of that data set", lambda: service.send("/fit", stored | {"formula": "y ~ ."}))["id"]
        line("Its diagnostics", lambda: service.curl(f"/fit/{model}/diagnostics"))
        line("Its average effects", lambda: service.send(f"/fit/{model}/effects", {}))
        line("Its report", lambda: service.curl(f"/fit/{model}/report", read=bytes))
        line("Its cross-validation", lambda: service.send("/fit/cross-validate", stored | {"formula": "y ~ ."}))
        for method in ("spearman", "kendall"):
            pair = stored | {"x": "x1", "y": "y", "method": method}
            line(
                f"{method.title()}'s correlation of two of its columns",
                lambda pair=pair: service.send("/correlation", pair),
            )
        tables.write(tables.regression(2500, 43), file)
        line(
            "Bisquare, `y ~ .^2` on 2,500 by 44",
            lambda: service.upload("/fit", file, formula="y ~ .^2", method="bisquare"),
        )
        tables.write(dict.fromkeys((f"v{at}" for at in range(1000)), tables.regression(2000, 1)["y"]), file)
        line("A matrix of 1,000 identical columns of 2,000", lambda: service.upload("/correlation-matrix", file))


def questions(file: Path) -> None:
    """Questions to models of a table with gaps, categories, dates and text."""
    terms = f"{tables.formula(15).removeprefix('y ~')} + x + region * arm"
    with running("fitline") as service:
        stored = {"dataset_id": service.upload("/datasets", tables.write(tables.wide_trial(200_000), file))[1]["id"]}
        linear, logistic = stored | {"formula": f"amount ~{terms}"}, stored | {"formula": f"y ~{terms}"} | BINOMIAL
        model = line("`/fit`, linear, 200,000 rows by 136 coefficients", lambda: service.send("/fit", linear))
        line("The linear model's average effects", lambda: service.send(f"/fit/{model['id']}/effects", {}))
        model = line("The same as a logistic model", lambda: service.send("/fit", logistic))
        line("The logistic model's average effects", lambda: service.send(f"/fit/{model['id']}/effects", {}))
        line("The logistic model's ANOVA", lambda: service.curl(f"/fit/{model['id']}/anova"))
        line("The logistic model's cross-validation", lambda: service.send("/fit/cross-validate", logistic))
        small = {"formula": "y ~ x + weight + arm"} | BINOMIAL
        model = service.upload("/fit", tables.write(tables.trial(500), file), **small)[1]
        line("A logistic report, 500 rows", lambda: service.curl(f"/fit/{model['id']}/report", read=bytes))
        line("A logistic cross-validation, 500 rows", lambda: service.upload("/fit/cross-validate", file, **small))


def growth(file: Path) -> None:
    print("\n| Rows by 20 | `/fit`, s | Memory above idle, MB | One-row `/predict`, ms |\n|---|---|---|---|")
    for rows in (100, 10_000, 100_000, 1_000_000):
        with running("fitline") as service:
            service.upload("/fit", tables.write(tables.regression(50, 20), file), formula="y ~ .")
            idle = service.peak_megabytes()
            tables.write(tables.regression(rows, 20), file)
            seconds, models = zip(*(service.upload("/fit", file, formula="y ~ .") for _ in range(RUNS)), strict=True)
            used, row = service.peak_megabytes() - idle, {f"x{at}": [0.1] for at in range(1, 21)}
            rate = service.rate("/predict", {"model_id": models[0]["id"], "data": row})
        print(f"| {rows:,} | {spread(list(seconds), 3)} | {used:.0f} | {1000 / rate:.2f} |", flush=True)


def timed(call: Callable[[], Any]) -> Callable[[], tuple[float, Any]]:
    def request() -> tuple[float, Any]:
        start, answer = time.perf_counter(), call()
        return time.perf_counter() - start, answer

    return request


if __name__ == "__main__":
    main()

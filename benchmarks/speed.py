"""Fitline against the services that a team would write instead: `make bench`."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks import tables
from benchmarks.services import PEERS, Service, running

NAMES = ["fitline", *PEERS]
REPEATS = 3
ONE_ROW = {"x1": [0.5], "x2": [-1.0], "x3": [0.25]}


def main() -> None:
    with TemporaryDirectory() as name:
        folder = Path(name)
        large = tables.write(tables.regression(1_000_000, 20), folder / "large.csv")
        print("| Job | Fitline |", " | ".join(PEERS), "| Ratio to the better peer | Target |")
        print("|---" * (len(NAMES) + 3) + "|")
        floor = small_jobs()
        large_fit(large)
        matrix(tables.write(tables.with_gaps(10_000, 500), folder / "wide.csv"))
        print(f"\n| Job | Fitline |\n|---|---|\n| A FastAPI route that does nothing (the floor) | {floor:.3f} ms |")
        other_jobs(large, folder)
        scaling(large, folder)


def small_jobs() -> float:
    data = tables.listed(tables.regression(200, 3))
    fit = {"formula": tables.formula(3), "data": data}
    with ExitStack() as stack:
        services = [stack.enter_context(running(name)) for name in NAMES]
        ids = {service.name: service.post("/fit", fit)["id"] for service in services}
        jobs: list[tuple[str, str, Callable[[Service], dict[str, Any]], float]] = [
            ("one row", "/predict", lambda service: {"model_id": ids[service.name], "data": ONE_ROW}, 8),
            ("200 rows by 3, not stored", "/fit", lambda _: fit | {"store": False}, 4),
            ("two arrays of 200", "/correlation", lambda _: {"x": data["x1"], "y": data["y"]}, 1.5),
        ]
        for title, path, body, _ in jobs:
            check_agreement([service.post(path, body(service)) for service in services], title)
        for title, path, body, target in jobs:
            report(
                f"`{path}`, {title}",
                [1000 / service.rate(path, body(service)) for service in services],
                "{:.3f} ms",
                target,
            )
        return 1000 / stack.enter_context(running("floor")).rate("/nothing", {})


def large_fit(file: Path) -> None:
    """A new process for each run, so that its peak is that of one fit."""
    seconds, peaks, answers = [], [], []
    for name in NAMES:
        runs = []
        for _ in range(REPEATS):
            with running(name) as service:
                took, answer = service.upload(
                    "/fit" if name == "fitline" else "/fit-file", file, formula=tables.formula(20)
                )
                runs.append((took, service.peak_megabytes()))
        answers.append(answer)
        seconds.append(median(took for took, _ in runs))
        peaks.append(median(peak for _, peak in runs))
    check_agreement(answers, "the large fit")
    report(f"`/fit`, CSV of 1,000,000 by 20 ({file.stat().st_size / 1e6:.0f} MB)", seconds, "{:.2f} s", 1.5)
    report("its peak memory", peaks, "{:,.0f} MB", 1.5)


def matrix(file: Path) -> None:
    seconds, answers = [], []
    for name in NAMES:
        with running(name) as service:
            runs = [service.upload("/correlation-matrix", file) for _ in range(REPEATS)]
        seconds.append(median(took for took, _ in runs))
        answers.append(runs[0][1])
    check_agreement(answers, "the matrix")
    report("`/correlation-matrix`, CSV of 10,000 by 500, 5% missing", seconds, "{:.2f} s", 4)


def other_jobs(large: Path, folder: Path) -> None:
    many = tables.regression(100_000, 3)
    levels = tables.regression(50_000, 1) | {"g": np.arange(50_000) % 500.0}
    pair = {"x": many["x1"].tolist(), "y": many["y"].tolist()}
    with running("fitline") as service:
        print(f"| Start-up, to the first answer | {service.start_seconds:.2f} s |")
        small = {"formula": tables.formula(3), "data": tables.listed(tables.regression(200, 3))}
        print(f"| `/fit`, 200 rows by 3, stored | {1000 / service.rate('/fit', small):.2f} ms |")
        model, big = service.post("/fit", small)["id"], service.upload("/fit", large, formula="y ~ .")[1]["id"]
        rows, categories = tables.write(many, folder / "many.csv"), tables.write(levels, folder / "levels.csv")
        for title, job in {
            "Diagnostics of the 1,000,000 by 20 model": lambda: service.curl(f"/fit/{big}/diagnostics"),
            "`/predict`, CSV of 100,000 rows, as JSON": lambda: service.upload("/predict", rows, model_id=model),
            "Spearman, 100,000 rows": lambda: service.send("/correlation", pair | {"method": "spearman"}),
            "Kendall, 100,000 rows": lambda: service.send("/correlation", pair | {"method": "kendall"}),
            "`/fit`, 50,000 rows with a 500-level category": lambda: service.upload(
                "/fit", categories, formula="y ~ x1 + factor(g)"
            ),
        }.items():
            print(f"| {title} | {median(job()[0] for _ in range(REPEATS)):.2f} s |")


def scaling(large: Path, folder: Path) -> None:
    print("\n| Rows by 20 | `/fit` | Memory above idle | One-row `/predict` |\n|---|---|---|---|")
    for rows in (100, 10_000, 100_000, 1_000_000):
        file = large if rows == 1_000_000 else tables.write(tables.regression(rows, 20), folder / "rows.csv")
        with running("fitline") as service:
            service.upload("/fit", tables.write(tables.regression(50, 20), folder / "warm.csv"), formula="y ~ .")
            idle = service.peak_megabytes()
            took, model = service.upload("/fit", file, formula="y ~ .")
            used = service.peak_megabytes() - idle
            rate = service.rate("/predict", {"model_id": model["id"], "data": {f"x{at}": [0.1] for at in range(1, 21)}})
        print(f"| {rows:,} | {took:.3f} s | {used:.0f} MB | {1000 / rate:.3f} ms |")


def check_agreement(answers: list[Any], title: str) -> None:
    """Every number that a peer gives must be Fitline's too."""

    def agree(ours: Any, theirs: Any) -> bool:
        if isinstance(theirs, dict):
            return all(agree(ours[key], value) for key, value in theirs.items() if key not in ("id", "term"))
        if isinstance(theirs, list) and isinstance(theirs[0], dict):
            return all(agree(*pair) for pair in zip(ours, theirs, strict=True))
        return bool(np.allclose(ours, theirs, rtol=1e-6, atol=1e-13))

    for name, answer in zip(PEERS, answers[1:], strict=True):
        if not agree(answers[0], answer):
            raise SystemExit(f"Fitline and {name} disagree on {title}.")


def report(title: str, costs: list[float], form: str, target: float) -> None:
    print(
        f"| {title} |",
        " | ".join(map(form.format, costs)),
        f"| {min(costs[1:]) / costs[0]:.1f} | {target} |",
        flush=True,
    )


if __name__ == "__main__":
    main()

"""Fitline's main jobs, against the services that a team would write instead."""

from collections import defaultdict
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import tables
from benchmarks.race import (
    RUNS,
    SERVICES,
    Request,
    Results,
    agree,
    fail_if_behind,
    print_head,
    print_line,
    race,
    uploading,
)
from benchmarks.services import running

ROWS = 1_000_000
ONE_ROW = {"x1": [0.5], "x2": [-1.0], "x3": [0.25]}
PANEL = {"formula": f"{tables.formula(10)} | worker + firm", "std_errors": "cluster", "cluster": "firm"}


def main() -> None:
    print_head()
    small_jobs()
    with TemporaryDirectory() as folder:
        for job in (large_fits, matrix, logistic, categories, panels):
            job(Path(folder, "table.csv"))
    fail_if_behind()


def small_jobs() -> None:
    data = tables.listed(tables.regression(200, 3))
    fit, pair = {"formula": tables.formula(3), "data": data}, {"x": data["x1"], "y": data["y"]}
    with ExitStack() as stack:
        services = {name: stack.enter_context(running(SERVICES[name])) for name in ("Fitline", "statsmodels", "R")}
        rows = {name: {"model_id": own.post("/fit", fit)["id"], "data": ONE_ROW} for name, own in services.items()}
        for title, path, bodies, target in [
            ("one row", "/predict", rows, 10),
            ("200 rows by 3, not stored", "/fit", dict.fromkeys(services, fit | {"store": False}), 5),
            ("two arrays of 200", "/correlation", dict.fromkeys(services, pair), 1.5),
        ]:
            ours, *theirs = (service.post(path, bodies[name]) for name, service in services.items())
            if not all(agree(ours, answer) for answer in theirs):
                raise SystemExit(f"Fitline and a peer disagree on {path}.")
            costs = defaultdict(list)
            for _ in range(RUNS):
                for name, service in services.items():
                    costs[name].append(1000 / service.rate(path, bodies[name]))
            print_line(f"`{path}`, {title}", costs, target, "ms")


def large_fits(file: Path) -> None:
    tables.write(tables.regression(ROWS, 20, mean=100), file)
    results = race(uploading(file, "statsmodels", "R", "fixest", formula=tables.formula(20)))
    print_race("`/fit`, CSV of 1,000,000 by 20", results, 2)
    print_line("`/fit`, CSV of 1,000,000 by 20: peak memory", results.megabytes, 2.5, "MB", 0)
    print_race("The same file, 3 of its columns", race(uploading(file, "fixest", formula="y ~ x3 + x11")), 2)
    requests = uploading(file, "fixest", formula=tables.formula(20))
    results = race({name: over_a_gigabit(request) for name, request in requests.items()}, warm=False)
    print_race("The same file, all its columns, sent at 1 Gbit/s", results, "")
    tables.write(tables.with_cities(tables.regression(ROWS, 20, mean=100)), file)
    print_race("The same with a column of cities in UTF-8", race(requests), 2)


def over_a_gigabit(request: Request) -> Request:
    return lambda service: request(replace(service, bytes_a_second=125_000_000))


def categories(file: Path) -> None:
    tables.write(tables.trial(500_000), file)
    results = race(uploading(file, "fixest", formula="y ~ x + region * arm", family="binomial"))
    print_race("Logistic, 500,000 rows with gaps and text, 121 coefficients", results, 2.5)
    tables.write(tables.customers(ROWS), file)
    results = race(uploading(file, "fixest", formula="y ~ x1 + x2 + state * plan"))
    print_race("Linear, 1,000,000 rows with gaps, ids and notes, 5 of 18 columns", results, 2)


def print_race(title: str, results: Results, target: float | str) -> None:
    print_line(f"{title}: first", results.first, target)
    if results.warm:
        print_line(f"{title}: warm", results.warm, target)


def matrix(file: Path) -> None:
    tables.write(tables.with_gaps(10_000, 500), file)
    # R takes 30 s, seven times as long as pandas.
    requests = dict.fromkeys(("Fitline", "statsmodels"), lambda own: own.upload("/correlation-matrix", file))
    print_race("`/correlation-matrix`, CSV of 10,000 by 500, 5% missing", race(requests), 6)


def logistic(file: Path) -> None:
    tables.write(tables.logistic(ROWS, 20), file)
    results = race(uploading(file, "fixest", formula=tables.formula(20), family="binomial"))
    print_race("Logistic, 1,000,000 by 20", results, 2.5)


def panels(file: Path) -> None:
    for title, well_linked in (("well linked", True), ("poorly linked", False)):
        tables.write(tables.panel(ROWS, 100_000, 5_000, well_linked=well_linked), file)
        results = race(uploading(file, "fixest", **PANEL), warm=well_linked)
        print_race(f"Absorbed, 1,000,000 by 10, {title}", results, 1.5)


if __name__ == "__main__":
    main()

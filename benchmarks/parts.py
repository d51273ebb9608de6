"""Fits of Parquet files where they lie, beside a hand-written DuckDB query. It needs 10 GB of disk."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import combinations_with_replacement
from pathlib import Path
from tempfile import TemporaryDirectory

import distributed
import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks import tables
from benchmarks.race import RUNS, fail_if_behind, note_if_behind, recorded_ratio
from benchmarks.services import HERE, Service, free_port, running, spread

ROWS_A_FILE = 2_500_000
NAMES = [f"x{at}" for at in range(1, 11)]
LINEAR = {"formula": tables.formula(10)}
LOGISTIC = {"formula": tables.formula(10).replace("y", "event"), "family": "binomial"}


def main() -> None:
    print(
        "\n| Rows by 10 | Job | Fitline, s | Its peak memory | DuckDB, s | Fitline over DuckDB |\n" + "|---" * 6 + "|"
    )
    for rows in (10_000_000, 100_000_000):
        with TemporaryDirectory(dir=HERE, prefix="tmp") as name:
            folder = write(Path(name), rows)
            beside_duckdb(folder, rows)
            on_its_own(folder, rows, "logistic", LOGISTIC)
            for workers in (1, 2):
                with cluster(workers) as address:
                    on_its_own(folder, rows, f"least squares, Dask workers: {workers}", LINEAR, dask_scheduler=address)
    fail_if_behind()


def write(folder: Path, rows: int) -> Path:
    for at in range(rows // ROWS_A_FILE):
        random = np.random.default_rng(at)
        x = random.normal(size=(10, ROWS_A_FILE))
        y = 1 + (np.arange(10) % 2) @ x + random.normal(size=ROWS_A_FILE)
        columns = {"y": y, "event": y / 3 + random.logistic(size=ROWS_A_FILE) > 1, **dict(zip(NAMES, x, strict=True))}
        pq.write_table(pa.table(columns), folder / f"part-{at:03}.parquet")
    return folder


def beside_duckdb(folder: Path, rows: int) -> None:
    os.sync()
    by_cross_products(folder)  # Or whichever ran first would pay for bringing the files into the page cache.
    ours, theirs = [], []
    with running("fitline", data_roots=folder.as_uri()) as service:
        for _ in range(RUNS):
            (seconds, estimates), start = fit(service, folder, LINEAR), time.perf_counter()
            if not np.allclose(estimates, by_cross_products(folder), rtol=1e-8, atol=1e-11):
                raise SystemExit("Fitline and DuckDB disagree.")
            ours, theirs = [*ours, seconds], [*theirs, time.perf_counter() - start]
        cells = (
            spread(ours),
            f"{service.peak_megabytes():.0f} MB",
            spread(theirs),
            spread(np.divide(ours, theirs).tolist(), 1),
        )
    print(f"| {(title := f'{rows:,} | least squares')} |", " | ".join(cells), "|", flush=True)
    slower = recorded_ratio(title)
    note_if_behind(title, float(np.median(np.divide(theirs, ours))), slower and 1 / slower)


def on_its_own(folder: Path, rows: int, title: str, fields: dict[str, str], **settings: str) -> None:
    with running("fitline", data_roots=folder.as_uri(), **settings) as service:
        seconds = [fit(service, folder, fields)[0] for _ in range(RUNS)]
        print(f"| {rows:,} | {title} | {spread(seconds)} | {service.peak_megabytes():.0f} MB | | |", flush=True)


def fit(service: Service, folder: Path, fields: dict[str, str]) -> tuple[float, list[float]]:
    """The seconds include registering the files."""
    start, dataset = time.perf_counter(), service.post("/datasets", {"uri": folder.as_uri()})["id"]
    model = service.post("/fit", fields | {"dataset_id": dataset})
    return time.perf_counter() - start, [row["estimate"] for row in model["coefficients"]]


def by_cross_products(folder: Path) -> np.ndarray:
    pairs = combinations_with_replacement(["1.0::DOUBLE", *NAMES, "y"], 2)
    sums = ", ".join(f"sum({b})" if a[0] == "1" else f"sum({a} * {b})" for a, b in pairs)
    products = np.zeros((12, 12))
    with duckdb.connect() as database:
        products[np.triu_indices(12)] = database.execute(
            f"SELECT {sums} FROM read_parquet(?)", [f"{folder}/*"]
        ).fetchone()
    products += np.triu(products, 1).T
    return np.linalg.solve(products[:-1, :-1], products[:-1, -1])


@contextmanager
def cluster(workers: int) -> Iterator[str]:
    """Each worker has one thread."""
    port, dask = free_port(), str(Path(sys.executable).with_name("dask"))
    address, local = (
        f"tcp://127.0.0.1:{port}",
        ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"],
    )
    with ExitStack() as stack:
        for arguments in [["scheduler", "--port", port], *[["worker", address, "--nthreads=1"]] * workers]:
            process = stack.enter_context(subprocess.Popen([dask, *arguments, *local], stderr=subprocess.DEVNULL))
            stack.callback(process.terminate)
        with distributed.Client(address, timeout=60) as client:
            client.wait_for_workers(workers)
        yield address


if __name__ == "__main__":
    main()

"""Large generalised and absorbed fits, beside plumber with data.table and fixest on every core."""

from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks import tables
from benchmarks.services import running

ROWS, REPEATS = 1_000_000, 3
PATHS = {"fitline": "/fit", "plumber": "/fit-fixest"}
PANEL = {"formula": f"{tables.formula(10)} | worker + firm", "std_errors": "cluster", "cluster": "firm"}


def main() -> None:
    print("\n| Job | Fitline | plumber | Ratio | Target | Fitline's memory | plumber's |\n" + "|---" * 7 + "|")
    compare("Logistic, 20 predictors", tables.logistic(ROWS, 20), 2.5, formula=tables.formula(20), family="binomial")
    compare("Absorbed, well linked", tables.panel(ROWS, 100_000, 5_000, well_linked=True), 1.5, **PANEL)
    compare("Absorbed, poorly linked", tables.panel(ROWS, 100_000, 5_000, well_linked=False), 1.5, **PANEL)


def compare(title: str, columns: tables.Columns, target: float, **fields: str) -> None:
    """The two take turns, each in a new process that has fitted a small table once."""
    runs: dict[str, list[tuple[float, float]]] = {name: [] for name in PATHS}
    answers = {}
    with TemporaryDirectory() as folder:
        file = tables.write(columns, Path(folder, "large.csv"))
        small = tables.write({name: column[:50_000] for name, column in columns.items()}, Path(folder, "small.csv"))
        for name in list(PATHS) * REPEATS:
            with running(name) as service:
                service.upload(PATHS[name], small, **fields)
                took, answer = service.upload(PATHS[name], file, **fields)
                runs[name].append((took, service.peak_megabytes()))
            answers[name] = [[row["estimate"], row["std_error"]] for row in answer["coefficients"]]
    # fixest's default tolerances leave it about four digits.
    ours, theirs = np.array(answers["fitline"]), np.array(answers["plumber"])
    if (np.abs(ours - theirs) > 0.01 * ours[:, 1:]).any():
        raise SystemExit(f"Fitline and plumber disagree on: {title}.")
    seconds = [[took for took, _ in found] for found in runs.values()]
    times = (f"{median(each):.2f} s ({min(each):.2f} to {max(each):.2f})" for each in seconds)
    peaks = (f"{median(peak for _, peak in found):,.0f} MB" for found in runs.values())
    ratio = median(seconds[1]) / median(seconds[0])
    print(f"| {title} |", " | ".join([*times, f"{ratio:.1f}", str(target), *peaks]), "|", flush=True)


if __name__ == "__main__":
    main()

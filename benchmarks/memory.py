"""The time and memory of the largest jobs that the default limits allow: python -m benchmarks.memory"""

from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import tables
from benchmarks.services import running

SHAPES = [(1_000_000, 20), (14_999_000, 1), (29_999, 999)]
THEN = ["diagnostics", "diagnostics?format=csv", "report"]


def main() -> None:
    print("| Rows by predictors | `/fit` |", " | ".join(f"then `{path}`" for path in THEN), "|\n" + "|---" * 5 + "|")
    for rows, predictors in SHAPES:
        columns = {name: column.round(3) for name, column in tables.regression(rows, predictors).items()}
        with TemporaryDirectory() as folder, running("fitline") as service:
            seconds, model = service.upload("/fit", tables.write(columns, Path(folder, "table.csv")), formula="y ~ .")
            costs = [(seconds, service.peak_megabytes())]
            for path in THEN:
                costs.append((service.seconds(f"/fit/{model['id']}/{path}"), service.peak_megabytes()))
        cells = " | ".join(f"{seconds:.1f} s, {peak / 1000:.1f} GB" for seconds, peak in costs)
        print(f"| {rows:,} by {predictors} | {cells} |")


if __name__ == "__main__":
    main()

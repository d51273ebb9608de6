"""Mixed models, against lmerTest, glmer and glmmTMB in plumber. Each answer has its table of coefficients."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks import tables
from benchmarks.race import fail_if_behind, print_head, print_line, race, uploading


def main() -> None:
    print_head()
    slopes = f"{tables.formula(10)} + (x1 | a)"
    with TemporaryDirectory() as folder:
        file = Path(folder, "table.csv")
        for title, columns, fields, target in [
            ("180 rows, slopes for 18 levels", grouped(180, 1, 18, 2), {"formula": "y ~ x1 + (x1 | a)"}, 5),
            ("500,000 rows by 10, slopes for 10,000 levels", grouped(500_000, 10, 10_000, 2), {"formula": slopes}, 20),
            (
                "80,000 rows, 3,000 levels crossed with 1,100",
                grouped(80_000, 1, 3000, 1100),
                {"formula": "y ~ x1 + (1 | a) + (1 | b)"},
                5,
            ),
            (
                "logistic, 200,000 rows, 2,000 levels",
                grouped(200_000, 1, 2000, 2),
                {"formula": "event ~ x1 + (1 | a)", "family": "binomial"},
                3,
            ),
        ]:
            tables.write(columns, file)
            peers = ("lme4", "glmmTMB") if "family" in fields else ("lme4",)
            is_small = len(columns["y"]) < 1000
            results = race(uploading(file, *peers, **fields), warm=is_small)
            costs = results.warm if is_small else results.first
            # The table has one column for R, which takes the faster package.
            ours, *theirs = (costs[name] for name in ("Fitline", *peers))
            label = f"Mixed, {title}: {'warm' if is_small else 'first'}"
            print_line(label, {"Fitline": ours, "R": min(theirs, key=np.median)}, target, digits=3 if is_small else 2)
    fail_if_behind()


def grouped(rows: int, predictors: int, a_levels: int, b_levels: int) -> tables.Columns:
    """Each level of `a` has its own intercept and slope, and each level of `b` its own intercept."""
    random, columns = np.random.default_rng(1), tables.regression(rows, predictors)
    a, b = random.integers(a_levels, size=rows), random.integers(b_levels, size=rows)
    intercepts, slopes = random.normal(size=(2, a_levels))[:, a]
    y = (columns["y"] + intercepts + slopes * columns["x1"] / 2 + random.normal(size=b_levels)[b] / 2).round(6)
    return columns | {"y": y, "event": (y > 0).astype(float), "a": a.astype(float), "b": b.astype(float)}


if __name__ == "__main__":
    main()

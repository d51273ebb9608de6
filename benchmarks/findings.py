"""How often each check raises a concern, on clean data and with a fault planted: python -m benchmarks.findings"""

from collections import Counter
from typing import get_args

import numpy as np
from scipy.signal import lfilter

from app.diagnostics.diagnose import diagnose
from app.models.fit import fit
from app.schemas.diagnostics import Check
from app.schemas.fit import FitRequest
from app.settings import Limits
from app.tables.source import TableSource

SIZES = (30, 300, 30_000)
LIMITS = Limits()
# The fault, and the checks that may find it. Among many rows one outlier is not influential, but it is not normal.
PLANTED = {
    "curvature": {"linearity"},
    "fan": {"constant_variance"},
    "outlier": {"influence", "normality"},
    "autocorrelation": {"independence"},
}


def main() -> None:
    print("| Rows | Predictors |", " | ".join(get_args(Check)), "|\n" + "|---" * 8 + "|")
    for rows in SIZES:
        for predictors in (1, 3):
            counts = Counter(check for seed in range(1000) for check in concerns(seed, rows, predictors, None))
            print(
                f"| {rows:,} | {predictors} |",
                " | ".join(f"{counts[check] / 1000:.1%}" for check in get_args(Check)),
                "|",
            )
    print("\n| Rows |", " | ".join(PLANTED), "|\n" + "|---" * 5 + "|")
    for rows in SIZES:
        shares = (
            np.mean([bool(checks & concerns(seed, rows, 1, fault)) for seed in range(200)])
            for fault, checks in PLANTED.items()
        )
        print(f"| {rows:,} |", " | ".join(f"{share:.0%}" for share in shares), "|")


def concerns(seed: int, rows: int, predictors: int, fault: str | None) -> set[str]:
    random = np.random.default_rng([seed, rows, predictors])
    x, noise = random.normal(size=(predictors, rows)), random.normal(size=rows)
    if fault == "curvature":
        noise += x[0] ** 2
    elif fault == "fan":
        noise *= np.exp(0.7 * x[0])
    elif fault == "outlier":
        noise[rows // 2] = 10
    elif fault == "autocorrelation":
        noise = lfilter([1], [1, -0.7], noise)
    data = {"y": (1 + x.sum(axis=0) + noise).tolist(), **{f"x{at}": column.tolist() for at, column in enumerate(x)}}
    request = FitRequest(formula="y ~ .", data=data, store=False)
    findings = diagnose(fit(TableSource(request, LIMITS), request)).findings
    return {finding.check for finding in findings if finding.status == "concern"}


if __name__ == "__main__":
    main()

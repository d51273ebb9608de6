"""How often each check raises a concern, on clean data and with a fault planted: python -m benchmarks.findings"""

from collections import Counter

import numpy as np
from scipy.signal import lfilter
from scipy.special import expit

from app.diagnostics.diagnose import diagnose
from app.errors import Problem
from app.fitting.fit import fit
from app.schemas.fit import FitRequest
from app.settings import Limits
from app.tables.source import TableSource

SIZES = (30, 300, 30_000)
LIMITS = Limits()
LINEAR_CHECKS = ("linearity", "normality", "constant_variance", "independence", "influence", "collinearity")
GENERALISED_CHECKS = ("linearity", "calibration", "dispersion", "distribution", "independence", "influence")
RESPONSES = {
    "binary": "binomial",
    "grouped": "binomial",
    "poisson": "poisson",
    "negative_binomial": "negative_binomial",
    "gamma": "gamma",
}
# The fault, and the checks that may find it. Among many rows one outlier is not influential, but it is not normal.
PLANTED = {
    "curvature": {"linearity"},
    "fan": {"constant_variance"},
    "outlier": {"influence", "normality"},
    "autocorrelation": {"independence"},
}


def main() -> None:
    linear()
    generalised()


def linear() -> None:
    print("| Rows | Predictors |", " | ".join(LINEAR_CHECKS), "|\n" + "|---" * 8 + "|")
    for rows in SIZES:
        for predictors in (1, 3):
            counts = Counter(check for seed in range(1000) for check in concerns(seed, rows, predictors, None))
            print(
                f"| {rows:,} | {predictors} |",
                " | ".join(f"{counts[check] / 1000:.1%}" for check in LINEAR_CHECKS),
                "|",
            )
    print("\n| Rows |", " | ".join(PLANTED), "|\n" + "|---" * 5 + "|")
    for rows in SIZES:
        shares = (
            np.mean([bool(checks & concerns(seed, rows, 1, fault)) for seed in range(200)])
            for fault, checks in PLANTED.items()
        )
        print(f"| {rows:,} |", " | ".join(f"{share:.0%}" for share in shares), "|")


def generalised() -> None:
    print("\n| Response | Rows |", " | ".join(GENERALISED_CHECKS), "| curve found |\n" + "|---" * 9 + "|")
    for response in RESPONSES:
        for rows, count in ((60, 500), (600, 500), (30_000, 100)):
            clean = [found for seed in range(count) if (found := verdicts(seed, rows, response, curved=False))]
            curved = [found for seed in range(100) if (found := verdicts(seed, rows, response, curved=True))]
            shares = (
                f"{np.mean([found[check] for found in clean]):.1%}" if check in clean[0] else ""
                for check in GENERALISED_CHECKS
            )
            power = np.mean([found["linearity"] for found in curved])
            print(f"| {response} | {rows:,} |", " | ".join(shares), f"| {power:.0%} |", flush=True)


def verdicts(seed: int, rows: int, response: str, *, curved: bool) -> dict[str, bool]:
    """Whether each check raised a concern; empty if the fit was refused."""
    random = np.random.default_rng([seed, rows])
    x, z = random.normal(size=(2, rows))
    eta = 0.8 * x + 0.3 * z - 0.4 * curved * (x * x - 1)
    y = {
        "binary": random.binomial(1, expit(eta - 0.5)),
        "grouped": random.binomial(12, expit(eta - 0.5)),
        "poisson": random.poisson(np.exp(eta + 1)),
        "negative_binomial": random.poisson(random.gamma(2, np.exp(eta + 1) / 2)),
        "gamma": random.gamma(3, np.exp(eta) / 3),
    }[response]
    request = FitRequest(
        formula="cbind(y, 12 - y) ~ x + z" if response == "grouped" else "y ~ x + z",
        data={"y": y.tolist(), "x": x.tolist(), "z": z.tolist()},
        family=RESPONSES[response],
        link="log" if response == "gamma" else None,
        store=False,
    )
    try:
        findings = diagnose(fit(TableSource(request, LIMITS), request)).findings
    except Problem:
        return {}
    return {finding.check: finding.status == "concern" for finding in findings}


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

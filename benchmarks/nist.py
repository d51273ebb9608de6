"""Correct digits on NIST's linear least-squares sets: python -m benchmarks.nist FOLDER_OF_DAT_FILES"""

import re
import shutil
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import statsmodels.api as sm
from numpy.typing import NDArray

from benchmarks.services import Service, running

Floats = NDArray[np.float64]

R_SCRIPT = """
d <- as.matrix(read.table(file("stdin"))); m <- lm(d[, 1] ~ 0 + d[, -1])
cat(format(c(coef(m), sqrt(diag(vcov(m)))), digits = 17))
"""


def main(folder: Path) -> None:
    print("| Set | Fitline | statsmodels | R |\n|---|---|---|---|")
    with running("fitline") as service:
        for path in sorted(folder.glob("*.dat")):
            text = path.read_text()
            certified = np.array(re.findall(r"^\s*B\d+\s+(\S+)\s+(\S+)\s*$", text, re.MULTILINE), float).T
            y, *x = np.loadtxt(text.rpartition("Data:")[2].splitlines()[1:], unpack=True)
            intercept = bool(re.search(r"^\s*B0\s", text, re.MULTILINE))
            count = certified.shape[1] - intercept
            terms = [f"x{at}" for at in range(count)] if len(x) > 1 else [f"I(x0^{at + 1})" for at in range(count)]
            columns = x if len(x) > 1 else [x[0] ** (at + 1) for at in range(count)]
            design = np.column_stack([np.ones_like(y)] * intercept + columns)
            found = [
                fitline(service, y, x, f"y ~ {int(intercept)} + {' + '.join(terms)}"),
                statsmodels(y, design),
                r(y, design),
            ]
            print(f"| {path.stem} |", " | ".join(digits(values, certified) for values in found), "|")


def fitline(service: Service, y: Floats, x: list[Floats], formula: str) -> Floats:
    data = {"y": y.tolist(), **{f"x{at}": column.tolist() for at, column in enumerate(x)}}
    rows = service.post("/fit", {"formula": formula, "data": data})["coefficients"]
    return np.array([[row[key] for row in rows] for key in ("estimate", "std_error")], float)


def statsmodels(y: Floats, design: Floats) -> Floats:
    with warnings.catch_warnings(action="ignore"):
        model = sm.OLS(y, design).fit()
    return np.array([model.params, model.bse])


def r(y: Floats, design: Floats) -> Floats | None:
    if not shutil.which("Rscript"):
        return None
    table = "".join(" ".join(value.hex() for value in row) + "\n" for row in np.column_stack([y, design]).tolist())
    output = subprocess.run(["Rscript", "-e", R_SCRIPT], input=table, capture_output=True, text=True, check=True).stdout
    return np.array(output.replace("NA", "nan").split(), float).reshape(2, -1)


def digits(values: Floats | None, certified: Floats) -> str:
    """The fewest over all coefficients and standard errors. Where the certified value is 0, the error is absolute."""
    if values is None:
        return "not run"
    if np.isnan(values).any():
        return "drops a term"
    error = (np.abs(values - certified) / np.where(certified == 0, 1, np.abs(certified))).max()
    return f"{-np.log10(np.clip(error, 1e-15, 1)):z.1f}"


if __name__ == "__main__":
    main(Path(sys.argv[1]))

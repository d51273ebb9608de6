"""Correct digits on NIST's nonlinear sets: python -m benchmarks.nist_curves FOLDER_OF_DAT_FILES"""

import re
import sys
from pathlib import Path

import numpy as np

from benchmarks.nist import Floats, digits
from benchmarks.services import Service, running

FORMULAS = {
    "Bennett5": "y ~ b1*(b2 + x)^(-1/b3)",
    "BoxBOD Misra1a": "y ~ b1*(1-exp(-b2*x))",
    "Chwirut1 Chwirut2": "y ~ exp(-b1*x)/(b2 + b3*x)",
    "DanWood": "y ~ b1*x^b2",
    "ENSO": "y ~ b1 + b2*cos(2*pi*x/12) + b3*sin(2*pi*x/12) + b5*cos(2*pi*x/b4)"
    " + b6*sin(2*pi*x/b4) + b8*cos(2*pi*x/b7) + b9*sin(2*pi*x/b7)",
    "Eckerle4": "y ~ (b1/b2)*exp(-0.5*((x-b3)/b2)^2)",
    "Gauss1 Gauss2 Gauss3": "y ~ b1*exp(-b2*x) + b3*exp(-(x-b4)^2/b5^2) + b6*exp(-(x-b7)^2/b8^2)",
    "Hahn1 Thurber": "y ~ (b1 + b2*x + b3*x^2 + b4*x^3)/(1 + b5*x + b6*x^2 + b7*x^3)",
    "Kirby2": "y ~ (b1 + b2*x + b3*x^2)/(1 + b4*x + b5*x^2)",
    "Lanczos1 Lanczos2 Lanczos3": "y ~ b1*exp(-b2*x) + b3*exp(-b4*x) + b5*exp(-b6*x)",
    "MGH09": "y ~ b1*(x^2 + x*b2)/(x^2 + x*b3 + b4)",
    "MGH10": "y ~ b1*exp(b2/(x + b3))",
    "MGH17": "y ~ b1 + b2*exp(-x*b4) + b3*exp(-x*b5)",
    "Misra1b": "y ~ b1*(1-(1 + b2*x/2)^(-2))",
    "Misra1c": "y ~ b1*(1-(1 + 2*b2*x)^(-.5))",
    "Misra1d": "y ~ b1*b2*x*((1 + b2*x)^(-1))",
    "Nelson": "log(y) ~ b1-b2*x1*exp(-b3*x2)",
    "Rat42": "y ~ b1/(1 + exp(b2-b3*x))",
    "Rat43": "y ~ b1/((1 + exp(b2-b3*x))^(1/b4))",
    "Roszman1": "y ~ b1-b2*x-atan(b3/(x-b4))/pi",
}
# A parameter's line has its two starting values, its certified value, and that value's standard error.
_PARAMETER = re.compile(r"^\s*b\d+\s*=\s+(\S+)\s+(\S+)\s+(\S+)\s+(\S+)\s*$", re.MULTILINE)


def main(folder: Path) -> None:
    formulas = {name: formula for names, formula in FORMULAS.items() for name in names.split()}
    print("| Set | From the far start | From the near start | Standard errors, from the worse |\n|---|---|---|---|")
    with running("fitline") as service:
        for path in sorted(folder.glob("*.dat")):
            text = path.read_text()
            *starts, certified, errors = np.array(_PARAMETER.findall(text), float).T
            names, *lines = text.rpartition("Data:")[2].splitlines()
            data = dict(zip(names.split(), np.loadtxt(lines, unpack=True).tolist(), strict=True))
            found = np.array([fit(service, formulas[path.stem], data, start) for start in starts])
            cells = [*(digits(own, certified) for own in found[:, 0]), digits(found[:, 1], errors)]
            print(f"| {path.stem} |", " | ".join(cells), "|")


def fit(service: Service, formula: str, data: dict[str, list[float]], start: Floats) -> Floats:
    named = {f"b{at}": value for at, value in enumerate(start.tolist(), 1)}
    rows = service.post("/fit", {"formula": formula, "data": data, "method": "nonlinear", "start": named})
    return np.array([[row[key] for row in rows["coefficients"]] for key in ("estimate", "std_error")], float)


if __name__ == "__main__":
    main(Path(sys.argv[1]))

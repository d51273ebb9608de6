"""Timing one job on Fitline and on its peers, in turn, and printing the line that compares them."""

import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from benchmarks.services import Service, running, spread

RUNS = 3
# The service that each contender runs in.
SERVICES = {"Fitline": "fitline", "statsmodels": "statsmodels", "R": "plumber", "fixest": "plumber"}
FIT_PATHS = {"Fitline": "/fit", "statsmodels": "/fit-file", "R": "/fit-file", "fixest": "/fit-fixest"}
# R's packages for other kinds of model, with the service that has each loaded.
_PACKAGES = dict.fromkeys(("lme4", "glmmTMB"), "plumber-mixed")
_PACKAGES |= dict.fromkeys(("survival", "ordinal", "nnet", "quantreg", "ivreg", "glmnet", "nls"), "plumber-kinds")
# Long enough for the work that one request leaves behind, such as a checkpoint, to end before the next.
_PAUSE_SECONDS = 1.5
_RECORD = Path(__file__).parents[1] / "docs/performance.md"
_WELL_BEHIND = 0.6  # Ratios vary by about a third between runs.
_BEHIND: list[str] = []

Request = Callable[[Service], tuple[float, Any]]  # Gives the seconds, and the answer.
Costs = dict[str, list[float]]  # For each contender, one for each run.


@dataclass(frozen=True)
class Results:
    first: Costs  # On a new process.
    warm: Costs
    megabytes: Costs  # The peak after the first.


def race(requests: dict[str, Request], *, warm: bool = True) -> Results:
    """Each run has a new process. Raises unless every peer's answer agrees with Fitline's."""
    results, answers = Results(defaultdict(list), defaultdict(list), defaultdict(list)), {}
    for _ in range(RUNS):
        for name, request in requests.items():
            with running((SERVICES | _PACKAGES)[name]) as service:
                seconds, answers[name] = request(service)
                results.first[name].append(seconds)
                results.megabytes[name].append(service.peak_megabytes())
                if warm:
                    time.sleep(_PAUSE_SECONDS)
                    results.warm[name].append(request(service)[0])
            if not (agree_roughly if name in ("fixest", *_PACKAGES) else agree)(answers["Fitline"], answers[name]):
                raise SystemExit(f"Fitline and {name} disagree.")
    return results


def uploading(file: Path, *peers: str, **fields: str) -> dict[str, Request]:
    """A fit of the file, for Fitline and these peers."""
    return {
        name: lambda service, name=name: service.upload(FIT_PATHS.get(name, f"/fit-{name.lower()}"), file, **fields)
        for name in ("Fitline", *peers)
    }


def agree(ours: Any, theirs: Any) -> bool:
    """Whether every number that a peer gives is Fitline's too."""
    if ours is theirs:
        return True
    if isinstance(theirs, dict):
        return all(agree(ours[key], value) for key, value in theirs.items() if key not in ("id", "term"))
    if isinstance(theirs, list) and isinstance(theirs[0], dict):
        return all(agree(*pair) for pair in zip(ours, theirs, strict=True))
    return bool(np.allclose(ours, theirs, rtol=1e-6, atol=1e-13))


def agree_roughly(*answers: Any) -> bool:
    """Whether the estimates and standard errors agree to 1% of a standard error.

    At their default tolerances, R's packages may give as few as four correct digits. A penalised fit has no errors, so
    its estimates must agree to 0.001. Of many groups, those that R could fit are compared.
    """
    if "groups" in answers[0]:
        pairs = [[own["model"] for own in pair] for pair in zip(*(own["groups"] for own in answers), strict=True)]
        return all(ours and agree_roughly(ours, theirs) for ours, theirs in pairs if theirs)
    ours, theirs = (
        np.array([[row["estimate"], row.get("std_error") or 0.1] for row in own["coefficients"]]) for own in answers
    )
    return bool((np.abs(ours - theirs) <= 0.01 * ours[:, 1:]).all())


def print_head() -> None:
    print("\n| Job |", " | ".join(SERVICES), "| Ratio to the best peer | Target |\n" + "|---" * 7 + "|")


def recorded_ratio(label: str) -> float | None:
    """The median ratio that docs/performance.md gives for a job."""
    rows = [line.split("|") for line in _RECORD.read_text().splitlines() if line.startswith(f"| {label} |")]
    ratios = [cell for cell in rows[0] if "(" in cell] if rows else []
    return float(ratios[-1].split()[0]) if ratios else None


def note_if_behind(title: str, ratio: float, recorded: float | None) -> None:
    """Both ratios are of the peer's cost to Fitline's."""
    if recorded and ratio < _WELL_BEHIND * recorded:
        _BEHIND.append(f"{title}: {ratio:.2f}, where {recorded:.2f} is recorded")


def fail_if_behind() -> None:
    if _BEHIND:
        raise SystemExit("\n".join(["These jobs have fallen well behind their recorded ratios:", *_BEHIND]))


def print_line(title: str, costs: Costs, target: float | str = "", unit: str = "s", digits: int = 2) -> None:
    """The ratio is taken within each run."""
    cells = [spread(costs[name], digits) if name in costs else "" for name in SERVICES]
    best = min((name for name in costs if name != "Fitline"), key=lambda name: median(costs[name]), default=None)
    ratios = np.divide(costs[best], costs["Fitline"]).tolist() if best else []
    ratio = spread(ratios, 1) if best else ""
    if best:
        note_if_behind(title, median(ratios), recorded_ratio(f"{title}, {unit}"))
    print(f"| {title}, {unit} |", " | ".join([*cells, ratio, str(target)]), "|", flush=True)

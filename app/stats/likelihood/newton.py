"""Newton's method with step halving: the one loop, and the one test of convergence, for every likelihood."""

from dataclasses import dataclass
from itertools import count
from math import inf, isfinite, sqrt
from typing import Protocol

from app.arrays import Floats

_MOST_PASSES = 150  # Each step takes one, and so does each halving of a step.
_CREEPING = 1e-7


class NotConverged(Exception):
    """The likelihood has no maximum that the steps could reach."""


@dataclass(frozen=True)
class Step:
    change: Floats
    gain: float  # The Newton decrement: the step's square in standard errors, and what it takes off the deviance.
    unit: float  # The size of one observation's deviance, which every tolerance is a share of.
    rounding: float  # The gain that rounding alone could give.


class Deviance(Protocol):
    """Minus twice a log-likelihood, up to a constant."""

    @property
    def settled(self) -> float:
        """The gain, in units, under which the point counts as the minimum."""

    def move_to(self, point: Floats) -> float:
        """Evaluates the deviance there. It is infinite outside the parameters' range."""

    def step(self) -> Step:
        """Newton's step from the point last evaluated."""


@dataclass(frozen=True)
class Maximum:
    point: Floats
    last_step: Floats
    deviance: float
    iterations: int


def minimise(function: Deviance, start: Floats, *, may_creep: bool) -> Maximum:
    """The likelihood's maximum. Raises `NotConverged`.

    Near a maximum the steps shrink quadratically. Where they only creep, the rows may be separated, and rounding
    would soon take over. So if the steps `may_creep`, that ends the search, with a deviance that is the limit's.
    """
    point, deviance, gain, share = start, function.move_to(start), inf, 1.0
    passes = iter(range(_MOST_PASSES))
    for iteration in count(1) if isfinite(deviance) else ():
        step, last_gain = function.step(), gain
        gain, rounding = step.gain, step.rounding
        if gain <= (_CREEPING if may_creep and gain > last_gain / 10 else function.settled) * step.unit + rounding:
            return Maximum(point + step.change, step.change, max(deviance - gain, 0), iteration)
        most = deviance + 1e-10 * abs(deviance) + 1e-8 * step.unit + sqrt(rounding * abs(deviance)) + rounding
        share = min(1, 4 * share)  # After a step that had to be short, a whole one would be halved as often.
        for _ in passes:
            if (deviance := function.move_to(point + share * step.change)) < most:
                break
            share /= 2
        else:
            break
        point = point + share * step.change
    raise NotConverged

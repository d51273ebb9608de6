"""Firth's bias-reduced fit, as `brglm2` with `AS_mean`."""

from app.arrays import Floats
from app.models.estimators.estimator import Fit
from app.models.estimators.generalised import Generalised
from app.models.families import family_of
from app.models.observations import Observations
from app.stats.glm.firth import reduce_bias
from app.stats.glm.irls import Likelihood, Maximum


class Firth(Generalised):
    def fit(self, rows: Observations) -> Fit:
        return self.summarise(self.solve(rows, rows.blocks, family_of(rows.spec.family, rows.spec.link)))

    def maximise(self, likelihood: Likelihood, start: Floats) -> Maximum:
        return reduce_bias(likelihood, start)

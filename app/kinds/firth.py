"""Firth's bias-reduced fit, as `brglm2` with `AS_mean`."""

from dataclasses import replace

from app.arrays import Floats
from app.kinds.generalised.by_newton import ByNewton
from app.kinds.generalised.measures import GeneralisedDetails
from app.kinds.standard_errors import sandwich_warnings
from app.model.kind import Fit
from app.model.model import Model
from app.observations.accepts import Accepts
from app.observations.families import family_of, links_of
from app.observations.observations import Observations
from app.schemas.fit import Question
from app.stats.likelihood.firth import reduce_bias
from app.stats.likelihood.irls import Likelihood
from app.stats.likelihood.newton import Maximum


class Firth(ByNewton[GeneralisedDetails]):
    name, title, details_type = "firth", "Firth's bias-reduced regression", GeneralisedDetails
    accepts = Accepts(
        methods=("firth",),
        links=links_of("binomial", "poisson"),
        std_errors=("classical", "hc0", "hc1", "hc2", "hc3", "cluster", "newey_west"),
        options=("subset", "weights", "frequency", "event", "cluster", "time", "lags"),
        tables_in_parts=True,
    )
    questions = (
        *("predict", "evaluate", "simulate", "export", "sql"),
        *("test", "covariance", "means", "effects", "diagnostics", "report", "inverse"),
    )

    def reason(self, model: Model[GeneralisedDetails], question: Question) -> str:
        return (
            "A firth fit has no sums of squares or likelihood to test by. Test its coefficients with "
            "POST /fit/{id}/test, or fit without `method`."
        )

    def fit(self, rows: Observations) -> Fit[GeneralisedDetails]:
        found = self.summarise(self.solve(rows, rows.blocks, family_of(rows.spec.family, rows.spec.link)))
        return replace(found, warnings=found.warnings + sandwich_warnings(found.estimates, has_test=True))

    def maximise(self, likelihood: Likelihood, start: Floats) -> Maximum:
        return reduce_bias(likelihood, start)

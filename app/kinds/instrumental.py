"""Two-stage least squares, as `AER::ivreg`."""

from app.arrays import Floats
from app.kinds.instruments.kind import Instrumented, InstrumentedDetails
from app.kinds.instruments.stages import Stages
from app.kinds.linear.intervals import confidence_intervals
from app.model.kind import Fit
from app.model.model import Model
from app.model.predictor import NewRows
from app.observations.accepts import Accepts
from app.observations.observations import Observations
from app.schemas.base import Notice


class Instrumental(Instrumented[InstrumentedDetails]):
    name, title, details_type = "instrumental", "Two-stage least squares", InstrumentedDetails
    accepts = Accepts(
        methods=("least_squares",),
        links={"gaussian": ("identity",)},
        std_errors=("classical", "hc0", "hc1", "cluster", "newey_west", "design"),
        options=("subset", "weights", "frequency", "sampling_weights", "strata", "cluster", "time", "lags"),
        instruments=True,
    )
    questions = (
        *("predict", "evaluate", "export", "sql"),
        *("test", "covariance", "means", "effects", "diagnostics", "report"),
    )
    pictures = ("fit", "coefficients", "first-stage")

    def fit(self, rows: Observations) -> Fit[InstrumentedDetails]:
        return self.fit_stages(Stages.of(rows))

    def intervals(
        self,
        model: Model[InstrumentedDetails],
        rows: NewRows,
        eta: Floats,
        std_errors: Floats,
        critical: Floats | float,
    ) -> tuple[dict[str, Floats], list[Notice]]:
        """The fit is what setting the terms would give, and no forecast of a row that merely has them."""
        return confidence_intervals(rows, eta, std_errors, critical)

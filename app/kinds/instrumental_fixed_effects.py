"""Two-stage least squares with fixed effects. It gives what `AER::ivreg` does with a column for each level."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from app.kinds.absorbed.effects import AbsorbedEffects
from app.kinds.absorbed.kind import OPTIONS, STD_ERRORS, WithFixedEffects
from app.kinds.absorbed.within import effects_of
from app.kinds.instruments.kind import Instrumented, InstrumentedDetails
from app.kinds.instruments.stages import Stages
from app.model.kind import Fit
from app.model.model import Model
from app.observations.accepts import Accepts
from app.observations.observations import Observations
from app.schemas.fit import Question


@dataclass(frozen=True)
class InstrumentedFixedEffectsDetails(InstrumentedDetails):
    absorbed: AbsorbedEffects


_Details = InstrumentedFixedEffectsDetails


class InstrumentalFixedEffects(WithFixedEffects[_Details], Instrumented[_Details]):
    name, title, details_type = "instrumental_fixed_effects", "Two-stage least squares with fixed effects", _Details
    accepts = Accepts(
        ("least_squares",), {"gaussian": ("identity",)}, STD_ERRORS, OPTIONS, fixed_effects=True, instruments=True
    )
    questions = ("predict", "evaluate", "export", "sql", "test", "covariance", "effects", "diagnostics", "report")
    pictures = ("coefficients", "first-stage")

    def reason(self, model: Model[_Details], question: Question) -> str:
        is_about_effects = question in ("means", "inverse")
        return super().reason(model, question) if is_about_effects else Instrumented.reason(self, model, question)

    def summary_fields(self, model: Model[_Details]) -> dict[str, Any]:
        return super().summary_fields(model) | self.absorbed_field(model)

    def fit(self, rows: Observations) -> Fit[_Details]:
        found = self.fit_stages(stages := Stages.of(rows))
        assert stages.within is not None
        own = replace(
            stages.within,
            qr=replace(stages.qr, basis=found.estimates.basis),
            effects=[effect[[*stages.positions, -1]] for effect in stages.within.effects],
            slopes=np.nan_to_num(found.estimates.coefficients),
        )
        details = _Details(**vars(found.details), absorbed=effects_of(rows, own))
        return Fit(found.estimates, found.measures, details, found.warnings)

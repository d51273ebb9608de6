"""A curve in the place of a model's terms."""

from dataclasses import dataclass

import numpy as np

from app.formula.curve_values import CurveOnRows
from app.formula.curves import with_values
from app.formula.equation import write_expression
from app.formula.syntax import Node
from app.formula.terms import Curve
from app.model.predictor import Contribution, NewRows, SqlPart, Terms
from app.model.sql_sums import SqlSums
from app.settings import Limits


@dataclass(frozen=True, kw_only=True)
class CurveTerms(Terms):
    curve: Curve

    why_not_estimable = "the curve has no finite value there."

    def predict(self, rows: NewRows) -> Contribution:
        on_rows, parameters = CurveOnRows(self.curve, rows.scope), self.estimates.coefficients
        values, covariance = on_rows.values(parameters), self.estimates.covariance
        errors = covariance.std_errors(
            on_rows.jacobian(parameters).T @ self.estimates.basis.whitening
        )  # The delta method.
        return Contribution(values, errors, np.isfinite(values), covariance.df)

    def sql(self, sums: SqlSums) -> SqlPart:
        known = [sums.has_level(text, own.levels) for text, own in self.design.factors.items() if own.levels]
        return SqlPart([sums.writer.value(self._with_estimates(17)).number], known)

    def text(self, digits: int, limits: Limits) -> list[str]:
        return [write_expression(self.design, self._with_estimates(digits).bare())]

    def _with_estimates(self, digits: int) -> Node:
        return with_values(self.curve, self.estimates.coefficients.tolist(), digits)

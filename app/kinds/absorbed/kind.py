"""What the kinds with fixed effects share."""

from typing import Any, ClassVar, Protocol, TypeVar

from app.arrays import Floats
from app.formula.design import Design
from app.formula.evaluate import Scope
from app.formula.syntax import Node
from app.formula.terms import as_columns
from app.kinds.absorbed.checks import within_the_effects
from app.kinds.absorbed.effects import AbsorbedEffects
from app.kinds.absorbed.rows import without_idle_rows
from app.model.added_variables import added_variables
from app.model.charts import Chart
from app.model.estimates import Estimates
from app.model.fitted import Fitted
from app.model.kind import Kind, only_the_fit
from app.model.model import Model
from app.model.predictor import NewRows, Predictor, Terms
from app.schemas.base import Notice
from app.schemas.fit import Question, StdErrors
from app.schemas.summary import Absorbed
from app.spelling import snippet
from app.tables.column import Column, Frame


class HasFixedEffects(Protocol):
    @property
    def absorbed(self) -> AbsorbedEffects: ...


D = TypeVar("D", bound=HasFixedEffects)
STD_ERRORS: tuple[StdErrors, ...] = ("classical", "hc0", "hc1", "cluster", "newey_west")  # HC2 and HC3 need leverages.
OPTIONS = ("subset", "weights", "frequency", "cluster", "time", "lags")


class WithFixedEffects(Kind[D]):
    drops_levels_of_zeros: ClassVar[bool] = False

    def informative_rows(
        self, scope: Scope, response: Node, groupings: list[Node]
    ) -> tuple[Frame, list[Column], list[Notice]]:
        return without_idle_rows(scope, groupings, response if self.drops_levels_of_zeros else None)

    def reason(self, model: Model[D], question: Question) -> str:
        columns = as_columns(model.design.nodes[text] for text in model.design.groupings)
        return (
            "That needs the uncertainty of each effect, which is not estimated for absorbed ones. "
            f"Give each level a column instead, with {snippet(columns)}."
        )

    def chart_within(self, fitted: Fitted) -> Chart:
        within = within_the_effects(fitted)
        return added_variables(fitted, within.blocks, within.qr.basis)

    def is_consistent(self, model: Model[D]) -> bool:
        return super().is_consistent(model) and model.details.absorbed.suits(model.design)

    def absorbed_field(self, model: Model[D]) -> dict[str, Any]:
        effects = model.details.absorbed.effects
        return {"absorbed": [Absorbed(term=effect.term, levels=len(effect.levels)) for effect in effects]}

    def predictor(self, design: Design, estimates: Estimates, details: D) -> Predictor:
        return Predictor(Terms(design, estimates, judges_rows=False), (details.absorbed,))

    def intervals(
        self, model: Model[D], rows: NewRows, eta: Floats, std_errors: Floats, critical: Floats | float
    ) -> tuple[dict[str, Floats], list[Notice]]:

        message = "The uncertainty of absorbed effects is not estimated, so these predictions have no intervals."
        return only_the_fit(model.family.link.inverse(eta)), [Notice(code="undefined_statistic", message=message)]

"""Conditional logistic regression for matched sets, by the exact likelihood, as `survival::clogit`."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import inf
from typing import Any

import numpy as np

from app.arrays import Floats, Ints
from app.engine.supervision import checkpoint
from app.errors import Problem, Rewrite
from app.formula.design import Design
from app.formula.evaluate import Scope
from app.formula.selection import group_labels
from app.formula.syntax import Node
from app.kinds.likelihood.checks import enough_information
from app.kinds.likelihood.design import WhiteDesign
from app.kinds.likelihood.estimates import Objective
from app.kinds.likelihood.kind import ByLikelihood, LikelihoodDetails
from app.kinds.likelihood.ratios import ReferenceRows, RelativeTerms, ratio_intervals, reference_row
from app.model.estimates import Estimates
from app.model.fitted import Fitted
from app.model.kind import Fit
from app.model.model import Model
from app.model.predictor import NewRows, Predictor
from app.model.scored import OwnScores, ScoredRows
from app.model.verdicts import OwnChecks
from app.notices import about_rows
from app.numerals import show
from app.observations.accepts import Accepts
from app.observations.families import family_of
from app.observations.observations import Observations
from app.observations.spec import Spec
from app.schemas.base import Notice
from app.schemas.fit import Question
from app.schemas.summary import Absorbed, Summary
from app.settings import Limits
from app.stats.likelihood.concave import Derivatives
from app.stats.likelihood.family import Family
from app.stats.likelihood.matched import MatchedSets
from app.stats.survival.concordance import concordant_pairs
from app.stats.survival.risk_sets import RiskSets
from app.tables.column import Column, Frame


@dataclass(frozen=True)
class ConditionalDetails(LikelihoodDetails):
    concordance: float
    sets: int
    references: ReferenceRows


class Conditional(ByLikelihood[ConditionalDetails]):
    name, title, details_type = "conditional", "Conditional logistic regression", ConditionalDetails
    accepts = Accepts(
        methods=("maximum_likelihood",),
        links={"binomial": ("logit",)},
        options=("subset", "frequency", "event"),
        fixed_effects=True,
        has_own_constant=True,
        has_matched_sets=True,
    )
    questions = (
        *("predict", "evaluate", "export", "sql"),
        *("test", "covariance", "anova", "compare", "diagnostics", "report"),
    )

    def reason(self, model: Model[ConditionalDetails], question: Question) -> str:
        return "The sets' own risks are not estimated, so it has no chances to average or draw from. Read each `ratio`."

    def informative_rows(
        self, scope: Scope, response: Node, groupings: list[Node]
    ) -> tuple[Frame, list[Column], list[Notice]]:
        if len(groupings) > 1:
            written, crossed = (mark.join(node.text for node in groupings) for mark in (" + ", ":"))
            detail = f"Each row is in one matched set. For the combinations of several columns, write {crossed}."
            raise Problem("not_supported", detail, suggestions=[Rewrite("Match on the combinations", written, crossed)])
        frame, sets = scope.frame, group_labels(groupings[0], scope)
        if (y := replace(scope, learnt={}).variable(response).values).ndim > 1:
            detail = "Matched sets need a row for each case and each control. Send their counts as `frequency`."
            raise Problem("not_supported", detail)
        codes = sets.values.astype(np.intp)
        differs = np.bincount(codes, y != y[np.unique(codes, return_index=True)[1]][codes]) > 0
        if not differs.any():
            raise Problem("too_few_rows", f"No set of {groupings[0].text} has both a case and a control.")
        kept = differs[codes]
        message = f"{np.count_nonzero(~differs):,} sets were left out, as a set with only one outcome says nothing."
        warnings = about_rows("singletons_dropped", frame.rows[~kept], message)
        return frame.take(kept), [sets.take(kept).without_unused_levels()], warnings

    def objective(self, rows: Observations, columns: list[int] | None = None) -> Objective:
        design, piece = WhiteDesign.within_groups(rows, columns), rows.whole
        sets = _sets(rows.limits, piece.group_codes, piece.response.y, design.z.shape[1])

        def derivatives(point: Floats) -> Derivatives:
            return sets.derivatives(design.z, design.z @ point + piece.offset)

        return Objective(derivatives, np.zeros(design.z.shape[1]), design.coordinates, design.basis.kept, design)

    def fit(self, rows: Observations) -> Fit[ConditionalDetails]:
        piece = rows.whole
        if rows.spec.event is None:
            raise Problem("invalid_response", "Each row of a matched set is a case or a control, and not a share.")
        limit = self.maximum(rows, objective := self.objective(rows))
        found, eta = self.fit_at(rows, objective, limit), objective.design.z @ limit.point + piece.offset
        concordant, pairs = _concordant_pairs(piece.group_codes, piece.response.y, eta)
        details = ConditionalDetails(
            **vars(found.details),
            concordance=concordant / pairs,
            sets=len(piece.groups[0].levels),
            references=reference_row(rows, found.estimates),
        )
        df = max(found.measures.df_residual - details.sets, 0)
        measures = replace(found.measures, df_residual=df, events=int(piece.response.y.sum()))
        return Fit(found.estimates, measures, details, found.warnings)

    def is_consistent(self, model: Model[ConditionalDetails]) -> bool:
        references = model.details.references
        return super().is_consistent(model) and references.suits(model.design) and not references.levels

    def summary_fields(self, model: Model[ConditionalDetails]) -> dict[str, Any]:
        sets = Absorbed(term=model.design.groupings[0], levels=model.details.sets)
        return super().summary_fields(model) | {"concordance": model.details.concordance, "absorbed": [sets]}

    def text_lines(self, summary: Summary) -> Iterator[str]:
        yield f"Cases: {summary.events:,}, concordance within sets {show(summary.concordance, 3)}"
        yield from super().text_lines(summary)

    def left_side(self, spec: Spec, design: Design) -> str:
        return "log(odds ratio)"

    def reading(self, model: Model[ConditionalDetails]) -> str:
        return f"{super().reading(model)} It compares rows that have the same {model.design.groupings[0]}."

    def estimand(self, model: Model[ConditionalDetails]) -> str:
        return "conditional logit"

    def family(self, model: Model[ConditionalDetails]) -> Family:
        """A prediction is exp() of the linear predictor."""
        return family_of("poisson", "log")

    def predictor(self, design: Design, estimates: Estimates, details: ConditionalDetails) -> Predictor:
        # A term that is the same throughout each set cannot change how the rows of a set compare.
        judges_rows = bool(estimates.infinite or estimates.basis.spreads[estimates.aliased].any())
        return Predictor(RelativeTerms(design, estimates, judges_rows, references=details.references))

    def intervals(
        self, model: Model[ConditionalDetails], rows: NewRows, eta: Floats, std_errors: Floats, critical: Floats | float
    ) -> tuple[dict[str, Floats], list[Notice]]:
        return ratio_intervals(eta, std_errors, critical), []

    def own_scores(self, model: Model[ConditionalDetails], scored: ScoredRows) -> OwnScores:
        """The log loss is for each set that has both outcomes."""
        sets = _sets(scored.limits, scored.groups, scored.y, 0)
        log_likelihood = sets.at(np.empty((len(scored.y), 0)), scored.eta)[0]
        losses = -log_likelihood, float(sum(len(batch.counts) for batch in sets.batches))
        return {"concordance": _concordant_pairs(scored.groups, scored.y, scored.eta), "log_loss": losses}

    def own_checks(self, fitted: Fitted) -> OwnChecks:
        codes = fitted.rows.whole.group_codes
        cases = np.bincount(codes, fitted.observed)
        count = np.minimum(cases, np.bincount(codes) - cases).sum()
        return OwnChecks([enough_information(fitted.model, count, "cases with a control of their own")])

    def row_measures(self, fitted: Fitted) -> dict[str, Floats]:
        """The fitted value is the row's chance of being among its set's cases."""
        piece, y, parameters = fitted.rows.whole, fitted.observed, fitted.model.details.reached
        eta = fitted.rows.blocks.stack(lambda block: block.x @ parameters + block.offset)
        chances = _sets(fitted.limits, piece.group_codes, y, 0).at(np.empty((len(y), 0)), eta)[1]
        return {"observed": y, "fitted": chances, "residual": y - chances}


def _sets(limits: Limits, codes: Ints, y: Floats, width: int) -> MatchedSets:
    sets, advice = MatchedSets.of(codes, y, width), "With sets so large, give each a column instead: + factor(set)."
    limits.check("max_cells", sets.steps * max(width, 1), "steps in the exact likelihood", advice)
    checkpoint(cells=10 * sets.steps * max(width, 1))
    return sets


def _concordant_pairs(codes: Ints, y: Floats, eta: Floats) -> tuple[float, float]:
    """A matched set is a stratum in which all the cases fail at once."""
    return concordant_pairs(RiskSets.of(np.tile([-inf, 1.0], (len(y), 1)), y, codes), eta, np.ones(len(y)))

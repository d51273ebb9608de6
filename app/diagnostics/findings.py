"""Each assumption's verdict in plain words."""

from collections import defaultdict

import numpy as np

from app.diagnostics import remedies
from app.diagnostics.evidence import Evidence, inflation, is_binary
from app.diagnostics.family_findings import family_findings
from app.diagnostics.mixed import effects_finding
from app.engine.stream import Whole
from app.errors import name_rows, quote
from app.formula.references import columns_of
from app.model.fitted import Fitted
from app.model.verdicts import (
    CURVATURE_THAT_MATTERS,
    SHAPE_THAT_MATTERS,
    SIGNIFICANT,
    cite,
    concern,
    matters,
    missed_curve,
    not_available,
    ok,
)
from app.numerals import show
from app.schemas.diagnostics import Finding
from app.stats.tests.residual_tests import ResidualTest
from app.stats.tests.tails import t_critical

# The smallest departures that matter, each on its test's own scale of size.

_VARIANCE = 0.2
_AUTOCORRELATION = 0.1
_WILD = 6
_INFLATION = 10


def findings(fitted: Fitted, notable: Fitted, evidence: Evidence) -> list[Finding]:
    """The findings of the shared checks that the model's kind declares."""
    checks, found = set(fitted.model.kind.residual_checks), []
    if checks & {"reset", "link_test", "random_effects"}:
        found.append(_linearity(fitted, evidence.reset))
    if "normal_residuals" in checks:
        found += [_normality(fitted, evidence), _constant_variance(notable, evidence.breusch_pagan)]
    if "quantile_residuals" in checks:
        found += family_findings(fitted, evidence)
    others = {
        "random_effects": lambda: effects_finding(fitted),
        "independence": lambda: _independence(fitted, evidence.durbin_watson),
        "influence": lambda: _influence(notable),
        "collinearity": lambda: _collinearity(fitted),
    }
    return found + [check() for name, check in others.items() if name in checks]  # type: ignore[no-untyped-call]


def _linearity(fitted: Fitted, test: ResidualTest | None) -> Finding:
    if test is None:
        return not_available("linearity", fitted, "The fitted values are too few to show a curve.")
    name = "link test" if "link_test" in fitted.model.kind.residual_checks else "RESET"
    # Single trials are mostly noise, so a curve that matters explains less of them.
    if not matters(test, CURVATURE_THAT_MATTERS / (5 if is_binary(fitted) else 1)):
        return ok("linearity", "a curve that the model misses", name, test)
    return concern("linearity", missed_curve(name, test), remedies.for_curvature(fitted))


def _normality(fitted: Fitted, evidence: Evidence) -> Finding:
    name, test = (
        ("Shapiro-Wilk", evidence.shapiro_wilk) if evidence.shapiro_wilk else ("Jarque-Bera", evidence.jarque_bera)
    )
    if test is None or evidence.jarque_bera is None:
        return not_available("normality", fitted, "The residuals are all alike.")
    outlier = evidence.outlier
    wild = outlier is not None and abs(outlier.statistic) > _WILD and outlier.p_value < SIGNIFICANT
    if test.p_value >= SIGNIFICANT or not (evidence.jarque_bera.size > SHAPE_THAT_MATTERS or wild):
        return ok("normality", "non-normal residuals", name, test)
    skewness, kurtosis = evidence.shape
    if outlier and wild:
        shape = f"hold at least one outlier, in row {outlier.row}"
    elif abs(skewness) > abs(kurtosis) / 2 or abs(skewness) > 1:
        shape = f"are skewed to the {'right' if skewness > 0 else 'left'}"
    else:
        shape = f"have {'heavier' if kurtosis > 0 else 'lighter'} tails than a normal distribution"
    message = (
        f"The residuals {shape} ({cite(name, test)}). Prediction intervals depend on normality; "
        "tests of the coefficients do so less as the rows grow in number."
    )
    return concern("normality", message, remedies.for_shape(fitted, skewness))


def _constant_variance(fitted: Fitted, test: ResidualTest | None) -> Finding:
    if test is None:
        return not_available("constant_variance", fitted, "There is no predictor for the spread to change with.")
    if not matters(test, _VARIANCE):
        return ok("constant_variance", "a spread that changes with the predictors", "Breusch-Pagan", test)
    classical = fitted.model.spec.std_errors == "classical"
    message = f"The residuals' spread changes with the predictors ({cite('Breusch-Pagan', test)}). " + (
        "Standard errors and intervals may be too narrow or too wide."
        if classical
        else "The standard errors allow for this, but prediction intervals do not."
    )
    return concern("constant_variance", message, remedies.for_spread(fitted))


def _independence(fitted: Fitted, test: ResidualTest | None) -> Finding:
    if test is None:
        return not_available("independence", fitted, _why_no_order(fitted))
    time = fitted.model.spec.time
    order = (
        f"The rows were taken in order of {quote(time)}." if time else "This presumes that the rows are in time order."
    )
    if not matters(test, _AUTOCORRELATION):
        return ok("independence", "a link between neighbouring residuals", "Durbin-Watson", test, order)
    sorted_table = "" if time else " In a sorted table it points to a missing term instead."
    message = (
        f"Neighbouring residuals are related, with a correlation of about {test.size:.2f} "
        f"({cite('Durbin-Watson', test)}). {order}{sorted_table}"
    )
    return concern("independence", message, remedies.for_dependence(fitted))


def _why_no_order(fitted: Fitted) -> str:
    time = fitted.model.spec.time
    if fitted.model.design.random:
        return "The random terms allow for rows being alike within a group. A link between neighbours is not checked."
    if not isinstance(fitted.rows.pieces, Whole):
        return "The rows do not lie in time order, each at a time of its own."
    if not fitted.rows.whole.repeats_a_time:
        return "The rows are too few."
    if time is None:
        return "Rows that are repeated by a `frequency` have no order in time."
    return f"Several rows share a value of {quote(time)}, so they are no single series. For a panel, send `cluster`."


def _influence(fitted: Fitted) -> Finding:
    if not fitted.has_residuals:
        return not_available("influence", fitted, "")
    rows, influence = fitted.frame.rows, fitted.influence
    cooks = np.nan_to_num(influence.cooks_distance)
    # Among 30 clean rows one often passes 0.5 by its place alone, so up to 1 its residual must be unusual too.
    usual = np.abs(influence.studentized) < t_critical(0.99, fitted.model.measures.df_residual - 1)
    heavy = np.flatnonzero((cooks > 1) | ((cooks > 0.5) & ~usual))
    heavy = heavy[np.argsort(-cooks[heavy])]
    aside = rows[fitted.set_aside]
    told = f" The robust fit gives under half weight to {name_rows(aside)}." if len(aside) else ""
    if len(alone := rows[fitted.leverage == 1]):
        message = f"The fit must pass through {name_rows(alone)} (leverage 1), so a coefficient rests on one row.{told}"
        return concern("influence", message, remedies.for_lone_rows(fitted))
    if len(heavy):
        message = f"Much depends on {name_rows(rows[heavy])} (Cook's distance up to {show(cooks.max(), 3)}).{told}"
        return concern("influence", message, remedies.for_influence(fitted, int(heavy[0])))
    message = f"No evidence that one row steers the fit (the largest Cook's distance is {show(cooks.max(), 2)}).{told}"
    return Finding(check="influence", status="ok", message=message)


def _collinearity(fitted: Fitted) -> Finding:
    model, design = fitted.model, fitted.model.design
    # Terms in the same columns, such as x and I(x^2), overlap by design and are judged as one.
    groups: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for term, span in zip(design.terms, design.spans, strict=True):
        if len(term.factors) == 1:
            groups[tuple(sorted(columns_of([design.nodes[term.label]], model.columns)))] += span
    if aliased := [model.parameter_names[at] for at in model.estimates.aliased]:
        message = f"Earlier terms determine {quote(*aliased)} exactly, so these have no estimate."
        return concern("collinearity", message, remedies.for_overlap(fitted, model.estimates.aliased[:1]))
    if len(groups) < 2:
        message = "There are fewer than two predictors, so none can overlap."
        return Finding(check="collinearity", status="not_available", message=message)
    factors = [gvif ** (1 / df) if df else 1.0 for gvif, df in inflation(fitted, list(groups.values()))]
    worst = len(factors) - 1 - int(np.argmax(np.round(factors[::-1], 6)))
    if factors[worst] <= _INFLATION:
        message = f"No evidence that the predictors overlap much (the largest inflation is {show(factors[worst], 3)})."
        return Finding(check="collinearity", status="ok", message=message)
    names, columns = list(groups.items())[worst]
    message = (
        f"The other predictors nearly determine {quote(*names)}, which inflates its coefficient's variance "
        f"{show(factors[worst], 3)} times. Their separate effects are hard to tell apart; predictions are not harmed."
    )
    return concern("collinearity", message, remedies.for_overlap(fitted, columns))

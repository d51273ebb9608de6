"""Whether a generalised model's response scatters as its family says."""

from math import isnan

from app.diagnostics.evidence import Evidence, is_binary
from app.kinds.generalised.overdispersion import explain_overdispersion, is_overdispersed
from app.model.fitted import Fitted
from app.model.verdicts import (
    MISCALIBRATION_THAT_MATTERS,
    SHAPE_THAT_MATTERS,
    SIGNIFICANT,
    Remedy,
    cite,
    concern,
    matters,
    not_available,
    ok,
)
from app.numerals import show
from app.observations.advice import refit, with_family
from app.schemas.diagnostics import Finding
from app.spelling import option
from app.stats.tests.residual_tests import ResidualTest


def family_findings(fitted: Fitted, evidence: Evidence) -> list[Finding]:
    if (
        fitted.model.design.random or fitted.model.design.groupings
    ):  # The groups' effects were fitted to these rows, which flatters the other checks.
        return [] if is_binary(fitted) or fitted.model.family.is_quasi else [_dispersion(fitted, evidence.dispersion)]
    if is_binary(fitted):
        return [_calibration(fitted, evidence)]
    has_fixed_variance = fitted.model.spec.family in ("poisson", "binomial")
    dispersion = [_dispersion(fitted, evidence.dispersion)] if has_fixed_variance else []
    return [*dispersion, _distribution(fitted, evidence)]


def _calibration(fitted: Fitted, evidence: Evidence) -> Finding:
    test = evidence.hosmer_lemeshow
    ranking = f"An event has a higher fitted chance than a non-event {evidence.auc:.0%} of the time (the AUC)."
    ranking = "" if isnan(evidence.auc) else ranking
    if test is None:
        finding = not_available("calibration", fitted, "The fitted chances are too few to check.")
        return finding.model_copy(update={"message": f"{finding.message} {ranking}".rstrip()})
    if not matters(test, MISCALIBRATION_THAT_MATTERS):
        return ok("calibration", "chances that miss how often the event happens", "Hosmer-Lemeshow", test, ranking)
    message = f"The fitted chances miss how often the event happens ({cite('Hosmer-Lemeshow', test)}). {ranking}"
    link = "logit" if fitted.model.spec.link == "cloglog" else "cloglog"
    words = (
        f"Add the curve or the interaction that the model lacks, or send {option('link', link)} and compare the AIC."
    )
    return concern("calibration", message, Remedy(words, [refit(fitted.model.spec, f"Use the {link} link", link=link)]))


def _dispersion(fitted: Fitted, test: ResidualTest | None) -> Finding:
    if test is None:
        return not_available("dispersion", fitted, "The rows are too few.")
    if is_overdispersed(test):
        message, words, ways = explain_overdispersion(fitted.rows, test)
        return concern("dispersion", message, Remedy(words, ways))
    message = (
        f"The response varies {show(test.size, 3)} times as much as the family allows, which is too little evidence "
        f"of overdispersion to matter ({cite('Pearson', test)})."
    )
    return Finding(check="dispersion", status="ok", message=message)


def _distribution(fitted: Fitted, evidence: Evidence) -> Finding:
    family, shape = fitted.model.spec.family, evidence.jarque_bera
    name, test = ("Shapiro-Wilk", evidence.shapiro_wilk) if evidence.shapiro_wilk else ("Jarque-Bera", shape)
    if test is None or shape is None:
        return not_available("distribution", fitted, "The family states a mean and a variance, but no distribution.")
    if test.p_value >= SIGNIFICANT or shape.size <= SHAPE_THAT_MATTERS:
        return ok("distribution", f"a response that is not {family.replace('_', ' ')}", name, test)
    message = (
        f"The response does not scatter as the {family} family says: its quantile residuals are not normal "
        f"({cite(name, test)}). The means may still be right, but tests and simulations depend on the family."
    )
    if (spec := fitted.model.spec).std_errors != "classical":
        words = "The standard errors allow for this. List the furthest rows with `sort=abs_residual`."
        return concern("distribution", message, Remedy(words))
    words = f"Send {option('std_errors', 'hc1')}, which needs only the mean to be right."
    remedy = Remedy(words, [refit(spec, "Use HC1 errors", std_errors="hc1")])
    if family == "poisson":
        remedy += Remedy(f"Or send {option('family', 'negative_binomial')}.", [with_family(spec, "negative_binomial")])
    return concern("distribution", message, remedy)

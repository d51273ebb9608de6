"""A model's report: one HTML file with no scripts and no outside requests."""

import re
from base64 import b64encode
from dataclasses import dataclass
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from app.diagnostics.diagnose import diagnose
from app.errors import Problem
from app.kinds.generalised.text import state_wald
from app.model.equation import write_mean
from app.model.fitted import Fitted
from app.model.support import require_picture
from app.numerals import show, state_p
from app.plots.canvas import render
from app.plots.model import Drawing, drawing_of
from app.reporting.summary import summarise
from app.reporting.text import coefficient_table
from app.schemas.fit import Picture
from app.schemas.queries import ModelPlotQuery
from app.version import __version__

# Splitting at it gives words, a fence, the code inside it, words again, and so on.
_CODE = re.compile(r"(`+) ?(.+?) ?(?<!`)\1(?!`)")
_TEMPLATES = Environment(
    loader=PackageLoader("app.plots", "."),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {
    "show": show,
    "state_p": state_p,
    "state_wald": state_wald,
    "code_spans": lambda text: _CODE.split(text),
}
_CHECKS = {
    "linearity": ("Linearity", "residuals"),
    "normality": ("Normal errors", "qq"),
    "constant_variance": ("Constant variance", "scale-location"),
    "dispersion": ("Dispersion", "scale-location"),
    "distribution": ("The family's distribution", "qq"),
    "calibration": ("Calibration", "calibration"),
    "random_effects": ("Normal random effects", "random-effects"),
    "independence": ("Independent errors", "order"),
    "influence": ("Influence of single rows", "leverage"),
    "collinearity": ("Overlap between predictors", None),
    "proportional_odds": ("Proportional odds", None),
    "proportional_hazards": ("Proportional hazards", "proportional-hazards"),
    "information": ("Enough rows", None),
    "instrument_strength": ("Strong instruments", "first-stage"),
    "instrument_agreement": ("Instruments that agree", None),
    "endogeneity": ("The need for instruments", None),
    "penalty": ("The penalty", "cross-validation"),
}


@dataclass(frozen=True)
class _Picture:
    uri: str = ""
    excuse: str = ""


def write_report(fitted: Fitted) -> str:
    @cache
    def drawing(kind: Picture) -> Drawing:
        require_picture(fitted.model, kind)
        return drawing_of(fitted, kind, ModelPlotQuery())

    def picture(kind: Picture, width: int | None) -> _Picture:
        try:
            return _Picture(uri="data:image/svg+xml;base64," + b64encode(render(drawing(kind), "svg", width)).decode())
        except Problem as problem:
            return _Picture(excuse=problem.detail)

    summary, diagnostics = summarise(fitted.model), diagnose(fitted)
    return _TEMPLATES.get_template("report.html").render(
        summary=summary,
        diagnostics=diagnostics,
        response=fitted.model.design.response,
        kind=fitted.model.kind,
        mean=write_mean(fitted.model.spec, fitted.model.design),
        title=fitted.model.titled(summary.name or summary.formula),
        measures=list(fitted.model.kind.text_lines(summary)),
        has_leverages=fitted.has_leverages,
        intercept=fitted.model.design.intercept,
        coefficients=coefficient_table(summary),
        warnings={warning.message: warning for warning in [*summary.warnings, *diagnostics.warnings]}.values(),
        checks=_CHECKS,
        picture=picture,
        has_residuals=fitted.has_residuals,
        version=__version__,
    )

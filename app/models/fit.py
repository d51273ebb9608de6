"""Fitting a model to the rows selected: design, estimates, and what to say about them."""

import re
import secrets
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from math import isnan

import numpy as np

from app.arrays import Floats
from app.errors import Problem, invalid_field, quote
from app.formula.design import Design, learn_design
from app.formula.evaluate import Scope
from app.formula.selection import Selection, select
from app.models.absorbed_rows import without_idle_rows
from app.models.equation import write_equation
from app.models.estimates import Estimates
from app.models.estimators import estimator_for
from app.models.estimators.estimator import Fit
from app.models.families import FAMILIES
from app.models.fitted import Fitted, Sample
from app.models.model import Identity, Model, Origin, Spec
from app.models.observations import Observations
from app.models.plan import Plan, make_plan
from app.models.units import own_units
from app.models.variables import describe_variables
from app.schemas.base import Notice
from app.schemas.fit import FitRequest, Variable
from app.stats.sandwich import default_lags
from app.tables.column import Frame
from app.tables.source import TableSource


def fit(source: TableSource, request: FitRequest) -> Fitted:
    """The model that the request asks for, with its rows."""
    plan = make_plan(source, request)
    return fit_selection(plan, select(plan.table, plan.uses, request.subset))


def fit_selection(plan: Plan, selection: Selection) -> Fitted:
    """The plan's model on these rows alone. Its terms learn from them anew."""
    request, table, names = plan.request, plan.table, plan.columns
    selection = plan.weighted_rows(selection)
    used = plan.usable_rows(selection)
    frame, groups, idle = without_idle_rows(plan, selection.frame.take(used))
    frame = _kept(frame, names, plan)
    scope = Scope(frame, {}, table.limits)
    design, values = learn_design(plan.terms, scope)
    variables = describe_variables(design, frame, groups)
    spec = _settle(plan, frame, variables)
    rows = Observations(spec, design, frame, values, table.limits, groups)
    found = estimator_for(spec, design).fit(rows)
    spec = spec if spec.is_linear else replace(spec, event=rows.response.event)
    found, doubts = _without_undefined_test(found)
    model = Model(
        _new_identity(request),
        spec,
        design,
        {name: column.type for name, column in frame.columns.items()},
        variables,
        found.estimates,
        found.measures,
        write_equation(spec, design, found, table.limits),
        Origin(
            table.source, selection.total_rows, int(np.count_nonzero(~used)), tuple(selection.with_gaps(names, used))
        ),
        table.warnings
        + selection.dropped(names, used)
        + idle
        + _about_design(plan, design, found)
        + found.warnings
        + doubts,
    )
    return Fitted(with_smearing(model, found.residuals), Sample(frame, found.residuals), table.limits)


def lacks_smearing(model: Model) -> bool:
    """True of a log or root response until it has been given one, as a model stored in format 1 has not."""
    return model.measures.smearing is None and model.spec.is_linear and own_units(model.design).function is not None


def with_smearing(model: Model, residuals: Floats) -> Model:
    if not lacks_smearing(model):
        return model
    return replace(model, measures=replace(model.measures, smearing=own_units(model.design).smearing(residuals)))


def _kept(frame: Frame, names: list[str], plan: Plan) -> Frame:
    """The model's own columns, without the labels of rows that it does not use."""
    columns = {name: frame.columns[name] for name in names}
    for name, column in columns.items():
        if column.kind == "category":
            columns[name] = column = column.without_unused_levels()
            longest = max(map(len, column.levels), default=0)
            plan.table.limits.check(
                "max_name_length", longest, f"characters in a level of {quote(name)}", "Shorten it."
            )
    return Frame(frame.rows, columns)


def _settle(plan: Plan, frame: Frame, variables: list[Variable]) -> Spec:
    """The request, with the defaults that depend on the rows."""
    request, lags = plan.request, plan.request.lags
    if request.std_errors == "newey_west":
        lags = default_lags(len(frame)) if lags is None else lags
        if lags >= len(frame) and request.lags is not None:
            raise invalid_field("lags", f"it must be less than the number of rows used, {len(frame)}.")
    dates = [variable.name for variable in variables if frame.columns[variable.name].kind == "date"]
    if request.time is not None:
        _check_time(request.time, frame)
    link, method = request.link or FAMILIES[request.family].links[0], request.method
    if method in ("least_squares", "maximum_likelihood"):
        method = "least_squares" if (request.family, link) == ("gaussian", "identity") else "maximum_likelihood"
    return Spec(
        formula=plan.formula,
        method=method,
        family=request.family,
        link=link,
        event=request.event,
        frequency=request.frequency,
        std_errors=request.std_errors,
        conf_level=request.conf_level,
        subset=request.subset,
        weights=request.weights,
        cluster=request.cluster,
        time=request.time or (dates[0] if len(dates) == 1 else None),
        lags=lags,
    )


def _check_time(name: str, frame: Frame) -> None:
    """Periods such as 2024-01 and 2024Q1 sort in time order, if they are all written alike."""
    levels = frame.columns[name].levels
    if len({re.sub("[0-9]", "0", level) for level in levels}) > 1 or not all(
        re.match("[12][0-9]{3}", x) for x in levels
    ):
        detail = f"{quote(name)} holds text ({quote(*levels[:3])}), which has no time order. Send dates or numbers."
        raise Problem("non_numeric_column", detail, column=name)


def _new_identity(request: FitRequest) -> Identity:
    now = datetime.now(UTC)
    expiry = now + timedelta(seconds=request.ttl_seconds) if request.ttl_seconds else None
    return Identity(f"m_{secrets.token_hex(16)}" if request.store else None, request.name, now, expiry)


def _about_design(plan: Plan, design: Design, found: Fit) -> list[Notice]:
    warnings = []
    if plan.terms.repeats_response:
        message = f"The response {quote(design.response)} was left out of the terms."
        warnings.append(Notice(code="response_as_predictor", message=message))
    if found.estimates.aliased:
        warnings.append(_aliased(design, found.estimates))
    if not design.intercept and not design.absorbed and found.measures.iterations is None:
        message = "Without an intercept, R² and F measure variation from zero. Do not compare them with other models'."
        warnings.append(Notice(code="no_intercept", message=message))
    return warnings


def _aliased(design: Design, estimates: Estimates) -> Notice:
    basis, names, causes = estimates.basis, [design.names[at] for at in estimates.aliased], []
    for at, name in zip(np.searchsorted(basis.aliased, estimates.aliased[:5]).tolist(), names, strict=False):
        others = [design.names[column] for column in basis.determined_by(at) if column or not design.intercept]
        alone = "follows from the absorbed effects" if design.absorbed else "does not vary"
        causes.append(f"{quote(name)} follows from {quote(*others)}" if others else f"{quote(name)} {alone}")
    message = (
        f"Earlier terms determine {quote(*names)} on the rows used, so these have no estimate: {'; '.join(causes)}. "
        "Look for a constant or derived column, or an empty combination of categories."
    )
    return Notice(code="aliased_terms", message=message, term=names[0])


def _without_undefined_test(found: Fit) -> tuple[Fit, list[Notice]]:
    """The fit, and a warning if its sandwich leaves standard errors or its joint test undefined."""
    estimates, test = found.estimates, found.measures.f_test
    no_test = test is not None and isnan(test.statistic)
    if estimates.covariance.root is None:
        return found, []
    if not no_test and not np.isnan(estimates.std_errors[~np.isnan(estimates.coefficients)]).any():
        return found, []
    message = (
        "The sandwich leaves some standard errors or the F test undefined: a row has leverage 1, or the clusters are "
        "too few for the terms. Merge rare categories, or use other `std_errors`."
    )
    measures = replace(found.measures, f_test=None if no_test else test)
    return replace(found, measures=measures), [Notice(code="undefined_statistic", message=message)]

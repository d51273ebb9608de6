"""From a fit's request to the spec that its model keeps."""

from app.errors import invalid_field
from app.fitting.plan import Plan
from app.fitting.row_meaning import check_time
from app.observations.families import FAMILIES
from app.observations.spec import Spec
from app.schemas.fit import FOLD_FIELDS
from app.schemas.summary import Variable
from app.stats.sandwich import default_lags
from app.tables.column import Frame


def settle_spec(plan: Plan, frame: Frame, variables: list[Variable]) -> Spec:
    """The request, with the defaults that depend on the rows."""
    request, lags = plan.request, plan.request.lags
    if request.std_errors == "newey_west":
        lags = default_lags(len(frame)) if lags is None else lags
        if lags >= len(frame) and request.lags is not None:
            raise invalid_field("lags", f"it must be less than the number of rows used, {len(frame)}.")
    dates = [variable.name for variable in variables if frame.columns[variable.name].kind == "date"]
    if request.time is not None:
        check_time(request.time, frame)
    return Spec(
        accepts=plan.kind.accepts,
        formula=plan.formula,
        method=plan.kind.accepts.method_for(request.method) or request.method,
        family=request.family,
        link=request.link or FAMILIES[request.family].links[0],
        event=request.event,
        frequency=request.frequency,
        sampling_weights=request.sampling_weights,
        strata=request.strata,
        std_errors=request.implied_std_errors,
        conf_level=request.conf_level,
        subset=request.subset,
        weights=request.weights,
        cluster=request.cluster,
        time=request.time or (dates[0] if len(dates) == 1 else None),
        lags=lags,
        tau=request.tau or (0.5 if request.method == "quantile" else None),
        alpha=request.alpha,
        lambda_=request.lambda_,
        **{name: getattr(request, name) for name in FOLD_FIELDS if name in plan.kind.accepts.options},
    )

from fastapi import Response

from app.api.call import ONCE_OR_AS_JOB, Call
from app.api.responses import created, located
from app.api.route import new_router
from app.api.routes.jobs import AS_JOB, accept
from app.operations import fitting
from app.schemas.fit import FitRequest, GroupsRequest
from app.schemas.summary import GroupFits, Summary

router = new_router("Regression")


@router.post(
    "/fit",
    operation_id="fit",
    summary="Fit a model",
    response_model=Summary,
    response_description="Fitted with `store: false`.",
    responses=located(201, Summary, "Fitted and stored.") | AS_JOB,
    openapi_extra=ONCE_OR_AS_JOB,
)
async def fit(call: Call, body: FitRequest) -> Response:
    """Fits the model that the formula, `family` and `method` choose. A 201 means that it is stored under its `id`."""
    if call.wants_job:
        return await accept(call, "fit", body)
    if call.is_small and fitting.is_instant(body, call.key):
        return call.answer_now(fitting.fit_model, body, call.key)
    if not body.store:
        return await call.answer(fitting.fit_model, body, call.key)
    return created(call, "/fit", await call.run(fitting.fit_model, body, call.key))


@router.post(
    "/fit/groups",
    operation_id="fitGroups",
    summary="Fit a model for each group",
    response_model=GroupFits,
    responses=AS_JOB,
    openapi_extra=ONCE_OR_AS_JOB,
)
async def fit_groups(call: Call, body: GroupsRequest) -> Response:
    """Each group succeeds or fails on its own. To test whether slopes differ, fit `y ~ x * group` instead."""
    if call.wants_job:
        return await accept(call, "fit_groups", body)
    return await call.answer(fitting.fit_groups, body, call.key)

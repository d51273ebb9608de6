from typing import Annotated

from fastapi import Header, Response

from app.api.call import Call
from app.api.route import new_router
from app.operations import fitting
from app.schemas.fit import FitRequest, GroupFits, GroupsRequest, Summary

router = new_router("Regression")

Key = Annotated[
    str | None,
    Header(alias="Idempotency-Key", description="A retry with the same key gets the first answer, and stores no more."),
]
_LOCATION = {"Location": {"description": "Where the model is.", "schema": {"type": "string"}}}


@router.post(
    "/fit",
    operation_id="fit",
    summary="Fit a model",
    response_model=Summary,
    response_description="Fitted with `store: false`.",
    responses={201: {"model": Summary, "description": "Fitted and stored.", "headers": _LOCATION}},
)
async def fit(call: Call, body: FitRequest, key: Key = None) -> Response:
    """As R's `lm`, or `glm` with a `family`. A 201 means that the model is safely stored under its `id`."""
    if call.is_small and fitting.is_instant(body, key):
        return call.answer_now(fitting.fit_model, body, key)
    if not body.store:
        return await call.answer(fitting.fit_model, body, key)
    answer = await call.run(fitting.fit_model, body, key)
    location = f"{call.scope['root_path']}/fit/{answer.model_id}"
    return Response(answer.json, 201, {"Location": location}, "application/json")


@router.post("/fit/groups", operation_id="fitGroups", summary="Fit a model for each group", response_model=GroupFits)
async def fit_groups(call: Call, body: GroupsRequest, key: Key = None) -> Response:
    """A group that cannot be fitted spoils no other. To test whether slopes differ, fit `y ~ x * group` instead."""
    return await call.answer(fitting.fit_groups, body, key)

from collections.abc import Callable
from typing import Any

import jiter
from fastapi import Response
from pydantic import BaseModel

from app.analysis.fit import fit, fit_groups
from app.analysis.model import Fitted
from app.api.call import Call
from app.api.responses import json_response, to_json
from app.api.route import instant, new_router
from app.schemas.fit import FitRequest, GroupFits, GroupsRequest, Summary

router = new_router("Regression")

_IDEMPOTENT: dict[str, Any] = {
    "parameters": [
        {
            "name": "Idempotency-Key",
            "in": "header",
            "schema": {"type": "string", "maxLength": 255},
            "description": "A retry with the same key gets the first answer, and stores nothing more.",
        }
    ]
}
_LOCATION = {"Location": {"description": "Where the model is.", "schema": {"type": "string"}}}


@router.post(
    "/fit",
    operation_id="fit",
    summary="Fit a linear model",
    status_code=201,
    response_model=Summary,
    responses={200: {"model": Summary, "description": "Fitted with `store: false`."}, 201: {"headers": _LOCATION}},
    openapi_extra=_IDEMPOTENT,
)
@instant
def fit_one(call: Call, body: FitRequest) -> Response:
    """As R's `lm`. A 201 means that the model is safely stored; use its `id` with the other endpoints."""
    if body.store or body.method != "least_squares":
        call.leave_loop()

    def work() -> tuple[BaseModel, list[Fitted]]:
        fitted = fit(call.table(body), body)
        return fitted.model.summary, [fitted]

    answer = _once(call, body, work)
    if not body.store:
        return json_response(answer)
    root = call.request.scope.get("root_path", "")
    return json_response(answer, 201, {"Location": f"{root}/fit/{jiter.from_json(answer)['id']}"})


@router.post(
    "/fit/groups",
    operation_id="fitGroups",
    summary="Fit a model for each group",
    response_model=GroupFits,
    openapi_extra=_IDEMPOTENT,
)
def fit_each(call: Call, body: GroupsRequest) -> Response:
    """A group that cannot be fitted spoils no other. To test whether slopes differ, fit `y ~ x * group` instead."""
    return json_response(_once(call, body, lambda: fit_groups(call.table(body), body)))


def _once(call: Call, body: FitRequest, work: Callable[[], tuple[BaseModel, list[Fitted]]]) -> bytes:
    """The answer of `work`, stored with its models, unless an earlier request with the same key has one."""
    attempt = call.attempt(body)
    if attempt and (earlier := call.store.models.earlier_answer(call.owner, attempt)):
        return earlier
    result, fits = work()
    answer = to_json(result)
    return call.store.models.save(call.owner, fits, attempt, answer) if body.store and fits else answer

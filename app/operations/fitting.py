"""Fitting and storing models, once for each idempotency key."""

import re
from collections.abc import Callable

from pydantic import BaseModel

from app.fitting import groups
from app.fitting.fit import fit
from app.model.fitted import Fitted
from app.operations.context import Context
from app.operations.once import Once
from app.operations.results import Answer
from app.reporting.summary import summarise
from app.schemas.fit import FitRequest, GroupsRequest

_SUM_OF_NAMES = re.compile(r"[\w. ]{1,50}~[\w. +]{1,200}")


def fit_model(context: Context, request: FitRequest, key: str | None) -> Answer:
    def work() -> tuple[BaseModel, list[Fitted]]:
        fitted = fit(context.source(request), request)
        return summarise(fitted.model), [fitted]

    return _once(context, request, key, work)


def fit_groups(context: Context, request: GroupsRequest, key: str | None) -> Answer:
    return _once(context, request, key, lambda: groups.fit_groups(context.source(request), request))


def is_instant(request: FitRequest, key: str | None) -> bool:
    """Whether a small request is sure to take milliseconds: a plain sum of columns, with nothing to store."""
    plain = request.model_fields_set <= {"formula", "data", "store", "name", "conf_level", "weights"}
    return plain and not request.store and not key and _SUM_OF_NAMES.fullmatch(request.formula or "") is not None


def _once(
    context: Context, request: FitRequest, key: str | None, work: Callable[[], tuple[BaseModel, list[Fitted]]]
) -> Answer:
    """The answer of `work`, stored with its models, unless an earlier request with the same key has one."""
    once = Once(context, request, key)

    def fit_and_store() -> bytes:
        result, fits = work()
        answer = Answer.of(result, context.limits).json
        if not (request.store and fits):
            return answer
        receipt = once.receipt(answer)
        if context.upload:  # It has been read, and the store can use its room.
            context.upload.file.close()
        return context.store.models.save(receipt, fits, context.lease)

    return once.answer(fit_and_store)

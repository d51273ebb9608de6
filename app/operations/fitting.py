"""Fitting and storing models, once for each idempotency key."""

import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass

import jiter
from pydantic import BaseModel

from app.errors import invalid_field
from app.models import groups
from app.models.fit import fit
from app.models.fitted import Fitted
from app.models.summary import summarise
from app.operations.context import Context
from app.schemas.fit import FitRequest, GroupsRequest
from app.store.models import Attempt
from app.tables.formats.text import blocks

_SUM_OF_NAMES = re.compile(r"[\w. ]{1,50}~[\w. +]{1,200}")


@dataclass(frozen=True)
class Answer:
    """A result in JSON, as it was first given."""

    json: bytes

    @property
    def model_id(self) -> str:
        return str(jiter.from_json(self.json[:200], partial_mode=True)["id"])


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
    attempt = _attempt(context, request, key) if key else None
    if attempt and (earlier := context.store.models.earlier_answer(context.owner, attempt)):
        return Answer(earlier)
    result, fits = work()
    json = result.__pydantic_serializer__.to_json(result)
    context.limits.check("max_answer_bytes", len(json), "bytes in the answer", "Use fewer terms.")
    return Answer(context.store.models.save(context.owner, fits, attempt, json) if request.store and fits else json)


def _attempt(context: Context, request: FitRequest, key: str) -> Attempt:
    """The fingerprint is of what was asked, not of the bytes: a retried form has a new boundary."""
    if len(key) > 255 or not key.isprintable():
        raise invalid_field("Idempotency-Key", "use up to 255 printable characters.")
    digest = hashlib.sha256(f"{type(request).__name__}{request.model_dump_json(exclude_defaults=True)}".encode())
    if context.upload:
        digest.update(context.upload.options.model_dump_json(exclude_defaults=True).encode())
        for block in blocks(context.upload.file):
            digest.update(block)
    return Attempt(key, digest.hexdigest())

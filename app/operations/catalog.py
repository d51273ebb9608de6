"""Listing, naming and deleting models."""

from collections.abc import Collection
from contextlib import suppress
from typing import get_args

from app.errors import Problem, quote
from app.kinds import KINDS
from app.model.equation import write_mean
from app.model.kind import Kind
from app.model.model import Model
from app.operations.context import Context
from app.schemas.base import Notice
from app.schemas.catalog import AliasList, AliasRequest, AliasResult, ModelList
from app.schemas.fit import Question
from app.schemas.kinds import KindDescription, KindList
from app.schemas.queries import ListQuery


def list_kinds() -> KindList:
    return KindList(kinds=list(map(_description, KINDS.values())))


def _description(kind: Kind) -> KindDescription:
    declared = vars(kind.accepts) | {"families": kind.accepts.links}
    supports = [question for question in get_args(Question) if question in kind.questions]
    return KindDescription(kind=kind.name, title=kind.title, supports=supports, **declared)


def list_models(context: Context, query: ListQuery) -> ModelList:
    return context.store.models.page(context.owner, query)


def delete_model(context: Context, reference: str) -> None:
    context.store.models.expire(context.owner, reference)
    context.store.erase_deleted()


def set_alias(context: Context, alias: str, request: AliasRequest, expected: Collection[str] | None) -> AliasResult:
    """`expected` are the ids, one of which the alias must now stand for."""
    before = None
    with suppress(Problem):
        before = context.model(alias)
    after = context.model(request.model_id)
    found = context.store.aliases.put(context.owner, alias, str(after.identity.id), expected)
    return AliasResult(**vars(found), warnings=_signature_changes(before, after) if before else [])


def list_aliases(context: Context) -> AliasList:
    return AliasList(aliases=context.store.aliases.all(context.owner))


def get_alias(context: Context, alias: str) -> AliasResult:
    return AliasResult(**vars(context.store.aliases.get(context.owner, alias)))


def delete_alias(context: Context, alias: str, expected: Collection[str] | None) -> None:
    context.store.aliases.delete(context.owner, alias, expected)


def _signature_changes(before: Model, after: Model) -> list[Notice]:
    """A warning if the alias's callers must send other columns, or will get another kind of answer."""
    old, new = ({f"{variable.name} ({variable.type})" for variable in model.variables} for model in (before, after))
    was, now = (
        model.design.response if model.spec.event is None else write_mean(model.spec, model.design)
        for model in (before, after)
    )
    changes = [f"predicts {quote(now)} instead of {quote(was)}"] if was != now else []
    changes += [f"needs {quote(*sorted(new - old))}"] if new - old else []
    changes += [f"no longer uses {quote(*sorted(old - new))}"] if old - new else []
    message = f"The alias was moved, and its model now {', and '.join(changes)}. Check the programs that call it."
    return [Notice(code="signature_changed", message=message)] if changes else []

"""Listing, naming and deleting models."""

from app.operations.context import Context
from app.schemas.catalog import AliasList, AliasRequest, AliasResult, ModelList
from app.schemas.queries import ListQuery


def list_models(context: Context, query: ListQuery) -> ModelList:
    return context.store.models.page(context.owner, query.name, query.limit, query.cursor)


def delete_model(context: Context, reference: str) -> None:
    context.store.models.delete(context.owner, reference)


def set_alias(context: Context, alias: str, request: AliasRequest) -> AliasResult:
    return context.store.aliases.put(context.owner, alias, request.model_id)


def list_aliases(context: Context) -> AliasList:
    return context.store.aliases.all(context.owner)


def get_alias(context: Context, alias: str) -> AliasResult:
    return context.store.aliases.get(context.owner, alias)


def delete_alias(context: Context, alias: str) -> None:
    context.store.aliases.delete(context.owner, alias)

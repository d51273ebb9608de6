from typing import Annotated

from fastapi import Path, Query

from app.api.call import Call, ModelId
from app.api.queries import ListQuery
from app.api.route import new_router, quick
from app.schemas.catalog import AliasList, AliasRequest, AliasResult, ModelList

router = new_router("Models")

AliasName = Annotated[str, Path(description="Up to 64 letters, digits, dots, hyphens and underscores.")]


@router.get("/fit", operation_id="listModels", summary="List models")
@quick
def list_models(call: Call, query: Annotated[ListQuery, Query()]) -> ModelList:
    """Your own models, newest first."""
    return call.store.models.page(call.owner, query.name, query.limit, query.cursor)


@router.delete("/fit/{id}", operation_id="deleteModel", summary="Delete a model", status_code=204)
def delete_model(call: Call, id: ModelId) -> None:
    """Erases the model and its rows. A model with an alias is refused."""
    call.store.models.delete(call.owner, id)


@router.put("/aliases/{alias}", operation_id="setAlias", summary="Point an alias at a model")
@quick
def set_alias(call: Call, alias: AliasName, body: AliasRequest) -> AliasResult:
    """An alias is accepted wherever an id is, and moves in one step. Its model does not expire."""
    return call.store.aliases.put(call.owner, alias, body.model_id)


@router.get("/aliases", operation_id="listAliases", summary="List aliases")
@quick
def list_aliases(call: Call) -> AliasList:
    """Your own aliases."""
    return call.store.aliases.all(call.owner)


@router.get("/aliases/{alias}", operation_id="getAlias", summary="Look up an alias")
@quick
def get_alias(call: Call, alias: AliasName) -> AliasResult:
    """The id of the model that it stands for."""
    return call.store.aliases.get(call.owner, alias)


@router.delete("/aliases/{alias}", operation_id="deleteAlias", summary="Delete an alias", status_code=204)
@quick
def delete_alias(call: Call, alias: AliasName) -> None:
    """The model stays, unless its time to live has passed."""
    call.store.aliases.delete(call.owner, alias)

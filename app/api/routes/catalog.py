from typing import Annotated

from fastapi import Path, Query

from app.api.call import Call, ModelId
from app.api.route import new_router
from app.operations import catalog
from app.schemas.catalog import AliasList, AliasRequest, AliasResult, ModelList
from app.schemas.queries import ListQuery

router = new_router("Models")

AliasName = Annotated[str, Path(description="Up to 64 letters, digits, dots, hyphens and underscores.")]


@router.get("/fit", operation_id="listModels", summary="List models")
async def list_models(call: Call, query: Annotated[ListQuery, Query()]) -> ModelList:
    """Your own models, newest first."""
    return await call.run(catalog.list_models, query)


@router.delete("/fit/{id}", operation_id="deleteModel", summary="Delete a model", status_code=204)
async def delete_model(call: Call, id: ModelId) -> None:
    """Erases the model and its rows. A model with an alias is refused."""
    await call.run(catalog.delete_model, id)


@router.put("/aliases/{alias}", operation_id="setAlias", summary="Point an alias at a model")
async def set_alias(call: Call, alias: AliasName, body: AliasRequest) -> AliasResult:
    """An alias is accepted wherever an id is, and moves in one step. Its model does not expire."""
    return await call.run(catalog.set_alias, alias, body)


@router.get("/aliases", operation_id="listAliases", summary="List aliases")
async def list_aliases(call: Call) -> AliasList:
    """Your own aliases."""
    return await call.run(catalog.list_aliases)


@router.get("/aliases/{alias}", operation_id="getAlias", summary="Look up an alias")
async def get_alias(call: Call, alias: AliasName) -> AliasResult:
    """The id of the model that it stands for."""
    return await call.run(catalog.get_alias, alias)


@router.delete("/aliases/{alias}", operation_id="deleteAlias", summary="Delete an alias", status_code=204)
async def delete_alias(call: Call, alias: AliasName) -> None:
    """The model stays, unless its time to live has passed."""
    await call.run(catalog.delete_alias, alias)

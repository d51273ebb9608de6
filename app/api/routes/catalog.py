from typing import Annotated, Any

from fastapi import Header, Path, Query, Response

from app.api.call import ONCE, Call, ModelId
from app.api.responses import also, created, located
from app.api.route import new_router
from app.operations import catalog, exports
from app.schemas.catalog import AliasList, AliasRequest, AliasResult, ModelList
from app.schemas.export import Export
from app.schemas.kinds import KindList
from app.schemas.queries import ExportQuery, ImportQuery, ListQuery
from app.schemas.summary import Summary

router = new_router("Models")

AliasName = Annotated[str, Path(description="Up to 64 letters, digits, dots, hyphens and underscores.")]
IfMatch = Annotated[
    str | None, Header(alias="If-Match", description="Change the alias only if this is still its ETag.")
]
_TAGGED: dict[int | str, dict[str, Any]] = {
    200: {"headers": {"ETag": {"description": "For If-Match.", "schema": {"type": "string"}}}}
}


@router.get("/kinds", operation_id="listKinds", summary="List the kinds of model")
async def list_kinds(call: Call) -> KindList:
    """Each kind with the options that it accepts and the questions that it can answer. Anything else is refused."""
    return catalog.list_kinds()


@router.get("/fit", operation_id="listModels", summary="List models")
async def list_models(call: Call, query: Annotated[ListQuery, Query()]) -> ModelList:
    """Lists your own models, newest first."""
    return await call.run(catalog.list_models, query)


@router.delete("/fit/{id}", operation_id="deleteModel", summary="Delete a model", status_code=204)
async def delete_model(call: Call, id: ModelId) -> None:
    """Erases the model and its rows. A model with an alias is refused."""
    await call.run(catalog.delete_model, id)


@router.get(
    "/fit/{id}/export",
    operation_id="exportModel",
    summary="Export a model",
    response_model=Export,
    responses=also("text/plain"),
)
async def export_model(call: Call, id: ModelId, query: Annotated[ExportQuery, Query()]) -> Response:
    """Gives the model without its rows: as a document for another Fitline, or as SQL for a database."""
    return await call.answer(exports.export_model, id, query)


@router.post(
    "/fit/import",
    operation_id="importModel",
    summary="Import a model",
    status_code=201,
    responses=located(201, Summary, "Stored, under a new id."),
    openapi_extra=ONCE,
)
async def import_model(call: Call, body: Export, query: Annotated[ImportQuery, Query()]) -> Response:
    """Stores an exported model, which then predicts as it did before, to the last bit."""
    return created(call, "/fit", await call.run(exports.import_model, body, query, call.key))


@router.put("/aliases/{alias}", operation_id="setAlias", summary="Point an alias at a model", responses=_TAGGED)
async def set_alias(
    call: Call, alias: AliasName, body: AliasRequest, response: Response, if_match: IfMatch = None
) -> AliasResult:
    """An alias is accepted wherever an id is, and moves in one step. Its model does not expire."""
    return _tagged(response, await call.run(catalog.set_alias, alias, body, _expected_ids(if_match)))


@router.get("/aliases", operation_id="listAliases", summary="List aliases")
async def list_aliases(call: Call) -> AliasList:
    """Lists your own aliases."""
    return await call.run(catalog.list_aliases)


@router.get("/aliases/{alias}", operation_id="getAlias", summary="Look up an alias", responses=_TAGGED)
async def get_alias(call: Call, alias: AliasName, response: Response) -> AliasResult:
    """The id of the model that it stands for."""
    return _tagged(response, await call.run(catalog.get_alias, alias))


@router.delete("/aliases/{alias}", operation_id="deleteAlias", summary="Delete an alias", status_code=204)
async def delete_alias(call: Call, alias: AliasName, if_match: IfMatch = None) -> None:
    """Removes the alias. Its model stays, unless that model's time to live has passed."""
    await call.run(catalog.delete_alias, alias, _expected_ids(if_match))


def _expected_ids(if_match: str | None) -> list[str] | None:
    return None if if_match is None else [tag.strip().strip('"') for tag in if_match.split(",")]


def _tagged(response: Response, alias: AliasResult) -> AliasResult:
    response.headers["ETag"] = f'"{alias.model_id}"'
    return alias

from typing import Annotated

from fastapi import Path, Query, Response

from app.api.call import ONCE_OR_AS_JOB, Call
from app.api.responses import also, created, located
from app.api.route import new_router
from app.api.routes.jobs import AS_JOB, accept
from app.operations import datasets
from app.schemas.datasets import DatasetList, DatasetRequest, DatasetRows, DatasetSummary
from app.schemas.queries import DatasetQuery, ListQuery, RowsQuery

router = new_router("Data sets")
DatasetId = Annotated[str, Path(description="A data set's id.")]


@router.post(
    "/datasets",
    operation_id="createDataset",
    summary="Store a table",
    status_code=201,
    responses=located(201, DatasetSummary, "Stored.") | AS_JOB,
    openapi_extra=ONCE_OR_AS_JOB,
)
async def create(call: Call, body: DatasetRequest) -> Response:
    """Stores a table, whose `id` can then be sent as `dataset_id` wherever a table is taken."""
    if call.wants_job:
        return await accept(call, "create_dataset", body)
    return created(call, "/datasets", await call.run(datasets.create_dataset, body, call.key))


@router.get("/datasets", operation_id="listDatasets", summary="List data sets")
async def list_datasets(call: Call, query: Annotated[ListQuery, Query()]) -> DatasetList:
    """Lists your own data sets, newest first."""
    return await call.run(datasets.list_datasets, query)


@router.get(
    "/datasets/{dataset_id}", operation_id="getDataset", summary="Describe a data set", response_model=DatasetSummary
)
async def describe(call: Call, dataset_id: DatasetId, query: Annotated[DatasetQuery, Query()]) -> Response:
    """Each column's type, gaps and spread, and any problem that it has."""
    return await call.answer(datasets.describe_dataset, dataset_id, query)


@router.get(
    "/datasets/{dataset_id}/rows",
    operation_id="getRows",
    summary="Read a data set's rows",
    response_model=DatasetRows,
    responses=also("text/csv"),
)
async def rows(call: Call, dataset_id: DatasetId, query: Annotated[RowsQuery, Query()]) -> Response:
    """Gives a page of the rows, with their cells as they were sent."""
    return await call.answer(datasets.read_rows, dataset_id, query)


@router.delete("/datasets/{dataset_id}", operation_id="deleteDataset", summary="Delete a data set", status_code=204)
async def delete(call: Call, dataset_id: DatasetId) -> None:
    """Erases the data set, but not files at a `uri`. The request is refused while a model or a job needs it."""
    await call.run(datasets.delete_dataset, dataset_id)

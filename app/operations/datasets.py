"""Storing, describing and deleting data sets."""

import numpy as np
import pyarrow as pa

from app.datasets.arrays import Chunk
from app.datasets.dataset import Dataset, reading_options
from app.datasets.profile import profile_groups
from app.datasets.registering import register
from app.datasets.storing import prepare_dataset
from app.engine.supervision import checkpoint
from app.errors import invalid_field
from app.model.identity import Identity, new_identity
from app.operations.context import Context
from app.operations.once import Once
from app.operations.results import Answer, Columns
from app.schemas.datasets import DatasetList, DatasetRequest, DatasetRow, DatasetRows, DatasetSummary
from app.schemas.queries import DatasetQuery, ListQuery, RowsQuery
from app.schemas.table import TableRequest

_ROWS_BY_DEFAULT = 100


def create_dataset(context: Context, request: DatasetRequest, key: str | None) -> Answer:
    once = Once(context, request, key)

    def store() -> bytes:
        dataset, chunks = _prepare(context, request, new_identity(request.name, request.ttl_seconds, prefix="d"))
        receipt = once.receipt(Answer.of(dataset.summary(), context.limits).json)
        return context.store.datasets.save(receipt, dataset, chunks, context.lease)

    return once.answer(store)


def list_datasets(context: Context, query: ListQuery) -> DatasetList:
    return context.store.datasets.page(context.owner, query)


def describe_dataset(context: Context, dataset_id: str, query: DatasetQuery) -> DatasetSummary:
    summary = (dataset := context.dataset(dataset_id)).summary()
    if query.by is not None:
        summary.groups = profile_groups(context.table(dataset, TableRequest()), query.by)
    return summary


def read_rows(context: Context, dataset_id: str, query: RowsQuery) -> DatasetRows | Columns:
    dataset = context.dataset(dataset_id)
    limit = _ROWS_BY_DEFAULT if query.limit is None and query.format == "json" else query.limit
    if query.format == "json":
        context.limits.check_json_rows(min(limit or 0, dataset.rows - query.offset))
    if not (page := range(dataset.rows)[query.offset :][:limit]):
        empty = Columns([[(column.name, pa.array([], pa.string())) for column in dataset.columns]], [])
        return empty if query.format == "csv" else DatasetRows(total_rows=dataset.rows, rows=[])
    table = context.table(dataset, TableRequest(), page)
    if query.format == "csv":
        return Columns([table.as_sent(np.arange(len(page)))], [])
    checkpoint(cells=10 * len(page) * len(table.header))
    (numbers, columns), names = table.values_as_sent(), table.shown_names
    records = zip(numbers.tolist(), zip(*columns, strict=True), strict=True)
    rows = [DatasetRow(row=number, values=dict(zip(names, cells, strict=True))) for number, cells in records]
    return DatasetRows(total_rows=dataset.rows, rows=rows)


def delete_dataset(context: Context, dataset_id: str) -> None:
    context.store.datasets.expire(context.owner, dataset_id)
    context.store.erase_deleted()


def _prepare(context: Context, request: DatasetRequest, identity: Identity) -> tuple[Dataset, list[Chunk]]:
    """Makes a data set from a table, from a `uri`, or from another data set with other reading options."""
    source, uri, options = context.source(request), request.uri, TableRequest(**reading_options(request))
    if uri is not None and (source.upload or source.stored or request.data is not None):
        raise invalid_field("uri", "send either this or a table, not both.")
    if request.dataset_id is not None and (earlier := context.dataset(request.dataset_id)).parts:
        uri, options = earlier.parts.uri, earlier.options_for(request)
    if uri is None:
        return prepare_dataset(source.open(request.types or {}), identity)
    return register(uri, options, identity, context.roots, context.limits, context.resources.run_over_parts), []

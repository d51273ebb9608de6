"""What every operation is given: who is calling, their store, and the limits."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

from app.datasets.dataset import Dataset, reading_options
from app.datasets.parts_table import PartsTable
from app.datasets.roots import Roots
from app.datasets.stored import StoredGrid
from app.engine.cluster import Cluster
from app.engine.stream import Runner, Stream, Whole
from app.engine.threads import map_partitions
from app.errors import Problem
from app.fitting.stored_rows import rows_from_dataset
from app.model.fitted import Fitted
from app.model.model import Model
from app.model.support import require, rows_not_kept
from app.records.old.recovery import recovered
from app.schemas.fit import FitRequest, GroupsRequest, Question
from app.schemas.table import TableRequest
from app.settings import Limits, Settings
from app.store.leases import Lease
from app.store.store import Store
from app.tables.column import Frame
from app.tables.format_3 import AsInFormat3
from app.tables.formats.upload import Upload
from app.tables.source import TableSource
from app.tables.table import Table


@dataclass(frozen=True)
class Caller:
    name: str  # What they store belongs to it.
    predicts_only: bool = False


@dataclass(frozen=True)
class Resources:
    """What all operations share."""

    store: Store
    limits: Limits
    data_roots: list[tuple[str, str]]
    run_over_parts: Runner

    @classmethod
    def of(cls, settings: Settings, store: Store) -> Self:
        runner: Runner = Cluster(settings.dask_scheduler) if settings.dask_scheduler else map_partitions
        return cls(store, settings.limits(), settings.data_roots, runner)


@dataclass(frozen=True)
class Context:
    caller: Caller
    resources: Resources
    upload: Upload | None = None
    lease: Lease | None = None  # If this is a job.

    @property
    def owner(self) -> str:
        return self.caller.name

    @property
    def store(self) -> Store:
        return self.resources.store

    @property
    def limits(self) -> Limits:
        return self.resources.limits

    @property
    def roots(self) -> Roots:
        return Roots(tuple(prefix for name, prefix in self.resources.data_roots if name == self.owner))

    def source(self, request: TableRequest, model: Model | None = None) -> TableSource:
        """The request's table, in whatever way it was sent. `model` is the one that its rows are for."""
        expects_comma = bool(model and model.origin.source and model.origin.source.decimal == ",")
        stored = None if request.dataset_id is None else partial(self.table, self.dataset(request.dataset_id), request)
        return TableSource(request, self.limits, self.upload, stored, expects_comma)

    def dataset(self, dataset_id: str) -> Dataset:
        if self.caller.predicts_only:
            raise only_predictions()
        return self.store.datasets.get(self.owner, dataset_id)

    def table(
        self, dataset: Dataset, request: TableRequest, rows: range | None = None, *, as_in_format_3: bool = False
    ) -> Table:
        """The data set, or these of its rows, read with the request's options."""
        options = dataset.options_for(request)
        options = AsInFormat3(**vars(options)) if as_in_format_3 else options
        if dataset.parts:
            dataset.parts.verify(self.roots)
            table = PartsTable(dataset.parts, options, self.limits, self.resources.run_over_parts)
            table.warnings += dataset.warnings
            return table if rows is None else table.page(rows)
        fetch = partial(self.store.datasets.chunks, str(dataset.identity.id))
        reparse = bool(reading_options(request).keys() - {"types"})
        grid = StoredGrid(
            dataset.stored or [], dataset.source, self.limits, fetch, rows or range(dataset.rows), reparse=reparse
        )
        grid.warnings = [warning.without_suggestions() for warning in dataset.warnings]
        return Table(grid, options)

    def model(self, reference: str) -> Model:
        """The caller's model with this id or alias."""
        return self.store.models.get(self.owner, reference, self._completed)

    def model_for(self, question: Question, reference: str) -> Model:
        """The caller's model, if it answers this question."""
        require(model := self.model(reference), question)
        return model

    def fitted_for(self, question: Question, reference: str) -> Fitted:
        return self.with_rows(self.model_for(question, reference))

    def _completed(self, model: Model) -> Model:
        """A model of an earlier format, with what its rows and its data set can add."""
        if (recipe := model.origin.recipe) and self.store.datasets.get(self.owner, recipe.dataset_id).parts:
            model = replace(model, origin=replace(model.origin, is_in_parts=True))
        return recovered(self.with_rows(model))

    def with_rows(self, model: Model) -> Fitted:
        return Fitted(model, partial(self._rows_of, model), self.limits)

    def _rows_of(self, model: Model) -> Stream[Frame]:
        if not model.origin.rows_kept:
            raise rows_not_kept()
        if (recipe := model.origin.recipe) is None:
            return Whole(self.store.models.own_rows(model))
        request = (FitRequest if recipe.group is None else GroupsRequest)(**recipe.request)
        dataset = self.store.datasets.get(self.owner, recipe.dataset_id)
        return rows_from_dataset(
            model,
            TableSource(
                request, self.limits, None, partial(self.table, dataset, request, as_in_format_3=recipe.format <= 3)
            ),
            request,
        )


def only_predictions() -> Problem:
    return Problem("forbidden", "This key may only predict, from rows that it sends, and read models' summaries.")

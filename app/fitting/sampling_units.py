"""Counting a survey's sampling units."""

import numpy as np

from app.engine.stream import Stream
from app.fitting.plan import Plan
from app.formula.evaluate import Scope
from app.formula.selection import Selection, group_labels
from app.observations.sampling import as_grouping, strata_of
from app.stats.grouped import GroupSums, first_grouping


def count_units(plan: Plan, selections: Stream[Selection]) -> dict[str, int]:
    """The sampling units in each stratum, among all the table's rows: a subset or a gap leaves the design as it is.

    A row that lacks its weight, its stratum or its unit is no part of the design.
    """
    if plan.sampling_weights is None:
        return {}
    strata, clusters, frequency, limits = plan.strata, plan.clusters, plan.request.frequency, plan.table.limits

    def rows_by_unit(selection: Selection) -> GroupSums:
        sample = selection.sample
        scope = Scope(sample.take(sample.complete(list(sample.columns))), {}, limits)
        counts = np.ones(len(scope.frame)) if frequency is None else scope.frame.columns[frequency].numbers(frequency)
        groupings = [strata_of(strata, scope), *(as_grouping(group_labels(node, scope)) for node in clusters)]
        return GroupSums.of(groupings, counts[:, None])

    def has_units(selection: Selection) -> bool:
        return bool(selection.sample.complete(list(selection.sample.columns)).any())

    labels, counts = selections.where(has_units).total(rows_by_unit).merged()
    codes, names = first_grouping(labels)
    units = np.bincount(codes, counts[:, 0] > 0 if clusters else counts[:, 0])
    return dict(zip(names.to_pylist(), map(int, units), strict=True))

"""The two sides of a labelled column of Stata or SPSS: its codes, and its labels."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pyarrow as pa

from app.tables.cells.numbers import parse_numbers
from app.tables.column import Column, ColumnType, number_label


def has_codes(column: Column | ColumnType) -> bool:
    return column.kind == "category" and bool(column.sent.value_labels)


def as_codes(column: Column, known: ColumnType | None = None) -> Column:
    """The number that each level stands for: its code in the column or in `known`, or else the one that it spells."""
    pairs = (*(known.sent.value_labels if known else ()), *column.sent.value_labels)
    code_of = {label: code for code, label in pairs}
    codes = parse_numbers(pa.array([code_of.get(level, level) for level in column.levels], pa.string()), ".")
    return Column("number", column.look_up(codes), sent=replace(column.sent, kind=None))


def in_known_labels(labels: Column, known: ColumnType) -> Column:
    """Each level as a model or a list knows it, where one of the two has its label and the other only its code."""
    if not (labels.sent.value_labels or known.sent.value_labels):
        return labels
    levels, label_of = set(known.levels), dict(known.sent.value_labels)
    code_of = {label: code for code, label in labels.sent.value_labels}
    numbers = parse_numbers(pa.array(labels.levels, pa.string()), ".").tolist()

    def as_known(level: str, number: float) -> str:
        if level in levels:
            return level
        if level in code_of:  # Two files that label a code differently may mean different things by it.
            return code_of[level] if code_of[level] in levels and code_of[level] not in label_of else level
        return label_of.get(level if np.isnan(number) else number_label(number), level)

    return labels.renamed(list(map(as_known, labels.levels, numbers)))


def with_both_sides(marks: Collection[str], column: Column | ColumnType) -> list[str]:
    """The marks for a missing value, with the label of each code among them and the code of each label."""
    return [*marks, *(side for pair in column.sent.value_labels if not set(pair).isdisjoint(marks) for side in pair)]

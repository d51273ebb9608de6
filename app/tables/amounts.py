"""Refusing to compute with a code for a missing value."""

from collections.abc import Collection, Mapping

import numpy as np

from app.errors import Problem, Suggestion, first_rows, name_rows, quote, suggest
from app.schemas.base import Notice
from app.spelling import option, spell_name, spell_numbers
from app.tables.cells.missing import MISSING_MARKS, SPREADSHEET_ERRORS
from app.tables.cells.missing_codes import Tails, may_hold_codes
from app.tables.cells.use import Use, Uses
from app.tables.cells.value_labels import as_codes, has_codes
from app.tables.column import Column, Frame, as_float32, number_label
from app.tables.table import Table


def numbers_in(frame: Frame, uses: Uses) -> dict[str, Column]:
    """The columns that are used as numbers. A labelled category is, if something computes with its codes."""
    columns = {name: frame.columns[name] for name, use in uses.items() if Use.VALUE in use or Use.PREDICTOR in use}
    coded = {name: as_codes(own) for name, own in columns.items() if has_codes(own) and Use.VALUE in uses[name]}
    return {name: own for name, own in columns.items() if own.kind == "number"} | coded


def check_amounts(
    table: Table,
    frame: Frame,
    uses: Uses,
    amounts: Collection[str],
    subset: str | None,
    tails: Mapping[str, Tails] | None = None,
) -> list[Notice]:
    """Raises if one of the `amounts` seems to hold a code for a missing value. Lesser doubts are warnings.

    If the frame has only some of the rows, `tails` are those of all.
    """
    warnings = []
    for name, column in numbers_in(frame, uses).items():
        is_settled = table.declaration(name) == "number"
        if (is_settled and not column.sent.value_labels) or (tails is None and not may_hold_codes(column)):
            continue
        own, labels = Tails.of(column) if tails is None else tails[name], dict(column.sent.value_labels)
        labelled = own.labelled_codes(labels)
        grave = labelled or ([] if is_settled else own.far_codes())
        if not (codes := grave or ([] if is_settled else own.usual_codes())):
            continue
        rows = frame.rows[_holds(column, codes)] if tails is None else frame.rows[:0]
        texts = list(map(number_label, codes))
        named = ", ".join(f"{text} ({quote(labels[text])})" if text in labels else text for text in texts)
        found = f"Column {quote(name)} holds {named}{f' in {name_rows(rows)}' if len(rows) else ''}"
        found += "" if labelled else ", far from its other values"
        ways = [_as_missing(table, frame, name, codes, subset)]
        advice = f"If it means missing, send {option(*next(iter(ways[0].fields.items())))}."
        if not is_settled:
            ways.append(
                suggest(f"Take {', '.join(texts)} as a number", types={**(table.request.types or {}), name: "number"})
            )
        if grave and name in amounts and not is_settled:
            detail = (
                f"{found}, so that may be a code and not an amount. {advice} "
                f"If not, send {option('types', {name: 'number'})}."
            )
            raise Problem("ambiguous_value", detail, column=name, rows=rows, suggestions=ways)
        message = f"{found}, and it was used as a number. {advice}"
        warnings.append(
            Notice(code="suspect_value", message=message, column=name, rows=first_rows(rows), suggestions=ways)
        )
    return warnings


def _holds(column: Column, codes: list[float]) -> np.typing.NDArray[np.bool_]:
    return np.isin(column.values, as_float32(np.array(codes)) if column.float32 else codes)


def _as_missing(table: Table, frame: Frame, name: str, codes: list[float], subset: str | None) -> Suggestion:
    """`na_values` holds for every column, so a code that is a true value in another column needs a subset instead."""
    texts = list(map(number_label, codes))
    label, others = f"Take {', '.join(texts)} as missing", [own for key, own in frame.columns.items() if key != name]
    numbers = [own for own in others if own.kind == "number" and _holds(own, codes).any()]
    levels = {level for own in others for level in own.levels}
    if any(
        not set(codes) & {*(tails := Tails.of(own)).far_codes(), *tails.usual_codes()} for own in numbers
    ) or levels & set(texts):
        condition = f"!({spell_name(name)} %in% {spell_numbers(codes)})"
        return suggest(label, subset=f"({subset}) & {condition}" if subset else condition)
    # A list of marks replaces the usual ones, so it repeats those that are no category's label.
    usual = [mark for mark in MISSING_MARKS if mark not in SPREADSHEET_ERRORS and mark not in levels]
    decimal = table.request.decimal or (table.source and table.source.decimal) or "."
    marks = [text.replace(".", decimal) for text in texts]
    return suggest(label, na_values=[*marks, *(usual if table.request.na_values is None else table.request.na_values)])

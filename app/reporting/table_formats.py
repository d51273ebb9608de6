"""A table of models as Markdown, LaTeX or HTML. In each, users' names and labels stay text."""

import html
import re
from collections.abc import Callable
from math import isnan

from app.numerals import show, show_ratio
from app.schemas.model_table import ModelTable, TabledEstimate

_IN_LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", '"': r"\textquotedbl{}", "`": r"\textasciigrave{}"}
    | {"[": "{[}", "]": "{]}", "*": "{*}"}  # After the end of a row, these would be read as its options.
    | {"²": r"\textsuperscript{2}", "†": r"\dag{}", "‡": r"\ddag{}"}
)


def as_cells(table: ModelTable, *, exact: bool = False) -> list[list[str]]:
    """The heading, the terms and the measures. With `exact`, each number has a row of its own, and all its digits."""
    marks = ("†" * own.different_rows + "‡" * own.different_response for own in table.models)
    rows = [["term", "statistic"] if exact else [""]]
    rows[0] += (f"{own.label} {mark}".rstrip() for own, mark in zip(table.models, marks, strict=True))
    for term in table.terms:
        if exact:
            fields = TabledEstimate.model_fields
            rows += [
                [term.term, name, *(_exactly(own and getattr(own, name)) for own in term.cells)] for name in fields
            ]
            continue
        cells = [_written(cell, own.shows, table.intervals) for cell, own in zip(term.cells, table.models, strict=True)]
        rows += [[term.term, *(own[0] for own in cells)], ["", *(own[1] for own in cells)]]
    write = _exactly if exact else _measure
    return rows + [[own.measure, *[""] * exact, *map(write, own.cells)] for own in table.measures]


def as_markdown(table: ModelTable) -> str:
    def escaped(text: str) -> str:
        # Markdown cannot escape a tag's bracket in every dialect, and some would make a link of a bare address.
        plain = html.escape(_on_one_line(text), quote=False)
        return re.sub(r"[\\`*_\[\]|~$#!@{}^]|:(?=//)|(?<=www)\.", r"\\\g<0>", plain)

    head, *rows = (f"| {' | '.join(map(escaped, row))} |" for row in as_cells(table))
    notes = [f"\n{escaped(note)}" for note in table.notes]
    return "\n".join([head, "|:---|" + "---:|" * len(table.models), *rows, *notes, ""])


def as_latex(table: ModelTable) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"(?<![\w)])-(?=\d)", "$-$", _on_one_line(text).translate(_IN_LATEX))

    head, *rows = (" & ".join(map(escaped, row)) + r" \\" for row in as_cells(table))
    terms, measures = rows[: 2 * len(table.terms)], rows[2 * len(table.terms) :]
    body = [r"\toprule", head, r"\midrule", *terms, r"\midrule", *measures, r"\bottomrule"]
    notes = r"\par{\footnotesize " + escaped(" ".join(table.notes)) + r"\par}"
    return "\n".join([rf"\begin{{tabular}}{{l{'c' * len(table.models)}}}", *body, r"\end{tabular}", notes, ""])


def as_html(table: ModelTable) -> str:
    head, *rows = ([html.escape(cell) for cell in row] for row in as_cells(table))
    lines = ["<table>", "<thead><tr>" + "".join(f'<th scope="col">{cell}</th>' for cell in head) + "</tr></thead>"]
    for part in (rows[: 2 * len(table.terms)], rows[2 * len(table.terms) :]):
        body = (
            f'<tr><th scope="row">{name}</th>{"".join(f"<td>{own}</td>" for own in cells)}</tr>'
            for name, *cells in part
        )
        lines += ["<tbody>", *body, "</tbody>"]
    notes = f'<tfoot><tr><td colspan="{len(head)}">{html.escape(" ".join(table.notes))}</td></tr></tfoot>'
    return "\n".join([*lines, notes, "</table>", ""])


WRITERS: dict[str, tuple[Callable[[ModelTable], str], str]] = {
    "markdown": (as_markdown, "text/markdown"),
    "latex": (as_latex, "text/x-tex"),
    "html": (as_html, "text/html"),
}


def _written(cell: TabledEstimate | None, shows: str, intervals: bool) -> tuple[str, str]:
    if cell is None:
        return "", ""
    write = show if shows == "estimate" else show_ratio
    below = f"[{write(cell.conf_low)}, {write(cell.conf_high)}]" if intervals else f"({show(cell.std_error)})"
    return write(cell.estimate), "" if isnan(cell.conf_low) else below


def _measure(value: float | str | None) -> str:
    if isinstance(value, float):
        return f"{value:.1f}" if 100 <= abs(value) < 1e9 else show(value, 3)
    return f"{value:,}" if isinstance(value, int) else value or ""


def _exactly(value: object) -> str:
    return "" if value is None or value != value else str(value)


def _on_one_line(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)

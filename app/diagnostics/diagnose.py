"""A model's diagnostics: its rows, the tests of its assumptions, and what they mean."""

from collections.abc import Iterator
from math import isnan, nan

import numpy as np

from app.arrays import Floats, Ints
from app.diagnostics.evidence import Evidence, basis_of_columns, gather_evidence, inflation
from app.diagnostics.findings import findings
from app.diagnostics.notable import MOST_INFLUENTIAL, notable_rows
from app.engine.progress import expect_passes
from app.engine.supervision import checkpoint
from app.errors import idle_field, suggest
from app.formula.operators import number
from app.model.fitted import Fitted
from app.notices import about_rows, approximate
from app.schemas.base import Notice
from app.schemas.diagnostics import Diagnostics, Inflation, RowDiagnostics, RowOrder, Test, Tests
from app.schemas.summary import ChiSquaredTest, FTest
from app.stats.collinearity import condition_number
from app.stats.tests.residual_tests import ResidualTest
from app.tables.column import Column
from app.tables.export import Named

_ROWS_AT_ONCE = 50_000


def diagnose(fitted: Fitted, order: RowOrder = "row", offset: int = 0, limit: int = 0) -> Diagnostics:
    fitted.limits.check_json_rows(min(limit, fitted.model.origin.total_rows - offset))
    page = _ordered(fitted, order)[offset : offset + limit] if limit else np.zeros(0, np.intp)
    expect_passes(7)
    model, notable = fitted.model, notable_rows(fitted)
    evidence = gather_evidence(fitted, notable)
    widest = [len(name) + max(map(len, known.levels), default=20) for name, known in model.columns.items()]
    fitted.limits.check("max_answer_bytes", len(page) * sum(widest), "bytes in the answer", "Lower `limit`.")
    checkpoint(cells=len(page) * (len(widest) + 20))
    cooks = _measures(notable)["cooks_distance"]
    large = np.flatnonzero(cooks > 4 / model.measures.n)
    large = large[np.unique(notable.frame.rows[large], return_index=True)[1]]  # One copy of a repeated row.
    influential = notable.frame.rows[large[np.argsort(-cooks[large], kind="stable")][:MOST_INFLUENTIAL]]
    terms, own = model.design.terms, fitted.own_checks
    has_terms = "collinearity" in model.kind.residual_checks
    factors = inflation(fitted, [list(span) for span in model.design.spans]) if has_terms and len(terms) > 1 else []
    return Diagnostics(
        model_id=model.identity.id,
        findings=[*own.findings, *findings(fitted, notable, evidence)],
        tests=_tests(evidence).model_copy(update=dict(own.tests)),
        term_tests=list(own.term_tests),
        auc=evidence.auc,
        vif=[Inflation(term=term.label, gvif=gvif, df=df) for term, (gvif, df) in zip(terms, factors, strict=False)],
        condition_number=condition_number(basis_of_columns(fitted)) if has_terms else nan,
        influential=_entries(notable, influential),
        total_rows=model.origin.total_rows,
        rows=_entries(notable, page),
        warnings=_warnings(notable, evidence) + _sketched(fitted, evidence),
    )


def diagnostic_columns(
    fitted: Fitted, order: RowOrder, offset: int, limit: int | None
) -> tuple[Iterator[Named], list[Notice]]:
    """The rows' diagnostics, then their variables, a stretch of rows at a time."""

    def part(rows: Ints) -> Named:
        numbers, values = _columns(fitted, rows)
        return [
            ("row", number(rows.astype(float))),
            *((name, number(column)) for name, column in numbers.items()),
            *((f"{name}_input" if name in ("row", *numbers) else name, column) for name, column in values.items()),
        ]

    rows = _ordered(fitted, order)[offset:][:limit]
    return map(part, np.array_split(rows, 1 + len(rows) // _ROWS_AT_ONCE)), _warnings(fitted, Evidence())


def _ordered(fitted: Fitted, order: RowOrder) -> Ints:
    """The numbers of all the table's rows. Those without a value come last."""
    used = fitted.frame.rows
    rows = np.arange(1, fitted.model.origin.total_rows + 1)
    if order == "row":
        return rows
    if order != "abs_residual" and not fitted.has_leverages:
        raise idle_field(
            "sort", "this kind of model has no leverages.", suggest("Sort by the residual", sort="abs_residual")
        )
    keys = np.full(len(rows), nan)
    keys[used - 1] = np.abs(_measures(fitted)[order.removeprefix("abs_")])
    return rows[np.argsort(-keys, kind="stable")]


def _measures(fitted: Fitted) -> dict[str, Floats]:
    """Each row's measures. Those that its kind does not have are NaN."""
    names = ("observed", "fitted", "residual", "leverage", "standardized", "studentized", "cooks_distance", "dffits")
    return dict.fromkeys(names, np.full(len(fitted.rows), nan)) | fitted.row_measures


def _columns(fitted: Fitted, rows: Ints) -> tuple[dict[str, Floats], dict[str, Column]]:
    frame = fitted.frame
    numbers = _measures(fitted) | {"weight": _shown_weights(fitted)}
    at = frame.locate(rows)
    numbers = {name: number(values).at(at).values for name, values in numbers.items()}
    numbers["residual"][numbers["leverage"] == 1] = 0
    return numbers, {name: column.at(at) for name, column in frame.columns.items()}


def _shown_weights(fitted: Fitted) -> Floats:
    weights = fitted.rows.whole.response.weights if fitted.robust_weights is None else fitted.robust_weights
    return np.ones(len(fitted.rows)) if weights is None else weights


def _entries(fitted: Fitted, rows: Ints) -> list[RowDiagnostics]:
    numbers, values = _columns(fitted, rows)
    records = zip(*(column.cells() for column in values.values()), strict=True) if values else [()] * len(rows)
    return [
        RowDiagnostics(
            row=row,
            values=None if isnan(entry[0]) else dict(zip(values, record, strict=True)),
            **dict(zip(numbers, entry, strict=True)),
        )
        for row, entry, record in zip(rows.tolist(), np.array(list(numbers.values())).T.tolist(), records, strict=True)
    ]


def _tests(evidence: Evidence) -> Tests:
    def plain(test: ResidualTest | None) -> Test | None:
        return Test(statistic=test.statistic, p_value=test.p_value) if test else None

    def chi_squared(test: ResidualTest | None) -> ChiSquaredTest | None:
        return ChiSquaredTest(statistic=test.statistic, df=test.df1, p_value=test.p_value) if test else None

    reset = evidence.reset
    return Tests(
        shapiro_wilk=plain(evidence.shapiro_wilk),
        jarque_bera=chi_squared(evidence.jarque_bera),
        breusch_pagan=chi_squared(evidence.breusch_pagan),
        durbin_watson=plain(evidence.durbin_watson),
        reset=reset and FTest(statistic=reset.statistic, df1=reset.df1, df2=reset.df2, p_value=reset.p_value),
        dispersion=chi_squared(evidence.dispersion),
        hosmer_lemeshow=chi_squared(evidence.hosmer_lemeshow),
        outlier=evidence.outlier,
    )


def _sketched(fitted: Fitted, evidence: Evidence) -> list[Notice]:
    is_exact = isnan(evidence.auc) or fitted.linearised.fits_in_memory
    return [] if is_exact else [approximate("the AUC and the groups of the Hosmer-Lemeshow test")]


def _warnings(fitted: Fitted, evidence: Evidence) -> list[Notice]:
    rows, warnings = fitted.frame.rows, fitted.model.warnings_about("rows", "terms", "estimates")
    if not (fitted.has_residuals and fitted.has_leverages):
        return warnings
    message = "the leverage is 1, so the fit passes through the row whatever its response. Merge rare categories."
    warnings += about_rows("undefined_statistic", rows[fitted.leverage == 1], message)
    message = "the other rows alone are fitted exactly, so the studentized residual has no finite value."
    warnings += about_rows(
        "undefined_statistic", rows[~np.isfinite(fitted.influence.studentized) & (fitted.leverage < 1)], message
    )
    if evidence.reset and np.isinf(evidence.reset.statistic):
        message = "A curve in the fitted values explains the residuals exactly, so the RESET statistic is infinite."
        warnings.append(Notice(code="undefined_statistic", message=message))
    return warnings

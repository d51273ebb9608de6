"""A summary as a table to read in a terminal."""

from math import isfinite

from app.model.kind import Kind
from app.numerals import show, show_p, show_ratio
from app.schemas.summary import Coefficient, Summary


def coefficient_table(summary: Summary) -> list[list[str]]:
    """Where there are ratios, the interval shown is theirs."""
    level, ratio = f"{100 * summary.conf_level:g}%", summary.ratio_name
    is_t = any(isfinite(row.df) for row in summary.coefficients)
    table = [["Term", "Estimate", "Std. error", "t" if is_t else "z", "p"]]
    table[0] += [*([ratio.capitalize()] if ratio else []), f"{level} low", f"{level} high"]
    for row in summary.coefficients:
        ends = (row.ratio, row.ratio_low, row.ratio_high) if ratio else (row.conf_low, row.conf_high)
        test = [show(row.std_error), show(row.statistic), show_p(row.p_value)]
        table.append(
            [label_of_coefficient(row), show(row.estimate, 6), *test, *map(show_ratio if ratio else show, ends)]
        )
    if summary.std_errors is None:
        return [[*row[:2], *row[5:-2]] for row in table]
    return table


def label_of_coefficient(row: Coefficient) -> str:
    return row.term if row.outcome is None else f"{row.outcome}: {row.term}"


def summary_text(summary: Summary, kind: Kind) -> str:
    table = coefficient_table(summary)
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    family = ("family", "link", "event", "intervals") if kind.has_link else ()
    options = (
        "name",
        "group",
        *family,
        "method",
        "tau",
        "std_errors",
        "subset",
        "weights",
        "sampling_weights",
        "strata",
        "frequency",
        "cluster",
        "time",
        "lags",
    )
    lines = [
        summary.formula,
        ", ".join(f"{name}: {value}" for name in options if (value := getattr(summary, name)) is not None),
        f"{summary.n:,} rows used, {summary.n_dropped:,} left out for a missing value",
        "",
        *("  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in table),
        *(f"Reference level of {own.term}: {own.level}" for own in summary.reference_levels),
        summary.reading,
        "",
        *kind.text_lines(summary),
        *(f"Absorbed: {effect.term}, with {effect.levels:,} levels" for effect in summary.absorbed),
        *([f"AIC: {show(summary.aic, 6)}, BIC: {show(summary.bic, 6)}"] if isfinite(summary.aic) else []),
        *(f"Warning ({warning.code}): {warning.message}" for warning in summary.warnings),
    ]
    # A label must not be able to send commands to the terminal.
    return "".join("".join(c if c.isprintable() else " " for c in line) + "\n" for line in lines)

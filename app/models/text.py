"""A summary as a table to read in a terminal."""

from math import isfinite

from app.schemas.fit import Summary


def show(value: float, digits: int = 4) -> str:
    """For people: four significant digits, whole numbers in full, and NA for no value."""
    if not isfinite(value):
        return "NA"
    return f"{value:.0f}" if 10**digits <= abs(value) < 1e9 else f"{value:.{digits}g}"


def show_p(value: float) -> str:
    return "< 1e-300" if value < 1e-300 else show(value, 2 if value < 0.001 else 3)


def state_p(value: float) -> str:
    return f"p {'' if value < 1e-300 else '= '}{show_p(value)}"


def coefficient_table(summary: Summary) -> list[list[str]]:
    level = f"{100 * summary.conf_level:g}%"
    return [["Term", "Estimate", "Std. error", "t", "p", f"{level} low", f"{level} high"]] + [
        [
            row.term,
            show(row.estimate, 6),
            show(row.std_error),
            show(row.statistic),
            show_p(row.p_value),
            show(row.conf_low),
            show(row.conf_high),
        ]
        for row in summary.coefficients
    ]


def summary_text(summary: Summary) -> str:
    table, f = coefficient_table(summary), summary.f_test
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    options = ("name", "method", "std_errors", "subset", "weights", "cluster", "time", "lags")
    lines = [
        summary.formula,
        ", ".join(f"{name}: {value}" for name in options if (value := getattr(summary, name)) is not None),
        f"{summary.n:,} rows used, {summary.n_dropped:,} left out for a missing value",
        "",
        *("  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in table),
        "",
        "Residuals: " + ", ".join(f"{name} {show(value)}" for name, value in summary.residuals),
        f"Sigma: {show(summary.sigma)} on {summary.df_residual:,} degrees of freedom",
        f"R-squared: {show(summary.r_squared)}, adjusted {show(summary.adj_r_squared)}",
        *([f"F: {show(f.statistic)} on {f.df1} and {f.df2:,} degrees of freedom, {state_p(f.p_value)}"] if f else []),
        f"AIC: {show(summary.aic, 6)}, BIC: {show(summary.bic, 6)}",
        *(f"Warning ({warning.code}): {warning.message}" for warning in summary.warnings),
    ]
    # A label must not be able to send commands to the terminal.
    return "".join("".join(c if c.isprintable() else " " for c in line) + "\n" for line in lines)

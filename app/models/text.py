"""A summary as a table to read in a terminal."""

from collections.abc import Iterator
from math import isfinite

from app.schemas.fit import JointHypothesis, Summary


def show(value: float, digits: int = 4) -> str:
    """For people: four significant digits, whole numbers in full, and NA for no value."""
    if not isfinite(value):
        return "NA"
    return f"{value:.0f}" if 10**digits <= abs(value) < 1e9 else f"{value:.{digits}g}"


def show_p(value: float) -> str:
    return "< 1e-300" if value < 1e-300 else show(value, 2 if value < 0.001 else 3)


def state_p(value: float) -> str:
    return f"p {'' if value < 1e-300 else '= '}{show_p(value)}"


def ratio_name(summary: Summary) -> str | None:
    """What exp() of a coefficient is, if it is anything."""
    if summary.link == "logit":
        return "odds ratio"
    return (
        None if summary.link != "log" else "ratio of means" if summary.family in ("gaussian", "gamma") else "rate ratio"
    )


def coefficient_table(summary: Summary) -> list[list[str]]:
    """Where there are ratios, the interval shown is theirs."""
    level, ratio = f"{100 * summary.conf_level:g}%", ratio_name(summary)
    is_t = isfinite(summary.coefficients[0].df)
    table = [["Term", "Estimate", "Std. error", "t" if is_t else "z", "p"]]
    table[0] += [*([ratio.capitalize()] if ratio else []), f"{level} low", f"{level} high"]
    for row in summary.coefficients:
        ends = (row.ratio, row.ratio_low, row.ratio_high) if ratio else (row.conf_low, row.conf_high)
        test = [show(row.std_error), show(row.statistic), show_p(row.p_value)]
        table.append([row.term, show(row.estimate, 6), *test, *map(show, ends)])
    return table


def summary_text(summary: Summary) -> str:
    table, is_linear = coefficient_table(summary), summary.method in ("least_squares", "huber", "bisquare")
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    family = () if is_linear else ("family", "link", "event", "intervals")
    options = (
        "name",
        *family,
        "method",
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
        "",
        *(_linear_measures(summary) if is_linear else _generalised_measures(summary)),
        *(f"Absorbed: {effect.term}, with {effect.levels:,} levels" for effect in summary.absorbed),
        f"AIC: {show(summary.aic, 6)}, BIC: {show(summary.bic, 6)}",
        *(f"Warning ({warning.code}): {warning.message}" for warning in summary.warnings),
    ]
    # A label must not be able to send commands to the terminal.
    return "".join("".join(c if c.isprintable() else " " for c in line) + "\n" for line in lines)


def _linear_measures(summary: Summary) -> Iterator[str]:
    yield f"Residuals: {_quartiles(summary)}"
    yield f"Sigma: {show(summary.sigma)} on {summary.df_residual:,} degrees of freedom"
    yield f"R-squared: {show(summary.r_squared)}, adjusted {show(summary.adj_r_squared)}"
    if summary.absorbed:
        yield f"R-squared within the absorbed effects: {show(summary.within_r_squared)}"
    if f := summary.f_test:
        yield f"F: {show(f.statistic)} on {f.df1} and {f.df2:,} degrees of freedom, {state_p(f.p_value)}"


def _generalised_measures(summary: Summary) -> Iterator[str]:
    yield f"Deviance residuals: {_quartiles(summary)}"
    yield f"Deviance: {show(summary.deviance, 6)} on {summary.df_residual:,} degrees of freedom"
    yield f"Null deviance: {show(summary.null_deviance, 6)}, share explained {show(summary.deviance_explained)}"
    yield f"Theta: {show(summary.theta)}" if summary.theta > 0 else f"Dispersion: {show(summary.dispersion)}"
    if test := summary.lr_test:
        yield f"Likelihood ratio: {show(test.statistic)} on {test.df} degrees of freedom, {state_p(test.p_value)}"
    if wald := summary.wald_test:
        yield f"Wald test: {state_wald(wald)}"


def state_wald(test: JointHypothesis) -> str:
    name, df = ("chi-square", test.df1) if test.df2 is None else ("F", f"{test.df1} and {test.df2:,}")
    return f"{name} = {show(test.statistic)} on {df} degrees of freedom, {state_p(test.p_value)}"


def _quartiles(summary: Summary) -> str:
    return ", ".join(f"{name} {show(value)}" for name, value in summary.residuals)

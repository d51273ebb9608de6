"""The values that keywords take, and the way from a call's keywords to a request's fields."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

Family = Literal[
    "gaussian",
    "binomial",
    "quasibinomial",
    "poisson",
    "quasipoisson",
    "negative_binomial",
    "gamma",
    "ordinal",
    "multinomial",
    "cox",
]
Link = Literal["identity", "log", "logit", "probit", "cloglog", "sqrt", "inverse"]
Method = Literal[
    "least_squares",
    "huber",
    "bisquare",
    "maximum_likelihood",
    "firth",
    "reml",
    "quantile",
    "lasso",
    "ridge",
    "elastic_net",
    "nonlinear",
]
StdErrors = Literal["classical", "hc0", "hc1", "hc2", "hc3", "cluster", "newey_west", "design"]
LambdaRule = Literal["min", "1se"]
Scheme = Literal["random", "clusters", "forward"]

Decimal = Literal[".", ","]
DateOrder = Literal["dmy", "mdy"]
Totals = Literal["skip", "keep"]
Types = Mapping[str, Literal["number", "date", "logical", "category", "text"] | Sequence[str | float | bool] | None]

Coefficient = Literal["pearson", "spearman", "kendall"]
Alternative = Literal["two_sided", "less", "greater"]
Missing = Literal["pairwise", "complete"]
Order = Literal["input", "cluster"]
MatrixAdjustment = Literal["holm", "bonferroni", "bh", "none"]

OnFault = Literal["error", "null"]
Compare = Literal["pairwise", "reference"]
Adjustment = Literal["tukey", "holm", "bonferroni", "none"]
RowOrder = Literal["row", "abs_residual", "leverage", "cooks_distance"]
ImageFormat = Literal["png", "svg"]
Picture = Literal[
    "fit",
    "coefficients",
    "diagnostics",
    "residuals",
    "qq",
    "scale-location",
    "leverage",
    "order",
    "calibration",
    "roc",
    "added_variables",
    "random-effects",
    "proportional-hazards",
    "first-stage",
    "quantiles",
    "path",
    "cross-validation",
]


def fields_of(arguments: dict[str, Any], *others: str) -> dict[str, Any]:
    """The fields in a method's `locals()`, which are all but the `others`. Python's `lambda_` is sent as `lambda`."""
    skipped = ("self", "table", "background", *others)
    given = {name: value for name, value in arguments.items() if name not in skipped and value is not None}
    return {name.removesuffix("_"): dict(own) if isinstance(own, Mapping) else own for name, own in given.items()}


def as_list(values: Any) -> list[Any]:
    """One value stands for a list of one."""
    return list(values) if hasattr(values, "__len__") and not isinstance(values, str) else [values]

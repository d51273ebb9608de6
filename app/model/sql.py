"""A model's prediction as one SQL expression over its variables' columns."""

from functools import cache

import numpy as np

from app.errors import quote
from app.formula.curves import with_values
from app.formula.evaluate import Scope
from app.formula.sql.dialects import DIALECTS, SqlDialect
from app.formula.sql.text import case, joined, literal, no_sql
from app.formula.sql.values import exp_of, logistic_of
from app.formula.sql.writer import SqlWriter
from app.formula.terms import crossed_parts
from app.model.model import Model
from app.model.sql_sums import SqlSums
from app.settings import Limits
from app.tables.column import Frame


def prediction_sql(model: Model, dialect_name: str, limits: Limits) -> str:
    """The expression is NULL wherever `fit` would be null."""
    dialect, folded = DIALECTS[dialect_name], [name.lower() for name in model.columns]
    twins = [
        own.name for own in model.variables if own.name in model.origin.twins or folded.count(own.name.lower()) > 1
    ]
    if twins and dialect.folds_names:
        raise no_sql(
            f"another column's name differs from {quote(*twins)} only in letter case, which {dialect.name} ignores"
        )
    sums = SqlSums(model.design, model.estimates.basis.center, _writer(model, dialect, limits))
    parts = [part.sql(sums) for part in model.predictor.parts]
    eta = dialect.checked(joined("+", [summand for part in parts for summand in part.summands]))
    fit, conditions = _mean(model.family.link.name, eta, dialect), [own for part in parts for own in part.conditions]
    return case([(joined("AND", conditions), fit)]) if conditions else fit


def check_sql(model: Model) -> None:
    """Raises if no database can compute the model's link or one of its terms. It is quick, as it writes no sum."""
    design, dialect = model.design, DIALECTS["duckdb"]
    _mean(model.family.link.name, "", dialect)
    if (most := max((part.most_levels for part in model.predictor.group_effects), default=0)) > _MOST_LEVELS:
        raise no_sql(f"a grouping has {most:,} levels")
    groupings = [*design.groupings, *(own.group for own in design.random)]
    nodes = [part for text in groupings for part in crossed_parts(design.nodes[text])]
    if curve := design.curve:
        node = design.nodes[curve.text]  # Any database can compute a self-starting curve itself.
        nodes.append(node.children[0] if curve.start is None else with_values(curve, model.estimates.coefficients))
    for node in [*nodes, *(design.nodes[text] for text in (*design.factors, *design.offsets))]:
        if node.kind != "name":
            _writer(model, dialect, _default_limits()).terms(node)


_MOST_LEVELS = 20_000
_default_limits = cache(Limits)


def _writer(model: Model, dialect: SqlDialect, limits: Limits) -> SqlWriter:
    scope = Scope(Frame(np.zeros(0, np.intp), {}), model.design.learnt, limits)
    return SqlWriter(dialect, model.columns, scope, model.origin.header)


def _mean(link: str, eta: str, dialect: SqlDialect) -> str:
    """No step overflows, however far out eta is."""
    match link:
        case "identity":
            return eta
        case "log":
            return exp_of(eta)
        case "sqrt" | "inverse":
            return case([(f"{eta} > 0", dialect.power(eta, literal(2 if link == "sqrt" else -1)))])
        case "logit":
            return logistic_of(eta)
        case "cloglog":
            tail = f"EXP({eta}) * (1 - EXP({eta}) / 2)"
            return case(
                [(f"{eta} < -700", "0e0"), (f"{eta} < -12", tail), (f"{eta} > 6", "1e0")], f"1 - EXP(-EXP({eta}))"
            )
    raise no_sql("it has no normal distribution function, which the probit link needs")

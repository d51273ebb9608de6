"""Average effects: how the predicted response changes with a variable, over the rows used."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from math import nan

import numpy as np
from scipy.sparse import csr_array

from app.arrays import Floats, Ints
from app.engine.supervision import checkpoint
from app.errors import Problem, invalid_field, quote
from app.formula.derivative import derivative
from app.formula.evaluate import Scope
from app.formula.references import columns_of
from app.inference.wald import delta_method, explain_nulls, ratios, records, tested
from app.lazy import lazy
from app.models.fitted import Fitted
from app.models.variables import find_variable, labels_of, level_values
from app.schemas.base import Notice
from app.schemas.fit import Variable
from app.schemas.questions import Effect, Effects, EffectsRequest
from app.stats.blocks import Block, Blocks, Rows
from app.tables.column import Column, Frame


@dataclass(frozen=True)
class _Average:
    """Of something over each group of rows, as a function of the coefficients."""

    values: Floats  # (groups,)
    gradients: Floats  # (groups, p)


def average_effects(fitted: Fitted, request: EffectsRequest) -> Effects:
    model, level = fitted.model, request.conf_level or fitted.model.spec.conf_level
    variables, groups = _chosen(fitted, request.variables), _groups(fitted, request.by)
    count = len(groups.levels) * sum(max(len(variable.levels or ()) - 1, 1) for variable in variables)
    fitted.limits.check("max_grid_rows", count, "effects", "Ask for fewer `variables`, or leave out `by`.")
    checkpoint(cells=count * len(fitted.rows) * len(model.design.names))
    averager, critical = (
        _Averager(fitted, groups.values.astype(np.intp), len(groups.levels)),
        model.estimates.covariance.critical_value(level),
    )
    effects, names, warnings = [], [], list[Notice]()
    for variable in variables:
        for contrast, change, log_ratio in _changes(averager, variable, warnings):
            numbers = tested(model, *delta_method(model, change.values, change.gradients), critical)
            if log_ratio:
                logs, errors = delta_method(model, log_ratio.values, log_ratio.gradients)
                numbers |= ratios(logs, critical * errors)
            for group, row in zip(groups.levels, records(numbers), strict=True):
                at = {find_variable(model.variables, request.by).name: group} if request.by else {}
                effects.append(Effect(variable=variable.name, contrast=contrast, at=at, **row))
                names.append(f"{variable.name} {contrast} {group}".rstrip())
    stepped = {warning.column for warning in warnings}
    shown = [(name, effect) for name, effect in zip(names, effects, strict=True) if effect.variable not in stepped]
    values, errors = np.array([[effect.estimate, effect.std_error] for _, effect in shown]).reshape(-1, 2).T
    warnings = explain_nulls(model, [name for name, _ in shown], values, errors) + warnings
    return Effects(conf_level=level, effects=effects, warnings=warnings)


def _chosen(fitted: Fitted, names: list[str] | None) -> list[Variable]:
    model, design = fitted.model, fitted.model.design
    if design.absorbed and not model.spec.is_linear:
        detail = "Under a log link, average effects need the uncertainty of each absorbed effect. Read `ratio` instead."
        raise Problem("not_supported", detail)
    absorbed = columns_of([design.nodes[text] for text in design.absorbed], model.columns)
    if names is None:
        in_terms = columns_of([design.nodes[text] for text in design.factors], model.columns)
        return [variable for variable in model.variables if variable.name in in_terms and variable.name not in absorbed]
    variables = [find_variable(model.variables, name) for name in dict.fromkeys(names)]
    if hidden := [variable.name for variable in variables if variable.name in absorbed]:
        raise Problem("not_supported", f"{quote(*hidden)} is absorbed, so the uncertainty of its effect is not known.")
    return variables


def _groups(fitted: Fitted, by: str | None) -> Column:
    frame = fitted.sample.frame
    if by is None:
        return Column("category", np.zeros(len(frame)), ("",))
    variable = find_variable(fitted.model.variables, by)
    column = frame.columns[variable.name]
    if variable.levels is None and not _is_switch(column):
        raise invalid_field("by", f"{quote(by)} is a number in the model. Name a category, or fit it in factor().")
    if np.isnan(column.values).any():
        raise invalid_field("by", f"{quote(by)} is missing in some of the rows used.")
    return labels_of(frame, variable).as_category(by)


def _is_switch(column: Column) -> bool:
    """Whether a number is only ever 0 or 1, as a treatment often is."""
    return column.kind == "number" and bool(np.isin(column.values, (0, 1)).all()) and bool(np.ptp(column.values))


def _changes(
    averager: "_Averager", variable: Variable, warnings: list[Notice]
) -> Iterator[tuple[str, _Average, _Average | None]]:
    """Each contrast's name, its change in the response, and the log of its ratio if it has one."""
    frame = averager.fitted.sample.frame
    if variable.levels is not None:
        labels, values = labels_of(frame, variable).levels, level_values(frame, variable).tolist()
    elif _is_switch(frame.columns[variable.name]):
        labels, values = ("0", "1"), [0.0, 1.0]
    else:
        if (slope := averager.slope(variable.name)) is None:
            message = f"{quote(variable.name)} enters the model only in steps, so it has no slope. Compare its means."
            warnings.append(Notice(code="not_estimable", message=message, column=variable.name))
            slope = _Average(
                np.full(averager.count, nan), np.zeros((averager.count, averager.fitted.rows.blocks.width))
            )
        yield "slope", slope, None
        return
    base = averager.prediction(variable.name, values[0])
    for label, value in zip(labels[1:], values[1:], strict=True):
        other = averager.prediction(variable.name, value)
        change, log_ratio = _Average(other.values - base.values, other.gradients - base.gradients), None
        if not averager.fitted.model.design.absorbed:
            # A ratio of averages that differ in sign has no log, and no meaning.
            gradients = other.gradients / other.values[:, None] - base.gradients / base.values[:, None]
            log_ratio = _Average(np.log(other.values / base.values), gradients)
        yield f"{label} - {labels[0]}", change, log_ratio


@dataclass(frozen=True)
class _Averager:
    fitted: Fitted
    groups: Ints
    count: int

    def prediction(self, name: str, value: float) -> _Average:
        """With the variable set to this value in every row."""
        frame, model = self.fitted.sample.frame, self.fitted.model
        changed = Frame(frame.rows, frame.columns | {name: model.columns[name].holding(np.full(len(frame), value))})
        variables = self.fitted.rows.variables | model.design.evaluate(changed, self.fitted.limits, using=name)
        encoded, offset = model.design.encode(variables), model.design.offset(variables) + np.zeros(len(frame))
        unseen = np.isnan(np.sum([encoded[text] for text, own in model.design.factors.items() if own.levels], axis=0))
        offset = np.where(unseen, nan, offset)

        def of_rows(rows: Rows, count: int) -> Floats:
            x = model.design.matrix(encoded, rows, count)
            mean = model.family.link.at(model.estimates.linear_predictor(x) + offset[rows])
            return np.column_stack([mean.value, mean.slope[:, None] * x])

        return self._average(of_rows)

    def slope(self, name: str) -> _Average | None:
        """None if the variable moves no term smoothly."""
        model, observed = self.fitted.model, self.fitted.rows
        design, scope = model.design, Scope(self.fitted.sample.frame, model.design.learnt, self.fitted.limits)
        smooth = [*(text for text, factor in design.factors.items() if not factor.levels), *design.offsets]
        slopes = {text: found for text in smooth if (found := derivative(design.nodes[text], name, scope)) is not None}
        if not slopes:
            return None
        offset_slope = np.zeros(len(observed)) + sum(slopes.get(text, 0.0) for text in design.offsets)

        def of_rows(rows: Rows, count: int) -> Floats:
            block, moved = observed.blocks.build(rows, count), np.zeros((len(design.names), count))
            for term, span in zip(design.terms, design.spans, strict=True):
                for text in term.variables & slopes.keys():  # The product rule.
                    moved[span.start : span.stop] += term.code(self._encoded | {text: slopes[text]}, rows)
            mean = model.family.link.at(model.estimates.linear_predictor(block.x) + block.offset)
            change = mean.slope * (model.estimates.solution @ moved + offset_slope[rows])
            return np.column_stack([change, (moved * mean.slope).T + (change * mean.bend)[:, None] * block.x])

        return self._average(of_rows)

    @lazy
    def _encoded(self) -> dict[str, Floats]:
        return self.fitted.model.design.encode(self.fitted.rows.variables)

    def _average(self, of_rows: Callable[[Rows, int], Floats]) -> _Average:
        """`of_rows` gives each row's value and then its gradient."""

        def sums(block: Block) -> tuple[Floats]:
            groups = self.groups[block.rows]
            members = csr_array((np.ones(len(groups)), groups, np.arange(len(groups) + 1)), (len(groups), self.count))
            return (members.T @ block.x,)

        blocks = Blocks(
            len(self.groups),
            self.fitted.rows.blocks.width + 1,
            lambda rows, count: Block(rows, of_rows(rows, count), np.empty(0)),
        )
        means = blocks.sum(sums)[0] / np.bincount(self.groups)[:, None]
        return _Average(means[:, 0], means[:, 1:])

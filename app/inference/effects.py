"""Average effects: how the predicted response changes with a variable, over the observations."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from math import isnan, nan

import numpy as np

from app.arrays import Floats, Ints
from app.engine.supervision import checkpoint
from app.errors import Problem, invalid_field, quote
from app.formula.derivative import derivative
from app.formula.design import Design
from app.formula.equation import write_literal
from app.formula.evaluate import Scope
from app.formula.references import columns_of
from app.lazy import lazy
from app.model.contrasts import delta_method, explain_nulls, ratios, records, tested
from app.model.equation import write_mean
from app.model.fitted import Fitted
from app.model.model import Model, Typical
from app.model.outcomes import Outcome
from app.model.variables import find_variable
from app.observations.piece import counts_of, piece_of
from app.schemas.base import Notice
from app.schemas.questions import Effect, Effects, EffectsRequest
from app.schemas.summary import Variable
from app.settings import Limits
from app.stats.linalg.blocks import Block
from app.stats.linalg.compact import CompactMatrix
from app.tables.column import Frame


@dataclass(frozen=True)
class _Average:
    """An average over each group of rows, as a function of the coefficients."""

    values: Floats  # (groups,)
    gradients: Floats  # (groups, p)
    back_transformed: "_Average | None" = None  # For a log response, the average in its column's units, up to a factor.


@dataclass(frozen=True)
class _Groups:
    labels: tuple[str, ...]
    name: str | None = None  # None for all the rows as one.

    def codes(self, frame: Frame) -> Ints:
        if self.name is None:
            return np.zeros(len(frame), np.intp)
        return frame.columns[self.name].as_category(self.name).with_levels(self.labels).values.astype(np.intp)


def average_effects(fitted: Fitted, request: EffectsRequest) -> Effects:
    model, level = fitted.model, request.conf_level or fitted.model.spec.conf_level
    variables, groups = _chosen(fitted, request.variables), _groups(fitted, request.by)
    count = len(groups.labels) * sum(max(len(variable.levels or ()) - 1, 1) for variable in variables)
    fitted.limits.check("max_grid_rows", count, "effects", "Ask for fewer `variables`, or leave out `by`.")
    checkpoint(cells=count * len(fitted.rows) * len(model.design.names))
    steps = {variable.name: _steps(variable, fitted.typical[variable.name]) for variable in variables}
    averages = _averages(fitted, groups, steps)
    effects, names, warnings = [], [], list[Notice]()
    for (name, values), outcome in product(steps.items(), model.outcome_map.names):
        own = [next(averages) for _ in values or [None]]
        if not values and not _has_slope(fitted, name):
            message = f"{quote(name)} enters the model only in steps, so it has no slope. Compare its means."
            warnings.append(Notice(code="not_estimable", message=message, column=name))
            own = [_Average(own[0].values * nan, own[0].gradients)]
        for contrast, change, log_ratio in _changes(model, list(values), own):
            found = delta_method(model, change.values, change.gradients)
            numbers = tested(model, found, found.critical_values(level))
            if log_ratio:
                logs = delta_method(model, log_ratio.values, log_ratio.gradients)
                numbers |= ratios(logs.values, logs.critical_values(level) * logs.std_errors)
            for group, row in zip(groups.labels, records(numbers), strict=True):
                at = {groups.name: group} if groups.name else {}
                effects.append(
                    Effect(
                        variable=name,
                        contrast=contrast,
                        outcome=outcome,
                        at=at,
                        units=_units(model, name, contrast, outcome),
                        **row,
                    )
                )
                names.append(" ".join(filter(None, [name, contrast, outcome, group])))
    stepped = {warning.column for warning in warnings}
    shown = [(name, effect) for name, effect in zip(names, effects, strict=True) if effect.variable not in stepped]
    values, errors = np.array([[effect.estimate, effect.std_error] for _, effect in shown]).reshape(-1, 2).T
    warnings = explain_nulls(model, [name for name, _ in shown], values, errors) + warnings
    warnings += model.kind.warnings_on_averages
    return Effects(conf_level=level, effects=effects, warnings=warnings)


def _units(model: Model, name: str, contrast: str, outcome: str | None) -> str:
    """What an effect is measured in."""
    spec, design = model.spec, model.design
    what = f"P({design.response} == {write_literal(outcome)})" if outcome else design.response
    what = write_mean(spec, design) if spec.event is not None else what
    step = "day" if model.columns[name].kind == "date" else "unit"
    return f"{what} per {step} of {name}" if contrast == "slope" else what


def _chosen(fitted: Fitted, names: list[str] | None) -> list[Variable]:
    model, design = fitted.model, fitted.model.design
    absorbed = columns_of([design.nodes[text] for text in design.groupings], model.columns)
    if names is None:
        in_terms = columns_of([design.nodes[text] for term in design.terms for text in term.variables], model.columns)
        return [variable for variable in model.variables if variable.name in in_terms and variable.name not in absorbed]
    variables = [find_variable(model.variables, name) for name in dict.fromkeys(names)]
    if hidden := [variable.name for variable in variables if variable.name in absorbed]:
        raise Problem("not_supported", f"{quote(*hidden)} is absorbed, so the uncertainty of its effect is not known.")
    return variables


def _groups(fitted: Fitted, by: str | None) -> _Groups:
    if by is None:
        return _Groups(("",))
    variable = find_variable(fitted.model.variables, by)
    if variable.levels == []:
        raise invalid_field("by", f"{quote(by)} has too many levels.")
    if not (steps := _steps(variable, typical := fitted.typical[variable.name])):
        raise invalid_field("by", f"{quote(by)} is a number in the model. Name a category, or fit it in factor().")
    if typical.has_gaps:
        raise invalid_field("by", f"{quote(by)} is missing in some of the rows used.")
    return _Groups(tuple(steps), variable.name)


def _steps(variable: Variable, typical: Typical) -> dict[str, float]:
    """The values to set it to, by their labels: its levels, or the 0 and 1 of a treatment. None for other numbers."""
    if variable.type == "number" and typical.has_two_values and (variable.min, variable.max) == (0, 1):
        return {"0": 0.0, "1": 1.0}
    return dict(zip(typical.levels, typical.stored, strict=True))


def _changes(
    model: Model, labels: list[str], averages: list[_Average]
) -> Iterator[tuple[str, _Average, _Average | None]]:
    """Each contrast's name, its change in the response, and the log of its ratio if it has one."""
    base, *others = averages
    if not labels:
        yield "slope", base, None
    for label, other in zip(labels[1:], others, strict=True):
        change, log_ratio = _Average(other.values - base.values, other.gradients - base.gradients), None
        if _has_ratios(model):
            above, below = other.back_transformed or other, base.back_transformed or base
            # A ratio of averages that differ in sign has no log, and no meaning.
            gradients = above.gradients / above.values[:, None] - below.gradients / below.values[:, None]
            log_ratio = _Average(np.log(above.values / below.values), gradients)
        yield f"{label} - {labels[0]}", change, log_ratio


def _has_ratios(model: Model) -> bool:
    """A ratio must be of chances, or of the response column in its own units."""
    response = model.design.nodes[model.design.response].bare()
    is_amount = response.kind == "name" and model.columns[response.value].kind != "date"
    return not model.design.groupings and (
        model.spec.is_binomial or bool(model.spec.outcomes) or is_amount or not isnan(_log_of_base(model))
    )


def _log_of_base(model: Model) -> float:
    return model.kind.log_ratio_per_unit(model.design)


def _averages(fitted: Fitted, groups: _Groups, steps: dict[str, dict[str, float]]) -> Iterator[_Average]:
    """Gives each variable's average slope, or else the average prediction at each of its levels. One pass gives them
    all.
    """
    model, count = fitted.model, len(groups.labels)

    def sums(block: Block) -> tuple[Floats, ...]:
        own = _Rows(model, block, piece_of(block).frame.take(block.rows), piece_of(block).limits)
        counts = counts_of(block)
        members = (groups.codes(own.frame) == np.arange(count)[:, None]) * (1.0 if counts is None else counts)
        found = [members.sum(axis=1)]
        for name, values in steps.items():
            each = (own.predictions(name, value) for value in values.values()) if values else [own.slopes(name)]
            by_level = [
                [_group_sums(model, outcome, members, is_level=bool(values)) for outcome in one] for one in each
            ]
            found += [total for by_outcome in zip(*by_level, strict=True) for total in by_outcome]
        return tuple(found)

    def average(columns: Floats) -> _Average:
        own, rest = np.hsplit(columns, [1 + len(model.parameter_names)])
        return _Average(own[:, 0], own[:, 1:], average(rest) if rest.size else None)

    sizes, *totals = fitted.rows.blocks.sum(sums)
    return (average(total / sizes[:, None]) for total in totals)


def _group_sums(model: Model, outcome: Outcome, members: Floats, *, is_level: bool) -> Floats:
    """Each group's sum of the values and of their gradients. For a log response, the same taken back follows."""
    is_lost = ~np.isfinite(outcome.values)
    values = np.where(is_lost, 0, outcome.values)
    gaps = np.where(members @ is_lost > 0, nan, 0)  # A row with no value spoils only its own group.

    def sums(values: Floats, slopes: Floats | float) -> list[Floats]:
        gradients = outcome.summed_gradients(members * slopes)
        more = len(model.parameter_names) - gradients.shape[1]
        return [members @ values + gaps, np.pad(gradients, ((0, 0), (0, more)))]

    columns = sums(values, 1.0)
    if is_level and not isnan(rate := _log_of_base(model)):
        restored = np.exp(rate * (values - model.estimates.origin))
        columns += sums(restored, rate * restored)
    return np.column_stack(columns)


def _has_slope(fitted: Fitted, name: str) -> bool:
    piece = fitted.rows.pieces.first()
    return bool(_slopes(piece.design, name, replace(piece.scope, frame=piece.frame.take(slice(1)))))


def _slopes(design: Design, name: str, scope: Scope) -> dict[str, Floats]:
    """The derivatives by one column of the design's variables and offsets that are smooth in it."""
    smooth = [*(text for text, factor in design.factors.items() if not factor.levels), *design.offsets]
    return {text: found for text in smooth if (found := derivative(design.nodes[text], name, scope)) is not None}


@dataclass(frozen=True)
class _Rows:
    """One block of the rows fitted. Each method gives a result for each of the model's outcomes."""

    model: Model
    block: Block
    frame: Frame
    limits: Limits

    def predictions(self, name: str, value: float) -> list[Outcome]:
        """The predictions with the variable set to this value."""
        checkpoint()
        model, design, count = self.model, self.model.design, len(self.frame)
        changed = Frame(
            self.frame.rows, self.frame.columns | {name: model.columns[name].holding(np.full(count, value))}
        )
        variables = design.evaluate(Scope(changed, design.learnt, self.limits), using=name)
        own = {text: factor.encode(variables[text]) for text, factor in design.factors.items() if text in variables}
        offsets = {text: piece_of(self.block).variables[text].take(self.block.rows) for text in design.offsets}
        unseen = np.isnan(np.sum([values for text, values in own.items() if design.factors[text].levels], axis=0))
        build = design.compact if isinstance(self.block.matrix, CompactMatrix) else design.matrix
        x = build(self._encoded | own, slice(None), count)
        return model.outcome_map.at(x, np.where(unseen, nan, design.offset(offsets | variables)))

    def slopes(self, name: str) -> list[Outcome]:
        model, design, block = self.model, self.model.design, self.block
        slopes = _slopes(design, name, Scope(self.frame, design.learnt, self.limits))
        moved, columns = [np.zeros((0, len(self.frame)))], list[int]()
        for term, span in zip(design.terms, design.spans, strict=True):
            if texts := sorted(term.variables & slopes.keys()):  # The product rule.
                moved.append(np.sum([term.code(self._encoded | {own: slopes[own]}, slice(None)) for own in texts], 0))
                columns += span
        x_slope = CompactMatrix(np.concatenate(moved), np.array(columns, np.intp), (), np.zeros(len(design.names)))
        offset_slope = sum((slopes.get(text, 0.0) for text in design.offsets), 0.0)
        return model.outcome_map.slopes(block.matrix, block.offset, x_slope, offset_slope)

    @lazy
    def _encoded(self) -> dict[str, Floats]:
        return {text: values[self.block.rows] for text, values in piece_of(self.block).encoded.items()}

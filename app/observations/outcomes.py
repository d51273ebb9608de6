"""The levels of a response that is one of several outcomes, and the status that marks a survival time's event."""

import pyarrow as pa

from app.errors import FEW, Problem, quote
from app.formula.functions import arguments
from app.formula.syntax import Node
from app.observations.advice import refit, with_family
from app.observations.spec import Spec
from app.tables.cells.labels import categories
from app.tables.column import LOGICAL_LEVELS, Column

MOST_OUTCOMES = 100
# For each way to write a status, the value that marks an event.
_EVENTS = {("0", "1"): "1", ("FALSE", "TRUE"): "TRUE", ("1", "2"): "2"}


def choose_outcomes(spec: Spec, node: Node, column: Column) -> tuple[str, ...]:
    if column.values.ndim > 1:
        raise node.refuse(
            "the response must be one column. Give each outcome a row, and send the counts as `frequency`."
        )
    labels = column.as_category(node.text).without_unused_levels()
    levels, name = labels.levels, quote(node.text)
    if not 2 <= len(levels) <= MOST_OUTCOMES:
        detail = f"The {spec.family} family needs from 2 to {MOST_OUTCOMES} outcomes, and {name} has {len(levels):,}."
        raise Problem("invalid_response", detail, column=node.text)
    if spec.family == "ordinal" and not _has_order(node, labels):
        detail = (
            f"An ordinal response needs an order, and {name} is plain text, which the alphabet would order as "
            f"{quote(*levels)}. List its levels from the lowest up, in `types` or in factor(x, levels = c(…))."
        )
        raise Problem("ambiguous_value", detail, column=node.text, suggestions=[with_family(spec, "multinomial")])
    return levels


def _has_order(node: Node, labels: Column) -> bool:
    """Whether anyone but the alphabet put the levels in their order."""
    if labels.sent.is_ordered or labels.sent.value_labels or labels.sent.kind is not None:
        return True
    if node.kind == "call":
        return node.is_call("cut") or "levels" in arguments(node)
    return labels.levels != categories(pa.array(labels.levels, pa.string())).levels


def statuses(column: Column) -> Column:
    """The statuses in a column that Surv() made."""
    return Column("category", column.values[:, 2], column.levels)


def choose_status(spec: Spec, node: Node, column: Column, *, is_whole_table: bool) -> str:
    """The status that marks an event. Any other marks a censored time."""
    levels, status = statuses(column).without_unused_levels().levels, arguments(node).get("event", node).text
    if spec.event is not None:
        event = spec.event.upper() if set(levels) <= set(LOGICAL_LEVELS) else spec.event
    else:
        event = next((own for codes, own in _EVENTS.items() if set(levels) <= set(codes)), "")
    ways = [refit(spec, f"Take {level} for the event", event=level) for level in reversed(levels[:FEW])]
    if not event:
        detail = (
            f"The status {quote(status)} holds {quote(*levels)}, and not 0 and 1, 1 and 2, or FALSE and TRUE. "
            "Send the value that marks the event as `event`. Every other value then counts as censored."
        )
        raise Problem("invalid_response", detail, column=status, suggestions=ways)
    if levels == ("1",) and spec.event is None and not is_whole_table:
        detail = f"{quote(status)} is 1 in all of these rows, which means censored if others have 2. Send `event`."
        raise Problem("ambiguous_value", detail, column=status, suggestions=ways)
    if event not in levels:
        detail = f"No row has an event: {quote(status)} is never {quote(event)}. It holds {quote(*levels)}."
        raise Problem("invalid_response", detail, column=status, suggestions=ways if spec.event else [])
    return event

"""A model's equation, on the scale of its link."""

from app.formula.design import Design
from app.formula.equation import write_literal, write_operand, write_response
from app.model.kind import Fit, Kind
from app.observations.spec import Spec
from app.settings import Limits


def write_equation(kind: Kind, spec: Spec, design: Design, found: Fit, limits: Limits) -> str:
    estimates = found.estimates
    parts = kind.predictor(design, estimates, found.details).parts
    right = " + ".join(summand for part in parts for summand in part.text(found.digits, limits))
    mean = write_mean(spec, design) if kind.has_link else write_response(design)
    left = mean if spec.link == "identity" else f"1 / {mean}" if spec.link == "inverse" else f"{spec.link}({mean})"
    return f"{left} = {right}" + (", except where the response is separated" if estimates.infinite else "")


def write_mean(spec: Spec, design: Design) -> str:
    """What a generalised model predicts: P(…) for the chance of an event, and otherwise E(…) for the mean."""
    node = design.nodes[design.response]
    if spec.event is None:
        return f"E({write_response(design)})"
    if node.is_call("cbind"):
        return f"P({spec.event})"
    return f"P({write_operand(design, node)} == {write_literal(spec.event)})"

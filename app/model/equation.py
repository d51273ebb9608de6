"""A model's equation, on the scale of its link."""

from app.formula.design import Design
from app.formula.equation import write_literal, write_operand, write_response
from app.model.predictor import Predictor
from app.observations.spec import Spec
from app.settings import Limits


def write_left_side(spec: Spec, design: Design, *, has_link: bool) -> str:
    mean = write_mean(spec, design) if has_link else write_response(design)
    return mean if spec.link == "identity" else f"1 / {mean}" if spec.link == "inverse" else f"{spec.link}({mean})"


def write_right_side(predictor: Predictor, digits: int, limits: Limits) -> str:
    right = " + ".join(summand for part in predictor.parts for summand in part.text(digits, limits))
    return right + (", except where the response is separated" if predictor.terms.estimates.infinite else "")


def write_mean(spec: Spec, design: Design) -> str:
    """What a generalised model predicts: P(…) for the chance of an event, and otherwise E(…) for the mean."""
    node = design.nodes[design.response]
    if spec.event is None or node.is_call("Surv"):
        return f"E({write_response(design)})"
    if node.is_call("cbind"):
        return f"P({spec.event})"
    return f"P({write_operand(design, node)} == {write_literal(spec.event)})"

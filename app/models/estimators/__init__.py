"""The ways to fit a model, one to a file, behind the interface in `estimator.py`."""

from app.formula.design import Design
from app.models.estimators.absorbing import Absorbing
from app.models.estimators.estimator import Estimator
from app.models.estimators.firth import Firth
from app.models.estimators.glm import MaximumLikelihood
from app.models.estimators.least_squares import LeastSquares
from app.models.estimators.robust import Robust
from app.models.model import Spec

_ESTIMATORS: dict[str, Estimator] = {
    "least_squares": LeastSquares(),
    "huber": Robust("huber"),
    "bisquare": Robust("bisquare"),
    "maximum_likelihood": MaximumLikelihood(),
    "firth": Firth(),
}


def estimator_for(spec: Spec, design: Design) -> Estimator:
    return Absorbing() if design.absorbed else _ESTIMATORS[spec.method]

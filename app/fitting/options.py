"""The options of a fit that have no meaning together, in any kind of model."""

from app.errors import idle_field, invalid_field, quote, suggest
from app.observations.families import FAMILIES
from app.schemas.fit import FOLD_FIELDS, FitRequest
from app.schemas.scores import CrossValidationRequest


def check_options(request: FitRequest) -> None:
    if request.link not in (None, *(links := FAMILIES[request.family].links)):
        raise idle_field("link", f"the {request.family} family takes {quote(*links)}.")
    if request.event is not None and request.family not in ("binomial", "quasibinomial", "cox"):
        logistic = suggest("Fit a logistic regression", family="binomial", link=None)
        raise idle_field("event", "it has no meaning without a binomial `family`.", logistic)
    _check_std_errors(request)
    _check_penalty(request)
    if request.fold_by is not None and {request.folds, request.seed, request.scheme} != {None}:
        alone = suggest("Use only fold_by", folds=None, seed=None, scheme=None)
        raise invalid_field("fold_by", "send either this, or `scheme`, `folds` and `seed`, not both.", alone)
    if request.ttl_seconds is not None and not request.store:
        raise idle_field("ttl_seconds", "it has no meaning with `store: false`.")


def _check_penalty(request: FitRequest) -> None:
    if request.alpha is not None and request.method in ("lasso", "ridge"):
        mixed = suggest("Use the elastic_net method", method="elastic_net")
        raise idle_field("alpha", f"the {request.method} method fixes it.", mixed)
    if isinstance(request.lambda_, float) and not isinstance(request, CrossValidationRequest):
        for name in (name for name in FOLD_FIELDS if getattr(request, name) is not None):
            raise idle_field(name, "`lambda` is a number, so no folds are needed to choose it.")


def _check_std_errors(request: FitRequest) -> None:
    sent, implied, is_survey = request.std_errors, request.implied_std_errors, request.sampling_weights is not None
    if request.strata is not None and not is_survey:
        raise idle_field("strata", "it has no meaning without `sampling_weights`.")
    if sent == "design" and not is_survey:
        raise idle_field("std_errors", "a survey's design needs its `sampling_weights`.")
    if sent == "cluster" and request.cluster is None:
        usual = suggest("Leave out std_errors", std_errors=None)
        raise invalid_field("cluster", "`std_errors: cluster` needs the column that names each row's cluster.", usual)
    if sent not in (None, implied, "cluster"):
        cause = "sampling_weights" if is_survey else "cluster"
        raise idle_field("std_errors", f"with `{cause}` the errors are `{implied}`, and cannot be `{sent}` too.")
    if request.lags is not None and sent != "newey_west":
        raise idle_field("lags", "it has no meaning without `std_errors: newey_west`.")

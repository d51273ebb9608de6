"""Which of a fit's options go together."""

from app.errors import Problem, invalid_field, not_in_pieces, quote
from app.models.families import FAMILIES
from app.schemas.fit import FitRequest


def check_options(request: FitRequest) -> None:
    _check_family(request)
    if request.std_errors != "classical" and request.method in ("huber", "bisquare"):
        raise invalid_field("std_errors", "a robust fit has no sandwich errors. Leave out this or `method`.")
    if (request.std_errors == "cluster") != (request.cluster is not None):
        raise invalid_field("cluster", "`std_errors: cluster` and the column `cluster` go together. Send both.")
    if request.lags is not None and request.std_errors != "newey_west":
        raise invalid_field("lags", "it has no meaning without `std_errors: newey_west`.")
    if request.ttl_seconds is not None and not request.store:
        raise invalid_field("ttl_seconds", "it has no meaning with `store: false`.")


def _check_family(request: FitRequest) -> None:
    family, links, method = request.family, FAMILIES[request.family].links, request.method
    if request.link not in (None, *links):
        raise invalid_field("link", f"the {family} family takes {quote(*links)}.")
    if request.event is not None and family not in ("binomial", "quasibinomial"):
        raise invalid_field("event", "it has no meaning without a binomial `family`.")
    if method == "firth" and family not in ("binomial", "poisson"):
        raise Problem("not_supported", "Firth's method is for the binomial and Poisson families. Send `family`.")
    if method in ("huber", "bisquare") and (family != "gaussian" or request.link == "log"):
        raise Problem("not_supported", f"The {method} method is for linear models. Leave out `method` or `family`.")


def check_absorbed(request: FitRequest) -> None:
    by_levels = "Or give each level a column, with + factor(group)."
    kinds = ("gaussian", "identity"), ("poisson", "log"), ("quasipoisson", "log")
    kind = request.family, request.link or FAMILIES[request.family].links[0]
    if kind not in kinds or request.method not in ("least_squares", "maximum_likelihood"):
        detail = f"Effects can be absorbed in least squares, and in a Poisson model with its log link. {by_levels}"
        raise Problem("not_supported", detail)
    if request.std_errors in ("hc2", "hc3"):
        detail = f"{request.std_errors} needs leverages, which absorbed effects hide. Send hc1 or cluster. {by_levels}"
        raise Problem("not_supported", detail)


def check_in_pieces(request: FitRequest, *, absorbs: bool) -> None:
    """Refuses at once what would be refused after a pass over the rows."""
    if absorbs:
        raise not_in_pieces("Absorbing effects")
    if request.method in ("huber", "bisquare"):
        raise not_in_pieces("A robust fit")
    if request.std_errors == "newey_west":
        raise not_in_pieces("Newey and West's method")

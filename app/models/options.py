"""Which of a fit's options go together."""

from app.errors import Problem, Suggestion, idle_field, invalid_field, not_in_pieces, quote, suggest
from app.formula.syntax import Node
from app.formula.terms import as_columns
from app.models.families import FAMILIES
from app.schemas.fit import FitRequest
from app.spelling import snippet

ROBUST = ("huber", "bisquare")
_USUAL_METHOD = suggest("Fit by the usual method", method=None)


def check_options(request: FitRequest) -> None:
    _check_family(request)
    _check_std_errors(request)
    if request.ttl_seconds is not None and not request.store:
        raise idle_field("ttl_seconds", "it has no meaning with `store: false`.")


def _check_family(request: FitRequest) -> None:
    family, links, method = request.family, FAMILIES[request.family].links, request.method
    if request.link not in (None, *links):
        raise idle_field("link", f"the {family} family takes {quote(*links)}.")
    if request.event is not None and family not in ("binomial", "quasibinomial"):
        logistic = suggest("Fit a logistic regression", family="binomial", link=None)
        raise idle_field("event", "it has no meaning without a binomial `family`.", logistic)
    if method == "firth" and family not in ("binomial", "poisson"):
        detail = "Firth's method is for the binomial and Poisson families. Send `family`."
        raise Problem("not_supported", detail, suggestions=[_USUAL_METHOD])
    if method in ROBUST and (family != "gaussian" or request.link == "log"):
        detail = f"The {method} method is for linear models. Leave out `method` or `family`."
        raise Problem("not_supported", detail, suggestions=[_USUAL_METHOD])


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
    if is_survey and request.method in (*ROBUST, "firth"):
        detail = f"The {request.method} method has no errors for a survey's design. Leave out `method`."
        raise Problem("not_supported", detail, suggestions=[_USUAL_METHOD])
    if implied != "classical" and request.method in ROBUST:
        classical = suggest("Use the robust fit's own errors", std_errors=None, cluster=None, lags=None)
        why = "a robust fit has no sandwich errors. Leave out this or `method`."
        raise invalid_field("std_errors" if sent else "cluster", why, _USUAL_METHOD, classical)
    if request.lags is not None and sent != "newey_west":
        raise idle_field("lags", "it has no meaning without `std_errors: newey_west`.")


def check_absorbed(request: FitRequest, response: Node, side: Node, absorbed: list[Node]) -> None:
    """`side` has the terms before the bar."""
    formula = f"{response.text} ~ {side.text} {as_columns(absorbed)}"
    by_levels = f"Or give each level a column: {snippet(formula)}."
    ways: list[Suggestion] = [suggest("Give each level a column", formula=formula)]
    kinds = ("gaussian", "identity"), ("poisson", "log"), ("quasipoisson", "log")
    kind = request.family, request.link or FAMILIES[request.family].links[0]
    detail = "Effects can be absorbed in least squares, and in a Poisson model with its log link."
    if "binomial" in request.family:
        # With few rows in a level, as in matched sets, a column for each level makes the odds ratios far too large.
        raise Problem("not_supported", f"{detail} Conditional logistic regression is not supported.")
    if kind not in kinds or request.method not in ("least_squares", "maximum_likelihood"):
        raise Problem("not_supported", f"{detail} {by_levels}", suggestions=ways)
    if request.sampling_weights is not None:
        detail = f"Effects cannot be absorbed in a survey's design. Leave out `sampling_weights`. {by_levels}"
        raise Problem("not_supported", detail, suggestions=ways)
    if (sent := request.std_errors) in ("hc2", "hc3"):
        detail = f"{sent} needs leverages, which absorbed effects hide. Send hc1 or cluster. {by_levels}"
        raise Problem("not_supported", detail, suggestions=[suggest("Use HC1 errors", std_errors="hc1"), *ways])


def check_in_pieces(request: FitRequest, *, absorbs: bool) -> None:
    """Refuses at once what would be refused after a pass over the rows."""
    if absorbs:
        raise not_in_pieces("Absorbing effects")
    if request.method in ROBUST:
        raise not_in_pieces("A robust fit")
    if request.std_errors == "newey_west":
        raise not_in_pieces("Newey and West's method")

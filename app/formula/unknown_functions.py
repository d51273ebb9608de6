"""What to tell someone who calls a function that formulas do not have."""

from difflib import get_close_matches

from app.errors import Problem, quote
from app.formula.functions import FUNCTIONS

_ADVICE = {
    "lag lead diff L D": "A prediction must not depend on the other rows of its batch, so send the result as a column.",
    "s te ti lo loess spline splines pspline rcs cs pb smooth": "For a smooth curve, write ns(x, 4), a natural spline.",
    "cluster": "Send the column as `cluster`.",
    "frailty": "Use strata() for a baseline in each group, or `cluster` for errors that allow for the groups.",
    "tt": "For an effect that changes with time, split each row's time, and write Surv(start, stop, status).",
    "ar arma arima corAR1": "For a time series, send `time` and `std_errors: newey_west`.",
    "ln": "The natural logarithm is log().",
    "C i": "For categories, write factor().",
    "pow": "For a power, write I(x^2).",
    "logit": "The log of the odds is qlogis(). For a logistic regression, send `family: binomial`.",
    "re pdDiag": "For a random effect, write (1 | g).",
    "LL.4 LL.3 SSweibull SSbiexp SSfol SSasympOff": "Use SSfpl(log(x), A, B, xmid, scal), or write out the curve and "
    "send `method: nonlinear` with `start`.",
}


def unknown_function(written: str, position: int) -> Problem:
    name = written.rpartition("::")[2]
    by_lower_case = {known.lower(): known for known in FUNCTIONS}
    near = [f"Did you mean {by_lower_case[own]}()?" for own in get_close_matches(name.lower(), by_lower_case, 1, 0.7)]
    usual = (
        "The usual ones are log(), sqrt(), I(), factor(), poly() and ns(). For any other, send its result as a column."
    )
    advice = [words for names, words in _ADVICE.items() if name in names.split()] or near or [usual]
    detail = f"At position {position}: there is no function {quote(written)}. {advice[0]}"
    return Problem("unknown_function", detail, position=position)

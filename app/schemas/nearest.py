"""The nearest model that Fitline has, for a `family` or a `method` that it lacks or names otherwise."""

from typing import Any

from app.errors import invalid_field, quote, suggest

# Each entry has the names that people send, the advice, and the fields that follow it.
Advice = list[tuple[str, str, dict[str, Any]]]

_COX = "For times until an event, write Surv(time, status) ~ x, which is Cox's model."
_FAMILIES: Advice = [
    ("normal linear ols lm student t", "For an amount, use gaussian.", {"family": "gaussian"}),
    ("logit logistic binary bernoulli", "For a yes or no, use binomial.", {"family": "binomial"}),
    ("probit", "Use binomial with the probit link.", {"family": "binomial", "link": "probit"}),
    ("beta betareg betabinomial fractional", "For a share, use quasibinomial.", {"family": "quasibinomial"}),
    (
        "nb negbin nbinom nbinom1 nbinom2 negativebinomial geometric zip zinb zeroinflated zeroinfl hurdle",
        "For counts with many zeros or a wide scatter, use negative_binomial.",
        {"family": "negative_binomial"},
    ),
    ("tweedie quasi", "For an amount with zeros, use quasipoisson.", {"family": "quasipoisson"}),
    ("gamma inversegaussian lognormal", "For a positive amount, use gamma.", {"family": "gamma", "link": "log"}),
    ("polr clm ordered ologit oprobit cumulative likert", "For a rating, use ordinal.", {"family": "ordinal"}),
    ("multinom mlogit categorical nominal softmax", "For a category, use multinomial.", {"family": "multinomial"}),
    ("coxph survival survreg weibull exponential aft loglogistic", _COX, {}),
    ("tobit censored truncated", "Quantile regression is not moved by censoring beyond its quantile.", {}),
]
_METHODS: Advice = [
    ("ols lm wls glm ml mle irls", "Leave out `method` for a family's usual fit.", {"method": None}),
    ("robust rlm m mm lts ransac theilsen", "For a robust fit, use bisquare or huber.", {"method": "bisquare"}),
    ("rq qr lad median quantreg", "Use quantile, with `tau`.", {"method": "quantile"}),
    ("glmnet enet elasticnet penalised penalized", "Use elastic_net, with `alpha`.", {"method": "elastic_net"}),
    ("stepwise step forward backward bestsubset l1", "To choose among terms, use lasso.", {"method": "lasso"}),
    ("pls pcr l2", "For many overlapping terms, use ridge.", {"method": "ridge"}),
    ("nls nlm curve", "Use nonlinear, with `start`.", {"method": "nonlinear"}),
    ("iv 2sls tsls ivreg gmm liml", "For two-stage least squares, write y ~ w | x ~ z, with no `method`.", {}),
    ("cox coxph survreg km kaplanmeier", _COX, {}),
    ("clogit conditional", "For matched sets, write y ~ x | set with the binomial family.", {}),
    ("lmer glmer lme mixed random", "For a mixed model, add a term such as (1 | g), with no `method`.", {}),
    ("gee", "Fit the family with `cluster`, which is GEE with independent working errors.", {"method": None}),
    ("gam loess lowess spline", "For a smooth curve, write a term such as ns(x, 4).", {"method": None}),
    ("arima gls", "For a time series, use `std_errors: newey_west`.", {"method": None, "std_errors": "newey_west"}),
    ("bayes bayesian mcmc stan", "Bayesian fits are left to other tools. Ridge and firth shrink as priors do.", {}),
]


def refuse_lacking_family(name: object) -> object:
    return _refuse("family", name, _FAMILIES)


def refuse_lacking_method(name: object) -> object:
    return _refuse("method", name, _METHODS)


def _refuse(field: str, name: object, advice: Advice) -> object:
    """Passes any name that it has no advice on."""
    plain = "".join(filter(str.isalnum, name[:50].lower())) if isinstance(name, str) else ""
    for names, words, fields in advice:
        if plain in names.split() and name not in fields.values():
            ways = [suggest(words.rstrip("."), **fields)] if fields else []
            raise invalid_field(field, f"there is no {field} {quote(str(name))}. {words}", *ways)
    return name

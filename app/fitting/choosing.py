"""Choosing the kind of model for a request, and refusing whatever that kind does not declare."""

from app.errors import Problem, Suggestion, idle_field, invalid_field, not_in_pieces, suggest
from app.formula.curves import self_starting
from app.formula.parts import FormulaParts
from app.formula.syntax import Node
from app.kinds import KINDS
from app.model.kind import Kind
from app.observations.accepts import USUAL_METHODS
from app.observations.families import FAMILIES
from app.schemas.fit import FOLD_FIELDS, FitMethod, FitRequest
from app.schemas.scores import CrossValidationRequest
from app.schemas.table import TableRequest
from app.spelling import option, snippet

_USUAL_METHOD = suggest("Fit by the usual method", method=None)
# Every kind takes these. Any other field of a fit must be among a kind's `options`.
_ABOUT_ANY_MODEL = {
    *TableRequest.model_fields,
    *("formula", "response", "predictors", "family", "link", "method", "std_errors"),
    *("name", "conf_level", "store", "keep_rows", "ttl_seconds"),
}
_PARTS_IN_WORDS = {"fixed_effects": "absorbed effects", "random_effects": "random terms", "instruments": "instruments"}


def with_implied_fields(request: FitRequest, response: Node, side: Node) -> FitRequest:
    """Surv() implies the Cox family, and a self-starting curve the nonlinear method."""
    if response.is_call("Surv") and request.family == "gaussian":
        return request.model_copy(update={"family": "cox"})
    if response.is_call("Surv") != (request.family == "cox"):
        ways = [suggest("Fit a Cox model", family=None, link=None)] if request.family != "cox" else []
        raise invalid_field("family", "the cox family and a response such as Surv(time, status) go together.", *ways)
    if request.method in USUAL_METHODS and any(map(self_starting, side.walk())):
        return request.model_copy(update={"method": "nonlinear"})
    return request


_FIELDS = FitRequest.model_fields


def choose_kind(request: FitRequest, parts: FormulaParts) -> Kind:
    asked = {
        "fixed_effects": parts.has_fixed_effects,
        "random_effects": bool(parts.random),
        "instruments": bool(parts.instruments),
    }
    # With few rows in a level, as in matched sets, a column for each level makes odds ratios far too large.
    has_columns = asked["fixed_effects"] and FAMILIES[request.family].links[0] != "logit"
    nearby = (
        [(_USUAL_METHOD, _matching(request, "least_squares", asked))] if request.method not in USUAL_METHODS else []
    )
    if has_columns:
        as_columns = suggest("Give each level a column", formula=parts.with_a_column_for_each_level)
        nearby.append((as_columns, _matching(request, request.method, asked | {"fixed_effects": False})))
    if (kind := _matching(request, request.method, asked)) is None:
        ways = [way for way, own in nearby if own]
        raise Problem("not_supported", _no_such_kind(request, asked) + _in_words(ways), suggestions=ways)
    _check_options(kind, request, [(way, own) for way, own in nearby if own and own is not kind])
    return kind


def check_in_parts(kind: Kind, request: FitRequest) -> None:
    """Refuses at once what would be refused after a pass over the rows."""
    if not kind.accepts.tables_in_parts:
        raise not_in_pieces(kind.title)
    if request.std_errors == "newey_west":
        raise not_in_pieces("Newey and West's method")


def _matching(request: FitRequest, method: FitMethod, asked: dict[str, bool]) -> Kind | None:
    link = request.link or FAMILIES[request.family].links[0]
    for kind in KINDS.values():
        has_parts = all(getattr(kind.accepts, part) == is_asked for part, is_asked in asked.items())
        if has_parts and kind.accepts.method_for(method) and link in kind.accepts.links.get(request.family, ()):
            return kind
    return None


def _no_such_kind(request: FitRequest, asked: dict[str, bool]) -> str:
    """Names the combination, and then what each of its features does go with."""
    features = {
        words: [kind for kind in KINDS.values() if getattr(kind.accepts, part)]
        for part, words in _PARTS_IN_WORDS.items()
        if asked[part]
    }
    if request.method not in USUAL_METHODS:
        features[f"the {request.method} method"] = [
            own for own in KINDS.values() if request.method in own.accepts.methods
        ]
    family = f"the {request.family} family" + (f" with the {request.link} link" if request.link else "")
    sentences = [f"No model combines {family} with {' and '.join(features)}."]
    sentences += [f"Fitline has {words} for {_families(kinds)}." for words, kinds in features.items()]
    if request.method == "reml" and not asked["random_effects"]:
        sentences.append("The reml method is for a formula with random terms, such as (1 | g).")
    return " ".join(sentences)


def _check_options(kind: Kind, request: FitRequest, nearby: list[tuple[Suggestion, Kind]]) -> None:
    """`nearby` are the kinds that one change would lead to."""
    accepts, errors = kind.accepts, request.implied_std_errors
    asks_for_sandwich = accepts.std_errors == ("classical",) and errors not in ("classical", "design")
    if asks_for_sandwich or (request.std_errors and not accepts.std_errors):
        _refuse_sandwich(kind, request, nearby)
    about_any = _ABOUT_ANY_MODEL.union(FOLD_FIELDS) if isinstance(request, CrossValidationRequest) else _ABOUT_ANY_MODEL
    for name in filter((request.model_fields_set - about_any).__contains__, _FIELDS):
        sent_as = _FIELDS[name].alias or name
        if sent_as not in accepts.options and getattr(request, name) != _FIELDS[name].default:
            ways = [way for way, own in nearby if sent_as in own.accepts.options]
            raise _not_taken(kind, request, sent_as, ways)
    if accepts.std_errors and errors not in accepts.std_errors:
        ways = [suggest("Use HC1 errors", std_errors="hc1")] if "hc1" in accepts.std_errors else []
        ways += [way for way, own in nearby if errors in own.accepts.std_errors]
        detail = f"{kind.title} has no {errors} errors. It has {', '.join(accepts.std_errors)}.{_in_words(ways[1:])}"
        raise Problem("not_supported", detail, suggestions=ways)


def _refuse_sandwich(kind: Kind, request: FitRequest, nearby: list[tuple[Suggestion, Kind]]) -> None:
    ways = [way for way, own in nearby if request.implied_std_errors in own.accepts.std_errors]
    own_errors = suggest("Leave out the standard errors asked for", std_errors=None, cluster=None, lags=None)
    lacks = "sandwich errors" if kind.accepts.std_errors else "standard errors"
    why = f"{kind.title} has no {lacks}. Leave out this field.{_in_words(ways)}"
    raise invalid_field("std_errors" if request.std_errors else "cluster", why, *ways, own_errors)


def _not_taken(kind: Kind, request: FitRequest, field: str, ways: list[Suggestion]) -> Problem:
    if len(takers := [own.accepts for own in KINDS.values() if field in own.accepts.options]) == 1:
        methods = ["elastic_net"] if field == "alpha" else takers[0].methods
        ways = [suggest(f"Use the {method} method", method=method) for method in methods]
        return idle_field(field, f"it goes with `method` {' or '.join(methods)}.", *ways)
    if field == "weights":
        instead = {"frequency": "counts of rows", "sampling_weights": "sampling weights"}
        ways += [
            suggest(f"Take them as {words}", weights=None, **{name: request.weights})
            for name, words in instead.items()
            if name in kind.accepts.options and getattr(request, name) is None
        ]
    return Problem(
        "not_supported", f"{kind.title} does not take `{field}`. Leave it out.{_in_words(ways)}", suggestions=ways
    )


def _in_words(ways: list[Suggestion]) -> str:
    def sentence(way: Suggestion) -> str:
        name, value = list(way.fields.items())[-1]
        how = snippet(value) if name == "formula" else f"leave out `{name}`" if value is None else option(name, value)
        return f" Or {way.label[0].lower()}{way.label[1:]}: {how}."

    return "".join(map(sentence, ways))


def _families(kinds: list[Kind]) -> str:
    pairs = dict.fromkeys(pair for kind in kinds for pair in kind.accepts.links.items())
    return ", ".join(
        f"the {family} family" + ("" if links == FAMILIES[family].links else f" with the {' or '.join(links)} link")
        for family, links in pairs
    )

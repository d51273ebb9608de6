"""From the records of formats 2 and 3 to those of format 4. This knows JSON only, never today's classes.

Those formats left out any field that had its default, so each default of that time is spelt out here.
"""

from math import nan
from typing import Any

import numpy as np

from app.arrays import decode_array, encode_array

Document = dict[str, Any]


def _nulls(keys: str) -> Document:
    return dict.fromkeys(keys.split())


_SPEC = {"family": "gaussian", "link": "identity", "outcomes": ()}
_SPEC |= _nulls("tau alpha lambda_ scheme folds seed fold_by")
_SPEC |= _nulls("subset weights cluster time lags event frequency sampling_weights strata sample")
_SOURCE = _nulls("compression encoding delimiter decimal header_row sheet sheets epoch date_order na_values")
_FIT = {"conf_level": 0.95, "family": "gaussian", "method": "least_squares", "store": True, "keep_rows": True}
_MATRIX = {"method": "pearson", "order": "input", "partial": False, "adjust": "holm", "conf_level": 0.95}
_LINEAR = "sigma rss rmse std_estimates max_leverage"
_OLS = f"{_LINEAR} r_squared adj_r_squared f_test"
_GENERALISED = "deviance null_deviance dispersion iterations"
_DETAILS = {
    "ols": _OLS,
    "robust": _LINEAR,
    "fixed_effects": f"{_OLS} within_r_squared absorbed",
    "glm": f"{_GENERALISED} theta",
    "firth": _GENERALISED,
    "fixed_effects_poisson": f"{_GENERALISED} absorbed",
}


def from_format_3(old: Document) -> Document:
    spec, design, estimates, measures = _SPEC | old["spec"], old["design"], old["estimates"], old["measures"]
    kind, covariance = _kind(spec, design), estimates["covariance"]
    own = {"f_test": None, "max_leverage": estimates["max_leverage"], "absorbed": _absorbed(estimates)} | measures
    return {
        "kind": kind,
        "details": {key: own.get(key, nan) for key in _DETAILS[kind].split()},
        "learnt": _learnt(spec, design),
        "identity": old["identity"],
        "spec": spec,
        "design": {key: design[key] for key in ("response", "intercept", "offsets")}
        | {"groupings": design.get("absorbed", ()), "random": (), "instruments": (), "curve": None}
        | {"terms": [{"factors": [{"ordered": False} | own for own in term["factors"]]} for term in design["terms"]]},
        "columns": {name: _column(own) for name, own in old["columns"].items()},
        "variables": [own | {end: _number(own.get(end)) for end in ("min", "max")} for own in old["variables"]],
        "estimates": {key: estimates[key] for key in ("basis", "coefficients", "centred", "origin", "noise")}
        | {"whitened": estimates["effects"], "infinite": estimates.get("infinite", ())}
        # Very many absorbed effects were counted as more than the rows, which left negative degrees of freedom.
        | {"covariance": covariance | {"df": max(float(covariance["df"]), 0), "variations": None}},
        "measures": {key: measures[key] for key in ("n", "residual_quartiles", "log_likelihood", "parameters")}
        | {"df_residual": max(measures["df_residual"], 0), "smearing": measures.get("smearing"), "events": None},
        "equation": old["equation"],
        "origin": _origin(old["origin"]),
        "warnings": [_nulls("column term rows") | own | {"suggestions": []} for own in old["warnings"]],
        "typical": _typical(spec, old),
        "nestings": (),
    }


def job_request_from_format_3(kind: str, request: Document) -> Document:
    """The fields of a job that was accepted then, with the defaults of that time."""
    if kind == "cross_validate":  # The folds were always drawn at random.
        return {**_FIT, **({} if request.get("fold_by") else {"scheme": "random"}), **request}
    return (_MATRIX if kind == "correlate_matrix" else _FIT) | request


def _kind(spec: Document, design: Document) -> str:
    if design.get("absorbed"):
        return "fixed_effects" if spec["family"] == "gaussian" else "fixed_effects_poisson"
    return {"least_squares": "ols", "maximum_likelihood": "glm", "firth": "firth"}.get(spec["method"], "robust")


def _absorbed(estimates: Document) -> Document:
    effects = [
        {"term": own["term"], "levels": own["levels"], "values": own["values"], "null_direction": own["freedom"]}
        for own in estimates.get("absorbed", ())
    ]
    no_slopes = encode_array(np.zeros_like(decode_array(estimates["coefficients"], "<f8")), "<f8")
    return {"effects": effects, "null_slopes": estimates.get("free_slopes") or no_slopes}


def _learnt(spec: Document, design: Document) -> Document:
    """A term after the bar learnt nothing from the fit. Any state that it has is from whoever predicted first."""
    fitted = [design["response"], *design["offsets"], spec["weights"] or ""]
    fitted += [factor["text"] for term in design["terms"] for factor in term["factors"]]
    return {
        call: state
        for call, state in design["learnt"].items()
        if any(call in text for text in fitted) or not any(call in text for text in design.get("absorbed", ()))
    }


def _column(old: Document) -> Document:
    """The terms took a float32 at its exact value, and their levels and breaks rest on that."""
    widened = bool(old.get("float32")) or old["kind"] == "category"
    sent = {"value_labels": (), "is_ordered": False, "kind": None, "spellings": (), "widened": widened}
    return {"levels": (), "zones": (), "float32": False} | old | {"sent": sent}


def _origin(old: Document) -> Document:
    source, recipe = old["source"], old.get("recipe")
    return (
        {"rows_kept": True, "is_in_parts": False, "header": {}, "twins": ()}
        | {"group": f"{recipe['request'].get('by')} = {recipe['group']}" if recipe and recipe["group"] else None}
        | old
        | {"source": source and _SOURCE | source}
        | {"recipe": recipe and recipe | {"request": _FIT | recipe["request"], "format": 3}}
    )


def _typical(spec: Document, old: Document) -> Document | None:
    """A binomial model's means were over its rows, and not its trials. They are dropped if the rows can give them."""
    typical: Document | None = old.get("typical")
    has_trials = "binomial" in spec["family"] and (spec["weights"] or "cbind(" in old["design"]["response"])
    if typical and has_trials and old["origin"].get("rows_kept", True):
        return {name: values | {"mean": nan} for name, values in typical.items()}
    return typical


def _number(value: Any) -> Any:
    return nan if value is None else value

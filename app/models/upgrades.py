"""From each earlier format of a model's record to the next. These know JSON only, never today's classes."""

from collections.abc import Callable
from typing import Any

import numpy as np

from app.arrays import decode_array, encode_array

Document = dict[str, Any]


def _from_1(old: Document) -> Document:
    """Format 1 held the API's summary, and the least-squares factorisation of [X | y]."""
    summary, uncertainty = old["summary"], old["uncertainty"]
    basis, effects, origin = _basis_from_1(old["qr"])
    rows = summary["coefficients"]
    if summary["method"] != "least_squares":
        triangle = decode_array(old["qr"]["coordinates"], "<f8")[:, decode_array(basis["kept"], "<i8")]
        effects = triangle @ decode_array(old["centred_estimates"], "<f8")
    return {
        "identity": _pick(summary, "id name created_at expires_at"),
        "spec": _pick(summary, "formula method std_errors conf_level subset weights cluster lags"),
        "design": old["design"] | {"learnt": _learnt_from_1(old["design"])},
        "columns": old["columns"],
        "variables": summary["variables"],
        "estimates": {
            "basis": basis,
            "coefficients": _floats([row["estimate"] for row in rows]),
            "centred": old["centred_estimates"],
            "origin": origin,
            "effects": _floats(effects),
            "covariance": {"scale": uncertainty["spread"], "root": uncertainty["root"], "df": uncertainty["df"]},
            **_pick(old, "max_leverage noise"),
        },
        "measures": {
            **_pick(summary, "n df_residual log_likelihood sigma rss rmse r_squared adj_r_squared f_test"),
            "residual_quartiles": list(_pick(summary["residuals"], "min q1 median q3 max").values()),
            "std_estimates": _floats([row["std_estimate"] for row in rows]),
            "parameters": len(effects) + 1,
        },
        "equation": summary["equation"],
        "origin": _pick(summary, "source n_dropped") | _pick(old, "total_rows incomplete"),
        "warnings": summary["warnings"],
    }


def _basis_from_1(qr: Document) -> tuple[Document, Any, float]:
    """The basis, the effects, and the response's center."""
    center, coordinates, inverse, sizes = (
        decode_array(qr[key], "<f8") for key in ("center", "coordinates", "inverse", "sizes")
    )
    kept = decode_array(qr["kept"], "<i8")
    spreads = np.hypot.reduce(coordinates[:, :-1], axis=0, initial=0.0)
    aliased = np.setdiff1d(np.arange(len(spreads)), kept)
    rounding = 3e-15 * sizes[:-1] + 1e-13 * spreads
    basis = {
        "center": _floats(center[:-1]),
        "kept": qr["kept"],
        "whitening": qr["inverse"],
        "dependencies": _floats(coordinates[:, aliased]),
        "spreads": _floats(spreads),
        "sizes": _floats(sizes[:-1]),
        "tolerances": _floats(rounding[aliased] + rounding[kept] @ np.abs(inverse @ coordinates[:, aliased])),
    }
    return basis, coordinates[:, -1], float(center[-1])


def _learnt_from_1(design: Document) -> Document:
    """Each state was a list of numbers. Plain powers had none, and a category's levels stand in its terms."""
    learnt: Document = {}
    for text, numbers in design["learnt"].items():
        match text.partition("(")[0]:
            case "mean" | "sd" as function:
                learnt[text] = numbers[function == "sd"]
            case "scale":
                learnt[text] = {"center": numbers[0], "scale": numbers[1]}
            case "poly":
                degree = len(numbers) // 2 - 1
                recurrence = {"center": numbers[0], "shifts": numbers[1 : degree + 1], "norms": numbers[degree + 1 :]}
                learnt[text] = {"degree": degree, "orthonormal": recurrence}
            case _:
                learnt[text] = {"levels": []}
    for factor in (factor for term in design["terms"] for factor in term["factors"]):
        if factor["text"].startswith("poly(") and factor["levels"] is None:
            learnt.setdefault(factor["text"], {"degree": len(factor["suffixes"]), "orthonormal": None})
    return learnt


def _from_3(old: Document) -> Document:
    """Format 3 had values that cannot be trusted. Each is mended, or dropped to be worked out again from the rows."""
    design, spec = old["design"], old["spec"]
    # A term after the bar learnt nothing from the fit. Any state that it has is from whoever predicted first.
    fitted = [design["response"], *design["offsets"], spec.get("weights") or ""]
    fitted += [factor["text"] for term in design["terms"] for factor in term["factors"]]
    learnt = {
        call: state
        for call, state in design["learnt"].items()
        if any(call in text for text in fitted) or not any(call in text for text in design.get("absorbed", ()))
    }
    # A variable's mean was over the rows of a binomial model, and not over their trials.
    typical = old.get("typical")
    has_trials = "binomial" in spec.get("family", "") and (spec.get("weights") or "cbind(" in design["response"])
    if typical and has_trials and old["origin"].get("rows_kept", True):
        typical = {name: values | {"mean": np.nan} for name, values in typical.items()}
    # Its terms took a float32 at its exact value, and their levels and breaks rest on that.
    columns = {
        name: own | {"sent": {"widened": True}} if own.get("float32") or own["kind"] == "category" else own
        for name, own in old["columns"].items()
    }
    if old["measures"]["df_residual"] < 0:  # Many absorbed effects were counted as more than the rows.
        covariance = old["estimates"]["covariance"]
        estimates = old["estimates"] | {"covariance": covariance | {"df": max(float(covariance["df"]), 0)}}
        old = old | {"measures": old["measures"] | {"df_residual": 0}, "estimates": estimates}
    return old | {"design": design | {"learnt": learnt}, "typical": typical, "columns": columns}


def _pick(document: Document, keys: str) -> Document:
    return {key: document[key] for key in keys.split()}


def _floats(values: Any) -> Document:
    return encode_array(np.asarray(values, dtype=float), "<f8")


# Format 3 changed only the layout of the rows that are kept beside a record.
UPGRADES: dict[int, Callable[[Document], Document]] = {1: _from_1, 2: dict, 3: _from_3}

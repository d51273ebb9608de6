"""From a model's record of format 1 to one of format 2. This knows JSON only, never today's classes."""

from typing import Any

import numpy as np

from app.arrays import decode_array, encode_array

Document = dict[str, Any]


def from_format_1(old: Document) -> Document:
    """Format 1 held the API's summary, and the least-squares factorisation of [X | y]."""
    summary, uncertainty = old["summary"], old["uncertainty"]
    basis, effects, origin = _basis(old["qr"])
    rows = summary["coefficients"]
    if summary["method"] != "least_squares":
        triangle = decode_array(old["qr"]["coordinates"], "<f8")[:, decode_array(basis["kept"], "<i8")]
        effects = triangle @ decode_array(old["centred_estimates"], "<f8")
    return {
        "identity": _pick(summary, "id name created_at expires_at"),
        "spec": _pick(summary, "formula method std_errors conf_level subset weights cluster lags"),
        "design": old["design"] | {"learnt": _learnt(old["design"])},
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


def _basis(qr: Document) -> tuple[Document, Any, float]:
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


def _learnt(design: Document) -> Document:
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


def _pick(document: Document, keys: str) -> Document:
    return {key: document[key] for key in keys.split()}


def _floats(values: Any) -> Document:
    return encode_array(np.asarray(values, dtype=float), "<f8")

"""Predictions as a DataFrame, whether they come as JSON or as CSV."""

import io
from collections.abc import Mapping
from typing import Any

import pandas as pd

from fitline_client.answers import as_frame
from fitline_client.connection import Connection, Table
from fitline_client.errors import FitlineError, warn

_MOST_JSON_ROWS = 100_000
_OPTIONAL = ("back_transformed", "values", "probabilities", "most_likely", "survival")


def predictions(
    connection: Connection, table: "Table | Mapping[str, Any]", fields: dict[str, Any], variables: list[str]
) -> pd.DataFrame:
    if isinstance(table, Mapping):
        is_one_row = not any(map(pd.api.types.is_list_like, table.values()))
        table = pd.DataFrame([table] if is_one_row else dict(table))
    if not isinstance(table, pd.DataFrame):
        return _in_json_or_csv(connection, table, fields, variables)
    # Each row needs its answer, even one that looks like a total.
    return _in_json_or_csv(connection, table, fields | {"totals": "keep"}, variables).set_axis(table.index)


def _in_json_or_csv(connection: Connection, table: Table, fields: dict[str, Any], variables: list[str]) -> pd.DataFrame:
    if not (isinstance(table, pd.DataFrame) and len(table) > _MOST_JSON_ROWS):
        try:
            rows = connection.json("POST", "/predict", table=table, body=fields)["predictions"]
        except FitlineError as error:
            if error.code != "limit_exceeded":
                raise
        else:
            frame = as_frame(list(map(_flattened, rows)))
            return frame.drop(columns=[own for own in _OPTIONAL if own in frame and frame[own].isna().all()]).set_index(
                "row"
            )
    # CSV has no limit on its rows, but gives only the codes of its warnings.
    keep = list(fields.get("keep") or [])
    body = fields | {"keep": keep or variables[:1]}
    response = connection.send("POST", "/predict", table=table, body=body, query={"format": "csv"})
    codes = filter(None, response.headers.get("Fitline-Warnings", "").split(", "))
    warn({"code": code, "message": "Predict fewer rows at once to see which are concerned."} for code in codes)
    frame = pd.read_csv(io.BytesIO(response.content), engine="pyarrow")
    return (frame if keep else frame.loc[:, "fit":]).set_axis(pd.RangeIndex(1, len(frame) + 1, name="row"))


def _flattened(row: dict[str, Any]) -> dict[str, Any]:
    """Gives each outcome's chance and each time's survival the column that it has in CSV."""
    chances = {f"probability_{outcome}": own for outcome, own in (row.pop("probabilities") or {}).items()}
    survival = {
        f"survival_{point['time']:.15g}{'' if name == 'estimate' else f'_{name}'}": point[name]
        for point in row.pop("survival") or []
        for name in ("estimate", "conf_low", "conf_high")
    }
    return row | chances | survival

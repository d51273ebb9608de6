"""A fitted model: its summary, its rows, and the way to a changed one."""

import io
import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from html import escape
from typing import Any

import pandas as pd

from fitline_client.answers import Answer, as_coefficients
from fitline_client.connection import Connection, Table
from fitline_client.dataset import Dataset
from fitline_client.job import work
from fitline_client.options import (
    DateOrder,
    Decimal,
    Family,
    LambdaRule,
    Link,
    Method,
    Scheme,
    StdErrors,
    Totals,
    Types,
    as_list,
    fields_of,
)
from fitline_client.questions import Questions

_MEASURES = (
    *("n", "n_dropped", "events", "r_squared", "adj_r_squared", "within_r_squared", "sigma"),
    *("deviance", "null_deviance", "theta", "concordance", "tau", "aic"),
)
_QUOTED_OR_SIGN = re.compile(r"""`(?:\\.|[^`\\])*`|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[()~|]""")


class Model(Questions):
    """The summary's fields, such as `r_squared` and `equation`, are attributes."""

    _origin: "tuple[Table, dict[str, Any]] | None" = None  # The table and the fields, if it was fitted here.

    @classmethod
    def fitted_to(
        cls, connection: Connection, table: Table, fields: dict[str, Any], background: bool | None
    ) -> "Model":
        model = cls(connection, work(connection, "/fit", table, fields, background).json)
        model._origin = table, fields
        return model

    @property
    def coefficients(self) -> pd.DataFrame:
        return as_coefficients(self.json["coefficients"])

    @property
    def fitted(self) -> "pd.Series[float]":
        """The fitted value of each of the table's rows; NaN for one that was not used."""
        return self._rows["fitted"].copy()

    @property
    def residuals(self) -> "pd.Series[float]":
        """Observed less fitted, for each of the table's rows; NaN for one that was not used."""
        return self._rows["residual"].copy()

    @property
    def residual_quartiles(self) -> Answer:
        return Answer(self.json["residuals"])

    def update(
        self,
        formula: str | None = None,
        *,
        table: "Table | None" = None,
        without: Sequence[str] = (),
        family: Family | None = None,
        link: Link | None = None,
        event: str | float | None = None,
        method: Method | None = None,
        std_errors: StdErrors | None = None,
        subset: str | None = None,
        weights: str | None = None,
        frequency: str | None = None,
        sampling_weights: str | None = None,
        strata: str | None = None,
        cluster: str | None = None,
        time: str | None = None,
        lags: int | None = None,
        tau: float | None = None,
        alpha: float | None = None,
        lambda_: float | LambdaRule | None = None,
        start: Mapping[str, float] | None = None,
        scheme: Scheme | None = None,
        folds: int | None = None,
        seed: int | None = None,
        fold_by: str | None = None,
        conf_level: float | None = None,
        name: str | None = None,
        store: bool | None = None,
        keep_rows: bool | None = None,
        ttl_seconds: int | None = None,
        background: bool | None = None,
        decimal: Decimal | None = None,
        na_values: Sequence[str | float] | None = None,
        date_order: DateOrder | None = None,
        types: Types | None = None,
        skip_rows: Sequence[int | str] | None = None,
        totals: Totals | None = None,
        delimiter: str | None = None,
        header_row: int | None = None,
        encoding: str | None = None,
        sheet: str | None = None,
    ) -> "Model":
        """Fits again with changes, and `without` some keywords. As in R, `. ~ . + x` adds a term."""
        changes = fields_of(locals(), "formula", "without")
        own_table, fields = self._origin or self._stored_origin()
        dropped = {"name", "response", "predictors", *(name.removesuffix("_") for name in as_list(without))}
        fields = {name: value for name, value in fields.items() if name not in dropped} | changes
        fields["formula"] = _updated(self.json["formula"], formula or ". ~ .")
        return Model.fitted_to(self._connection, own_table if table is None else table, fields, background)

    def __repr__(self) -> str:
        title, table, notes = self._shown()
        return "\n".join([title, "", table.to_string(float_format="{:.5g}".format), "", *notes])

    def _repr_html_(self) -> str:
        title, table, notes = self._shown()
        paragraphs = "".join(f"<p>{escape(note)}</p>" for note in notes)
        return f"<p><code>{escape(title)}</code></p>{table.to_html(float_format='{:.5g}'.format)}{paragraphs}"

    def _shown(self) -> tuple[str, pd.DataFrame, list[str]]:
        summary = self.json
        measures = {name: value for name in _MEASURES if (value := summary[name]) is not None}
        measures |= {"lambda": summary["penalty"]["lambda"]} if summary["penalty"] else {}
        notes = [
            ", ".join(f"{name} {value:{',' if isinstance(value, int) else '.5g'}}" for name, value in measures.items()),
            *(f"Absorbed: {own['term']}, with {own['levels']:,} levels" for own in summary["absorbed"]),
            *(f"Random effects: {', '.join(own['terms'])} by {own['group']}" for own in summary["random"]),
            summary["reading"],
            *(f"{notice['code']}: {notice['message']}" for notice in summary["warnings"]),
        ]
        event = f" for {summary['event']}" if summary["event"] else ""
        about = [
            summary["group"],
            f"{summary['family']}{event}",
            summary["method"],
            f"{summary['std_errors'] or 'no'} errors",
        ]
        table = as_coefficients(summary["coefficients"] + summary["thresholds"])
        shown = table.drop(columns="std_estimate", errors="ignore").dropna(axis=1, how="all")
        return f"{summary['formula']} ({', '.join(filter(None, about))})", shown, notes

    @cached_property
    def _rows(self) -> pd.DataFrame:
        content = self._connection.send("GET", f"/fit/{self.id}/diagnostics", query={"format": "csv"}).content
        rows = pd.read_csv(
            io.BytesIO(content), usecols=["row", "fitted", "residual"], index_col="row", float_precision="round_trip"
        )
        table = self._origin and self._origin[0]
        return rows.reindex(range(1, len(table) + 1)).set_axis(table.index) if isinstance(table, pd.DataFrame) else rows

    def _stored_origin(self) -> "tuple[Table, dict[str, Any]]":
        if not (request := self.json["request"]) or self.json["group"]:
            raise ValueError("Only a model from `fit`, or one of a whole data set, knows the request that made it.")
        fields = dict(request)
        return Dataset(
            self._connection, self._connection.send("GET", f"/datasets/{fields.pop('dataset_id')}").json()
        ), fields


def _updated(old: str, new: str) -> str:
    """A dot on the left stands for the old response, and one that opens the right side for the old terms."""
    (response, side), (new_response, new_side) = _split(old, "~"), _split(new, "~")
    if changes := re.fullmatch(r"~\s*\.(?![\w.])(.*)", new_side, re.DOTALL):
        (terms, ending), (more, new_ending) = _split(side[1:], "|"), _split(changes[1], "|")
        terms = f"({terms})" if more[:1] in tuple("*:^/") else terms
        new_side = " ".join(filter(None, ["~", terms, more, new_ending or ending]))
    return f"{response if new_response in ('', '.') else new_response} {new_side}"


def _split(text: str, sign: str) -> tuple[str, str]:
    """Splits before the first such sign that is outside all brackets and quotes."""
    depth = 0
    for found in _QUOTED_OR_SIGN.finditer(text):
        depth += {"(": 1, ")": -1}.get(found[0], 0)
        if found[0] == sign and not depth:
            return text[: found.start()].strip(), text[found.start() :]
    return text.strip(), ""

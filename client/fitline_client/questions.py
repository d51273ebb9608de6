"""What can be asked of a stored model."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal
from urllib.parse import quote

import pandas as pd

from fitline_client.answers import Answer, Document, as_coefficients, as_frame
from fitline_client.connection import Connection, Table
from fitline_client.errors import FitlineError, warn
from fitline_client.options import (
    Adjustment,
    Compare,
    DateOrder,
    Decimal,
    ImageFormat,
    OnFault,
    Picture,
    RowOrder,
    Totals,
    Types,
    as_list,
    fields_of,
)
from fitline_client.predictions import predictions

_ROWS_A_PAGE = 100_000


class Questions(Answer):
    def __init__(self, connection: Connection, json: dict[str, Any]) -> None:
        super().__init__(json)
        self._connection = connection

    @property
    def id(self) -> str:
        if self.json["id"] is None:
            raise ValueError("The model was fitted with store=False, so it has only its summary.")
        return str(self.json["id"])

    def predict(
        self,
        table: "Table | Mapping[str, Any]",
        *,
        times: Sequence[float] | None = None,
        keep: Sequence[str] | None = None,
        on_unknown_level: OnFault | None = None,
        on_non_finite: OnFault | None = None,
        conf_level: float | None = None,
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
    ) -> pd.DataFrame:
        """Predicts a table, or a dict of values or of lists. A DataFrame's predictions have its own index."""
        fields = fields_of(locals()) | {"model_id": self.id}
        return predictions(self._connection, table, fields, [own["name"] for own in self.json["variables"]])

    def inverse(
        self,
        variable: str,
        responses: float | Sequence[float],
        *,
        at: Mapping[str, Any] | None = None,
        conf_level: float | None = None,
    ) -> pd.DataFrame:
        """Finds the value of `variable` that would give each reading, with the other variables `at` given values."""
        body = fields_of(locals()) | {"responses": [None if pd.isna(own) else own for own in as_list(responses)]}
        found = as_frame(self._ask("POST", "inverse", body=body).json["estimates"])
        return found.set_axis(responses.index) if isinstance(responses, pd.Series) else found

    def evaluate(
        self,
        table: Table,
        *,
        by: str | None = None,
        threshold: float | None = None,
        conf_level: float | None = None,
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
    ) -> Answer:
        return self._ask("POST", "evaluate", table=table, body=fields_of(locals()))

    def simulate(
        self,
        table: "Table | None" = None,
        *,
        seed: int | None = None,
        coefficients: Mapping[str, float] | None = None,
        sigma: float | None = None,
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
    ) -> pd.DataFrame:
        return pd.DataFrame(self._ask("POST", "simulate", table=table, body=fields_of(locals())).json["data"])

    def anova(self, type: int = 1) -> pd.DataFrame:
        return as_frame(self._ask("GET", "anova", query={"type": type}).json["terms"]).set_index("term")

    def test(self, *hypotheses: str, conf_level: float | None = None) -> Answer:
        return self._ask("POST", "test", body=fields_of(locals()))

    def means(
        self,
        of: str | Sequence[str],
        *,
        by: str | Sequence[str] | None = None,
        at: Mapping[str, Any] | None = None,
        compare: Compare | None = None,
        adjust: Adjustment | None = None,
        conf_level: float | None = None,
    ) -> Answer:
        return self._ask("POST", "means", body=_with_lists(fields_of(locals()), "of", "by"))

    def effects(
        self,
        *,
        variables: str | Sequence[str] | None = None,
        by: str | None = None,
        conf_level: float | None = None,
    ) -> Answer:
        return self._ask("POST", "effects", body=_with_lists(fields_of(locals()), "variables"))

    def covariance(self) -> pd.DataFrame:
        found = self._ask("GET", "covariance").json
        return pd.DataFrame(found["covariance"], found["terms"], found["terms"], dtype=float)

    def intervals(self, conf_level: float | None = None, kind: Literal["wald", "profile"] = "wald") -> pd.DataFrame:
        summary = self._ask("GET", "summary", query={"conf_level": conf_level, "intervals": kind})
        return as_coefficients(summary.json["coefficients"])[["conf_low", "conf_high"]]

    def diagnostics(self, *, sort: RowOrder | None = None, offset: int = 0, limit: int | None = None) -> Answer:
        """Checks the assumptions. `rows` has all the table's rows, unless a `limit` is given or a warning says not."""
        found = self._ask("GET", "diagnostics", query=fields_of(locals()))
        rows, size = found.json["rows"], _ROWS_A_PAGE
        while limit is None and offset + len(rows) < found.total_rows:
            query = {"sort": sort, "offset": offset + len(rows), "limit": size}
            try:
                rows += self._connection.send("GET", f"/fit/{self.id}/diagnostics", query=query).json()["rows"]
            except FitlineError as error:
                if error.code == "limit_exceeded" and (size := size // 10):
                    continue
                warn([{"code": error.code, "message": f"`rows` has only {len(rows):,} rows. {error.detail}"}])
                break
        return found

    def plot(
        self,
        kind: Picture = "fit",
        *,
        format: ImageFormat | None = None,
        width: int | None = None,
        x: str | None = None,
        x_min: float | str | None = None,
        x_max: float | str | None = None,
        with_: Sequence[str] | None = None,
    ) -> Document:
        """Draws one of the model's `pictures`. `with_` has the ids of other models, to draw on top of the fit."""
        query = fields_of(locals(), "kind")
        return self._connection.document("GET", f"/fit/{self.id}/plots/{quote(kind, safe='')}", query=query)

    def plot_means(
        self,
        of: str | Sequence[str],
        format: ImageFormat = "png",
        *,
        width: int | None = None,
        by: str | Sequence[str] | None = None,
        at: Mapping[str, Any] | None = None,
        compare: Compare | None = None,
        adjust: Adjustment | None = None,
        conf_level: float | None = None,
    ) -> Document:
        body = _with_lists(fields_of(locals(), "format", "width"), "of", "by")
        query = {"format": format, "width": width}
        return self._connection.document("POST", f"/fit/{self.id}/means/plot", body=body, query=query)

    def plot_effects(
        self,
        format: ImageFormat = "png",
        *,
        width: int | None = None,
        variables: str | Sequence[str] | None = None,
        by: str | None = None,
        conf_level: float | None = None,
    ) -> Document:
        body = _with_lists(fields_of(locals(), "format", "width"), "variables")
        query = {"format": format, "width": width}
        return self._connection.document("POST", f"/fit/{self.id}/effects/plot", body=body, query=query)

    def report(self) -> Document:
        return self._connection.document("GET", f"/fit/{self.id}/report")

    def random_effects(self) -> pd.DataFrame:
        """Each group's departure from a mixed model's fixed coefficients."""
        return pd.DataFrame(self._ask("GET", "random-effects").effects)

    def export(self) -> dict[str, Any]:
        """The model as a document for `Fitline.import_model`. It holds no rows."""
        return self._ask("GET", "export").json

    def sql(self, dialect: Literal["sqlite", "postgresql", "duckdb"]) -> str:
        return self._connection.send("GET", f"/fit/{self.id}/export", query={"format": "sql", "dialect": dialect}).text

    def set_alias(self, alias: str, *, replaces: "Questions | None" = None) -> Answer:
        """Points the alias at this model. With `replaces`, it moves only if it still stands for that model."""
        headers, path = {"If-Match": f'"{replaces.id}"'} if replaces else {}, f"/aliases/{quote(alias, safe='')}"
        return Answer(self._connection.json("PUT", path, body={"model_id": self.id}, headers=headers))

    def delete(self) -> None:
        self._connection.send("DELETE", f"/fit/{self.id}")

    def _ask(self, method: str, question: str, **request: Any) -> Answer:
        return Answer(self._connection.json(method, f"/fit/{self.id}/{question}", **request))


def _with_lists(fields: dict[str, Any], *names: str) -> dict[str, Any]:
    at = {"at": {name: as_list(values) for name, values in fields["at"].items()}} if "at" in fields else {}
    return fields | {name: as_list(fields[name]) for name in names if name in fields} | at

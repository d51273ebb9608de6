"""A fitted model, and all that can be asked of it."""

import io
from html import escape
from typing import Any, Literal
from urllib.parse import quote

import pandas as pd

from fitline_client.answers import Answer, Document, as_frame
from fitline_client.connection import Connection, Table
from fitline_client.errors import FitlineError, warn

_MOST_JSON_ROWS = 100_000
_MEASURES = ("n", "n_dropped", "r_squared", "adj_r_squared", "sigma", "deviance", "null_deviance", "theta", "aic")


class Model(Answer):
    """The summary's fields, such as `r_squared` and `equation`, are attributes."""

    def __init__(self, connection: Connection, json: dict[str, Any]) -> None:
        super().__init__(json)
        self._connection = connection

    @property
    def id(self) -> str:
        if self.json["id"] is None:
            raise ValueError("The model was fitted with store=False, so it has only its summary.")
        return str(self.json["id"])

    @property
    def coefficients(self) -> pd.DataFrame:
        return as_frame(self.json["coefficients"]).set_index("term")

    def predict(self, table: Table, **fields: Any) -> pd.DataFrame:
        """The predictions, under a DataFrame's own index and otherwise by row number."""
        fields = {"model_id": self.id, **fields}
        if not isinstance(table, pd.DataFrame):
            return self._predictions(table, fields)
        # Each row needs its answer, even one that looks like a total.
        return self._predictions(table, fields | {"totals": "keep"}).set_axis(table.index)

    def evaluate(self, table: Table, **fields: Any) -> Answer:
        return self._ask("POST", "evaluate", table=table, body=fields)

    def simulate(self, table: "Table | None" = None, **fields: Any) -> pd.DataFrame:
        return pd.DataFrame(self._ask("POST", "simulate", table=table, body=fields).json["data"])

    def anova(self, type: int = 1) -> pd.DataFrame:
        return as_frame(self._ask("GET", "anova", query={"type": type}).json["terms"]).set_index("term")

    def test(self, *hypotheses: str, **fields: Any) -> Answer:
        return self._ask("POST", "test", body={"hypotheses": hypotheses, **fields})

    def means(self, of: list[str], **fields: Any) -> Answer:
        return self._ask("POST", "means", body={"of": of, **fields})

    def effects(self, **fields: Any) -> Answer:
        return self._ask("POST", "effects", body=fields)

    def covariance(self) -> pd.DataFrame:
        found = self._ask("GET", "covariance").json
        return pd.DataFrame(found["covariance"], found["terms"], found["terms"], dtype=float)

    def intervals(self, conf_level: float | None = None, kind: Literal["wald", "profile"] = "wald") -> pd.DataFrame:
        summary = self._ask("GET", "summary", query={"conf_level": conf_level, "intervals": kind})
        return Model(self._connection, summary.json).coefficients[["conf_low", "conf_high"]]

    def diagnostics(self, **query: Any) -> Answer:
        return self._ask("GET", "diagnostics", query=query)

    def plot(self, kind: str = "fit", **query: Any) -> Document:
        return self._connection.document("GET", f"/fit/{self.id}/plots/{quote(kind, safe='')}", query=query)

    def plot_means(self, of: list[str], format: str = "png", **fields: Any) -> Document:
        return self._connection.document(
            "POST", f"/fit/{self.id}/means/plot", body={"of": of, **fields}, query={"format": format}
        )

    def plot_effects(self, format: str = "png", **fields: Any) -> Document:
        return self._connection.document("POST", f"/fit/{self.id}/effects/plot", body=fields, query={"format": format})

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

    def set_alias(self, alias: str, *, replaces: "Model | None" = None) -> Answer:
        """Points the alias at this model. With `replaces`, it moves only if it still stands for that model."""
        headers, path = {"If-Match": f'"{replaces.id}"'} if replaces else {}, f"/aliases/{quote(alias, safe='')}"
        return Answer(self._connection.json("PUT", path, body={"model_id": self.id}, headers=headers))

    def delete(self) -> None:
        self._connection.send("DELETE", f"/fit/{self.id}")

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
        notes = [
            ", ".join(f"{name} {value:{',' if isinstance(value, int) else '.5g'}}" for name, value in measures.items())
        ]
        notes += [f"{notice['code']}: {notice['message']}" for notice in summary["warnings"]]
        event = f" for {summary['event']}" if summary["event"] else ""
        title = (
            f"{summary['formula']} ({summary['family']}{event}, {summary['method']}, {summary['std_errors']} errors)"
        )
        return title, self.coefficients.drop(columns="std_estimate").dropna(axis=1, how="all"), notes

    def _ask(self, method: str, question: str, **request: Any) -> Answer:
        return Answer(self._connection.json(method, f"/fit/{self.id}/{question}", **request))

    def _predictions(self, table: Table, fields: dict[str, Any]) -> pd.DataFrame:
        if not (isinstance(table, pd.DataFrame) and len(table) > _MOST_JSON_ROWS):
            try:
                frame = as_frame(self._connection.json("POST", "/predict", table=table, body=fields)["predictions"])
                return frame.drop(columns=["back_transformed", "values"], errors="ignore").set_index("row")
            except FitlineError as error:
                if "MAX_JSON_ROWS" not in error.detail:
                    raise
        # CSV has no limit on its rows, but gives only the codes of its warnings.
        keep = fields.get("keep") or []
        fields = fields | {"keep": keep or [variable["name"] for variable in self.json["variables"][:1]]}
        response = self._connection.send("POST", "/predict", table=table, body=fields, query={"format": "csv"})
        codes = filter(None, response.headers.get("Fitline-Warnings", "").split(", "))
        warn({"code": code, "message": "Predict fewer rows at once to see which are concerned."} for code in codes)
        frame = pd.read_csv(io.BytesIO(response.content), engine="pyarrow")
        return (frame if keep else frame.loc[:, "fit":]).set_axis(pd.RangeIndex(1, len(frame) + 1, name="row"))

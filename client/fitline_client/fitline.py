"""The way in."""

import json
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pandas as pd

from fitline_client.answers import Answer, Document, as_frame
from fitline_client.connection import Connection, Table
from fitline_client.dataset import Dataset
from fitline_client.errors import warn
from fitline_client.job import Job
from fitline_client.model import Model


class Fitline:
    """A table is a DataFrame, a file's path or a `Dataset`. Other keywords are the endpoint's own fields."""

    def __init__(
        self, url: str = "http://127.0.0.1:8000", api_key: str | None = None, *, timeout: float = 600, retries: int = 5
    ) -> None:
        self._connection = Connection(url, api_key, timeout, retries)

    def __enter__(self) -> "Fitline":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.http.close()

    def fit(self, table: Table, formula: str, *, background: bool | None = None, **fields: Any) -> Model:
        return Model(self._connection, self._work("/fit", table, fields | {"formula": formula}, background).json)

    def fit_groups(
        self, table: Table, formula: str, by: str, *, background: bool | None = None, **fields: Any
    ) -> dict[str, Model]:
        """A group that cannot be fitted is left out, with a warning."""
        models: dict[str, Model] = {}
        for own in self._work("/fit/groups", table, fields | {"formula": formula, "by": by}, background).json["groups"]:
            notices = own["model"]["warnings"] if own["model"] else [own["error"] | {"message": own["error"]["detail"]}]
            warn(notice | {"message": f"Group {own['group']!r}: {notice['message']}"} for notice in notices)
            models |= {own["group"]: Model(self._connection, own["model"])} if own["model"] else {}
        return models

    def cross_validate(self, table: Table, formula: str, *, background: bool | None = None, **fields: Any) -> Answer:
        return self._work("/fit/cross-validate", table, fields | {"formula": formula}, background)

    def compare(self, *models: Model) -> pd.DataFrame:
        body = {"model_ids": [model.id for model in models]}
        return as_frame(self._connection.json("POST", "/fit/compare", body=body)["models"])

    def correlation(self, table: Table, x: str, y: str, **fields: Any) -> Answer:
        return Answer(self._connection.json("POST", "/correlation", table=table, body=fields | {"x": x, "y": y}))

    def correlation_matrix(self, table: Table, *, background: bool | None = None, **fields: Any) -> Answer:
        """`estimate`, `p_value` and the other squares are DataFrames."""
        return self._work("/correlation-matrix", table, fields, background)

    def correlation_from_summary(self, r: float, n: int, **fields: Any) -> Answer:
        return Answer(self._connection.json("POST", "/correlation/from-summary", body=fields | {"r": r, "n": n}))

    def compare_correlations(self, table: "Table | None" = None, **fields: Any) -> Answer:
        return Answer(self._connection.json("POST", "/correlation/compare", table=table, body=fields))

    def plot_correlation(self, table: Table, x: str, y: str, format: str = "png", **fields: Any) -> Document:
        body = fields | {"x": x, "y": y}
        return self._connection.document("POST", "/correlation/plot", table=table, body=body, query={"format": format})

    def plot_matrix(self, table: Table, kind: str = "heatmap", format: str = "png", **fields: Any) -> Document:
        query = {"kind": kind, "format": format}
        return self._connection.document("POST", "/correlation-matrix/plot", table=table, body=fields, query=query)

    def simulate(self, n: int, means: dict[str, float], **fields: Any) -> pd.DataFrame:
        return pd.DataFrame(self._connection.json("POST", "/simulate", body=fields | {"n": n, "means": means})["data"])

    def model(self, reference: str) -> Model:
        """The model with this id or alias."""
        return Model(self._connection, self._get("/fit", reference))

    def models(self, name: str | None = None) -> pd.DataFrame:
        return as_frame(self._connection.pages("/fit", "models", name=name))

    def kinds(self) -> pd.DataFrame:
        """Each kind of model, with the options that it accepts and the questions that it answers."""
        return pd.DataFrame(self._connection.json("GET", "/kinds")["kinds"]).set_index("kind")

    def import_model(self, export: dict[str, Any] | str | Path, **query: Any) -> Model:
        """Imports what `Model.export` gave, or a file that holds it."""
        body = export if isinstance(export, dict) else json.loads(Path(export).read_bytes())
        return Model(self._connection, self._connection.json("POST", "/fit/import", body=body, query=query))

    def aliases(self) -> pd.DataFrame:
        return as_frame(self._connection.json("GET", "/aliases")["aliases"])

    def delete_alias(self, alias: str) -> None:
        self._connection.send("DELETE", f"/aliases/{quote(alias, safe='')}")

    def upload(self, table: Table, **fields: Any) -> Dataset:
        return Dataset(self._connection, self._connection.json("POST", "/datasets", table=table, body=fields))

    def register(self, uri: str, **fields: Any) -> Dataset:
        """Parquet files that the service can read where they lie."""
        return Dataset(self._connection, self._connection.json("POST", "/datasets", body=fields | {"uri": uri}))

    def dataset(self, dataset_id: str) -> Dataset:
        return Dataset(self._connection, self._get("/datasets", dataset_id))

    def datasets(self, name: str | None = None) -> pd.DataFrame:
        return as_frame(self._connection.pages("/datasets", "datasets", name=name))

    def job(self, job_id: str) -> Job:
        return Job(self._connection, self._get("/jobs", job_id))

    def jobs(self) -> pd.DataFrame:
        return as_frame(self._connection.pages("/jobs", "jobs"))

    def _get(self, collection: str, reference: str) -> dict[str, Any]:
        return self._connection.json("GET", f"{collection}/{quote(reference, safe='')}")

    def _work(self, path: str, table: Table, fields: dict[str, Any], background: bool | None) -> Answer:
        """Sends a request. By default it is a job only for a data set with a `uri`, which may be of any size."""
        if not (background or (background is None and isinstance(table, Dataset) and table.uri)):
            return Answer(self._connection.json("POST", path, table=table, body=fields))
        accepted = self._connection.json("POST", path, table=table, body=fields, headers={"Prefer": "respond-async"})
        return Job(self._connection, accepted).wait()

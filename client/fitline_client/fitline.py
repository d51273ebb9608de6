"""The way in, and the calls about what is stored."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pandas as pd

from fitline_client.answers import as_frame
from fitline_client.connection import Connection, Table
from fitline_client.correlations import Correlations
from fitline_client.dataset import Dataset
from fitline_client.fitting import Fitting
from fitline_client.job import Job
from fitline_client.model import Model
from fitline_client.options import DateOrder, Decimal, Totals, Types, fields_of


class Fitline(Fitting, Correlations):
    """A table is a DataFrame, a file's path or a `Dataset`. The keywords are the endpoints' own fields."""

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

    def simulate(
        self,
        n: int,
        means: Mapping[str, float],
        *,
        covariance: Any | None = None,
        correlation: Any | None = None,
        sds: Sequence[float] | None = None,
        seed: int | None = None,
    ) -> pd.DataFrame:
        """Draws normal columns. A matrix is a list of lists, or an array."""
        return pd.DataFrame(self._connection.json("POST", "/simulate", body=fields_of(locals()))["data"])

    def model(self, reference: str) -> Model:
        """The model with this id or alias."""
        return Model(self._connection, self._get("/fit", reference))

    def models(self, name: str | None = None) -> pd.DataFrame:
        return as_frame(self._connection.pages("/fit", "models", name=name))

    def kinds(self) -> pd.DataFrame:
        """Each kind of model, with the options that it accepts and the questions that it answers."""
        return pd.DataFrame(self._connection.json("GET", "/kinds")["kinds"]).set_index("kind")

    def import_model(
        self, export: dict[str, Any] | str | Path, *, name: str | None = None, ttl_seconds: int | None = None
    ) -> Model:
        """Imports what `Model.export` gave, or a file that holds it."""
        body = export if isinstance(export, dict) else json.loads(Path(export).read_bytes())
        query = {"name": name, "ttl_seconds": ttl_seconds}
        return Model(self._connection, self._connection.json("POST", "/fit/import", body=body, query=query))

    def aliases(self) -> pd.DataFrame:
        return as_frame(self._connection.json("GET", "/aliases")["aliases"])

    def delete_alias(self, alias: str) -> None:
        self._connection.send("DELETE", f"/aliases/{quote(alias, safe='')}")

    def upload(
        self,
        table: Table,
        *,
        name: str | None = None,
        ttl_seconds: int | None = None,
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
    ) -> Dataset:
        return Dataset(
            self._connection, self._connection.json("POST", "/datasets", table=table, body=fields_of(locals()))
        )

    def register(
        self,
        uri: str,
        *,
        name: str | None = None,
        ttl_seconds: int | None = None,
        decimal: Decimal | None = None,
        na_values: Sequence[str | float] | None = None,
        date_order: DateOrder | None = None,
        types: Types | None = None,
        skip_rows: Sequence[int | str] | None = None,
        totals: Totals | None = None,
    ) -> Dataset:
        """Parquet files that the service can read where they lie."""
        return Dataset(self._connection, self._connection.json("POST", "/datasets", body=fields_of(locals())))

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

"""The calls that fit models, and that set them beside each other."""

from collections.abc import Mapping, Sequence
from typing import Literal

import pandas as pd

from fitline_client.answers import Answer, as_frame
from fitline_client.connection import Connection, Table
from fitline_client.errors import warn
from fitline_client.job import work
from fitline_client.model import Model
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
    fields_of,
)


class Fitting:
    _connection: Connection

    def fit(
        self,
        table: Table,
        formula: str,
        *,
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
    ) -> Model:
        """Fits a formula in R's language, such as `log(y) ~ x + group`. The keywords are the fields of POST /fit."""
        return Model.fitted_to(self._connection, table, fields_of(locals()), background)

    def fit_groups(
        self,
        table: Table,
        formula: str,
        by: str,
        *,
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
    ) -> dict[str, Model]:
        """Fits a model for each value of `by`. A group that cannot be fitted is left out, with a warning."""
        groups = work(self._connection, "/fit/groups", table, fields_of(locals()), background).json["groups"]
        for own in groups:
            notices = own["model"]["warnings"] if own["model"] else [own["error"] | {"message": own["error"]["detail"]}]
            warn(notice | {"message": f"Group {own['group']!r}: {notice['message']}"} for notice in notices)
        return {own["group"]: Model(self._connection, own["model"]) for own in groups if own["model"]}

    def cross_validate(
        self,
        table: Table,
        formula: str,
        *,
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
    ) -> Answer:
        return work(self._connection, "/fit/cross-validate", table, fields_of(locals()), background)

    def compare(self, *models: Model) -> pd.DataFrame:
        body = {"model_ids": [model.id for model in models]}
        return as_frame(self._connection.json("POST", "/fit/compare", body=body)["models"])

    def table(
        self,
        *models: Model,
        format: Literal["markdown", "latex", "html", "csv"] = "markdown",
        ratios: bool | None = None,
        intervals: bool | None = None,
        conf_level: float | None = None,
    ) -> str:
        """Writes the models side by side, as for a paper."""
        body = fields_of(locals(), "models", "format") | {"model_ids": [model.id for model in models]}
        return self._connection.send("POST", "/fit/table", body=body, query={"format": format}).text

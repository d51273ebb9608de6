"""The calls about correlations."""

from collections.abc import Sequence
from typing import Literal

from fitline_client.answers import Answer, Document
from fitline_client.connection import Connection, Table
from fitline_client.job import work
from fitline_client.options import (
    Alternative,
    Coefficient,
    DateOrder,
    Decimal,
    ImageFormat,
    MatrixAdjustment,
    Missing,
    Order,
    Totals,
    Types,
    fields_of,
)


class Correlations:
    _connection: Connection

    def correlation(
        self,
        table: Table,
        x: str,
        y: str,
        *,
        method: Coefficient | None = None,
        alternative: Alternative | None = None,
        control: Sequence[str] | None = None,
        subset: str | None = None,
        conf_level: float | None = None,
        frequency: str | None = None,
        sampling_weights: str | None = None,
        resamples: int | None = None,
        seed: int | None = None,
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
        return Answer(self._connection.json("POST", "/correlation", table=table, body=fields_of(locals())))

    def correlation_matrix(
        self,
        table: Table,
        *,
        columns: Sequence[str] | None = None,
        method: Coefficient | None = None,
        missing: Missing | None = None,
        order: Order | None = None,
        partial: bool | None = None,
        subset: str | None = None,
        adjust: MatrixAdjustment | None = None,
        conf_level: float | None = None,
        frequency: str | None = None,
        sampling_weights: str | None = None,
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
        """`estimate`, `p_value` and the other squares are DataFrames."""
        return work(self._connection, "/correlation-matrix", table, fields_of(locals()), background)

    def correlation_from_summary(
        self,
        r: float,
        n: int,
        *,
        mean_x: float | None = None,
        mean_y: float | None = None,
        sd_x: float | None = None,
        sd_y: float | None = None,
        conf_level: float | None = None,
    ) -> Answer:
        return Answer(self._connection.json("POST", "/correlation/from-summary", body=fields_of(locals())))

    def compare_correlations(
        self,
        table: "Table | None" = None,
        *,
        r1: float | None = None,
        n1: int | None = None,
        r2: float | None = None,
        n2: int | None = None,
        x: str | None = None,
        y1: str | None = None,
        y2: str | None = None,
        conf_level: float | None = None,
        resamples: int | None = None,
        seed: int | None = None,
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
        """Compares the correlations of two samples, or those of `x` with `y1` and `y2` in one table."""
        return Answer(self._connection.json("POST", "/correlation/compare", table=table, body=fields_of(locals())))

    def plot_correlation(
        self,
        table: Table,
        x: str,
        y: str,
        format: ImageFormat = "png",
        *,
        width: int | None = None,
        color_by: str | None = None,
        method: Coefficient | None = None,
        subset: str | None = None,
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
    ) -> Document:
        body, query = fields_of(locals(), "format", "width"), {"format": format, "width": width}
        return self._connection.document("POST", "/correlation/plot", table=table, body=body, query=query)

    def plot_matrix(
        self,
        table: Table,
        kind: Literal["heatmap", "pairs"] = "heatmap",
        format: ImageFormat = "png",
        *,
        columns: Sequence[str] | None = None,
        method: Coefficient | None = None,
        missing: Missing | None = None,
        order: Order | None = None,
        partial: bool | None = None,
        subset: str | None = None,
        adjust: MatrixAdjustment | None = None,
        conf_level: float | None = None,
        frequency: str | None = None,
        sampling_weights: str | None = None,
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
    ) -> Document:
        body, query = fields_of(locals(), "kind", "format"), {"kind": kind, "format": format}
        return self._connection.document("POST", "/correlation-matrix/plot", table=table, body=body, query=query)

"""A DataFrame as Parquet, with every column as it is."""

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq


def as_parquet(frame: pd.DataFrame) -> bytes:
    columns = [_array(frame.iloc[:, at]) for at in range(frame.shape[1])]
    table, sink = pa.Table.from_arrays(columns, [str(name) for name in frame.columns]), pa.BufferOutputStream()
    # Looking for repeats among numbers takes longer than sending them.
    labels = [field.name for field in table.schema if not pa.types.is_floating(field.type)]
    pq.write_table(table, sink, use_dictionary=labels, compression="lz4", write_statistics=False)
    return bytes(sink.getvalue())


def _array(column: "pd.Series") -> pa.Array:
    if isinstance(column.dtype, pd.CategoricalDtype):  # Parquet keeps the order of text levels only.
        column = column.cat.rename_categories([_label(level) for level in column.cat.categories])
    elif isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    try:
        return pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # Cells of several types. The service says so if the column is used.
        return pa.array(column.map(_label, na_action="ignore"), pa.string(), from_pandas=True)


def _label(value: object) -> str:
    """The value as the service labels a level."""
    if pd.api.types.is_bool(value):
        return str(value).upper()
    return f"{value:.15g}" if isinstance(value, float) else str(value).removesuffix(" 00:00:00")

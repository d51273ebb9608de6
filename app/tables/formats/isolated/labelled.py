"""Reads a Stata or SPSS file."""

from typing import IO, Any

import numpy as np
import pyreadstat

from app.tables.formats.isolated.child import Answer, Settings, check, check_text, serve


def read(file: IO[bytes], settings: Settings) -> Answer:
    reader = pyreadstat.read_dta if settings["format"] == "stata" else pyreadstat.read_sav
    _, about = reader(file, metadataonly=True, output_format="dict")
    width = max(1, about.number_columns)
    check(settings, "max_cells", (about.number_rows or 0) * width, "cells in the table")
    file.seek(0)
    # SPSS need not say how many rows follow. One more than the limit is enough for a refusal.
    most = 0 if about.number_rows else settings["limits"]["max_cells"] // width + 1
    columns, about = reader(file, output_format="dict", row_limit=most)
    sent = [own if name in about.variable_value_labels else _packed(own) for name, own in columns.items()]
    check_text(settings, (own for own in sent if isinstance(own, list)))
    described = [
        {
            "name": name,
            "labels": list(about.variable_value_labels.get(name, {}).items()),
            "float32": about.readstat_variable_types[name] == "float",
        }
        for name in columns
    ]
    return {"columns": described}, sent


def _packed(values: list[Any]) -> list[Any] | bytes:
    return np.array(values, float).tobytes() if set(map(type, values)) <= {float, int, type(None)} else values


if __name__ == "__main__":
    serve(read)

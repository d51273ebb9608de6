"""Reads a Stata or SPSS file."""

from typing import IO, Any

import numpy as np
import pyreadstat

from app.tables.formats.isolated.child import Answer, Refusal, Settings, check, check_text, serve
from app.tables.formats.isolated.stata_records import read_numbers


def read(file: IO[bytes], settings: Settings) -> Answer:
    """Before its version 14, Stata wrote text in the system's encoding, and did not say which that was."""
    named, is_stata = settings["encoding"], settings["format"] == "stata"
    for encoding in [named] if named or not is_stata else ["utf-8", "cp1252"]:
        try:
            return _read(file, settings, encoding)
        except (UnicodeError, pyreadstat.ReadstatError) as error:
            if isinstance(error, pyreadstat.ReadstatError) and not any(
                word in str(error) for word in ("encoding", "character set")
            ):
                raise
    fault = (
        f"the file's text is not in {encoding or 'the encoding that it names'}. Name its own, such as cp1251 or gbk."
    )
    raise Refusal({"field": "encoding", "fault": fault})


def _read(file: IO[bytes], settings: Settings, encoding: str | None) -> Answer:
    reader = pyreadstat.read_dta if settings["format"] == "stata" else pyreadstat.read_sav
    file.seek(0)
    _, about = reader(file, metadataonly=True, output_format="dict", encoding=encoding)
    width = max(1, about.number_columns)
    check(settings, "max_cells", (about.number_rows or 0) * width, "cells in the table")
    names, kinds, wanted = about.column_names, about.readstat_variable_types, set(settings["wanted"])
    # Text is always read, as any column of it may label a row as a total.
    named = [name for name in names if name.casefold() in wanted or kinds[name] == "string"] if wanted else []
    chosen, positions = named or names, {name: at for at, name in enumerate(names)}
    columns: dict[str, Any] = {}
    if settings["format"] == "stata":
        file.seek(0)
        numeric = [name for name in chosen if kinds[name] != "string"]
        found = read_numbers(file.read(), about.number_rows or 0, len(names), [positions[name] for name in numeric])
        columns |= zip(numeric, found or (), strict=False)
    if others := [name for name in chosen if name not in columns]:
        file.seek(0)
        # SPSS need not say how many rows follow. One more than the limit is enough for a refusal.
        most = 0 if about.number_rows else settings["limits"]["max_cells"] // width + 1
        # The library knows dates by a few of their displays only, and wraps durations at 24 hours.
        columns |= reader(
            file,
            output_format="dict",
            usecols=others,
            row_limit=most,
            encoding=encoding,
            disable_datetime_conversion=True,
        )[0]
    sent = [columns[name] if kinds[name] == "string" else np.asarray(columns[name], float).data for name in chosen]
    check_text(settings, (own for own in sent if isinstance(own, list)))
    described = [
        {
            "name": name,
            "position": positions[name],
            "labels": list(about.variable_value_labels.get(name, {}).items()),
            "float32": kinds[name] == "float",
            "display": about.original_variable_types.get(name) or "",
            "measure": about.variable_measure.get(name),
        }
        for name in chosen
    ]
    return {"names": names, "columns": described, "encoding": encoding}, sent


if __name__ == "__main__":
    serve(read)

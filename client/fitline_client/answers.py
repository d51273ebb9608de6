"""Answers in the shapes that an analyst works with."""

from base64 import b64encode
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any

import pandas as pd


class Answer:
    """An answer of the service, whose fields are attributes. A list of records is a DataFrame."""

    def __init__(self, json: dict[str, Any]) -> None:
        self.json = json

    def __getattr__(self, name: str) -> Any:
        if name not in (fields := vars(self).get("json", {})):
            raise AttributeError(name)
        value = fields[name]
        if isinstance(value, list) and all(isinstance(item, dict) for item in value) and name != "aliases":
            return as_frame(value)
        if isinstance(value, list) and value and isinstance(value[0], list):  # A matrix of correlations.
            return pd.DataFrame(value, fields["columns"], fields["columns"], dtype=float)
        return Answer(value) if isinstance(value, dict) else value

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.json]

    def __repr__(self) -> str:
        shown = {
            name: getattr(self, name)
            for name, value in self.json.items()
            if value not in (None, []) and name != "source"
        }
        return "\n".join(
            f"{name}:\n{value}" if "\n" in str(value) else f"{name}: {value}" for name, value in shown.items()
        )


def as_frame(records: list[dict[str, Any]]) -> pd.DataFrame:
    """A field that is an object gives a column for each of its own. A column of nulls alone is NaN."""
    frame = pd.DataFrame(records)
    for name in map(str, list(frame)):
        if any(isinstance(cell, dict) for cell in frame[name]) and name not in ("problem", "error"):
            inner = pd.DataFrame([cell or {} for cell in frame.pop(name)])
            is_input = name in ("at", "values")
            inner.columns = pd.Index([own if is_input and own not in frame else f"{name}_{own}" for own in inner])
            frame = pd.concat([inner, frame] if name == "at" else [frame, inner], axis=1)
    return frame.astype({name: float for name in frame if frame[name].isna().all()})


def as_coefficients(records: list[dict[str, Any]]) -> pd.DataFrame:
    """A table of coefficients by term, or by outcome and term."""
    if any(row["outcome"] for row in records):
        return as_frame(records).set_index(["outcome", "term"])
    return as_frame(records).drop(columns="outcome").set_index("term") if records else pd.DataFrame()


@dataclass(frozen=True, repr=False)
class Document:
    """A picture or a report."""

    content: bytes
    media_type: str

    def save(self, path: str | Path) -> None:
        Path(path).write_bytes(self.content)

    def _repr_html_(self) -> str:
        if self.media_type == "text/html":
            return f'<iframe sandbox width="100%" height="700" srcdoc="{escape(self.content.decode())}"></iframe>'
        return f'<img src="data:{self.media_type};base64,{b64encode(self.content).decode()}">'

"""Requests to the service: sending a table, trying again, and passing on what it says."""

import json
import time
import uuid
from contextlib import ExitStack
from io import BytesIO
from os import PathLike
from pathlib import Path
from typing import Any, Protocol, TypeAlias

import httpx
import pandas as pd

from fitline_client.answers import Document
from fitline_client.errors import FitlineError, warn
from fitline_client.tables import as_parquet


class Stored(Protocol):
    @property
    def id(self) -> str: ...


Table: TypeAlias = "pd.DataFrame | str | PathLike[str] | Stored"
# A DataFrame's gaps are typed, so no text is a mark of one. This one is always missing, and stands for an empty list.
_NO_MARKS = ["#N/A"]


class Connection:
    def __init__(self, url: str, api_key: str | None, timeout: float, retries: int) -> None:
        headers = {"Authorization": f"Bearer {api_key}"} if api_key else {}
        self.http, self._retries = httpx.Client(base_url=url, headers=headers, timeout=timeout), retries

    def json(self, method: str, path: str, **request: Any) -> dict[str, Any]:
        answer: dict[str, Any] = self.send(method, path, **request).json()
        warn(answer.get("warnings", ()))
        return answer

    def document(self, method: str, path: str, **request: Any) -> Document:
        response = self.send(method, path, **request)
        return Document(response.content, response.headers["content-type"].partition(";")[0])

    def pages(self, path: str, field: str, **query: Any) -> list[dict[str, Any]]:
        found, cursor = [], None
        while True:
            page = self.json("GET", path, query=query | {"limit": 1000, "cursor": cursor})
            found += page[field]
            if (cursor := page["next_cursor"]) is None:
                return found

    def send(
        self,
        method: str,
        path: str,
        *,
        table: "Table | None" = None,
        body: dict[str, Any] | None = None,
        query: dict[str, Any] | None = None,
        headers: dict[str, str] | None = None,
    ) -> httpx.Response:
        """Raises `FitlineError` at a refusal. Every try has the same key, so none stores anything twice."""
        headers = ({"Idempotency-Key": uuid.uuid4().hex} if method == "POST" else {}) | (headers or {})
        with ExitStack() as files:
            content = _content(table, body, files)
            if "content" in content:
                headers["Content-Type"] = "application/json"
            for attempt in range(self._retries + 1):
                pause = min(0.25 * 2**attempt, 10)
                try:
                    response = self.http.request(method, path, params=_given(query), headers=headers, **content)
                except (httpx.NetworkError, httpx.ConnectTimeout, httpx.RemoteProtocolError):
                    if attempt == self._retries:
                        raise
                else:
                    if response.status_code != 503 or attempt == self._retries:
                        break
                    wanted = response.headers.get("Retry-After", "")
                    pause = max(pause, int(wanted) if wanted.isdigit() else 0)
                time.sleep(pause)
        if response.headers.get("content-type", "").startswith("application/problem+json"):
            raise FitlineError(response.json())
        return response.raise_for_status()


def _content(table: "Table | None", body: dict[str, Any] | None, files: ExitStack) -> dict[str, Any]:
    if isinstance(table, pd.DataFrame):
        # As a file it is sent in pieces. Given as bytes, all that is left would be copied after each write.
        file = BytesIO(as_parquet(table))
        return {"data": _form({"na_values": _NO_MARKS} | _given(body)), "files": {"file": ("table", file)}}
    if isinstance(table, str | PathLike):
        return {"data": _form(_given(body)), "files": {"file": ("table", files.enter_context(Path(table).open("rb")))}}
    if table is not None and not hasattr(table, "id"):
        raise TypeError(f"A table is a DataFrame, a path or a Dataset, and not a {type(table).__name__}.")
    body = body if table is None else (body or {}) | {"dataset_id": table.id}
    return {} if body is None else {"content": _to_json(_given(body))}


def _given(fields: dict[str, Any] | None) -> dict[str, Any]:
    return {name: value for name, value in (fields or {}).items() if value is not None}


def _form(fields: dict[str, Any]) -> dict[str, Any]:
    plain = json.loads(_to_json(fields))
    return {name: json.dumps(value) if isinstance(value, dict) else value for name, value in plain.items()}


def _to_json(fields: dict[str, Any]) -> str:
    """Writes the fields as JSON, with numpy's and pandas' values as plain ones."""
    return json.dumps(
        fields, default=lambda value: value.isoformat() if hasattr(value, "isoformat") else value.tolist()
    )

"""A table that the service holds."""

from typing import Any

import pandas as pd

from fitline_client.answers import Answer, as_frame
from fitline_client.connection import Connection


class Dataset(Answer):
    """Pass it wherever a table is taken."""

    def __init__(self, connection: Connection, json: dict[str, Any]) -> None:
        super().__init__(json)
        self._connection, self._path = connection, f"/datasets/{json['id']}"

    @property
    def id(self) -> str:
        return str(self.json["id"])

    @property
    def columns(self) -> pd.DataFrame:
        """Each one's type, gaps, spread and problem."""
        return as_frame(self.json["columns"]).set_index("name")

    def describe(self, by: str) -> pd.DataFrame:
        """Describes the columns within each value of the column `by`."""
        groups = self._connection.send("GET", self._path, query={"by": by}).json()["groups"]
        records = [{"group": group["group"], **column} for group in groups for column in group["columns"]]
        return as_frame(records).set_index(["group", "name"])

    def head(self, rows: int = 10, offset: int = 0) -> pd.DataFrame:
        page = self._connection.json("GET", f"{self._path}/rows", query={"limit": rows, "offset": offset})["rows"]
        return pd.DataFrame([row["values"] for row in page], pd.Index([row["row"] for row in page], name="row"))

    def delete(self) -> None:
        self._connection.send("DELETE", self._path)

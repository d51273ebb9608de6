"""Work that the service does in the background."""

import sys
import time
from typing import Any

from fitline_client.answers import Answer
from fitline_client.connection import Connection, Table
from fitline_client.dataset import Dataset
from fitline_client.errors import FitlineError, warn

_BAR = 30


class Job(Answer):
    def __init__(self, connection: Connection, json: dict[str, Any]) -> None:
        super().__init__(json)
        self._connection, self._path = connection, f"/jobs/{json['id']}"

    def wait(self, *, progress: bool = True) -> Answer:
        """Waits for the job's result. Raises its error if it failed or was cancelled. Ctrl-C cancels it."""
        pause = 0.02
        try:
            while self.json["status"] in ("queued", "running"):
                time.sleep(pause := min(1.5 * pause, 0.5))
                self.json = self._connection.json("GET", self._path)
                if progress:
                    self._show()
        except KeyboardInterrupt:
            self.cancel()
            raise
        if self.json["status"] != "succeeded":
            raise FitlineError(
                self.json["error"] or {"code": "cancelled", "detail": "The job was cancelled.", "status": 200}
            )
        warn(self.json["result"]["warnings"])
        return Answer(self.json["result"])

    def cancel(self) -> None:
        """A job that has already ended is erased."""
        self.json = self._connection.json("DELETE", self._path)

    def _show(self) -> None:
        status, share = self.json["status"], self.json["progress"]
        end = "" if status in ("queued", "running") else "\n"
        print(f"\r[{'#' * int(_BAR * share):.<{_BAR}}] {share:4.0%} {status:<9}", end=end, file=sys.stderr, flush=True)


def work(connection: Connection, path: str, table: Table, fields: dict[str, Any], background: bool | None) -> Answer:
    """Sends a request. By default it is a job only for a data set with a `uri`, which may be of any size."""
    if not (background or (background is None and isinstance(table, Dataset) and table.uri)):
        return Answer(connection.json("POST", path, table=table, body=fields))
    accepted = connection.json("POST", path, table=table, body=fields, headers={"Prefer": "respond-async"})
    return Job(connection, accepted).wait()

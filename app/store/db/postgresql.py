"""A connection to PostgreSQL that gives up on a server that has stopped answering."""

from collections.abc import Generator
from time import monotonic
from typing import Any

import psycopg


class ImpatientConnection(psycopg.Connection[Any]):
    """A frozen server's kernel still acknowledges what it is sent, so no timeout of TCP's would end the wait."""

    patience: float = 20

    def wait(self, gen: Any, *arguments: Any, **options: Any) -> Any:
        return super().wait(self._with_deadline(gen), *arguments, **options)

    def _with_deadline(self, steps: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        """psycopg resumes this ten times a second, with nothing if the socket is still silent."""
        deadline, ready = monotonic() + self.patience, None
        while True:
            try:
                ready = yield steps.send(ready)
            except StopIteration as finished:
                return finished.value
            if ready:
                deadline = monotonic() + self.patience
            elif monotonic() > deadline:
                self.pgconn.finish()
                raise psycopg.OperationalError(f"the server gave no answer in {self.patience:g} s")

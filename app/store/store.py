"""The store as the service sees it, with its housekeeping."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread

from app.errors import Problem
from app.logs import log_event
from app.settings import Settings
from app.store.aliases import Aliases
from app.store.database import Database
from app.store.models import Models

_TIDY_SECONDS = 1


class Store:
    def __init__(self, settings: Settings) -> None:
        self.database = Database(settings)
        self.models, self.aliases = Models(self.database, settings), Aliases(self.database)

    def tidy(self) -> None:
        self.models.delete_expired()
        self.database.checkpoint()
        if self.database.file:
            self.database.file.keep_reserve()

    @contextmanager
    def running(self) -> Iterator[None]:
        stop = Event()

        def keep_tidy() -> None:
            while not stop.wait(_TIDY_SECONDS):
                try:
                    self.tidy()
                except Problem as problem:
                    log_event(logging.WARNING, "housekeeping put off", code=problem.code, cause=problem.cause)

        thread = Thread(target=keep_tidy, name="housekeeping", daemon=True)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join(_TIDY_SECONDS)  # Whatever it has not finished by then is safe to leave.
            self.database.close()

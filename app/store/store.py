"""The store as the service sees it, with its housekeeping."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread

from sqlalchemy import select

from app.errors import Problem
from app.logs import log_event
from app.settings import Settings
from app.store.aliases import Aliases
from app.store.database import Database
from app.store.models import Models
from app.store.schema import models

_TIDY_SECONDS = 1


class Store:
    def __init__(self, settings: Settings) -> None:
        self.database = Database(settings)
        self.models, self.aliases = Models(self.database), Aliases(self.database)

    def check(self) -> None:
        with self.database.reading() as connection:
            connection.scalar(select(models.c.id).limit(1))

    def tidy(self) -> None:
        self.database.checkpoint()
        self.models.delete_expired()

    @contextmanager
    def running(self) -> Iterator[None]:
        stop = Event()

        def keep_tidy() -> None:
            while not stop.wait(_TIDY_SECONDS):
                try:
                    self.tidy()
                except Problem as problem:
                    log_event(logging.WARNING, "housekeeping put off", code=problem.code)

        thread = Thread(target=keep_tidy, name="housekeeping", daemon=True)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()
            self.database.close()

"""The store as the service sees it, with its housekeeping."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Event, Thread

from app.errors import Problem
from app.logs import log_event
from app.settings import Settings
from app.store.aliases import Aliases
from app.store.answers import Attempt, earlier_answer, knows_key
from app.store.datasets import Datasets
from app.store.db.database import Database
from app.store.jobs import Jobs
from app.store.models import Models

_TIDY_SECONDS = 1


class Store:
    def __init__(self, settings: Settings) -> None:
        self.database = Database(settings)
        self.models, self.aliases = Models(self.database), Aliases(self.database)
        self.datasets, self.jobs = Datasets(self.database), Jobs(self.database, settings)

    def knows_key(self, owner: str, key: str) -> bool:
        return knows_key(self.database, owner, key)

    def earlier_answer(self, owner: str, attempt: Attempt) -> bytes | None:
        self.erase_expired()  # Or a retry could be told of something that is gone.
        return earlier_answer(self.database, owner, attempt)

    def erase_expired(self) -> None:
        for kind in (self.models, self.datasets, self.jobs):
            kind.erase_expired()

    def erase_deleted(self) -> None:
        with suppress(Problem):  # The deletion stands; housekeeping will try again.
            self.erase_expired()
            self.database.checkpoint()

    def tidy(self) -> None:
        self.database.check_format()
        self.erase_expired()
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

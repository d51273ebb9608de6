"""What one worker's requests share: the settings, the store and the capacity."""

import asyncio
from concurrent.futures import Future, ThreadPoolExecutor

from app.api.capacity import Capacity
from app.api.metrics import Metrics
from app.jobs.runner import Runner
from app.operations.context import Resources
from app.settings import Settings
from app.store.db.failures import unavailable
from app.store.store import Store


class Service:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.store = settings, Store(settings)
        self.resources = Resources.of(settings, self.store)
        self.runner = Runner(self.resources, settings)
        self.capacity, self.metrics = Capacity(settings), Metrics()
        self._prober = ThreadPoolExecutor(1, "ready")
        self._probe: Future[None] | None = None

    async def check_ready(self) -> None:
        """Raises, within the database timeout, unless the store can be written. Callers share one probe at a time."""
        if self._probe is None or self._probe.done():
            self._probe = self._prober.submit(self.store.database.check_writable)
        probe = asyncio.wrap_future(self._probe)
        probe.add_done_callback(asyncio.Future.exception)  # A failure that comes too late has been told already.
        if not (await asyncio.wait([probe], timeout=0.95 * self.settings.database_timeout_seconds))[0]:
            raise unavailable("the database gave no answer within FITLINE_DATABASE_TIMEOUT_SECONDS")
        probe.result()

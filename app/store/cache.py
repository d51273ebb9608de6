"""Decoded models. They never change, so only their existence needs asking about."""

from collections import OrderedDict
from math import inf
from threading import Lock

from app.analysis.model import Model


class ModelCache:
    """The most recently used, up to a total size of their records."""

    def __init__(self, capacity: int) -> None:
        self._entries: OrderedDict[str, tuple[Model, int]] = OrderedDict()
        self._free, self._lock = capacity, Lock()

    def get(self, model_id: str, largest: float = inf) -> Model | None:
        with self._lock:
            if model_id not in self._entries or self._entries[model_id][1] > largest:
                return None
            self._entries.move_to_end(model_id)
            return self._entries[model_id][0]

    def put(self, model_id: str, model: Model, size: int) -> None:
        with self._lock:
            self._free += self._entries.pop(model_id, (None, 0))[1] - size
            self._entries[model_id] = model, size
            while self._free < 0:
                self._free += self._entries.popitem(last=False)[1][1]

    def discard(self, model_id: str) -> None:
        with self._lock:
            self._free += self._entries.pop(model_id, (None, 0))[1]

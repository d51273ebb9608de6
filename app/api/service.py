"""What one worker's requests share: the settings, the store and the threads."""

from app.api.capacity import Lane, Places
from app.settings import Settings
from app.store.store import Store

# What may run on the event loop.
_SLIGHT = {
    "max_cells": 10_000,
    "max_table_columns": 50,
    "max_design_columns": 50,
    "max_formula_length": 200,
    "max_json_rows": 100,
    "max_resamples": 1,
}


class Service:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.store = settings, Store(settings)
        tightened = {name: min(most, getattr(settings, name)) for name, most in _SLIGHT.items()}
        self.slight = settings.model_copy(update=tightened)
        self.heavy = Lane("heavy", settings.max_running, settings.max_waiting)
        # Look-ups and small predictions have threads of their own, so that they never queue behind a large fit.
        self.quick = Lane("quick", running=4, waiting=1000)
        self.uploads = Places(settings.max_uploads)

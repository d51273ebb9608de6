"""Logs as JSON lines on standard error. They hold no secrets and none of the users' data."""

import logging
import sys
import traceback
from contextlib import suppress
from datetime import UTC, datetime

from pydantic_core import to_json

logger = logging.getLogger("fitline")
_LEVELS = {logging.DEBUG: "debug", logging.INFO: "info", logging.WARNING: "warning"}


def log_event(level: int, message: str, **fields: object) -> None:
    """Straight to the stream: a `logging` record would cost a tenth of a small request."""
    if logger.isEnabledFor(level):
        _write(level, message, fields)


def describe(error: BaseException) -> dict[str, object]:
    """An exception's type and place. Its message may quote a user's data, so that is left out."""
    frames = traceback.extract_tb(error.__traceback__, limit=-20)
    return {"error": type(error).__name__, "trace": [f"{frame.filename}:{frame.lineno}" for frame in frames]}


def configure(level: str) -> None:
    """Sends the libraries' warnings the same way."""
    logging.basicConfig(level=logging.WARNING, handlers=[_Handler()], force=True)
    logging.captureWarnings(True)
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)  # It quotes the body.
    logging.getLogger("matplotlib").setLevel(logging.ERROR)  # It may quote a label.
    logger.setLevel(level.upper())


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        error = record.exc_info[1] if record.exc_info else None
        _write(
            record.levelno, record.getMessage().strip(), {"logger": record.name, **(describe(error) if error else {})}
        )


def _write(level: int, message: str, fields: dict[str, object]) -> None:
    entry = {"time": datetime.now(UTC), "level": _LEVELS.get(level, "error"), "message": message, **fields}
    with suppress(OSError):  # A full disk must not fail the request that is being logged.
        sys.stderr.write(to_json(entry).decode() + "\n")

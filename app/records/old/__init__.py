"""All the code for earlier formats of the records. A record is upgraded as it is read, and never rewritten."""

from collections.abc import Callable
from typing import Any

from app.records.old.format_1 import from_format_1
from app.records.old.format_3 import from_format_3
from app.version import FORMAT

# Format 3 changed the layout of the rows kept beside a record, and added only fields that may be absent.
STEPS: dict[int, Callable[[dict[str, Any]], dict[str, Any]]] = {1: from_format_1, 2: dict, 3: from_format_3}


def upgraded(document: dict[str, Any], format: int) -> dict[str, Any]:
    for earlier in range(format, FORMAT):
        document = STEPS[earlier](document)
    return document

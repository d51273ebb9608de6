"""The requests in openapi-examples/, which Swagger UI shows and the tests replay."""

import json
from pathlib import Path
from typing import Any, NotRequired, TypedDict

# A wheel carries the folder inside this package; a checkout has it at the top.
_PACKAGED = Path(__file__).with_name("openapi-examples")
FOLDER = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[2] / "openapi-examples"


class Example(TypedDict):
    summary: str
    json: NotRequired[dict[str, Any]]
    form: NotRequired[dict[str, Any]]
    file: NotRequired[str]


def load_examples() -> dict[str, list[Example]]:
    """The examples of each operation, by its id."""
    return {path.stem: json.loads(path.read_bytes()) for path in sorted(FOLDER.glob("*.json"))}

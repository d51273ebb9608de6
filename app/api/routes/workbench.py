"""The workbench's files. They hold no data, so they need no key."""

from pathlib import Path

from fastapi import APIRouter
from fastapi.responses import Response

from app.api import examples
from app.errors import Problem

router = APIRouter(include_in_schema=False)

_FOLDER = Path(__file__).parents[2] / "workbench"
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".csv": "text/csv"}
_FILES = {
    **{path.relative_to(_FOLDER).as_posix(): path for path in _FOLDER.rglob("*") if path.suffix in _MEDIA_TYPES},
    **{f"examples/{path.name}": path for path in examples.FOLDER.glob("*.csv")},
}
_HEADERS = {
    # With trusted types and no policy, the browser refuses to turn any text into markup.
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src blob: data:; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; "
        "trusted-types 'none'"
    ),
    "Cache-Control": "no-cache",  # Or an upgrade could mix old modules with new ones.
}


@router.get("/")
async def page() -> Response:
    return await asset("index.html")


@router.get("/workbench/{name:path}")
async def asset(name: str) -> Response:
    if (path := _FILES.get(name)) is None:
        raise Problem("not_found", "The workbench has no such file.")
    return Response(path.read_bytes(), headers=_HEADERS, media_type=_MEDIA_TYPES[path.suffix])

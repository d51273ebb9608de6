from typing import Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse, RedirectResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from app import __version__
from app.api import metrics
from app.api.call import Call
from app.api.route import new_router, quick
from app.schemas.base import Result

router = new_router("Operation")
# These need no thread, so they answer even when every thread is stuck.
direct_router = APIRouter(tags=["Operation"])


class Status(Result):
    status: Literal["ok"] = "ok"
    """Always `ok`; anything else is a problem."""
    version: str = __version__
    """Fitline's version."""


@direct_router.get("/health", operation_id="health", summary="Is it alive?")
async def health() -> Status:
    """Answers whenever the process runs."""
    return Status()


@direct_router.get("/", include_in_schema=False)
async def home(request: Request) -> Response:
    return RedirectResponse(f"{request.scope.get('root_path', '')}/docs")


@router.get("/ready", operation_id="ready", summary="Is it ready?")
@quick
def ready(call: Call) -> Status:
    """Answers 200 when the database does, and 503 when not."""
    call.store.check()
    return Status()


@router.get("/metrics", operation_id="metrics", summary="Read the metrics", response_class=PlainTextResponse)
@quick
def read_metrics(call: Call) -> Response:
    """Prometheus text, over all workers."""
    return Response(metrics.exposition(), media_type=CONTENT_TYPE_PLAIN_0_0_4)

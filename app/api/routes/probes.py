"""These need none of the threads that do the work, so they answer even when every one is stuck."""

from typing import Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from app.schemas.base import Result
from app.version import __version__

router = APIRouter(tags=["Operation"])


class Status(Result):
    status: Literal["ok"] = "ok"
    """Always `ok`; anything else is a problem."""
    version: str = __version__
    """Fitline's version."""


@router.get("/health", operation_id="health", summary="Is it alive?")
async def health() -> Status:
    """Answers whenever the process runs."""
    return Status()


@router.get("/ready", operation_id="ready", summary="Is it ready?")
async def ready(request: Request) -> Status:
    """Answers 200 when the database can be written, and 503 when not."""
    await request.app.state.service.check_ready()
    return Status()


@router.get("/metrics", operation_id="metrics", summary="Read the metrics", response_class=PlainTextResponse)
async def read_metrics(request: Request) -> Response:
    """Prometheus text, over all workers."""
    return Response(request.app.state.service.metrics.exposition(), media_type=CONTENT_TYPE_PLAIN_0_0_4)

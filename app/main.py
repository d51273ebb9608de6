"""The app factory."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.cors import CORSMiddleware
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from threadpoolctl import threadpool_limits

from app import logs
from app.api.access import DOCS_ASSETS
from app.api.middleware import Envelope, routing_problem, validation_problem
from app.api.openapi import build_document
from app.api.routes import (
    catalog,
    correlation,
    datasets,
    fitting,
    jobs,
    pictures,
    prediction,
    probes,
    questions,
    workbench,
)
from app.api.service import Service
from app.engine.threads import use_threads
from app.settings import Settings
from app.version import __version__

_DESCRIPTION = """Send a table and a formula, and get R's answer, never a silently wrong one.

Start with **POST /fit**: *Try it out*, then *Execute*. To upload a file, choose `multipart/form-data` above the
request body. Paste the `id` of the answer wherever you see `MODEL_ID` or a field `id`.

For an analysis without JSON, open the [workbench](./)."""
_ROUTERS = [
    fitting.router,
    prediction.router,
    questions.router,
    correlation.router,
    pictures.router,
    prediction.simulation_router,
    datasets.router,
    catalog.router,
    jobs.router,
    probes.router,
    workbench.router,
]
_ROUTES = [route for router in _ROUTERS for route in router.routes]
# Routes are tried in turn, so these go first.
_BUSIEST = ("/predict", "/correlation", "/fit")
_READABLE_HEADERS = [
    "Location",
    "ETag",
    "Content-Disposition",
    "Preference-Applied",
    "Retry-After",
    "X-Request-Id",
    "Fitline-Warnings",
    "Fitline-Seed",
]


def create_app(settings: Settings | None = None) -> FastAPI:
    settings = settings or Settings()
    logs.configure(settings.log_level)
    # Requests run side by side, so BLAS's own threads would only fight them.
    threadpool_limits(1, user_api="blas")
    use_threads(settings.threads)
    service = Service(settings)

    @asynccontextmanager
    async def lifespan(_app: FastAPI) -> AsyncIterator[dict[str, Service]]:
        with service.store.running(), service.runner.running():
            yield {"service": service}

    app = FastAPIOffline(
        title="Fitline",
        version=__version__,
        description=_DESCRIPTION,
        routes=sorted(_ROUTES, key=lambda route: getattr(route, "path", "") not in _BUSIEST),
        lifespan=lifespan,
        redoc_url=None,
        static_url=DOCS_ASSETS,
        swagger_ui_parameters={"validatorUrl": None, "defaultModelsExpandDepth": 0},
        # FastAPI's own telemetry would export paths and exception messages, which may hold users' data.
        telemetry={"tracing": False, "metrics": False, "logs": False},
        exception_handlers={HTTPException: routing_problem, RequestValidationError: validation_problem},
    )
    app.state.service = service
    app.add_middleware(Envelope, service=service)
    if settings.cors_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=settings.cors_origins,
            allow_methods=["*"],
            allow_headers=["*"],
            expose_headers=_READABLE_HEADERS,
        )
    app.openapi = cache(lambda: build_document(app, _ROUTES, keys=bool(settings.api_keys)))  # type: ignore[method-assign]
    return app

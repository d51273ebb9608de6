"""Prometheus metrics. With several workers each writes to a shared folder, and any one reports for all."""

import os
from functools import cache

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector

_METHODS = {"GET", "HEAD", "POST", "PUT", "DELETE"}
_REGISTRY = CollectorRegistry()
_REQUESTS = Counter("fitline_requests", "Requests answered.", ["method", "route", "status"], registry=_REGISTRY)
_SECONDS = Histogram(
    "fitline_request_seconds",
    "The time from a request's start to the end of its answer.",
    ["method", "route"],
    buckets=(0.001, 0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 60),
    registry=_REGISTRY,
)


def record(method: str, route: str, status: int, seconds: float) -> None:
    requests, durations = _series(method if method in _METHODS else "OTHER", route, status)
    requests.inc()
    durations.observe(seconds)


def exposition() -> bytes:
    if "PROMETHEUS_MULTIPROC_DIR" not in os.environ:
        return generate_latest(_REGISTRY)
    MultiProcessCollector(shared := CollectorRegistry())  # type: ignore[no-untyped-call]
    return generate_latest(shared)


@cache
def _series(method: str, route: str, status: int) -> tuple[Counter, Histogram]:
    return _REQUESTS.labels(method, route, status), _SECONDS.labels(method, route)

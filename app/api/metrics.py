"""Prometheus metrics.

With several workers, each writes its counts to a shared folder once a second, and any one reports for all. They are
plain files: the client library's own are mapped into memory, where a full disk kills the process.
"""

import asyncio
import json
import os
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate
from pathlib import Path

import numpy as np
from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import CounterMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector

from app.arrays import Floats

FOLDER_VARIABLE = "FITLINE_METRICS_FOLDER"
_METHODS = {"GET", "HEAD", "POST", "PUT", "DELETE"}
_BUCKETS = (0.001, 0.005, 0.025, 0.1, 0.25, 1.0, 2.5, 10.0, 60.0)


class Metrics(Collector):
    """Only the event loop touches it."""

    def __init__(self) -> None:
        # By method, route and status: the count in each bucket and beyond the last, then the sum of the seconds.
        self._series: dict[tuple[str, str, int], list[float]] = defaultdict(lambda: [0.0] * (len(_BUCKETS) + 2))
        self._file = Path(folder, f"{os.getpid()}.json") if (folder := os.environ.get(FOLDER_VARIABLE)) else None
        self._will_share = False

    def record(self, method: str, route: str, status: int, seconds: float) -> None:
        series = self._series[method if method in _METHODS else "OTHER", route, status]
        series[bisect_left(_BUCKETS, seconds)] += 1
        series[-1] += seconds
        if self._file and not self._will_share:
            self._will_share = True
            asyncio.get_running_loop().call_later(1, self._share)

    def exposition(self) -> bytes:
        self._share()  # So that no other worker can report less for this one afterwards.
        (registry := CollectorRegistry()).register(self)
        return generate_latest(registry)

    def collect(self) -> Iterator[Metric]:
        requests: dict[tuple[str, ...], float] = defaultdict(float)
        durations: dict[tuple[str, ...], Floats] = defaultdict(lambda: np.zeros(len(_BUCKETS) + 2))
        for (method, route, status), series in [*self._series.items(), *self._of_other_workers()]:
            requests[method, route, str(status)] += sum(series[:-1])
            durations[method, route] += series
        counter = CounterMetricFamily("fitline_requests", "Requests answered.", labels=["method", "route", "status"])
        for labels, count in requests.items():
            counter.add_metric(labels, count)
        about = "The time from a request's start to the end of its answer."
        histogram = HistogramMetricFamily("fitline_request_seconds", about, labels=["method", "route"])
        for labels, totals in durations.items():
            buckets = zip([*map(str, _BUCKETS), "+Inf"], accumulate(totals[:-1].tolist()), strict=True)
            histogram.add_metric(labels, list(buckets), totals[-1])
        yield from (counter, histogram)

    def _share(self) -> None:
        self._will_share = False
        if self._file:
            with suppress(OSError):
                (draft := self._file.with_suffix(".new")).write_text(json.dumps(list(self._series.items())))
                draft.replace(self._file)

    def _of_other_workers(self) -> Iterator[tuple[tuple[str, str, int], list[float]]]:
        for file in self._file.parent.glob("*.json") if self._file else ():
            if file != self._file:
                yield from json.loads(file.read_bytes())

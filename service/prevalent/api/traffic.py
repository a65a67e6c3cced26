"""Counts requests in memory that all workers of a server share, so that each reports the same totals."""

import ctypes
import os
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from multiprocessing.sharedctypes import RawArray
from typing import Any

import numpy as np
from prometheus_client.core import CounterMetricFamily, HistogramMetricFamily, Metric

_STATUSES = (200, 201, 202, 204, 304, 400, 401, 403, 404, 405, 408, 409, 413, 415, 422, 500, 503)
_PLACES = {status: place for place, status in enumerate(_STATUSES)}
_BOUNDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0, 60.0)
# A route's cells: a count for each status and one for the rest, a count for each bucket, and the seconds.
_BUCKETS = len(_STATUSES) + 1
_WIDTH = _BUCKETS + len(_BOUNDS) + 2
# A scrape that counted itself would differ from the one before.
_UNCOUNTED = "/metrics"


class Traffic:
    """Make it before the workers start. Each then calls `join`, and writes only to its own cells."""

    def __init__(self, routes: Sequence[tuple[str, str]], workers: int = 1) -> None:
        self._routes = [*routes, ("other", "other")]
        self._offsets = {route: at * _WIDTH for at, route in enumerate(self._routes)}
        # Twice the places, since a worker may start while the one that it replaces still drains.
        self._owners: Any = RawArray(ctypes.c_int64, 2 * workers)
        self._cells: Any = RawArray(ctypes.c_double, 2 * workers * len(self._routes) * _WIDTH)
        self._base = 0

    def join(self) -> None:
        """Takes over the cells of no one, or of a worker that has ended. Callers take turns."""
        place = next((at for at, owner in enumerate(self._owners) if not (owner and _alive(owner))), 0)
        self._owners[place] = os.getpid()
        self._base = place * len(self._routes) * _WIDTH

    def observe(self, method: str, route: str, status: int, seconds: float) -> None:
        if route != _UNCOUNTED:
            at = self._base + self._offsets.get((method, route), (len(self._routes) - 1) * _WIDTH)
            self._cells[at + _PLACES.get(status, len(_STATUSES))] += 1
            self._cells[at + _BUCKETS + bisect_left(_BOUNDS, seconds)] += 1
            self._cells[at + _WIDTH - 1] += seconds

    def collect(self) -> Iterator[Metric]:
        labels = ["method", "route"]
        requests = CounterMetricFamily("prevalent_requests", "Requests answered", labels=[*labels, "status"])
        latency = HistogramMetricFamily("prevalent_request_duration_seconds", "Time to answer", labels=labels)
        totals = np.frombuffer(self._cells).reshape(-1, len(self._routes), _WIDTH).sum(axis=0)
        for route, cells in zip(self._routes, totals, strict=True):
            for status, count in zip((*_STATUSES, "other"), cells[:_BUCKETS].tolist(), strict=True):
                if count:
                    requests.add_metric([*route, str(status)], count)
            if cells.any():
                buckets = zip((*map(str, _BOUNDS), "+Inf"), cells[_BUCKETS:-1].cumsum().tolist(), strict=True)
                latency.add_metric(route, list(buckets), float(cells[-1]))
        yield requests
        yield latency


def _alive(process: int) -> bool:
    try:
        os.getpgid(process)
    except OSError:
        return False
    return True

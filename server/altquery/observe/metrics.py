"""Prometheus metrics. No label ever holds a caller's text."""

import os
import time
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import cache
from typing import Any

from prometheus_client import REGISTRY, CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector

SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"  # the variable through which workers add up their counts

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5)

CALL_SECONDS = Histogram("altquery_call_seconds", "A call's time.", ["rpc", "code"], buckets=_SECONDS)
STAGE_SECONDS = Histogram(
    "altquery_stage_seconds", "A stage's time in a search.", ["stage"], buckets=_SECONDS
)
DEGRADED = Counter("altquery_degraded", "Answers that were made without something.", ["rpc"])
LEFT_OUT = Counter("altquery_left_out", "What they were made without.", ["part"])
EMPTY = Counter("altquery_empty_searches", "Searches for which the plain query finds nothing.", ["outcome"])
CACHE = Counter("altquery_cache", "Looks into the cache of rewrites.", ["outcome"])
SWAPS = Counter("altquery_bundle_swaps", "New bundles that were offered.", ["outcome"])
BATCH_SIZE = Histogram(
    "altquery_batch_size",
    "Requests in a run of an embedded model.",
    ["model"],
    buckets=(1, 2, 4, 8, 16, 32, 64),
)


@cache
def labelled(metric: Counter | Histogram, *labels: str) -> Any:
    """Quicker than asking the metric each time."""
    return metric.labels(*labels)


def exposition(bundle_id: str, created: datetime) -> bytes:
    counts = REGISTRY
    if SHARED_FOLDER in os.environ:
        MultiProcessCollector(counts := CollectorRegistry())  # type: ignore[no-untyped-call]
    age = GaugeMetricFamily("altquery_bundle_age_seconds", "Since the bundle was trained.", labels=["bundle"])
    age.add_metric([bundle_id], time.time() - created.timestamp())
    return generate_latest(counts) + generate_latest(_Only(age))


class _Only:
    def __init__(self, metric: Metric) -> None:
        self.collect: Callable[[], Iterator[Metric]] = lambda: iter([metric])

"""/healthz and /metrics, for machines."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress

from flask import Blueprint, Response
from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from duetime import StorageError
from duetime.health import Health, eviction_warning, read_health
from duetime.storage.browsing import read_successes
from duetime_web import visit

# Each is there from the start, as `increase` misses a series that begins at 1.
OUTCOMES = ("succeeded", "retried", "failed", "expired", "vetoed", "missed", "paused", "overlapping")
blueprint = Blueprint("monitoring", __name__)


@blueprint.get("/healthz")
def healthz() -> Response:
    with suppress(StorageError):
        if Health(visit.current.fleet, visit.current.totals, [], [], {}, None).is_firing:
            return Response("ok\n", mimetype="text/plain")
    return Response("unhealthy\n", 503, mimetype="text/plain")


@blueprint.get("/metrics")
def metrics() -> Response:
    try:
        found = list(_metrics(visit.run(read_health(visit.app().env)), visit.run(read_successes())))
    except StorageError:
        found = []
    found.append(_gauge("redis_up", "1 if Redis answered. If not, this is the only metric.", bool(found)))
    return Response(
        generate_latest(_Snapshot(found)), content_type="text/plain; version=0.0.4; charset=utf-8"
    )


class _Snapshot(Collector):
    def __init__(self, metrics: list[Metric]) -> None:
        self._metrics = metrics

    def collect(self) -> Iterable[Metric]:
        return self._metrics


def _metrics(health: Health, successes: dict[str, int]) -> Iterator[Metric]:
    fleet, totals, queues = health.fleet, health.totals, health.queues
    yield _gauge("leader", "1 if a daemon leads.", fleet.leader is not None)
    yield _gauge("daemons", "Live daemons.", len(fleet.daemons))
    yield _gauge("workers", "Live worker processes.", len(fleet.workers))
    yield _gauge("lag_seconds", "How long due work has waited to be queued.", health.lag_ms / 1000)
    yield _gauge("delayed_jobs", "Jobs waiting for their due time.", totals.delayed)
    yield _gauge("running_jobs", "Jobs that live processes hold.", sum(one.held for one in fleet.processes))
    yield _gauge("failed_jobs", "Jobs in the failed list.", totals.failed)
    yield _gauge("entries", "Schedule entries.", totals.entries)
    yield _gauge("broken_entries", "Entries that cannot be read, up to 100.", len(totals.broken_entries))
    yield _gauge("overdue_entries", "Entries with no success within expect_within.", len(health.overdue))
    yield _gauge("redis_may_evict", "1 if Redis may evict jobs.", eviction_warning(totals) is not None)

    outcomes = CounterMetricFamily(
        "duetime_outcomes", "What became of jobs and due times.", labels=["outcome"]
    )
    for outcome, count in (dict.fromkeys(OUTCOMES, 0) | totals.outcomes).items():
        outcomes.add_metric([outcome], count)
    yield outcomes

    yield _by("queue", "queue_jobs", "Jobs waiting on a queue.", {q.name: q.size for q in queues})
    yield _by("queue", "queue_paused", "1 if a queue is paused.", {q.name: q.paused for q in queues})
    served = {q.name: fleet.serves(q.name) for q in queues}
    yield _by("queue", "queue_served", "1 if a live worker takes from a queue.", served)
    waits = {q.name: (q.oldest_wait_ms or 0) / 1000 for q in queues}
    yield _by("queue", "queue_oldest_wait_seconds", "How long a queue's first job has been due.", waits)
    waits = {q.name: (q.oldest_wait_ms or 0) / 1000 for q in health.hook_queues}
    yield _by("name", "hooks_oldest_wait_seconds", "How long a job has waited for its queueing hooks.", waits)
    yield _by("entry", "entry_overdue", "1 for each overdue entry.", dict.fromkeys(health.overdue, 1))
    times = {name: at / 1000 for name, at in successes.items()}
    yield _by("entry", "entry_last_success_timestamp_seconds", "When an entry last succeeded.", times)


def _gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"duetime_{name}", meaning, value)


def _by(label: str, name: str, meaning: str, values: Mapping[str, float]) -> Metric:
    metric = GaugeMetricFamily(f"duetime_{name}", meaning, labels=[label])
    for key, value in values.items():
        metric.add_metric([key], value)
    return metric

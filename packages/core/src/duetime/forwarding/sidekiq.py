"""Hands jobs to Sidekiq's workers, by writing what Sidekiq's own client would."""

import time
from collections.abc import Callable, Collection
from datetime import UTC, datetime
from typing import Any

import msgspec
from redis import Redis
from redis.client import Pipeline

from duetime.forwarding import origin
from duetime.forwarding.receipts import push_once
from duetime.names import check_name
from duetime.record import JobRecord
from duetime.retrying import Fail

Classes = bool | str | Collection[str]  # all, none, or these
_ACTIVE_JOB_WRAPPER = "ActiveJob::QueueAdapters::SidekiqAdapter::JobWrapper"
_TIMEOUT_S = 5


def to_sidekiq(
    redis: str | Redis,
    *,
    queue: str | None = None,
    namespace: str | None = None,
    due_time: Classes = False,
    active_job: Classes = False,
    **options: Any,
) -> Callable[[JobRecord], None]:
    """A job's name is its Ruby class, and its queue keeps its name unless `queue` gives another.

    `due_time` classes get the due time, in epoch seconds, after their positional arguments. `active_job`
    classes inherit from ActiveJob::Base. `options` are those of `sidekiq_options`, such as `retry=5`.
    """
    if isinstance(redis, str):
        redis = Redis.from_url(redis, socket_timeout=_TIMEOUT_S, socket_connect_timeout=_TIMEOUT_S)
    if queue is not None:
        check_name("queue", queue)
    prefix = f"{namespace}:" if namespace else ""

    def send(job: JobRecord) -> None:
        target, now = queue or job.queue, time.time()
        args = [*job.args, job.due_ms // 1000] if _includes(due_time, job.name) else job.args
        call: dict[str, Any]
        if _includes(active_job, job.name):
            call = {"class": _ACTIVE_JOB_WRAPPER, "wrapped": job.name, "args": [_wrapped(job, args, target)]}
        else:
            call = {"class": job.name, "args": [*args, job.kwargs] if job.kwargs else args}
        # With no "retry" here, Sidekiq follows the class's own setting.
        fields = {"queue": target, "jid": job.ref, "created_at": now, "enqueued_at": now}
        payload = msgspec.json.encode(options | call | fields | {"duetime": origin(job)})
        queue_key = f"{prefix}queue:{target}"

        def push(transaction: Pipeline) -> None:
            transaction.sadd(f"{prefix}queues", target)
            transaction.lpush(queue_key, payload)

        push_once(redis, queue_key, job, push)

    return send


def _includes(classes: Classes, name: str) -> bool:
    if isinstance(classes, bool):
        return classes
    return name == classes if isinstance(classes, str) else name in classes


def _wrapped(job: JobRecord, args: list[Any], queue: str) -> dict[str, Any]:
    """The job as ActiveJob serializes one."""
    _refuse_reserved_keys(job.wire_args)
    keywords = [job.kwargs | {"_aj_ruby2_keywords": list(job.kwargs)}] if job.kwargs else []
    return {
        "job_class": job.name,
        "job_id": job.ref,
        "queue_name": queue,
        "arguments": args + keywords,
        "executions": 0,
        "exception_executions": {},
        "enqueued_at": datetime.now(UTC).isoformat(),
    }


def _refuse_reserved_keys(arguments: list[Any]) -> None:
    """ActiveJob would take them as orders to load a record or build an object, and data must stay data."""
    values = list(arguments)
    while values:
        value = values.pop()
        if isinstance(value, list):
            values += value
        elif isinstance(value, dict):
            if reserved := [key for key in value if key.startswith("_aj_")]:
                raise Fail(f"ActiveJob reserves the key {reserved[0]!r}: rename it in the job's arguments")
            values += value.values()

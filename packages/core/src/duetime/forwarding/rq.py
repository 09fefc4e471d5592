"""Hands jobs to RQ's workers."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from redis.client import Pipeline

from duetime.forwarding import origin
from duetime.forwarding.receipts import push_once
from duetime.record import JobRecord
from duetime.retrying import Fail

if TYPE_CHECKING:
    from rq import Queue


def to_rq(queue: "Queue", **options: Any) -> Callable[[JobRecord], None]:
    """A job's name is its function's import path. `options` go to `Queue.enqueue_call`."""
    meta = options.pop("meta", {})

    def send(job: JobRecord) -> None:
        if "." not in job.name:
            raise Fail(f"RQ needs a function's import path, such as 'tasks.{job.name}', as the job's name")

        def push(transaction: Pipeline) -> None:
            queue.enqueue_call(
                job.name,
                args=tuple(job.args),
                kwargs=job.kwargs,
                job_id=job.ref,
                meta=meta | {"duetime": origin(job)},
                pipeline=transaction,
                **options,
            )

        push_once(queue.connection, queue.key, job, push)

    return send

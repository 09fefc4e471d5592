"""Hands jobs to Celery's workers."""

import threading
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any

from duetime.forwarding import origin
from duetime.record import JobRecord

if TYPE_CHECKING:
    from celery import Celery


def to_celery(celery: "Celery", **options: Any) -> Callable[[JobRecord], None]:
    """A job's name is the task's. `options` go to `apply_async`; without `queue=`, Celery's routes decide."""
    headers = options.pop("headers", {})
    # As Celery beat does, so that a task's own options apply. Not yet: the tasks may import our caller.
    import_tasks, importing = cache(celery.loader.import_default_modules), threading.Lock()

    def send(job: JobRecord) -> None:
        with importing:
            import_tasks()
        task = celery.signature(job.name, job.args, job.kwargs)
        task.apply_async(task_id=job.ref, headers=headers | {"duetime": origin(job)}, **options)

    return send

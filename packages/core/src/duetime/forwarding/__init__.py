"""Handlers for `app.forward` that hand jobs to another program's workers: one module for each program.

The id that a job gets there is its ref. That is its own id, unless it has a permanent one: those come
round again, and the other program would take the new job for the old.
"""

from typing import Any

from duetime.record import JobRecord


def origin(job: JobRecord) -> dict[str, Any]:
    """What travels beside the arguments, for the code that runs the job to read."""
    return {"id": job.id, "due_at": job.due_ms / 1000, "schedule": job.schedule, "meta": job.meta}

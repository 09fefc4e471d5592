"""Functions that run around the events in a job's life, for one job or for all of an app's."""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar

from duetime.record import JobRecord
from duetime.storage.scripts import Steps

Hook = Callable[..., Any]
H = TypeVar("H", bound=Hook)

# A job with any of these can be queued only where its code is.
_QUEUEING = {"before_enqueue", "after_enqueue", "before_delayed_enqueue", "scheduled", "on_enqueue_failure"}
_QUEUEING |= {"before_schedule", "after_schedule"}


class Hooks:
    """An app's hooks by job name, under None for those of every job. The app's run first."""

    def __init__(self) -> None:
        self.by_job: dict[str | None, dict[str, list[Hook]]] = {}

    def add(self, job: str | None, event: str, hook: Hook) -> None:
        self.by_job.setdefault(job, {}).setdefault(event, []).append(hook)

    def of(self, job: str, event: str) -> list[Hook]:
        return [hook for owner in (None, job) for hook in self.by_job.get(owner, {}).get(event, ())]

    def affect_queueing(self, job: str | None) -> bool:
        return any(not _QUEUEING.isdisjoint(self.by_job.get(owner, ())) for owner in (None, job))

    def allow(self, event: str, job: JobRecord) -> Steps[bool]:
        """Run hooks until one vetoes."""
        for hook in self.of(job.name, event):
            if (yield from call_hook(hook, job)) is False:
                return False
        return True

    def run(self, event: str, job: JobRecord, *details: object) -> Steps[None]:
        for hook in self.of(job.name, event):
            yield from call_hook(hook, job, *details)


def call_hook(hook: Hook, *args: object) -> Steps[Any]:
    result = hook(*args)
    return (yield result) if inspect.isawaitable(result) else result


class HookDecorators:
    """Each hook gets the job first, and may be `async def`."""

    def _add_hook(self, event: str, hook: H) -> H:
        raise NotImplementedError

    def before_schedule(self, hook: H) -> H:
        """Before a delayed job is stored, or a schedule's run is queued. `False` vetoes it."""
        return self._add_hook("before_schedule", hook)

    def after_schedule(self, hook: H) -> H:
        """After a delayed job is stored, or a schedule's run is queued."""
        return self._add_hook("after_schedule", hook)

    def before_enqueue(self, hook: H) -> H:
        """Before a job is put on its queue. `False` vetoes it."""
        return self._add_hook("before_enqueue", hook)

    def after_enqueue(self, hook: H) -> H:
        """After a job is put on its queue."""
        return self._add_hook("after_enqueue", hook)

    def before_delayed_enqueue(self, hook: H) -> H:
        """When a delayed job is due, ahead of `before_enqueue`. Its result is ignored."""
        return self._add_hook("before_delayed_enqueue", hook)

    def scheduled(self, hook: H) -> H:
        """In place of queueing a due job. Through `custom_job_class` it also gets the entry's class."""
        return self._add_hook("scheduled", hook)

    def on_enqueue_failure(self, hook: H) -> H:
        """With the exception, when one of the hooks above fails in a daemon or worker."""
        return self._add_hook("on_enqueue_failure", hook)

    def on_expired(self, hook: H) -> H:
        """With the due time and the time it would have run, when a job is too late to start."""
        return self._add_hook("on_expired", hook)

    def on_failure(self, hook: H) -> H:
        """With the exception, when a job fails for good."""
        return self._add_hook("on_failure", hook)

    def around_run(self, hook: H) -> H:
        """Around each run: a generator that yields once, or a function that returns a context manager."""
        from contextlib import asynccontextmanager, contextmanager

        if inspect.isgeneratorfunction(hook):
            self._add_hook("around_run", contextmanager(hook))
        elif inspect.isasyncgenfunction(hook):
            self._add_hook("around_run", asynccontextmanager(hook))
        else:
            self._add_hook("around_run", hook)
        return hook

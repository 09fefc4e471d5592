"""Runs one job and decides what becomes of it. Workers and `duetime.testing` share this."""

import logging
import traceback
from collections.abc import Callable
from contextlib import AsyncExitStack, ExitStack
from contextvars import ContextVar
from inspect import isawaitable
from typing import TYPE_CHECKING, Any, TypeVar

from msgspec import Raw

from duetime.arguments import encode_arguments
from duetime.awaiting import entered, wait_for
from duetime.errors import JobTimeout, UnknownJob, WorkerDied
from duetime.names import did_you_mean
from duetime.record import JobRecord
from duetime.retrying import INHERIT, Again, Backoff, Fail, Inherit, Retry
from duetime.storage import payload
from duetime.storage.scripts import Steps
from duetime.storage.work import Outcome
from duetime.timing.durations import format_duration
from duetime.timing.moments import to_datetime

if TYPE_CHECKING:
    from duetime.app import Duetime
    from duetime.job import Job

log = logging.getLogger("duetime.worker")
running_job: ContextVar[JobRecord | None] = ContextVar("running_job", default=None)
E = TypeVar("E", bound=BaseException)
_OUR_PACKAGES = ("duetime", "duetime_daemon", "importlib")
_MAX_REASON, _MAX_TRACEBACK = 300, 20_000


def current_job() -> JobRecord | Any:
    """The job that is running, or None outside one."""
    return running_job.get()


class Running:
    """`now` gives epoch milliseconds on the clock that due times are on."""

    def __init__(
        self, app: "Duetime", now: Callable[[], int], retry: Backoff | Inherit | None = INHERIT
    ) -> None:
        self._app = app
        self._now = now
        self._retry = app.retry if retry is INHERIT else retry

    def definition(self, job: JobRecord) -> "Job[..., Any] | None":
        """Only what is registered on the app is ever run: nothing that a payload names is imported."""
        return self._app.forwards.get(job.queue) or self._app.jobs.get(job.name)

    def has_expired(self, job: JobRecord, definition: "Job[..., Any] | None") -> bool:
        limit = (
            definition.options.expires_after
            if job.expires_after is None and definition
            else job.expires_after
        )
        return limit is not None and not job.verdict and self._now() > job.due_ms + limit

    def call(self, job: JobRecord, definition: "Job[..., Any] | None") -> Any:
        """Run the function. Give each job a context of its own, as this sets a variable in it."""
        running_job.set(job)
        if not self._app.hooks.by_job:
            result = self._invoke(job, definition)
            return wait_for(result) if result is not None and isawaitable(result) else result
        managers = [hook(job) for hook in self._app.hooks.of(job.name, "around_run")]
        if definition and definition.is_async and not all(hasattr(one, "__enter__") for one in managers):
            return wait_for(self._call_within(managers, job, definition))
        with ExitStack() as stack:
            for manager in managers:
                stack.enter_context(manager if hasattr(manager, "__enter__") else entered(manager))
            result = self._invoke(job, definition)
            return wait_for(result) if isawaitable(result) else result

    def call_async(self, job: JobRecord, definition: "Job[..., Any] | None") -> Any:
        running_job.set(job)
        if not self._app.hooks.by_job:
            return self._invoke(job, definition)
        return self._call_within(
            [hook(job) for hook in self._app.hooks.of(job.name, "around_run")], job, definition
        )

    def returned(self, job: JobRecord, stored: bytes, result: Any, took_s: float) -> Outcome:
        note = self._timed_note(took_s)
        if not isinstance(result, Again):
            return Outcome("succeeded", note=note)
        changes: dict[str, Any] = dict.fromkeys(("entry", "row", "retries", "first_due", "deaths", "alone"))
        changes["repeats"] = True
        if result.args is not None or result.kwargs is not None:
            args, kwargs = result.args or (), result.kwargs or {}
            if (known := self._app.jobs.get(job.name)) and job.queue not in self._app.forwards:
                known.check_arguments(args, kwargs)
            arguments, match = encode_arguments(payload.quoted(job.name), args, kwargs)
            # A ref holds the match, so new arguments need a new one; the job keeps its id as a permanent one.
            changes |= {"id": job.id, "ref": payload.new_ref(match).decode(), "kw": bool(kwargs) or None}
            changes["args"] = Raw(arguments.partition(b'"args":')[2][:-1])
        return Outcome("again", result.when, payload.body_of(payload.rewritten(stored, changes)), note)

    def raised(self, job: JobRecord, stored: bytes, error: BaseException, took_s: float) -> Steps[Outcome]:
        definition, error = self.definition(job), without_our_frames(error)
        if definition is None:  # the worker that knows it may be a deploy away
            backoff = self._retry or Backoff()
        else:
            backoff = self._retry if definition.retry is INHERIT else definition.retry  # type: ignore[assignment]
        note = self._timed_note(took_s) | {"reason": describe_error(error)}
        if backoff and backoff.allows(job.retries) and not isinstance(error, Fail | WorkerDied):
            asked = error.when if isinstance(error, Retry) else None
            when = backoff.delay_ms(job.retries) if asked is None else asked
            wait = format_duration(when if when < payload.EARLIEST else max(0, when - self._now()))
            level, cause = (logging.INFO, None) if isinstance(error, Retry) else (logging.WARNING, error)
            log.log(
                level,
                "Job will be retried in %s: %s",
                wait,
                note["reason"],
                exc_info=cause,
                extra=job.log_fields(),
            )
            changes = {"retries": job.retries + 1, "first_due": job.due_ms, "deaths": None, "verdict": None}
            changes["alone"] = job.verdict == "timeout" or (job.alone and not job.deaths) or None
            return Outcome("retry", when, payload.body_of(payload.rewritten(stored, changes)), note)
        log.error("Job failed for good: %s", note["reason"], exc_info=error, extra=job.log_fields())
        yield from self.notify("on_failure", job, error)
        return failed(job, stored, error, note)

    def expired(self, job: JobRecord) -> Steps[Outcome]:
        now = self._now()
        reason = f"it would have started {format_duration(now - job.due_ms)} late"
        log.warning("Job expired: %s", reason, extra=job.log_fields())
        yield from self.notify("on_expired", job, job.due_at, to_datetime(now))
        return Outcome("expired", note={"reason": reason})

    def notify(self, event: str, job: JobRecord, *details: object) -> Steps[None]:
        """Run hooks that only report, and whose own failure must not change the job's fate."""
        try:
            yield from self._app.hooks.run(event, job, *details)
        except (GeneratorExit, KeyboardInterrupt):
            raise
        except BaseException:
            log.exception("The %s hook failed", event, extra=job.log_fields())

    def _timed_note(self, took_s: float) -> dict[str, Any]:
        now = self._now()
        return {"started": now - int(took_s * 1000), "finished": now}

    def _invoke(self, job: JobRecord, definition: "Job[..., Any] | None") -> Any:
        if job.verdict:  # its process was lost; this only records why
            raise (
                WorkerDied(f"its process died {job.deaths} times")
                if job.verdict == "died"
                else timeout(definition)
            )
        if definition is None or definition.function is None or definition.signature is None:
            similar = did_you_mean(job.name, self._app.jobs)
            raise UnknownJob(
                f"this worker has no job named {job.name!r}{similar}: check its --app and its version"
            )
        if job.queue in self._app.forwards:
            return definition.function(job)
        args, kwargs = definition.signature.restore(job.args, job.kwargs, job)
        return definition.function(*args, **kwargs)

    async def _call_within(
        self, managers: list[Any], job: JobRecord, definition: "Job[..., Any] | None"
    ) -> Any:
        async with AsyncExitStack() as stack:
            for manager in managers:
                if hasattr(manager, "__aenter__"):
                    await stack.enter_async_context(manager)
                else:
                    stack.enter_context(manager)
            result = self._invoke(job, definition)
            return await result if isawaitable(result) else result


def timeout(definition: "Job[..., Any] | None") -> JobTimeout:
    limit = f" of {format_duration(definition.timeout_ms)}" if definition and definition.timeout_ms else ""
    return JobTimeout(f"the job ran past its timeout{limit}")


def failed(job: JobRecord, stored: bytes, error: BaseException, note: dict[str, Any]) -> Outcome:
    trace = _storable("".join(traceback.format_exception(error)))
    if len(trace) > _MAX_TRACEBACK:
        trace = f"{trace[: _MAX_TRACEBACK // 2]}\n[…]\n{trace[-_MAX_TRACEBACK // 2 :]}"
    details = {"id": job.id, "queue": job.queue, "reason": describe_error(error), "traceback": trace}
    return Outcome("fail", body=stored, note=note | details)


def without_our_frames(error: E) -> E:
    """Start a traceback at the application's own code."""
    trace = error.__traceback__
    while trace and trace.tb_frame.f_globals.get("__name__", "").partition(".")[0] in _OUR_PACKAGES:
        trace = trace.tb_next
    return error.with_traceback(trace)


def describe_error(error: BaseException) -> str:
    try:
        message = str(error)
    except Exception:
        message = ""
    return _storable(f"{type(error).__name__}: {message}" if message else type(error).__name__)[:_MAX_REASON]


def _storable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()

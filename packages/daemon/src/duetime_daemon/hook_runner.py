"""Queues the due jobs that have queueing hooks, in a process that has their code."""

import inspect
import logging
import threading
import time
from contextvars import copy_context

from duetime import Duetime, JobRecord
from duetime.hooks import Hook, call_hook
from duetime.running import Running, failed
from duetime.storage import payload, processes, work
from duetime.storage.lists import read_lists
from duetime.storage.processes import Process
from duetime.storage.scripts import Steps
from duetime.storage.wakeups import Wakeups
from duetime.storage.work import Outcome
from duetime_daemon.alarm import Alarm
from duetime_daemon.event_loop import Abandoned
from duetime_daemon.outage import Outage
from duetime_daemon.recovery import recover

log = logging.getLogger("duetime.hooks")

_POLL_S = 1
_BATCH_S = 0.01
# Put before a queued job's payload, it makes a reminder to run the hooks that follow queueing.
_QUEUED = b"queued "


class HookRunner:
    """Make it inside an `EventLoop` block. Whoever starts it renews the lease of its `process`."""

    def __init__(self, app: Duetime, process: Process) -> None:
        self._app, self._process = app, process
        self._running = Running(app, lambda: time.time_ns() // 10**6)
        self._alarm = Alarm[object]()
        self._stopping = False
        self._token = 0
        self._unsettled: list[tuple[bytes, Outcome]] = []
        # The context names the event loop, and holds what start hooks have set.
        self._thread = threading.Thread(
            target=copy_context().run, args=[self._run], name="duetime-hooks", daemon=True
        )

    def start(self) -> None:
        self._thread.start()

    def stop(self, timeout: float) -> None:
        self._stopping = True
        self._alarm.ring(None)
        if self._thread.is_alive():
            self._thread.join(timeout)

    def drain(self) -> bool:
        """Serve the hook queues until they are empty. Say whether there was anything to do."""
        worked = False
        while not self._stopping and (names := self._waiting()) and self._serve(names):
            worked = True
        return worked

    def _run(self) -> None:
        wakeups = Wakeups(self._app.client, "hooks", self._alarm.ring)
        outage, in_doubt = Outage(log, "run queueing hooks"), False
        was_in_doubt = False  # a claim that was given up on may reach Redis at any later time
        while not self._stopping:
            try:
                if in_doubt or (was_in_doubt and self._app.run(work.read_held(self._process.id))):
                    self._exchange(0, [])
                    recover(self._app, self._process.id)
                self.drain()
                in_doubt = False
                outage.end()
            except Abandoned:  # the job stays held, and is recovered
                break
            except Exception as error:
                in_doubt = was_in_doubt = True
                outage.report(error)
            self._alarm.sleep(_POLL_S)
        wakeups.stop()

    def _waiting(self) -> list[str]:
        app = self._app
        waiting = [hooks.name for hooks in app.run(read_lists("hooks"))]
        ours = [name for name in waiting if name in app.jobs or name in app.hooks.by_job]
        if len(ours) < len(waiting) and app.hooks.affect_queueing(None):
            # Hooks on the whole app also cover jobs in other languages, but not another Duetime app's.
            published = app.run(processes.read_published_jobs())
            ours += [name for name in waiting if name not in ours and name not in published]
        return ours

    def _serve(self, names: list[str]) -> bool:
        wanted, worked = 1, False
        while held := self._exchange(0 if self._stopping else wanted, names):
            started, worked = time.monotonic(), True
            for slot, stored in held:
                with self._app.around_hooks():
                    self._unsettled.append((slot, self._app.run(self._outcome(slot, stored))))
            quick = time.monotonic() - started < _BATCH_S
            wanted = min(2 * wanted, work.MAX_OUTCOMES) if quick else 1
            names = [*names[1:], names[0]]
            if self._token % 16 == 0:
                names = self._waiting() or names
        return worked

    def _exchange(self, wanted: int, names: list[str]) -> list[tuple[bytes, bytes]]:
        self._token += 1
        steps = work.settle_and_claim(
            self._process.id, (), self._unsettled, wanted=wanted, kind="hooks", names=names, token=self._token
        )
        held = self._app.run(steps).held
        self._unsettled = []
        return held

    def _outcome(self, slot: bytes, stored: bytes) -> Steps[Outcome]:
        is_reminder = stored.startswith(_QUEUED)
        try:
            job, stored = work.open_job(slot, stored.removeprefix(_QUEUED))
        except payload.DECODING_ERRORS as error:
            return work.not_a_job(slot, error)
        try:
            return (yield from (self._after(job) if is_reminder else self._before(job, stored)))
        except (GeneratorExit, KeyboardInterrupt, Abandoned):
            raise
        except BaseException as error:
            log.exception("A queueing hook failed", extra=job.log_fields())
            yield from self._running.notify("on_enqueue_failure", job, error)
            # A job that is already on its queue must not be in the failed list too.
            return Outcome("drop") if is_reminder else failed(job, stored, error, {})

    def _before(self, job: JobRecord, stored: bytes) -> Steps[Outcome]:
        hooks = self._app.hooks
        if not _is_new_run(job):
            yield from hooks.run("before_delayed_enqueue", job)
        elif not (yield from hooks.allow("before_schedule", job)):
            return _vetoed(job, "before_schedule")
        if takers := hooks.of(job.name, "scheduled"):
            for taker in takers:
                yield from call_hook(taker, *(job, job.custom_for)[: _arity(taker, job)])
            if _is_new_run(job):
                yield from self._running.notify("after_schedule", job)
            return Outcome("succeeded", note={"reason": "handed over by its `scheduled` hook"})
        if not (yield from hooks.allow("before_enqueue", job)):
            return _vetoed(job, "before_enqueue")
        follows = hooks.of(job.name, "after_enqueue") or (
            _is_new_run(job) and hooks.of(job.name, "after_schedule")
        )
        return Outcome("queue", body=_QUEUED + stored if follows else b"")

    def _after(self, job: JobRecord) -> Steps[Outcome]:
        yield from self._app.hooks.run("after_enqueue", job)
        if _is_new_run(job):
            yield from self._app.hooks.run("after_schedule", job)
        return Outcome("drop")


def _is_new_run(job: JobRecord) -> bool:
    return job.schedule is not None and job.first_due is None


def _vetoed(job: JobRecord, event: str) -> Outcome:
    log.info("Job vetoed by its %s hook", event, extra=job.log_fields())
    return Outcome("vetoed", note={"reason": f"by its `{event}` hook"})


def _arity(hook: Hook, job: JobRecord) -> int:
    """One `scheduled` hook may serve jobs that come with an entry's class and jobs that do not."""
    preferred = 2 if job.custom_for else 1
    try:
        inspect.signature(hook).bind(*[None] * preferred)
    except TypeError:
        return 3 - preferred
    return preferred

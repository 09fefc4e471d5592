"""For an application's own tests: see what it enqueued, and run what is due, with no server."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import copy_context
from datetime import datetime
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

from duetime.errors import DuetimeError
from duetime.record import JobRecord
from duetime.retrying import Retry
from duetime.running import Running
from duetime.storage import payload
from duetime.storage.jobs import NOW, Draft, JobStore, Scan, Sweep, Verb, When
from duetime.storage.scripts import Call, Steps
from duetime.timing.durations import Duration, duration_ms
from duetime.timing.moments import Moment, moment_ms, to_datetime

if TYPE_CHECKING:
    from duetime.app import Duetime

T = TypeVar("T")
_MAX_RUNS = 100_000


@contextmanager
def fake(app: "Duetime", *, now: Moment | None = None) -> Iterator["Fake"]:
    """Within the block, the app's jobs are kept in memory and time moves only when told to."""
    real = app.store, app.client_stand_in
    queue = Fake(app, now)
    app.store, app.client_stand_in = queue._store, _NoServer()
    app.configure()  # drops the client in use
    try:
        yield queue
    finally:
        app.store, app.client_stand_in = real
        app.configure()


class Fake:
    def __init__(self, app: "Duetime", now: Moment | None) -> None:
        self._app = app
        self._store = _MemoryStore(None if now is None else moment_ms(now))
        self._running = Running(app, lambda: self._store.now)

    @property
    def now(self) -> datetime:
        return to_datetime(self._store.now)

    @property
    def jobs(self) -> list[JobRecord]:
        """Every job that has yet to run, queued or delayed, earliest first."""
        return [payload.decode(stored) for stored in sorted(self._store.jobs.values())]

    def advance(self, duration: Duration) -> None:
        self._store.now += duration_ms(duration)

    def run_due(self) -> list[JobRecord]:
        """Run the jobs that are due, and those they enqueue, here and now. A job's exception is raised."""
        ran = []
        while due := self._store.due():
            for id, stored in due:
                if self._store.jobs.get(id) is stored:  # an earlier one may have cancelled it
                    ran += self._run(id, stored)
            if len(ran) > _MAX_RUNS:
                raise DuetimeError(f"{ran[-1].name} is still due after {_MAX_RUNS:,} runs: it has no end")
        return ran

    def _run(self, id: str, stored: bytes) -> list[JobRecord]:
        store, running, job = self._store, self._running, payload.decode(stored)
        definition = running.definition(job)
        store.remove(id)
        if running.has_expired(job, definition):
            self._app.run(running.expired(job))
            return []
        store.running_id = job.permanent_id
        try:
            outcome = running.returned(job, stored, copy_context().run(running.call, job, definition), 0)
        except Retry as asked:
            outcome = self._app.run(running.raised(job, stored, asked, 0))
            if outcome.verb == "fail":
                raise
        finally:
            was_superseded, store.running_id = store.running_id != job.permanent_id, None
        if outcome.verb in ("again", "retry") and not was_superseded:
            store.put(id, outcome.when, outcome.body)
        return [job]


class _MemoryStore(JobStore):
    def __init__(self, now: int | None) -> None:
        self.now = time.time_ns() // 10**6 if now is None else now
        self.jobs: dict[str, bytes] = {}
        self.running_id: str | None = None
        self._began = self.now if now is None else None
        self._due_at: dict[str, int] = {}  # of those that are delayed

    def put(self, id: str, when: When, body: bytes) -> None:
        self.remove(id)
        at = self.now
        if isinstance(when, int):
            at = self._due_at[id] = when if when >= payload.EARLIEST else self.now + when
            # A moment that is not whole seconds from our clock was worked out from the real one,
            # which has moved on while ours stood.
            if (
                when >= payload.EARLIEST
                and self._began
                and (when - self._began) % 1000
                and (when - self.now) % 1000
            ):
                self._due_at[id] -= time.time_ns() // 10**6 + 1 - self._began
        self.jobs[id] = payload.dated(at, body)

    def remove(self, id: str) -> None:
        self.jobs.pop(id, None)
        self._due_at.pop(id, None)
        if id == self.running_id:
            self.running_id = None

    def due(self) -> list[tuple[str, bytes]]:
        due = [(id, stored) for id, stored in self.jobs.items() if self._due_at.get(id, 0) <= self.now]
        return sorted(due, key=lambda pair: pair[1])

    def add(self, drafts: Sequence[Draft]) -> Steps[None]:
        for id, when, body, (how, _) in drafts:
            if how != "keep" or (id not in self.jobs and id != self.running_id):
                self.put(id, when, body)
        return _done(None)

    def add_one(self, draft: Draft) -> Steps[None]:
        yield from self.add([draft])

    def debounce(self, draft: Draft, matches: Sequence[bytes], queue: str | None) -> Steps[str]:
        moved = [job.id for job in self._matching(matches, queue) if not job.retries]
        for id in moved:
            self._change(id, "reschedule", draft[1])
        yield from self.add([] if moved else [draft])
        return moved[0] if moved else draft[0]

    def change_matches(
        self, matches: Sequence[bytes], queue: str | None, verb: Verb | None
    ) -> Steps[list[int]]:
        found = self._matching(matches, queue)
        for job in found:
            if verb:
                self._change(job.id, verb)
        return _done([job.at for job in found])

    def change(self, id: str, verb: Verb, when: When = NOW) -> Steps[bool]:
        is_permanent = id == self.running_id or (
            id in self.jobs and payload.decode(self.jobs[id]).permanent_id
        )
        can = id in self._due_at or (verb == "cancel" and bool(is_permanent))
        if can:
            self._change(id, verb, when)
        return _done(can)

    def change_found(
        self, payloads: Sequence[bytes], verb: Verb, sweep: Sweep, when: When = NOW
    ) -> Steps[int]:
        for stored in payloads:
            self._change(payload.decode(stored).id, verb, when)
        return _done(len(payloads))

    def get(self, id: str) -> Steps[bytes | None]:
        return _done(self.jobs[id] if id in self._due_at else None)

    def count_before(self, times: Sequence[int | None]) -> Steps[list[int]]:
        return _done([sum(end is None or job.at < end for job in self._delayed()) for end in times])

    def scan(
        self, scan: Scan, cursor: bytes | None, **limits: Any
    ) -> Steps[tuple[bytes | None, list[bytes]]]:
        found = [
            self.jobs[job.id]
            for job in self._delayed()
            if (scan.start or 0) <= job.at <= (job.at if scan.end is None else scan.end)
            and scan.job in (None, job.name)
            and scan.queue in (None, job.queue)
        ]
        return _done((None, found))

    def _delayed(self) -> list[JobRecord]:
        return [payload.decode(stored) for stored in sorted(self.jobs[id] for id in self._due_at)]

    def _matching(self, matches: Sequence[bytes], queue: str | None) -> list[JobRecord]:
        endings = tuple(map(payload.sortable, matches))
        return [job for job in self._delayed() if job.ref.endswith(endings) and queue in (None, job.queue)]

    def _change(self, id: str, verb: Verb, when: When = NOW) -> None:
        if verb == "cancel":
            self.remove(id)
        else:
            self.put(id, when, payload.body_of(self.jobs[id]))


class _NoServer:
    def call(self, call: Call) -> NoReturn:
        raise DuetimeError(
            "the fake holds only queued and delayed jobs: for this, use the `duetime_url` fixture"
        )

    call_async = call

    def close(self) -> None:
        pass


def _done(result: T) -> Steps[T]:
    yield from ()
    return result

"""Keeps a worker's children running and their leases alive, and gives back the jobs of those that end.

It runs no job itself, so a job that holds the GIL or crashes cannot stop it.
"""

import logging
import math
import signal
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from duetime import Duetime, DuetimeError
from duetime.names import counted
from duetime.storage import work
from duetime.storage.lists import read_lists
from duetime_daemon import signals
from duetime_daemon.alarm import Alarm
from duetime_daemon.heartbeat import Heartbeat
from duetime_daemon.outage import Outage
from duetime_daemon.recovery import MAX_DEATHS, Marks, recover
from duetime_daemon.systemd import Watchdog
from duetime_daemon.worker.board import NEIGHBOURS_GRACE_S, STUCK_AFTER_S, State
from duetime_daemon.worker.children import FINISHED, Fork, Thread, fork_life
from duetime_daemon.worker.companion import Companion
from duetime_daemon.worker.life import Life
from duetime_daemon.worker.settings import Settings

log = logging.getLogger("duetime.worker")

_TICK_S = 0.25
_HURRIED_TICK_S = 0.02
_BEAT_S = 1
_NO_DAEMON_S = 3
_STOP_HOOKS_S = 3  # allowed after the grace period
_LEAST_ALONE = 8


@dataclass
class Child:
    life: Life
    handle: Fork | Thread
    was_killed: bool = False
    may_miss_jobs: bool = False  # in a burst: some were given back, perhaps after it found the queues empty


class Supervisor:
    """With no `processes`, jobs run in threads of this process."""

    def __init__(self, app: Duetime, settings: Settings, processes: int, daemon: Companion | None) -> None:
        self._app, self._settings, self._processes, self._daemon = app, settings, processes, daemon
        self.alarm = Alarm[int | None]()  # rung with a signal, or just to wake it
        self._is_ready = False
        self._heartbeat = Heartbeat(app, log, work.LEASE_MS)
        self._children: list[Child] = []
        self._ended: list[Child] = []  # whose jobs are not yet recovered
        self._wanted = processes or 1  # in a burst, this falls as they find the queues empty
        self._next_beat = self._next_start = 0.0
        self._kill_at = math.inf
        self._saw_daemon_at: float | None = time.monotonic()
        self._alone_waiting = False
        self._failure: DuetimeError | None = None

    def begin(self) -> None:
        """Raise now if Redis or the schedule cannot be used."""
        self._heartbeat.begin(recover_now=self._settings.burst)
        if self._daemon:
            self._daemon.begin()
        if self._processes:
            self._app.before_fork()
        if self._settings.burst:
            self._saw_daemon_at = None if self._daemon else -math.inf

    def run(self, on_ready: Callable[[], None]) -> None:
        watchdog, outage = Watchdog(), Outage(log, "renew the worker's lease")
        try:
            while True:
                watchdog.pet()
                self._watch_children()
                try:
                    if self._ended or time.monotonic() >= self._next_beat:
                        self._beat()
                        outage.end()
                except Exception as error:
                    outage.report(error)
                    if self._is_stopping and not self._children:
                        break  # their leases will run out
                self._start_children()
                if self._is_done():
                    break
                if not self._is_ready and self._has_started():
                    self._is_ready = True
                    on_ready()
                hurried = self._is_stopping or not self._is_ready or self._settings.burst
                hurried = hurried or self._settings.max_jobs is not None
                for number in self.alarm.sleep(_HURRIED_TICK_S if hurried else _TICK_S):
                    self._on_signal(number)
        finally:
            for child in self._children:
                child.handle.kill()
            if self._daemon:
                self._daemon.end()
        if self._failure:
            raise self._failure

    @property
    def _is_stopping(self) -> bool:
        return self._kill_at < math.inf

    def _is_done(self) -> bool:
        nothing_left = self._is_stopping or not (self._wanted or self._alone_waiting)
        return nothing_left and not self._children and not self._ended

    def _has_started(self) -> bool:
        return bool(self._children) and all(child.life.board.state for child in self._children)

    def _on_signal(self, number: int | None) -> None:
        if number in signals.STOP and not self._is_stopping:
            log.info("Stopping: running jobs have %g s to finish", self._settings.grace_s)
            self._stop()
        elif number == signal.SIGINT:  # Ctrl-C again
            self._kill_at = 0
        elif number and self._daemon and number not in signals.STOP:
            self._daemon.send(number)

    def _stop(self) -> None:
        self._kill_at = time.monotonic() + self._settings.grace_s + _STOP_HOOKS_S
        for child in self._children:
            child.handle.stop()
        if self._daemon:
            self._daemon.stop()

    def _watch_children(self) -> None:
        for child in list(self._children):
            status, board = child.handle.status(), child.life.board
            if status is None:
                patience = STUCK_AFTER_S + 1 + (NEIGHBOURS_GRACE_S + 1 if board.state is State.STUCK else 0)
                if time.monotonic() > self._kill_at or (self._processes and board.late(by_s=patience)):
                    child.was_killed = True
                    child.handle.kill()
                continue
            self._children.remove(child)
            self._ended.append(child)
            if board.state is State.STARTING and status == 1 and not self._is_ready:
                self._failure = DuetimeError("the worker could not start: an on_worker_start hook failed")
                self._stop()
            elif board.state is State.STARTING:
                self._next_start = time.monotonic() + 1
            elif status == FINISHED and board.state is State.WORKING and not child.life.is_alone:
                self._wanted -= not child.may_miss_jobs

    def _start_children(self) -> None:
        if self._is_stopping:
            return
        if self._daemon:
            self._daemon.keep_running()
        if time.monotonic() < self._next_start:
            return
        alone = sum(child.life.is_alone for child in self._children)
        serving = int(math.fsum(c.life.board.share for c in self._children if not c.life.is_alone) + 1e-9)
        for _ in range(self._wanted - serving):
            self._start(self._settings)
        if self._alone_waiting and alone < max(self._settings.threads, _LEAST_ALONE):
            self._alone_waiting = False
            self._start(
                replace(self._settings, kind="alone", threads=1, concurrency=1, burst=True, max_jobs=None)
            )

    def _start(self, settings: Settings) -> None:
        life = Life(self._app, settings, forked=bool(self._processes))
        handle = fork_life(life) if self._processes else Thread(life, lambda: self.alarm.ring(None))
        for process in life.processes:
            process.pid, process.started_ms = handle.pid, time.time_ns() // 10**6
        self._children.append(Child(life, handle))
        self._next_beat = 0

    def _beat(self) -> None:
        now = time.monotonic()
        self._next_beat = now + _BEAT_S
        while self._ended:
            self._recover(self._ended[0])
            del self._ended[0]
        renewal = self._heartbeat.beat(
            process for child in self._children for process in child.life.processes
        )
        alone = self._app.run(read_lists("alone"))
        self._alone_waiting = any(q.size and not q.paused and self._settings.serves(q.name) for q in alone)
        if renewal.has_leader:
            self._saw_daemon_at = now
        elif self._saw_daemon_at is not None and now - self._saw_daemon_at > _NO_DAEMON_S:
            self._saw_daemon_at = None
            log.warning(
                "No daemon is running, so delayed jobs, retries and schedules will not fire: "
                "start `duetime daemon`, or this worker with --with-daemon"
            )

    def _recover(self, child: Child) -> None:
        status = child.handle.status()
        died = status != FINISHED and not child.was_killed
        marks = {} if died else _timeout_marks(child.life)
        jobs, hooks = child.life.processes
        count = recover(self._app, jobs.id, max_deaths=MAX_DEATHS if died else None, marks=marks)
        recover(self._app, hooks.id)
        if died:
            log.error(
                "Process %d died (status %s). Queued again: %s",
                child.handle.pid,
                status,
                counted(count, "job"),
            )
        elif marks:
            log.error("Ended process %d, as a job in it was stuck past its timeout", child.handle.pid)
        elif count:
            log.warning("Handed back %s that had not finished", counted(count, "job"))
        if count and self._settings.burst:
            self._wanted = self._wanted or 1
            for other in self._children:
                other.may_miss_jobs = True


def _timeout_marks(life: Life) -> Marks:
    """If a blocked GIL or event loop made several jobs late, each reruns alone to show which did it."""
    late = life.board.late(by_s=STUCK_AFTER_S)
    threads_ran_freely = life.board.state is State.STUCK
    return {
        slot: {"verdict": "timeout"}
        if len(late) == 1 or (threads_ran_freely and lane < life.settings.threads)
        else {"alone": True}
        for lane, slot in late.items()
    }

"""The daemon: one loop that moves due jobs and, while it leads, fires the schedule."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Self

from duetime import Duetime, StorageError
from duetime.loading import DEFAULT_SOURCE
from duetime.schedules import ScheduleSource
from duetime.storage import entries, failures, jobs, processes
from duetime.storage.processes import Process
from duetime.storage.wakeups import Wakeups
from duetime_daemon.alarm import Alarm
from duetime_daemon.event_loop import EventLoop
from duetime_daemon.heartbeat import Heartbeat
from duetime_daemon.hook_runner import HookRunner
from duetime_daemon.outage import RETRY_AFTER_S, Outage
from duetime_daemon.recovery import recover
from duetime_daemon.schedule_keeper import ScheduleKeeper
from duetime_daemon.scheduler import Scheduler

log = logging.getLogger("duetime.daemon")

LOCK_MS = 2000
LEASE_MS = 3000
RENEW_S = 0.5
POLL_S = 1.0  # only the safety net: duties are timed and woken
_TIDY_S = 2.0
_HOOKS_GRACE_S = 5

# Does a bounded amount of work, and returns the seconds until it has more (None: not that it knows).
Duty = Callable[[], float | None]


class Daemon:
    """Any number may run at once. Use `start()` and `stop()`, or `with`.

    `schedule` is a schedule file or mapping, whose entries replace those of `source`.
    """

    def __init__(
        self, app: Duetime, schedule: ScheduleSource | None = None, *, source: str = DEFAULT_SOURCE
    ) -> None:
        self.app = app
        self.process = Process.here("daemon", env=app.env)
        self.schedule = ScheduleKeeper(app, schedule, source, self.process)
        self.is_leader = False
        self.runs_hooks = True
        self.on_turn: Callable[[], None] = lambda: None  # for watchdogs
        # By the name that wakes each, in the order they run.
        self.duties: dict[str, Duty] = {
            "lease": self._renew_lease,
            "lock": self._hold_lock,
            "tidy": self._tidy,
            "entries": self._fire,
            "delayed": self._move,
        }
        self._hooks_process = Process.here("helper")
        self._heartbeat = Heartbeat(app, log, LEASE_MS, lambda: self.schedule.restore())
        self._scheduler = Scheduler(app)
        self._alarm = Alarm[str]()
        self._loaded = self._stopping = False
        self._thread: threading.Thread | None = None

    def load(self, *, once: bool = False) -> None:
        """Reach Redis and put the schedule in force, or raise. Starting does this if it has not been done."""
        if not self._loaded:
            self._heartbeat.begin(recover_now=once)
            self.schedule.load_first(patience_s=LEASE_MS / 1000)
            self._loaded = True

    def start(self) -> Self:
        if self._thread is None:
            self.load()
            fresh = Process.here("daemon")  # this may be a fork of the process that loaded
            self.process.id, self.process.pid = fresh.id, fresh.pid
            self._hooks_process = Process.here("helper")
            self.process.started_ms = self.app.run(processes.read_fleet()).now_ms
            self._renew_lease()
            self._hold_lock()
            self._stopping = False
            self._thread = threading.Thread(target=self._run, name="duetime-daemon", daemon=True)
            self._thread.start()
            log.info(
                "Daemon started on %s%s",
                self.app.client.address.label,
                "" if self.is_leader else ", standing by",
            )
        return self

    def stop(self) -> None:
        thread, self._thread = self._thread, None
        if thread:
            self._stopping = True
            self._alarm.ring("")
            thread.join()
            self._loaded = False
            log.info("Daemon stopped")

    def run_once(self) -> None:
        """Do what is due and return. It needs no lock: cursors alone keep a due time from firing twice."""
        self.load(once=True)
        while self._scheduler.fire_due() == 0:
            pass
        while self._move() == 0:
            pass
        while self.app.run(failures.discard_expired()):
            pass
        if self.runs_hooks:
            with EventLoop(self.app):
                HookRunner(self.app, self._hooks_process).drain()
        self.app.run(processes.end_lease(self._hooks_process.id))

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def take_lock(self) -> float:
        """Return 0 if this daemon holds the lock, else the seconds until it may be free."""
        return self.app.run(processes.hold_lock(self.process.id, LOCK_MS))

    def release_lock(self) -> None:
        self.app.run(processes.release_lock(self.process.id))

    def _run(self) -> None:
        wakeups = Wakeups(self.app.client, "daemons", self._alarm.ring)
        with EventLoop(self.app):
            hooks = HookRunner(self.app, self._hooks_process)
            if self.runs_hooks and (self.app.jobs or self.app.hooks.by_job):
                hooks.start()
            self._do_duties()
            wakeups.stop()
            self.is_leader = False
            with suppress(StorageError):  # they all expire
                self.release_lock()
                self.app.run(processes.end_lease(self.process.id))
            hooks.stop(_HOOKS_GRACE_S)
        with suppress(StorageError):
            recover(self.app, self._hooks_process.id)

    def _do_duties(self) -> None:
        due_at = dict.fromkeys(self.duties, 0.0)
        outage, failing = Outage(log, "do the daemon's work"), set[str]()
        while not self._stopping:
            self.on_turn()
            for name, duty in self.duties.items():
                if time.monotonic() < due_at[name] or self._stopping:
                    continue
                try:
                    wait = duty()
                    failing.discard(name)
                except Exception as error:  # the other duties go on: a full Redis must still be drained
                    outage.report(error)
                    failing.add(name)
                    wait = RETRY_AFTER_S
                    self.on_turn()
                due_at[name] = time.monotonic() + (POLL_S if wait is None else wait)
            if not failing:
                outage.end()
            for name in self._alarm.sleep(min(due_at.values()) - time.monotonic()):
                due_at.update((woken, 0.0) for woken in due_at if name in (woken, ""))

    def _renew_lease(self) -> float:
        self._heartbeat.beat([self.process, self._hooks_process])
        return RENEW_S

    def _hold_lock(self) -> float:
        wait = self.take_lock()
        if self.is_leader != (wait == 0):
            self.is_leader = wait == 0
            log.info("This daemon now leads" if self.is_leader else "Another daemon now leads")
            self._alarm.ring("")
        return min(wait or RENEW_S, RENEW_S)

    def _fire(self) -> float | None:
        return _polled(self._scheduler.fire_due()) if self.is_leader else None

    def _move(self) -> float | None:
        moved, wait = self.app.run(jobs.move_due())
        if moved:
            log.debug("Moved %d due jobs to their queues", moved)
        return _polled(wait)

    def _tidy(self) -> float:
        self.schedule.tidy()
        if not self.is_leader:
            return _TIDY_S
        started = [daemon.started_ms for daemon in self.app.run(processes.read_fleet()).daemons]
        dropped = self.app.run(entries.remove_transient(seen_before=min(started, default=0)))
        for name in dropped:
            log.info("Dropped an entry that was set with persist false", extra={"entry": name})
        return 0 if self.app.run(failures.discard_expired()) or dropped else _TIDY_S


def _polled(wait: float | None) -> float | None:
    return wait if wait is None else min(wait, POLL_S)

"""A daemon that does the work of Ruby's resque-scheduler, under that program's lock."""

import logging
from typing import NamedTuple

from duetime import Duetime
from duetime.loading import DEFAULT_SOURCE
from duetime.schedules import ScheduleSource
from duetime.storage import resque, resque_delayed
from duetime_daemon.daemon import RENEW_S, Daemon
from duetime_daemon.resque.entries import EntryReader, fired_by_ruby
from duetime_daemon.resque.keeper import ResqueKeeper

log = logging.getLogger("duetime.resque")


class Settings(NamedTuple):
    source: str = DEFAULT_SOURCE
    default_queue: str | None = None
    dynamic: bool = False
    interval_s: float = 0.5  # Ruby code announces nothing on a channel, so its keys are polled
    lock_prefix: str | None = None
    lock_timeout_s: float = 180


class StandIn(Daemon):
    """While Ruby holds its lock, this is an ordinary daemon, and storage keeps it off Ruby's entries."""

    schedule: ResqueKeeper

    def __init__(self, app: Duetime, schedule: ScheduleSource | None, settings: Settings) -> None:
        super().__init__(app, schedule, source=settings.source)
        self._settings, self._lock = settings, resque.lock_name(settings.lock_prefix)
        self._stands_in = False
        reader = EntryReader(app, settings.default_queue)
        self.schedule = ResqueKeeper(
            reader, schedule, settings.source, self.process, lock=self._lock, dynamic=settings.dynamic
        )
        self.duties["resque_delayed"] = self._move_for_ruby
        if settings.dynamic:
            self.duties["resque_entries"] = self._follow_changes

    def take_lock(self) -> float:
        process, timeout_ms = self.process, round(self._settings.lock_timeout_s * 1000)
        stood_in, self._stands_in = self._stands_in, False
        hold = self.app.run(
            resque.hold_lock(self._lock, process.id, f"{process.host}:{process.pid}", timeout_ms)
        )
        if hold.state == "ruby" and process.waits_for != hold.holder:
            log.info("Standing by: resque-scheduler at %s holds the lock", hold.holder)
        process.waits_for = hold.holder if hold.state == "ruby" else None
        if hold.state == "ruby":
            return super().take_lock()
        if hold.state == "stand_in":
            if self.is_leader:
                super().release_lock()
            return RENEW_S
        if hold.state != "renewed" or not stood_in:
            self._take_over(saw_ruby=hold.state == "taken_from_ruby")
        self._stands_in = True
        super().take_lock()  # so that `status` names this process; the cursors make two leaders safe
        return 0

    def release_lock(self) -> None:
        self._stands_in = False
        super().release_lock()
        self.app.run(resque.release_lock(self._lock, self.process.id))

    def _take_over(self, saw_ruby: bool) -> None:
        if self._settings.dynamic:
            self.schedule.follow_all()
        shared = [stored for stored in self.app.schedules.all() if stored.source in self.schedule.sources]
        # Ruby may also have come and gone while no stand-in was running.
        if saw_ruby or fired_by_ruby(shared, self.app.run(resque.read_last_runs())):
            self.app.run(resque.take_over([stored.name for stored in shared], self._lock))
            log.info("Took over from Ruby's resque-scheduler: all entries start from now")
        else:
            log.info("Holding resque-scheduler's lock")
        self._alarm.ring("")

    def _move_for_ruby(self) -> float:
        if not self._stands_in:
            return RENEW_S
        page, wait = self.app.run(
            resque_delayed.move_due(self._settings.default_queue, self.app.hooks.affect_queueing)
        )
        if page.moves:
            log.debug("Moved %d jobs that Ruby code had delayed", len(page.moves))
        if failed := [move.body.decode() for _, move in page.moves if move.to == "failed"]:
            log.error("Put %d in the failed list. The first: %s", len(failed), failed[0])
        return self._settings.interval_s if wait is None else min(wait, self._settings.interval_s)

    def _follow_changes(self) -> float:
        return 0 if self._stands_in and self.schedule.follow_changes() else self._settings.interval_s

"""The entries that one daemon brings: its schedule file, and those declared in its app's code."""

import logging
import os
import time
from collections.abc import Iterable
from typing import TYPE_CHECKING

from duetime import Duetime, loading
from duetime.entry import CatchUp, Entry
from duetime.names import counted, listed
from duetime.schedules import ScheduleSource, publish_hooks
from duetime.storage import processes
from duetime.storage.entries import Changes
from duetime.storage.processes import Process

if TYPE_CHECKING:
    from duetime.schedule_file import Schedule

log = logging.getLogger("duetime.daemon")
_NAMES_LOGGED = 20


class ScheduleKeeper:
    catch_up: CatchUp | None = None  # in place of the usual default

    def __init__(self, app: Duetime, schedule: ScheduleSource | None, source: str, process: Process) -> None:
        self._app, self._given, self._source, self._process = app, schedule, source, process
        self._schedule: Schedule | None = None
        self._owes_removal = False
        self.path = os.path.abspath(schedule) if isinstance(schedule, str | os.PathLike) else None

    def load_first(self, patience_s: float) -> None:
        """A daemon that was just killed looks alive until its lease ends, hence the patience."""
        schedule, give_up_at = self._read(), time.monotonic() + patience_s
        while True:
            try:
                return self._store(schedule, trusted=False)
            except loading.UnrelatedSchedule:
                if time.monotonic() > give_up_at:
                    raise
                time.sleep(0.5)

    def reload(self) -> None:
        self._store(self._read(), trusted=True)

    def restore(self) -> None:
        """Store again what was last loaded, not what the file may since have become."""
        self._store(self._schedule, trusted=True)

    def tidy(self) -> None:
        """Remove the entries that our code no longer declares, once no live daemon's does."""
        if self._owes_removal and not self._code_is_in_use():
            log_changes(self._app.run(loading.load(self._app, None, self._source, declared=[])))
            self._owes_removal = False

    def _code_is_in_use(self) -> bool:
        """By an older release during a deploy, or by another application whose module has the same name."""
        code = loading.code_source(self._app, self._source)
        return any(code in daemon.sources for daemon in self._app.run(processes.read_fleet()).daemons)

    def _read(self) -> "Schedule | None":
        if self._given is None:
            return None
        from duetime.schedule_file import read_schedule
        from duetime.schedule_file.fit import unfit_entries

        schedule = read_schedule(self._given, env=self._app.env, tz=self._app.tz, catch_up=self.catch_up)
        for problem in unfit_entries(schedule, self._app)[:_NAMES_LOGGED] if self._app.jobs else ():
            log.warning(
                "%s (loaded all the same%s)", problem, "; new code needs a restart" * bool(self._schedule)
            )
        return schedule

    def _store(self, schedule: "Schedule | None", trusted: bool) -> None:
        app = self._app
        declared = loading.declared_entries(app) if app.entries else []
        entries = [*(schedule.entries if schedule else ()), *declared]
        self._mark_hooked(entries)
        self._owes_removal = not declared and self._code_is_in_use()
        replacing = None if self._owes_removal else declared
        changes = app.run(loading.load(app, schedule, self._source, declared=replacing, trusted=trusted))
        self._schedule = schedule
        self._process.path, self._process.digest = self.path, schedule.digest if schedule else None
        self._process.sources = [loading.file_source(self._source)] if schedule else []
        self._process.sources += [loading.code_source(app, self._source)] if declared else []

        if entries:
            log.info("Loaded %s", counted(len(entries), "schedule entry", "schedule entries"))
        elif schedule:
            log.warning("The schedule is empty: %s has no entries", schedule.path or "it")
        if skipped := [entry.name for entry in entries if not entry.runs_in(app.env)]:
            where = f"the environment {app.env!r}" if app.env else "a daemon with no --env"
            log.warning("These entries do not fire in %s: %s", where, listed(skipped, _NAMES_LOGGED))
        log_changes(changes)

    def _mark_hooked(self, entries: Iterable[Entry]) -> None:
        """The app's own jobs are published together, by the heartbeat."""
        self._app.run(publish_hooks(self._app, [one for one in entries if one.job not in self._app.jobs]))


def log_changes(changes: Changes) -> None:
    for change in changes.__struct_fields__:
        if names := getattr(changes, change):
            level = logging.WARNING if change == "removed" else logging.INFO
            log.log(level, "Entries %s: %s", change, listed(names, _NAMES_LOGGED))

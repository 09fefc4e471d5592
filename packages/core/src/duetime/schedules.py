"""`app.schedules`: the recurring entries."""

import os
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from msgspec.structs import replace

from duetime import loading
from duetime.backfill import Gaps, find_gaps
from duetime.drivers import Api, Driver, operation
from duetime.entry import Entry
from duetime.errors import DuetimeError, InvalidArguments, InvalidValue, UnknownEntry
from duetime.names import check_name, did_you_mean
from duetime.sending import Options
from duetime.storage import entries, processes
from duetime.storage.entries import API_SOURCE, HISTORY_ROWS, Changes
from duetime.storage.scripts import Steps
from duetime.storage.stored_entry import Run, StoredEntry
from duetime.timing.durations import Duration
from duetime.timing.moments import Moment, moment_ms, to_datetime

if TYPE_CHECKING:
    from duetime.app import Duetime

ScheduleSource = str | os.PathLike[str] | Mapping[str, Any]


class RecurringOptions(TypedDict, total=False):
    """The keys of a schedule entry, as the schedule file has them."""

    cron: str | Sequence[Any]
    every: Duration | Sequence[Any]
    at: str
    tz: str
    args: Any
    parameters: Mapping[str, Any]
    description: str
    env: str | Sequence[str]
    catch_up: Literal["latest", "none", "all"] | Duration
    overlap: bool
    jitter: Duration
    expect_within: Duration
    first_in: Duration
    first_at: Moment | str
    last_in: Duration
    last_at: Moment | str
    times: int


class EntryOptions(RecurringOptions, total=False):
    never: bool
    queue: str
    expires_after: Duration
    persist: bool


def entry_mapping(job: str, options: Options, given: Mapping[str, Any]) -> dict[str, Any]:
    """The entry that runs a job with its own options."""
    mapping: dict[str, Any] = {"class": job}
    if options.own_queue:
        mapping["queue"] = options.own_queue
    if options.expires_after is not None:
        mapping["expires_after"] = timedelta(milliseconds=options.expires_after)
    return mapping | {**given}


def set_entry(app: "Duetime", name: str, mapping: Mapping[str, Any]) -> Steps[None]:
    from duetime.schedule_file import parse_entry

    entry = parse_entry(name, mapping, tz=app.tz)
    if (job := app.jobs.get(entry.job)) and not entry.parameters:
        job.check_arguments(entry.args, entry.kwargs)
    loading.check_storable(None, [entry])
    yield from publish_hooks(app, [entry])
    loading.accepted((yield from entries.store([(API_SOURCE, entry)], app.env)))


def publish_hooks(app: "Duetime", of: Iterable[Entry]) -> Steps[None]:
    """Their runs may be queued before any worker has said that these jobs have queueing hooks."""
    for job in {entry.job for entry in of}:
        if app.hooks.affect_queueing(job):
            yield from processes.mark_hooked(job)


class Schedules(Api[Driver]):
    @operation
    def load(
        self, schedule: ScheduleSource, *, source: str = loading.DEFAULT_SOURCE, reset: bool = False
    ) -> Steps[Changes]:
        """Replace one source's entries with those of a file or mapping. `reset` restarts their timing."""
        from duetime.schedule_file import read_schedule

        read = read_schedule(schedule, env=self._app.env, tz=self._app.tz)
        yield from publish_hooks(self._app, read.entries)
        return (yield from loading.load(self._app, read, source, reset=reset))

    @operation
    def diff(self, schedule: ScheduleSource, *, source: str = loading.DEFAULT_SOURCE) -> Steps[Changes]:
        """What `load` would change."""
        from duetime.schedule_file import read_schedule

        read = read_schedule(schedule, env=self._app.env, tz=self._app.tz)
        return (yield from loading.compare(read, source, (yield from self._all("", 0))))

    @operation
    def set(self, name: str, entry: Mapping[str, Any]) -> Steps[None]:
        """Add or change an entry. Unless its timing changes, it keeps its phase."""
        return set_entry(self._app, name, entry)

    @operation
    def get(self, name: str) -> Steps[StoredEntry | None]:
        return next(iter((yield from entries.read_named([check_name("entry's name", name)], 1))), None)

    @operation
    def all(self, prefix: str | None = None) -> Steps[list[StoredEntry]]:
        """The entries, by name, each with its newest row of history."""
        return self._all(check_name("prefix", prefix) if prefix else "", 1)

    @operation
    def remove(self, name: str) -> Steps[bool]:
        """Remove an entry and its history. Says whether it did."""
        return entries.remove(check_name("entry's name", name))

    @operation
    def pause(self, name: str) -> Steps[bool]:
        """Skip an entry's due times until it is resumed. Says whether that is a change."""
        return self._set_paused(name, True)

    @operation
    def resume(self, name: str) -> Steps[bool]:
        return self._set_paused(name, False)

    @operation
    def queue_now(self, name: str, /, **parameters: Any) -> Steps[str]:
        """Queue one run by hand, and return its id."""
        stored, entry = yield from self._usable(name)
        defaults = {key: one.default for key, one in entry.parameters.items() if one.default is not None}
        kwargs = entry.kwargs | defaults | parameters
        for key in parameters if entry.parameters else ():
            if key not in entry.parameters and key not in entry.kwargs:
                raise InvalidArguments(
                    f"{name!r} has no parameter {key!r}{did_you_mean(key, entry.parameters)}: "
                    f"it has {', '.join(entry.parameters)}"
                )
        if parameters.keys() - entry.parameters.keys() and (job := self._app.jobs.get(entry.job)):
            job.check_arguments(entry.args, kwargs)
        if isinstance(entry.written.get("args"), dict) and entry.args:  # stored for Ruby, as one hash
            entry, kwargs = replace(entry, args=[entry.args[0] | kwargs]), {}
        yield from publish_hooks(self._app, [entry])
        ids = yield from entries.queue_runs(stored, entry, kwargs)
        if not ids:
            raise _unknown(name)
        return ids[0]

    @operation
    def next_runs(self, name: str, count: int = 5) -> Steps[list[datetime]]:
        return (yield from self._usable(name))[0].next_runs(count)

    @operation
    def history(self, name: str, count: int = HISTORY_ROWS) -> Steps[list[Run]]:
        """What became of the entry's due times and manual runs, newest first."""
        return (yield from self._stored(name, count)).history

    @operation
    def gaps(self, name: str, start: Moment, end: Moment) -> Steps[Gaps]:
        """The due times in a range that did not run, in epoch milliseconds."""
        return find_gaps((yield from self._usable(name, HISTORY_ROWS))[0], moment_ms(start), moment_ms(end))

    @operation
    def backfill(
        self, name: str, start: Moment, end: Moment, *, preview: bool = False, force: bool = False
    ) -> Steps[list[datetime]]:
        """Queue the due times in a range that did not run, and return them.

        `preview` only returns them. Times older than the kept history may have run, and need `force`.
        """
        while True:
            stored, entry = yield from self._usable(name, HISTORY_ROWS)
            gaps: Gaps = find_gaps(stored, moment_ms(start), moment_ms(end))
            if preview or not gaps.times:
                break
            if gaps.unknown and not force:
                raise InvalidValue(
                    f"{len(gaps.unknown)} of these due times, up to {to_datetime(gaps.unknown[-1])}, "
                    f"are older than the history of {name!r} and may have run: "
                    "to queue them all the same, pass force=True"
                )
            yield from publish_hooks(self._app, [entry])
            if (yield from entries.queue_runs(stored, entry, entry.kwargs, gaps.times)):
                break
        return [to_datetime(due) for due in gaps.times]

    def _all(self, prefix: str, history: int) -> Steps[list[StoredEntry]]:
        found: list[StoredEntry] = []
        while page := (
            yield from entries.read_range(prefix, found[-1].name if found else None, history=history)
        ):
            found += page
        return found

    def _stored(self, name: str, history: int) -> Steps[StoredEntry]:
        found = yield from entries.read_named([check_name("entry's name", name)], history)
        if not found:
            raise _unknown(name)
        return found[0]

    def _usable(self, name: str, history: int = 0) -> Steps[tuple[StoredEntry, Entry]]:
        stored = yield from self._stored(name, history)
        if stored.entry is None:
            raise DuetimeError(f"the entry {name!r} is broken ({stored.error}): load or set it again")
        return stored, stored.entry

    def _set_paused(self, name: str, paused: bool) -> Steps[bool]:
        changed = yield from entries.set_paused(check_name("entry's name", name), paused)
        if changed is None:
            raise _unknown(name)
        return changed


def _unknown(name: str) -> UnknownEntry:
    return UnknownEntry(f"there is no schedule entry named {name!r}: `duetime schedule list` shows them")

"""An entry as it is read back from Redis, with where it stands and its history."""

from datetime import datetime, timedelta
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Literal
from zoneinfo import ZoneInfo

import msgspec

from duetime.entry import Entry
from duetime.timing.moments import to_datetime

if TYPE_CHECKING:
    from duetime.timing.due_times import DueTimes


class Run(msgspec.Struct, array_like=True, frozen=True):
    """A row of history: one run, or `count` due times from `due_at` to `through` that were skipped."""

    due_ms: int
    through_ms: int
    count: int
    # Of a run: queued, retrying, succeeded, failed, expired, vetoed or cancelled.
    # Of skipped times: missed, paused or overlapping.
    outcome: str
    kind: Literal["scheduled", "manual", "backfill"]
    id: str = ""
    started_ms: int = 0
    finished_ms: int = 0
    reason: str = ""

    @property
    def due_at(self) -> datetime:
        return to_datetime(self.due_ms)

    @property
    def through(self) -> datetime:
        return to_datetime(self.through_ms)

    @property
    def lateness(self) -> timedelta | None:
        return timedelta(milliseconds=self.started_ms - self.due_ms) if self.started_ms else None

    @property
    def duration(self) -> timedelta | None:
        return timedelta(milliseconds=self.finished_ms - self.started_ms) if self.started_ms else None


class StoredEntry(msgspec.Struct):
    """An entry and where it stands. If it is broken, `entry` is None and `error` says why."""

    name: str
    source: str
    entry: Entry | None
    error: str | None
    paused: bool
    queue: str
    read_ms: int  # Redis's time when this was read
    anchor: int  # when it was first stored or last re-timed
    cursor: int  # the last due time dealt with
    quiet_until: int  # its anchor, or when it was last resumed
    succeeded_due: int
    succeeded_ms: int
    horizon: int  # history may lack due times up to here
    history: list[Run]  # as many rows as were asked for, newest first
    version: tuple[str, str]  # what a firing must find unchanged
    backfills: int
    other_env: bool  # it is not for the environment of whoever stored it last
    backfilled: frozenset[int] = frozenset()  # due times queued before the cursor reached them

    @property
    def due_times(self) -> "DueTimes | None":
        entry = self.entry
        return _due_times()(entry.timing, entry.tz, self.anchor) if entry and entry.timing else None

    @property
    def next_run(self) -> datetime | None:
        return next(iter(self.next_runs(1)), None)

    def next_runs(self, count: int) -> list[datetime]:
        times = self.due_times
        return (
            [to_datetime(due) for due in times.upcoming(max(self.cursor, self.read_ms), count)]
            if times
            else []
        )

    def rests_in(self, env: str | None) -> bool:
        """Whether it is meant not to fire there, so that none of its due times is owed."""
        return self.other_env and self.entry is not None and not self.entry.runs_in(env)

    def overdue_since(self, env: str | None) -> datetime | None:
        """The first due time that should have been followed by a success by now."""
        entry, times = self.entry, self.due_times
        if not entry or not times or entry.expect_within_ms is None or self.paused or self.rests_in(env):
            return None
        owed = times.after(max(self.succeeded_due, self.quiet_until))
        return (
            to_datetime(owed) if owed is not None and owed + entry.expect_within_ms < self.read_ms else None
        )


_decode_run = msgspec.json.Decoder(Run).decode
_decode_entry = msgspec.json.Decoder(Entry).decode


@lru_cache(maxsize=1)
def _due_times() -> Any:
    from duetime.timing.due_times import due_times  # it loads APScheduler, which most callers never need

    return due_times


def decode_entry(now: int, row: list[Any]) -> StoredEntry:
    """Read a row of entries.lua's `read_entry`."""
    definition, source, zone, revision, anchor, cursor, quiet, paused = row[:8]
    succeeded, succeeded_at, horizon, backfills, other_env, backfilled = row[8:14]
    published_queue, name, history = row[14:]
    stored = StoredEntry(
        name.decode(errors="replace"), source.decode(errors="replace"), None, None, bool(paused), "default",
        now, now, now, now, 0, 0, now, [],
        (revision.decode(errors="replace"), cursor.decode(errors="replace")), 0, bool(other_env),
    )  # fmt: skip
    try:
        stored.anchor, stored.cursor, stored.quiet_until = int(anchor), int(cursor), int(quiet)
        stored.succeeded_due, stored.succeeded_ms = int(succeeded or 0), int(succeeded_at or 0)
        stored.horizon, stored.backfills = int(horizon or 0), int(backfills or 0)
        if backfilled:
            stored.backfilled = frozenset(map(int, backfilled.split()))
        stored.history = [_decode_run(text) for text in reversed(history)]
        entry = msgspec.structs.replace(_decode_entry(definition), tz=zone.decode())
        if entry.refusal:
            stored.error = entry.refusal
            return stored
        ZoneInfo(entry.tz)
        if entry.timing:
            _due_times()(entry.timing, entry.tz, stored.anchor)
    except Exception as error:  # whatever is wrong with one entry must not stop the others
        stored.error = f"{type(error).__name__}: {error}"
    else:
        stored.entry = entry
        stored.queue = entry.queue or published_queue.decode() or entry.default_queue or "default"
    return stored

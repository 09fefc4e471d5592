"""Schedule entries and their history, as Redis holds them."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Literal, NamedTuple
from zoneinfo import ZoneInfo

import msgspec

from duetime.arguments import encode_arguments
from duetime.entry import Entry
from duetime.storage import payload
from duetime.storage.scripts import Argument, Call, Steps
from duetime.timing.moments import to_datetime

if TYPE_CHECKING:
    from duetime.timing.due_times import DueTimes

HISTORY_ROWS = 1100  # as in history.lua
PAGE = 200
DUE_PAGE = 100
API_SOURCE = "api"  # the others are "file:<source>" and "code:<source>:<module>"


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

    def overdue_since(self, env: str | None) -> datetime | None:
        """The first due time that should have been followed by a success by now."""
        entry, times = self.entry, self.due_times
        if not entry or not times or entry.expect_within_ms is None or self.paused or not entry.runs_in(env):
            return None
        owed = times.after(max(self.succeeded_due, self.quiet_until))
        return (
            to_datetime(owed) if owed is not None and owed + entry.expect_within_ms < self.read_ms else None
        )


class Firing(NamedTuple):
    """What to do about one entry's due times. A cursor of None marks the entry as broken."""

    name: str
    revision: str
    old_cursor: str
    cursor: int | None
    next_due: int | None = None
    skipped: Sequence[tuple[str, int, int, int]] = ()  # outcome, first, last, count
    runs: Sequence[tuple[int, str]] = ()  # due time, ref
    run: Sequence[str] = ()
    overlap: bool = True


class Coming(NamedTuple):
    """The next due time of any entry."""

    due: int
    wait_s: float
    entries: int


class Changes(msgspec.Struct):
    """The names of the entries that a load changed."""

    added: list[str] = []
    removed: list[str] = []
    retimed: list[str] = []
    edited: list[str] = []


class Refusal(NamedTuple):
    owned: dict[str, str]  # names that another source owns
    unrelated: str | None  # a guarded source that would keep none of its names


def read_named(names: Sequence[str], history: int = 0) -> Steps[list[StoredEntry]]:
    return (yield from _read(history, "named", *names))[0]


def read_range(
    prefix: str, after: str | None, count: int = PAGE, history: int = 0
) -> Steps[list[StoredEntry]]:
    start = f"[{prefix}" if after is None else f"({after}"
    return (yield from _read(history, "range", start, b"(%b\xff" % prefix.encode(), count))[0]


def read_maybe_overdue(skip: int, count: int = PAGE) -> Steps[list[StoredEntry]]:
    return (yield from _read(0, "expected", skip, count))[0]


def read_due() -> Steps[tuple[list[StoredEntry], Coming | None]]:
    """Some entries that need a daemon's attention now, and when others will."""
    return _read(0, "due", DUE_PAGE)


def read_coming(due: int, skip: int) -> Steps[list[StoredEntry]]:
    return (yield from _read(0, "coming", due, skip, DUE_PAGE))[0]


def fire(firings: Sequence[Firing], not_before: int = 0) -> Steps[list[bytes]]:
    """Return the ids of the runs queued."""
    queued: list[bytes] = yield Call("fire_entries", [msgspec.json.encode(firings), not_before])
    return queued


def store(
    entries: Sequence[tuple[str, Entry]],
    *,
    replaced: Sequence[str] = (),
    guarded: Sequence[str] = (),
    live: Sequence[str] = (),
    reset: bool = False,
) -> Steps[Changes | Refusal]:
    """Store (source, entry) pairs, and remove all other entries of the `replaced` sources."""
    rows = [_row(source, entry) for source, entry in entries]
    load: dict[str, Any] = {
        "entries": rows,
        "replaced": replaced,
        "guarded": guarded,
        "live": live,
        "reset": reset,
    }
    while True:
        reply = yield Call("store_entries", [msgspec.json.encode(load)], awaits_replicas=not replaced)
        report = msgspec.json.decode(reply)
        if "uncounted" not in report:
            break
        load["unfired"] = yield from _count_unfired(report["uncounted"])
    if "added" not in report:
        return Refusal(report.get("owned", {}), report.get("unrelated"))
    return Changes(**{change: sorted(names) for change, names in report.items()})


def remove(name: str) -> Steps[bool]:
    return bool((yield Call("remove_entries", ["name", name])))


def remove_transient(seen_before: int) -> Steps[list[str]]:
    names = yield Call("remove_entries", ["transient", seen_before], awaits_replicas=False)
    return [name.decode() for name in names]


def set_paused(name: str, paused: bool) -> Steps[bool | None]:
    """Say whether that changed anything, or None if there is no such entry."""
    changed = yield Call("pause_entry", [name, int(paused)])
    return None if changed < 0 else bool(changed)


def queue_runs(
    stored: StoredEntry, entry: Entry, kwargs: Mapping[str, Any], backfill: Sequence[int] | None = None
) -> Steps[list[str]]:
    """Queue one run now, or a backfill unless another came first. Return the ids."""
    run, match = run_text(entry, stored.queue, kwargs, payload.NEVER)
    times: Sequence[Argument] = backfill or [""]
    ids = [payload.new_ref(match).decode() for _ in times]
    how: list[Argument] = ["backfill", stored.backfills] if backfill else ["manual", ""]
    runs = [part for pair in zip(times, ids, strict=True) for part in pair]
    return ids if (yield Call("queue_runs", [stored.name, *how, *run, *runs], ids)) else []


def run_text(
    entry: Entry, queue: str, kwargs: Mapping[str, Any], expires_after: int | None
) -> tuple[tuple[str, str], bytes]:
    """A run's body after its ref, in two parts around the number of its history row; and its match."""
    arguments, match = encode_arguments(payload.quoted(entry.job), entry.args, kwargs)
    before = b'%b,"entry":%b,"row":' % (payload.names(entry.job, queue), payload.quoted(entry.name))
    after = payload.extras(expires_after=expires_after, custom_for=entry.custom_for) + arguments
    return (before.decode(), after.decode()), match


def _count_unfired(names: list[str]) -> Steps[dict[str, tuple[str, int, int, int]]]:
    unfired = {}
    for start in range(0, len(names), PAGE):
        for stored in (yield from read_named(names[start : start + PAGE])):
            times, span = stored.due_times, (stored.cursor, stored.read_ms)
            if times and (count := times.count(*span)):
                [first], [last] = times.upcoming(stored.cursor, 1), times.newest(*span, 1)
                unfired[stored.name] = stored.version[1], first, last, count
    return unfired


def _row(source: str, entry: Entry) -> dict[str, Any]:
    row = {
        "name": entry.name,
        "source": source,
        "job": entry.job,
        # The zone is kept beside the definition, so that hosts in different zones store the same text.
        "definition": msgspec.json.encode(msgspec.structs.replace(entry, tz="")).decode(),
        "timing": msgspec.json.encode(entry.timing).decode(),
        "zone": entry.tz,
        "zone_given": entry.tz_given,
        "follows_zone": bool(entry.timing and entry.timing.follows_zone),
        "persist": entry.persist or source != API_SOURCE,
    }
    return row | {"expect": entry.expect_within_ms} if entry.expect_within_ms is not None else row


def _read(history: int, *which: Argument) -> Steps[tuple[list[StoredEntry], Coming | None]]:
    now_us, rows, due, sharing = yield Call("read_entries", [history, *which])
    coming = Coming(int(due), (int(due) * 1000 - now_us) / 1e6, sharing) if due else None
    return [_stored(now_us // 1000, row) for row in rows], coming


_decode_run = msgspec.json.Decoder(Run).decode
_decode_entry = msgspec.json.Decoder(Entry).decode


@lru_cache(maxsize=1)
def _due_times() -> Any:
    from duetime.timing.due_times import due_times  # it loads APScheduler, which most callers never need

    return due_times


def _stored(now: int, row: list[Any]) -> StoredEntry:
    definition, source, zone, revision, anchor, cursor, quiet, paused = row[:8]
    succeeded, succeeded_at, horizon, backfills, published_queue, name, history = row[8:]
    stored = StoredEntry(
        name.decode(errors="replace"), source.decode(errors="replace"), None, None, bool(paused), "default",
        now, now, now, now, 0, 0, now, [],
        (revision.decode(errors="replace"), cursor.decode(errors="replace")), 0,
    )  # fmt: skip
    try:
        stored.anchor, stored.cursor, stored.quiet_until = int(anchor), int(cursor), int(quiet)
        stored.succeeded_due, stored.succeeded_ms = int(succeeded or 0), int(succeeded_at or 0)
        stored.horizon, stored.backfills = int(horizon or 0), int(backfills or 0)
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

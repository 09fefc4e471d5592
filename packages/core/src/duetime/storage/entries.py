"""Storing, reading and firing schedule entries."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import msgspec

from duetime.arguments import encode_arguments
from duetime.entry import Entry
from duetime.storage import payload
from duetime.storage.scripts import Argument, Call, Steps
from duetime.storage.stored_entry import StoredEntry, decode_entry

HISTORY_ROWS = 1100  # as in history.lua
PAGE = 200
DUE_PAGE = 100
API_SOURCE = "api"  # the others are "file:<source>" and "code:<source>:<module>"

Skipped = tuple[str, int, int, int, str]  # outcome, first, last, count, reason


class Firing(NamedTuple):
    """What to do about one entry's due times. A cursor of None marks the entry as broken."""

    name: str
    revision: str
    old_cursor: str
    cursor: int | None
    next_due: int | None = None
    skipped: Sequence[Skipped] = ()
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
    env: str | None,
    *,
    replaced: Sequence[str] = (),
    guarded: Sequence[str] = (),
    live: Sequence[str] = (),
    reset: bool = False,
) -> Steps[Changes | Refusal]:
    """Store (source, entry) pairs, and remove all other entries of the `replaced` sources."""
    rows = [_row(source, entry, env) for source, entry in entries]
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
    """Queue one run now, or a backfill unless another or a daemon came first. Return the ids."""
    run, match = run_text(entry, stored.queue, kwargs, payload.NEVER)
    times: Sequence[Argument] = backfill or [""]
    ids = [payload.new_ref(match).decode() for _ in times]
    how: list[Argument] = ["backfill", stored.backfills, stored.cursor] if backfill else ["manual", "", ""]
    runs = [part for pair in zip(times, ids, strict=True) for part in pair]
    return (
        ids if (yield Call("queue_runs", [stored.name, *how, int(entry.overlap), *run, *runs], ids)) else []
    )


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


def _row(source: str, entry: Entry, env: str | None) -> dict[str, Any]:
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
        "other_env": not entry.runs_in(env),
        "persist": entry.persist or source != API_SOURCE,
    }
    return row | {"expect": entry.expect_within_ms} if entry.expect_within_ms is not None else row


def _read(history: int, *which: Argument) -> Steps[tuple[list[StoredEntry], Coming | None]]:
    now_us, rows, due, sharing = yield Call("read_entries", [history, *which])
    coming = Coming(int(due), (int(due) * 1000 - now_us) / 1e6, sharing) if due else None
    return [decode_entry(now_us // 1000, row) for row in rows], coming

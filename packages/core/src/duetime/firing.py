"""Decides what becomes of an entry's due times. Pure: the time is that at which the entry was read."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

from duetime.entry import CatchUp
from duetime.storage.entries import Firing, Skipped, run_text
from duetime.storage.payload import run_ref
from duetime.storage.stored_entry import StoredEntry
from duetime.timing.durations import MINUTE

if TYPE_CHECKING:
    from duetime.timing.due_times import DueTimes

MISSED_AFTER_MS = MINUTE
MAX_CATCH_UP = 1000
_RUNS_PER_FIRING = 100  # the rest follow in the next, which keeps each script short


def plan(stored: StoredEntry, env: str | None) -> Firing:
    entry, times, now = stored.entry, stored.due_times, stored.read_ms
    if entry is None:
        return Firing(stored.name, *stored.version, cursor=None)
    if times is None:
        return Firing(stored.name, *stored.version, stored.cursor)
    if stored.rests_in(env):
        cursor = max(stored.cursor, now)
        return Firing(stored.name, *stored.version, cursor, times.after(cursor))

    cursor, skipped, runs = stored.cursor, list[Skipped](), list[int]()
    due = times.after(cursor)
    paused_until = now if stored.paused else stored.quiet_until
    if due is not None and due <= paused_until:
        skipped.append(_skip("paused", times, due, paused_until))
        cursor = skipped[-1][2]
        due = times.after(cursor)
    if due is not None and due <= now and not entry.runs_in(env):  # though it was loaded to run
        where = f"is in the environment {env!r}" if env else "was given no --env"
        skipped.append(_skip("missed", times, due, now, f"the daemon {where}"))
        cursor = skipped[-1][2]
        due = times.after(cursor)
    if due is not None and due < now - MISSED_AFTER_MS:
        missed_until = now - MISSED_AFTER_MS - 1
        runs = list(_catch_up(entry.catch_up, times, cursor, missed_until, now))
        if not runs or runs[0] > due:
            skipped.append(_skip("missed", times, due, runs[0] - 1 if runs else missed_until))
        cursor = runs[-1] if runs else skipped[-1][2]
        due = times.after(cursor)
    while due is not None and due <= now and (len(runs) < _RUNS_PER_FIRING or not entry.overlap):
        runs.append(due)
        cursor, due = due, times.after(due)

    if not entry.overlap and len(runs) > 1:  # only one can run, and the newest is the least stale
        skipped.append(("overlapping", runs[0], runs[-2], len(runs) - 1, ""))
        runs = runs[-1:]
    if stored.backfilled:
        runs = [at for at in runs if at not in stored.backfilled]
        skipped = [part for gap in skipped for part in _without(stored.backfilled, gap, times)]

    if not runs:
        return Firing(stored.name, *stored.version, cursor, due, skipped)
    run, match = run_text(entry, stored.queue, entry.kwargs, entry.expires_after_ms)
    refs = [(at, run_ref(entry.name, at, match)) for at in runs]
    return Firing(stored.name, *stored.version, cursor, due, skipped, refs, run, entry.overlap)


def _catch_up(rule: CatchUp, times: "DueTimes", cursor: int, missed_until: int, now: int) -> Sequence[int]:
    """The missed due times that still run."""
    if isinstance(rule, int):
        wanted = max(2, times.count(max(cursor, now - rule - 1), missed_until))
    else:
        wanted = {"none": 0, "latest": 1, "all": MAX_CATCH_UP}[rule]
    return times.newest(cursor, missed_until, min(wanted, MAX_CATCH_UP))


def _skip(outcome: str, times: "DueTimes", first: int, until: int, reason: str = "") -> Skipped:
    return outcome, first, times.newest(first - 1, until, 1)[0], times.count(first - 1, until), reason


def _without(queued: frozenset[int], gap: Skipped, times: "DueTimes") -> Iterator[Skipped]:
    """What is left of a gap around the due times that were queued after all."""
    outcome, first, last, _, reason = gap
    for start, end in pairwise([first - 1, *sorted(at for at in queued if first <= at <= last), last + 1]):
        if (due := times.after(start)) is not None and due < end:
            yield _skip(outcome, times, due, end - 1, reason)

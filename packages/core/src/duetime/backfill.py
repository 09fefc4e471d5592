"""Finds the due times in a range that did not run."""

from typing import NamedTuple

from duetime.errors import InvalidValue
from duetime.storage.stored_entry import StoredEntry

MAX_BACKFILL = 1000
_RAN = {"queued", "retrying", "succeeded", "failed"}


class Gaps(NamedTuple):
    times: list[int]
    unknown: list[int]  # those of `times` that history does not reach back to: they may have run


def find_gaps(stored: StoredEntry, start: int, end: int) -> Gaps:
    """`stored` must have been read with its whole history. Both ends of the range are included."""
    if end < start:
        raise InvalidValue("the range ends before it starts")
    due_times = stored.due_times
    if due_times is None:
        raise InvalidValue(f"{stored.name!r} has no timing, so it has no due times to backfill")
    rows = [row for row in stored.history if row.kind != "manual"]
    ran = {row.due_ms for row in rows if row.outcome in _RAN}
    candidates = due_times.newest(start - 1, min(end, stored.read_ms), MAX_BACKFILL + len(ran) + 1)
    times = [due for due in candidates if due not in ran]
    if len(times) > MAX_BACKFILL:
        raise InvalidValue(f"the range holds over {MAX_BACKFILL:,} due times that did not run: narrow it")
    known_after = max(stored.horizon, stored.anchor)
    skipped = [row for row in rows if row.outcome not in _RAN and row.due_ms <= known_after]
    unknown = [
        due
        for due in times
        if due <= known_after and not any(row.due_ms <= due <= row.through_ms for row in skipped)
    ]
    return Gaps(times, unknown)

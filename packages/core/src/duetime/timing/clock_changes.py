"""Where a zone's clock jumps, and how to read the wall clock between the jumps."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple
from zoneinfo import ZoneInfo

from duetime.timing.durations import DAY, SECOND, timedelta_to_ms

_BLOCK = 128 * DAY  # zoneinfo does not list its changes, so they are searched for, one block at a time


class ClockChange(NamedTuple):
    at: int
    before: int  # offsets from UTC
    after: int


class Stretch(NamedTuple):
    """The moments in (start, end]. Each stands for the wall-clock times got by adding one of `offsets`."""

    start: int
    end: int
    offsets: tuple[int, ...]


def utc_offset(tz: str, ms: int) -> int:
    return timedelta_to_ms(datetime.fromtimestamp(ms // SECOND, ZoneInfo(tz)).utcoffset() or timedelta())


def clock_changes(tz: str, start: int, end: int) -> list[ClockChange]:
    """Return the changes in (start, end]."""
    blocks = range(start // _BLOCK, end // _BLOCK + 1)
    return [change for block in blocks for change in _changes_in(tz, block) if start < change.at <= end]


def stretches(tz: str, real_time: bool, start: int, end: int, direction: int = 1) -> Iterator[Stretch]:
    """Cover (start, end] with stretches, forwards or (direction -1) backwards.

    In real time a moment stands for what the clock shows. Otherwise a repeated hour stands for nothing
    the second time, and the hour after a skipped one also stands for that.
    """
    for block in range((start + 1) // _BLOCK, end // _BLOCK + 1)[::direction]:
        for low, high, offsets in _stretches_in(tz, real_time, block)[::direction]:
            if high > start and low < end:
                yield Stretch(max(low, start), min(high, end), offsets)


@lru_cache(maxsize=16384)
def _stretches_in(tz: str, real_time: bool, block: int) -> list[Stretch]:
    start, end = block * _BLOCK, (block + 1) * _BLOCK
    changes = {c: c.at + abs(c.after - c.before) for c in clock_changes(tz, start - 2 * DAY, end - 1)}
    cuts = {cut for change, over in changes.items() for cut in (change.at, over) if start < cut < end}
    found = []
    for low, high in pairwise([start, *sorted(cuts), end]):
        offsets: tuple[int, ...] = (utc_offset(tz, low),)
        for change, over in changes.items():
            if not real_time and change.at <= low < over:
                offsets = (change.after, change.before) if change.after > change.before else ()
        found.append(Stretch(low - 1, high - 1, offsets))
    return found


@lru_cache(maxsize=16384)
def _changes_in(tz: str, block: int) -> list[ClockChange]:
    found = []
    days = range(block * _BLOCK - 1, (block + 1) * _BLOCK, DAY)
    for (low, before), (high, after) in pairwise((day, utc_offset(tz, day)) for day in days):
        if before != after:
            while high - low > 1:
                middle = (low + high) // 2
                low, high = (middle, high) if utc_offset(tz, middle) == before else (low, middle)
            found.append(ClockChange(high, before, after))
    return found

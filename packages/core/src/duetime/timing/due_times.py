"""An entry's due times: its trigger's moments, cut down by its options and moved by its jitter."""

from datetime import datetime
from functools import lru_cache
from zoneinfo import ZoneInfo

from duetime.entry import Timing
from duetime.timing.at import at_trigger
from duetime.timing.durations import MINUTE
from duetime.timing.moments import END_OF_TIME, moment_ms
from duetime.timing.triggers import ElapsedTrigger, Trigger, cron_trigger

# The moments of a trigger in (start, end].
Window = tuple[Trigger, int, int]


class DueTimes:
    """The due times of one entry. Every range is (start, end], in epoch milliseconds."""

    __slots__ = ("_windows", "offset", "trigger")

    def __init__(self, trigger: Trigger, windows: list[Window], offset: int) -> None:
        self.trigger = trigger
        self.offset = offset
        self._windows = [window for window in windows if window[1] < window[2]]

    def after(self, ms: int) -> int | None:
        """Return the first due time strictly after `ms`, if there is one."""
        ms -= self.offset
        for trigger, low, high in self._windows:
            if ms < high:
                found = trigger.after(ms if ms > low else low)
                if found is not None and found <= high:
                    return found + self.offset
        return None

    def upcoming(self, after_ms: int, n: int) -> list[int]:
        """Return the first `n` due times after a moment."""
        found: list[int] = []
        while len(found) < n and (due := self.after(found[-1] if found else after_ms)) is not None:
            found.append(due)
        return found

    def count(self, start: int, end: int) -> int:
        return sum(trigger.count(low, high) for trigger, low, high in self._within(start, end))

    def newest(self, start: int, end: int, n: int) -> list[int]:
        """Return the last `n` due times in a range, oldest first."""
        found: list[int] = []
        for trigger, low, high in reversed(self._within(start, end)):
            while len(found) < n and (moment := trigger.last(low, high)) is not None:
                found.append(moment + self.offset)
                high = moment - 1
        return found[::-1]

    def _within(self, start: int, end: int) -> list[Window]:
        start, end = start - self.offset, end - self.offset
        cut = [(trigger, max(low, start), min(high, end)) for trigger, low, high in self._windows]
        return [window for window in cut if window[1] < window[2]]


@lru_cache(maxsize=65536)
def due_times(timing: Timing, tz: str, anchor: int) -> DueTimes:
    """Return the due times of an entry that was first stored, or last re-timed, at `anchor`."""
    first = _bound(timing.first_in, timing.first_at, tz, anchor)
    last = _bound(timing.last_in, timing.last_at, tz, anchor)
    end = END_OF_TIME - 1 - timing.offset
    end = end if last is None else min(last, end)
    waits = timing.first_in is not None or (first is not None and first > anchor)
    start = max(anchor, first - 1) if first is not None else anchor

    trigger: Trigger
    if timing.at:
        trigger, opening = at_trigger(
            timing.at, timing.every, timing.months, tz, anchor if first is None else first - 1
        )
        start = max(start, opening - 1)
    elif timing.cron:
        trigger = cron_trigger(timing.cron, tz, timing.real_time)
    else:
        assert timing.every
        trigger = ElapsedTrigger(timing.every, anchor if first is None else first)

    windows: list[Window] = []
    left = timing.times
    if not waits:
        # The past, for backfills. It ends early enough that jitter moves none of it past the anchor.
        windows.append((trigger, 0 if first is None else first - 1, min(anchor - timing.offset, end)))
    elif not timing.at:
        # As in rufus-scheduler, the first run is at the time asked for, even if a cron does not name it.
        windows.append((ElapsedTrigger(1, 0), start, min(start + 1, end)))
        start, left = start + 1, left and left - 1
    windows.append((trigger, start, end if left is None else _nth(trigger, start, end, left)))
    return DueTimes(trigger, windows, timing.offset)


def _bound(delay: int | None, moment: int | str | None, tz: str, anchor: int) -> int | None:
    if isinstance(moment, str):
        return moment_ms(datetime.fromisoformat(moment).replace(tzinfo=ZoneInfo(tz)))
    return moment if delay is None else anchor + delay


def _nth(trigger: Trigger, start: int, end: int, n: int) -> int:
    """Return where (start, end] must be cut to hold only its first `n` moments."""
    span = MINUTE
    while n and start < end:
        stop = min(start + span, end)
        held = trigger.count(start, stop)
        if held < n:
            start, n, span = stop, n - held, span * 2
        elif held == n:
            return stop
        else:
            span = (stop - start) // 2
    return start

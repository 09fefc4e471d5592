"""Endless series of moments, as APScheduler triggers. Every range is (start, end], in epoch milliseconds."""

from abc import abstractmethod
from datetime import datetime, timedelta
from functools import lru_cache

from apscheduler.triggers.base import BaseTrigger

from duetime.timing.clock_changes import stretches
from duetime.timing.cron import parse_cron
from duetime.timing.durations import MINUTE, SECOND
from duetime.timing.moments import END_OF_TIME, moment_ms, to_datetime
from duetime.timing.wall_times import WallTimes


class Trigger(BaseTrigger):  # type: ignore[misc]
    """A trigger that can also count its moments and walk them backwards, which catching up needs."""

    __slots__ = ()

    @abstractmethod
    def after(self, ms: int) -> int | None: ...

    @abstractmethod
    def last(self, start: int, end: int) -> int | None: ...

    @abstractmethod
    def count(self, start: int, end: int) -> int: ...

    def get_next_fire_time(self, previous_fire_time: datetime | None, now: datetime) -> datetime | None:
        since = previous_fire_time or now - timedelta(milliseconds=1)
        found = self.after(moment_ms(since))
        return None if found is None else to_datetime(found)


class ElapsedTrigger(Trigger):
    """Every `interval` of real time, in phase with the moment `phase`."""

    __slots__ = ("interval", "phase")

    def __init__(self, interval: int, phase: int) -> None:
        self.interval = interval
        self.phase = phase

    def after(self, ms: int) -> int:
        return ms + self.interval - (ms - self.phase) % self.interval

    def last(self, start: int, end: int) -> int | None:
        found = end - (end - self.phase) % self.interval
        return found if found > start else None

    def count(self, start: int, end: int) -> int:
        return (end - self.phase) // self.interval - (start - self.phase) // self.interval


class WallClockTrigger(Trigger):
    """Whenever the clock in zone `tz` shows one of `times`. See `stretches` for `real_time`."""

    __slots__ = ("_answer", "real_time", "times", "tz")

    def __init__(self, times: WallTimes, tz: str, *, real_time: bool) -> None:
        self.times = times
        self.tz = tz
        self.real_time = real_time
        self._answer: tuple[int, int | None] = (END_OF_TIME, None)  # the last question to `after`, answered

    def after(self, ms: int) -> int | None:
        asked, found = self._answer
        if ms < asked or (found is not None and ms >= found):
            found = self._first(ms)
            self._answer = ms, found
        return found

    def last(self, start: int, end: int) -> int | None:
        for low, high, offsets in stretches(self.tz, self.real_time, start, end, -1):
            found = [t - o for o in offsets if (t := self.times.last(low + o, high + o)) is not None]
            if found:
                return max(found)
        return None

    def count(self, start: int, end: int) -> int:
        total = 0
        for low, high, offsets in stretches(self.tz, self.real_time, start, end):
            if len(offsets) == 1:
                total += self.times.count(low + offsets[0], high + offsets[0])
                continue
            # A time shifted out of a gap can land on another, and the two are then one.
            while (found := self._first_in(low, high, offsets)) is not None:
                total, low = total + 1, found
        return total

    def _first(self, start: int) -> int | None:
        for stretch in stretches(self.tz, self.real_time, start, END_OF_TIME):
            if (found := self._first_in(*stretch)) is not None:
                return found
        return None

    def _first_in(self, low: int, high: int, offsets: tuple[int, ...]) -> int | None:
        found = [t - o for o in offsets if (t := self.times.first(low + o, high + o)) is not None]
        return min(found, default=None)


@lru_cache(maxsize=32768)
def cron_trigger(text: str, tz: str, real_time: bool) -> WallClockTrigger:
    """Return the one trigger that all entries with this cron and zone share."""
    cron = parse_cron(text)
    times = WallTimes(cron.days, cron.hours, _past_hour(cron.minutes, cron.seconds))
    return WallClockTrigger(times, tz, real_time=real_time)


@lru_cache(maxsize=4096)
def _past_hour(minutes: tuple[int, ...], seconds: tuple[int, ...]) -> list[int]:
    return [minute * MINUTE + second * SECOND for minute in minutes for second in seconds]

"""A pattern of times on a clock that never changes. Every range is (start, end], in milliseconds."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence

import msgspec

from duetime.timing.days import DayRule, days_in, month_of
from duetime.timing.durations import DAY, HOUR


class WallTimes(msgspec.Struct, frozen=True):
    """On each of `days`, in each of `hours`, at each of the milliseconds `past_hour`."""

    days: DayRule
    hours: Sequence[int]
    past_hour: Sequence[int]

    def first(self, start: int, end: int) -> int | None:
        for day in self._days(start // DAY, end // DAY, 1):
            passed = self._passed(start - day * DAY)
            if passed < len(self.hours) * len(self.past_hour):
                found = self._time(day, passed)
                return found if found <= end else None
        return None

    def last(self, start: int, end: int) -> int | None:
        for day in self._days(start // DAY, end // DAY, -1):
            if passed := self._passed(end - day * DAY):
                found = self._time(day, passed - 1)
                return found if found > start else None
        return None

    def count(self, start: int, end: int) -> int:
        days = self._days(start // DAY, end // DAY, 1)
        return sum(self._passed(end - day * DAY) - self._passed(start - day * DAY) for day in days)

    def _days(self, first: int, last: int, direction: int) -> Iterator[int]:
        for month in range(month_of(first), month_of(last) + 1)[::direction]:
            days = days_in(self.days, month)
            yield from days[bisect_left(days, first) : bisect_right(days, last)][::direction]

    def _passed(self, ms: int) -> int:
        """How many of a day's times are at or before `ms` into it."""
        hour, rest = divmod(ms, HOUR)
        whole = bisect_left(self.hours, hour)
        passed = whole * len(self.past_hour)
        if whole < len(self.hours) and self.hours[whole] == hour:
            passed += bisect_right(self.past_hour, rest)
        return passed

    def _time(self, day: int, index: int) -> int:
        hour, rest = divmod(index, len(self.past_hour))
        return day * DAY + self.hours[hour] * HOUR + self.past_hour[rest]

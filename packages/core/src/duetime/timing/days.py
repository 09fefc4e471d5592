"""Rules that pick days from the calendar. A day is counted from 1 January 1970, a month from year 0."""

from calendar import monthrange
from datetime import date
from functools import lru_cache
from typing import NamedTuple

import msgspec

WEEKDAY_NAMES = ("Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday")
MONTH_NAMES = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
_DAY_ZERO = date(1970, 1, 1).toordinal()
_WEEK_ZERO = date(2018, 12, 31).toordinal() - _DAY_ZERO  # the Monday from which fugit numbers weeks for `%`


class Weekday(NamedTuple):
    """One item of cron's weekday field: `mon`, `mon#2` or `mon%2+1`."""

    day: int  # 0 is Sunday
    nth: int = 0  # its place in the month; negative counts from the end
    cycle: int = 1  # in weeks
    week: int = 0  # which week of the cycle


class CronDays(msgspec.Struct, frozen=True, cache_hash=True):
    """Cron's three day fields. An empty one is `*`."""

    monthdays: tuple[int, ...] = ()  # negative counts from the end
    months: tuple[int, ...] = ()
    weekdays: tuple[Weekday, ...] = ()
    both: bool = False  # a day must match `monthdays` and `weekdays`, rather than either

    def pick(self, month: int, days: range) -> list[int]:
        if self.months and month % 12 + 1 not in self.months:
            return []
        by_date = {days[n - 1 if n > 0 else n] for n in self.monthdays if abs(n) <= len(days)}
        by_weekday = {day for weekday in self.weekdays for day in _matching(weekday, days)}
        if not self.monthdays and not self.weekdays:
            return list(days)
        return sorted(by_date & by_weekday if self.both else by_date | by_weekday)


class EveryDays(msgspec.Struct, frozen=True):
    """Every `step` days, in phase with the day `first`."""

    step: int
    first: int

    def pick(self, month: int, days: range) -> list[int]:
        return list(days[(self.first - days[0]) % self.step :: self.step])


class EveryMonths(msgspec.Struct, frozen=True):
    """Every `step` months on the date of the day `first`, or on the last day of a shorter month."""

    step: int
    first: int

    def pick(self, month: int, days: range) -> list[int]:
        if (month - month_of(self.first)) % self.step:
            return []
        return [days[min(date.fromordinal(self.first + _DAY_ZERO).day, len(days)) - 1]]


DayRule = CronDays | EveryDays | EveryMonths


@lru_cache(maxsize=32768)
def days_in(rule: DayRule, month: int) -> list[int]:
    """Return the days of a month that a rule picks, in order."""
    year, index = divmod(month, 12)
    first = date(year, index + 1, 1).toordinal() - _DAY_ZERO
    return rule.pick(month, range(first, first + monthrange(year, index + 1)[1]))


@lru_cache(maxsize=4096)
def month_of(day: int) -> int:
    found = date.fromordinal(day + _DAY_ZERO)
    return found.year * 12 + found.month - 1


def _matching(weekday: Weekday, days: range) -> list[int]:
    found = days[(weekday.day - 4 - days[0]) % 7 :: 7]  # day 0 was a Thursday
    if weekday.nth:
        index = weekday.nth - 1 if weekday.nth > 0 else weekday.nth
        return [found[index]] if abs(weekday.nth) <= len(found) else []
    return [day for day in found if (day - _WEEK_ZERO) // 7 % weekday.cycle == weekday.week]

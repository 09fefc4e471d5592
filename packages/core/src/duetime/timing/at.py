"""`every` with `at`: an interval that starts from a time on the wall clock."""

import re
from functools import lru_cache

from duetime.entry import At
from duetime.errors import InvalidValue
from duetime.timing.clock_changes import utc_offset
from duetime.timing.days import WEEKDAY_NAMES, CronDays, DayRule, EveryDays, EveryMonths
from duetime.timing.durations import DAY, HOUR, MINUTE, SECOND
from duetime.timing.moments import END_OF_TIME
from duetime.timing.triggers import ElapsedTrigger, Trigger, WallClockTrigger, cron_trigger
from duetime.timing.wall_times import WallTimes

_AT = re.compile(
    r"(?:(?P<weekday>[a-z]{3,9})[.,]? ?)?(?P<hour>\*\*?|\d\d?)"
    r"(?::(?P<minute>\d\d?)(?::(?P<second>\d\d))?)? ?(?:(?P<half>[ap])\.?m\.?)?",
    re.ASCII,
)


@lru_cache(maxsize=4096)
def parse_at(text: str) -> At:
    """Read `18:00`, `*:30`, `Sun 2:00` or `6:30 pm`."""
    invalid = InvalidValue(f"{text!r:.80} is not a time: write it like 18:00, *:30 or Sun 2:00")
    found = _AT.fullmatch(" ".join(text.lower().split()))
    if not found or not (found["minute"] or found["half"]):
        raise invalid
    hour = None if "*" in found["hour"] else int(found["hour"])
    minute, second = int(found["minute"] or 0), int(found["second"] or 0)
    if found["half"]:
        if hour is None or not 1 <= hour <= 12:
            raise invalid
        hour = hour % 12 + (12 if found["half"] == "p" else 0)
    if hour == 24 and not found["weekday"]:
        hour = 0
    if (hour or 0) > 23 or minute > 59 or second > 59:
        raise invalid
    weekday = None
    if found["weekday"]:
        named = (n for n, name in enumerate(WEEKDAY_NAMES) if name.lower().startswith(found["weekday"]))
        if (weekday := next(named, None)) is None:
            raise invalid
    return At(weekday=weekday, hour=hour, minute=minute, second=second)


@lru_cache(maxsize=32768)
def at_trigger(at: At, every: int | None, months: int | None, tz: str, since: int) -> tuple[Trigger, int]:
    """Return the trigger, and its first moment: the next time after `since` that the clock shows `at`."""
    hour_field, weekday_field = ("*" if value is None else value for value in (at.hour, at.weekday))
    such_times = cron_trigger(
        f"{at.second} {at.minute} {hour_field} * * {weekday_field}", tz, at.hour is None
    )
    first = such_times.after(since) or END_OF_TIME
    past_hour = at.minute * MINUTE + at.second * SECOND
    if every and every < DAY and at.hour is not None:
        times = WallTimes(CronDays(), [at.hour], range(past_hour, HOUR, every))
        return WallClockTrigger(times, tz, real_time=False), first
    if every and every % DAY:
        return ElapsedTrigger(every, first), first
    shown = first + utc_offset(tz, first)
    hour = shown % DAY // HOUR if at.hour is None else at.hour
    day = (shown - hour * HOUR - past_hour) // DAY  # a gap may have pushed `first` over midnight
    days: DayRule = EveryDays(every // DAY, day % (every // DAY)) if every else EveryMonths(months or 1, day)
    trigger = WallClockTrigger(WallTimes(days, [hour], [past_hour]), tz, real_time=False)
    return trigger, first

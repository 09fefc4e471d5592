"""A cron expression in plain words. They come from its meaning, so `*/50` is not "every 50 minutes"."""

from collections.abc import Callable, Sequence
from functools import lru_cache

from duetime.timing.cron import Cron, runs
from duetime.timing.days import MONTH_NAMES, WEEKDAY_NAMES, CronDays, Weekday

_MAX_LISTED_TIMES = 6


@lru_cache(maxsize=16384)
def cron_words(cron: Cron) -> str:
    times, days = _times(cron), _days(cron.days)
    if days:
        return f"{times}{' ' if times.startswith('at') and ',' not in times else ', '}{days}"
    return f"every day {times}" if _few_times(cron) else times


def clock(hour: int, minute: int, second: int = 0) -> str:
    return f"{hour:02}:{minute:02}:{second:02}" if second else f"{hour:02}:{minute:02}"


def counted(count: int, unit: str) -> str:
    return f"{count:,} {unit}{'s' * (count != 1)}"


def _few_times(cron: Cron) -> bool:
    return len(cron.hours) * len(cron.minutes) * len(cron.seconds) <= _MAX_LISTED_TIMES


def _times(cron: Cron) -> str:
    seconds, minutes, hours = cron.seconds, cron.minutes, cron.hours
    if _few_times(cron):
        return "at " + _and([clock(h, m, s) for h in hours for m in minutes for s in seconds])
    if len(seconds) == len(minutes) == 1:
        return _once_an_hour(hours, minutes[0], seconds[0])
    minute_words = _stepping(minutes, "minute")
    if seconds == (0,):
        words = minute_words or f"at {_numbered(minutes, 'minute')}"
        listed = not minute_words
    else:
        second_words = _stepping(seconds, "second")
        words = second_words or f"at {_numbered(seconds, 'second')}"
        listed = len(minutes) < 60
        if listed:
            words += f" of {_numbered(minutes, 'minute')}"
        elif not second_words:
            words += " of every minute"
    if len(hours) == 24:
        return f"{words} of every hour" if listed else words
    if len(runs(hours)) > 3:
        return f"{words}, in {_numbered(hours, 'hour')}"
    return f"{words}, from " + _and([f"{run[0]:02}:00 to {run[-1]:02}:59" for run in runs(hours)])


def _once_an_hour(hours: Sequence[int], minute: int, second: int) -> str:
    times = [clock(hour, minute, second) for hour in hours]
    if len(hours) == 24:
        return "every hour, on the hour" if minute == second == 0 else f"every hour at {times[0][2:]}"
    if every := _every(hours, 24, "hour"):
        return f"{every} from {times[0]}"
    return f"every hour from {times[0]} to {times[-1]}" if len(runs(hours)) == 1 else f"at {_and(times)}"


def _every(values: Sequence[int], size: int, unit: str) -> str | None:
    """Return "every N units" if the values are evenly spaced, also from the last round to the first."""
    step, rest = divmod(size, len(values))
    if rest or len(values) == 1 or list(values) != list(range(values[0], size, step)):
        return None
    return f"every {unit}" if step == 1 else f"every {counted(step, unit)}"


def _stepping(values: Sequence[int], unit: str) -> str | None:
    return _every(values, 60, unit) if values[0] == 0 else None


def _numbered(values: Sequence[int], unit: str) -> str:
    return f"{unit}{'s' * (len(values) > 1)} {_spans(values, str)}"


def _days(days: CronDays) -> str:
    months = _spans(days.months, lambda month: MONTH_NAMES[month - 1]) if days.months else ""
    dates = _dates(days.monthdays) if days.monthdays else ""
    weekdays = _weekdays(days.weekdays) if days.weekdays else ""
    if dates and not weekdays:
        return f"on {dates} of {months or 'every month'}"
    if dates and days.both:
        words = f"on {weekdays}, if it is also {dates} of the month"
    elif dates:
        words = f"on {dates} of the month and also on {weekdays}"
    else:
        words = f"on {weekdays}" if weekdays else "every day" if months else ""
    return f"{words}{', only' if dates else ''} in {months}" if months else words


def _dates(monthdays: Sequence[int]) -> str:
    parts = []
    if forwards := [day for day in monthdays if day > 0]:
        parts.append(f"the {_spans(forwards, _ordinal)}")
    for run in runs([day for day in monthdays if day < 0]):
        if run[-1] == -1 and len(run) > 1:
            parts.append(f"the last {len(run)} days")
        else:
            parts.append(f"the {_spans(run, _ordinal)} day{'s' * (len(run) > 1)}")
    return _and(parts)


def _weekdays(weekdays: Sequence[Weekday]) -> str:
    plain = sorted(w.day or 7 for w in weekdays if w == Weekday(w.day))
    parts = [_spans(plain, lambda day: WEEKDAY_NAMES[day % 7])] if plain else []
    for day, nth, cycle, week in weekdays:
        if nth:
            parts.append(f"the {_ordinal(nth)} {WEEKDAY_NAMES[day]} of the month")
        elif cycle > 1:
            parts.append(f"{WEEKDAY_NAMES[day]} every {cycle} weeks (week {week + 1} of the cycle)")
    return _and(parts)


def _ordinal(number: int) -> str:
    if number < 0:
        return "last" if number == -1 else f"{_ordinal(-number)}-to-last"
    return f"{number}{'th' if 11 <= number <= 13 else {1: 'st', 2: 'nd', 3: 'rd'}.get(number % 10, 'th')}"


def _spans(values: Sequence[int], word: Callable[[int], str]) -> str:
    step = values[1] - values[0] if len(values) > _MAX_LISTED_TIMES else 1
    if step > 1 and list(values) == list(range(values[0], values[-1] + 1, step)):
        return f"{', '.join(map(word, values[:3]))} ... {word(values[-1])}"
    parts: list[str] = []
    for run in runs(values):
        parts += [f"{word(run[0])} to {word(run[-1])}"] if len(run) > 2 else map(word, run)
    return _and(parts)


def _and(parts: Sequence[str]) -> str:
    return f"{', '.join(parts[:-1])} and {parts[-1]}" if len(parts) > 1 else parts[0]

"""Cron expressions, in the dialect of Ruby's fugit."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from duetime.errors import InvalidValue
from duetime.timing import cron_fields as fields
from duetime.timing.days import CronDays, Weekday, days_in
from duetime.timing.zones import find_zone

_MAX_TEXT = 1000
_SHORTHANDS = {
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@noon": "0 12 * * *",
    "@hourly": "0 * * * *",
}
_SHAPE = (
    "write five fields (minute, hour, day, month, weekday), or six with seconds first, as in '30 9 * * mon'"
)
_WILDCARD = re.compile(r"(?:^|,)(?:\*|0*/)")
_ZONE_START = re.compile(r"[-+][0-9]{2}|[a-z]", re.I)
_WEEKDAY_START = re.compile(r"(?:sun|mon|tue|wed|thu|fri|sat)(?:[a-z]*day|s|r|rs)?(?![a-z])", re.I)
_ALL_WEEK = tuple(map(Weekday, range(7)))
_MONTHS_TO_SEARCH = range(2025 * 12, 2225 * 12)


class Cron(NamedTuple):
    """What a cron expression means. `text` is the same for all that list the same times."""

    text: str
    seconds: tuple[int, ...]
    minutes: tuple[int, ...]
    hours: tuple[int, ...]
    days: CronDays
    wildcard: bool  # in the hour or the minute
    zone: str | None


def parse_cron(text: str, seed: str = "") -> Cron:
    """Read a cron expression. `seed`, the entry's name, decides each `~`."""
    if len(text) > _MAX_TEXT:
        raise InvalidValue(f"the expression is over {_MAX_TEXT} characters: shorten it with ranges and steps")
    return _parse(text, seed if "~" in text else "")


@lru_cache(maxsize=32768)
def _parse(text: str, seed: str) -> Cron:
    (second, minute, hour, monthday, month, weekday), zone = _split(text)
    seconds = fields.read_numbers(second, fields.SECONDS, seed)
    minutes = fields.read_numbers(minute, fields.MINUTES, seed)
    hours = fields.read_numbers(hour, fields.HOURS, seed)
    days, days_text = _read_days(monthday, month, weekday, seed)
    wildcard = len(minutes) == 60 or len(hours) == 24 or bool(_WILDCARD.search(f"{minute},{hour}"))
    canonical = f"{_write(seconds, 60)} {_write(minutes, 60)} {_write(hours, 24)} {days_text}"
    return Cron(canonical, seconds, minutes, hours, days, wildcard, find_zone(zone).key if zone else None)


def _split(text: str) -> tuple[list[str], str]:
    """Return the six fields and the zone."""
    words = text.split()
    if words and words[0].startswith("@"):
        if words[0].lower() not in _SHORTHANDS:
            raise InvalidValue(f"{words[0]!r:.40} is not supported: use one of {', '.join(_SHORTHANDS)}")
        return ["0", *_SHORTHANDS[words[0].lower()].split()], " ".join(words[1:])
    count = min(len(words), 5)
    while count < len(words) and (_WEEKDAY_START.match(words[count]) or not _ZONE_START.match(words[count])):
        count += 1
    if count > 5 and (any(word.endswith(",") for word in words[: count - 1])):
        raise InvalidValue(f"{text!r:.80} has a space after a comma, which starts a new field: remove it")
    if count not in (5, 6):
        raise InvalidValue(f"{text!r:.80} has {count} field{'s' * (count != 1)}: {_SHAPE}")
    return ["0"] * (6 - count) + [word.lower() for word in words[:count]], " ".join(words[count:])


@lru_cache(maxsize=4096)
def _read_days(monthday: str, month: str, weekday: str, seed: str) -> tuple[CronDays, str]:
    monthdays = fields.read_monthdays(monthday.removesuffix("&"), seed)
    months = fields.read_numbers(month, fields.MONTHS, seed)
    weekdays = fields.read_weekdays(weekday.removesuffix("&"), seed)
    both = "&" in monthday + weekday
    # A field that lists every day restricts nothing with `&`, and makes every day match without it.
    if weekdays == _ALL_WEEK:
        monthdays, weekdays = monthdays if both else (), ()
    if sum(day > 0 for day in monthdays) == 31:
        monthdays, weekdays = (), weekdays if both else ()
    days = CronDays(
        monthdays, months if len(months) < 12 else (), weekdays, both and all((monthdays, weekdays))
    )
    if not any(days_in(days, index) for index in _MONTHS_TO_SEARCH):
        raise InvalidValue(
            f"it can never fire, as no date matches day {monthday!r:.40}, month {month!r:.40} and weekday "
            f"{weekday!r:.40}: correct them (L is a month's last day), or write `never: true` for manual only"
        )
    weekdays_text = ",".join(map(_write_weekday, weekdays)) or "*"
    return (
        days,
        f"{','.join(map(str, monthdays)) or '*'} {_write(months, 12)} {weekdays_text}{'&' * days.both}",
    )


def runs(values: Sequence[int]) -> list[range]:
    """Group ordered numbers into unbroken runs."""
    found: list[range] = []
    for value in values:
        start = found.pop().start if found and found[-1].stop == value else value
        found.append(range(start, value + 1))
    return found


@lru_cache(maxsize=4096)
def _write(values: tuple[int, ...], size: int) -> str:
    if len(values) == size:
        return "*"
    return ",".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs(values))


def _write_weekday(weekday: Weekday) -> str:
    if weekday.nth:
        return f"{weekday.day}#{weekday.nth}"
    return f"{weekday.day}%{weekday.cycle}+{weekday.week}" if weekday.cycle > 1 else str(weekday.day)

"""Lengths of time, from what people write to milliseconds and back."""

import math
import re
from datetime import date, timedelta
from functools import lru_cache

from duetime.errors import InvalidValue

Duration = timedelta | int | float | str

SECOND = 1000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
WEEK = 7 * DAY
MONTH = 30 * DAY
YEAR = 365 * DAY

MAX_DURATION = 200 * YEAR
_EPOCH_LIKE = 10**9 * SECOND  # 31 years as a delay, September 2001 as a moment
_MAX_TEXT = 200
_EXAMPLES = "write it like 30s, 15m, 1h30m or 2d, or as a number of seconds"

_UNITS = {
    spelling: size
    for size, spellings in {
        1: "ms msec msecs millisecond milliseconds",
        SECOND: "s sec secs second seconds",
        MINUTE: "m min mins minute minutes",
        HOUR: "h hr hrs hour hours",
        DAY: "d day days",
        WEEK: "w wk wks week weeks",
        2 * WEEK: "fortnight fortnights",
        MONTH: "mo month months",
        YEAR: "y yr yrs year years",
    }.items()
    for spelling in spellings.split()
}
_NUMBER = r"(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)"
_PART = re.compile(rf"({_NUMBER})(?:\.|\s*)([a-zA-Z]+)(?:\s*(?:,\s*and\b|and\b|[,+]))?\s*")
_BARE_NUMBER = re.compile(_NUMBER)
_ISO = re.compile(
    "P(?:#Y)?(?:#M)?(?:#W)?(?:#D)?(?:T(?:#H)?(?:#M)?(?:#S)?)?".replace("#", f"({_NUMBER})"), re.I
)
_ISO_UNITS = (YEAR, MONTH, WEEK, DAY, HOUR, MINUTE, SECOND)


def duration_ms(value: Duration) -> int:
    """Return a duration in milliseconds, rounded up."""
    ms = _signed_ms(value)
    if ms < 0:
        raise InvalidValue(f"the duration {value!r:.80} is negative: make it 0 or more")
    if ms > MAX_DURATION:
        raise _too_long()
    return ms


def delay_ms(value: Duration) -> int:
    """Return a delay in milliseconds. One that has already passed is 0."""
    if isinstance(value, date):
        raise InvalidValue(f"{value} is a moment, not a delay: use enqueue_at")
    ms = _signed_ms(value)
    if ms < _EPOCH_LIKE:
        return ms if ms > 0 else 0
    if isinstance(value, int | float) or (isinstance(value, str) and _BARE_NUMBER.fullmatch(value.strip())):
        raise InvalidValue(
            "a delay of over 31 years, given as a number, must be an epoch time: use enqueue_at"
        )
    return duration_ms(value)


def format_duration(ms: int) -> str:
    """Return short text such as "1h 30m", which `duration_ms` reads back exactly."""
    parts = []
    rest = abs(ms)
    for size, unit in ((DAY, "d"), (HOUR, "h"), (MINUTE, "m"), (SECOND, "s"), (1, "ms")):
        count, rest = divmod(rest, size)
        if count:
            parts.append(f"{count}{unit}")
    return ("-" if ms < 0 else "") + (" ".join(parts) or "0s")


def seconds_to_ms(seconds: float) -> int:
    """Round up, but not for the error in a float that stands for a whole millisecond."""
    ms = round(seconds * 1000)
    return ms + 1 if ms / 1000 < seconds else ms


def timedelta_to_ms(value: timedelta) -> int:
    return value.days * DAY + value.seconds * SECOND - (-value.microseconds // 1000)


def _signed_ms(value: object) -> int:
    if isinstance(value, str):
        return _text_ms(value)
    if isinstance(value, int) and not isinstance(value, bool):
        return value * SECOND
    if isinstance(value, float) and math.isfinite(value * SECOND):
        return seconds_to_ms(value)
    if isinstance(value, timedelta):
        return timedelta_to_ms(value)
    raise _not_a_duration(value)


@lru_cache(maxsize=1024)
def _text_ms(written: str) -> int:
    text = written.strip()
    if len(text) > _MAX_TEXT:
        raise _not_a_duration(written)
    if _BARE_NUMBER.fullmatch(text):
        return _times(text, SECOND)
    if (iso := _ISO.fullmatch(text)) and any(iso.groups()):
        return sum(_times(n, size) for n, size in zip(iso.groups(), _ISO_UNITS, strict=True) if n)
    if text.startswith("-"):
        raise InvalidValue(f"the duration {written!r} is negative: make it 0 or more")
    total = position = 0
    smallest = YEAR
    while part := _PART.match(text, position):
        number, unit = part.groups()
        size = MONTH if unit == "M" else _UNITS.get(unit.lower())
        if size is None:
            raise InvalidValue(f"{unit!r} in {written!r} is not a unit of time: {_EXAMPLES}")
        if unit == "M" and smallest < DAY:
            raise InvalidValue(f"M in {written!r} means months: write m for minutes, or put the months first")
        total += _times(number, size)
        smallest, position = min(smallest, size), part.end()
    if not position or position < len(text):
        raise _not_a_duration(written)
    return total


def _times(number: str, size: int) -> int:
    """Multiply decimal text exactly, rounding up."""
    whole, _, fraction = number.partition(".")
    scale: int = 10 ** len(fraction)
    return -(-int(whole + fraction) * size // scale)


def _not_a_duration(value: object) -> InvalidValue:
    return InvalidValue(f"{value!r:.80} is not a duration: {_EXAMPLES}")


def _too_long() -> InvalidValue:
    return InvalidValue(f"the duration is over {MAX_DURATION // YEAR} years: shorten it")

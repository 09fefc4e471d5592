"""The grammar of one field of a cron expression."""

import hashlib
import re
from functools import lru_cache
from typing import NamedTuple

from duetime.errors import InvalidValue
from duetime.timing.days import MONTH_NAMES, WEEKDAY_NAMES, Weekday


class Field(NamedTuple):
    name: str
    low: int
    high: int
    allowed: str


SECONDS = Field("second", 0, 59, "0 to 59")
MINUTES = Field("minute", 0, 59, "0 to 59")
HOURS = Field("hour", 0, 23, "0 to 23")
MONTHDAYS = Field("day of the month", 1, 31, "1 to 31, L for the last, or -2 for the one before it")
MONTHS = Field("month", 1, 12, "1 to 12 or jan to dec")
WEEKDAYS = Field("weekday", 0, 6, "0 to 7 or sun to sat, or a form such as mon#2, fri#L or sun%2")

_NAMES = {
    HOURS: {"24": 24},
    MONTHDAYS: {"l": -1, "last": -1} | {f"-{n:0{width}}": -n for n in range(1, 32) for width in (1, 2)},
    MONTHS: {name.lower()[:size]: n for n, name in enumerate(MONTH_NAMES, 1) for size in (3, 9)},
    WEEKDAYS: {name.lower()[:size]: n for n, name in enumerate(WEEKDAY_NAMES) for size in (3, 9)} | {"7": 7},
}
_VALUE = r"-?[0-9]{1,2}|[a-z]+"
_ITEM = re.compile(
    rf"(?:\*|(?P<start>{_VALUE})?(?:(?P<link>[-~])(?P<end>{_VALUE})?)?)(?:/(?P<step>[0-9]{{1,3}}))?"
)
_WEEKDAY_ITEM = re.compile(r"(\w+)(?:#(-?[1-5]|l|last)|%([1-9][0-9]{0,2})(?:\+([0-9]{1,3}))?)")


def stable_pick(seed: str, choices: int) -> int:
    """Return a number below `choices` that depends only on `seed`, on every host and in every release."""
    return int.from_bytes(hashlib.sha256(seed.encode()).digest()[:8]) % choices


@lru_cache(maxsize=4096)
def read_numbers(text: str, field: Field, seed: str) -> tuple[int, ...]:
    """Return the values that a field lists, in order. `seed` decides each `~`."""
    return tuple(sorted({value for item in _items(text, field) for value in _expand(item, field, seed)}))


def read_monthdays(text: str, seed: str) -> tuple[int, ...]:
    """Return the days listed, or none if the field puts no limit on the day."""
    if any(len(_expand(item, MONTHDAYS, seed)) == 31 for item in _items(text, MONTHDAYS)):
        return ()
    return read_numbers(text, MONTHDAYS, seed)


def read_weekdays(text: str, seed: str) -> tuple[Weekday, ...]:
    """Return the weekdays listed, or none for `*`."""
    found = set()
    for item in _items(text, WEEKDAYS):
        if special := _WEEKDAY_ITEM.fullmatch(item):
            name, nth, cycle, week = special.groups()
            day = _value(name, item, WEEKDAYS) % 7
            if nth:
                found.add(Weekday(day, nth=-1 if nth[0] == "l" else int(nth)))
            else:
                found.add(Weekday(day, cycle=int(cycle), week=int(week or 0) % int(cycle)))
        elif item == "*":
            return ()
        else:
            found.update(map(Weekday, _expand(item, WEEKDAYS, seed)))
    return tuple(sorted(w for w in found if w == Weekday(w.day) or Weekday(w.day) not in found))


def _items(text: str, field: Field) -> list[str]:
    items = [item for item in text.split(",") if item]
    if not items:
        raise _invalid(text, field)
    return items


def _expand(item: str, field: Field, seed: str) -> list[int]:
    found = _ITEM.fullmatch(item)
    if not found or (found["link"] == "-" and not (found["start"] and found["end"])):
        raise _invalid(item, field)
    step = int(found["step"] or 1)
    if step == 0:
        raise InvalidValue(f"the step in {item!r} is 0: make it 1 or more")
    start = _value(found["start"], item, field) if found["start"] else field.low
    if found["end"]:
        end = _value(found["end"], item, field)
    elif found["start"] and not found["link"] and (not found["step"] or field is WEEKDAYS):
        end = start  # `5/15` runs to the end of its field, but fugit reads `mon/2` as `mon`
    else:
        end = field.high if start >= 0 else -1
    if start > 0 and end == -1:
        end = field.high
    if (start < 0) != (end < 0):
        raise InvalidValue(f"{item!r} counts from both ends of the month: write it like 25-L, -7-L or -3")
    size = field.high - field.low + 1
    length = end - start + 1 if end >= start else (end - start) % size + 1
    if found["link"] == "~":
        skipped = stable_pick(f"{seed}\n{field.name}\n{item}", min(step, length) if found["step"] else length)
        start, length = start + skipped, length - skipped if found["step"] else 1
    low = field.low if end >= 0 else -size
    return [(value - low) % size + low for value in range(start, start + length, step)]


def _value(text: str, item: str, field: Field) -> int:
    if text.isascii() and text.isdigit() and field.low <= int(text) <= field.high:
        return int(text)
    if text in _NAMES.get(field, ()):
        return _NAMES[field][text]
    raise _invalid(item, field)


def _invalid(item: str, field: Field) -> InvalidValue:
    if item == "?":
        return InvalidValue("'?' is Quartz's, not cron's: write *, and count weekdays from 0 for Sunday")
    return InvalidValue(f"{item!r:.40} is not a valid {field.name}: use {field.allowed}")

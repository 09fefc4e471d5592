"""The keys of an entry that say when it runs."""

import re
from collections.abc import Mapping
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

from duetime.entry import At, Timing
from duetime.errors import InvalidValue
from duetime.schedule_file import values
from duetime.schedule_file.keys import Keys
from duetime.timing.at import parse_at
from duetime.timing.cron import parse_cron
from duetime.timing.cron_fields import stable_pick
from duetime.timing.durations import DAY
from duetime.timing.moments import moment_ms, parse_datetime
from duetime.timing.triggers import cron_trigger

OPTIONS = frozenset(["first_in", "first_at", "last_in", "last_at", "times", "overlap"])
# rufus-scheduler's other spellings, and its options for its own threads, which never touched the job.
_LIST_OPTIONS = OPTIONS | {
    "first",
    "last",
    "allow_overlapping",
    "blocking",
    "mutex",
    "tag",
    "tags",
    "discard_past",
}
_CALENDAR = re.compile(r"([0-9]+)[. ]*(mo|months?|yrs?|years?)|P([0-9]+)([MY])", re.I)
_DATE_START = re.compile(r"\s*[0-9]{4}[-/]")
_MAX_TIMES = 10**9
_UNDER_PRESENT_RULES = moment_ms(datetime(2025, 1, 1, tzinfo=UTC))


def read_timing(keys: Keys, name: str) -> tuple[Timing | None, str | None]:
    """Return an entry's timing (None for manual only, or if refused), and the zone that its cron names."""
    key = next((key for key in ("cron", "every") if keys.has(key)), None)
    manual = _is_manual(keys, has_timing=key is not None)
    if key is None:
        if keys.has("at") and not manual:
            keys.refuse("at needs every beside it: add one, such as `every: 1.day`", "at")
        elif not manual and not keys.misspelt:
            keys.refuse("it has no timing: add cron or every, or `never: true` to queue it only by hand")
        return None, None
    _take_options(keys, key)
    cron = every = months = at = None
    if key == "cron":
        cron = keys.read("cron", lambda value: parse_cron(values.text(value), name))
        if keys.has("at") and not keys.has("every"):
            keys.refuse("at goes with every, not cron: put the time in the cron expression", "at")
    else:
        every, at = keys.read("every", _interval), keys.read("at", _at)
        if every and at and (months := _calendar_months(keys.values["every"])):
            every = None
    first_in, first_at = _bound(keys, "first")
    last_in, last_at = _bound(keys, "last")
    jitter = keys.read("jitter", values.duration)
    timing = Timing(
        cron=cron and cron.text,
        real_time=bool(cron and cron.wildcard),
        every=every,
        months=months,
        at=at,
        first_in=first_in,
        first_at=first_at,
        last_in=last_in,
        last_at=last_at,
        times=keys.read("times", _times),
        offset=stable_pick(f"{name}\njitter", jitter) if jitter else 0,
    )
    if ending := _ends_before_start(timing):
        keys.refuse(f"it can never fire, as {ending} comes before its first run: make that later", ending)
    return timing if (cron or every or months) and not manual else None, cron and cron.zone


def is_always_skipped(timing: Timing, tz: str) -> bool:
    """Whether a cron names only times that daylight saving leaves out, year after year."""
    if not (timing.cron and timing.real_time and parse_cron(timing.cron).days.months):
        return False
    return cron_trigger(timing.cron, tz, True).after(_UNDER_PRESENT_RULES) is None


def _is_manual(keys: Keys, has_timing: bool) -> bool:
    """Alone, `never` may have any value, as in resque-scheduler. Beside a timing, a typo would stop it."""
    if not keys.has("never"):
        return "never" in keys.values
    if has_timing:
        return keys.read("never", values.flag) is not False
    try:
        return values.flag(keys.values["never"])
    except InvalidValue:
        return True


def _take_options(keys: Keys, key: str) -> None:
    """Split `[value, {options}]` into the value and its options."""
    listed = keys.values[key]
    if not isinstance(listed, list | tuple):
        return
    options = [item for item in listed[1:] if item is not None]
    if not listed or listed[0] in (None, "") or not all(isinstance(item, Mapping) for item in options):
        keys.refuse(
            f"{key}: as a list it is [value, {{options}}]: for several timings, write several entries", key
        )
        keys.values[key] = None
        return
    keys.values[key] = listed[0]
    for mapping in options:
        keys.take(mapping, _LIST_OPTIONS)


def _interval(value: Any) -> int:
    if isinstance(value, str) and ("*" in value or value.startswith("@")):
        raise InvalidValue(f"{value!r:.80} looks like a cron expression: put it under cron")
    return values.positive_duration(value)


def _at(value: Any) -> At:
    if isinstance(value, int):
        raise InvalidValue(f'{value} is a number, not a time: write it as text, such as "18:00"')
    return parse_at(value.isoformat() if isinstance(value, time) else values.text(value))


def _calendar_months(every: object) -> int | None:
    found = _CALENDAR.fullmatch(every.strip()) if isinstance(every, str) else None
    if not found:
        return None
    return int(found[1] or found[3]) * (12 if (found[2] or found[4])[0] in "yY" else 1)


def _times(value: object) -> int:
    count = values.text(value).strip()
    if count.isdecimal() and len(count) < 12 and 1 <= int(count) <= _MAX_TIMES:
        return int(count)
    raise InvalidValue(f"it must be a whole number from 1 to {_MAX_TIMES:,}, not {values.kind_of(value)}")


def _bound(keys: Keys, end: str) -> tuple[int | None, int | str | None]:
    """Read the `first` or `last` options, as a delay or a moment."""
    given = [key for key in (f"{end}_in", f"{end}_at", end) if key in keys.values and keys.has(key)]
    if not given:
        return None, None
    key, value = given[0], keys.values[given[0]]
    if len(given) > 1:
        keys.refuse(f"{key} and {given[1]} are both given: remove one", given[1])
    if end == "first" and isinstance(value, str) and value.lstrip(":").lower() in ("now", "immediately"):
        return 0, None
    if key.endswith("_at") or (key == end and (isinstance(value, date) or _DATE_START.match(str(value)))):
        return None, keys.read(key, _moment)
    return keys.read(key, values.duration), None


def _moment(value: Any) -> int | str:
    if isinstance(value, timedelta):
        raise InvalidValue("it is a duration, not a moment: use first_in or last_in")
    if type(value) is date or isinstance(value, str | int | float):
        value = parse_datetime(str(value))
        if value.tzinfo is None:  # left as text, to be read in whichever zone the entry is stored with
            if not 2 * DAY < moment_ms(value.replace(tzinfo=UTC)) < moment_ms(9_999_000_000):
                raise InvalidValue(f"{value} is out of range: give a moment between the years 1970 and 2286")
            return str(value.isoformat())
    return moment_ms(value)


def _ends_before_start(timing: Timing) -> str | None:
    """Name the option that ends the entry before it starts. One that has merely passed is no error."""
    first_in = timing.first_in
    if first_in is None and timing.first_at is None:
        first_in = 0 if timing.at else timing.every or 0
    if timing.last_in is not None and timing.last_in < max(first_in or 0, 1):
        return "last_in"
    first, last = timing.first_at, timing.last_at
    if isinstance(first, int) and isinstance(last, int):
        return "last_at" if last < first else None
    return "last_at" if isinstance(first, str) and isinstance(last, str) and last < first else None

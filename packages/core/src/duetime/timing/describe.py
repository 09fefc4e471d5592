"""An entry's timing in plain words."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from duetime.entry import At, Entry, Timing
from duetime.timing.cron import parse_cron
from duetime.timing.cron_words import clock, counted, cron_words
from duetime.timing.days import WEEKDAY_NAMES
from duetime.timing.durations import DAY, HOUR, MINUTE, SECOND, WEEK, format_duration
from duetime.timing.moments import to_datetime

_UNITS = ((WEEK, "week"), (DAY, "day"), (HOUR, "hour"), (MINUTE, "minute"), (SECOND, "second"))
_OPTIONS = ("first_in", "first_at", "last_in", "last_at", "times", "jitter")


def describe(entry: Entry) -> str:
    """Say when an entry runs, such as "At 09:00 on Monday to Friday". Clock times are in the entry's zone."""
    timing = entry.timing
    if timing is None:
        return "Manual only"
    if timing.cron:
        words = cron_words(parse_cron(timing.cron))
    else:
        words = _from_at(timing, timing.at) if timing.at else _every(timing)
    text = "; ".join([words, *_options(timing, entry.tz)])
    return text[0].upper() + text[1:]


def expression(entry: Entry) -> str:
    """Return the timing as it was written, on one line."""
    written = entry.written
    if entry.timing is None:
        return "never"
    key = "cron" if entry.timing.cron else "every"
    value, *rest = written[key] if isinstance(written.get(key), list) else [written.get(key)]
    if value is None:  # an Entry built by hand
        value = entry.timing.cron or _every(entry.timing).removeprefix("every ")
    text = str(value) if key == "cron" else f"every {value}"
    if entry.timing.at and "at" in written:
        text += f" at {written['at']}"
    options: dict[str, Any] = {name: written[name] for name in _OPTIONS if written.get(name) is not None}
    for mapping in rest:
        options.update(mapping if isinstance(mapping, Mapping) else {})
    listed = ", ".join(
        f"{name}: {str(v).lower() if isinstance(v, bool) else v}" for name, v in options.items()
    )
    return " ".join((f"{text} ({listed})" if listed else text).split())


def describe_catch_up(entry: Entry) -> str:
    """Say which missed due times run after an outage."""
    if isinstance(entry.catch_up, int):
        return f"Catches up on the last {format_duration(entry.catch_up)}, and at least the newest two"
    return {
        "latest": "Catches up on the latest missed run",
        "none": "Skips all missed runs",
        "all": "Catches up on all missed runs, up to 1,000",
    }[entry.catch_up]


def _every(timing: Timing) -> str:
    if timing.months:
        count, unit = (timing.months, "month") if timing.months % 12 else (timing.months // 12, "year")
    else:
        every = timing.every or 0
        # Without `at`, a day is 24 hours whatever the clock does.
        units = _UNITS[2:] if every == DAY and not timing.at else _UNITS
        count, unit = next(((every // size, unit) for size, unit in units if every % size == 0), (0, ""))
        if not count or (count > 99 and unit in ("minute", "second")):
            return f"every {format_duration(every)}"
    return f"every {unit}" if count == 1 else f"every {counted(count, unit)}"


def _from_at(timing: Timing, at: At) -> str:
    every, interval = _every(timing), timing.every or DAY
    weekday = None if at.weekday is None else WEEKDAY_NAMES[at.weekday]
    starting = f", starting on a {weekday}" if weekday else ""
    if at.hour is None:
        past = clock(0, at.minute, at.second)[2:]
        if interval % HOUR == 0:
            return f"{every} at {past}{starting}"
        return f"{every}, starting at {past} past the hour{f' on a {weekday}' if weekday else ''}"
    time = clock(at.hour, at.minute, at.second)
    if interval < DAY:
        if at.minute * MINUTE + at.second * SECOND + interval >= HOUR:
            return f"every day at {time}{starting} (with an hour in `at`, {every} runs within that hour only)"
        return f"{every} from {time} to {at.hour:02}:59, every day{starting}"
    if interval % DAY:
        return f"{every}, starting at {time}{f' on a {weekday}' if weekday else ''}"
    if weekday and interval % WEEK == 0:
        return f"{every} on {weekday} at {time}"
    return f"{every} at {time}{starting}{', on the date of its first run' if timing.months else ''}"


def _options(timing: Timing, tz: str) -> list[str]:
    found = []
    if timing.first_in:
        first = "starting no sooner than" if timing.at else "first run"
        found.append(f"{first} {format_duration(timing.first_in)} after it is stored")
    elif timing.first_in == 0 and not timing.at:
        found.append("first run as soon as it is stored")
    if timing.first_at is not None:
        first = "counted from" if timing.at else "starting with a run at"
        found.append(f"{first} {_moment(timing.first_at, tz)}")
    if timing.last_in is not None:
        found.append(f"until {format_duration(timing.last_in)} after it is stored")
    if timing.last_at is not None:
        found.append(f"until {_moment(timing.last_at, tz)}")
    if timing.times is not None:
        found.append(f"{counted(timing.times, 'run')} in all")
    if timing.offset:
        found.append(f"delayed {format_duration(timing.offset)} by jitter")
    return found


def _moment(moment: int | str, tz: str) -> str:
    local = (
        datetime.fromisoformat(moment)
        if isinstance(moment, str)
        else to_datetime(moment).astimezone(ZoneInfo(tz))
    )
    return f"{local:%Y-%m-%d} {clock(local.hour, local.minute, local.second)}"

"""Points in time, from what people write to epoch milliseconds and back."""

import math
import re
from datetime import UTC, date, datetime, timedelta, tzinfo

from duetime.errors import InvalidValue
from duetime.timing.durations import SECOND, YEAR, seconds_to_ms, timedelta_to_ms

Moment = datetime | int | float

END_OF_TIME = 10**13  # November 2286
_DELAY_LIKE = 10 * YEAR
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_EPOCH_TEXT = re.compile(r"[0-9]{9,20}(\.[0-9]+)?")
_MOMENT_TEXT = re.compile(
    r"""(?P<year>\d{4}) (?P<mark>[-/]?) (?P<month>\d\d?) (?P=mark) (?P<day>\d\d?)
    (?: [T\ ] (?P<clock> \d\d? (?: :?\d\d ){0,2} (?: [.,]\d+ )? ) )?
    \ ? (?P<offset> Z | UTC | GMT | [-+]\d\d? (?: :?\d\d )? )?
    (?: \ (?P<zone> [a-z][\w/+-]* ) )?""",
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)


def moment_ms(value: Moment) -> int:
    """Return a moment in epoch milliseconds, rounded up so that nothing starts early."""
    if isinstance(value, datetime):
        if value.utcoffset() is None:
            raise InvalidValue(
                f"the datetime {value} is naive: give it a time zone, as in datetime.now(UTC) "
                "or value.replace(tzinfo=ZoneInfo('Europe/Paris'))"
            )
        ms = timedelta_to_ms(value - _EPOCH)
        if not 0 <= ms < END_OF_TIME:
            raise InvalidValue(f"{value} is out of range: give a moment between the years 1970 and 2286")
        return ms
    if isinstance(value, int) and not isinstance(value, bool):
        ms = value * SECOND
    elif isinstance(value, float) and math.isfinite(value * SECOND):
        ms = seconds_to_ms(value)
    else:
        raise _not_a_moment(value)
    if ms >= END_OF_TIME:
        raise InvalidValue(
            "as epoch seconds, this moment is past the year 2286: if it is in milliseconds, divide it by 1000"
        )
    if ms and ms < _DELAY_LIKE:
        raise InvalidValue(f"{value} is too small for epoch seconds: for a delay, use enqueue_in")
    return ms


def to_datetime(ms: int) -> datetime:
    """Return epoch milliseconds as a datetime in UTC."""
    return _EPOCH + timedelta(milliseconds=ms)


def parse_moment(text: str, zone: tzinfo | None) -> datetime:
    """Read a moment that someone typed. Text with no offset is read in `zone`."""
    moment = datetime.now(UTC) if text.strip().lower() == "now" else parse_datetime(text)
    if moment.tzinfo is None:
        if zone is None:
            raise InvalidValue(f"{text!r} has no time zone: add Z for UTC, or an offset such as +01:00")
        moment = moment.replace(tzinfo=zone)
    moment_ms(moment)
    return moment


def parse_datetime(written: str) -> datetime:
    """Read a date and time, or epoch seconds. The result is naive if the text names no offset or zone."""
    text = " ".join(written.split())
    if _EPOCH_TEXT.fullmatch(text):
        return to_datetime(moment_ms(float(text)))
    fix = "write it like 2030-01-31T09:00:00Z or 2030-01-31 09:00 +01:00, or as epoch seconds"
    found = _MOMENT_TEXT.fullmatch(text)
    if not found:
        raise InvalidValue(f"{written!r:.80} is not a moment: {fix}")
    offset = (found["offset"] or "").upper().replace("UTC", "Z").replace("GMT", "Z")
    iso = f"{found['year']}-{found['month']:0>2}-{found['day']:0>2}T{found['clock'] or '00'}{offset}"
    try:
        moment = datetime.fromisoformat(re.sub(r"(?<=[T+-])(\d)(?!\d)", r"0\1", iso))
    except ValueError as error:
        raise InvalidValue(f"{written!r:.80} is not a moment ({error!s:.80}): {fix}") from None
    if found["zone"] and not offset:
        from duetime.timing.zones import find_zone

        return moment.replace(tzinfo=find_zone(found["zone"]))
    return moment


def _not_a_moment(value: object) -> InvalidValue:
    if isinstance(value, timedelta):
        return InvalidValue(f"{value!r} is a delay, not a moment: use enqueue_in")
    if isinstance(value, date):
        return InvalidValue(f"the date {value} has no time of day: give a datetime with a time zone")
    return InvalidValue(
        f"{value!r:.80} is not a moment: give a datetime with a time zone or epoch seconds; "
        "for a delay, use enqueue_in"
    )
